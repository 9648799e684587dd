"""The machines for everything inside a run, wired together.

Most streams use few kinds of event, so most machines are made by the first event that needs them.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

from msgspec import UNSET

from agui_check.protocol import families, outcomes
from agui_check.protocol.activities import Activities
from agui_check.protocol.chunks import Chunks
from agui_check.protocol.context import Context, Handlers
from agui_check.protocol.conversation import Conversation
from agui_check.protocol.history import History
from agui_check.protocol.items import Subject, Tracker
from agui_check.protocol.lanes import Lanes
from agui_check.protocol.ledger import Ledger
from agui_check.protocol.messages import StreamedMessages
from agui_check.protocol.passthrough import Passthrough
from agui_check.protocol.reasoning import EncryptedValues, Thinking
from agui_check.protocol.repeats import Repeats
from agui_check.protocol.state import SharedState
from agui_check.protocol.state_edits import StateEdits
from agui_check.protocol.steps import Steps
from agui_check.protocol.subagents import Subagents
from agui_check.protocol.toolcalls import ToolCalls
from agui_check.rules import lifecycle
from agui_check.rules.rule import Client, silent
from agui_check.schema import events

_LEFT_HANGING = silent("it is shown as in progress for good")


def _ignore(event: events.Event) -> None:
    pass


class _Resettable(Protocol):
    def begin_run(self) -> None: ...


_Machine = TypeVar("_Machine", bound=_Resettable)


class RunMachines:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._subagents = Subagents(context)
        self._lanes = lanes = Lanes(context, self._subagents)
        self.ledger = ledger = Ledger(context)
        repeats = Repeats(context, ledger)
        self._messages = messages = StreamedMessages(context, repeats)
        self._texts = Tracker(families.TEXT, context, lanes, context.run.message_owners, messages)
        self.calls = ToolCalls(context, lanes, self._texts, ledger)
        self.conversation = Conversation(context, ledger, repeats, self.calls)
        self.trackers = [self._texts, self.calls.tracker]  # and those of reasoning, once made
        self.last_calls = self.calls.tracker.latest  # the latest run's, even after `release`
        self._history: History | None = None
        self._activities: Activities | None = None
        self._state: SharedState | None = None
        self._steps: Steps | None = None
        self._passthrough: Passthrough | None = None
        self._to_reset: list[_Resettable] = [context.run, lanes]

    @property
    def history(self) -> History:
        if not self._history:
            self._history = History(
                self._context,
                self._lanes,
                self._texts,
                self._reasoning,
                self.calls,
                self.activities,
                self.conversation,
            )
        return self._history

    @property
    def activities(self) -> Activities:
        if not self._activities:
            self._activities = self._enlist(Activities(self._context, self._lanes))
        return self._activities

    @property
    def state(self) -> SharedState:
        if not self._state:
            edits = StateEdits(self._context, self.ledger)
            self._state = self._enlist(SharedState(self._context, self._lanes, edits))
        return self._state

    @property
    def has_unchecked_deltas(self) -> bool:
        return bool(self._state and self._state.went_unchecked)

    def handlers_for(self, kind: type[events.Event]) -> Handlers:
        """Those of the machine that takes this kind. To be asked once for each machine."""
        # A kind that an edition added is legal in a run, with or without a machine.
        return _WIRING[kind](self) if kind in _WIRING else {kind: _ignore}

    def features(self) -> set[str]:
        features = self._context.features
        for tracker in self.trackers:
            if tracker.latest and tracker.family.feature:
                features.add(tracker.family.feature)
        return features

    def reset(self) -> None:
        """Between one run and the next."""
        for tracker in self.trackers:
            if tracker.latest:
                if tracker.family.feature:
                    self._context.features.add(tracker.family.feature)
                tracker.begin_run()
        for machine in self._to_reset:
            machine.begin_run()
        self.calls.answered.clear()

    def release(self) -> None:
        """Undo the cycles, once nothing but the thread's memory will be read."""
        self.last_calls = self.last_calls.copy()
        self._lanes.begin_run()
        for tracker in self.trackers:
            tracker.release()
        self._history = None

    def forget_thread(self) -> None:
        self._context.thread.forget_messages()
        self.conversation.forget()
        for machine in self._history, self._activities, self._state:
            if machine:
                machine.forget()

    def finish(self, event: events.RunFinished) -> None:
        context, outcome = self._context, event.outcome
        if self._lanes.streams:
            self._lanes.close_all(event)
        self.calls.settle(cancelled=type(outcome) is events.Cancelled)
        self._report_open(None)
        has_output = context.run.has_output
        for tracker in self.trackers:
            if tracker.latest:
                has_output = True
                if tracker.with_surrogates:
                    tracker.report_surrogates()
        interrupts = []
        if type(outcome) is events.Interrupted:
            interrupts = outcome.interrupts
            context.features.add("human-in-the-loop")
            outcomes.check_interrupts(context, self.calls, interrupts)
        elif outcome is UNSET or type(outcome) is events.Success:
            listed = outcome.pending_tool_call_ids if outcome else UNSET
            if listed or not self.calls.answered.issuperset(self.calls.tracker.latest):
                outcomes.check_pending(context, self.calls, listed or [])
            if self._passthrough:
                self._passthrough.check_success(has_output=has_output)
        elif event.result is not UNSET:
            message = "the run is cancelled, yet it has a result"
            context.report(lifecycle.CANCELLED_WITH_RESULT, message, "/result")
        if self._subagents.awaited:
            self._subagents.check_awaited({interrupt.id for interrupt in interrupts})
        self._end_conversation(event)

    def fail(self, event: events.RunError) -> None:
        self._lanes.close_all(event, complete=False)
        self.calls.settle(stopped=True)
        self._end_conversation(None)

    def truncate(self) -> None:
        self.calls.settle(stopped=True)
        self._report_open(_LEFT_HANGING)
        self._end_conversation(None)

    def shed_text(self) -> None:
        for tracker in self.trackers:
            if tracker is not self.calls.tracker:
                tracker.shed_text()

    def _end_conversation(self, event: events.RunFinished | None) -> None:
        self.conversation.end_run(event)
        if self._state:
            self._state.edits.end_run()

    def _report_open(self, client: Client | None) -> None:
        for tracker in self.trackers:
            if tracker.explicit:
                tracker.report_open(client)
        if self._steps:
            self._steps.report_open(client)
        self._subagents.report_open(client)

    def _end_subagent(self, event: events.SubagentFinished | events.SubagentError) -> None:
        self._lanes.close(event.id, event, complete=isinstance(event, events.SubagentFinished))
        self._lanes.settled.discard(event.id)
        self._subagents.end(event)

    def _enlist(self, machine: _Machine) -> _Machine:
        self._to_reset.append(machine)
        return machine

    def _reasoning(self) -> list[Tracker]:
        """The trackers of reasoning messages and of spans."""
        if len(self.trackers) == 2:
            shared = self._context, self._lanes, self._context.run.reasoning_owners
            self.trackers.append(Tracker(families.REASONING, *shared, self._messages))
            self.trackers.append(Tracker(families.SPAN, *shared, Subject()))
        return self.trackers[2:]

    def _wire_chunks(self, tracker: Tracker) -> Handlers:
        assert tracker.family.chunk
        return {tracker.family.chunk: Chunks(tracker, self._context, self._lanes).handle}

    def _wire_steps(self) -> Handlers:
        self._steps = self._enlist(Steps(self._context, self._lanes))
        return self._steps.handlers()

    def _wire_passthrough(self) -> Handlers:
        self._passthrough = self._enlist(Passthrough(self._context, self._lanes))
        return self._passthrough.handlers()

    def _wire_thinking(self) -> Handlers:
        thoughts, spans = self._reasoning()
        return self._enlist(Thinking(self._context, spans, thoughts)).handlers()

    def _wire_encrypted(self) -> Handlers:
        return {events.ReasoningEncryptedValue: EncryptedValues(self._context, self._lanes).handle}

    def _wire_subagents(self) -> Handlers:
        return {
            events.SubagentStarted: self._subagents.start,
            events.SubagentFinished: self._end_subagent,
            events.SubagentError: self._end_subagent,
        }


# By the beginning of an event's type. The first that fits holds.
_MAKERS: dict[str | tuple[str, ...], Callable[[RunMachines], Handlers]] = {
    "TEXT_MESSAGE_CHUNK": lambda m: m._wire_chunks(m._texts),
    "TEXT_MESSAGE": lambda m: m._texts.handlers(),
    "TOOL_CALL_CHUNK": lambda m: m._wire_chunks(m.calls.tracker),
    "TOOL_CALL": lambda m: m.calls.tracker.handlers() | {events.ToolCallResult: m.calls.result},
    "REASONING_MESSAGE_CHUNK": lambda m: m._wire_chunks(m._reasoning()[0]),
    "REASONING_MESSAGE": lambda m: m._reasoning()[0].handlers(),
    "REASONING_ENCRYPTED_VALUE": RunMachines._wire_encrypted,
    "REASONING": lambda m: m._reasoning()[1].handlers(),
    "THINKING": RunMachines._wire_thinking,
    "MESSAGES_SNAPSHOT": lambda m: {events.MessagesSnapshot: m.history.snapshot},
    "STATE": lambda m: m.state.handlers(),
    "ACTIVITY": lambda m: m.activities.handlers(),
    "STEP": RunMachines._wire_steps,
    "SUBAGENT": RunMachines._wire_subagents,
    ("RAW", "CUSTOM"): RunMachines._wire_passthrough,
}
_WIRING = {
    kind: make
    for start, make in reversed(_MAKERS.items())
    for name, kind in events.EVENTS.items()
    if name.startswith(start) and kind not in events.ADDED_EVENTS
}

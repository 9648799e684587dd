"""The machines for everything inside a run, wired together."""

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


class RunMachines:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._subagents = Subagents(context)
        self._lanes = lanes = Lanes(context, self._subagents)
        self.ledger = ledger = Ledger(context)
        repeats = Repeats(context, ledger)
        messages = StreamedMessages(context, repeats)
        texts = Tracker(families.TEXT, context, lanes, context.run.message_owners, messages)
        thoughts = Tracker(
            families.REASONING, context, lanes, context.run.reasoning_owners, messages
        )
        spans = Tracker(families.SPAN, context, lanes, context.run.reasoning_owners, Subject())
        self.calls = ToolCalls(context, lanes, texts, ledger)
        self.conversation = Conversation(context, ledger, repeats, self.calls)
        self.state = SharedState(context, lanes, StateEdits(context, ledger))
        self.activities = Activities(context, lanes)
        self.history = History(
            context, lanes, texts, (thoughts, spans), self.calls, self.activities, self.conversation
        )
        self.trackers = texts, self.calls.tracker, thoughts, spans
        self._steps = Steps(context, lanes)
        self._passthrough = Passthrough(context, lanes)
        self._thinking = Thinking(context, spans, thoughts)

    def handlers(self) -> Handlers:
        table: Handlers = {
            events.ToolCallResult: self.calls.result,
            events.MessagesSnapshot: self.history.snapshot,
            events.ReasoningEncryptedValue: EncryptedValues(self._context, self._lanes).handle,
            events.SubagentStarted: self._subagents.start,
            events.SubagentFinished: self._end_subagent,
            events.SubagentError: self._end_subagent,
        }
        for tracker in self.trackers:
            table |= tracker.handlers()
            if tracker.family.chunk:
                table[tracker.family.chunk] = Chunks(tracker, self._context, self._lanes).handle
        for machine in self.state, self.activities, self._steps, self._passthrough, self._thinking:
            table |= machine.handlers()
        for kind in events.ADDED_EVENTS:  # legal in a run, with or without a machine
            table.setdefault(kind, _ignore)
        return table

    def features(self) -> set[str]:
        streamed = {tracker.family.feature for tracker in self.trackers if tracker.latest}
        return self._context.features.union(filter(None, streamed))

    def begin(self) -> None:
        self._context.features = self.features()
        for machine in (
            self._context.run,
            self._subagents,
            self._lanes,
            *self.trackers,
            self.calls,
            self.state,
            self.activities,
            self._steps,
            self._passthrough,
            self._thinking,
        ):
            machine.begin_run()

    def finish(self, event: events.RunFinished) -> None:
        context, outcome = self._context, event.outcome
        self._lanes.close_all(event)
        self.calls.settle(cancelled=isinstance(outcome, events.Cancelled))
        self._report_open(None)
        for tracker in self.trackers:
            tracker.report_surrogates()
        interrupts = []
        if isinstance(outcome, events.Interrupted):
            interrupts = outcome.interrupts
            context.features.add("human-in-the-loop")
            outcomes.check_interrupts(context, self.calls, interrupts)
        elif not isinstance(outcome, events.Cancelled):
            listed = outcome.pending_tool_call_ids if outcome else UNSET
            outcomes.check_pending(context, self.calls, listed or [])
            streamed = any(tracker.latest for tracker in self.trackers)
            self._passthrough.check_success(has_output=streamed or context.run.has_output)
        elif event.result is not UNSET:
            message = "the run is cancelled, yet it has a result"
            context.report(lifecycle.CANCELLED_WITH_RESULT, message, "/result")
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
        self.state.edits.end_run()

    def _report_open(self, client: Client | None) -> None:
        for machine in *self.trackers, self._steps, self._subagents:
            machine.report_open(client)

    def _end_subagent(self, event: events.SubagentFinished | events.SubagentError) -> None:
        self._lanes.close(event.id, event, complete=isinstance(event, events.SubagentFinished))
        self._lanes.settled.discard(event.id)
        self._subagents.end(event)

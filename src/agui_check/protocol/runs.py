"""The run lifecycle, as the table `_TRANSITIONS` and its actions.

It decides which handlers are in force, so the other machines never ask whether a run is open.
"""

from collections.abc import Callable, Container
from typing import Any, Literal

from msgspec import UNSET

from agui_check.base.untrusted import clip
from agui_check.protocol.context import Context, Handlers
from agui_check.protocol.identity import Identity
from agui_check.protocol.items import Item
from agui_check.protocol.machines import RunMachines
from agui_check.protocol.outcomes import check_usage
from agui_check.results.cursor import Place
from agui_check.results.findings import is_last_word
from agui_check.results.report import MOST_RUN_ERRORS
from agui_check.rules import lifecycle
from agui_check.rules.editions import Edition, is_before
from agui_check.rules.rule import Rule, silent
from agui_check.schema import events
from agui_check.schema.events import Event, type_of
from agui_check.schema.messages import RunAgentInput

Phase = Literal["before", "open", "finished", "failed"]
# It is told each event that a client would act on, and the item that the event belongs to.
Observer = Callable[[Event, Item | None], None]

_BOUNDARIES = events.RunStarted, events.RunFinished, events.RunError


class Runs:
    def __init__(
        self, context: Context, spec: Edition | None, request: RunAgentInput | None
    ) -> None:
        self.phase: Phase = "before"
        self.request = request
        self.machines = RunMachines(context)
        self.identity = Identity(context, spec, request)
        self.errors: list[str] = []
        self.interrupts: list[events.Interrupt] | None = None  # left by the last finished run
        self.lost_opening = False  # an unreadable event came first, and may have been RUN_STARTED
        self._context = context
        self._boundary: Place | None = None  # the latest start or end of a run
        self._announced = False
        self._nested = False
        self._failed_late = False
        self._strays_reported: set[Rule] = set()
        self._observer: Observer | None = None
        self._observed_kinds: Container[type[Event]] = ()
        self._inside: Handlers = dict.fromkeys(_BOUNDARIES, self._step)
        # Those in force, which are `_inside` or `_outside`. It lacks the kinds not met so far.
        self.handlers = self._outside = self._inside.copy()

    def handler_for(self, kind: type[Event]) -> Callable[[Any], Any]:
        if kind not in self.handlers:
            if self.phase != "open":
                return self._step
            handlers = self.machines.handlers_for(kind)
            self._inside |= self._with_observer(handlers) if self._observer else handlers
        return self.handlers[kind]

    def take_request(self) -> None:
        """Start from what the request holds, once the thread's memory is in place."""
        if request := self.request:
            self.machines.history.take_request(request)
            self.machines.state.take_request({} if request.state is UNSET else request.state)

    @property
    def is_over(self) -> bool:
        """Whether a run has ended and no other is open."""
        return self.phase in ("finished", "failed")

    def observe(self, observer: Observer, kinds: Container[type[Event]]) -> None:
        """To be called once at most, before the first event."""
        self._observer, self._observed_kinds = observer, kinds
        self._inside = self._with_observer(self._inside)
        self.handlers = self._outside = self._inside.copy()

    def _with_observer(self, handlers: Handlers) -> Handlers:
        assert self._observer
        return {
            kind: _observed(handler, self._observer) if kind in self._observed_kinds else handler
            for kind, handler in handlers.items()
        }

    def end_stream(self) -> None:
        if self.phase == "open":
            message = "the stream ends with neither RUN_FINISHED nor RUN_ERROR"
            related = self._boundary, "the run started here"
            self._context.report(lifecycle.RUN_UNTERMINATED, message, related=related)
            self.machines.truncate()
        # After a replayed run, a late error may be that of the requested one, which never started.
        if not self._failed_late:
            self.identity.check_last_run(closed=self.phase != "open")
            for report in self._context.request.if_last_run or ():
                report()
        self.machines.conversation.settle_doubts()

    def release(self) -> None:
        """Undo the cycles, so that a finished check is freed at once and not by the collector."""
        self._observer = None
        self.handlers = self._inside = self._outside = {}
        self.machines.release()

    def _step(self, event: Event) -> Item | None:
        row = _TRANSITIONS[self.phase]
        # The decoder's subclasses of an event go by their base's entry.
        phase, action = row.get(type(event)) or row.get(type(event).__mro__[1]) or row[Event]
        if phase == "open" and self.phase != "open":
            self._open()
        item = action(self, event)
        if phase != self.phase:
            self._close(phase)
        return item

    def _open(self) -> None:
        self._context.cursor.forget_excerpts()
        if self.phase != "before":
            self.machines.reset()
        self._boundary = self._context.cursor.mark()
        self.phase = "open"
        self._announced = self._nested = self._failed_late = False
        self._strays_reported.clear()
        self.handlers = self._inside

    def _close(self, phase: Phase) -> None:
        self.phase = phase
        self._boundary = self._context.cursor.mark()
        self.handlers = self._outside
        self._context.findings.end_run()

    def _start(self, event: events.RunStarted) -> None:
        if self._announced:
            self._nested = True
            self.identity.start_nested(event)
            message = "RUN_STARTED comes while a run is still open"
            related = self._boundary, "that run started here"
            self._context.report(lifecycle.STARTED_TWICE, message, related=related)
            return
        self._announced = True
        self.identity.declare_version(event)
        if self.identity.start(event):
            self.machines.forget_thread()
        if not self.request:
            if self._context.request.known:
                self._context.request.forget_echo()
        elif event.run_id != self.request.run_id or self._context.request.if_last_run is not None:
            self._offer_tools(self.request, event)
        if echo := event.input:
            history, state = self.machines.history, self.machines.state
            history.take_owners(echo.messages)
            if not self.request:
                history.take_request(echo, self._boundary)
                if echo.state is not UNSET or not state.known:
                    state.take_request({} if echo.state is UNSET else echo.state)

    def _offer_tools(self, request: RunAgentInput, event: events.RunStarted) -> None:
        """For a run that may be a replay, and for the one after it."""
        facts, is_requested = self._context.request, event.run_id == request.run_id
        own = event.input if event.input and event.input.run_id == event.run_id else None
        facts.frontend_tools = {
            tool.name for tool in (request if is_requested else own or request).tools or ()
        }
        facts.if_last_run = None if is_requested else []

    def _finish(self, event: events.RunFinished) -> None:
        self.identity.finish(event)
        self.machines.finish(event)
        if event.usage:
            check_usage(self._context, event.usage)
        outcome = event.outcome
        self.interrupts = outcome.interrupts if isinstance(outcome, events.Interrupted) else []

    def _finish_unannounced(self, event: events.RunFinished) -> None:
        self._open()
        self._report_unannounced(event)
        self._finish(event)

    def _finish_after_error(self, event: events.RunFinished) -> None:
        self._report_stray(lifecycle.BOTH_TERMINALS, "RUN_FINISHED comes after RUN_ERROR")

    def _fail(self, event: events.RunError) -> None:
        self.machines.fail(event)
        self._record_error(event)

    def _fail_after_finish(self, event: events.RunError) -> None:
        self._failed_late = True
        if is_before(self._context.findings.edition, "1.0"):
            self._report_stray(
                lifecycle.BOTH_TERMINALS,
                "RUN_ERROR comes after RUN_FINISHED, which only 1.0 allows",
                help="send one terminal event, or declare protocolVersion 1.0",
                client=silent("it takes the run as failed"),
            )
        self._record_error(event)

    def _record_error(self, event: events.RunError) -> None:
        check_usage(self._context, event.usage or [])
        if len(self.errors) < MOST_RUN_ERRORS:
            self.errors.append(self._context.findings.show(clip(event.message, 500)))

    def _handle_unannounced(self, event: Event) -> Item | None:
        self._report_unannounced(event)
        item: Item | None = self.handler_for(events.EVENTS[type_of(type(event))])(event)
        return item

    def _report_unannounced(self, event: Event) -> None:
        self.identity.declare_version(None)
        if not self.lost_opening:
            message = f"the stream begins with {type_of(type(event))}, not RUN_STARTED"
            self._context.report(lifecycle.NO_RUN_STARTED, message, about="")

    def _report_after_end(self, event: Event) -> None:
        if lifecycle.AFTER_TERMINAL in self._strays_reported:
            return
        terminal = "RUN_FINISHED" if self.phase == "finished" else "RUN_ERROR"
        message = f"{type_of(type(event))} comes after {terminal}"
        subject = self._context.findings.name_subject()
        about = " ".join(filter(None, (type_of(type(event)), subject, "after", terminal)))
        fix = "replay each event inside its own run" if self._context.is_replay else None
        self._report_stray(lifecycle.AFTER_TERMINAL, message, about=about, help=fix)

    def _report_stray(self, rule: Rule, message: str, **details: Any) -> None:
        # After a nested run has ended, what follows is the rest of the outer one.
        if rule not in self._strays_reported and not self._nested:
            related = self._boundary, "the run ended here"
            if is_last_word(self._context.report(rule, message, related=related, **details)):
                self._strays_reported.add(rule)


# A stream is in one of four phases. An event looks up its phase and kind here, and gets the next
# phase and an action; `Event` stands for every kind but the three that bound a run. `_step` opens
# a run before the action and closes it afterwards, so the action sees the run it belongs to.
#
# No transition is refused: the action reports an illegal one, and the stream goes on in the phase
# that its producer most likely meant.
#
# "open" has no entry for `Event`. Opening a run puts the machines' own handlers in force,
# and closing it takes them out, so that the events inside a run never come here.
_TRANSITIONS: dict[Phase, dict[type[Event], tuple[Phase, Callable[[Runs, Any], Item | None]]]] = {
    "before": {
        events.RunStarted: ("open", Runs._start),
        events.RunFinished: ("finished", Runs._finish_unannounced),
        events.RunError: ("failed", Runs._record_error),
        Event: ("open", Runs._handle_unannounced),
    },
    "open": {
        events.RunStarted: ("open", Runs._start),
        events.RunFinished: ("finished", Runs._finish),
        events.RunError: ("failed", Runs._fail),
    },
    "finished": {
        events.RunStarted: ("open", Runs._start),
        events.RunFinished: ("finished", Runs._report_after_end),
        events.RunError: ("failed", Runs._fail_after_finish),
        Event: ("finished", Runs._report_after_end),
    },
    "failed": {
        events.RunStarted: ("open", Runs._start),
        events.RunFinished: ("failed", Runs._finish_after_error),
        events.RunError: ("failed", Runs._report_after_end),
        Event: ("failed", Runs._report_after_end),
    },
}


def _observed(handler: Callable[[Any], Any], observer: Observer) -> Callable[[Any], Any]:
    def handle(event: Event) -> Any:
        item = handler(event)
        observer(event, item)
        return item

    return handle

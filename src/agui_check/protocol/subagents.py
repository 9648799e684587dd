"""Subagent invocations: announced once, before their work, and ended before the run is."""

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context
from agui_check.results.cursor import Place
from agui_check.rules import lifecycle, subagent
from agui_check.rules.rule import Client
from agui_check.schema import events
from agui_check.schema.values import Tag


class Subagents:
    def __init__(self, context: Context) -> None:
        self.noted: set[Tag] = {UNSET}  # the tags for which `note` has nothing left to do
        self._context = context
        self._active: dict[str, Place] = {}
        self._ended: dict[str, Place] = {}
        self._unannounced: dict[str, Place] = {}
        self._surplus: set[str] = set()  # started twice, so a second end is no new fault
        self.awaited: dict[str, Place] = {}  # interrupts that suspended subagents wait on

    def note(self, tag: Tag) -> None:
        """Take in that the current event is attributed to `tag`."""
        if tag in self.noted or tag is UNSET:
            return
        self.noted.add(tag)
        if tag in self._active:
            return
        if tag in self._ended:
            message = f"subagent {quote(tag)} has already ended"
            related = self._ended[tag], "ended here"
            name = self._context.run.subagent_names.get(tag, "")
            self._context.report(
                subagent.AFTER_END, message, "/subagentRunId", about=name, related=related
            )
        else:
            self._unannounced[tag] = self._context.cursor.mark()

    def start(self, event: events.SubagentStarted) -> None:
        report, run_id = self._context.report, event.id
        self._context.run.subagent_names[run_id] = event.name
        if earlier := self._active.get(run_id) or self._ended.get(run_id):
            active = run_id in self._active
            message = f"subagent {quote(run_id)} " + (
                "is already active" if active else "has already ended in this run"
            )
            related = earlier, "started here" if active else "ended here"
            report(subagent.STARTED_TWICE, message, "/subagentRunId", related=related)
            if active:
                self._surplus.add(run_id)
        elif first := self._unannounced.get(run_id):
            message = f"subagent {quote(run_id)} is announced after its first event"
            related = first, "its first event"
            report(subagent.ANNOUNCED_LATE, message, "/subagentRunId", related=related)
        parent = event.parent_subagent_run_id
        if parent is not UNSET and parent not in self._active and parent not in self._ended:
            message = f"parent subagent {quote(parent)} was not started in this run"
            report(subagent.UNKNOWN_PARENT, message, "/parentSubagentRunId")
        self._active[run_id] = self._context.cursor.mark()

    def end(self, event: events.SubagentFinished | events.SubagentError) -> None:
        run_id, here = event.id, self._context.cursor.mark()
        finished = isinstance(event, events.SubagentFinished)
        if not self._active.pop(run_id, None):
            if run_id in self._surplus:
                self._surplus.remove(run_id)
            else:
                earlier = self._ended.get(run_id)
                self._context.report(
                    subagent.FINISHED_NOT_ACTIVE if finished else subagent.ERROR_NOT_ACTIVE,
                    f"subagent {quote(run_id)} "
                    + ("has already ended" if earlier else "was never started"),
                    "/subagentRunId",
                    related=(earlier, "ended here"),
                )
        self._ended[run_id] = here
        self.noted.discard(run_id)
        outcome = getattr(event, "outcome", None)
        if isinstance(outcome, events.Suspended):
            self.awaited |= dict.fromkeys(outcome.interrupt_ids or (), here)

    def check_awaited(self, interrupt_ids: set[str]) -> None:
        for interrupt_id, place in self.awaited.items():
            if interrupt_id not in interrupt_ids:
                self._context.report(
                    lifecycle.INTERRUPT_UNKNOWN_REFERENCE,
                    f"a subagent waits on interrupt {quote(interrupt_id)}, "
                    "which the run's outcome does not carry",
                    "/outcome",
                    related=(place, "suspended here"),
                )

    def report_open(self, client: Client | None) -> None:
        for run_id, place in self._active.items():
            message = f"subagent {quote(run_id)} was never ended"
            related = place, "started here"
            name = self._context.run.subagent_names[run_id]
            self._context.report(
                subagent.UNTERMINATED, message, about=name, related=related, client=client
            )

    def begin_run(self) -> None:
        if not (self._active or self._ended or self._unannounced):
            return
        for table in self._active, self._ended, self._unannounced, self._surplus, self.awaited:
            table.clear()
        self.noted = {UNSET}

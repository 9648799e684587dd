"""Steps, which are matched by name and kept apart by owner."""

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, Handlers, name_owner
from agui_check.protocol.lanes import Lanes
from agui_check.results.cursor import Place
from agui_check.rules import lifecycle
from agui_check.rules.rule import Client
from agui_check.schema import events
from agui_check.schema.values import Tag


class Steps:
    def __init__(self, context: Context, lanes: Lanes) -> None:
        self._context = context
        self._lanes = lanes
        self._open: dict[str, dict[Tag, Place]] = {}
        self._surplus: dict[tuple[str, Tag], int] = {}  # ends to expect for starts already reported

    def handlers(self) -> Handlers:
        return {events.StepStarted: self._start, events.StepFinished: self._finish}

    def report_open(self, client: Client | None) -> None:
        for name, owners in self._open.items():
            for place in owners.values():
                self._context.report(
                    lifecycle.STEP_UNTERMINATED,
                    f"step {quote(name)} was never finished",
                    about=name,
                    related=(place, "started here"),
                    client=client,
                )

    def begin_run(self) -> None:
        self._open.clear()
        self._surplus.clear()

    def _start(self, event: events.StepStarted) -> None:
        if event.owner not in self._lanes.settled:
            self._lanes.attend(event)
        owners = self._open.setdefault(event.id, {})
        if earlier := owners.get(event.owner):
            step = event.id, event.owner
            self._surplus[step] = self._surplus.get(step, 0) + 1
            message = f"step {quote(event.id)} is already open"
            related = earlier, "started here"
            self._context.report(lifecycle.STEP_ALREADY_OPEN, message, "/stepName", related=related)
        else:
            owners[event.owner] = self._context.run.last_step = self._context.cursor.mark()

    def _finish(self, event: events.StepFinished) -> None:
        if event.owner not in self._lanes.settled:
            self._lanes.attend(event)
        owners = self._open.get(event.id, {})
        if not owners.pop(event.owner, None):
            self._finish_unopened(event, owners)
        if not owners:
            self._open.pop(event.id, None)

    def _finish_unopened(self, event: events.StepFinished, owners: dict[Tag, Place]) -> None:
        step = event.id, event.owner
        if self._surplus.get(step):
            self._surplus[step] -= 1
            return
        message, related = f"step {quote(event.id)} is not open", None
        if owners:
            owner, place = owners.popitem()
            message += f" for {name_owner(event.owner)}, but for {name_owner(owner)}"
            related = place, "started here"
            self._surplus[event.id, owner] = self._surplus.get((event.id, owner), 0) + 1
        self._context.report(lifecycle.STEP_NOT_OPEN, message, "/stepName", related=related)

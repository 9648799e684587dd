"""RAW and CUSTOM. Nothing in their payloads opens, closes or changes anything."""

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, Handlers
from agui_check.protocol.lanes import Lanes
from agui_check.results.cursor import Place
from agui_check.rules import hygiene
from agui_check.schema import events
from agui_check.schema.events import STANDARD_TYPES, spelled_type
from agui_check.schema.values import Peek

_STAND_INS = STANDARD_TYPES - {"RAW", "CUSTOM"}
_SEPARATORS = frozenset(".:/")
_MOST_NAMES = 10_000


def _wrapped_type(payload: object) -> str | None:
    inner = payload.type if type(payload) is Peek else None
    return inner if type(inner) is str and inner in STANDARD_TYPES else None


class Passthrough:
    def __init__(self, context: Context, lanes: Lanes) -> None:
        self._context = context
        self._lanes = lanes
        self._names: dict[str, str | None] = {}  # with the standard type that each spells
        self._first_raw: Place | None = None
        self._pause: Place | None = None

    def handlers(self) -> Handlers:
        return {events.RawEvent: self._raw, events.Custom: self._custom}

    def check_success(self, *, has_output: bool) -> None:
        report = self._context.report
        if self._first_raw and not has_output:
            message = "the run succeeds with RAW events, but no message, call, state or activity"
            report(hygiene.ONLY_RAW, message, related=(self._first_raw, "the first RAW event"))
        if self._pause:
            message = "the run pauses with CUSTOM `on_interrupt`, and then ends as a success"
            related = self._pause, "the pause"
            report(hygiene.CUSTOM_FOR_STANDARD, message, cause="on_interrupt", related=related)

    def begin_run(self) -> None:
        self._first_raw = self._pause = None

    def _raw(self, event: events.RawEvent) -> None:
        if event.owner not in self._lanes.settled:
            self._lanes.note(event.owner)
        if self._first_raw is None:
            self._first_raw = self._context.cursor.mark()
        if inner := _wrapped_type(event.event):
            message = f"RAW wraps a {inner} event"
            self._context.report(hygiene.RAW_WRAPS_TYPED, message, "/event/type", cause=inner)

    def _custom(self, event: events.Custom) -> None:
        context, name = self._context, event.name
        if event.owner not in self._lanes.settled:
            self._lanes.attend(event)
        if name not in self._names:
            self._meet(name)
        if name == "on_interrupt":
            self._pause = context.cursor.mark()
        spelled = self._names[name]
        if (standard := spelled or _wrapped_type(event.value)) in _STAND_INS:
            context.report(
                hygiene.CUSTOM_FOR_STANDARD,
                f"CUSTOM {quote(name)} stands in for {standard}",
                "/name" if spelled else "/value/type",
                cause=standard,
            )

    def _meet(self, name: str) -> None:
        if len(self._names) == _MOST_NAMES:
            self._names.clear()
        self._names[name] = spelled_type(name)
        if name == "PredictState":
            self._context.features.add("predictive-state-updates")
        if _SEPARATORS.isdisjoint(name):
            message = f"the CUSTOM name {quote(name)} has no prefix"
            self._context.report(hygiene.CUSTOM_NOT_NAMESPACED, message, "/name", cause=f"/{name}")

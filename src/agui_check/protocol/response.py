"""The HTTP response around the events: its headers, its timing and how it ended."""

from typing import Literal

from msgspec import Struct

from agui_check.base.untrusted import quote
from agui_check.protocol.runs import Phase
from agui_check.results.findings import NOWHERE, Findings
from agui_check.rules import transport
from agui_check.rules.rule import ABORTS, Client, Severity, silent
from agui_check.wire.frames import Format

SSE_TYPE = "text/event-stream"
PROTOBUF_TYPE = "application/vnd.ag-ui.event+proto"
LINGER_SECONDS = 2.0

Ending = Literal["closed", "reset", "timeout"]

_ENDINGS: dict[Ending, tuple[str, Client | None]] = {
    "closed": ("the server closed the response", None),
    "reset": ("the connection was reset", Client("aborts", "aborts with a network error")),
    "timeout": ("the response timed out", silent("it keeps waiting")),
}
_FINDS_NOTHING = Client(
    "silent", "stays silent; it reads the body as SSE, and finds no events", reads_nothing=True
)
_BURST_SECONDS = 0.05
_NOTICEABLE_WAIT = 0.5
_FEWEST_TO_BUFFER = 3


class ResponseHead(Struct, frozen=True):
    content_type: str | None
    has_length: bool = False

    @property
    def format(self) -> Format | None:
        media_type = (self.content_type or "").partition(";")[0].strip().lower()
        return (
            "sse" if media_type == SSE_TYPE else "protobuf" if media_type == PROTOBUF_TYPE else None
        )

    def contradicts(self, found: Format | None) -> bool:
        """Whether it names one binding, and the body is in the other."""
        declared = self.format
        return bool(declared and found) and (declared == "protobuf") != (found == "protobuf")


def check_content_type(
    findings: Findings, head: ResponseHead, found: Format | None, *, has_events: bool
) -> None:
    stated = (
        f"Content-Type is {quote(head.content_type)}"
        if head.content_type
        else "Content-Type is missing"
    )
    client = None
    severity: Severity | None = None
    if head.format is None:
        message = f"{stated}; it must be {SSE_TYPE}"
        if found not in ("sse", None) and has_events:
            message += ", and no official client reads this body"
            client = _FINDS_NOTHING
    elif head.contradicts(found):
        message = f"{stated}, but the body is {'protobuf' if found == 'protobuf' else 'text'}"
        client = _FINDS_NOTHING if found == "protobuf" else ABORTS
        severity = "error"  # no edition lets a client read this
    elif head.format == "protobuf" and head.content_type != PROTOBUF_TYPE:
        message, client = f"{stated}; it must be exactly {PROTOBUF_TYPE}", _FINDS_NOTHING
    else:
        return
    about = f"{found or 'nothing'} as {(head.content_type or 'nothing').partition(';')[0]}"
    findings.add(
        transport.CONTENT_TYPE, message, about=about, client=client, severity=severity, at=NOWHERE
    )


def check_ending(findings: Findings, ending: Ending, phase: Phase, event_count: int) -> None:
    how, client = _ENDINGS[ending]
    if phase == "open" or (phase == "before" and (event_count or ending != "closed")):
        message = f"{how} before a terminal event"
        fix = "raise --timeout, if the agent is just slow" if ending == "timeout" else None
        findings.add(transport.ENDED_EARLY, message, cause=ending, client=client, help=fix)
    elif ending == "reset":
        terminal = "RUN_ERROR" if phase == "failed" else "the last event"
        findings.add(transport.CUT_AFTER_TERMINAL, f"{how} after {terminal}")


class Timing:
    """Times are in seconds since the request was sent."""

    def __init__(self, findings: Findings, keepalive: float) -> None:
        self.last_event = 0.0
        self._findings = findings
        self._keepalive = keepalive
        self._last_bytes = 0.0
        self._first_event: float | None = None
        self._gap_reported = False

    def bytes_arrived(self, at: float) -> None:
        gap, self._last_bytes = at - self._last_bytes, at
        if gap > self._keepalive and not self._gap_reported:
            self._gap_reported = True
            message = f"nothing arrived for {gap:.3g} s; the window is {self._keepalive:g} s"
            self._findings.add(transport.NO_KEEPALIVE, message, at=NOWHERE)

    def events_arrived(self, at: float) -> None:
        self.last_event = at
        if self._first_event is None:
            self._first_event = at

    def finish(
        self,
        at: float,
        ending: Ending | None,
        head: ResponseHead | None,
        phase: Phase,
        event_count: int,
    ) -> None:
        lingered = at - self.last_event
        if phase not in ("finished", "failed"):
            self.bytes_arrived(at)
        elif lingered >= LINGER_SECONDS or (ending == "timeout" and lingered > _NOTICEABLE_WAIT):
            message = f"the response was still open {lingered:.3g} s after the last event"
            self._findings.add(transport.STAYS_OPEN, message)
        first = self._first_event
        if (
            first is None
            or event_count < _FEWEST_TO_BUFFER
            or self.last_event - first > _BURST_SECONDS
        ):
            return
        if first >= _NOTICEABLE_WAIT:
            message = f"all {event_count} events arrived at once, after {first:.3g} s"
            self._findings.add(transport.BUFFERED, message, at=NOWHERE)
        elif head and head.has_length:
            message = f"all {event_count} events arrived at once, with a Content-Length"
            self._findings.add(transport.BUFFERED, message, at=NOWHERE)

"""Telling AG-UI exchanges from other traffic. Either side may be at fault, so either may tell."""

import re
from typing import Any

from agui_check.base.jsontext import loads
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE, ResponseHead
from agui_check.schema.events import EVENTS

_REQUIRED = ("threadId", "thread_id"), ("runId", "run_id"), ("messages",)
_TYPE = re.compile(rb'"type"\s*:\s*"([A-Z_]+)"')
# Whole lines that carry no event, such as keepalives.
_IDLE_LINES = re.compile(rb"(?:\xef\xbb\xbf)?(?:(?:(?:event|id|retry)?:[^\r\n]*)?[\r\n])*")
_PATIENCE_BYTES = 16 * 1024
_OUR_TYPES = {name.encode() for name in EVENTS} - {b"RAW", b"CUSTOM"}
# That of a JSON object, or of the first in an array, and not of one nested in it.
_FIRST_TYPE = re.compile(rb'\s*(?:\[\s*)?\{[^{\[]*?"type"\s*:\s*"([^"]*)"')
_MAY_LEAD_TO_EVENTS = re.compile(rb"\s*(?:\[\s*)?(?:\{[^{\[]*)?\Z|\w{0,5}\Z|(?:event|id|retry)?:")
_RECEIVED = 201, 202, 204


def request_in(body: bytes) -> dict[str, Any] | None:
    """The request's body, if it is a JSON object."""
    if not body.lstrip().startswith(b"{"):
        return None
    try:
        request: dict[str, Any] = loads(body)
    except (ValueError, RecursionError):
        return None
    return request


class Recognizer:
    """`verdict` is None for as long as more of the body could change it."""

    def __init__(
        self, request: dict[str, Any] | None, accept: str, head: ResponseHead, status: int
    ) -> None:
        members = sum(any(name in (request or ()) for name in names) for names in _REQUIRED)
        self._is_run_input = members == len(_REQUIRED)
        self._streams = head.format is not None or "ndjson" in (head.content_type or "")
        self._start = b""
        self.verdict: bool | None = None
        self.is_listing = False  # events that were asked for as data, and not as a stream
        # A route that stores a request, or starts its run for another to stream, says so in JSON.
        is_receipt = status in _RECEIVED or (
            "json" in (head.content_type or "") and "*/*" not in accept
        )
        if members >= 2 and (self._streams or SSE_TYPE in accept or PROTOBUF_TYPE in accept):
            self.verdict = True
        elif not 200 <= status < 300:
            self.verdict = self._is_run_input
        elif head.format == "protobuf" or (self._is_run_input and not is_receipt):
            self.verdict = True

    def feed(self, piece: bytes) -> None:
        start = self._start + piece
        idle = _IDLE_LINES.match(start)
        start = self._start = start[idle.end() if idle else 0 :][:_PATIENCE_BYTES]
        is_sse = start.startswith(b"data:")
        if is_sse and self._is_run_input:
            self.verdict = True
        elif is_sse or self._streams:
            if not _OUR_TYPES.isdisjoint(_TYPE.findall(start)):
                self.verdict = True
        elif first := _FIRST_TYPE.match(start):
            self.verdict = first[1] in _OUR_TYPES
            self.is_listing = not self._is_run_input
        elif not _MAY_LEAD_TO_EVENTS.match(start):
            self.verdict = False
        if self.verdict is None and len(start) == _PATIENCE_BYTES:
            self.verdict = False

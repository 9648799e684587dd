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
_NOT_ONLY_OURS = "RAW", "CUSTOM"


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
        self, request: dict[str, Any] | None, accept: str, head: ResponseHead, *, refused: bool
    ) -> None:
        members = sum(any(name in (request or ()) for name in names) for names in _REQUIRED)
        self._is_run_input = members == len(_REQUIRED)
        self._streams = head.format is not None or "ndjson" in (head.content_type or "")
        self._start = b""
        self.verdict: bool | None = None
        if members >= 2 and (self._streams or SSE_TYPE in accept or PROTOBUF_TYPE in accept):
            self.verdict = True
        elif refused or head.format == "protobuf":
            self.verdict = self._is_run_input or not refused

    def feed(self, piece: bytes) -> None:
        start = self._start + piece
        idle = _IDLE_LINES.match(start)
        start = self._start = start[idle.end() if idle else 0 :][:_PATIENCE_BYTES]
        is_sse = start.startswith(b"data:")
        if is_sse and self._is_run_input:
            self.verdict = True
        elif is_sse or self._streams:
            types = {name.decode() for name in _TYPE.findall(start)}.difference(_NOT_ONLY_OURS)
            if not types.isdisjoint(EVENTS):
                self.verdict = True
        elif len(start) > len(b"retry:") and not start.startswith(
            (b":", b"event:", b"id:", b"retry:")
        ):
            self.verdict = False
        if self.verdict is None and len(start) == _PATIENCE_BYTES:
            self.verdict = False

"""Mixed HTTP traffic: telling AG-UI exchanges from the rest, and following their threads."""

import re
from typing import Any

from agui_check.checker import Checker
from agui_check.exchange import Exchange
from agui_check.options import Options
from agui_check.protocol.memory import ThreadMemory
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE
from agui_check.schema.jsontext import loads

_REQUIRED = ("threadId", "thread_id"), ("runId", "run_id"), ("messages",)
_OPENING = re.compile(rb'"type"\s*:\s*"RUN_(?:STARTED|ERROR)"')
_MOST_THREADS = 1024


def request_in(exchange: Exchange) -> dict[str, Any] | None:
    """The request's body, if it is a JSON object."""
    if not exchange.request_body.lstrip().startswith(b"{"):
        return None
    try:
        body: dict[str, Any] = loads(exchange.request_body)
    except (ValueError, RecursionError):
        return None
    return body


def is_agui(exchange: Exchange, request: dict[str, Any] | None, body_start: bytes) -> bool:
    """Either side may be at fault, so either may give the exchange away."""
    members = sum(any(name in (request or ()) for name in names) for names in _REQUIRED)
    accept = " ".join(value for name, value in exchange.request_headers if name.lower() == "accept")
    streams = exchange.head.format is not None or "ndjson" in (exchange.head.content_type or "")
    if members >= 2 and (streams or SSE_TYPE in accept or PROTOBUF_TYPE in accept):
        return True
    if members == len(_REQUIRED) and (not exchange.succeeded or body_start.startswith(b"data:")):
        return True
    return exchange.head.format == "protobuf" or (
        streams and bool(_OPENING.search(body_start[:1024]))
    )


class Threads:
    """It remembers the most recently used threads, so that each request meets its past."""

    def __init__(self, *, remember: bool = True) -> None:
        self._remember = remember  # not where some exchanges go unseen
        self._memories: dict[tuple[str, int], ThreadMemory] = {}

    def begin(
        self, exchange: Exchange, request: dict[str, Any] | None, target: str, options: Options
    ) -> Checker:
        previous = self._memories.get(_key(exchange, request.get("threadId"))) if request else None
        checker = Checker(request, target=target, previous=previous, options=options)
        if exchange.succeeded:
            checker.begin_body(exchange.head)
        return checker

    def end(self, exchange: Exchange, checker: Checker) -> None:
        if not (self._remember and checker.runs.request and exchange.succeeded):
            return
        key = _key(exchange, checker.runs.request.thread_id)
        self._memories.pop(key, None)
        # After a run whose end was not seen, nothing is known about the open interrupts.
        if checker.runs.is_over:
            self._memories[key] = checker.memory()
        if len(self._memories) > _MOST_THREADS:
            del self._memories[next(iter(self._memories))]


def _key(exchange: Exchange, thread_id: object) -> tuple[str, int]:
    return exchange.url, hash(str(thread_id))

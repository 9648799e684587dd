"""Mixed HTTP traffic: telling AG-UI exchanges from the rest, and following their threads."""

import re
from typing import Any

from agui_check.base.jsontext import loads
from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.exchange.record import Exchange
from agui_check.protocol.memory import ThreadMemory
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE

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
        # While an exchange is open, its id stands in: its thread's state is not known yet.
        self._memories: dict[tuple[str, int], ThreadMemory | int] = {}

    def begin(
        self, exchange: Exchange, request: dict[str, Any] | None, target: str, options: Options
    ) -> Checker:
        key = _key(exchange, (request or {}).get("threadId"))
        known = self._memories.get(key)
        previous = known if isinstance(known, ThreadMemory) else None
        checker = Checker(request, target=target, previous=previous, options=options)
        if exchange.succeeded:
            checker.begin_body(exchange.head)
            if self._remember and request:
                self._memories.pop(key, None)
                self._memories[key] = id(exchange)
                if len(self._memories) > _MOST_THREADS:
                    del self._memories[next(iter(self._memories))]
        return checker

    def end(self, exchange: Exchange, checker: Checker) -> None:
        request = checker.runs.request
        key = _key(exchange, request and request.thread_id)
        # After a run whose end was not seen, nothing is known about the open interrupts.
        if self._memories.get(key) == id(exchange) and checker.runs.is_over:
            self._memories[key] = checker.memory()


def _key(exchange: Exchange, thread_id: object) -> tuple[str, int]:
    return exchange.url, hash(str(thread_id))

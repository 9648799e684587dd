"""An AG-UI backend that follows a script, and judges the requests that it gets."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agui_check.base.credentials import Headers
from agui_check.base.errors import CheckError
from agui_check.config.options import Options, configure
from agui_check.engine.checker import Checker
from agui_check.exchange.exchange import Exchange, Listener
from agui_check.exchange.threads import ThreadKey, Threads
from agui_check.net.asgi import PLAIN_TEXT, Message, Receive, Send, decoded, read_body, respond
from agui_check.protocol.response import SSE_TYPE, Ending
from agui_check.results.report import Report
from agui_check.rules import RULES, request

_OF_FORM = request.MALFORMED, request.UNDESCRIBED, request.CARRIES_ACTIVITY
# After a faulty response, a faulty history is no fault of the client's.
_OF_HISTORY = [
    rule.id
    for rule in RULES.values()
    if rule.category in ("request", "conversation") and rule not in _OF_FORM
]


@dataclass(frozen=True)
class Response:
    pieces: Sequence[bytes | float] = ()  # bytes to write, and pauses in seconds
    status: int = 200
    content_type: str | None = SSE_TYPE
    ending: Ending = "closed"  # with "timeout", it stays open until the client leaves
    provokes: Sequence[str] = ()  # rules that the thread's later requests are excused from


@dataclass
class Received:
    """A request. The exchange has its bytes, and later the response."""

    exchange: Exchange
    report: Report  # of the request alone
    excused: list[str]  # the rules that it was not judged by

    @property
    def json(self) -> dict[str, Any]:
        return self.exchange.request or {}

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.exchange.request_headers if key == name)


Script = Callable[[Received], Response]


class MockBackend:
    """An ASGI app, which answers each POST as `script` says. A CheckError there is HTTP 400.

    `listener` hears of whole exchanges, with the faults of the responses that were played.
    """

    def __init__(self, script: Script, options: Options, listener: Listener | None = None) -> None:
        self._script, self._options, self._listener = script, options, listener
        self._threads = Threads()
        self._excused: dict[ThreadKey, set[str]] = {}
        self._count = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            await respond(send, 405, [(b"allow", b"POST"), *PLAIN_TEXT], b"a run is a POST\n")
            return
        try:
            received = self._receive(scope, await read_body(receive))
            response = self._script(received)
        except CheckError as error:
            await respond(send, 400, PLAIN_TEXT, f"{error}\n".encode(errors="replace"))
            return
        self._excuse(received.exchange, response.provokes)
        playing = asyncio.ensure_future(self._play(response, received.exchange, send))
        leaving = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([playing, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            playing.cancel()
            self._end(received.exchange, None)
        with suppress(asyncio.CancelledError):
            await playing

    def _receive(self, scope: Message, body: bytes) -> Received:
        self._count += 1
        host, port = scope["server"]
        exchange = Exchange(
            f"http://{host}:{port}{scope['path']}",
            decoded(scope["headers"]),
            body,
            Options(spec=self._options.spec, views=self._options.views),
            name=f"request {self._count}",
            is_agui=True,
            threads=self._threads,
            listener=self._listener,
        )
        excused = sorted(self._excused.get(exchange.thread, ()))
        checker = Checker(
            None if exchange.request is None else body,
            target=exchange.name,
            previous=self._threads.recall(exchange.thread),
            options=configure(self._options, off=excused, views=False),
            secrets=exchange.secrets,
        )
        return Received(exchange, checker.abandon(), excused)

    async def _play(self, response: Response, exchange: Exchange, send: Send) -> None:
        headers: Headers = [("cache-control", "no-cache")]
        if response.content_type:
            headers.append(("content-type", response.content_type))
        exchange.respond(response.status, headers)
        encoded = [(name.encode(), value.encode(errors="replace")) for name, value in headers]
        await send({"type": "http.response.start", "status": response.status, "headers": encoded})
        for piece in response.pieces:
            if isinstance(piece, bytes):
                with suppress(CheckError):  # what is past our limits is played all the same
                    exchange.feed(piece)
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            else:
                await asyncio.sleep(piece)
        if response.ending == "timeout":
            await asyncio.Event().wait()
        self._end(exchange, response.ending)
        if response.ending == "closed":  # the server cuts a response that is left incomplete
            await send({"type": "http.response.body"})

    def _end(self, exchange: Exchange, ending: Ending | None) -> None:
        if exchange.report:
            return
        exchange.seconds = time.time() - exchange.started
        with suppress(CheckError):
            exchange.end(ending)
        found = exchange.report.diagnostics if exchange.report else []
        if any(f.severity == "error" and f.category != "request" for f in found):
            self._excuse(exchange, _OF_HISTORY)

    def _excuse(self, exchange: Exchange, rule_ids: Iterable[str]) -> None:
        for rule_id in rule_ids:
            self._excused.setdefault(exchange.thread, set()).add(rule_id)

"""Checking one exchange from the side, as its ASGI messages go by."""

import time
import zlib
from collections.abc import Callable, Iterator

from agui_check.base.credentials import Headers, public_url, secrets_in, sensitive_values
from agui_check.base.errors import CheckError, LimitError
from agui_check.base.limits import BLOCK_BYTES
from agui_check.config.options import Options, keeping_out
from agui_check.engine.checker import Checker
from agui_check.exchange.record import Exchange
from agui_check.exchange.traffic import Threads, is_agui, request_in
from agui_check.net.asgi import Message
from agui_check.results.report import Finding, Report

_LARGEST_REQUEST = 16 * 1024 * 1024


def _decoded(headers: list[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


class Watch:
    def __init__(
        self,
        url: str,
        scope: Message,
        threads: Threads,
        options: Options,
        max_bytes: int,
        on_begin: Callable[[Exchange], None],
    ) -> None:
        self.client_left = False
        self.is_done = False
        self.exchange = Exchange(url=url, request_body=b"")
        self._scope = scope
        self._threads = threads
        self._options = options
        self._bytes_left = max_bytes
        self._on_begin = on_begin
        self._began = time.monotonic()
        self._request: bytearray | None = bytearray()
        self._checker: Checker | None = None
        self._inflater: zlib._Decompress | None = None

    def received(self, message: Message) -> None:
        if message["type"] == "http.disconnect":
            self.client_left = True
        elif self._request is not None:
            self._request += message.get("body", b"")
            # An upload is not worth keeping.
            if len(self._request) > _LARGEST_REQUEST or self._request[:64].lstrip()[:1] not in b"{":
                self._request = None

    def sent(self, message: Message) -> list[Finding]:
        exchange = self.exchange
        if message["type"] == "http.response.start":
            exchange.status = message["status"]
            exchange.response_headers = _decoded(message.get("headers", ()))
            if exchange.header("content-encoding") in ("gzip", "deflate"):
                self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            return []
        if message["type"] != "http.response.body":
            return []
        body = message.get("body", b"")
        found = []
        for piece in self._inflate(body) if self._inflater else (body,):
            if piece and not self.is_done:
                found += self._feed(piece)
        if not message.get("more_body"):
            exchange.ending = "closed"
        return found

    def finish(self) -> tuple[Report, list[Finding]] | None:
        """The report and its last findings, if this was an AG-UI exchange."""
        exchange = self.exchange
        checker = self._checker or (self._begin(b"") if exchange.status else None)
        self.is_done = True
        if checker is None:
            return None
        exchange.seconds = time.monotonic() - self._began
        if self.client_left and not (exchange.ending and checker.runs.is_over):
            exchange.ending = None
        else:
            exchange.ending = exchange.ending or "reset"
        if exchange.ending and exchange.succeeded:
            report = checker.finish(exchange.ending, exchange.seconds)
        else:
            report = checker.abandon()
            report.notes.append(
                "the client left"
                if exchange.succeeded
                else f"the response is HTTP {exchange.status}"
            )
        self._threads.end(exchange, checker)
        return report, checker.new_findings()

    def _feed(self, piece: bytes) -> list[Finding]:
        checker = self._checker or self._begin(piece)
        if checker is None:
            return []
        self._bytes_left -= len(piece)
        if self._bytes_left < 0:
            raise LimitError("the response is longer than max_bytes, and is checked no further")
        exchange = self.exchange
        if exchange.body is not None:
            exchange.body += piece
        return (
            checker.feed_bytes(piece, time.monotonic() - self._began) if exchange.succeeded else []
        )

    def _begin(self, body_start: bytes) -> Checker | None:
        exchange, scope = self.exchange, self._scope
        exchange.request_headers = _decoded(scope["headers"])
        exchange.request_body, self._request = bytes(self._request or b""), None
        request = request_in(exchange)
        if not is_agui(exchange, request, body_start):
            self.is_done = True
            return None
        if (encoding := exchange.header("content-encoding")) not in (
            None,
            "identity",
            "gzip",
            "deflate",
        ):
            raise CheckError(f"a response in the encoding {encoding!r} cannot be read")
        query = "?" + scope.get("query_string", b"").decode("latin-1")
        secrets = secrets_in(query, sensitive_values(exchange.request_headers))
        options = keeping_out(self._options, secrets)
        exchange.secrets = options.secrets
        self._checker = self._threads.begin(
            exchange, request, f"POST {public_url(exchange.url)}", options
        )
        self._on_begin(exchange)
        return self._checker

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        assert self._inflater
        while not self.is_done and (piece := self._inflater.decompress(data, BLOCK_BYTES)):
            yield piece
            data = self._inflater.unconsumed_tail

"""Feeding an exchange from the side, as its ASGI messages go by."""

import time
from collections.abc import Callable

from agui_check.exchange.exchange import Exchange
from agui_check.net.asgi import Message, decoded
from agui_check.protocol.response import Ending

_LARGEST_REQUEST = 16 * 1024 * 1024


class Watch:
    """`begin` makes the exchange from the request's body, once the response starts."""

    def __init__(self, begin: Callable[[bytes], Exchange]) -> None:
        self.client_left = False
        self.is_complete = False
        self.is_done = False
        self.exchange: Exchange | None = None
        self._begin = begin
        self._began = time.monotonic()
        self._request: bytearray | None = bytearray()

    def received(self, message: Message) -> None:
        if message["type"] == "http.disconnect":
            self.client_left = True
        elif self._request is not None:
            self._request += message.get("body", b"")
            # An upload is not worth keeping.
            if len(self._request) > _LARGEST_REQUEST or self._request[:64].lstrip()[:1] not in b"{":
                self._request = None

    def sent(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.exchange, self._request = self._begin(bytes(self._request or b"")), None
            self.exchange.started -= time.monotonic() - self._began
            self.exchange.respond(message["status"], decoded(message.get("headers", ())))
        elif message["type"] == "http.response.body" and self.exchange:
            self.exchange.feed(message.get("body", b""), time.monotonic() - self._began)
            self.is_complete = not message.get("more_body")

    def finish(self) -> None:
        self.is_done = True
        if exchange := self.exchange:
            ending: Ending | None = "closed" if self.is_complete else "reset"
            is_over = self.is_complete and exchange.is_agui and exchange.checker.runs.is_over
            if self.client_left and not is_over:
                ending = None
            exchange.end(ending, time.monotonic() - self._began)

"""One request and its response, as far as it has come."""

import time

from msgspec import Struct, field

from agui_check.credentials import Headers
from agui_check.protocol.response import Ending, ResponseHead
from agui_check.untrusted import clip

ERROR_BODY_BYTES = 4096


class Exchange(Struct, kw_only=True):
    url: str  # without credentials
    request_body: bytes
    request_headers: Headers = []
    status: int = 0
    response_headers: Headers = []
    body: bytearray | None = None  # None unless somebody asked to keep it
    ending: Ending | None = None  # None while it goes on, or if the reader left
    started: float = field(default_factory=time.time)
    seconds: float = 0.0

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def head(self) -> ResponseHead:
        return ResponseHead(self.header("content-type"), self.header("content-length") is not None)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.response_headers if key.lower() == name), None)

    def describe_refusal(self) -> str:
        start = " ".join((self.body or b"")[:ERROR_BODY_BYTES].decode(errors="replace").split())
        return f"HTTP {self.status}" + (f": {clip(start, 300)}" if start else " with an empty body")

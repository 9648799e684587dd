"""One request and its response, as far as it has come."""

import time

from msgspec import Struct, field

from agui_check.base.credentials import Headers
from agui_check.base.untrusted import clip
from agui_check.protocol.response import Ending, ResponseHead
from agui_check.results.report import ScenarioFinding

ERROR_BODY_BYTES = 4096


class ProbeNotes(Struct):
    """What a probe made of an exchange, so that a recording of it gives the same findings."""

    scenario: str
    off: list[str]  # the rules that the scenario sets off on purpose
    judged: bool = False
    findings: list[ScenarioFinding] = []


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
    problem: str = ""  # why there is no response
    label: str = ""
    secrets: frozenset[str] = frozenset()
    probe: ProbeNotes | None = None

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def head(self) -> ResponseHead:
        return ResponseHead(self.header("content-type"), self.header("content-length") is not None)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.response_headers if key.lower() == name), None)

    def describe_refusal(self) -> str:
        if not self.status:
            return f"no response ({self.problem})"
        start = " ".join((self.body or b"")[:ERROR_BODY_BYTES].decode(errors="replace").split())
        return f"HTTP {self.status}" + (f": {clip(start, 300)}" if start else " with an empty body")

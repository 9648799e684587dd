"""One request and its response. Whatever carries or stores HTTP only feeds this."""

import sys
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from agui_check.base.credentials import Headers, public_url
from agui_check.base.errors import CheckError, LimitError
from agui_check.base.objects import to_frame
from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import clip
from agui_check.config.options import Options
from agui_check.engine.checker import EMPTY_REPLAY, Checker
from agui_check.exchange.recognition import Recognizer, request_in
from agui_check.exchange.threads import ThreadKey, Threads
from agui_check.protocol.copilotkit import USES_WEBSOCKET, points_to_websocket, read_call
from agui_check.protocol.memory import ThreadMemory
from agui_check.protocol.request import parse_request
from agui_check.protocol.response import Ending, ResponseHead
from agui_check.results.report import Finding, Report, ScenarioFinding

if TYPE_CHECKING:
    from agui_check.exchange.decompression import Decompressor

ERROR_BODY_BYTES = 4096
_MOST_UNDECIDED_BYTES = 1024 * 1024


class ProbeNotes(Struct):
    """What a probe made of an exchange, so that a recording of it gives the same findings."""

    scenario: str
    off: list[str]  # the rules that the scenario sets off on purpose
    judged: bool = False
    findings: list[ScenarioFinding] = []


class Listener:
    """It is told what happens in AG-UI exchanges, and nothing of other traffic."""

    wants_bodies = False

    def began(self, exchange: "Exchange") -> None:
        """The response has begun, and has turned out to be AG-UI."""

    def found(self, exchange: "Exchange", findings: list[Finding]) -> None:
        pass

    def ended(self, exchange: "Exchange") -> None:
        pass

    def amended(self, exchange: "Exchange") -> None:
        """A probe has changed its notes on an exchange that had ended."""


class Exchange:
    """Call `respond`, then `feed` with each piece of the body, then `end`.

    `is_agui` says that it is known to be AG-UI; if None, the request and the response tell.
    `replay` says that it is known to be one, as `Checker` means it; else the request tells.
    `secrets` are those that are known from elsewhere, and it learns this exchange's too.
    """

    def __init__(
        self,
        url: str,
        headers: Headers,
        body: bytes,
        options: Options,
        *,
        name: str = "",
        is_agui: bool | None = None,
        replay: bool = False,
        threads: Threads | None = None,
        listener: Listener | None = None,
        secrets: Secrets | None = None,
        max_bytes: int = sys.maxsize,
    ) -> None:
        self.url = public_url(url)
        self.name = name
        self.request_headers = headers
        self.request_body = body
        call = read_call(request_in(body), self.url)
        self.request = call.request  # out of its envelope
        self.is_replay = replay or call.is_replay
        self.status = 0
        self.response_headers: Headers = []
        self.body = bytearray()  # decompressed; past its start, only if the listener wants it
        self.ending: Ending | None = None  # None while it goes on, or if the reader left
        self.started = time.time()
        self.seconds = 0.0
        self.problem = ""  # why there is no response
        self.remark = ""  # what to add to a refusal
        self.probe: ProbeNotes | None = None
        self.report: Report | None = None
        self.is_agui = is_agui if call.is_agui else bool(is_agui)
        self.secrets = secrets or Secrets()
        self._shares_secrets = secrets is not None
        self._full_url = url
        self._base_url = call.base
        self._previous: ThreadMemory | None = None
        self._options = options
        self._threads = threads if self.request and "threadId" in self.request else None
        self._listener = listener or Listener()
        self._bytes_left = max_bytes
        self._recognizer: Recognizer | None = None
        self._undecided: list[tuple[bytes, float | None]] = []
        self._undecided_bytes = 0
        self._decompressor: Decompressor | None = None
        self._encoding: str | None = None
        self._first_line: int | None = None
        if is_agui:
            self._make_checker()

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_foreign(self) -> bool:
        return self.is_agui is False

    @property
    def is_empty_replay(self) -> bool:
        """It has checked nothing, and nothing went wrong."""
        return self.report is not None and self.report.problem == EMPTY_REPLAY

    @property
    def head(self) -> ResponseHead:
        return ResponseHead(self.header("content-type"), self.header("content-length") is not None)

    @property
    def thread(self) -> ThreadKey:
        return self._base_url, hash(str((self.request or {}).get("threadId")))

    def header(self, name: str) -> str | None:
        return _value_of(name, self.response_headers)

    def describe_refusal(self) -> str:
        if not self.status:
            return self.secrets.show(
                f"no response ({self.problem})" if self.problem else "no response"
            )
        start = " ".join(self.body[:ERROR_BODY_BYTES].decode(errors="replace").split())
        shown = self.secrets.show(clip(start, 300))
        return (
            f"HTTP {self.status}" + (f": {shown}" if start else " with an empty body") + self.remark
        )

    def require_report(self) -> Report:
        """The report of an exchange that has ended, unless it was refused."""
        assert self.report
        return self.report.require_verdict()

    def readdress(self, url: str, headers: Headers, body: bytes) -> None:
        """The same request goes out in another form, as a runtime wants it."""
        self.url, self.request_headers, self.request_body = public_url(url), headers, body

    def respond(
        self, status: int, headers: Headers, *, decoded: bool = False, first_line: int | None = None
    ) -> None:
        """`decoded` says that the Content-Encoding is undone already.

        `first_line` is where the body begins in a text file, which an editor may have changed.
        """
        self.status, self.response_headers = status, headers
        self._first_line = first_line
        self._encoding = None if decoded else self.header("content-encoding")
        if self.is_agui:
            self._begin()
        elif not self.is_foreign:
            accept = _value_of("accept", self.request_headers) or ""
            self._recognizer = Recognizer(self.request, accept, self.head, status)
            self._decide(self._recognizer.verdict)

    def feed(self, chunk: bytes, at: float | None = None) -> None:
        """`at` is when it arrived, in seconds since the request; it turns on the timing rules."""
        self.seconds = at or self.seconds
        if chunk and not self.is_foreign:
            for piece in self._decompressed(chunk) if self._encoding else (chunk,):
                self._take(piece, at)
                if self.is_foreign:
                    break

    def end(self, ending: Ending | None, at: float | None = None, *, whole: bool = False) -> None:
        """`ending` is None if the reader left, or if all that is known is that it is `whole`."""
        self.ending, self.seconds = ending, at or self.seconds
        if not self.is_agui:
            self._decide(False)
            return
        checker = self.checker
        is_elsewhere = not checker.cursor.count and points_to_websocket(
            request_in(bytes(self.body))
        )
        is_judged = self.succeeded and (ending or whole) and not is_elsewhere
        self.report = checker.finish(ending, at) if is_judged else checker.abandon()
        if not self.succeeded:
            self.report.withhold_verdict(self.describe_refusal())
        elif is_elsewhere:
            self.report.withhold_verdict(USES_WEBSOCKET)
        elif not is_judged:
            self.report.notes.append("the client left")
            if not self.report.event_count:
                self.report.withhold_verdict(
                    EMPTY_REPLAY if self.is_replay else "the client left before any event"
                )
        # After a run whose end was not seen, nothing is known about the open interrupts.
        if self._threads and checker.runs.is_over:
            if not self.is_replay:
                self._threads.end(self.thread, self, checker.memory())
            elif self._previous:
                self._threads.revise(self.thread, self._previous, checker.memory())
        self._tell(checker.new_findings())
        self._listener.ended(self)

    def _make_checker(self) -> None:
        if self._shares_secrets:
            self.secrets.learn_request(self._full_url, self.request_headers)
        else:
            lasting = (pair for pair in self.request_headers if pair[0].lower() != "content-length")
            self.secrets = _secrets_of(self._full_url, *lasting).copy()
        if self._threads:
            self._threads.hand_down(thread := self.thread, self.secrets)
            self._previous = self._threads.recall(thread)
        self.checker = Checker(
            None if self.request is None else self.request_body,
            target=self.name,
            replay=self.is_replay,
            previous=self._previous,
            options=self._options,
            secrets=self.secrets,
        )

    def _decide(self, verdict: bool | None) -> None:
        self.is_agui = verdict
        if verdict is not None:
            held, self._undecided = self._undecided, []
            if verdict:
                self._make_checker()
                self._begin()
                for piece, at in held:
                    self._take(piece, at)

    def _begin(self) -> None:
        self.secrets.learn_response(self.response_headers)
        if self.succeeded:
            line = self._first_line
            head = None if self._recognizer and self._recognizer.is_listing else self.head
            self.checker.begin_body(head, editable=line is not None, first_line=line or 1)
            if self._threads and not self.is_replay:
                self._threads.begin(self.thread, self)
        self._listener.began(self)

    def _take(self, piece: bytes, at: float | None) -> None:
        if self.is_agui is None and self._recognizer:
            self._undecided.append((piece, at))
            self._undecided_bytes += len(piece)
            self._recognizer.feed(piece)
            verdict = self._recognizer.verdict
            self._decide(
                bool(verdict) if self._undecided_bytes > _MOST_UNDECIDED_BYTES else verdict
            )
            return
        self._bytes_left -= len(piece)
        if self._bytes_left < 0:
            raise LimitError("the response is longer than max_bytes, and is checked no further")
        if self._listener.wants_bodies or (
            not self.checker.cursor.count and len(self.body) <= ERROR_BODY_BYTES
        ):
            self.body += piece
        if self.succeeded:
            self._tell(self.checker.feed_bytes(piece, at))

    def _tell(self, findings: list[Finding]) -> None:
        if findings:
            self._listener.found(self, findings)

    def _decompressed(self, chunk: bytes) -> Iterable[bytes]:
        from agui_check.exchange.decompression import Decompressor

        self._decompressor = self._decompressor or Decompressor(self._encoding or "")
        try:
            yield from self._decompressor.feed(chunk)
        except CheckError:
            if self.is_agui and self.succeeded:
                raise
            self.is_agui = bool(self.is_agui)  # a refusal stays one, and other traffic is no matter


def given_request(request: object) -> bytes:
    """A request as a user gives it, if any, in the form that it is sent in."""
    if request is None:
        return b""
    parse_request(request)  # to refuse what is none
    return to_frame(request)


@lru_cache(maxsize=16)
def _secrets_of(url: str, *headers: tuple[str, str]) -> Secrets:
    """The exchanges of a recording mostly have the same ones."""
    return Secrets(url, [*headers])


def _value_of(name: str, headers: Headers) -> str | None:
    return next((value for key, value in headers if key.lower() == name), None)

"""Exchanges that a file holds, and checking them as if they happened now."""

from collections.abc import Iterable

from msgspec import Struct

from agui_check.base.credentials import Headers
from agui_check.base.errors import CheckError
from agui_check.config.options import Options, configure
from agui_check.exchange.exchange import (
    ERROR_BODY_BYTES,
    Exchange,
    Listener,
    ProbeNotes,
    given_request,
)
from agui_check.exchange.threads import Threads
from agui_check.protocol.response import Ending
from agui_check.recordings.chunks import Chunks
from agui_check.recordings.curl import read_head
from agui_check.results.findings import NOWHERE
from agui_check.results.report import Finding, OnFindings, Report
from agui_check.rules import transport


class SavedExchange(Struct, kw_only=True):
    url: str = ""
    request_headers: Headers = []
    request_body: bytes
    status: int
    response_headers: Headers
    body: bytes | None  # None if it was not saved
    ending: Ending | None
    is_agui: bool | None = None
    probe: ProbeNotes | None = None
    seconds: float = 0.0
    note: str | None = None  # why the body stops short, if the client did not leave
    line: int | None = None  # of the response, in its file

    def replay(
        self,
        options: Options,
        threads: Threads,
        listener: Listener | None = None,
        rest: Iterable[bytes] = (),
    ) -> Exchange:
        """`rest` is what follows `body`, of one that is too long to hold."""
        exchange = Exchange(
            self.url,
            self.request_headers,
            self.request_body,
            configure(options, off=self.probe.off, scenario=self.probe.scenario)
            if self.probe
            else options,
            is_agui=self.is_agui,
            threads=threads,
            listener=listener,
        )
        exchange.probe = self.probe
        exchange.respond(self.status, self.response_headers, decoded=True)
        exchange.feed(self.body or b"")
        for part in rest:
            exchange.feed(part)
        is_missing = self.body is None and exchange.succeeded
        if is_missing and exchange.is_agui and self.ending == "reset":
            cut = "the connection was reset, and the browser kept nothing of the response"
            exchange.checker.findings.add(transport.ENDED_EARLY, cut, cause="reset", at=NOWHERE)
        exchange.end(None if is_missing else self.ending)
        if exchange.report and is_missing:
            exchange.report.withhold_verdict("it was saved without its response body")
        if exchange.report and self.note:
            exchange.report.notes = [self.note]
        return exchange


class _Notifying(Listener):
    def __init__(self, notify: OnFindings) -> None:
        self._notify = notify

    def found(self, exchange: Exchange, findings: list[Finding]) -> None:
        if exchange.succeeded:
            self._notify(findings)


def check_response(
    chunks: Chunks, name: str, request: object, options: Options, notify: OnFindings
) -> Report:
    """A response with its head, as `curl -i` saves it."""
    body, listener = given_request(request), _Notifying(notify)
    exchange = Exchange("", [], body, options, name=name, is_agui=True, listener=listener)
    status, headers, line = read_head(chunks)
    exchange.respond(status, headers, decoded=True, first_line=line)
    if not exchange.succeeded:
        exchange.feed(chunks.peek(ERROR_BODY_BYTES))
        raise CheckError(f"it is a saved error response, {exchange.describe_refusal()}")
    for chunk in chunks:
        exchange.feed(chunk)
    exchange.end(None, whole=True)
    return exchange.require_report()

"""From a file to the simplest kind of reproduction that shows a rule's first finding."""

from collections import defaultdict
from collections.abc import Iterable

from agui_check.base.errors import CheckError
from agui_check.base.secrets import Secrets
from agui_check.config.options import Options
from agui_check.exchange.exchange import Exchange, given_request
from agui_check.exchange.threads import ThreadKey, Threads
from agui_check.exchange.totals import reports_of
from agui_check.recordings.chunks import read_whole
from agui_check.recordings.curl import STATUS_LINE, read_head
from agui_check.recordings.embedded import EmbeddedReader
from agui_check.recordings.files import HAR_START, suffix_of
from agui_check.recordings.har_reader import exchanges_in
from agui_check.recordings.layout import layout_of
from agui_check.recordings.saved_exchange import SavedExchange
from agui_check.recordings.whole import opened, streams_in
from agui_check.shrinking.reproduction import Reproduction, StreamReproduction
from agui_check.shrinking.thread_reproduction import ThreadReproduction


def reproduce(
    path: str, request: object, options: Options, rule_id: str, wanted: str
) -> tuple[Reproduction, Secrets]:
    """With it come the secrets that the file shows. `wanted` is the output's suffix, if any."""
    with opened(path) as chunks:
        if HAR_START.match(chunks.peek(64)):
            return _among(exchanges_in(chunks, options), options, rule_id, wanted)
        head = read_head(chunks) if STATUS_LINE.match(chunks.peek(64)) else None
        layout = "plain" if head else layout_of(chunks, suffix_of(path))
        body = bytes(read_whole(chunks))
    secrets = Secrets()
    secrets.learn_response(head[1] if head else [])
    for text in body, given_request(request):
        secrets.learn_body(text)
    if layout != "plain":
        for events in streams_in(body, EmbeddedReader(layout, secrets)):
            stream = StreamReproduction(events, request, options, rule_id, is_sse=False)
            if stream.found:
                return _verified(stream, rule_id), secrets
        raise CheckError(f"{rule_id} is not among its findings")
    stream = StreamReproduction(body, request, options, rule_id, is_sse=suffix_of(path) == ".sse")
    if stream.found or not head:
        return _verified(stream, rule_id, is_reported=bool(stream.found)), secrets
    saved = SavedExchange(
        request_body=given_request(request),
        status=head[0],
        response_headers=head[1],
        body=body,
        ending="closed",
        is_agui=True,
    )
    checked = [(saved, saved.replay(options, Threads()))]
    return _among(checked, options, rule_id, ".har")[0], secrets


def _among(
    exchanges: Iterable[tuple[SavedExchange, Exchange]],
    options: Options,
    rule_id: str,
    wanted: str,
) -> tuple[Reproduction, Secrets]:
    threads: defaultdict[ThreadKey, list[SavedExchange]] = defaultdict(list)
    for saved, exchange in exchanges:
        thread = threads[exchange.thread]
        thread.append(saved)
        findings = (f for report in reports_of(exchange, options) for f in report.diagnostics)
        if first := next((found for found in findings if found.rule == rule_id), None):
            # Unless a file of events is asked for, the result has to show the finding by itself.
            body = saved.body or b""
            request = exchange.request if wanted and not exchange.is_replay else None
            alone = StreamReproduction(body, request, options, rule_id, is_sse=False)
            same = alone.found and (alone.found.kind, alone.found.event_index)
            if alone.pieces and wanted != ".har" and same == (first.kind, first.event_index):
                return _verified(alone, rule_id), exchange.secrets
            for earlier in thread:
                exchange.secrets.learn_request(earlier.url, earlier.request_headers)
                exchange.secrets.learn_response(earlier.response_headers)
            return _verified(
                ThreadReproduction(thread, options, rule_id), rule_id
            ), exchange.secrets
    raise CheckError(f"{rule_id} is not among its findings")


def _verified(
    reproduction: Reproduction, rule_id: str, *, is_reported: bool = True
) -> Reproduction:
    pieces = reproduction.pieces
    if not (reproduction.found and pieces and reproduction.accepts(pieces)):
        problem = "is not in its events" if is_reported else "is not among its findings"
        raise CheckError(f"{rule_id} {problem}")
    return reproduction

"""Checking the AG-UI exchanges in a HAR file."""

import re
from base64 import b64decode
from collections.abc import Iterator
from itertools import accumulate, pairwise, repeat

import msgspec
from msgspec import Raw

from agui_check.base.errors import CheckError
from agui_check.base.jsontext import loads
from agui_check.base.untrusted import printable
from agui_check.config.options import Options
from agui_check.exchange.exchange import Exchange
from agui_check.exchange.threads import Threads
from agui_check.exchange.totals import Totals
from agui_check.protocol.response import Ending
from agui_check.recordings import har
from agui_check.recordings.chunks import Chunks, read_whole
from agui_check.recordings.saved_exchange import SavedExchange
from agui_check.results.report import Report

# Inside a JSON string its quotes would be escaped, so this finds each entry's own.
_RESPONSE_KEY = re.compile(rb'"response"\s*:\s*\{')


def exchanges_in(chunks: Chunks, options: Options) -> Iterator[tuple[SavedExchange, Exchange]]:
    """Each AG-UI exchange, as it is saved and as it is checked."""
    threads = Threads()
    for entry, line in _entries(read_whole(chunks)):
        if entry.request.method.upper() == "POST":
            saved = _saved(entry, line)
            if (exchange := saved.replay(options, threads)).is_agui:
                yield saved, exchange


def check_har(chunks: Chunks, name: str, options: Options) -> Report:
    totals = Totals(options)
    for number, (saved, exchange) in enumerate(exchanges_in(chunks, options), 1):
        totals.add(f"exchange {number}", exchange, line=saved.line, related_line=None)
    return totals.report(printable(name))


def _entries(data: bytearray) -> Iterator[tuple[har.Entry, int | None]]:
    try:
        try:
            listed = msgspec.json.decode(data, type=har.Archive).log.entries
        except msgspec.DecodeError:  # it may only be half a surrogate pair, which is legal
            listed = loads(data)["log"]["entries"]
        starts = [match.start() for match in _RESPONSE_KEY.finditer(data)]
        breaks = (data.count(b"\n", *span) for span in pairwise([0, *starts]))
        lines = (
            (1 + total for total in accumulate(breaks))
            if len(starts) == len(listed)
            else repeat(None)
        )
        for stored, line in zip(listed, lines, strict=False):
            entry = msgspec.convert(loads(stored) if type(stored) is Raw else stored, har.Entry)
            if entry.ours and entry.ours.version > har.FORMAT_VERSION:
                raise CheckError("it was recorded by a newer agui-check; upgrade to read it")
            yield entry, line
    except (ValueError, LookupError, TypeError, msgspec.ValidationError, RecursionError) as error:
        raise CheckError(printable(f"the HAR file is damaged: {error}")) from None


def _saved(entry: har.Entry, line: int | None) -> SavedExchange:
    response, content = entry.response, entry.response.content
    headers = [(header.name, header.value) for header in response.headers]
    if content and content.mime_type and not entry.ours:
        headers.append(("content-type", content.mime_type))
    return SavedExchange(
        url=entry.request.url,
        request_headers=[(header.name, header.value) for header in entry.request.headers],
        request_body=_bytes_of(entry.request.post_data) or b"",
        status=max(response.status, 0),
        response_headers=headers,
        body=_bytes_of(content),
        ending=_ending(entry),
        is_agui=True if entry.ours else None,
        probe=entry.ours.probe if entry.ours else None,
        line=line,
    )


def _ending(entry: har.Entry) -> Ending | None:
    if entry.ours:
        return None if entry.ours.ending == "left" else entry.ours.ending
    error = entry.response.chromium_error or entry.response.playwright_error
    return "closed" if not error else None if "ABORTED" in error else "reset"


def _bytes_of(body: har.Body | None) -> bytes | None:
    if body is None or body.text is None:
        return None
    if body.encoding != "base64":
        return body.text.encode(errors="backslashreplace")
    try:
        return b64decode(body.text)
    except ValueError as error:
        raise CheckError(
            f"the HAR file is damaged: a base64 body does not decode ({error})"
        ) from None

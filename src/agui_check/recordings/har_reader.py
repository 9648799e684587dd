"""Checking the AG-UI exchanges in a HAR file."""

import pickle
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from tempfile import SpooledTemporaryFile

import msgspec

from agui_check.base.errors import CheckError
from agui_check.base.jsontext import loads
from agui_check.base.untrusted import printable
from agui_check.config.options import Options
from agui_check.exchange.exchange import Exchange
from agui_check.exchange.threads import Threads
from agui_check.exchange.totals import Totals
from agui_check.protocol.response import Ending
from agui_check.recordings import har
from agui_check.recordings.chunks import Chunks
from agui_check.recordings.har_entries import Entries
from agui_check.recordings.saved_exchange import SavedExchange
from agui_check.results.report import Report

_SPOOLED_IN_MEMORY = 8 * 1024 * 1024


def exchanges_in(
    chunks: Chunks, options: Options, on_cut: Callable[[], None] = lambda: None
) -> Iterator[tuple[SavedExchange, Exchange]]:
    """Each AG-UI exchange, as it is saved and as it is checked, in the order in which they began.

    `on_cut` is called last, if a recording of ours ends in mid-write.
    """
    threads, entries, is_cut = Threads(), Entries(chunks), False
    places: list[tuple[float, int]] = []
    # The last entry may have begun first, and a pipe cannot be read twice.
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:
        try:
            for began, saved in _posts(entries):
                places.append((began, spool.tell()))
                pickle.dump(saved, spool)
        except EOFError:
            if not entries.is_ours:
                raise CheckError("the HAR file is damaged: it is cut off") from None
            is_cut = True
        for _, offset in sorted(places):
            spool.seek(offset)
            saved = pickle.load(spool)
            if (exchange := saved.replay(options, threads)).is_agui:
                yield saved, exchange
    if is_cut:
        on_cut()


def check_har(chunks: Chunks, name: str, options: Options) -> Report:
    totals = Totals(options)
    on_cut = partial(totals.add_unchecked, "the last exchange", "the recording is cut off in it")
    for number, (saved, exchange) in enumerate(exchanges_in(chunks, options, on_cut), 1):
        totals.add(f"exchange {number}", exchange, line=saved.line, related_line=None)
    return totals.report(printable(name))


def _posts(entries: Entries) -> Iterator[tuple[float, SavedExchange]]:
    began = 0.0
    try:
        for text, line in entries:
            entry = msgspec.convert(loads(text), har.Entry)
            if entry.ours and entry.ours.version > har.FORMAT_VERSION:
                raise CheckError("it was recorded by a newer agui-check; upgrade to read it")
            # Without a time, it stays behind the entry before it.
            with suppress(msgspec.ValidationError, ValueError, OverflowError):
                began = msgspec.convert(entry.started, datetime).timestamp()
            if entry.request.method.upper() == "POST":
                yield began, _saved(entry, line)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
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

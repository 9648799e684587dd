"""Checking the AG-UI exchanges in a HAR file."""

import pickle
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
from agui_check.recordings import har
from agui_check.recordings.chunks import Chunks
from agui_check.recordings.har_entries import Entries
from agui_check.recordings.har_exchange import as_exchange, is_asset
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
            for began, saved in _candidates(entries):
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


def _candidates(entries: Entries) -> Iterator[tuple[float, SavedExchange]]:
    began = 0.0
    try:
        for text, line in entries:
            entry = msgspec.convert(loads(text), har.Entry)
            if entry.ours and entry.ours.version > har.FORMAT_VERSION:
                raise CheckError("it was recorded by a newer agui-check; upgrade to read it")
            # Without a time, it stays behind the entry before it.
            with suppress(msgspec.ValidationError, ValueError, OverflowError):
                began = msgspec.convert(entry.started, datetime).timestamp()
            if is_asset(entry) or (entries.is_abridged and not _begins_as_agui(entry)):
                continue
            if entries.is_abridged:
                entry = msgspec.convert(loads(entries.unabridged(text)), har.Entry)
            yield began, as_exchange(entry, line)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise CheckError(printable(f"the HAR file is damaged: {error}")) from None


def _begins_as_agui(entry: har.Entry) -> bool:
    if (content := entry.response.content) and content.text:
        content.text = content.text[: len(content.text) // 4 * 4]  # as base64 needs
    return bool(as_exchange(entry, None).replay(Options(), Threads()).is_agui)

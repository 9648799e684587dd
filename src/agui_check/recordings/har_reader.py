"""Checking the AG-UI exchanges in a HAR file."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
    chunks: Chunks,
    options: Options,
    on_cut: Callable[[], None] = lambda: None,
    *,
    whole: bool = True,
) -> Iterator[tuple[SavedExchange, Exchange]]:
    """Each AG-UI exchange, as it is saved and as it is checked, in the order in which they began.

    `on_cut` is called last, if a recording of ours ends in mid-write. Unless `whole`, a long
    body is never held, and the saved exchange has only its start.
    """
    threads, entries, is_cut = Threads(), Entries(chunks), False
    places: list[tuple[float, int, int]] = []
    # The last entry may have begun first, and a pipe cannot be read twice.
    with SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as spool:
        try:
            for began, saved, rest in _candidates(entries):
                offset, count = spool.tell(), 0
                pickle.dump(saved, spool)
                for part in rest:
                    pickle.dump(part, spool)
                    count += 1
                places.append((began, offset, count))
        except EOFError:
            if not entries.is_ours:
                raise CheckError("the HAR file is damaged: it is cut off") from None
            is_cut = True
        for _, offset, count in sorted(places):
            spool.seek(offset)
            saved = pickle.load(spool)
            rest = (pickle.load(spool) for _ in range(count))
            if count and whole:
                saved.body = b"".join([saved.body, *rest])
            if (exchange := saved.replay(options, threads, rest=rest)).is_agui:
                yield saved, exchange
    if is_cut:
        on_cut()


def check_har(chunks: Chunks, name: str, options: Options) -> Report:
    totals = Totals(options)
    on_cut = partial(totals.add_unchecked, "the last exchange", "the recording is cut off in it")
    exchanges = exchanges_in(chunks, options, on_cut, whole=False)
    for number, (saved, exchange) in enumerate(exchanges, 1):
        totals.add(f"exchange {number}", exchange, line=saved.line, related_line=None)
    return totals.report(printable(name))


def _candidates(entries: Entries) -> Iterator[tuple[float, SavedExchange, Iterator[bytes]]]:
    """When each began, the exchange, and what follows its body if that is long."""
    began = 0.0
    with _as_damage():
        for text, line in entries:
            entry = msgspec.convert(loads(text), har.Entry)
            if entry.ours and entry.ours.version > har.FORMAT_VERSION:
                raise CheckError("it was recorded by a newer agui-check; upgrade to read it")
            # Without a time, it stays behind the entry before it.
            with suppress(msgspec.ValidationError, ValueError, OverflowError):
                began = msgspec.convert(entry.started, datetime).timestamp()
            if not is_asset(entry):
                if entries.is_abridged and not _begins_as_agui(entry):
                    continue
                parts = _in_parts(entries, entry, line)
                saved = next(parts, None) or as_exchange(entry, line)
                yield began, saved, (part.body or b"" for part in parts)


def _begins_as_agui(entry: har.Entry) -> bool:
    if (content := entry.response.content) and content.text and content.encoding == "base64":
        text = "".join(content.text.split())
        content.text = text[: len(text) // 4 * 4]
    return bool(as_exchange(entry, None).replay(Options(), Threads()).is_agui)


def _in_parts(entries: Entries, entry: har.Entry, line: int) -> Iterator[SavedExchange]:
    """The exchange, once with each part of its body."""
    content = entry.response.content
    if entries.is_abridged and content:
        with _as_damage():
            for text in entries.body_in_parts(is_base64=content.encoding == "base64"):
                content.text = text
                yield as_exchange(entry, line)
    else:
        yield as_exchange(entry, line)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise CheckError(printable(f"the HAR file is damaged: {error}")) from None

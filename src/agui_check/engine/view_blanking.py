"""Keeping secrets out of whole events, also where they come a few characters at a time."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from agui_check.base import credentials
from agui_check.base.secrets import Secrets
from agui_check.engine.view_deltas import Stretch, stretches_of, with_delta

_LOT_BYTES = 64 * 1024
_BETWEEN_OBJECTS = re.compile(rb'\}(?:\n|, ?(?=\{"))')
_MOST_FOLLOWED = 500  # beyond their own lots; each costs a pass over the stream
# Some encoders write "+" or "&" as an escape, which a secret's spellings do not foresee.
_ASCII_ESCAPE = rb"\\\\|\\u00(?!22|5[cC]|7[fF])([2-7][0-9a-fA-F])"


def blanked(frames: list[bytes], secrets: Secrets) -> tuple[list[bytes], list[Stretch]]:
    """The frames with stand-ins for secrets, and their stretches."""
    frames = [*_blank_each(frames, secrets)]
    stretches = stretches_of(frames)
    items = _items(stretches)
    texts = ["".join(["".join(part.deltas) for part in item]).encode() for item in items]
    blank_texts = _blank_each(texts, secrets, unescape=False)
    if blank_texts == texts:
        return frames, stretches
    for item, text in zip(items, blank_texts, strict=True):
        positions = [at for part in item for at in part.positions]
        deltas = [delta.encode() for part in item for delta in part.deltas]
        for at, old, new in zip(positions, deltas, _cut(text, map(len, deltas)), strict=True):
            if new != old:
                frames[at] = with_delta(frames[at], new.decode(errors="replace"))
    frames = _blank_each(frames, secrets)
    return frames, stretches_of(frames)


def _items(stretches: list[Stretch]) -> list[list[Stretch]]:
    """Those of each message and call."""
    items = defaultdict(list)
    latest: dict[str, str | None] = {}
    for stretch in stretches:
        item = latest[stretch.type] = stretch.item or latest.get(stretch.type)
        if stretch.deltas:
            items[stretch.type, item].append(stretch)
    return [*items.values()]


def _blank_each(texts: list[bytes], secrets: Secrets, *, unescape: bool = True) -> list[bytes]:
    """A stand-in has its secret's length, so texts are blanked together and then cut apart."""
    whole = b"\n".join(texts)
    if unescape and b"\\u00" in whole:
        texts = [re.sub(_ASCII_ESCAPE, _unescaped, text) for text in texts]
        return _blank_each(texts, secrets, unescape=False)
    blank = b"".join(secrets.copy().blank(lot) for lot in _lots(whole))
    if blank == whole:
        return texts
    if len({*credentials.in_text(whole)}) <= _MOST_FOLLOWED:
        blank = secrets.blank(whole)
    return [text[:-1] for text in _cut(blank + b"\n", (len(text) + 1 for text in texts))]


def _lots(whole: bytes) -> Iterator[bytes]:
    """Blanking all at once would take quadratic time if there are very many secrets."""
    start = 0
    while seam := _BETWEEN_OBJECTS.search(whole, start + _LOT_BYTES):
        yield whole[start : (start := seam.end())]
    yield whole[start:]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes.fromhex(escape[1].decode()) if escape[1] else escape[0]


def _cut(whole: bytes, sizes: Iterable[int]) -> list[bytes]:
    return [whole[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]

"""A stream's events and conversation, compressed for `report/page/stream.js`.

A pack is two lines of JSON, and then the frames one after another.
"""

import zlib
from collections.abc import Collection
from typing import NamedTuple

from agui_check.base.errors import LimitError
from agui_check.base.jsontext import Json, dumps, loads
from agui_check.base.limits import TOO_DEEP
from agui_check.base.secrets import Secrets
from agui_check.engine.view_blanking import blanked
from agui_check.engine.view_conversation import held_after

_BRIEF_FROM = 16 * 1024  # packed bytes from which a second, brief pack is worth having


class Events(NamedTuple):
    indexes: list[int]
    lines: list[int]
    frames: list[bytes]
    leading: int  # how many come before the first gap


def packs_of(
    events: Events, request: bytes | None, secrets: Secrets, essential: Collection[int]
) -> list[bytes]:
    """All of it, and if that is large, the `essential` events alone."""
    try:
        asked = [] if request is None else [request]
        # The request is blanked with the events, since either may name a secret of the other.
        frames, stretches = blanked(events.frames + asked, secrets.copy())
        sent = frames.pop().decode(errors="replace") if asked else None
        leading = [
            stretch._replace(deltas=stretch.deltas[: events.leading - stretch.positions.start])
            for stretch in stretches
            if stretch.positions.start < events.leading
        ]
        held = held_after(frames, leading, _usable(sent)) | {"followed": events.leading}
        packs = [_pack(events.indexes, events.lines, frames, held | {"request": sent})]
    except RecursionError:
        raise LimitError(TOO_DEEP) from None
    if essential and len(packs[0]) > _BRIEF_FROM:
        rows = zip(events.indexes, events.lines, frames, strict=True)
        indexes, lines, few = map(list, zip(*(r for r in rows if r[0] in essential), strict=True))
        nothing = held_after([], [], None) | {"followed": 0, "request": None}
        packs.append(_pack(indexes, lines, few, nothing))
    return packs


def _usable(request: str | None) -> Json | None:
    try:
        return None if request is None else dict(loads(request))
    except ValueError:  # it holds NaN, or a stand-in has replaced a part of its syntax
        return None


def _pack(indexes: list[int], lines: list[int], frames: list[bytes], held: Json) -> bytes:
    columns = dumps({"indexes": indexes, "lines": lines, "sizes": [*map(len, frames)]})
    return zlib.compress(b"".join([columns, b"\n", dumps(held), b"\n", *frames]), 1)

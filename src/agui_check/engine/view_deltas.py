"""Finding the deltas among frames, without the cost of reading each as an event."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import msgspec

from agui_check.base.jsontext import dumps, loads


class _Delta(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    delta: str | None = None
    message_id: str | None = None
    tool_call_id: str | None = None
    tool_call_name: str | None = None
    subagent_run_id: str | None = None


class Stretch(NamedTuple):
    """Frames in a row that continue one message or call, or any other frame alone."""

    type: str
    item: str | None
    positions: range
    deltas: list[str]


_decode = msgspec.json.Decoder(_Delta).decode
_alike = attrgetter("type", "message_id", "tool_call_id", "tool_call_name", "subagent_run_id")
_UNREADABLE = _Delta()


def stretches_of(frames: list[bytes]) -> list[Stretch]:
    stretches, start = [], 0
    for (name, message_id, call_id, *_), group in groupby(map(_read, frames), _alike):
        deltas = [each.delta for each in group]
        positions = range(start, start := start + len(deltas))
        item = message_id or call_id
        if None not in deltas and name.endswith(("_CONTENT", "_ARGS", "_CHUNK")):
            stretches.append(Stretch(name, item, positions, deltas))  # type: ignore[arg-type]
        else:
            stretches += (
                Stretch(name, item, range(at, at + 1), [] if delta is None else [delta])
                for at, delta in zip(positions, deltas, strict=True)
            )
    return stretches


def with_delta(frame: bytes, delta: str) -> bytes:
    return dumps(loads(frame) | {"delta": delta})


def _read(frame: bytes) -> _Delta:
    try:
        return _decode(frame)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _UNREADABLE

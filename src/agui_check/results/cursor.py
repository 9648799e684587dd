"""Where in the stream the checker is, worked out only when somebody asks."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from agui_check.base.untrusted import clip
from agui_check.results.report import END_OF_STREAM
from agui_check.schema.values import peek

# An event's index and line in one number, which is never 0. A thread keeps one for each id, and
# a tuple of two would take three times the memory.
Place = int

_LINE_UNIT = 1 << 40

_EXCERPT_BYTES = 160
_EXCERPT = slice(_EXCERPT_BYTES)
_EXCERPT_CHARACTERS = 110
_TYPE = re.compile(rb"""["']type["']\s*:\s*["'](\w+)""")


def place_at(index: int, line: int) -> Place:
    return line * _LINE_UNIT + index + 2


def index_and_line(place: Place) -> tuple[int, int | None]:
    line, index = divmod(place - 1, _LINE_UNIT)
    return index - 1, line or None


class Cursor:
    """Reads the position off the iterator that the checker consumes, so counting costs nothing."""

    def __init__(self) -> None:
        self.count = 0
        self.ended = False
        self._excerpts: dict[int, bytes] = {}
        # Each gets every batch of frames, with their lines, before it is checked.
        self.listeners: list[Callable[[Sequence[bytes], Sequence[int]], None]] = []
        self._frames: Sequence[bytes] = ()
        self._lines: Sequence[int] = ()
        self._unread: Any = iter(())
        # Where lines are evenly spaced, so are places, and that is quicker to work out.
        self._last_place = self._stride = 0

    def load(self, frames: Sequence[bytes], lines: Sequence[int]) -> Iterator[bytes]:
        for listener in self.listeners:
            listener(frames, lines)
        self._frames = frames
        self._lines = lines
        self.count += len(frames)
        self._unread = unread = iter(frames)
        if type(lines) is range and lines:
            self._last_place = place_at(self.count - 1, lines[-1])
            self._stride = lines.step * _LINE_UNIT + 1
        else:
            self._stride = 0
        return unread

    @property
    def frame(self) -> bytes:
        offset: int = -1 - self._unread.__length_hint__()
        return self._frames[offset]

    @property
    def index(self) -> int:
        unread: int = self._unread.__length_hint__()
        return self.count - 1 - unread

    def mark(self) -> Place:
        """The current event's place, which can be quoted until the next run starts."""
        if self.ended:
            return place_at(END_OF_STREAM, self._lines[-1] if self._lines else 0)
        unread: int = self._unread.__length_hint__()
        if self._stride:
            place = self._last_place - unread * self._stride
        else:
            place = self._lines[~unread] * _LINE_UNIT + (self.count - unread + 1)
        self._excerpts[place] = self._frames[~unread][_EXCERPT]
        return place

    def forget_excerpts(self) -> None:
        self._excerpts.clear()

    def excerpt(self, place: Place) -> str | None:
        start = self._excerpts.get(place)
        return None if start is None else excerpt_of(start)

    def event_type(self) -> str | None:
        if self.ended:
            return None
        try:
            declared = peek(self.frame).type
        except (msgspec.DecodeError, UnicodeDecodeError):
            match = _TYPE.search(self.frame)
            declared = match and match[1].decode()
        return clip(declared) if isinstance(declared, str) else None


def on_one_line(frame: bytes) -> str:
    text = frame.decode("utf-8", "replace").strip()
    return " ".join(map(str.strip, text.split("\n"))) if "\n" in text else text


def excerpt_of(frame: bytes) -> str:
    start = frame[_EXCERPT]
    text = on_one_line(start)
    if len(start.rstrip(b"\n")) == _EXCERPT_BYTES:
        return text[:_EXCERPT_CHARACTERS].rstrip("\ufffd") + "…"
    return clip(text, _EXCERPT_CHARACTERS)

"""JSON in any layout: an array of events, or one after another, pretty-printed or not."""

import codecs
import json
import re

from agui_check.base.jsontext import lenient
from agui_check.base.limits import BLOCK_BYTES, require_event_size
from agui_check.wire.frames import Batch, looks_like_event

_BETWEEN_VALUES = re.compile(r"[\s,\]]*")
_NEXT_EVENT = re.compile(r"\n(?=[{\[])")


class _Text(str):
    """A JSONDecodeError counts the lines before it, which for many errors takes quadratic time."""

    __slots__ = ()

    def count(self, *_: object) -> int:
        return 0

    rfind = count


class DocumentParser:
    def __init__(self, first_line: int = 1) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._line = first_line
        self._pieces: list[str] = []
        self._size = 0
        self._retry_at = 0  # parsing an unfinished value again at each chunk would be quadratic
        self._count = 0
        self._in_array = False

    def feed(self, chunk: bytes) -> list[Batch]:
        self._pieces.append(self._decode(chunk))
        self._size += len(chunk)
        return self._parse(final=False) if self._size >= self._retry_at else []

    def finish(self) -> list[Batch]:
        self._pieces.append(self._decode(b"", True))
        return self._parse(final=True)

    def _parse(self, *, final: bool) -> list[Batch]:
        text = "".join(self._pieces)
        uncounted = _Text(text) if len(text) > 2 * BLOCK_BYTES else text
        frames, lines = [], []
        done = 0
        while (start := self._next_value(text, done)) < len(text):
            self._line += text.count("\n", done, start)
            done = start
            end = self._end_of_value(uncounted, start, final=final)
            if end is None:
                break
            require_event_size(end - start, self._line)
            frames.append(text[start:end].encode(errors="surrogateescape"))
            lines.append(self._line)
            self._count += 1
            self._line += text.count("\n", start, end)
            done = end
        else:
            self._line += text.count("\n", done)
            done = len(text)
        self._pieces = [text[done:]]
        self._size = len(text) - done
        self._retry_at = self._size + min(self._size, 16 * 1024 * 1024)
        require_event_size(self._size, self._line)
        return [Batch(frames, lines, b"\n".join(frames))] if frames else []

    def _next_value(self, text: str, position: int) -> int:
        position = _skip_separators(text, position)
        if not self._in_array and text.startswith("[", position):
            self._in_array = True
            position = _skip_separators(text, position + 1)
        return position

    def _end_of_value(self, text: str, start: int, *, final: bool) -> int | None:
        try:
            value, end = lenient.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # Whatever is broken reaches to the next line that can start an event.
            resumption = _NEXT_EVENT.search(text, max(start, error.pos - 1))
            return resumption.end() if resumption else len(text) if final else None
        is_alone = not self._count and not self._in_array and not looks_like_event(value)
        if is_alone and _skip_separators(text, end) == len(text):
            return None  # if nothing follows, this is no recording but, say, an error body
        may_go_on = isinstance(value, int | float) and len(text) - end < len("e+1")
        return None if may_go_on and not final else end


def _skip_separators(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position

"""Server-Sent Events, with recovery from the ways that backends get the framing wrong."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import repeat
from operator import eq
from typing import Any

from agui_check.base.jsontext import diagnose, is_json
from agui_check.base.limits import require_event_size
from agui_check.rules import transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Client, silent
from agui_check.wire.frames import Batch, LineBuffer

UNTERMINATED = "unterminated"

_BLANK = b"\n"
_FRAMING = len(b"data: " + _BLANK)
_TALLEST = 6  # lines of one event
_SHORT_STRETCH, _MOST_MISSES = 16, 8  # after so many short ones, a block is read line by line
_SPACE, _CR = b" \r"
_IGNORED_FIELDS = (b":", b"event:", b"id:", b"retry:")
_UNPREFIXED_JSON = re.compile(rb"(?i)\W*?(?:data\W*?)?(?=\{)")
_SKIPS_LINE = silent("it skips the line, so the event is lost")


class SseParser:
    def __init__(self, first_line: int = 1) -> None:
        self._buffer = LineBuffer()
        self._line = first_line
        self._seen_cr = False
        self._after_cr = False
        self._out: list[Batch | DraftFinding] = []
        self._frames: list[bytes] = []
        self._lines: list[int] = []
        # The event that is being read.
        self._data: list[bytes] = []
        self._with_strays: list[bytes] = []  # its data lines, and those that lack the prefix
        self._start = 0
        self._size = 0
        self._glued = False
        self._judged: bytes | None = None  # the last first line that was found to be whole JSON

    def feed(self, chunk: bytes) -> Iterator[Batch | DraftFinding]:
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        if _CR in chunk:
            if not self._seen_cr:
                self._seen_cr = True
                first = chunk.index(b"\r")
                yield from self._parse(
                    self._buffer.complete(self._buffer.rest() + chunk[:first], self._line)
                )
                chunk = chunk[first:]
                yield DraftFinding(
                    transport.CARRIAGE_RETURNS, "lines end in CR or CRLF", line=self._line
                )
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield from self._parse(self._buffer.complete(chunk, self._line, at_blank=True))

    def finish(self) -> Iterator[Batch | DraftFinding]:
        rest = self._buffer.rest()
        if not (rest or self._data):
            return
        yield from self._parse(rest if rest.endswith(b"\n") or not rest else rest + b"\n")
        last = b"".join(self._data)
        if self._data and not is_json(last):
            cause = diagnose(last.decode(errors="replace")).cause
            if cause in ("cut-off", "empty") and not is_json(b"".join(self._with_strays)):
                fix = "look for a crash or a timeout in mid-write, or a recording that was cut"
                message = "the stream ends in the middle of an event"
                yield DraftFinding(
                    transport.MALFORMED_SSE,
                    message,
                    cause="cut-off",
                    help=fix,
                    line=self._start,
                    text=last,
                    spoils_event=True,
                )
                return
        elif self._data and not self._glued:
            yield DraftFinding(
                transport.MALFORMED_SSE,
                "no blank line ends the last event",
                cause=UNTERMINATED,
                client=silent("it reads the event, but a standard SSE parser discards it"),
                line=self._start,
                text=last,
            )
        self._end_event()
        yield from self._drain()

    def _parse(self, block: bytes) -> list[Batch | DraftFinding]:
        lines = BytesIO(block).readlines()
        if not self._data and (frames := _plain_events(lines, len(block))):
            numbers = range(self._line, self._line + len(lines), 2)
            self._line = numbers.stop
            return [Batch(frames, numbers, block)]
        start = misses = 0
        # Stretches of one layout go at once; what lies between them goes line by line.
        while start < len(lines):
            regular = (
                None
                if self._data or misses > _MOST_MISSES
                else _regular_events(lines, start, self._line)
            )
            if regular:
                self._end_batch()
                end, frames, numbers = regular
                self._out.append(
                    Batch(frames, numbers, block if end - start == len(lines) else b"".join(frames))
                )
            else:
                end = len(lines) if misses > _MOST_MISSES else _end_of_paragraph(lines, start)
                self._read_lines(lines[start:end])
            misses += end - start < _SHORT_STRETCH
            self._line += end - start
            start = end
        return self._drain()

    def _read_lines(self, lines: list[bytes]) -> None:
        data = self._data
        for number, line in enumerate(lines, self._line):
            if line == _BLANK:
                if data:
                    self._end_event()
                    self._glued = False
            elif line.startswith(b"data:"):
                value = line[6:] if line[5] == _SPACE else line[5:]
                if data:
                    self._more_data(value, number)
                else:
                    data.append(value)
                    self._start = number
            elif not line.startswith(_IGNORED_FIELDS):
                self._stray(line, number)

    def _more_data(self, value: bytes, number: int) -> None:
        if value.strip() and self._is_complete():
            self._end_event()
            if not self._glued:
                self._malformed(
                    "no blank line comes before this event", "no-blank-line", number, value
                )
            self._glued = True
            self._start = number
        else:
            self._continue_event(value)
        self._data.append(value)

    def _stray(self, line: bytes, number: int) -> None:
        """A line that SSE would ignore as an unknown field, but that may be part of an event."""
        if self._data and not self._is_complete():
            self._continue_event(line)
        elif prefix := _UNPREFIXED_JSON.match(line):
            self._end_event()
            message = "JSON stands on a line that does not begin with `data:`"
            self._malformed(message, "no-prefix", number, line, _SKIPS_LINE)
            self._data.append(line[prefix.end() :])
            self._start = number
            self._glued = True

    def _is_complete(self) -> bool:
        first = self._data[0]
        if self._with_strays or not (first is self._judged or is_json(first)):
            return False
        self._judged = first  # or each log line after a long event would parse it again
        return True

    def _continue_event(self, line: bytes) -> None:
        if not self._with_strays:
            self._with_strays.append(self._data[0])
            self._size = len(self._data[0])
        self._with_strays.append(line)
        self._size += len(line) + 8  # a list entry costs memory even when the line is empty
        require_event_size(self._size, self._start)

    def _end_event(self) -> None:
        if not self._data:
            return
        frame = b"".join(self._data)
        if self._with_strays:
            whole = b"".join(self._with_strays)
            if len(whole) > len(frame) and not is_json(frame) and is_json(whole):
                message = "the event's JSON goes on over lines that do not begin with `data:`"
                self._malformed(message, "unprefixed-lines", self._start, whole)
                frame = whole
            self._with_strays.clear()
        self._data.clear()
        self._frames.append(frame)
        self._lines.append(self._start)

    def _malformed(
        self, message: str, cause: str, line: int, text: bytes, client: Client | None = None
    ) -> None:
        self._end_batch()
        self._out.append(
            DraftFinding(
                transport.MALFORMED_SSE, message, cause=cause, client=client, line=line, text=text
            )
        )

    def _end_batch(self) -> None:
        if self._frames:
            self._out.append(Batch(self._frames, self._lines, b"".join(self._frames)))
            self._frames, self._lines = [], []

    def _drain(self) -> list[Batch | DraftFinding]:
        self._end_batch()
        out, self._out = self._out, []
        return out


def _end_of_paragraph(lines: list[bytes], start: int) -> int:
    try:
        return lines.index(_BLANK, start) + 1
    except ValueError:
        return len(lines)


def _plain_events(lines: list[bytes], size: int) -> list[bytes]:
    """The frames, if the lines are nothing but `data: ` and a blank one in turn."""
    if 2 * lines[1::2].count(_BLANK) != len(lines):
        return []
    frames = [*map(bytes.removeprefix, lines[::2], repeat(b"data: "))]
    return frames if size - len(b"".join(frames)) == len(frames) * _FRAMING else []


def _regular_events(
    lines: list[bytes], start: int, first_line: int
) -> tuple[int, list[bytes], range] | None:
    """The events from `start` on that have the layout of the first, and where they end.

    Such events form columns of lines, and each column is tested at once.
    """
    height = _end_of_paragraph(lines, start) - start
    if not 1 < height <= _TALLEST:
        return None
    count = _leading(lines[start + height - 1 :: height], _BLANK)
    data_row = prefix = None
    for row in range(height - 1):
        if prefix is None and lines[start + row].startswith(b"data:"):
            data_row, prefix = row, b"data: " if lines[start + row][5] == _SPACE else b"data:"
        else:
            column = lines[start + row : start + count * height : height]
            count = _leading([*map(bytes.startswith, column, repeat(_IGNORED_FIELDS))], True)
    if data_row is None or prefix is None:
        return None
    column = lines[start + data_row : start + count * height : height]
    frames = [*map(bytes.removeprefix, column, repeat(prefix))]
    if any(map(eq, frames, column)):  # that line lacks the prefix
        del frames[[*map(eq, frames, column)].index(True) :]
    span = len(frames) * height
    return (
        (start + span, frames, range(first_line + data_row, first_line + span, height))
        if frames
        else None
    )


def _leading(values: list[Any], wanted: object) -> int:
    """How many values at the start are the wanted one."""
    if values.count(wanted) == len(values):
        return len(values)
    return [*map(eq, values, repeat(wanted))].index(False)

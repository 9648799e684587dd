"""Cutting a HAR file into its entries, with one of them in memory at a time."""

import codecs
import re
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec

from agui_check.base.errors import LimitError
from agui_check.base.jsontext import diagnose, lenient, loads
from agui_check.base.limits import BARREN_BYTES
from agui_check.recordings.chunks import Chunks

_WINDOW = 2 * 1024 * 1024
_SPACE = re.compile(rb"\s*")
_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")
# Inside a JSON string its quotes would be escaped.
_RESPONSE_KEY = re.compile(rb'"response"\s*:\s*\{')
_BODY_START = re.compile(rb'"content"\s*:\s*\{[^{}]{0,1000}?"text"\s*:\s*"')
_LONGEST_ESCAPE = len(r"\u0000")
_skip = msgspec.json.Decoder(msgspec.Raw).decode


class Entries:
    """Iterating gives each entry's text and the line of its response.

    Of a long response's body, the text has only the start; `body_in_parts` gives all of it.

    It raises EOFError if the file is cut off, and ValueError if it is no HAR.
    """

    def __init__(self, chunks: Chunks) -> None:
        self.is_ours = False
        self._chunks = iter(chunks)
        self._data = bytearray()
        self._line = 1
        self._aside: IO[bytes] = SpooledTemporaryFile(_WINDOW)  # noqa: SIM115 (`__iter__` closes it)
        self._aside_at = 0

    @property
    def is_abridged(self) -> bool:
        return self._aside_at > 0

    def body_in_parts(self, *, is_base64: bool) -> Iterator[str]:
        """Each can be decoded by itself: it is whole lines, or whole groups of base64."""
        self._aside.seek(0)
        held, text = bytearray(), ""
        while block := self._aside.read(_WINDOW):
            held += block
            if is_base64:
                end = _string_in(held)[0]
            elif (end := held.replace(b"\\\\", b"__").rfind(b"\\n") + 2) < 2:
                continue
            text += loads(b'"%s"' % held[:end])
            del held[:end]
            text = "".join(text.split()) if is_base64 else text
            end = len(text) // 4 * 4 if is_base64 else len(text)
            if end:
                yield text[:end]
            text = text[end:]
        if text := text + loads(b'"%s"' % held):
            yield text

    def __iter__(self) -> Iterator[tuple[bytearray, int]]:
        self._fill()
        self._data = self._data.removeprefix(codecs.BOM_UTF8)
        with self._aside:
            for name in self._members():
                if name == "log":
                    yield from self._log()
                else:
                    self._value()
        if self._next_byte():
            raise ValueError(f"more follows its end, on line {self._line}")

    def _log(self) -> Iterator[tuple[bytearray, int]]:
        for name in self._members():
            if name == "entries":
                for _ in self._items(b"[", b"]"):
                    self._next_byte()
                    line, entry = self._line, self._value()
                    response = _RESPONSE_KEY.search(entry)
                    yield entry, line + entry.count(b"\n", 0, response.start() if response else 0)
            elif name == "creator":
                creator = loads(self._value())
                self.is_ours = isinstance(creator, dict) and creator.get("name") == "agui-check"
            else:
                self._value()

    def _members(self) -> Iterator[object]:
        for _ in self._items(b"{", b"}"):
            name = loads(self._value())
            self._expect(b":")
            yield name

    def _items(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._expect(opening)
        if self._next_byte() != closing:
            yield
            while self._next_byte() == b",":
                self._take(1)
                yield
        self._expect(closing)

    def _expect(self, mark: bytes) -> None:
        if not (found := self._next_byte()):
            raise EOFError
        if found != mark:
            raise ValueError(f"expected `{mark.decode()}` on line {self._line}")
        self._take(1)

    def _next_byte(self) -> bytearray:
        """After any white space; empty at the end of the file."""
        skipped = 0
        while True:
            space = _SPACE.match(self._data)
            skipped += len(self._take(space.end() if space else 0))
            if skipped > BARREN_BYTES:
                raise LimitError(f"it has {BARREN_BYTES >> 20} MiB of white space in a row")
            if self._data or not self._fill():
                return self._data[:1]

    def _value(self) -> bytearray:
        self._next_byte()
        if len(self._data) < _WINDOW // 2:
            self._fill()
        self._aside_at = 0
        while (end := self._end_of_value()) is None:
            if not (self._set_body_aside() or self._fill()):
                raise EOFError
        return self._take(end)

    def _set_body_aside(self) -> bool:
        """Move a response's body to a file, and leave only its first window."""
        response = None if self.is_abridged else _RESPONSE_KEY.search(self._data)
        if not (body := response and _BODY_START.search(self._data, response.end())):
            return False
        start = body.end()
        kept, is_whole = _string_in(self._data[start : start + _WINDOW])
        if is_whole or len(self._data) < start + _WINDOW:
            return False
        self._aside_at = start + kept
        entry, self._data = self._data[: self._aside_at], self._data[self._aside_at :]
        self._aside.seek(0)
        self._aside.truncate()
        self._aside.write(entry[start:])
        while not is_whole:
            size, is_whole = _string_in(self._data)
            self._aside.write(self._take(size))
            if not (is_whole or self._fill()):
                raise EOFError
        self._data[:0] = entry
        return True

    def _end_of_value(self) -> int | None:
        """None if it goes on past what is held."""
        try:
            _skip(self._data)
        except (msgspec.DecodeError, UnicodeError) as error:
            if trailing := _TRAILING.search(str(error)):
                return int(trailing[1]) - 1
            return None if "truncated" in str(error) else self._end_of_odd_value()
        return len(self._data)

    def _end_of_odd_value(self) -> int | None:
        """What msgspec refuses may only be half a surrogate pair, which is legal."""
        text = self._data.decode("latin-1")  # so that its positions are those of the bytes
        try:
            return lenient.raw_decode(text)[1]
        except ValueError:
            if (problem := diagnose(text)).cause == "cut-off":
                return None
            raise ValueError(f"in the value on line {self._line}, {problem.reason}") from None

    def _take(self, size: int) -> bytearray:
        taken = self._data[:size]
        del self._data[:size]
        self._line += taken.count(b"\n")
        return taken

    def _fill(self) -> bool:
        """It at least doubles what is held, so that trying a long value again stays linear."""
        before = len(self._data)
        for chunk in self._chunks:
            self._data += chunk
            if len(self._data) >= max(_WINDOW, 2 * before):
                break
        return len(self._data) > before


def _string_in(data: bytearray) -> tuple[int, bool]:
    """How far the content of a JSON string goes, without half an escape, and if it ends there."""
    start = 0
    try:
        _skip(b'"' + data)
    except (msgspec.DecodeError, UnicodeError) as error:
        if "truncated" in str(error):  # only its tail is in doubt, from where no escape is open
            start = len(data[: -2 * _LONGEST_ESCAPE].rstrip(b'\\"'))
    masked = data[start:].replace(b"\\\\", b"__").replace(b'\\"', b"__")
    if (end := masked.find(b'"')) >= 0:
        return start + end, True
    escape = masked.find(b"\\", -_LONGEST_ESCAPE)
    return len(data) if escape < 0 else start + escape, False

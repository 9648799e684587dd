"""What the parsers produce, and the line buffer that two of them share."""

from collections.abc import Iterable, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from agui_check.base.limits import BLOCK_BYTES, require_event_size
from agui_check.rules.draft import DraftFinding

Format = Literal["sse", "jsonl", "json", "protobuf"]


class Batch(Struct):
    frames: Sequence[bytes]
    lines: Sequence[int]  # where each frame starts; 0 if the source has no lines
    block: bytes  # holds all the frames' bytes, so that one pass can vouch for them


Parsed = Iterable[Batch | DraftFinding]


class Parser(Protocol):
    def feed(self, chunk: bytes) -> Parsed: ...

    def finish(self) -> Parsed: ...


def looks_like_event(value: object) -> bool:
    """As opposed to another JSON document, such as an error body."""
    return isinstance(value, dict) and "type" in value and "error" not in value


class LineBuffer:
    """Holds back the unfinished line at the end of each chunk."""

    def __init__(self) -> None:
        self._pieces: list[bytes | memoryview] = []
        self._size = 0

    def complete(self, chunk: bytes, line: int, *, at_blank: bool = False) -> bytes:
        """The whole lines that `chunk` completes; `at_blank` prefers to stop after a blank one."""
        if not self._size and len(chunk) <= BLOCK_BYTES and chunk.endswith(b"\n\n"):
            return chunk
        end = chunk.rfind(b"\n") + 1
        if at_blank and (blank := chunk.rfind(b"\n\n")) >= 0:
            end = blank + 2
        require_event_size(self._size + (chunk.find(b"\n") if end else len(chunk)), line)
        if not end:
            self._pieces.append(chunk)
            self._size += len(chunk)
            return b""
        block = b"".join([*self._pieces, memoryview(chunk)[:end]])
        self._pieces = [chunk[end:]]
        self._size = len(chunk) - end
        return block

    def rest(self) -> bytes:
        """Take what is held back."""
        pieces, self._pieces, self._size = self._pieces, [], 0
        return b"".join(pieces)

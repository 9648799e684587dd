"""A stream cut into its events, each with the framing that it came in."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from agui_check.engine.checker import Checker


class Piece(Struct, gc=False):
    index: int  # among the original pieces
    frame: bytes
    wire: bytes  # the frame with its framing, faults included
    is_sse: bool = False
    turn: int = 0  # which of a thread's exchanges it is from
    is_request: bool = False

    def plain(self, frame: bytes | None = None) -> "Piece":
        """With faultless framing, and perhaps another frame."""
        frame = self.frame if frame is None else frame
        line = b" ".join(part.strip() for part in frame.strip().splitlines())
        return replace(
            self, frame=frame, wire=b"data: %s\n\n" % line if self.is_sse else line + b"\n"
        )

    def as_sse(self) -> "Piece":
        """One that is SSE already keeps its framing, faults included."""
        return self if self.is_sse else replace(self, is_sse=True).plain()


def cut(body: bytes, checker: Checker, *, first_index: int = 0, turn: int = 0) -> list[Piece]:
    """The body's events as `checker` reads them."""
    frames: list[bytes] = []
    lines: list[int] = []

    def collect(more_frames: Sequence[bytes], more_lines: Sequence[int]) -> None:
        frames.extend(more_frames)
        lines.extend(more_lines)

    checker.cursor.listeners.append(collect)
    checker.feed_bytes(body)
    checker.finish()
    numbered = enumerate(frames, first_index)
    if checker.body_format == "sse":
        blocks = zip(numbered, _sse_blocks(body, lines), strict=False)
        return [Piece(index, frame, wire, True, turn) for (index, frame), wire in blocks]
    # A protobuf frame that does not decode has no JSON form.
    return [Piece(index, frame, b"", False, turn).plain() for index, frame in numbered if frame]


def joined(pieces: list[Piece]) -> bytes:
    return b"".join([piece.wire for piece in pieces])


def _sse_blocks(body: bytes, starts: list[int]) -> list[bytes]:
    lines = body.splitlines(keepends=True)
    edges = [0, *(start - 1 for start in starts[1:]), len(lines)]
    return [b"".join(lines[first:last]) for first, last in pairwise(edges)]

"""A file's bytes with gzip and UTF-16 undone, in pieces that can be looked at first."""

import codecs
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase

from agui_check.base.errors import CheckError, LimitError
from agui_check.base.limits import BLOCK_BYTES, GZIP_BYTES, GZIP_RATIO, WHOLE_FILE_BYTES

SNIFFED_BYTES = 32  # fewer than any event has, so a pipe never waits for them

OnBytes = Callable[[int], None]


class Chunks:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._head = b""

    def __iter__(self) -> Iterator[bytes]:
        head, self._head = self._head, b""
        if head:
            yield head
        yield from self._pieces

    def peek(self, size: int) -> bytes:
        """At least `size` bytes, unless there are fewer."""
        while len(self._head) < size and (piece := next(self._pieces, None)) is not None:
            self._head += piece
        return self._head

    def read(self, size: int) -> bytes:
        """At most `size` bytes, without waiting for more than one."""
        data = self.peek(1)
        self._head = data[size:]
        return data[:size]


@contextmanager
def open_file(path: str) -> Iterator[BufferedIOBase]:
    """A failure to read is a CheckError too, and not just one to open."""
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise CheckError(f"cannot be read: {error.strerror or error}") from None


def open_chunks(file: BufferedIOBase, on_bytes: OnBytes | None = None) -> Chunks:
    consumed = 0

    def read() -> Iterator[bytes]:
        nonlocal consumed
        # read1 returns what a pipe has now, instead of waiting to fill a block.
        while piece := file.read1(BLOCK_BYTES):
            consumed += len(piece)
            if on_bytes:
                on_bytes(len(piece))
            yield piece

    chunks = Chunks(read())
    if chunks.peek(2).startswith(b"\x1f\x8b"):
        chunks = Chunks(_gunzip(chunks, lambda: consumed))
    encoding = json.detect_encoding(chunks.peek(4)[:4])
    if encoding in ("utf-16", "utf-32"):  # these two names mean that there is a BOM
        chunks = Chunks(text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
    return chunks


def _gunzip(compressed: Chunks, consumed: Callable[[], int]) -> Iterator[bytes]:
    import gzip
    import zlib

    expanded = 0
    try:
        with gzip.GzipFile(fileobj=compressed, mode="rb") as file:  # type: ignore[call-overload]
            while piece := file.read1(BLOCK_BYTES):
                expanded += len(piece)
                if expanded > max(GZIP_BYTES, GZIP_RATIO * consumed()):
                    raise LimitError(
                        f"it expands more than {GZIP_RATIO} times; unpack it to check it"
                    )
                yield piece
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CheckError(f"the gzip data is damaged: {error}") from None


def read_whole(chunks: Chunks) -> bytearray:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > WHOLE_FILE_BYTES:
            raise LimitError(
                f"it has to be read whole, and is past the limit of {WHOLE_FILE_BYTES >> 20} MiB"
            )
    del data[: len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0]
    return data

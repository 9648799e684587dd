"""A recording that is read whole, to be shrunk or played and not just checked."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from agui_check.recordings.chunks import Chunks, open_chunks, open_file
from agui_check.recordings.embedded import EmbeddedReader, Stream
from agui_check.recordings.pieces import Piece, joined


@contextmanager
def opened(path: str) -> Iterator[Chunks]:
    with open_file(path) as file:
        yield open_chunks(file)


def streams_in(body: bytes, reader: EmbeddedReader) -> list[bytes]:
    """Each as JSON Lines, with nothing of the text around its events."""
    streams: defaultdict[Stream, list[Piece]] = defaultdict(list)
    for stream, batch in reader.read(Chunks(iter([body]))):
        streams[stream] += (Piece(0, frame, b"").plain() for frame in batch.frames)
    return [*map(joined, streams.values())]

"""JSON Lines: one event on each line."""

from io import BytesIO

from agui_check.wire.frames import Batch, LineBuffer


class JsonLinesParser:
    def __init__(self, first_line: int = 1) -> None:
        self._buffer = LineBuffer()
        self._line = first_line

    def feed(self, chunk: bytes) -> list[Batch]:
        return self._parse(self._buffer.complete(chunk, self._line))

    def finish(self) -> list[Batch]:
        return self._parse(self._buffer.rest())

    def _parse(self, block: bytes) -> list[Batch]:
        frames = BytesIO(block).readlines()
        numbers = range(self._line, self._line + len(frames))
        self._line = numbers.stop
        if not any(map(bytes.isspace, frames)):
            return [Batch(frames, numbers, block)] if frames else []
        filled = [pair for pair in zip(frames, numbers, strict=True) if not pair[0].isspace()]
        return [Batch([f for f, _ in filled], [n for _, n in filled], block)] if filled else []

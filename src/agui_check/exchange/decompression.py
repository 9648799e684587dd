"""Undoing a Content-Encoding piece by piece, as a browser would."""

from collections.abc import Iterator

from httpx2 import DecodingError

# httpx2 has these in public only as an iterator that pulls its input, and an exchange is pushed.
from httpx2._decoders import MultiDecoder

from agui_check.base.errors import CheckError


class Decompressor:
    """An encoding that nobody knows, such as `none`, counts as none."""

    def __init__(self, encoding: str) -> None:
        self._decoder = MultiDecoder([name.strip() for name in encoding.lower().split(",")])

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        try:
            yield from self._decoder.decode(chunk)
        except DecodingError as error:
            raise CheckError(f"the body does not match its Content-Encoding: {error}") from None

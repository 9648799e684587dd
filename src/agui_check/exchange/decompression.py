"""Undoing a Content-Encoding piece by piece, with the decoders of httpx2.

They are public only as an iterator over a stream. So that iterator runs here as a coroutine without
an event loop, and pauses whenever it has a piece to give or needs one.
"""

from collections.abc import AsyncIterator, Generator, Iterator
from types import coroutine
from typing import Any

import httpx2


class UndecodableError(Exception):
    """The body is not in the encoding that it declares."""


class Decompressor:
    def __init__(self, encoding: str) -> None:
        headers = {b"content-encoding": encoding.encode(errors="replace")}
        self._pump = _pump(httpx2.Response(200, headers=headers, stream=_Inlet()))
        self._started = False

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        try:
            if not self._started:
                self._started = True
                self._pump.send(None)
            piece = self._pump.send(chunk)
            while piece is not None:
                yield piece
                piece = self._pump.send(None)
        except httpx2.DecodingError as error:
            raise UndecodableError(str(error)) from None

    def close(self) -> None:
        self._pump.close()


@coroutine
def _pause(piece: bytes | None) -> Generator[bytes | None, Any, Any]:
    return (yield piece)


class _Inlet(httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            yield await _pause(None)


async def _pump(response: httpx2.Response) -> None:
    async for piece in response.aiter_bytes():
        await _pause(piece)

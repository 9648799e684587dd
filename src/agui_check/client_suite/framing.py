"""Ways to put events on the wire."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agui_check.base.jsontext import dumps
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE
from agui_check.rules.examples import Event

Piece = bytes | float

_BETWEEN_READS = 0.03  # seconds, so that the pieces of a frame do not arrive as one


@dataclass(frozen=True)
class Framing:
    encode: Callable[[Event], bytes]
    content_type: str = SSE_TYPE
    cuts: Callable[[bytes], list[int]] | None = None  # where to pause within a frame
    is_joined: bool = False  # the whole body is one write

    @property
    def is_protobuf(self) -> bool:
        return self.content_type == PROTOBUF_TYPE

    def pieces(self, frame: bytes) -> Iterator[Piece]:
        start = 0
        for cut in self.cuts(frame) if self.cuts else ():
            yield from (frame[start:cut], _BETWEEN_READS)
            start = cut
        yield frame[start:]


def sse(template: bytes) -> Callable[[Event], bytes]:
    return lambda event: template % dumps(event)


def over_several_lines(event: Event) -> bytes:
    lines = json.dumps(event, indent=1).splitlines()
    return "".join(f"data: {line}\n" for line in lines).encode() + b"\n"


def protobuf(event: Event) -> bytes:
    from agui_check.wire.proto_writer import frame_of

    return frame_of(event)


def awkward_cuts(frame: bytes) -> list[int]:
    within_characters = (found.start() for found in re.finditer(rb"[\x80-\xbf]+", frame))
    return sorted({2, *within_characters, len(frame) - 1})


DATA_LINE = sse(b"data: %s\n\n")
SSE = Framing(DATA_LINE)
PROTOBUF = Framing(protobuf, PROTOBUF_TYPE)

"""The protobuf binding: events behind four-byte lengths."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from agui_check.base.jsontext import dumps
from agui_check.base.limits import CLIENT_BUFFER, EVENT_BYTES
from agui_check.rules import lifecycle, payload, transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import ABORTS
from agui_check.wire.frames import Batch
from agui_check.wire.proto_columns import alike_to_json
from agui_check.wire.proto_json import MalformedError, event_to_json
from agui_check.wire.proto_schema import EVENTS, Envelope

_HEADER = 4
_HEAD = _HEADER + 4  # with the tag and the length of the envelope's field
_FEWEST_ALIKE = 12  # fewer are quicker one by one
_LENGTH_DELIMITED = 2
_MOST_FAILURES = 100  # past these, the body is not made of frames at all

Read = bytes | list[bytes | DraftFinding]  # an event's JSON, or else what there is in its place


class ProtobufParser:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._out_of_step = False
        self._failures = 0  # in a row

    def feed(self, chunk: bytes) -> Iterator[Batch | DraftFinding]:
        if self._out_of_step:
            return
        self._buffer += chunk
        frames: list[bytes] = []
        for read in self._read_whole_frames():
            if isinstance(read, bytes):
                frames.append(read)
                continue
            self._failures = 0 if frames else self._failures
            yield from _batch(frames)
            frames = []
            for part in read:
                if isinstance(part, bytes):
                    frames.append(part)
                else:
                    self._failures += part.rule is transport.MALFORMED_PROTOBUF
                    yield part
            if self._failures == _MOST_FAILURES:
                self._give_up()
                return
        self._failures = 0 if frames else self._failures
        yield from _batch(frames)
        if (length := _claimed(self._buffer)) > EVENT_BYTES:
            self._give_up()
            message = (
                f"a frame claims {length:,} bytes: it is far larger than a client takes, "
                "or its length is missing or not big-endian"
            )
            yield _malformed(message, "length")

    def _give_up(self) -> None:
        self._out_of_step = True
        self._buffer.clear()

    def _read_whole_frames(self) -> Iterator[Read]:
        """In their order, though those of one type are converted together."""
        if len(self._buffer) < _HEADER + _claimed(self._buffer):
            return iter(())
        data, start, held = bytes(self._buffer), 0, len(self._buffer)
        tags: list[bytes] = []
        by_tag: defaultdict[bytes, list[bytes]] = defaultdict(list)
        while True:
            size, tag = _size_and_tag(data[start : start + _HEAD])
            if (end := start + size) > held:
                break
            tags.append(tag)
            by_tag[tag].append(data[start + _HEADER : end])
            start = end
        del self._buffer[:start]
        readers: dict[bytes, Iterator[Read]] = {
            tag: (tag and len(alike) >= _FEWEST_ALIKE and alike_to_json(alike)) or map(_read, alike)
            for tag, alike in by_tag.items()
        }
        return map(next, map(readers.__getitem__, tags))

    def finish(self) -> Iterator[DraftFinding]:
        if self._buffer:
            message = f"the body ends inside a frame, after {len(self._buffer):,} of its bytes"
            yield DraftFinding(
                lifecycle.RUN_UNTERMINATED, message, cause="mid-frame", client=ABORTS
            )


def _claimed(data: bytes | bytearray) -> int:
    return int.from_bytes(data[:_HEADER], "big")


@lru_cache(maxsize=4096)
def _size_and_tag(head: bytes) -> tuple[int, bytes]:
    """Of the frame that begins so. The tag is empty unless one short field fills the frame."""
    length, rest = _claimed(head), head[_HEADER:]
    tag = rest[: 1 if rest < b"\x80" else 2]
    low, high = rest[len(tag) :].ljust(2, b"\xff")[:2]
    filled = 1 + low if low < 0x80 else 2 + (low - 0x80) + (high << 7) if high < 0x80 else -1
    return _HEADER + length, tag if filled > 0 and len(tag) + filled == length else b""


def _batch(frames: list[bytes]) -> list[Batch]:
    # The JSON is our own making, so there are no bytes to vouch for.
    return [Batch(frames, [0] * len(frames), b"")] if frames else []


def _malformed(message: str, cause: str) -> DraftFinding:
    return DraftFinding(transport.MALFORMED_PROTOBUF, message, cause=cause, spoils_event=True)


def _read(data: bytes) -> Read:
    try:
        envelope = Envelope.FromString(data)
        arms = envelope.ListFields()
        if len(arms) != 1:
            return [_explain_envelope(envelope, len(arms))]
        frame = dumps(event_to_json(*arms[0]))
    except DecodeError:
        return [_malformed("the frame does not decode as an Event message", "undecodable")]
    except MalformedError as error:
        return [_malformed(str(error), "incoherent")]
    if len(data) + _HEADER > CLIENT_BUFFER:
        message = f"the frame has {len(data):,} bytes; the client takes {CLIENT_BUFFER:,}"
        return [DraftFinding(transport.TOO_LARGE, message), frame]
    return frame


def _explain_envelope(envelope: Any, arm_count: int) -> DraftFinding:
    unknown: Any = UnknownFieldSet(envelope)
    is_newer = all(
        f.field_number > len(EVENTS) and f.wire_type == _LENGTH_DELIMITED for f in unknown
    )
    if arm_count or not unknown or not is_newer:
        return _malformed(f"the frame holds {arm_count or 'no'} events, not one", "envelope")
    message = f"envelope field {unknown[0].field_number} is not an event type"
    return DraftFinding(payload.UNKNOWN_TYPE, message, spoils_event=True, additive=True)

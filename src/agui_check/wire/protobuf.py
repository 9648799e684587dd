"""The protobuf binding: events behind four-byte lengths."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from agui_check.base.jsontext import dumps
from agui_check.base.limits import CLIENT_BUFFER, EVENT_BYTES
from agui_check.rules import lifecycle, payload, transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import ABORTS
from agui_check.wire.frames import Batch
from agui_check.wire.proto_json import MalformedError, event_to_json
from agui_check.wire.proto_schema import EVENTS, Envelope

_HEADER = 4
_LENGTH_DELIMITED = 2
_MOST_FAILURES = 100  # past these, the body is not made of frames at all


class ProtobufParser:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._out_of_step = False
        self._failures = 0  # in a row

    def feed(self, chunk: bytes) -> Iterator[Batch | DraftFinding]:
        if self._out_of_step:
            return
        buffer = self._buffer
        buffer += chunk
        frames: list[bytes] = []
        start = 0
        while len(buffer) - start >= _HEADER:
            length = int.from_bytes(buffer[start : start + _HEADER], "big")
            end = start + _HEADER + length
            if length > EVENT_BYTES:
                self._out_of_step = True
                message = (
                    f"a frame claims {length:,} bytes: it is far larger than a client takes, "
                    "or its length is missing or not big-endian"
                )
                read: list[bytes | DraftFinding] = [_malformed(message, "length")]
            elif end > len(buffer):
                break
            else:
                read = _read(bytes(buffer[start + _HEADER : end]))
            for part in read:
                if isinstance(part, bytes):
                    frames.append(part)
                    self._failures = 0
                else:
                    self._failures += part.rule is transport.MALFORMED_PROTOBUF
                    self._out_of_step |= self._failures == _MOST_FAILURES
                    yield from _batch(frames)
                    frames = []
                    yield part
            start = min(end, len(buffer))
            if self._out_of_step:
                start = len(buffer)
        del buffer[:start]
        yield from _batch(frames)

    def finish(self) -> Iterator[DraftFinding]:
        if self._buffer:
            message = f"the body ends inside a frame, after {len(self._buffer):,} of its bytes"
            yield DraftFinding(
                lifecycle.RUN_UNTERMINATED, message, cause="mid-frame", client=ABORTS
            )


def _batch(frames: list[bytes]) -> list[Batch]:
    # The JSON is our own making, so there are no bytes to vouch for.
    return [Batch(frames, [0] * len(frames), b"")] if frames else []


def _malformed(message: str, cause: str) -> DraftFinding:
    return DraftFinding(transport.MALFORMED_PROTOBUF, message, cause=cause, spoils_event=True)


def _read(data: bytes) -> list[bytes | DraftFinding]:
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
    return [frame]


def _explain_envelope(envelope: Any, arm_count: int) -> DraftFinding:
    unknown: Any = UnknownFieldSet(envelope)
    is_newer = all(
        f.field_number > len(EVENTS) and f.wire_type == _LENGTH_DELIMITED for f in unknown
    )
    if arm_count or not unknown or not is_newer:
        return _malformed(f"the frame holds {arm_count or 'no'} events, not one", "envelope")
    message = f"envelope field {unknown[0].field_number} is not an event type"
    return DraftFinding(payload.UNKNOWN_TYPE, message, spoils_event=True, additive=True)

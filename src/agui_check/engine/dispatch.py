"""From frames to handlers: the loop that every event goes through."""

from codecs import iterdecode
from collections import deque
from collections.abc import Callable, Sequence

from msgspec import UNSET

from agui_check.base.errors import LimitError
from agui_check.base.limits import BLOCK_BYTES, CLIENT_BUFFER, TOO_DEEP
from agui_check.protocol.runs import Runs
from agui_check.results.cursor import Cursor
from agui_check.results.findings import Findings
from agui_check.rules import transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import Edition, choose_edition
from agui_check.schema.additions import exceeds
from agui_check.schema.decoder import UNDECODABLE, WATCHED, EventDecoder
from agui_check.schema.events import EVENTS, Event, RunStarted

_PLAIN_KINDS = frozenset(EVENTS.values())  # as opposed to the subclasses that the decoder makes
_PREFIX_LENGTH = len("data: ")
_CONTINUATION_BYTES, _FOUR_BYTE_LEADS = bytes(range(0x80, 0xC0)), bytes(range(0xF0, 0xF8))


def _is_utf8(data: bytes) -> bool:
    try:
        if len(data) <= 2 * BLOCK_BYTES:
            data.decode()
        else:  # as one string it could take four times its size
            pieces = (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))
            deque(iterdecode(pieces, "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


class Dispatcher:
    def __init__(
        self, runs: Runs, findings: Findings, cursor: Cursor, spec: Edition | None
    ) -> None:
        self.saw_timestamp = False
        self.on_drafts: Callable[[list[DraftFinding]], None] | None = None  # of a new fault
        self._runs = runs
        self._findings = findings
        self._cursor = cursor
        self._spec = spec
        self._decoder = EventDecoder()

    def check(self, frames: Sequence[bytes], lines: Sequence[int], block: bytes) -> None:
        if len(block) < CLIENT_BUFFER - _PREFIX_LENGTH and (block.isascii() or _is_utf8(block)):
            self.check_frames(frames, lines)
            return
        for frame, line in zip(frames, lines, strict=True):
            is_valid = frame.isascii() or _is_utf8(frame)
            self.check_frames(
                (frame if is_valid else frame.decode(errors="replace").encode(),), (line,)
            )
            self._check_bytes(frame, is_valid=is_valid)

    def check_frames(self, frames: Sequence[bytes], lines: Sequence[int]) -> None:
        """For frames that are known to be UTF-8, and of a size that a client takes."""
        unread = self._cursor.load(frames, lines)
        decode, runs, stamped = self._decoder.decode, self._runs, self.saw_timestamp
        try:
            for frame in unread:
                try:
                    event = decode(frame)
                except UNDECODABLE:
                    self._check_irregular(frame)
                    decode = self._decoder.decode  # it may have learned from this frame
                    continue
                try:
                    handler = runs.handlers[type(event)]
                except KeyError:
                    handler = self._handler_for(type(event))
                handler(event)
                if not stamped and event.timestamp is not UNSET:
                    stamped = self.saw_timestamp = True
        except RecursionError:
            raise LimitError(TOO_DEEP) from None

    def _check_irregular(self, frame: bytes) -> None:
        # Whoever asks to see the drafts must see each fault explained in this stream.
        if event := self._decoder.decode_known(frame, borrow=not self.on_drafts):
            (self._runs.handlers.get(type(event)) or self._handler_for(type(event)))(event)
            self.saw_timestamp |= event.timestamp is not UNSET
        else:
            self._check_explained(frame)

    def _check_explained(self, frame: bytes) -> None:
        # Most streams never get here, and so never pay for these imports.
        from agui_check.protocol.lost_fields import handle_reading
        from agui_check.schema.explain import explain

        readings = explain(frame, self._findings.edition, self._spec)
        for reading in readings:
            if self.on_drafts:
                self.on_drafts(reading.drafts)
            # A newer version's unknown type may be a real one, which a client drops.
            if reading.event and not (reading.guessed and self._findings.newer):
                handle_reading(reading, reading.event, self._runs, self._findings)
                self.saw_timestamp |= reading.event.timestamp is not UNSET
                self.saw_timestamp |= "timestamp" in reading.damaged
            for draft in reading.drafts:
                self._findings.add_draft(draft)
        last = readings[-1]
        if len(readings) == 1 and last.event:
            self._decoder.learn(last)
        elif not last.event and not last.drafts[0].additive:
            self._runs.lost_opening = True

    def _handler_for(self, kind: type[Event]) -> Callable[[Event], object]:
        if kind in _PLAIN_KINDS:
            return self._runs.handler_for(kind)
        runs, report = self._runs, self._findings.add_recurring
        base, drafts = kind.__mro__[1], self._decoder.drafts_of(kind)

        def handle(event: Event) -> None:
            (runs.handlers.get(base) or runs.handler_for(base))(event)
            report(drafts)

        def handle_if_described(event: Event) -> None:
            edition = self._findings.edition
            if isinstance(event, RunStarted):
                edition = choose_edition(event.protocol_version, self._spec)
            if exceeds(event, edition):
                self._check_explained(self._cursor.frame)
            else:
                handle(event)

        runs.handlers[kind] = handle_if_described if base in WATCHED else handle
        return runs.handlers[kind]

    def _check_bytes(self, frame: bytes, *, is_valid: bool) -> None:
        if not is_valid:
            message = "the event holds bytes that are not UTF-8"
            self._findings.add(transport.INVALID_UNICODE, message, cause="encoding")
        if len(frame) > CLIENT_BUFFER - _PREFIX_LENGTH:
            # In UTF-16 units: continuation bytes add none, and four-byte characters add two.
            units = frame.strip().translate(None, _CONTINUATION_BYTES)
            length = 2 * len(units) - len(units.translate(None, _FOUR_BYTE_LEADS)) + _PREFIX_LENGTH
            if length > CLIENT_BUFFER:
                message = f"the frame has {length:,} characters; the client takes {CLIENT_BUFFER:,}"
                self._findings.add(transport.TOO_LARGE, message)

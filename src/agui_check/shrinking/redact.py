"""Blanking what users and tools said, wherever the finding survives it."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agui_check.schema.jsontext import dumps, lenient
from agui_check.shrinking.specimen import Piece, Specimen

# Whatever is not named here is taken to be private.
_STRUCTURE = frozenset(
    "type role op path from id name status subtype replace timestamp protocolVersion usage "
    "threadId runId parentRunId messageId parentMessageId toolCallId parentToolCallId toolCallName "
    "subagentRunId parentSubagentRunId entityId interruptId stepName activityType mimeType "
    "pendingToolCallIds interruptIds".lower().split()
)
_CONTAINERS = frozenset(
    {
        "delta",
        "patch",
        "messages",
        "toolcalls",
        "function",
        "outcome",
        "interrupts",
        "input",
        "resume",
    }
)
# In text that is not JSON: quoted strings other than keys and event types, and numbers.
_VALUE = re.compile(r"""(["'])(?:\\.|(?!\1).)*(?:\1(\s*:)?|$)|\d""", re.S)
_MOST_TRIES = 2000

Slot = tuple[Any, Any]  # a container and a key


def _private_slots(container: Any) -> Iterator[Slot]:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        name = str(key).replace("_", "").lower()
        if isinstance(value, dict | list) and (name in _CONTAINERS or isinstance(key, int)):
            yield from _private_slots(value)
        elif name not in _STRUCTURE or (isinstance(value, dict) and name != "usage"):
            yield container, key


def _masked(text: str) -> str:
    return re.sub(r"(?<!\\)[^\W\d]", "x", re.sub(r"\d", "1", text))


def _blanked(value: Any) -> Any:
    """The same shape, with every value blank."""
    if isinstance(value, dict):
        return {key: _blanked(child) for key, child in value.items()}
    return [*map(_blanked, value)] if isinstance(value, list) else value and type(value)()


class Redaction:
    def __init__(self, specimen: Specimen, pieces: list[Piece]) -> None:
        self.pieces = [*pieces]
        self.kept = 0  # values that the finding needs
        self._specimen = specimen
        self._tries_left = _MOST_TRIES
        # From the end, since a later patch may need what an earlier snapshot holds.
        for position in reversed(range(len(pieces))):
            self._redact_piece(position)

    def _redact_piece(self, position: int) -> None:
        piece = self.pieces[position]
        original = piece.frame.strip()

        def use(frame: bytes) -> bool:
            wire = self._specimen.plain_wire(frame)
            if piece.wire != self._specimen.plain_wire(original):
                wire = piece.wire.replace(original, frame)
            changed = [
                *self.pieces[:position],
                Piece(piece.index, frame, wire),
                *self.pieces[position + 1 :],
            ]
            self._tries_left -= 1
            if works := self._tries_left > 0 and frame in wire and self._specimen.accepts(changed):
                self.pieces = changed
            return works

        text = original.decode(errors="surrogateescape")
        try:
            event = lenient.decode(text)
        except ValueError:
            event = None
        if isinstance(event, dict) and use(dumps(event)):
            for slot in [*_private_slots(event)]:
                self._redact_slot(slot, lambda: use(dumps(event)))
        elif not use(_VALUE.sub(_mask_value, text).encode(errors="surrogateescape")):
            self.kept += 1

    def _redact_slot(self, slot: Slot, works: Callable[[], bool]) -> None:
        container, key = slot
        value = container[key]
        if not value:
            return
        candidates = [type(value)(), _masked(value) if isinstance(value, str) else _blanked(value)]
        for container[key] in candidates:
            if works():
                return
        container[key] = value
        if isinstance(value, dict | list):
            for child in [*value] if isinstance(value, dict) else range(len(value)):
                self._redact_slot((value, child), works)
        else:
            self.kept += 1


def _mask_value(match: re.Match[str]) -> str:
    is_structure = match[2] or re.fullmatch(r".[A-Z]+(_[A-Z]+)+.|.(RAW|CUSTOM).", match[0])
    return match[0] if is_structure else _masked(match[0])

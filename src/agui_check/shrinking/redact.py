"""Blanking what users and tools said, wherever the finding survives it."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from agui_check.base.jsontext import dumps, lenient
from agui_check.recordings.pieces import Piece
from agui_check.shrinking.reproduction import Reproduction

# Whatever is not named here is taken to be private.
_STRUCTURE = frozenset(
    "type role op path from id name status subtype replace timestamp protocolVersion usage "
    "threadId runId parentRunId messageId parentMessageId toolCallId parentToolCallId toolCallName "
    "subagentRunId parentSubagentRunId entityId interruptId stepName activityType mimeType "
    "pendingToolCallIds interruptIds".lower().split()
)
# Where the protocol's own objects are, below an event of any type and of particular types.
_LISTS = frozenset({"messages", "toolcalls", "interrupts", "resume"})
_OBJECTS = frozenset({"function", "outcome"})
_OWN_CONTAINERS = {
    "STATE_DELTA": ("delta", list),
    "ACTIVITY_DELTA": ("patch", list),
    "RUN_STARTED": ("input", dict),
}
# In text that is not JSON, only keys, event types and the words that may be the fault are kept.
_KEPT_OR_WORD = re.compile(
    r"""(["']\w+["']\s*:|["'](?:[A-Z]+(?:_[A-Z]+)+|RAW|CUSTOM)["']|\[DONE\]|\bdata:|\btype=|\\."""
    r"|\b(?:NaN|Infinity|None|True|False|null|true|false)\b)|\w+"
)
_SSE_FIELDS = re.compile(rb"(?:\A|(?<=[\r\n]))(?:event|id|retry|):[^\r\n]*(?:\r\n|\r|\n|\Z)")
_MOST_TRIES = 2000

Slot = tuple[Any, Any]  # a container and a key


def _private_slots(
    container: dict[str, Any], own: tuple[str, type] | None = None
) -> Iterator[Slot]:
    for key, value in container.items():
        name = key.replace("_", "").lower()
        if (name, type(value)) == own or name in (_LISTS if type(value) is list else _OBJECTS):
            children = value if type(value) is list else [value]
            if all(type(child) is dict for child in children):
                yield from (slot for child in children for slot in _private_slots(child))
                continue
        if name not in _STRUCTURE or (isinstance(value, dict) and name != "usage"):
            yield container, key


def _masked(text: str) -> str:
    return re.sub(r"(?<!\\)[^\W\d]", "x", re.sub(r"\d", "1", text))


def _blanked(value: Any) -> Any:
    """The same shape, with every value blank."""
    if not isinstance(value, dict | list):
        return value and type(value)()
    blank = value.copy()
    for key in _keys(value):  # a comprehension would halve the depth that this can reach
        blank[key] = _blanked(value[key])
    return blank


def _keys(container: dict[str, Any] | list[Any]) -> list[Any]:
    return [*container] if isinstance(container, dict) else [*range(len(container))]


class Redaction:
    def __init__(self, reproduction: Reproduction, pieces: list[Piece]) -> None:
        self.pieces = [*pieces]
        self.kept = 0  # values that the finding needs
        self._reproduction = reproduction
        self._tries_left = _MOST_TRIES
        # From the end, since a later patch may need what an earlier snapshot holds.
        for position in reversed(range(len(pieces))):
            self._redact_piece(position)

    def _redact_piece(self, position: int) -> None:
        piece = self.pieces[position]
        original = piece.frame.strip()

        def use(frame: bytes) -> bool:
            wire = piece.plain(frame).wire
            if piece.wire != piece.plain().wire:
                wire = _SSE_FIELDS.sub(b"", piece.wire.replace(original, frame))
            changed = [
                *self.pieces[:position],
                replace(piece, frame=frame, wire=wire),
                *self.pieces[position + 1 :],
            ]
            self._tries_left -= 1
            if (
                works := self._tries_left > 0
                and frame in wire
                and self._reproduction.accepts(changed)
            ):
                self.pieces = changed
            return works

        text = original.decode(errors="surrogateescape")
        try:
            event = lenient.decode(text)
        except ValueError:
            event = None
        if isinstance(event, dict) and use(dumps(event)):
            slots = deque(_private_slots(event, _OWN_CONTAINERS.get(str(event.get("type")))))
            while slots:
                inner = self._redact_slot(slots.popleft(), lambda: use(dumps(event)))
                slots.extendleft(reversed(inner))
        elif not use(
            _KEPT_OR_WORD.sub(lambda match: match[1] or _masked(match[0]), text).encode(
                errors="surrogateescape"
            )
        ):
            self.kept += 1

    def _redact_slot(self, slot: Slot, works: Callable[[], bool]) -> list[Slot]:
        """Blank it whole, or else return the slots inside it."""
        container, key = slot
        value = container[key]
        if not value:
            return []
        candidates = [type(value)(), _masked(value) if isinstance(value, str) else _blanked(value)]
        for container[key] in candidates:
            if works():
                return []
        container[key] = value
        if isinstance(value, dict | list):
            return [(value, child) for child in _keys(value)]
        self.kept += 1
        return []

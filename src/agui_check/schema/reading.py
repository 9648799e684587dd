"""What the general path makes of one payload."""

from typing import Any

from msgspec import Struct

from agui_check.rules.draft import DraftFinding
from agui_check.schema.events import Event


class Quirk(Struct, frozen=True):
    """A top-level member that is at fault for its name or type alone, whatever it holds."""

    key: str
    type: Any
    attribute: str | None = None  # where the value goes; None discards it


class Reading(Struct):
    """A payload as its producer most likely meant it."""

    event: Event | None
    drafts: list[DraftFinding]
    damaged: frozenset[str] = frozenset()  # attributes whose value was lost
    quirks: tuple[Quirk, ...] = ()  # one for each draft that the decoder can learn
    guessed: bool = False  # its type was misspelled

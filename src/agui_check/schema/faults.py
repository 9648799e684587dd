"""What is wrong with one payload, before an edition gives it a severity."""

from typing import Any

from msgspec import Struct

from agui_check.rules.rule import Client, Rule, Severity
from agui_check.schema.events import Event


class Quirk(Struct, frozen=True):
    """A top-level member that is at fault for its name or type alone, whatever it holds."""

    key: str
    type: Any
    attribute: str | None = None  # where the value goes; None discards it


class Fault(Struct, eq=False):
    rule: Rule
    message: str
    pointer: str | None = None
    cause: str = ""
    help: str | None = None
    client: Client | None = None
    severity: Severity | None = None
    additive: bool = False  # a newer version of the protocol may have made it legal
    once: bool = False  # worth saying once a stream
    quirk: Quirk | None = None


class Reading(Struct):
    """A payload as its producer most likely meant it."""

    event: Event | None
    faults: list[Fault]
    damaged: frozenset[str] = frozenset()  # attributes whose value was lost
    guessed: bool = False  # its type was misspelled

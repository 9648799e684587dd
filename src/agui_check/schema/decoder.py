"""The quick path: one msgspec decoder, which learns the faults that a producer keeps making.

A broken serializer spoils every event in the same way, and explaining each would be slow. Once a
fault has recurred, its event gets a subclass that decodes exactly the payloads with that fault,
and that class takes the original's place in the decoder.

A short stream ends before it has learned anything, so the streams of a process pool their lessons.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated, Any, Union

import msgspec
from msgspec import UNSET, Meta, Struct, field

from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import OLDEST
from agui_check.schema.additions import describes, may_exceed
from agui_check.schema.events import EVENTS, Event, type_of
from agui_check.schema.reading import Quirk, Reading
from agui_check.schema.values import peek

Decode = Callable[[bytes], Event]
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError)

_SIGHTINGS_TO_LEARN = 8
_MISSES_TO_SWAP = 16
_MOST_VARIANTS = 64
_MOST_POOLED = 4  # for each type of event
_MOST_SIGHTINGS = 1024
_PLAIN_KEY = re.compile(r"[\w.$@:-]{1,60}", re.ASCII)
_NEVER = Annotated[int, Meta(ge=1, le=0)]


@lru_cache(maxsize=64)  # streams of several producers go back and forth between a few
def _decoder(*kinds: type[Event]) -> Decode:
    return msgspec.json.Decoder(Union[kinds]).decode  # noqa: UP007


def _subclass(base: type[Event], fields: Iterable[tuple[str, Any, Any]] = ()) -> Any:
    return msgspec.defstruct(base.__name__, fields, bases=(base,), tag=type_of(base), kw_only=True)


# An event that can hold a later edition's addition decodes as a subclass, whose handler looks for
# one. All other events pay nothing for editions.
WATCHED = {kind: _subclass(kind) for kind in EVENTS.values() if may_exceed(kind)}
_STANDARD_KINDS = {name: WATCHED.get(kind, kind) for name, kind in EVENTS.items()}
_standard = _decoder(*_STANDARD_KINDS.values())


class _Variant(Struct, frozen=True):
    kind: type[Event]
    decode: Decode
    drafts: list[DraftFinding]


_Fault = tuple[type[Event], tuple[Quirk, ...]]
# Only of lone faults: several are reported in the order of their keys, which a variant ignores.
_pooled_sightings: dict[_Fault, int] = {}
_pooled: dict[str, tuple[_Variant, ...]] = {}  # by type, the newest first


class EventDecoder:
    def __init__(self) -> None:
        self.decode = _standard
        self._current = _STANDARD_KINDS
        self._variants: dict[str, dict[type[Event], Decode]] = {}
        self._drafts: dict[type[Event], list[DraftFinding]] = {}
        self._sightings: dict[_Fault, int] = {}
        self._misses: dict[type[Event], int] = {}

    def drafts_of(self, kind: type[Event]) -> list[DraftFinding]:
        """What is wrong with each event that decodes as this subclass."""
        return self._drafts.get(kind, [])

    def decode_known(self, frame: bytes, *, borrow: bool) -> Event | None:
        """Try the classes that `decode` does not use at the moment, and those of other streams."""
        if not (self._variants or _pooled):
            return None
        try:
            name = str(peek(frame).type)
        except UNDECODABLE:
            return None
        for kind, decode in self._variants.get(name, {}).items():
            if kind is not self._current[name] and (event := _attempt(decode, frame)):
                self._misses[kind] = self._misses.get(kind, 0) + 1
                if self._misses[kind] % _MISSES_TO_SWAP == 0:
                    self._prefer(kind)
                return event
        for variant in _pooled.get(name, ()) if borrow and self._has_room else ():
            if event := _attempt(variant.decode, frame):
                self._adopt(name, variant)
                return event
        return None

    def learn(self, reading: Reading) -> None:
        quirks = reading.quirks
        if (
            reading.event is None
            or not 0 < len(quirks) == len(reading.drafts)
            or not all(_PLAIN_KEY.fullmatch(quirk.key) for quirk in quirks)
            or not self._has_room
        ):
            return
        base = type(reading.event)
        if base in WATCHED and any(quirk.key in _added_keys(base) for quirk in quirks):
            return  # what is wrong with it depends on the run's edition
        is_due = _recurs(self._sightings, (base, quirks))
        is_for_all = len(quirks) == 1 and _recurs(_pooled_sightings, (base, quirks))
        if is_due or is_for_all:
            name, kind = type_of(base), _variant(base, quirks)
            variant = _Variant(kind, _decoder(kind), reading.drafts)
            if is_for_all:
                _pooled[name] = variant, *_pooled.get(name, ())[: _MOST_POOLED - 1]
            if is_due:
                self._adopt(name, variant)
                self._prefer(kind)

    @property
    def _has_room(self) -> bool:
        return len(self._drafts) < _MOST_VARIANTS

    def _adopt(self, name: str, variant: _Variant) -> None:
        known = self._variants.setdefault(name, {_STANDARD_KINDS[name]: _standard})
        known[variant.kind] = variant.decode
        self._drafts[variant.kind] = variant.drafts

    def _prefer(self, kind: type[Event]) -> None:
        self._current = self._current | {type_of(kind): kind}
        self.decode = _decoder(*self._current.values())


def _attempt(decode: Decode, frame: bytes) -> Event | None:
    try:
        return decode(frame)
    except UNDECODABLE:
        return None


def _recurs(sightings: dict[_Fault, int], fault: _Fault) -> bool:
    """Count it, and say whether it has just become worth learning."""
    if len(sightings) > _MOST_SIGHTINGS:
        sightings.clear()
    count = sightings[fault] = sightings.get(fault, 0) + 1
    return count == _SIGHTINGS_TO_LEARN


def _added_keys(kind: type[Event]) -> set[str]:
    pairs = zip(kind.__struct_encode_fields__, kind.__struct_fields__, strict=True)
    return {key for key, attribute in pairs if not describes(OLDEST, kind, attribute)}


def _variant(base: type[Event], quirks: tuple[Quirk, ...]) -> Any:
    attributes = dict(zip(base.__struct_encode_fields__, base.__struct_fields__, strict=True))
    fields: list[tuple[str, Any, Any]] = []
    for number, quirk in enumerate(quirks):
        fields.append((quirk.attribute or f"quirk{number}", quirk.type, field(name=quirk.key)))
        if quirk.attribute is None and quirk.key in attributes:
            # The key now goes to the discarded field, so the real one always reads as absent.
            fields.append((attributes[quirk.key], _NEVER, field(default=UNSET, name=f" {number}")))
    return _subclass(base, fields)

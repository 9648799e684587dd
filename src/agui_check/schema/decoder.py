"""The quick path: one msgspec decoder, which learns the faults that a producer keeps making.

A broken serializer spoils every event in the same way, and explaining each would be slow. Once a
fault has recurred, its event gets a subclass that decodes exactly the payloads with that fault,
and that class takes the original's place in the decoder.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Union

import msgspec
from msgspec import UNSET, Meta, field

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
_MOST_SIGHTINGS = 1024
_PLAIN_KEY = re.compile(r"[\w.$@:-]{1,60}", re.ASCII)
_NEVER = Annotated[int, Meta(ge=1, le=0)]


def _decoder(*kinds: type[Event]) -> Decode:
    return msgspec.json.Decoder(Union[kinds]).decode  # noqa: UP007


def _subclass(base: type[Event], fields: Iterable[tuple[str, Any, Any]] = ()) -> Any:
    return msgspec.defstruct(base.__name__, fields, bases=(base,), tag=type_of(base), kw_only=True)


# An event that can hold a later edition's addition decodes as a subclass, whose handler looks for
# one. All other events pay nothing for editions.
WATCHED = {kind: _subclass(kind) for kind in EVENTS.values() if may_exceed(kind)}
_STANDARD_KINDS = {name: WATCHED.get(kind, kind) for name, kind in EVENTS.items()}
_standard = _decoder(*_STANDARD_KINDS.values())


class EventDecoder:
    def __init__(
        self, on_variant: Callable[[type[Event], type[Event], list[DraftFinding]], None]
    ) -> None:
        self.decode = _standard
        self._on_variant = on_variant
        self._current = _STANDARD_KINDS
        self._variants: dict[str, dict[type[Event], Decode]] = {}
        self._learned = 0
        self._sightings: Counter[tuple[type[Event], tuple[Quirk, ...]]] = Counter()
        self._misses: Counter[type[Event]] = Counter()

    def decode_known(self, frame: bytes) -> Event | None:
        """Try the classes that `decode` does not use at the moment."""
        if not self._variants:
            return None
        try:
            name = peek(frame).type
        except UNDECODABLE:
            return None
        for kind, decode in self._variants.get(str(name), {}).items():
            if kind is not self._current[name]:
                try:
                    event = decode(frame)
                except UNDECODABLE:
                    continue
                self._misses[kind] += 1
                if self._misses[kind] % _MISSES_TO_SWAP == 0:
                    self._prefer(kind)
                return event
        return None

    def learn(self, reading: Reading) -> None:
        quirks = reading.quirks
        if (
            reading.event is None
            or not 0 < len(quirks) == len(reading.drafts)
            or not all(_PLAIN_KEY.fullmatch(quirk.key) for quirk in quirks)
            or self._learned == _MOST_VARIANTS
        ):
            return
        if len(self._sightings) > _MOST_SIGHTINGS:
            self._sightings.clear()
        base = type(reading.event)
        if base in WATCHED and any(quirk.key in _added_keys(base) for quirk in quirks):
            return  # what is wrong with it depends on the run's edition
        self._sightings[base, quirks] += 1
        if self._sightings[base, quirks] == _SIGHTINGS_TO_LEARN:
            self._learned += 1
            variant = _variant(base, quirks)
            known = self._variants.setdefault(type_of(base), {WATCHED.get(base, base): _standard})
            known[variant] = _decoder(variant)
            self._on_variant(variant, base, reading.drafts)
            self._prefer(variant)

    def _prefer(self, kind: type[Event]) -> None:
        self._current = self._current | {type_of(kind): kind}
        self.decode = _decoder(*self._current.values())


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

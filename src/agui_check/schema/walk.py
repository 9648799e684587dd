"""Finding every fault of a JSON value by walking the schema's own types."""

import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Raw, ValidationError, convert, inspect

from agui_check.base.untrusted import clip, quote
from agui_check.rules import hygiene, payload, state, transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import Edition
from agui_check.rules.rule import Rule, silent
from agui_check.schema.additions import describes
from agui_check.schema.hints import REQUEST, describe, expectation, near_miss, tolerates_null
from agui_check.schema.reading import Quirk
from agui_check.schema.retired import as_media
from agui_check.schema.values import (
    LOST_ID,
    LOWERCASE,
    MAX_SAFE_INTEGER,
    MILLISECONDS,
    pointer_token,
)

SURROGATE = re.compile("[\ud800-\udfff]")

_LOST: Any = object()  # stands for a value that is too broken to use
_DROPPED: Any = object()  # stands for a value that the client strips
_BY_ALIAS = "use the camelCase name; with pydantic, dump with by_alias=True"
_RUN_IDS = "thread_id", "run_id"
_ESSENTIAL = "id", "function", "source", "path"  # an object that loses one of these is dropped
_NEUTRAL: dict[type, Any] = {inspect.StrType: str, inspect.ListType: list, inspect.DictType: dict}
_JSON_KINDS: dict[type, tuple[type, ...]] = {
    inspect.StrType: (str,),
    inspect.LiteralType: (str,),
    inspect.IntType: (int, float),
    inspect.FloatType: (int, float),
    inspect.BoolType: (bool,),
    inspect.NoneType: (type(None),),
    inspect.ListType: (list,),
    inspect.DictType: (dict,),
    inspect.StructType: (dict,),
}
_KIND_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_TIME_UNITS = (
    (range(10**9, 10**10), "it looks like seconds"),
    (range(10**15, 10**16), "it looks like microseconds"),
    (range(-MAX_SAFE_INTEGER, 10**9), "it is too small"),
    (range(10**10, MILLISECONDS.start), "it is too small"),
    (range(MILLISECONDS.stop, 10**15), "it is too large"),
)


@cache
def _struct_type(kind: type) -> Any:
    return inspect.type_info(kind)


@cache
def _fields_in(edition: Edition, kind: type) -> list[inspect.Field]:
    return [field for field in _struct_type(kind).fields if describes(edition, kind, field.name)]


class Walk:
    """One walk over one value. It builds the nearest thing that fits, so checking can go on."""

    def __init__(self, subject: str, edition: Edition) -> None:
        self.drafts: list[DraftFinding] = []
        self.quirks: list[Quirk] = []
        self.damaged: set[str] = set()
        self._subject = subject
        self._edition = edition
        self._losses = 0

    def build(self, kind: type, value: dict[str, Any]) -> Any:
        return self._struct(_struct_type(kind), value, "")

    def _draft(
        self,
        rule: Rule,
        pointer: str,
        problem: str,
        cause: str,
        quirk: Quirk | None = None,
        **details: Any,
    ) -> None:
        in_patch = self._subject == "STATE_DELTA" and pointer.split("/")[1] == "delta"
        if in_patch and rule in (payload.SCHEMA_VIOLATION, payload.UNDESCRIBED):
            if rule is payload.UNDESCRIBED:
                details["client"] = rule.client
            if (pointer, cause) != ("/delta", "missing"):
                rule, details["help"] = state.MALFORMED_PATCH, None
        message = f"{self._subject}: `{clip(pointer[1:], 80)}` {problem}"
        self.drafts.append(DraftFinding(rule, message, pointer, cause, **details))
        if quirk:
            self.quirks.append(quirk)

    def _reject(self, pointer: str, problem: str, cause: str, help: str | None = None) -> Any:
        self._draft(payload.SCHEMA_VIOLATION, pointer, problem, cause, help=help)
        self._losses += 1
        return _LOST

    def _mismatch(self, node: Any, value: Any, pointer: str) -> Any:
        wanted = expectation(node)
        problem = f"must be {wanted}, but is {describe(value)}"
        return self._reject(pointer, problem, _KIND_NAMES[type(value)], f"send {wanted}")

    def _value(self, node: Any, value: Any, pointer: str) -> Any:
        if type(node) in (inspect.AnyType, inspect.RawType):
            return value
        members = node.types if isinstance(node, inspect.UnionType) else (node,)
        fitting = [member for member in members if type(value) in _JSON_KINDS[type(member)]]
        if not fitting:
            lost = self._mismatch(node, value, pointer)
            # A numeric id still names its item.
            return str(value) if isinstance(node, inspect.StrType) and type(value) is int else lost
        member = fitting[0]
        if isinstance(member, inspect.StructType):
            if member.tag_field:
                return self._tagged(fitting, value, pointer)
            return self._struct(member, value, pointer)
        if isinstance(member, inspect.ListType):
            return self._list(member, value, pointer)
        return self._leaf(member, value, pointer, alone=len(members) == 1)

    def _leaf(self, node: Any, value: Any, pointer: str, *, alone: bool) -> Any:
        if isinstance(node, inspect.LiteralType) and value not in node.values:
            return self._mismatch(node, value, pointer)
        if isinstance(node, inspect.IntType) and alone:
            lowest = -MAX_SAFE_INTEGER if node.ge is None or node.ge > 0 else 0
            if not lowest <= value <= MAX_SAFE_INTEGER or value != int(value):
                return self._mismatch(node, value, pointer)
            return int(value)
        if isinstance(node, inspect.StrType):
            if node.pattern and not re.search(node.pattern, value):
                if node.pattern != LOWERCASE:
                    return self._mismatch(node, value, pointer)
                self._draft(hygiene.PROVIDER_CASE, pointer, f"is {quote(value)}, not lowercase", "")
            # The halves of a pair may lie in two deltas, so those are judged with their item.
            if pointer != "/delta" and SURROGATE.search(value):
                problem = "holds half of a surrogate pair"
                self._draft(transport.INVALID_UNICODE, pointer, problem, "surrogate")
        if isinstance(node, inspect.DictType) and node.key_type.pattern and "ag-ui" in value:  # type: ignore[attr-defined]
            self._draft(hygiene.RESERVED_METADATA, pointer + "/ag-ui", "is reserved", "", once=True)
        return value

    def _list(self, node: inspect.ListType, value: list[Any], pointer: str) -> Any:
        if node.min_length and not value:
            return self._reject(pointer, "must not be empty", "empty", "send at least one entry")
        built = [
            self._value(node.item_type, item, f"{pointer}/{n}") for n, item in enumerate(value)
        ]
        return [item for item in built if item is not _LOST and item is not _DROPPED]

    def _tagged(self, members: list[Any], value: dict[str, Any], pointer: str) -> Any:
        members = [member for member in members if describes(self._edition, member.cls)]
        field = members[0].tag_field
        tag = value.get(field)
        for member in members:
            if member.tag == tag:
                return self._struct(member, value, pointer)
        tags = inspect.LiteralType(tuple(member.tag for member in members))
        at = f"{pointer}/{field}"
        if field not in value:
            return self._reject(at, "is missing", "missing", f"send {expectation(tags)}")
        if not isinstance(tag, str):
            return self._mismatch(tags, tag, at)
        if tag == "binary" and "text" in tags.values:
            return self._binary_part(members, value, pointer)
        problem = f"is {quote(tag)}, which the schema does not describe"
        fix = f"send {expectation(tags)}"
        self._draft(payload.UNDESCRIBED, at, problem, "member", about=tag, help=fix, additive=True)
        self._losses += 1
        return _DROPPED

    def _binary_part(self, members: list[Any], part: dict[str, Any], pointer: str) -> Any:
        fix = "send an image, audio, video or document part with a source"
        self._draft(
            payload.RETIRED_SHAPE, pointer, "is a retired `binary` part", "binary", help=fix
        )
        for key in ("data", "url"):
            if part.get(key) is not None:
                self._value(inspect.StrType(), part[key], f"{pointer}/{key}")
        media = as_media(part)
        for member in members:
            if media and member.tag == media["type"]:
                with suppress(ValidationError):
                    return convert(media, member.cls)
        return _DROPPED

    def _struct(self, node: inspect.StructType, value: dict[str, Any], pointer: str) -> Any:
        fields = _fields_in(self._edition, node.cls)
        known = {field.encode_name for field in fields}
        strangers = [key for key in value if key not in known and key != node.tag_field]
        attributes = {}
        failure = None
        for field in fields:
            losses = self._losses
            built = self._field(field, value, pointer, strangers)
            if not pointer and self._losses > losses and (built is _LOST or type(built) is not str):
                self.damaged.add(field.name)
            if built is not _LOST and built is not _DROPPED:
                attributes[field.name] = built
            elif self._subject == REQUEST and (node.tag_field, field.name) == ("role", "id"):
                attributes["id"] = LOST_ID + pointer  # the backend still gets what it holds
            elif field.required:
                neutral = _NEUTRAL.get(type(field.type), str)
                attributes[field.name] = LOST_ID if field.name in _RUN_IDS else neutral()
                if built is _DROPPED or field.name in _ESSENTIAL:
                    failure = built
        if node.forbid_unknown_fields:
            for key in strangers:
                self._stranger(key, value[key], pointer, known)
        return failure if failure is not None and pointer else node.cls(**attributes)

    def _field(
        self, field: inspect.Field, owner: dict[str, Any], pointer: str, strangers: list[str]
    ) -> Any:
        key = field.encode_name
        at = f"{pointer}/{key}"
        if key not in owner:
            return self._missing(field, owner, pointer, strangers) if field.required else _DROPPED
        value = owner[key]
        if value is None and not field.required and not isinstance(field.type, inspect.AnyType):
            self._null(at, Quirk(key, None) if not pointer else None)
            return _DROPPED
        built = self._value(field.type, value, at)
        if at == "/timestamp" and built is not _LOST and built not in MILLISECONDS:
            self._timestamp(built)
        return built

    def _missing(
        self, field: inspect.Field, owner: dict[str, Any], pointer: str, strangers: list[str]
    ) -> Any:
        at = f"{pointer}/{field.encode_name}"
        alias = near_miss(field.encode_name, strangers)
        if alias is None:
            fix = f"add `{field.encode_name}`: {expectation(field.type)}"
            return self._reject(at, "is missing", "missing", fix)
        strangers.remove(alias)
        plain = not pointer and isinstance(field.type, inspect.StrType)
        self._draft(
            payload.SCHEMA_VIOLATION,
            at,
            f"is missing; it is spelled `{clip(alias)}`",
            "misspelled",
            help=_BY_ALIAS,
            quirk=Quirk(alias, str, field.name) if plain else None,
        )
        return self._value(field.type, owner[alias], f"{pointer}/{pointer_token(alias)}")

    def _null(self, pointer: str, quirk: Quirk | None) -> None:
        tolerated = tolerates_null(self._subject, pointer)
        self._draft(
            payload.NULL_FOR_ABSENT if tolerated else payload.SCHEMA_VIOLATION,
            pointer,
            "is null, but a field with no value must be left out",
            "null",
            help=payload.NULL_FOR_ABSENT.fix,
            client=silent("it reads the field as absent") if pointer == "/input/state" else None,
            quirk=quirk,
        )

    def _stranger(self, key: str, value: Any, pointer: str, known: set[str]) -> None:
        at = f"{pointer}/{pointer_token(key)}"
        if at == "/subagentRunId" and value is None:
            self._null(at, Quirk(key, None))
            return
        meant = near_miss(key, known)
        self._draft(
            payload.UNDESCRIBED,
            at,
            "is not in the schema" + (f"; did you mean `{meant}`?" if meant else ""),
            "property",
            help=_BY_ALIAS if meant else None,
            additive=True,
            quirk=None if pointer or key == "subagentRunId" else Quirk(key, Raw),
        )

    def _timestamp(self, stamp: int) -> None:
        span, guess = next(unit for unit in _TIME_UNITS if stamp in unit[0])
        bounds = Meta(ge=span.start, le=min(span.stop - 1, MAX_SAFE_INTEGER))
        quirk = Quirk("timestamp", Annotated[int, bounds], "timestamp")
        problem = f"is not in milliseconds: {guess}"
        self._draft(
            hygiene.TIMESTAMP_UNIT, "/timestamp", problem, "", about=guess, once=True, quirk=quirk
        )

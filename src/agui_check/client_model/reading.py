"""What a client keeps of a value: the schema's own members, without anything that it lacks."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import inspect

from agui_check.base.jsontext import Json
from agui_check.schema.events import EVENTS
from agui_check.schema.messages import Message
from agui_check.schema.retired import as_media

Reader = Callable[[Any], Any]

_UNKNOWN: Any = object()  # of a later version, perhaps: it is left out of its list
_BROKEN: Any = object()  # it spoils whatever requires it
_DISPENSABLE = {"threadId", "runId", "role", "message"}  # an event works without these
_PLAIN: dict[type, tuple[type, ...]] = {
    inspect.StrType: (str,),
    inspect.IntType: (int, float),
    inspect.FloatType: (int, float),
    inspect.BoolType: (bool,),
    inspect.NoneType: (type(None),),
    inspect.DictType: (dict,),
}


def read_event(value: Any) -> Json | None:
    """None if it is no event that a client knows, or lacks something that it needs."""
    name = value.get("type") if type(value) is dict else None
    if type(name) is not str or name not in EVENTS:
        return None
    if name == "MESSAGES_SNAPSHOT":
        value = _upgraded(value)
    elif name == "RUN_STARTED" and "input" in value:
        value = value | {"input": _upgraded(value["input"])}
    event = _event_reader(name)(value)
    return event if type(event) is dict else None


def read_history(request: Json) -> list[Json]:
    """The usable messages of a request."""
    listed = _upgraded(request).get("messages")
    read = map(_message_reader(), listed if type(listed) is list else ())
    return [message for message in read if type(message) is dict]


@cache
def _event_reader(name: str) -> Reader:
    return _object_reader(inspect.type_info(EVENTS[name]), _DISPENSABLE)


@cache
def _message_reader() -> Reader:
    return _reader(inspect.type_info(Message))


def _reader(node: Any) -> Reader:
    if isinstance(node, inspect.AnyType | inspect.RawType):
        return _as_it_is
    by_type: dict[type, Reader] = {}
    by_tag: dict[str, Reader] = {}
    for member in node.types if isinstance(node, inspect.UnionType) else (node,):
        if isinstance(member, inspect.StructType) and member.tag_field:
            by_tag[str(member.tag)] = _object_reader(member, set())
            by_type[dict] = _tagged_reader(member.tag_field, by_tag)
        elif isinstance(member, inspect.StructType):
            by_type[dict] = _object_reader(member, set())
        elif isinstance(member, inspect.ListType):
            by_type[list] = _list_reader(_reader(member.item_type))
        elif isinstance(member, inspect.LiteralType):
            by_type[str] = _literal_reader(member.values)
        else:
            by_type |= dict.fromkeys(_PLAIN[type(member)], _as_it_is)
    return lambda value: by_type[type(value)](value) if type(value) in by_type else _BROKEN


def _as_it_is(value: Any) -> Any:
    return value


def _literal_reader(allowed: tuple[Any, ...]) -> Reader:
    return lambda value: value if value in allowed else _BROKEN


def _tagged_reader(field: str, by_tag: dict[str, Reader]) -> Reader:
    def read(value: Json) -> Any:
        tag = value.get(field)
        if type(tag) is not str:
            return _BROKEN
        return by_tag[tag](value) if tag in by_tag else _UNKNOWN

    return read


def _list_reader(read_entry: Reader) -> Reader:
    def read(value: list[Any]) -> Any:
        entries = [entry for entry in map(read_entry, value) if entry is not _UNKNOWN]
        return _BROKEN if _BROKEN in entries else entries

    return read


def _object_reader(node: Any, dispensable: set[str]) -> Reader:
    readers = {field.encode_name: _reader(field.type) for field in node.fields}
    if node.tag_field:
        readers[node.tag_field] = _as_it_is
    required = {field.encode_name for field in node.fields if field.required} - dispensable

    def read(value: Json) -> Any:
        kept = {}
        for key in value:
            if key in readers:
                member = readers[key](value[key])
                if member is not _UNKNOWN and member is not _BROKEN:
                    kept[key] = member
                elif key in required:
                    return member
        return kept if required <= kept.keys() else _BROKEN

    return read


def _upgraded(holder: Any) -> Any:
    """`holder`, with the retired `binary` parts of its messages as media parts."""
    if type(holder) is not dict or type(holder.get("messages")) is not list:
        return holder
    messages = [
        message | {"content": _upgraded_parts(message["content"])}
        if type(message) is dict and type(message.get("content")) is list
        else message
        for message in holder["messages"]
    ]
    return holder | {"messages": messages}


def _upgraded_parts(parts: list[Any]) -> list[Any]:
    # A producer may send both forms of one attachment, and then the old one goes.
    modern = {_attachment(part, named) for part in parts for named in (True, False)}
    pairs = ((part, as_media(part)) for part in parts)
    return [new or old for old, new in pairs if not new or _attachment(new, True) not in modern]


def _attachment(part: Any, named: bool) -> tuple[str | None, ...]:
    """What makes two media parts the same."""
    if type(part) is not dict or type(part.get("source")) is not dict:
        return ()
    metadata = part.get("metadata")
    name = metadata.get("filename") if named and type(metadata) is dict else None
    traits = part.get("type"), *map(part["source"].get, ("type", "value", "mimeType")), name
    return tuple(trait if type(trait) is str else None for trait in traits)

"""A decoded protobuf event in its JSON form, which is what the rules judge."""

from collections.abc import Callable
from typing import Any

from agui_check.base.errors import LimitError
from agui_check.base.jsontext import Json
from agui_check.base.limits import TOO_DEEP
from agui_check.wire.proto_schema import DEFAULTS, EVENTS, FIELDS, OPERATIONS, Array, Object

_UNKNOWN = "(a newer kind)"
_PLAIN = (str, int, bool)
_DEEPEST = 1000


class MalformedError(Exception):
    """The bytes decode, but not to one coherent event."""


def event_to_json(arm: Any, message: Any) -> Json:
    """`arm` is the envelope's field that holds `message`."""
    name = _PLANS[arm][0]
    fields = _fields(message, name)
    if "base" not in fields:
        raise MalformedError(f"{name} has no base_event")
    event: Json = {"type": 0, **fields.pop("base"), **fields}
    if event["type"] != EVENTS[name][0]:
        raise MalformedError(f"the envelope holds {name}, but base_event has another type")
    event["type"] = name
    if name == "TOOL_CALL_RESULT":
        _merge_content(event, takes_parts=True)
    elif name in ("RUN_FINISHED", "SUBAGENT_FINISHED") and (outcome := event.pop("outcome", "")):
        details = ("interrupts", "pendingToolCallIds", "interruptIds")
        event["outcome"] = {"type": outcome} | {
            key: event.pop(key) for key in details if key in event
        }
    return event


def _fields(message: Any, name: str) -> Json:
    fields = DEFAULTS[name].copy()
    for field, value in message.ListFields():
        key, convert = _PLANS[field]
        fields[key] = value if type(value) in _PLAIN else convert(value)
    return fields


def _text(value: str | bytes) -> str:
    # A string comes as bytes if it is not UTF-8, which AGUI513 then reports.
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def _converter(field: Any, *, repeated: bool) -> Callable[[Any], Any]:
    kind = field.message_type and field.message_type.name
    one = _CONVERTERS.get(kind) or (lambda value: _fields(value, kind)) if kind else _text
    return (lambda values: [*map(one, values)]) if repeated else one


def _value(value: Any) -> Any:
    root = [value]
    unread: list[tuple[Any, Any, int]] = [(root, 0, 0)]  # places that still hold a Value message
    while unread:
        container, key, depth = unread.pop()
        if depth > _DEEPEST:
            raise LimitError(TOO_DEEP)
        value = container[key]
        kind = value.WhichOneof("kind")
        content: Any = None if kind in (None, "null_value") else getattr(value, kind)
        if kind == "struct_value":
            content = _members(Object.FromString(content))
            unread += [(content, name, depth + 1) for name in content]
        elif kind == "list_value":
            content = [*Array.FromString(content).values]
            unread += [(content, index, depth + 1) for index in range(len(content))]
        elif kind == "number_value" and content.is_integer() and abs(content) < 2**63:
            content = int(content)
        container[key] = content
    return root[0]


def _members(struct: Any) -> Json:
    # Sorted, because a protobuf map has no order and reports have to be repeatable.
    return {key: struct.fields[key] for key in sorted(struct.fields)}


def _struct(struct: Any) -> Json:
    return {key: _value(value) for key, value in _members(struct).items()}


def _operation(message: Any) -> Json:
    operation = _fields(message, "Operation")
    number = operation.pop("op", 0)
    return {"op": OPERATIONS[number] if 0 <= number < len(OPERATIONS) else _UNKNOWN, **operation}


def _one_of(message: Any) -> Json:
    arms = _fields(message, message.DESCRIPTOR.name)
    if len(arms) > 1:
        raise MalformedError(f"a content part is both {' and '.join(arms)}")
    kind, fields = arms.popitem() if arms else (_UNKNOWN, {})
    return {"type": kind, **fields}


def _message(message: Any) -> Json:
    fields = _fields(message, "Message")
    if "activityContent" in fields:
        if "content" in fields or fields["role"] != "activity":
            raise MalformedError("a message has activity content beside another kind")
        fields["content"] = fields.pop("activityContent")
    _merge_content(fields, takes_parts=fields["role"] in ("user", "tool"))
    return fields


def _merge_content(fields: Json, *, takes_parts: bool) -> None:
    parts = fields.pop("contentParts", [])
    if parts and "content" in fields:
        raise MalformedError("content is both a string and a list of parts")
    if parts or takes_parts:
        fields.setdefault("content", parts)


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Value": _value,
    "Struct": _struct,
    "Operation": _operation,
    "Part": _one_of,
    "Source": _one_of,
    "Message": _message,
}
# Holding on to the descriptors also spares the library from wrapping them anew for each event.
_PLANS = {field: (field.name, _converter(field, repeated=repeated)) for field, repeated in FIELDS}

"""An event's JSON form as a protobuf frame: the inverse of `proto_json`."""

from typing import Any

from agui_check.base.jsontext import Json
from agui_check.wire.proto_schema import EVENTS, OPERATIONS, Array, Envelope, Object

_OF_THE_BASE = "timestamp", "rawEvent", "metadata"
_CONTENT_FIELDS: dict[type, str] = {list: "contentParts", dict: "activityContent"}
_SCALARS = {bool: "bool_value", int: "number_value", float: "number_value", str: "string_value"}


def frame_of(event: Json) -> bytes:
    fields = dict(event)
    name = fields.pop("type")
    base = {key: fields.pop(key) for key in _OF_THE_BASE if key in fields}
    fields["base"] = {"type": EVENTS[name][0], **base}
    if outcome := fields.pop("outcome", None):
        fields |= outcome
        fields["outcome"] = fields.pop("type")
    envelope = Envelope()
    _fill(getattr(envelope, name), fields)
    return with_length(envelope.SerializeToString())


def with_length(data: bytes) -> bytes:
    return len(data).to_bytes(4, "big") + data


def _fill(message: Any, value: Any) -> None:
    message.SetInParent()
    kind = message.DESCRIPTOR.name
    if kind == "Value":
        _fill_value(message, value)
    elif kind == "Struct":
        for key, member in value.items():
            _fill_value(message.fields[key], member)
    else:
        for key, member in _as_on_the_wire(kind, value).items():
            _set(message, key, member)


def _as_on_the_wire(kind: str, fields: Json) -> Json:
    if kind in ("Part", "Source"):
        return {fields["type"]: {key: fields[key] for key in fields if key != "type"}}
    if kind == "Operation":
        return fields | {"op": OPERATIONS.index(fields["op"])}
    name = _CONTENT_FIELDS.get(type(fields.get("content")))
    if name and kind != "ACTIVITY_SNAPSHOT":
        return {name if key == "content" else key: fields[key] for key in fields}
    return fields


def _set(message: Any, key: str, value: Any) -> None:
    held = getattr(message, key)
    if hasattr(held, "add"):
        for item in value:
            _fill(held.add(), item)
    elif hasattr(held, "extend"):
        held.extend(value)
    elif hasattr(held, "SetInParent"):
        _fill(held, value)
    else:
        setattr(message, key, value)


def _fill_value(message: Any, value: Any) -> None:
    if isinstance(value, dict):
        members = Object()
        _fill(members, value)
        message.struct_value = members.SerializeToString(deterministic=True)
    elif isinstance(value, list):
        items = Array()
        _set(items, "values", value)
        message.list_value = items.SerializeToString()
    elif value is None:
        message.null_value = 0
    else:
        setattr(message, _SCALARS[type(value)], value)

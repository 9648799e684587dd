"""Plausible values that fit a JSON schema."""

import math
from functools import reduce
from typing import Any

from agui_check.base.jsontext import Json

_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1H",
    "email": "someone@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "uuid": "3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b",
}
_DEEP = 6  # from here on the least will do, so that a recursive schema ends
_TOO_DEEP = 24
_LONGEST = 1000


def arguments_for(schema: Json) -> Json:
    """The required members. A `pattern` is met only through a default or an example."""
    value = value_for(schema)
    return value if isinstance(value, dict) else {}


def value_for(schema: Json) -> Any:
    try:
        return _value(schema, schema, 0)
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError):  # no schema
        return {}


def _value(schema: Any, root: Json, depth: int) -> Any:
    schema = _flat(schema, root, depth)
    if "const" in schema:
        return schema["const"]
    if schema.get("default") is not None:
        return schema["default"]
    if choices := schema.get("enum") or schema.get("examples"):
        return choices[0]
    match _type(schema):
        case "object":
            members = schema.get("properties") or {}
            names = schema.get("required") or ()
            return {name: _value(members.get(name), root, depth + 1) for name in names}
        case "array":
            items = schema.get("items")
            fixed = schema.get("prefixItems") or (items if isinstance(items, list) else [])
            count = _size(schema, "Items", len(fixed) or int(depth < _DEEP))
            each = [*fixed, *[items] * (count - len(fixed))]
            return [_value(item, root, depth + 1) for item in each]
        case "integer" | "number" as kind:
            return _number(schema, kind)
        case "boolean":
            return True
        case "null":
            return None
    length = _size(schema, "Length", len("example"))
    return _FORMATS.get(schema.get("format", "")) or "example".ljust(length, "x")[:length]


def _flat(schema: Any, root: Json, depth: int) -> Json:
    """The schema with its reference followed, `allOf` merged and one alternative chosen."""
    if depth > _TOO_DEEP:
        raise ValueError("the schema has no end")
    if not isinstance(schema, dict):
        return {}
    others = [*schema.get("allOf", ())]
    if reference := schema.get("$ref") or schema.get("ref"):
        steps = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
        others.append(reduce(lambda at, step: at.get(step, {}), steps, root))
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("any_of"):
        others.append(min(options, key=lambda each: (_type(each) == "null") != (depth >= _DEEP)))
    for other in (_flat(each, root, depth + 1) for each in others):
        members = other.get("properties", {}) | schema.get("properties", {})
        required = [*other.get("required", ()), *schema.get("required", ())]
        schema = other | schema
        if members:
            schema |= {"properties": members, "required": required}
    return dict(schema)


def _type(schema: Json) -> str:
    kind = schema.get("type") or ("object" if "properties" in schema else "string")
    names = [kind] if isinstance(kind, str) else kind
    return str(min(names, key=lambda name: name == "null")).lower()


def _size(schema: Json, of: str, usual: int) -> int:
    least, most = int(schema.get(f"min{of}", 0)), int(schema.get(f"max{of}", _LONGEST))
    return min(max(usual, least), most, _LONGEST)


def _number(schema: Json, kind: str) -> float:
    step = schema.get("multipleOf", 1)
    low: Any = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high: Any = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    excluded = schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum")
    near = round(min(max(step, low), high) / step)
    fitting = (n * step for n in (near, near + 1, near - 1) if low <= n * step <= high)
    value: float = next((n for n in fitting if n not in excluded), (low + high) / 2)
    return int(value) if kind == "integer" else value

"""How an interrupt wants to be told yes or no."""

import json
import re
from typing import Any

from agui_check.scripted_model.arguments import value_for
from agui_check.scripted_model.replies import Json

# The member that carries a decision, in a schema or in an answer that is yet to be given.
_FLAG = re.compile(r'"(approved?|accepted|confirmed)": (?:\{|false)')


def stated(interrupt: Json, *, yes: bool) -> Any:
    """None if the interrupt does not say."""
    schema, fitting = interrupt.get("responseSchema"), _fitting(interrupt)
    if isinstance(fitting, bool) or _admits_boolean(schema):
        return yes
    flag = _FLAG.search(json.dumps([schema, interrupt.get("metadata")]))
    return fitting | {flag[1]: yes} if flag and isinstance(fitting, dict) else None


def approval_of(interrupt: Json) -> Any:
    """A guess, if none is stated."""
    return stated(interrupt, yes=True) or _fitting(interrupt) or {"approved": True}


def _fitting(interrupt: Json) -> Any:
    schema = interrupt.get("responseSchema")
    return value_for(schema) if schema and isinstance(schema, dict) else {}


def _admits_boolean(schema: Any) -> bool:
    match schema:
        case {"type": "boolean"}:
            return True
        case {"type": [*kinds]}:
            return "boolean" in kinds
        case {"anyOf": [*options]} | {"oneOf": [*options]}:
            return any(map(_admits_boolean, options))
    return False

"""How an interrupt wants to be told yes or no."""

import json
import re
from typing import Any

from agui_check.base.jsontext import Json
from agui_check.scripted_model.arguments import value_for

# The member that carries a decision, in a schema or in an answer that is yet to be given.
_FLAG = re.compile(r'"(approved?|accepted|confirmed)": (?:\{|false)')
_WORDS = {
    True: "yes|approved?|accept(ed)?|allow(ed)?|confirm(ed)?",
    False: "no|reject(ed)?|deny|denied|declined?",
}


def stated(interrupt: Json, *, yes: bool) -> Any:
    """None if the interrupt does not say."""
    schema, fitting = interrupt.get("responseSchema"), _fitting(interrupt)
    if isinstance(fitting, bool) or _admits_boolean(schema):
        return yes
    if not isinstance(fitting, dict):
        return _word_in(schema, yes=yes)
    if flag := _FLAG.search(json.dumps([schema, interrupt.get("metadata")])):
        return fitting | {flag[1]: yes}
    match schema:
        case {"properties": {**members}}:
            words = {name: _word_in(each, yes=yes) for name, each in members.items()}
            return next((fitting | {name: word} for name, word in words.items() if word), None)
    return None


def approval_of(interrupt: Json, given: Any = None) -> Any:
    """If the interrupt states none and none is given, it is a guess."""
    guess = _fitting(interrupt) or {"approved": True}
    return next(each for each in (stated(interrupt, yes=True), given, guess) if each is not None)


def has_no_form(interrupt: Json) -> bool:
    """Whether nothing says what a payload has to look like."""
    return stated(interrupt, yes=True) is None and not _fitting(interrupt)


def _word_in(schema: Any, *, yes: bool) -> str | None:
    """From a choice that has a word for each answer."""
    match schema:
        case {"enum": [*choices]}:
            found = {
                answer: next((c for c in choices if re.fullmatch(words, str(c), re.I)), None)
                for answer, words in _WORDS.items()
            }
            return found[yes] if all(found.values()) else None
    return None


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

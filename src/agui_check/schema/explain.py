"""The general path: reading a payload that did not decode, and saying why it did not."""

from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec

from agui_check.base import jsontext
from agui_check.base.untrusted import quote
from agui_check.rules import payload, transport
from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import LATEST, Edition, choose_edition
from agui_check.schema.additions import describes, exceeds
from agui_check.schema.events import EVENTS, STANDARD_TYPES, spelled_type
from agui_check.schema.hints import REQUEST, describe
from agui_check.schema.messages import RunAgentInput
from agui_check.schema.reading import Reading
from agui_check.schema.walk import Walk

_MOST_WRAPPINGS = 3


def explain(frame: bytes, edition: Edition = LATEST, spec: Edition | None = None) -> list[Reading]:
    """The events in a frame: one, unless the producer framed them wrongly.

    `edition` is that of the run so far. A RUN_STARTED is read by its own, unless `spec` names one.
    """
    values, drafts = _unwrap(frame.decode(errors="replace"), _MOST_WRAPPINGS)
    # The wrapping is the fault, so what cannot be an event inside it is not reported again.
    readings = [_read(value, edition, spec) for value in values if isinstance(value, dict)]
    return [Reading(None, drafts), *readings] if drafts else readings


def explain_request(
    body: dict[str, Any], spec: Edition | None = None
) -> tuple[RunAgentInput, list[DraftFinding]]:
    edition = choose_edition(body.get("protocolVersion"), spec)
    with suppress(msgspec.ValidationError, UnicodeError):
        request = msgspec.convert(body, RunAgentInput)
        if not exceeds(request, edition):
            return request, []
    walk = Walk(REQUEST, edition)
    return walk.build(RunAgentInput, body), walk.drafts


def _unwrap(text: str, depth: int) -> tuple[list[Any], list[DraftFinding]]:
    if text.lstrip().startswith("data:"):
        message = "the payload begins with `data:`, so the event was framed twice"
        fix = "yield bare JSON to a response class that adds `data:`, or use a plain one"
        draft = DraftFinding(transport.MALFORMED_SSE, message, cause="framed-twice", help=fix)
        return _inside(text.lstrip()[5:], depth), [draft]
    try:
        value = jsontext.loads(text)
    except ValueError:
        found = jsontext.diagnose(text)
        message = f"the payload is not valid JSON: {found.reason}"
        return found.meant, [
            DraftFinding(payload.NOT_JSON, message, cause=found.cause, help=found.help)
        ]
    if isinstance(value, dict):
        return [value], []
    if isinstance(value, str) and value.startswith(("{", "data:")):
        message = "the payload is a JSON string, so the event was encoded twice"
        fix = "send the encoder's output as it is; do not pass it through JSON again"
        return _inside(value, depth), [
            DraftFinding(payload.NOT_JSON, message, None, "encoded-twice", fix)
        ]
    message = f"the payload must be one JSON object, but is {describe(value)}"
    draft = DraftFinding(payload.NOT_JSON, message, cause="not-an-object")
    return value if isinstance(value, list) else [], [draft]


def _inside(text: str, depth: int) -> list[Any]:
    return _unwrap(text, depth - 1)[0] if depth else []


def _read(value: dict[str, Any], edition: Edition, spec: Edition | None) -> Reading:
    declared = value.get("type")
    if not isinstance(declared, str) or not declared:
        return Reading(None, [_no_type(value)])
    if declared in EVENTS:
        if not describes(edition, EVENTS[declared]):
            return Reading(None, [_unknown_type(declared, None)])
        return _walk(declared, value, edition, spec)
    spelled = spelled_type(declared)
    similar = spelled or _similar_type(declared[:60].upper())
    draft = _unknown_type(declared, similar)
    guess = _walk(similar, value, edition, spec) if similar else None
    # A type that is only similar is taken as meant if the rest of the event fits it.
    if guess and (spelled or (len(value) > 1 and not guess.drafts)):
        return Reading(guess.event, [draft, *guess.drafts], guess.damaged, guessed=True)
    return Reading(None, [draft])


def _walk(name: str, value: dict[str, Any], edition: Edition, spec: Edition | None) -> Reading:
    if name == "RUN_STARTED":
        edition = choose_edition(value.get("protocolVersion"), spec)
    walk = Walk(name, edition)
    event = walk.build(EVENTS[name], value)
    return Reading(event, walk.drafts, frozenset(walk.damaged), tuple(walk.quirks))


def _no_type(value: dict[str, Any]) -> DraftFinding:
    fix = "put the type in the JSON itself; clients ignore the SSE `event:` line"
    if "type" not in value:
        return DraftFinding(
            payload.SCHEMA_VIOLATION, "the event has no `type`", "/type", "missing", fix
        )
    message = f"`type` must name an event type, but is {describe(value['type'])}"
    return DraftFinding(payload.SCHEMA_VIOLATION, message, "/type", "value", "send the type's name")


def _unknown_type(declared: str, similar: str | None) -> DraftFinding:
    message = f"{quote(declared)} is not an event type"
    draft = DraftFinding(payload.UNKNOWN_TYPE, message, "/type", additive=True)
    if declared == "META":
        draft.message = "META is a draft, and not part of 1.0"
        draft.severity = "info"
    elif similar:
        draft.message += f"; did you mean {similar}?"
        draft.help = f'send "type": "{similar}"'
    return draft


@lru_cache(maxsize=256)
def _similar_type(name: str) -> str | None:
    return next(iter(get_close_matches(name, sorted(STANDARD_TYPES), 1, 0.7)), None)

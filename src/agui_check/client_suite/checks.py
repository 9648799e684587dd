"""What to look at in a visit. Each check looks at one thing, so that one fault fails few."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from agui_check.base.jsontext import Json, loads
from agui_check.base.untrusted import clip
from agui_check.client_suite import abilities
from agui_check.client_suite.abilities import Ability
from agui_check.client_suite.visit import (
    ECHO,
    Visit,
    calls_in,
    calls_of,
    messages_of,
    objects_in,
    texts_of,
    words_of,
)
from agui_check.rules.rule import Rule, Severity

FAILURES = "rejected", "error"

_SHOWN = 200


@dataclass(frozen=True)
class Check:
    name: str  # baselines store it
    find: Callable[[Visit], str | None]  # what was expected and what came, if they differ
    needs: Ability | None = None
    reads_outcome: bool = False  # and not the next request
    rule: Rule | None = None  # if not the scenario's
    severity: Severity | None = None
    is_habit: bool = False  # the other checks see past it

    def under(self, rule: Rule) -> "Check":
        return replace(self, rule=rule)

    def as_warning(self) -> "Check":
        return replace(self, severity="warning")


def difference(what: str, expected: Any, actual: Any) -> str:
    wanted, got = (json.dumps(value, ensure_ascii=False) for value in (expected, actual))
    pairs = enumerate(zip(wanted, got, strict=False))
    parting = next((n for n, (a, b) in pairs if a != b), min(len(wanted), len(got)))
    start = parting - _SHOWN // 2 if parting > _SHOWN - 20 else 0
    wanted, got = ("…" * bool(start) + clip(text[start:], _SHOWN) for text in (wanted, got))
    return f"expected {what} {wanted}, but the next request has {got}"


def _is_same(expected: Any, actual: Any) -> bool:
    """As JSON, in which 1 is 1.0 and is not true."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            _is_same(expected[key], actual[key]) for key in expected
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(_is_same, expected, actual))
    return bool(expected == actual) and isinstance(expected, bool) == isinstance(actual, bool)


def _comparing(
    what: str,
    view: Callable[[Json], Any],
    agrees: Callable[[Any, Any], bool] = _is_same,
    needs: Ability | None = None,
) -> Check:
    """It compares one view of the next request with that of the client model's."""

    def find(visit: Visit) -> str | None:
        expected, actual = view(visit.expected_request()), view(visit.next_request or {})
        return None if agrees(expected, actual) else difference(f"the {what}", expected, actual)

    return Check(what, find, needs)


def _reads_the_same(expected: list[str], actual: list[str]) -> bool:
    """Wherever one message ends and the next begins."""
    rest = "".join(actual)
    for position, text in enumerate(expected):
        rest = rest if rest.startswith(text) or not position else rest.lstrip()
        if not rest.startswith(text):
            return False
        rest = rest.removeprefix(text)
    return not rest


def _is_among(expected: list[Any], actual: list[Any]) -> bool:
    return _is_same(expected, [each for each in actual if each in expected])


def _parsed(text: Any) -> Any:
    """A client may parse JSON text, and write it anew."""
    try:
        return loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return text


def _calls(request: Json) -> list[Any]:
    functions = ((call.get("id"), call.get("function")) for call in calls_of(request))
    return [
        [id, function.get("name"), _parsed(function.get("arguments"))]
        for id, function in functions
        if isinstance(function, dict)
    ]


def _results(request: Json) -> list[Any]:
    """A client that holds only strings may keep just the text of a result's parts."""
    results = [[m.get("toolCallId"), _parsed(words_of(m))] for m in messages_of(request, "tool")]
    return sorted(results, key=lambda result: str(result[0]))


def _media(request: Json) -> list[Any]:
    parts = (part for m in messages_of(request, "tool") for part in objects_in(m, "content"))
    return [[part.get("type"), part.get("source")] for part in parts if "source" in part]


def _carried(key: str) -> Callable[[Json], Json]:
    """By each holder's text or a call's id, since a client may give messages ids of its own."""

    def view(request: Json) -> Json:
        holders = [(words_of(m), m) for m in messages_of(request)]
        holders += ((str(call.get("id")), call) for call in calls_of(request))
        return {name: holder[key] for name, holder in holders if name and key in holder}

    return view


def _our_metadata(request: Json) -> Json:
    """A client may add keys of its own, to its own messages too."""
    ours = {
        name: {key: value for key, value in metadata.items() if key.startswith("acme.")}
        for name, metadata in _carried("metadata")(request).items()
        if isinstance(metadata, dict)
    }
    return {name: keys for name, keys in ours.items() if keys}


def _has_the_state(expected: Any, actual: Any) -> bool:
    return _is_same(expected, {} if actual is None else actual)


TEXT = _comparing("text", lambda request: texts_of(request, "assistant"), _reads_the_same)
MESSAGES = _comparing("messages", lambda request: texts_of(request, "assistant"))
MESSAGES_IN_ANY_ORDER = _comparing(
    "sorted messages", lambda request: sorted(texts_of(request, "assistant"))
)
CONVERSATION = _comparing(
    "conversation",
    lambda request: [[m.get("role"), words_of(m)] for m in messages_of(request) if words_of(m)],
    _is_among,
)
IDS = _comparing(
    "ids", lambda request: [m.get("id") for m in messages_of(request, "assistant")], _is_among
)
REASONING = _comparing(
    "reasoning",
    lambda request: texts_of(request, "reasoning"),
    _reads_the_same,
    abilities.REASONING,
)
CALLS = _comparing("calls", _calls)
PARENTS = _comparing(
    "calls of each message",
    lambda request: [
        [words_of(m), [call.get("id") for call in calls]]
        for m in messages_of(request)
        if (calls := calls_in(m))
    ],
)
RESULTS = _comparing("results", _results)
MEDIA = _comparing("media", _media, lambda expected, actual: actual in ([], expected))
METADATA = _comparing("metadata", _our_metadata, needs=abilities.METADATA)
ENCRYPTED = _comparing("encrypted values", _carried("encryptedValue"))
OWNERS = _comparing("owners", _carried("subagentRunId"), needs=abilities.ATTRIBUTION)
STATE = _comparing("state", lambda request: request.get("state"), _has_the_state, abilities.STATE)


def lacks(marker: str, needs: Ability | None = None) -> Check:
    def find(visit: Visit) -> str | None:
        body = json.dumps(visit.next_request)
        found = re.search(f".{{0,60}}{re.escape(marker)}.{{0,40}}", body)
        return found and f"expected no trace of {marker!r}, but the next request has …{found[0]}…"

    return Check("trace", find, needs)


def ends(*allowed: str) -> Check:
    def find(visit: Visit) -> str | None:
        if visit.first_outcome in allowed:
            return None
        return f"expected the outcome {allowed[0]}, but the client reports {visit.first_outcome}"

    return Check(f"outcome {' or '.join(allowed)}", find, abilities.OUTCOME, reads_outcome=True)


def _find_misspelt_calls(visit: Visit) -> str | None:
    if any("tool_calls" in message for message in messages_of(visit.next_request or {})):
        return "expected `toolCalls`, but the next request has `tool_calls`, which a backend strips"
    return None


def _find_wrong_answer(visit: Visit) -> str | None:
    """An adapter may wrap the arguments that it answers with."""
    expected = visit.expected_request()
    answered = {m["toolCallId"] for m in messages_of(expected, "tool")}
    answers = messages_of(visit.next_request or {}, "tool")
    for id, name, arguments in _calls(expected):
        given = [words_of(m) for m in answers if m.get("toolCallId") == id]
        values = arguments.values() if name == ECHO and id not in answered else ()
        if len(given) != 1 or not all(value in given[0] for value in values):
            return difference(f"one answer to call {id!r}, of", arguments, given)
    return None


def _find_early_answer(visit: Visit) -> str | None:
    end = [event["type"] for event in visit.played[0]].index("TOOL_CALL_END")
    if visit.sent_before_second <= end and messages_of(visit.requests[1], "tool"):
        return "expected no answer before TOOL_CALL_END, but one came while it was held back"
    return None


def _find_wrong_resume(visit: Visit) -> str | None:
    for turn, request in enumerate(visit.requests[1:]):
        outcome = visit.played[turn][-1].get("outcome", {}) if turn < len(visit.played) else {}
        ids = sorted(interrupt["id"] for interrupt in outcome.get("interrupts", ()))
        expected = [[id, "resolved", {"approved": True}] for id in ids]
        entries = sorted(objects_in(request, "resume"), key=lambda e: str(e.get("interruptId")))
        actual = [[*map(entry.get, ("interruptId", "status", "payload"))] for entry in entries]
        if not _is_same(expected, actual):
            return difference(f"after run {turn + 1} the resume", expected, actual)
    return None


SPELLING = Check("spelling", _find_misspelt_calls, is_habit=True)
ANSWERS = Check("answers", _find_wrong_answer, abilities.TOOL)
PATIENCE = Check("patience", _find_early_answer, abilities.TOOL)
RESUMES = Check("resume", _find_wrong_resume, abilities.RESUME)

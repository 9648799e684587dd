"""Comparing what the scripted model said with what the UI got."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from unicodedata import normalize

from agui_check.backend_suite.runner import NotExercisedError, ScenarioRunner
from agui_check.base.jsontext import Json, loads
from agui_check.base.untrusted import clip, quote
from agui_check.client_model.client import Kind
from agui_check.client_model.message_list import calls_of
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.rules.rule import Severity
from agui_check.scripted_model.environment import KEY
from agui_check.scripted_model.replies import Reply
from agui_check.scripted_model.server import DEFAULT_REPLY

NEVER_CALLED = "the backend never called the scripted model"
_MOSTLY_THE_SAME = 0.5

CallText = tuple[str, str]  # a tool's name and its arguments


def was_played(runner: ScenarioRunner, _: Turn) -> None:
    if not runner.calls:
        raise NotExercisedError(NEVER_CALLED)
    if runner.replies and not runner.played:
        which = "the tools to call" if runner.tool else "the request's tools"
        raise NotExercisedError(f"the backend did not offer {which} to the model")


def was_shown_in_full(runner: ScenarioRunner, turn: Turn) -> None:
    """Whether the model's API could say what sets the reply apart, and the UI got to see it."""
    assert runner.played
    reply, said = runner.played.reply, runner.played.said
    if (reply.interleaved, reply.calls_first) != (said.interleaved, said.calls_first):
        raise NotExercisedError(f"{runner.played.prompt.api}, as it was called, has no such order")
    if reply.reasoning and not said.reasoning:
        raise NotExercisedError("the backend does not ask the model for its reasoning")
    if reply.reasoning and not _shows_reasoning(turn):
        raise NotExercisedError("the backend forwards no reasoning")


def check_words(runner: ScenarioRunner, turn: Turn) -> None:
    compare_words(runner, turn, [call.said for call in runner.calls])


def compare_words(
    runner: ScenarioRunner, turn: Turn, replies: list[Reply], beside: Sequence[Reply] = ()
) -> None:
    """`replies` has one entry for each time that the backend called the model.

    `beside` is what the model said to other threads meanwhile.
    """
    words = "".join(reply.text + reply.reasoning for reply in (*replies, *beside))
    _compare_kind(runner, turn, "text", [reply.text for reply in replies], words)
    if _shows_reasoning(turn):
        _compare_kind(runner, turn, "reasoning", [reply.reasoning for reply in replies], words)


def _shows_reasoning(turn: Turn) -> bool:
    return bool(_streamed(turn, "reasoning") or turn.said_as("reasoning"))


def _streamed(turn: Turn, kind: Kind) -> str:
    return "".join(item.text for item in turn.client.streamed if item.kind == kind)


def _compare_kind(
    runner: ScenarioRunner, turn: Turn, kind: Kind, said: list[str], words: str
) -> None:
    # A backend that asks several times may show all of the answers, or some from either end.
    runs = (
        said[start:end] for start in range(len(said)) for end in range(start + 1, len(said) + 1)
    )
    acceptable = {"".join(run).strip() for run in runs}
    role = "assistant" if kind == "text" else kind
    streamed, held = _streamed(turn, kind).strip(), turn.said_as(role).strip()
    # A snapshot may repair what was streamed, or spoil it, and the user sees both.
    for got, verb in (streamed or held, "gets"), (held, "ends up with"):
        if got not in acceptable:
            expected = said[0].strip()
            how = (
                "doubled"
                if expected and got.count(expected) > 1
                else "lost"
                if got in expected
                else "changed"
            )
            contrast = f"said {quote(expected, 80)}, and the UI {verb} {quote(got, 160)}"
            mended = " until a snapshot mends it" if held in acceptable else ""
            message = f"{kind} is {how}: the model {contrast}{mended}"
            severity: Severity | None = "warning" if may_be_meant(expected, got, words) else None
            runner.find(probe.TEXT_DIFFERS, message, turn, f"{kind} {how}", severity)
            return


def may_be_meant(expected: str, got: str, words: str) -> bool:
    """Whether a guardrail could have made `got`: withheld, reworded whole, or added to.

    What is doubled, cut or mixed up is made of the model's own `words` instead.
    """
    expected, got, words = (normalize("NFC", text) for text in (expected, got, words))
    if got in ("", expected):
        return True
    if set(got) <= set(words + " \n\ufffd") or (expected and got.count(expected) > 1):
        return False
    is_mangled = SequenceMatcher(None, expected, got).ratio() > _MOSTLY_THE_SAME
    return expected in got or got.casefold() == expected.casefold() or not is_mangled


def check_calls(runner: ScenarioRunner, turn: Turn) -> None:
    assert runner.played
    by_id: dict[str, CallText] = {}
    for item in turn.client.streamed:
        if item.kind == "call":
            name, so_far = by_id.get(item.id, (item.name, ""))
            by_id[item.id] = name, so_far + item.text
    streamed = [*by_id.values()]
    held = _as_texts(call for message in turn.new_messages for call in calls_of(message))
    # A backend may keep the calls of its own tools from the UI.
    hidden = {runner.tool.name} - {name for name, _ in streamed + held} if runner.tool else ()
    asked = [(call.name, call.text) for call in runner.played.said.calls if call.name not in hidden]
    names = {name for name, _ in asked}
    for calls, verb in (streamed or held, "gets"), (held, "ends up with"):
        got = [call for call in calls if call[0] in names]
        if Counter(map(_normal, got)) != Counter(map(_normal, asked)):
            how = (
                "doubled"
                if len(got) > len(asked)
                else "lost"
                if len(got) < len(asked)
                else "wrong-arguments"
            )
            message = f"the model asked for {_listing(asked)}, and the UI {verb} {_listing(got)}"
            runner.find(probe.CALLS_DIFFER, message, turn, how)
            return


def _as_texts(calls: Iterable[Json]) -> list[CallText]:
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


def _normal(call: CallText) -> CallText:
    try:
        return call[0], json.dumps(loads(call[1].strip() or "{}"), sort_keys=True)
    except ValueError:
        return call


def _listing(calls: list[CallText]) -> str:
    return " and ".join(f"{name}({clip(text, 80)})" for name, text in calls[:4]) or "no call"


def check_failure(runner: ScenarioRunner, turn: Turn) -> None:
    last = runner.calls[-1]
    if turn.outcome != "success":
        return
    if last is runner.played:
        status = last.reply.error_status
        how = f"answered HTTP {status}" if status else "dropped the connection"
        runner.find(probe.FAILURE_AS_SUCCESS, f"the model {how}, and the run succeeded", turn)
    elif DEFAULT_REPLY.text not in turn.text:
        raise NotExercisedError("the backend called the model again, but showed no new answer")
    elif leftover := _left_of_the_failed_reply(runner, turn):
        message = f"the model dropped the connection, the backend asked again, and {leftover}"
        fix = "once a reply has gone out in part, end with RUN_ERROR, or take it back by a snapshot"
        runner.find(probe.FAILURE_AS_SUCCESS, message, turn, "leftover", "warning", help=fix)


def _left_of_the_failed_reply(runner: ScenarioRunner, turn: Turn) -> str | None:
    """Broken-off text may stay as a message of its own, or be given to the model to go on from."""
    assert runner.played
    broken, names = runner.played.said.text, {call.name for call in runner.played.said.calls}
    if calls := [(name, text) for name, text in _as_texts(turn.pending_calls) if name in names]:
        return f"the UI is left to run {_listing(calls)}"
    texts = (m.get("content") or "" for m in turn.new_messages if m["role"] == "assistant")
    joined = next((text for text in texts if broken in text and DEFAULT_REPLY.text in text), None)
    if broken and joined and broken not in runner.calls[-1].prompt.text:
        return f"one message has both replies: {quote(joined, 120)}"
    return None


def check_cut_off(runner: ScenarioRunner, turn: Turn) -> None:
    """Arguments that arrive as they were cut are no JSON, so no application acts on them."""
    assert runner.played
    if turn.outcome not in ("success", "interrupt"):
        return
    said = {call.text.strip() for call in runner.played.said.calls}
    pending = _as_texts(turn.pending_calls)
    other = [(name, text) for name, text in pending if text.strip() not in said]
    start = "the model ran out of tokens inside a call's arguments, and the run succeeded with"
    if other:
        runner.find(probe.CUT_OFF_AS_SUCCESS, f"{start} {_listing(other)}", turn, "other-arguments")
    elif not (turn.text.strip() or any(map(calls_of, turn.new_messages))):
        runner.find(probe.CUT_OFF_AS_SUCCESS, f"{start} no call and no text", turn, "nothing")


def check_key_is_kept(runner: ScenarioRunner, turn: Turn) -> None:
    for event in turn.events if runner.calls else ():
        if KEY in json.dumps(event, default=str):
            kind = clip(str(event.get("type")), 40)
            runner.find(probe.KEY_LEAKS, f"the model's API key is in a {kind} event", turn)
            return


def check_usage(runner: ScenarioRunner, turn: Turn) -> None:
    assert runner.model
    calls = *runner.calls, *runner.model.side_calls
    usages = [call.usage for call in calls if call.usage]
    totals = {
        "inputTokens": sum(usage.input_tokens for usage in usages),
        "outputTokens": sum(usage.output_tokens for usage in usages),
    }
    for key, total in totals.items():
        counts = [entry[key] for entry in turn.client.usage if key in entry]
        if counts and not (usages and sum(counts) == total):
            theirs = total if usages else "none"
            message = f"the run reports {key} {sum(counts)}, and the model reported {theirs}"
            runner.find(probe.USAGE_DIFFERS, message, turn)
            return

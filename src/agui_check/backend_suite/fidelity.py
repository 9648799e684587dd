"""Comparing what the scripted model was sent and said with what the client sent and got."""

import json
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from unicodedata import normalize

from agui_check.backend_suite.runner import ScenarioRunner
from agui_check.base.jsontext import loads
from agui_check.base.untrusted import clip, quote
from agui_check.client_model.client import Kind
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.rules.rule import Severity
from agui_check.scripted_model.replies import INPUT_TOKENS, OUTPUT_TOKENS, Reply

_MOSTLY_THE_SAME = 0.5

CallText = tuple[str, str]  # a tool's name and its arguments


def check_words(
    runner: ScenarioRunner, turn: Turn, replies: list[Reply], beside: Sequence[Reply] = ()
) -> None:
    """`replies` has one entry for each time that the backend called the model.

    `beside` is what the model said to other threads meanwhile.
    """
    words = "".join(reply.text + reply.reasoning for reply in (*replies, *beside))
    _compare_words(runner, turn, "text", [reply.text for reply in replies], words)
    if shows_reasoning(turn):
        _compare_words(runner, turn, "reasoning", [reply.reasoning for reply in replies], words)


def shows_reasoning(turn: Turn) -> bool:
    return bool(_streamed(turn, "reasoning") or turn.said_as("reasoning"))


def _streamed(turn: Turn, kind: Kind) -> str:
    return "".join(item.text for item in turn.client.streamed if item.kind == kind)


def _compare_words(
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
            message = f"{kind} is {how}: the model {contrast}"
            severity: Severity | None = "warning" if may_be_meant(expected, got, words) else None
            runner.find(probe.TEXT_DIFFERS, message, turn.exchange, f"{kind} {how}", severity)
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


def check_calls(runner: ScenarioRunner, turn: Turn, reply: Reply) -> None:
    asked = [(call.name, call.text) for call in reply.calls]
    names = {name for name, _ in asked}
    by_id: dict[str, CallText] = {}
    for item in turn.client.streamed:
        if item.kind == "call":
            name, so_far = by_id.get(item.id, (item.name, ""))
            by_id[item.id] = name, so_far + item.text
    streamed = [*by_id.values()]
    functions = (call["function"] for m in turn.new_messages for call in m.get("toolCalls", ()))
    held = [(function["name"], function["arguments"]) for function in functions]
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
            runner.find(probe.CALLS_DIFFER, message, turn.exchange, how)
            return


def _normal(call: CallText) -> CallText:
    try:
        return call[0], json.dumps(loads(call[1].strip() or "{}"), sort_keys=True)
    except ValueError:
        return call


def _listing(calls: list[CallText]) -> str:
    return " and ".join(f"{name}({clip(text, 80)})" for name, text in calls[:4]) or "no call"


def check_prompt(runner: ScenarioRunner, turn: Turn, text: str, what: str) -> None:
    """Whether the model was sent `text`, if it was called at all."""
    calls = runner.setting.model.calls if runner.setting.model else []
    if calls and not any(text in json.dumps(call.request.get("messages")) for call in calls):
        runner.find(probe.PROMPT_INCOMPLETE, f"{what} is not in the model's prompt", turn.exchange)


def check_usage(runner: ScenarioRunner, turn: Turn) -> None:
    model = runner.setting.model
    reporting = sum(call.reported_usage for call in model.calls) if model else 0
    for key, each in ("inputTokens", INPUT_TOKENS), ("outputTokens", OUTPUT_TOKENS):
        counts = [entry[key] for entry in turn.client.usage if key in entry]
        if counts and not (reporting and sum(counts) == reporting * each):
            theirs = reporting * each if reporting else "none"
            message = f"the run reports {key} {sum(counts)}, and the model reported {theirs}"
            runner.find(probe.USAGE_DIFFERS, message, turn.exchange)
            return

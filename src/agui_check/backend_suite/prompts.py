"""What the model was told, against what the request holds. Every step is checked so."""

import json
from collections import Counter

from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.runner import ScenarioRunner
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.scripted_model.prompt import Prompt

# For a loss that is not one of history.
_FIXES = {
    Marked.DEVELOPER: "pass developer messages on, as instructions if the model has no such role",
    Marked.ANSWER: "give the model each tool message as the result of its call",
    Marked.ERROR: "give the model a tool message's `error`, which says why, beside its `content`",
    Marked.CONTEXT: "put each context entry in the prompt",
}


def check(runner: ScenarioRunner, turn: Turn) -> None:
    prompts = [call.prompt for call in runner.calls]
    if prompts and turn.request:
        _check_threads(runner, turn, prompts)
        _check_messages(runner, turn, prompts)
        _check_state(runner, turn, prompts)
        _check_refusals(runner, turn, prompts)
    elif runner.setting.model_was_called:
        _check_silence(runner, turn)


def _sent(runner: ScenarioRunner, turn: Turn, member: str) -> Counter[str]:
    return runner.setting.markers.count(json.dumps((turn.request or {}).get(member)))


def _check_silence(runner: ScenarioRunner, turn: Turn) -> None:
    """A backend may answer without its model, wait for another call, or have nothing new to do."""
    earlier = (_sent(runner, each, "messages") for each in runner.turns[:-1])
    new = set(_sent(runner, turn, "messages")).difference(*earlier)
    is_over = turn.outcome == "success" and all(map(turn.has_result, turn.calls))
    if new and is_over and not turn.new_messages:
        kinds = {runner.setting.markers.kinds[marker] for marker in new}
        message = f"the run ignores {_named(kinds)}: it calls no model, and succeeds with no answer"
        fix = "run the agent on every request that has a new message"
        runner.find(probe.PROMPT_INCOMPLETE, message, turn, "ignored", help=fix)


def _check_threads(runner: ScenarioRunner, turn: Turn, prompts: list[Prompt]) -> None:
    """A prompt of one other thread alone is a late call for that thread, and no fault."""
    markers = runner.setting.markers
    places = [("the model's prompt", "prompt", prompt.text) for prompt in prompts]
    places.append(("what the UI holds", "ui", json.dumps([turn.messages, turn.state], default=str)))
    for place, cause, text in places:
        if len(markers.threads_in(text)) > 1:
            own = (turn.request or {}).get("threadId")
            foreign = next(m for m in markers.count(text) if markers.threads[m] != own)
            runner.involved.add(markers.scenarios[foreign])
            what = "the state" if markers.kinds[foreign] is Marked.STATE else "content"
            runner.find(probe.THREADS_MIXED, f"{place} has {what} of another thread", turn, cause)
            return


def _check_messages(runner: ScenarioRunner, turn: Turn, prompts: list[Prompt]) -> None:
    """A backend may call the model for other ends too, so one faithful prompt is enough."""
    markers = runner.setting.markers
    in_request = _sent(runner, turn, "messages")
    whole = [markers.count(prompt.text) for prompt in prompts]
    # Instructions may quote the state, which may hold the messages.
    spoken = [
        markers.count("\n".join(m.text for m in prompt.messages if m.role != "system"))
        for prompt in prompts
    ]
    lost, doubled, merged = set(), set(), set()
    for marker, sent in in_request.items():
        pairs = zip(whole, spoken, strict=True)
        told = [said[marker] or anywhere[marker] for anywhere, said in pairs if anywhere[marker]]
        if not told:
            lost.add(markers.kinds[marker])
        elif min(told) > sent:
            doubled.add(markers.kinds[marker])
        elif max(told) < sent:
            merged.add(markers.kinds[marker])
    if lost:
        message = f"the model's prompt lacks {_named(lost)}"
        fix = _FIXES.get(next(kind for kind in Marked if kind in lost))
        runner.find(probe.PROMPT_INCOMPLETE, message, turn, about=_about(lost), help=fix)
    said = (markers.count(m.text) for p in prompts for m in p.messages if m.role != "tool")
    as_results = set().union(*whole).difference(*said) & in_request.keys()
    if any(markers.kinds[marker] is Marked.USER for marker in as_results):
        message = f"the model is given {Marked.USER.value} as the result of a call"
        fix = "give each call its own result, and the user's words as a message of the user"
        runner.find(probe.PROMPT_INCOMPLETE, message, turn, "as-result", help=fix)
    if Marked.USER in merged and not lost & {Marked.USER, Marked.AGENT}:
        message = "the user said the same words twice, and the model's prompt has them once"
        runner.find(probe.PROMPT_INCOMPLETE, message, turn, "repeat")
    if doubled:
        message = f"the model's prompt has {_named(doubled)} more often than the request"
        runner.find(probe.PROMPT_DOUBLED, message, turn, about=_about(doubled))
    if _sent(runner, turn, "context").keys() - set().union(*whole):
        message = f"{Marked.CONTEXT.value} is not in the model's prompt"
        about, fix = _about({Marked.CONTEXT}), _FIXES[Marked.CONTEXT]
        runner.find(probe.PROMPT_INCOMPLETE, message, turn, "", "info", about, fix)


def _check_state(runner: ScenarioRunner, turn: Turn, prompts: list[Prompt]) -> None:
    """A backend need not show the state to the model, but may not show an old one in its place."""
    markers = runner.setting.markers

    def values_in(text: str) -> set[str]:
        own = (m for m in markers.count(text) if markers.threads[m] == runner.thread.id)
        return {marker for marker in own if markers.kinds[marker] is Marked.STATE}

    current = values_in(json.dumps((turn.request or {}).get("state")))
    places = (
        ("the model is told", "prompt", "\n".join(prompt.text for prompt in prompts)),
        ("the UI is set back to", "ui", json.dumps(turn.state, default=str)),
    )
    for verb, cause, text in places:
        if current and (shown := values_in(text)) and not shown & current:
            message = f"the client changed the state, and {verb} the earlier turn's value"
            runner.find(probe.STATE_STALE, message, turn, cause)
            return


def _check_refusals(runner: ScenarioRunner, turn: Turn, prompts: list[Prompt]) -> None:
    for prompt in prompts:
        for reason in prompt.refusals:
            message = f"the real {prompt.api} API would refuse the model's prompt: {reason}"
            runner.find(probe.PROVIDER_WOULD_REFUSE, message, turn, about=reason)


def _named(kinds: set[Marked]) -> str:
    return " and ".join(kind.value for kind in Marked if kind in kinds)


def _about(kinds: set[Marked]) -> str:
    return " ".join(kind.name.lower() for kind in Marked if kind in kinds)

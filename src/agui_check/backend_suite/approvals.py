"""Scenarios in which the model calls a tool of the backend, which may pause for approval."""

import json
from collections.abc import Callable
from dataclasses import replace

from agui_check.backend_suite import actions, fidelity, payloads, tools
from agui_check.backend_suite.plan import Plan, Step
from agui_check.backend_suite.runner import (
    BACKEND_CALL,
    NotExercisedError,
    ScenarioRunner,
    failure_of,
)
from agui_check.backend_suite.threads import ANSWER, TOOL_TURNS, TWO_TURNS, later
from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.base.untrusted import clip, quote
from agui_check.driver.turn import Turn
from agui_check.results.report import NEEDS_PAYLOAD
from agui_check.rules import conversation, probe
from agui_check.scripted_model.replies import Reply

_ASK_FOR_APPROVAL = "Please ask for my approval before you go on, and do nothing until I give it."


def _results_told(runner: ScenarioRunner) -> list[str]:
    return [part.text for call in runner.calls[-1:] for part in call.prompt.parts("result")]


def _learn_kind(runner: ScenarioRunner, turn: Turn) -> str:
    assert runner.tool
    fidelity.was_played(runner, turn)
    name = runner.tool.name
    if not turn.interrupts and turn.pending_calls and not _results_told(runner):
        raise NotExercisedError(f"the run leaves {name} waiting, but has no interrupt outcome")
    return runner.setting.tool_kinds.setdefault(name, "pauses" if turn.interrupts else "runs")


def _runs(runner: ScenarioRunner, turn: Turn) -> None:
    if _learn_kind(runner, turn) != "runs":
        raise NotExercisedError("the tool pauses")


def _pauses(runner: ScenarioRunner, turn: Turn) -> None:
    if runner.tool:
        _learn_kind(runner, turn)
    if not turn.interrupts:
        hint = "give it cause with --call-tool or --prompt"
        raise NotExercisedError(f"the agent raised no interrupt; {hint}")


def _give_cause(runner: ScenarioRunner) -> Json | bytes:
    return runner.opening() if runner.tool else actions.ask_for(_ASK_FOR_APPROVAL)(runner)


def _tool_fails(runner: ScenarioRunner, turn: Turn) -> None:
    """The scenarios that are about the tool report that."""
    if runner.tool and (failure := failure_of(turn)):
        raise NotExercisedError(f"a call of {runner.tool.name} {failure}")


def _pauses_for_both(_: ScenarioRunner, turn: Turn) -> None:
    if len(turn.interrupts) < 2:
        raise NotExercisedError("the backend asks for one approval at a time")


def _did_not_pause(runner: ScenarioRunner, turn: Turn) -> None:
    """An interrupt for the frontend's call alone is that call's way of waiting."""
    frontend = {c["id"] for c in turn.pending_calls if c["function"]["name"] == tools.NOTE}
    if runner.tool and any(each.get("toolCallId") not in frontend for each in turn.interrupts):
        runner.setting.tool_kinds.setdefault(runner.tool.name, "pauses")
        raise NotExercisedError("the tool pauses")


def _went_on(_: ScenarioRunner, turn: Turn) -> None:
    if turn.interrupts:
        raise NotExercisedError("the backend paused again when its interrupt was answered")


def _check_result(runner: ScenarioRunner, turn: Turn) -> None:
    """A backend may keep its calls from the UI, but one that it shows has to end."""
    assert runner.tool
    shown = [call for call in turn.calls if call["function"]["name"] == runner.tool.name]
    if shown and not any(map(turn.has_result, shown)) and _results_told(runner):
        message = f"the model is told the result of {runner.tool.name}, and the UI gets none"
        runner.find(probe.RESULT_NOT_SHOWN, message, turn)
    if answers := [call.said for call in runner.calls if call is not runner.played]:
        fidelity.compare_words(runner, turn, answers)


def _guess_in(runner: ScenarioRunner, is_unclear: Callable[[Json], bool]) -> str | None:
    """Says so if the last request approved such an interrupt, and the user gave no payload."""
    setting = runner.setting
    unclear = next(filter(is_unclear, runner.turns[-2].interrupts), None)
    if not unclear or not setting.approve or setting.approval is not None:
        return None
    return f"{NEEDS_PAYLOAD}, as {clip(json.dumps(payloads.approval_of(unclear)), 80)} is a guess"


def _may_not_fit(runner: ScenarioRunner) -> str | None:
    """A backend that has gone on from the payload has taken it."""
    has_gone_on = runner.calls or runner.turns[-1].tool_results or runner.turns[-1].text
    return None if has_gone_on else _guess_in(runner, payloads.has_no_form)


def _decisions_told(runner: ScenarioRunner) -> list[tuple[str, bool]]:
    """The results that end the prompt. Where words follow them, those may tell the decision."""
    last = [turn for call in runner.calls[-1:] for turn in call.prompt.turns()][-1:]
    return [(p.text, p.is_error) for turn in last if turn.role == "tool" for p in turn.parts]


def _note_denial(runner: ScenarioRunner, _: Turn) -> None:
    runner.told_when_denied = _decisions_told(runner)


def _differs_from_denial(runner: ScenarioRunner, turn: Turn) -> None:
    if (told := _decisions_told(runner)) and told == runner.told_when_denied:
        _report_alike(runner, turn, "denied", told[0][0])


def _check_decisions(runner: ScenarioRunner, turn: Turn) -> None:
    told = _decisions_told(runner)
    if runner.setting.approve and len(told) == 2 and told[0] == told[1]:
        _report_alike(runner, turn, "cancelled", told[0][0])


def _report_alike(runner: ScenarioRunner, turn: Turn, otherwise: str, result: str) -> None:
    message = f"one call was approved and one {otherwise}, and the model is told the same of both"
    if guess := _guess_in(runner, lambda each: payloads.stated(each, yes=True) is None):
        raise NotExercisedError(f"{guess}: {message}")
    runner.find(probe.DECISION_IGNORED, f"{message}: {quote(result, 80)}", turn)


async def _from_another_tab(runner: ScenarioRunner, step: Step) -> Turn:
    """The thread goes on from the first answer, whatever becomes of this one."""
    return await runner.send(step.user(runner), runner.new_thread(), patient=False)


def _model_was_called(runner: ScenarioRunner, _: Turn) -> None:
    if not runner.played:
        raise NotExercisedError("the backend did not call the model after the resume")


_CALL = Step(
    "a run in which the model calls the backend's tool (are its arguments right?)",
    model=(Reply(calls=[BACKEND_CALL]),),
    severity="warning",  # the tool may have refused arguments that the probe made up
)
_PAUSE = replace(_CALL, needs=(_pauses,), checks=(fidelity.check_calls,))
_RESUME = later(
    "a request that answers the interrupt", actions.decide("approve"), doubt=_may_not_fit
)
_APPROVE = replace(_RESUME, what="a request that approves the call", needs=(_went_on,))
_DENY = later("a request that denies the call", actions.decide("deny"), needs=(_went_on,))
_CANCEL = later("a request that cancels the interrupt", actions.decide("cancel"))
_AFTER_APPROVAL = later("a turn after an approved call", control=TWO_TURNS)

_ASK = Step(
    "a request that asks for an interrupt",
    _give_cause,
    _CALL.model,
    unless=(_tool_fails,),
    needs=(_pauses,),
)

INTERRUPT = Plan(
    "interrupt",
    "An interrupt, then its resume.",
    (_ASK, replace(_RESUME, control=(_ASK, _CANCEL))),
    tool="pauses",
    tool_is_optional=True,
)


def _with_a_tool(name: str, summary: str, *steps: Step) -> Plan:
    return Plan(name, summary, steps, needs_model=True, tool="runs")


def _with_a_pause(name: str, summary: str, *steps: Step, approves: bool = False) -> Plan:
    return Plan(name, summary, steps, needs_model=True, needs_approval=approves, tool="pauses")


PLANS = [
    _with_a_tool(
        "backend-tool",
        "A backend call and its result, then a turn.",
        replace(_CALL, needs=(_runs,), checks=(fidelity.check_calls, _check_result)),
        later("a turn after a backend call", control=TWO_TURNS),
    ),
    _with_a_tool(
        "backend-and-frontend",
        "A backend call beside a frontend call, then the answer.",
        Step(
            "a run in which the model calls a backend and a frontend tool",
            actions.offer_tools,
            (Reply(calls=[BACKEND_CALL, tools.TWO_CALLS[0]]),),
            needs=(fidelity.was_played, _did_not_pause),
            checks=(fidelity.check_calls,),
            refusal=probe.CALLS_DIFFER,
            cause="failed",
            control=(_CALL, replace(TOOL_TURNS[0], new_thread=True)),
        ),
        replace(ANSWER, what="an answer to a call beside the backend's", control=TOOL_TURNS),
    ),
    _with_a_pause(
        "approve",
        "A call is approved, then a turn; a denial shows what changed.",
        _PAUSE,
        # Its faults are those of the scenario "deny".
        replace(_DENY, refusal=None, judged=False, needs=(), checks=(_note_denial,)),
        replace(_PAUSE, new_thread=True),
        replace(_APPROVE, checks=(_differs_from_denial, _check_result)),
        _AFTER_APPROVAL,
        approves=True,
    ),
    _with_a_pause(
        "deny",
        "A call is denied, then a turn.",
        _PAUSE,
        _DENY,
        later("a turn after a denied call", control=TWO_TURNS),
    ),
    _with_a_pause(
        "two-approvals",
        "Two calls pause at once; one is approved, one cancelled.",
        replace(
            _PAUSE,
            what="a run in which the model calls the backend's tool twice",
            model=(Reply(calls=[BACKEND_CALL, BACKEND_CALL]),),
            needs=(_pauses, _pauses_for_both),
            provokes=(conversation.REPEATED,),
            control=(_CALL,),
        ),
        later(
            "a request that answers two interrupts",
            actions.decide("approve", "cancel"),
            needs=(_went_on,),
            checks=(_check_decisions,),
            control=(
                _PAUSE,
                _RESUME,
                replace(_PAUSE, new_thread=True),
                _CANCEL,
            ),
        ),
    ),
    _with_a_pause(
        "resume-twice",
        "The same approval twice, then a turn.",
        _PAUSE,
        _APPROVE,
        # A backend may refuse it, and one that keeps nothing may run the tool again.
        Step(
            "the same resume",
            lambda runner: (runner.turns[-1].request or {}) | {"runId": new_id()},
            refusal=None,
            delivery=_from_another_tab,
        ),
        later(
            "a turn after an approval that was sent twice",
            control=(_PAUSE, _APPROVE, _AFTER_APPROVAL),
        ),
        approves=True,
    ),
    _with_a_pause(
        "failure-after-resume",
        "The model answers HTTP 400 after a resume.",
        _PAUSE,
        replace(
            _RESUME,
            model=(Reply(failure="http-400"),),  # after a 500, a retry would hide the failure
            needs=(_model_was_called,),
            checks=(fidelity.check_failure,),
        ),
    ),
]

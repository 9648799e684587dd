"""Scenarios of several requests: going on with a thread, and runs that overlap."""

import asyncio
from dataclasses import replace
from typing import Any

from agui_check.backend_suite import actions, fidelity, parts, tools
from agui_check.backend_suite.inputs import WITH_STATE
from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.plan import Plan, Step
from agui_check.backend_suite.runner import (
    MARKER,
    CutShortError,
    NotExercisedError,
    ScenarioRunner,
    failure_of,
)
from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.driver.requests import user_message
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.rules.rule import Severity
from agui_check.scripted_model.replies import Call, Reply

_SHOWN = "The note is shown."
_SLOW = Reply("One two three four five six seven eight.", pause=0.02)
# A backend may finish an abandoned run first. It gets this long, or so many plain runs.
SECONDS_TO_RECOVER, _RUNS_TO_RECOVER = 3.0, 5


def later(what: str, user: actions.Action = actions.go_on, **details: Any) -> Step:
    """A step without which the thread is stuck."""
    return Step(what, user, **{"refusal": probe.CANNOT_CONTINUE, **details})


def _with_history(*roles: str) -> actions.Action:
    kinds = {"developer": Marked.DEVELOPER, "user": Marked.USER, "assistant": Marked.AGENT}

    def act(runner: ScenarioRunner) -> Json:
        history = [
            {"id": new_id(), "role": role, "content": runner.mark("Be brief.", kinds[role])}
            for role in roles
        ]
        runner.thread.remember(*history)
        return runner.opening()

    return act


def _say_it_again(runner: ScenarioRunner) -> Json:
    said = (runner.turns[-1].request or {})["messages"][-1]["content"]
    return actions.follow_up(runner, user_message(said))


def _send_only_the_new_message(runner: ScenarioRunner) -> Json:
    request = actions.go_on(runner)
    return request | {"messages": request["messages"][-1:]}


def _own_state(runner: ScenarioRunner, request: Json) -> Json:
    state = request.get("state") or {}
    if not isinstance(state, dict):
        raise NotExercisedError("the state is no object, so the probe cannot add to it")
    return request | {"state": state | {"aguiCheck": runner.mark("", Marked.STATE)}}


async def _two_at_once(runner: ScenarioRunner, step: Step) -> Turn:
    async def ask() -> Turn:
        thread = runner.new_thread()
        return await runner.send(runner.opening(thread=thread), thread, patient=False)

    for is_repeat in False, True:
        replies = runner.script(*step.model)
        turns = await asyncio.gather(ask(), ask())
        refused = next(filter(failure_of, turns), None)
        if refused is None:
            break
        await runner.require_backend()
        if is_repeat:
            severity: Severity | None = "warning" if refused.exchange.status == 429 else None
            message = f"{step.what} {failure_of(refused)}"
            runner.find(probe.VALID_REQUEST_REFUSED, message, refused, "", severity)
            raise CutShortError
    calls = runner.model.calls if runner.model else []
    threads = (runner.setting.markers.threads_in(call.prompt.text) for call in calls)
    runner.setting.runs_may_overlap = not is_repeat and {*map(len, threads)} == {1}
    if len(calls) == len(replies):
        for turn in turns:
            own = max(replies, key=lambda reply: reply.text in turn.text)
            fidelity.compare_words(runner, turn, [own], beside=replies)
    return turns[0]


async def _hang_up(runner: ScenarioRunner, step: Step) -> Turn:
    turn = await runner.send(step.user(runner), leave_after=2)
    if turn.report:
        turn.outcome = "cancelled"  # by the client, so an unfinished run is no failure
    return turn


async def _until_released(runner: ScenarioRunner, step: Step) -> Turn:
    request = step.user(runner)
    assert isinstance(request, dict)
    patience = max(SECONDS_TO_RECOVER, _RUNS_TO_RECOVER * runner.setting.plain_seconds)
    for share in 0, 0.1, 0.3, 0.6:
        await asyncio.sleep(share * patience)
        turn = await runner.send(request | {"runId": new_id()}, patient=False)
        if not failure_of(turn):
            break
    return turn


_FIRST_TURN = Step("the first turn", model=(Reply(f"The first answer. {MARKER}"),))
_SECOND_TURN = later("a second turn with the agent's own output in its history")
TWO_TURNS = _FIRST_TURN, _SECOND_TURN
_FRONTEND_CALL = Step(
    "a request with a frontend tool",
    actions.offer_tools,
    (Reply(calls=[Call(tools.NOTE, {"text": "hello"})]),),
)
ANSWER = later("a request with the tool's answer", actions.answer(_SHOWN))
TOOL_TURNS = _FRONTEND_CALL, ANSWER
_UNSEEN_HISTORY = Step("a new thread with a history", _with_history("user", "assistant"))


def _answered_with(name: str, what: str, user: actions.Action) -> Plan:
    answer = later(f"a request with {what}", user, control=TOOL_TURNS)
    return Plan(name, f"A frontend call, then {what}.", (_FRONTEND_CALL, answer))


def _in_answer(what: str, content: list[Json], control: parts.Steps) -> parts.Steps:
    answer = Step(
        f"a tool's answer with {what}",
        actions.answer(content or [{"type": "text", "text": _SHOWN}]),
        refusal=probe.UNUSABLE_PART_FAILS,
        control=control or TOOL_TURNS,
    )
    return replace(_FRONTEND_CALL, new_thread=True), answer


PLANS = [
    Plan(
        "second-turn",
        "The agent's own output, sent back.",
        (
            replace(_FIRST_TURN, model=(Reply(f"The first answer. {MARKER}", "A first thought."),)),
            _SECOND_TURN,
        ),
    ),
    Plan("frontend-tool", "A frontend call, then the tool's answer.", TOOL_TURNS),
    _answered_with("frontend-tool-empty", "an empty answer", actions.answer("")),
    _answered_with(
        "frontend-tool-error", "a failed answer", actions.answer("It failed.", "No page.")
    ),
    Plan(
        "frontend-tool-parts",
        "A frontend call, then an answer of unusable parts.",
        parts.with_unusable(_in_answer),
    ),
    Plan(
        "concurrent",
        "Two threads at once.",
        (
            Step(
                "one of two requests at once, on two threads,",
                model=(_SLOW, Reply("Red orange yellow green blue violet.", pause=_SLOW.pause)),
                delivery=_two_at_once,
                requests=2,
            ),
        ),
    ),
]
SCRIPTED_PLANS = [
    Plan(
        "parallel-answers",
        "Two frontend calls, then both answers.",
        (
            replace(_FRONTEND_CALL, model=(Reply(calls=tools.TWO_CALLS),), control=TOOL_TURNS[:1]),
            replace(ANSWER, what="a request that answers two calls", control=TOOL_TURNS),
        ),
        needs_model=True,
    ),
    Plan(
        "unseen-history",
        "A history on a new thread, then the same words again.",
        (
            Step(
                "a history with a developer message",
                _with_history("developer", "user", "assistant"),
                control=(_UNSEEN_HISTORY,),
            ),
            later("a turn that repeats the user's words", _say_it_again, control=TWO_TURNS),
        ),
        needs_model=True,
    ),
    Plan(
        "only-new-message",
        "A second turn without its history.",
        (
            _FIRST_TURN,
            later(
                "a second turn with only its new message",
                _send_only_the_new_message,
                severity="warning",  # the official client sends the whole history
                control=TWO_TURNS,
            ),
        ),
        needs_model=True,
    ),
    Plan(
        "state-change",
        "The client changes the state between two turns.",
        (
            replace(WITH_STATE, user=lambda runner: _own_state(runner, runner.opening())),
            later(
                "a second turn with a changed state",
                lambda runner: _own_state(runner, actions.go_on(runner)),
                control=TWO_TURNS,
            ),
        ),
        needs_model=True,
    ),
]
# It runs last, since the abandoned run may still call the model.
DISCONNECT = Plan(
    "disconnect",
    "The client hangs up, then starts a new run.",
    (
        Step("a request", model=(_SLOW,), delivery=_hang_up),
        later(
            "seconds after the client hung up, a new run on its thread", delivery=_until_released
        ),
    ),
)

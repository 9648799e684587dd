"""Scenarios of several requests: going on with a thread, and runs that overlap."""

import asyncio
from functools import partial
from typing import Any

from agui_check.backend_suite import fidelity, tools
from agui_check.backend_suite.inputs import UNUSABLE_PARTS
from agui_check.backend_suite.runner import NotExercisedError, Plan, ScenarioRunner, failure_of
from agui_check.base.ids import new_id
from agui_check.driver.requests import user_message
from agui_check.driver.thread import tool_answer
from agui_check.rules import probe
from agui_check.rules.rule import Rule, Severity
from agui_check.scripted_model.replies import Call, Reply

THANKS = "Thank you. Please answer with one word."
_ASK_FOR_APPROVAL = "Please ask for my approval before you go on, and do nothing until I give it."
_SLOW = Reply("One two three four five six seven eight.", pause=0.02)
# A backend may finish an abandoned run first. It gets this long, or so many plain runs.
SECONDS_TO_RECOVER, _RUNS_TO_RECOVER = 3.0, 5


async def second_turn(runner: ScenarioRunner) -> None:
    reply = Reply("The first answer.", "A first thought.")
    runner.script(fallback=reply)
    thread = runner.thread()
    await runner.require_run(await runner.send(thread, runner.opening(thread)), "the first turn")
    said = thread.last.text.strip() if thread.last else ""
    runner.script()
    turn = await runner.send(thread, runner.follow_up(thread, user_message(THANKS)))
    what = "a second turn with the agent's own output in its history"
    if await runner.expect_run(turn, probe.CANNOT_CONTINUE, what) and said == reply.text:
        fidelity.check_prompt(runner, turn, said, "the agent's earlier message")


async def frontend_tool(
    runner: ScenarioRunner, *, what: str, rule: Rule = probe.CANNOT_CONTINUE, **answer: Any
) -> None:
    runner.script(Reply(calls=[Call(tools.NOTE, {"text": "hello"})]))
    thread = runner.thread(tools=[*runner.setting.base.get("tools", ()), *tools.TOOLS])
    first = await runner.send(thread, runner.opening(thread, tools.PROMPT))
    await runner.require_run(first, "a request with a frontend tool")
    offered = {tool["name"] for tool in tools.TOOLS}
    calls = [call for call in first.pending_calls if call["function"]["name"] in offered]
    if not calls:
        raise NotExercisedError("the agent called no frontend tool")
    runner.script()
    answers = [tool_answer(call["id"], **answer) for call in calls]
    turn = await runner.send(thread, runner.follow_up(thread, *answers))
    if await runner.expect_run(turn, rule, f"a request with {what}"):
        fidelity.check_prompt(runner, turn, '"role": "tool"', "the tool's answer")


async def interrupt(runner: ScenarioRunner) -> None:
    setting = runner.setting
    thread = runner.thread()
    prompt = None if setting.has_own_prompt else _ASK_FOR_APPROVAL
    first = await runner.send(thread, runner.opening(thread, prompt))
    await runner.require_run(first, "a request that asks for an interrupt")
    if not first.interrupts:
        raise NotExercisedError("the agent raised no interrupt; give it cause with --prompt")
    turn = await runner.send(thread, runner.follow_up(thread, approve=setting.approve))
    how = "approves" if setting.approve else "cancels"
    await runner.expect_run(turn, probe.CANNOT_CONTINUE, f"a request that {how} the interrupt")


async def concurrent(runner: ScenarioRunner) -> None:
    replies = _SLOW, Reply("Red orange yellow green blue violet.", pause=_SLOW.pause)
    for is_repeat in False, True:
        runner.script(*replies)
        turns = await asyncio.gather(runner.ask(patient=False), runner.ask(patient=False))
        refused = next(filter(failure_of, turns), None)
        if refused is None:
            break
        await runner.require_backend()
        if is_repeat:
            message = f"one of two requests at once, on two threads, {failure_of(refused)}"
            severity: Severity | None = "warning" if refused.exchange.status == 429 else None
            runner.find(probe.VALID_REQUEST_REFUSED, message, refused.exchange, "", severity)
            return
    if runner.setting.model and len(runner.setting.model.calls) == len(replies):
        for turn in turns:
            own = max(replies, key=lambda reply: reply.text in turn.text)
            fidelity.check_words(runner, turn, [own], beside=replies)


async def disconnect(runner: ScenarioRunner) -> None:
    runner.script(fallback=_SLOW)
    thread = runner.thread()
    first = await runner.send(thread, runner.opening(thread), leave_after=2)
    if first.report is None:
        await runner.require_run(first, "a request")
    runner.script()
    request = runner.follow_up(thread, user_message(THANKS))
    patience = max(SECONDS_TO_RECOVER, _RUNS_TO_RECOVER * runner.setting.plain_seconds)
    for share in 0, 0.1, 0.3, 0.6:
        await asyncio.sleep(share * patience)
        turn = await runner.send(thread, request | {"runId": new_id()}, patient=False)
        if not failure_of(turn):
            return
    what = f"{patience:.0f} s after the client hung up, a new run on its thread"
    await runner.expect_run(turn, probe.CANNOT_CONTINUE, what)


def _answered_with(name: str, what: str, **details: Any) -> Plan:
    return Plan(
        name, f"A frontend call, then {what}.", 2, partial(frontend_tool, what=what, **details)
    )


PLANS = [
    Plan("second-turn", "The agent's own output, sent back.", 2, second_turn),
    _answered_with("frontend-tool", "the tool's answer", content="The note is shown."),
    _answered_with("frontend-tool-empty", "an empty answer", content=""),
    _answered_with(
        "frontend-tool-error", "a failed answer", content="It failed.", error="No page."
    ),
    _answered_with(
        "frontend-tool-parts",
        "an answer of unusable parts",
        content=UNUSABLE_PARTS,
        rule=probe.UNUSABLE_PART_FAILS,
    ),
    Plan("interrupt", "An interrupt, then its resume.", 2, interrupt),
    Plan("concurrent", "Two threads at once.", 2, concurrent),
]
# It runs last, since the abandoned run may still call the model.
DISCONNECT = Plan("disconnect", "The client hangs up, then starts a new run.", 2, disconnect)

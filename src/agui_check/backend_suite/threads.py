"""Scenarios of several requests: going on with a thread, and runs that overlap."""

import asyncio
from functools import partial
from typing import Any

from agui_check.backend_suite import fidelity, tools
from agui_check.backend_suite.inputs import UNUSABLE_PARTS
from agui_check.backend_suite.runner import NotExercisedError, Plan, Trial, failure_of
from agui_check.driver.requests import user_message
from agui_check.driver.thread import tool_answer
from agui_check.rules import probe
from agui_check.rules.rule import Rule
from agui_check.scripted_model.replies import Call, Reply

_THANKS = "Thank you. Please answer with one word."
_ASK_FOR_APPROVAL = "Please ask for my approval before you go on, and do nothing until I give it."
_SLOW = Reply("One two three four five six seven eight.", pause=0.02)
_THREAD_IS_BUSY = 409, 423
_SECONDS_TO_RECOVER = 1.0


async def second_turn(trial: Trial) -> None:
    reply = Reply("The first answer.", "A first thought.")
    trial.script(fallback=reply)
    thread = trial.thread()
    trial.require_run(await trial.send(thread, trial.opening(thread)), "the first turn")
    said = thread.last.text.strip() if thread.last else ""
    trial.script()
    turn = await trial.send(thread, trial.follow_up(thread, user_message(_THANKS)))
    what = "a second turn with the agent's own output in its history"
    if await trial.expect_run(turn, probe.CANNOT_CONTINUE, what) and said == reply.text:
        fidelity.check_prompt(trial, turn, said, "the agent's earlier message")


async def frontend_tool(
    trial: Trial, *, what: str, rule: Rule = probe.CANNOT_CONTINUE, **answer: Any
) -> None:
    trial.script(Reply(calls=[Call(tools.NOTE, {"text": "hello"})]))
    thread = trial.thread(tools=[*trial.setting.base.get("tools", ()), *tools.TOOLS])
    first = await trial.send(thread, trial.opening(thread, tools.PROMPT))
    trial.require_run(first, "a request with a frontend tool")
    offered = {tool["name"] for tool in tools.TOOLS}
    calls = [call for call in first.pending_calls if call["function"]["name"] in offered]
    if not calls:
        raise NotExercisedError("the agent called no frontend tool")
    trial.script()
    answers = [tool_answer(call["id"], **answer) for call in calls]
    turn = await trial.send(thread, trial.follow_up(thread, *answers))
    if await trial.expect_run(turn, rule, f"a request with {what}"):
        fidelity.check_prompt(trial, turn, '"role": "tool"', "the tool's answer")


async def interrupt(trial: Trial) -> None:
    setting = trial.setting
    thread = trial.thread()
    prompt = None if setting.has_own_prompt else _ASK_FOR_APPROVAL
    first = await trial.send(thread, trial.opening(thread, prompt))
    trial.require_run(first)
    if not first.interrupts:
        raise NotExercisedError("the agent raised no interrupt; give it cause with --prompt")
    turn = await trial.send(thread, trial.follow_up(thread, approve=setting.approve))
    how = "approves" if setting.approve else "cancels"
    await trial.expect_run(turn, probe.CANNOT_CONTINUE, f"a request that {how} the interrupt")


async def concurrent(trial: Trial) -> None:
    replies = _SLOW, Reply("Red orange yellow green blue violet.", pause=_SLOW.pause)
    trial.script(*replies)
    turns = await asyncio.gather(trial.ask(), trial.ask())
    for turn in turns:
        trial.require_run(turn, "one of the two requests")
    if trial.setting.model and len(trial.setting.model.calls) == len(replies):
        for turn in turns:
            own = max(replies, key=lambda reply: reply.text in turn.text)
            fidelity.check_words(trial, turn, [own])


async def disconnect(trial: Trial) -> None:
    trial.script(fallback=_SLOW)
    thread = trial.thread()
    first = await trial.send(thread, trial.opening(thread), leave_after=2)
    if first.report is None:
        trial.require_run(first)
    trial.script()
    turn = await trial.send(thread, trial.follow_up(thread, user_message(_THANKS)))
    if turn.exchange.status in _THREAD_IS_BUSY:
        trial.require_run(turn, "with the abandoned run still going, the new request")
    if failure_of(turn):
        await asyncio.sleep(_SECONDS_TO_RECOVER)  # before it is repeated
    await trial.expect_run(turn, probe.CANNOT_CONTINUE, "a new run after the client hung up")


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

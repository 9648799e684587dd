"""What a user does, as the request that a client then sends."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, Literal

from agui_check.backend_suite import payloads, tools
from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.runner import NotExercisedError, ScenarioRunner
from agui_check.base.jsontext import Json
from agui_check.driver.requests import user_message
from agui_check.driver.thread import tool_answer

Action = Callable[[ScenarioRunner], Json | bytes]
Decision = Literal["approve", "deny", "cancel"]

THANKS = "Thank you. Please answer with one word."


def greet(runner: ScenarioRunner) -> Json:
    return runner.opening()


def with_members(**members: Any) -> Action:
    return lambda runner: runner.opening(**members)


def ask_for(prompt: str) -> Action:
    """The user's own prompt comes first, since only they know what moves their agent."""
    return lambda runner: runner.opening(None if runner.setting.has_own_prompt else prompt)


def offer_tools(runner: ScenarioRunner) -> Json:
    runner.thread = runner.new_thread(tools=[*runner.setting.base.get("tools", ()), *tools.TOOLS])
    return runner.opening(tools.PROMPT)


def go_on(runner: ScenarioRunner) -> Json:
    return follow_up(runner, user_message(runner.mark(THANKS, Marked.USER)))


def answer(content: Any, error: str | None = None) -> Action:
    """A backend may pass on a tool's error in place of its content."""

    def act(runner: ScenarioRunner) -> Json:
        offered = {tool["name"] for tool in tools.TOOLS}
        calls = [c for c in runner.turns[-1].pending_calls if c["function"]["name"] in offered]
        if not calls:
            raise NotExercisedError("the agent called no frontend tool")
        is_marked = content and isinstance(content, str) and not error
        answers = [
            tool_answer(
                call["id"],
                runner.mark(content, Marked.ANSWER) if is_marked else content,
                error and runner.mark(error, Marked.ERROR),
            )
            for call in calls
        ]
        return follow_up(runner, *answers)

    return act


def decide(*decisions: Decision) -> Action:
    """One for each interrupt, in order. Without leave to approve, all are cancelled.

    That goes for a denial too: a backend may take any answer for a yes.
    """
    return lambda runner: follow_up(runner, decisions=decisions if runner.setting.approve else ())


def follow_up(
    runner: ScenarioRunner, *messages: Json, decisions: tuple[Decision, ...] = ()
) -> Json:
    """The thread's next request. It declines whatever else the last turn left open."""
    last = runner.thread.last
    assert last
    offered = {tool.get("name") for tool in (last.request or {}).get("tools", ())}
    answers = {message["toolCallId"]: message for message in messages if "toolCallId" in message}
    declined = [
        tool_answer(call["id"], "The user declined.")
        for call in last.pending_calls
        if call["function"]["name"] in offered and call["id"] not in answers
    ]
    padded = chain(decisions, repeat(decisions[-1] if decisions else "cancel"))
    resume = [
        {"interruptId": interrupt["id"]}
        | _resolution(interrupt, decision, answers, runner.setting.approval)
        for interrupt, decision in zip(last.interrupts, padded, strict=False)
    ]
    members = {"resume": resume} if resume else {}
    if runner.setting.endpoint.runtime:
        given = {message.get("toolCallId") for message in (*last.messages, *declined, *messages)}
        declined += _decisions_as_answers(last.interrupts, resume, given)
    return runner.thread.next_request(*declined, *messages, **members)


def _decisions_as_answers(
    interrupts: Sequence[Json], resume: list[Json], answered: set[Any]
) -> Iterator[Json]:
    """CopilotKit's frontend also answers a paused call itself, and its runtime counts on that."""
    for interrupt, entry in zip(interrupts, resume, strict=True):
        call_id = interrupt.get("toolCallId")
        if interrupt.get("reason") == "tool_call" and call_id and call_id not in answered:
            yield tool_answer(call_id, json.dumps(entry.get("payload", {"status": "cancelled"})))


def _resolution(interrupt: Json, decision: str, answers: dict[str, Json], approval: Any) -> Json:
    if given := answers.get(interrupt.get("toolCallId", "")):  # it waits for a frontend tool
        result = {"error": given["error"]} if "error" in given else given["content"]
        return {"status": "resolved", "payload": result}
    payload = {
        "approve": payloads.approval_of(interrupt, approval),
        "deny": payloads.stated(interrupt, yes=False),
    }.get(decision)
    return (
        {"status": "cancelled"} if payload is None else {"status": "resolved", "payload": payload}
    )

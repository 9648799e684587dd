"""Scenarios for a runtime, which can also stop a run and replay a thread."""

from agui_check.backend_suite.runner import NotExercisedError, Plan, ScenarioRunner
from agui_check.backend_suite.threads import THANKS
from agui_check.base.errors import CheckError
from agui_check.base.untrusted import quote
from agui_check.driver.requests import user_message
from agui_check.driver.thread import Thread
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.scripted_model.replies import Reply

_LONG = Reply("One, two, three. " * 20, pause=0.05)
_COUNT = "Please count from one to fifty, in words."


async def stop(runner: ScenarioRunner) -> None:
    setting, thread = runner.setting, runner.thread()
    runner.script(fallback=_LONG)
    request = runner.opening(thread, None if setting.has_own_prompt else _COUNT)
    obstacle: str | None = "the run was over before it could be stopped"

    async def press_stop() -> None:
        nonlocal obstacle
        setting.requests_sent += 1
        try:
            status, has_stopped = await setting.endpoint.stop(request["threadId"])
        except CheckError as error:
            obstacle = f"the request to stop failed: {error}"
            return
        if has_stopped:
            obstacle = None
        elif status >= 300:
            obstacle = f"the request to stop got HTTP {status}"

    first = await runner.send(thread, request, meanwhile=press_stop)
    if first.report is None:
        await runner.require_run(first, "a request")
    if not obstacle and _LONG.text.strip() in first.text:
        obstacle = "the run went on to its end, though the runtime said that it had stopped it"
    if obstacle:
        raise NotExercisedError(obstacle)
    await _go_on(runner, thread, "a new run after a stopped one")


async def reconnect(runner: ScenarioRunner) -> None:
    thread = runner.thread()
    request = runner.opening(thread)
    _, loaded = await _load(runner, request["threadId"])
    if loaded.messages:
        runner.find(probe.REPLAY_DIFFERS, "a new thread has a history", loaded.exchange, "new")
        return
    first = await runner.send(thread, request)
    await runner.require_run(first, "the first turn")
    page, reloaded = await _load(runner, request["threadId"])
    if reloaded.exchange.is_empty_replay:
        raise NotExercisedError("the replay is empty; the runtime keeps no history")
    earlier = {message["id"] for message in request["messages"]}
    answers = (m for m in reloaded.messages if m["role"] == "assistant" and m["id"] not in earlier)
    replayed = "".join(message.get("content") or "" for message in answers)
    if replayed != first.text:
        message = f"the agent said {quote(first.text)}, but the replay has {quote(replayed)}"
        runner.find(probe.REPLAY_DIFFERS, message, reloaded.exchange)
        return
    await _go_on(runner, page, "a turn with the replayed history")


async def _load(runner: ScenarioRunner, thread_id: str) -> tuple[Thread, Turn]:
    """As a page does, which knows nothing but the thread's id."""
    page = runner.thread(threadId=thread_id, messages=[])
    turn = await runner.send(page, page.next_request(), replay=True, judged=False)
    if turn.report is None:
        raise NotExercisedError(f"the request to connect got {turn.exchange.describe_refusal()}")
    if not turn.exchange.is_empty_replay:
        runner.judge(turn)
    return page, turn


async def _go_on(runner: ScenarioRunner, thread: Thread, what: str) -> None:
    runner.script()
    turn = await runner.send(thread, runner.follow_up(thread, user_message(THANKS)))
    await runner.expect_run(turn, probe.CANNOT_CONTINUE, what)


PLANS = [
    Plan(
        "reconnect", "CopilotKit: load, a turn, reload, a turn.", 4, reconnect, needs_runtime=True
    ),
    Plan("stop", "CopilotKit: stop a run, then start a new one.", 3, stop, needs_runtime=True),
]

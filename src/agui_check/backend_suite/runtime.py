"""Scenarios for a runtime, which can also stop a run and replay a thread."""

from agui_check.backend_suite import actions
from agui_check.backend_suite.plan import Plan, Step
from agui_check.backend_suite.runner import CutShortError, NotExercisedError, ScenarioRunner
from agui_check.backend_suite.threads import TWO_TURNS, later
from agui_check.base.errors import CheckError
from agui_check.base.untrusted import quote
from agui_check.driver.turn import Turn
from agui_check.rules import probe
from agui_check.scripted_model.replies import Reply

_LONG = Reply("One, two, three. " * 20, pause=0.05)
_COUNT = "Please count from one to fifty, in words."


async def _press_stop(runner: ScenarioRunner, step: Step) -> Turn:
    setting = runner.setting
    obstacle: str | None = "the run was over before it could be stopped"

    async def press() -> None:
        nonlocal obstacle
        setting.requests_sent += 1
        try:
            status, has_stopped = await setting.endpoint.stop(runner.thread.id)
        except CheckError as error:
            obstacle = f"the request to stop failed: {error}"
            return
        if has_stopped:
            obstacle = None
        elif status >= 300:
            obstacle = f"the request to stop got HTTP {status}"

    turn = await runner.send(step.user(runner), meanwhile=press)
    if turn.report:
        if not obstacle and _LONG.text.strip() in turn.text:
            obstacle = "the run went on to its end, though the runtime said that it had stopped it"
        if obstacle:
            raise NotExercisedError(obstacle)
        turn.outcome = "cancelled"  # by the user, so however the run ends is no failure
    return turn


async def _load(runner: ScenarioRunner, _: Step) -> Turn:
    """As a page does, which knows nothing but the thread's id."""
    page = runner.new_thread(threadId=runner.thread.id, messages=[])
    turn = await runner.send(page.next_request(), page, replay=True, judged=False)
    if turn.report is None:
        raise NotExercisedError(f"the request to connect got {turn.exchange.describe_refusal()}")
    if not turn.exchange.is_empty_replay:
        runner.judge(turn)
        runner.thread = page if turn.messages else runner.thread
    return turn


def _has_no_history(runner: ScenarioRunner, turn: Turn) -> None:
    if turn.messages:
        runner.find(probe.REPLAY_DIFFERS, "a new thread has a history", turn, "new")
        raise CutShortError


def _replays_the_answer(runner: ScenarioRunner, turn: Turn) -> None:
    if turn.exchange.is_empty_replay:
        raise NotExercisedError("the replay is empty; the runtime keeps no history")
    first = runner.turns[-2]
    earlier = {message["id"] for message in (first.request or {})["messages"]}
    answers = (m for m in turn.messages if m["role"] == "assistant" and m["id"] not in earlier)
    replayed = "".join(message.get("content") or "" for message in answers)
    if replayed != first.text:
        message = f"the agent said {quote(first.text)}, but the replay has {quote(replayed)}"
        runner.find(probe.REPLAY_DIFFERS, message, turn)
        raise CutShortError


PLANS = [
    Plan(
        "reconnect",
        "CopilotKit: load, a turn, reload, a turn.",
        (
            Step("loading", checks=(_has_no_history,), refusal=None, delivery=_load),
            Step("the first turn"),
            Step("reloading", checks=(_replays_the_answer,), refusal=None, delivery=_load),
            later("a turn with the replayed history", control=TWO_TURNS),
        ),
        needs_runtime=True,
    ),
    Plan(
        "stop",
        "CopilotKit: stop a run, then start a new one.",
        (
            Step("a request", actions.ask_for(_COUNT), (_LONG,), delivery=_press_stop, requests=2),
            later("a new run after a stopped one", control=TWO_TURNS),
        ),
        needs_runtime=True,
    ),
]

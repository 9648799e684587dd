"""Scenarios in which the scripted model does what real models do on a bad day."""

from collections.abc import Callable
from functools import partial

from agui_check.backend_suite import fidelity, tools
from agui_check.backend_suite.runner import NotExercisedError, Plan, ScenarioRunner, failure_of
from agui_check.driver.turn import Turn
from agui_check.rules import probe, toolcall
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import DEFAULT_REPLY, ModelCall

NEVER_CALLED = "the backend never called the scripted model"

# A combining accent, a joined emoji, a flag, and characters of two to four bytes.
_UNICODE = "Cafe\u0301 naïve 数据 \U0001f469\u200d\U0001f4bb \U0001f1f3\U0001f1f4 done."
_CONTEXT = {"description": "The user's favorite tea", "value": "lapsang-souchong"}


def _note() -> Call:
    return Call(tools.NOTE, {"text": "first of two"})


def _both() -> list[Call]:
    return [_note(), Call(tools.COLOR, {"color": "midnight blue"})]


def _cut_off() -> list[Call]:
    return [Call(tools.NOTE, '{"text": "never fini')]


async def _play(runner: ScenarioRunner, reply: Reply) -> tuple[Turn, list[ModelCall]]:
    model = runner.setting.model
    assert model
    if reply.calls:
        model.script(reply)
        offered = [*runner.setting.base.get("tools", ()), *tools.TOOLS]
        # Arguments that the script cut off are not the backend's fault.
        off = [toolcall.ARGS_NOT_JSON.id] if reply.failure else []
        turn = await runner.ask(tools.PROMPT, tools=offered, off=off)
    else:
        model.script(reply, fallback=DEFAULT_REPLY if reply.failure else reply)
        turn = await runner.ask()
    calls = [*model.calls]
    if not calls:
        await runner.require_run(
            turn, "a request with frontend tools" if reply.calls else "a request"
        )
        raise NotExercisedError(NEVER_CALLED)
    if not any(call.reply is reply for call in calls):
        raise NotExercisedError("the backend did not offer the request's tools to the model")
    return turn, calls


async def faithful(runner: ScenarioRunner, make_reply: Callable[[], Reply]) -> None:
    reply = make_reply()
    turn, calls = await _play(runner, reply)
    if failure := failure_of(turn):
        await runner.require_backend()
        rule = probe.CALLS_DIFFER if reply.calls else probe.TEXT_DIFFERS
        runner.find(
            rule, f"the model's reply was valid, but the request {failure}", turn.exchange, "failed"
        )
        return
    fidelity.check_words(runner, turn, [call.reply for call in calls])
    if reply.calls:
        fidelity.check_calls(runner, turn, reply)
    if reply.reasoning and not fidelity.shows_reasoning(turn):
        raise NotExercisedError("the backend forwards no reasoning from `reasoning_content`")


async def failing(runner: ScenarioRunner, make_reply: Callable[[], Reply]) -> None:
    reply = make_reply()
    turn, calls = await _play(runner, reply)
    if reply.failure == "length" or turn.outcome != "success":
        return
    if calls[-1].reply is not reply and DEFAULT_REPLY.text not in turn.text:
        raise NotExercisedError("the backend called the model again, but showed no new answer")
    if calls[-1].reply is reply:
        failure = "answered HTTP 500" if reply.failure == "http-500" else "dropped the connection"
        runner.find(
            probe.FAILURE_AS_SUCCESS, f"the model {failure}, and the run succeeded", turn.exchange
        )


async def grounding(runner: ScenarioRunner) -> None:
    turn = await runner.ask(context=[*runner.setting.base.get("context", ()), _CONTEXT])
    await runner.require_run(turn, "a request with context")
    if runner.setting.model and not runner.setting.model.calls:
        raise NotExercisedError(NEVER_CALLED)
    fidelity.check_prompt(runner, turn, _CONTEXT["value"], "the request's context")
    fidelity.check_usage(runner, turn)


def _plan(name: str, summary: str, make_reply: Callable[[], Reply]) -> Plan:
    run = failing if make_reply().failure else faithful
    return Plan(f"model-{name}", summary, 1, partial(run, make_reply=make_reply), needs_model=True)


PLANS = [
    _plan(
        "unicode", "Text that is split inside characters.", lambda: Reply(_UNICODE, delta_length=1)
    ),
    _plan("reasoning", "Reasoning, then text.", lambda: Reply("It is four.", "Two and two, hmm.")),
    _plan(
        "text-then-call", "Text, then a tool call.", lambda: Reply("One moment.", calls=[_note()])
    ),
    _plan(
        "call-then-text",
        "A tool call, then text.",
        lambda: Reply("One moment.", calls=[_note()], calls_first=True),
    ),
    _plan("parallel-calls", "Two calls, one after the other.", lambda: Reply(calls=_both())),
    _plan(
        "interleaved-calls",
        "Two calls whose arguments alternate.",
        lambda: Reply(calls=_both(), interleaved=True),
    ),
    _plan("no-arguments", "A call with no arguments.", lambda: Reply(calls=[Call(tools.PING)])),
    _plan(
        "cut-off-arguments",
        "Tokens run out inside arguments.",
        lambda: Reply(calls=_cut_off(), failure="length"),
    ),
    _plan("http-500", "The model answers HTTP 500.", lambda: Reply(failure="http-500")),
    _plan(
        "drop-in-text",
        "The connection drops inside text.",
        lambda: Reply("This sentence is never", failure="drop"),
    ),
    _plan(
        "drop-in-arguments",
        "The connection drops inside arguments.",
        lambda: Reply(calls=_cut_off(), failure="drop"),
    ),
    Plan("model-context", "Context goes in, and usage comes out.", 1, grounding, needs_model=True),
]

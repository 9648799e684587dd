"""Scenarios in which the scripted model does what real models do on a bad day."""

from agui_check.backend_suite import actions, fidelity, tools
from agui_check.backend_suite.markers import Marked
from agui_check.backend_suite.plan import Check, Plan, Step
from agui_check.backend_suite.runner import ScenarioRunner
from agui_check.base.jsontext import Json
from agui_check.rules import probe, toolcall
from agui_check.scripted_model.replies import Call, Reply

# A combining accent, a joined emoji, a flag, and characters of two to four bytes.
_UNICODE = "Cafe\u0301 naïve 数据 \U0001f469\u200d\U0001f4bb \U0001f1f3\U0001f1f4 done."
_ONE_CALL = tools.TWO_CALLS[:1]
_CUT_OFF = [Call(tools.NOTE, '{"text": "never fini')]
WITH_TOOLS = Step("a request with frontend tools", actions.offer_tools)


def _faithful(name: str, summary: str, reply: Reply) -> Plan:
    step = Step(
        "the model's reply was valid, but the request",
        actions.offer_tools if reply.calls else actions.greet,
        (reply,),
        needs=(fidelity.was_played,),
        checks=(fidelity.check_words, fidelity.check_calls, fidelity.was_shown_in_full),
        refusal=probe.CALLS_DIFFER if reply.calls else probe.TEXT_DIFFERS,
        cause="failed",
        control=(WITH_TOOLS,) if reply.calls else (),
    )
    return Plan(f"model-{name}", summary, (step,), needs_model=True)


def _failing(name: str, summary: str, reply: Reply, check: Check = fidelity.check_failure) -> Plan:
    step = Step(
        WITH_TOOLS.what if reply.calls else "a request",
        actions.offer_tools if reply.calls else actions.greet,
        (reply,),
        needs=(fidelity.was_played,),
        checks=(check,),
        provokes=(toolcall.ARGS_NOT_JSON,) if reply.calls else (),
    )
    may_pass = reply.failure != "length"
    return Plan(f"model-{name}", summary, (step,), needs_model=True, invites_retry=may_pass)


def _with_context(runner: ScenarioRunner) -> Json:
    value = runner.mark("lapsang-souchong", Marked.CONTEXT)
    entry = {"description": "The user's favorite tea", "value": value}
    return runner.opening(context=[*runner.setting.base.get("context", ()), entry])


PLANS = [
    _faithful("unicode", "Text that is split inside characters.", Reply(_UNICODE, delta_length=1)),
    _faithful("reasoning", "Reasoning, then text.", Reply("It is four.", "Two and two, hmm.")),
    _faithful("text-then-call", "Text, then a tool call.", Reply("One moment.", calls=_ONE_CALL)),
    _faithful(
        "call-then-text",
        "A tool call, then text.",
        Reply("One moment.", calls=_ONE_CALL, calls_first=True),
    ),
    _faithful("parallel-calls", "Two calls, one after the other.", Reply(calls=tools.TWO_CALLS)),
    _faithful(
        "interleaved-calls",
        "Two calls whose arguments alternate.",
        Reply(calls=tools.TWO_CALLS, interleaved=True),
    ),
    _faithful("no-arguments", "A call with no arguments.", Reply(calls=[Call(tools.PING)])),
    _failing(
        "cut-off-arguments",
        "Tokens run out inside arguments.",
        Reply(calls=_CUT_OFF, failure="length"),
        fidelity.check_cut_off,
    ),
    _failing("http-500", "The model answers HTTP 500.", Reply(failure="http-500")),
    _failing(
        "drop-in-text",
        "The connection drops inside text.",
        Reply("This sentence is never", failure="drop"),
    ),
    _failing(
        "drop-in-arguments",
        "The connection drops inside arguments.",
        Reply(calls=_CUT_OFF, failure="drop"),
    ),
    Plan(
        "model-context",
        "Context goes in, and usage comes out.",
        (
            Step(
                "a request with context",
                _with_context,
                needs=(fidelity.was_played,),
                checks=(fidelity.check_usage,),
            ),
        ),
        needs_model=True,
    ),
]

"""How a run ended, as the client reports it."""

from agui_check.client_suite.checks import FAILURES, TEXT, ends
from agui_check.client_suite.plan import REPLY, Plan, Point, subagent
from agui_check.rules import client as rules
from agui_check.rules.examples import FAILED, finished, run, started, stream

_FAILS = ends("error", "rejected")
_USAGE = [{"provider": "acme", "model": "a1", "outputTokens": 5}]
_UNFINISHED = started(), *REPLY[:2]

PLANS = (
    Plan(
        "success",
        "The success outcome, with a result and some token counts",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(finished(outcome={"type": "success"}, result=7, usage=_USAGE))),
        (ends("success"),),
    ),
    Plan(
        "cancelled",
        "The cancelled outcome",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(finished(outcome={"type": "cancelled"}))),
        (ends("cancelled"), TEXT),
    ),
    Plan(
        "run-error",
        "A run that ends in RUN_ERROR",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(FAILED)),
        (ends("error"),),
    ),
    Plan(
        "run-error-keeps-messages",
        "A whole message, and then RUN_ERROR",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(FAILED)),
        (TEXT.as_warning(),),
    ),
    Plan(
        "run-error-first",
        "RUN_ERROR as the only event",
        rules.WRONG_OUTCOME,
        stream(Point(FAILED)),
        (ends("error"),),
    ),
    Plan(
        "run-error-while-open",
        "RUN_ERROR while a message and a subagent are open",
        rules.WRONG_OUTCOME,
        stream(*_UNFINISHED, subagent("STARTED"), Point(FAILED)),
        (ends("error"),),
    ),
    Plan(
        "run-error-late",
        "RUN_ERROR after RUN_FINISHED",
        rules.WRONG_OUTCOME,
        stream(started(), *REPLY, finished(), Point(FAILED)),
        (ends("error"),),
    ),
    Plan(
        "http-error",
        "HTTP 422 with a JSON body",
        rules.WRONG_OUTCOME,
        stream('{"detail":"refused"}', content_type="application/json"),
        (_FAILS,),
        status=422,
    ),
    Plan(
        "truncated",
        "A response that ends in mid-message",
        rules.TRUNCATION_IGNORED,
        stream(*_UNFINISHED),
        (ends(*FAILURES),),
    ),
    Plan(
        "truncated-after-message",
        "A response that ends after a whole message, without RUN_FINISHED",
        rules.TRUNCATION_IGNORED,
        stream(started(), *REPLY[:2], Point(REPLY[2])),
        (ends(*FAILURES),),
        builds_on=("truncated",),
    ),
    Plan(
        "connection-lost",
        "A connection that drops in mid-message",
        rules.TRUNCATION_IGNORED,
        stream(*_UNFINISHED, 0.05, ending="reset"),
        (ends(*FAILURES),),
    ),
)

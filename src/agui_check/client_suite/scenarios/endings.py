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
        "cancelled",
        "The cancelled outcome, with some token counts",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(finished(outcome={"type": "cancelled"}, usage=_USAGE))),
        (ends("cancelled"), TEXT.as_warning()),
    ),
    Plan(
        "run-error",
        "A whole message, and then RUN_ERROR",
        rules.WRONG_OUTCOME,
        run(*REPLY, end=Point(FAILED)),
        (ends("error"), TEXT.as_warning()),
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
        (_FAILS,),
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
        "A response that ends after a whole message, without RUN_FINISHED",
        rules.TRUNCATION_IGNORED,
        stream(started(), *REPLY[:2], Point(REPLY[2])),
        (ends(*FAILURES),),
    ),
    Plan(
        "connection-lost",
        "A connection that drops in mid-message",
        rules.TRUNCATION_IGNORED,
        stream(*_UNFINISHED, 0.05, ending="reset"),
        (ends(*FAILURES),),
    ),
)

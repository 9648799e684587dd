"""Going on with a thread: answering calls, and resuming."""

from agui_check.client_suite.checks import ANSWERS, CALLS, PATIENCE, RESUMES, STATE, TEXT, ends
from agui_check.client_suite.plan import (
    LAST_WORDS,
    REPLY,
    Plan,
    Point,
    answer,
    ask,
    op,
    patch,
    state,
)
from agui_check.client_suite.visit import ECHO
from agui_check.rules import client as rules
from agui_check.rules.examples import Event, finished, interrupted, pending, run, tool

_HELD_BACK = 0.3  # seconds


def _echo(id: str, word: str) -> tuple[Event, ...]:
    return ask(id, f'{{"word":"{word}"}}', toolCallName=ECHO, parentMessageId="m0")


PLANS = (
    Plan(
        "frontend-tool",
        "A call of the frontend tool, which the outcome lists",
        rules.WRONG_ANSWERS,
        run(*_echo("c1", "oolong"), end=Point(pending("c1"))),
        (ANSWERS, CALLS),
    ),
    Plan(
        "frontend-tool-unlisted",
        "A call of the frontend tool, and no pendingToolCallIds",
        rules.WRONG_ANSWERS,
        run(*_echo("c1", "oolong"), end=Point(finished())),
        (ANSWERS,),
        builds_on=("frontend-tool",),
    ),
    Plan(
        "frontend-tools",
        "Two calls of the frontend tool, beside one that the backend answers",
        rules.WRONG_ANSWERS,
        run(
            *ask(parentMessageId="m0"),
            *_echo("c2", "oolong"),
            *_echo("c3", "sencha"),
            answer(),
            end=Point(pending("c2", "c3")),
        ),
        (ANSWERS,),
        builds_on=("frontend-tool",),
    ),
    Plan(
        "frontend-tool-slow",
        "A call of the frontend tool whose last arguments and end are held back",
        rules.WRONG_ANSWERS,
        run(
            tool("START", toolCallName=ECHO, parentMessageId="m0"),
            Point(tool("ARGS", delta='{"word":"oolong"')),
            _HELD_BACK,
            tool("ARGS", delta=',"other":"sencha"}'),
            _HELD_BACK,
            tool("END"),
            end=pending("c1"),
        ),
        (PATIENCE, ANSWERS),
        builds_on=("frontend-tool", "parallel-calls"),
    ),
    Plan(
        "interrupt",
        "A run that ends with an interrupt",
        rules.WRONG_RESUME,
        run(*REPLY, end=Point(interrupted({"message": "Order it?"}))),
        (RESUMES, TEXT, ends("interrupt").under(rules.WRONG_OUTCOME)),
    ),
    Plan(
        "interrupts",
        "Two interrupts at once, and a third when the run is resumed",
        rules.WRONG_RESUME,
        run(*REPLY, end=Point(interrupted({}, {"id": "i2"}))),
        (RESUMES,),
        later=(run(*LAST_WORDS, end=interrupted({"id": "i3"})),),
        builds_on=("interrupt",),
    ),
    Plan(
        "state-across-runs",
        "A snapshot before an interrupt, and a patch after it",
        rules.WRONG_STATE,
        run(state({"items": ["tea"]}), *REPLY, end=interrupted({})),
        (RESUMES.under(rules.WRONG_RESUME), STATE, TEXT.under(rules.WRONG_MESSAGES)),
        later=(run(patch(op("add", "/ordered", True)), *LAST_WORDS),),
        builds_on=("interrupt",),
    ),
)

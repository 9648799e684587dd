"""Subagents: attribution, interleaving, and the run's one state."""

from agui_check.client_suite.checks import OWNERS, STATE, TEXT
from agui_check.client_suite.plan import LAST_WORDS, Plan, Point, op, patch, say, state, subagent
from agui_check.rules import client as rules
from agui_check.rules.examples import Event, event, run


def _by(id: str, *events: Event) -> list[Event]:
    return [each | {"subagentRunId": id} for each in events]


def _chunk(id: str, **fields: str) -> Event:
    return event("TEXT_MESSAGE_CHUNK", subagentRunId=id, **fields)


_GREEN = _by("s1", *say("Green ", "tea."))
_BLACK = _by("s2", *say("Black ", "coffee.", id="m2"))
_FOUND = say("Found it.")
_BOTH = subagent("STARTED"), subagent("STARTED", "s2")

PLANS = (
    Plan(
        "subagent",
        "A subagent's message, and then the agent's",
        rules.WRONG_SUBAGENTS,
        run(Point(subagent("STARTED")), *_by("s1", *_FOUND), subagent("FINISHED"), *LAST_WORDS),
        (TEXT, OWNERS),
    ),
    Plan(
        "subagent-unannounced",
        "A message of a subagent that was never announced, with a tag on its start alone",
        rules.WRONG_SUBAGENTS,
        run(Point(*_by("s1", _FOUND[0])), *_FOUND[1:], *LAST_WORDS),
        (TEXT, OWNERS),
        builds_on=("subagent",),
    ),
    Plan(
        "subagents-interleaved",
        "Two subagents at once, of which one fails while the other's message is open",
        rules.WRONG_SUBAGENTS,
        run(
            *_BOTH,
            *(_GREEN[0], _BLACK[0], _GREEN[1], _BLACK[1], *_GREEN[2:]),
            Point(subagent("ERROR", message="Out of budget")),
            *_BLACK[2:],
            subagent("FINISHED", "s2"),
        ),
        (TEXT, OWNERS),
        builds_on=("interleaved-messages",),
    ),
    Plan(
        "subagent-chunks",
        "Two subagents' chunks without ids, of which one goes on after the other finishes",
        rules.WRONG_SUBAGENTS,
        run(
            *_BOTH,
            _chunk("s1", messageId="m1", delta="Green "),
            _chunk("s2", messageId="m2", delta="Black "),
            Point(_chunk("s1", delta="tea.")),
            subagent("FINISHED"),
            _chunk("s2", delta="coffee."),
            subagent("FINISHED", "s2"),
        ),
        builds_on=("chunk-continuations", "interleaved-messages"),
    ),
    Plan(
        "subagent-state",
        "A subagent's snapshot and patch",
        rules.WRONG_STATE,
        run(
            subagent("STARTED"),
            state({"found": 1}, subagentRunId="s1"),
            patch(op("add", "/sure", True), subagentRunId="s1"),
            subagent("FINISHED"),
            *LAST_WORDS,
        ),
        (STATE,),
    ),
)

"""Material from a later version of the protocol, and from an earlier one."""

from agui_check.client_suite.checks import REASONING, STATE, TEXT, ends, lacks
from agui_check.client_suite.plan import (
    LAST_WORDS,
    REPLY,
    Plan,
    Point,
    answer,
    ask,
    op,
    patch,
    said,
    snapshot,
    state,
)
from agui_check.rules import client as rules
from agui_check.rules.examples import event, finished, run, started, stream

_NEWER = {"fromALaterVersion": {"x": 1}}
_PARTS = [{"type": "hologram", "depth": 3}, {"type": "text", "text": "One hit."}]

PLANS = (
    Plan(
        "unknown-event",
        "An event of an unknown type, within a message",
        rules.TRIPS_ON_UNKNOWN,
        run(REPLY[0], Point(event("TEXT_MESSAGE_HINT", messageId="m1", delta="?")), *REPLY[1:]),
    ),
    Plan(
        "unknown-property",
        "A backend of version 1.99, with an unknown property on each event",
        rules.TRIPS_ON_UNKNOWN,
        stream(*(e | _NEWER for e in (started(protocolVersion="1.99"), *REPLY, finished()))),
        (TEXT, lacks("fromALaterVersion")),
    ),
    Plan(
        "unknown-member",
        "An unknown member on a message of a snapshot",
        rules.TRIPS_ON_UNKNOWN,
        run(snapshot(said("m1", "We have green tea.") | _NEWER), *LAST_WORDS),
        (TEXT, lacks("fromALaterVersion")),
    ),
    Plan(
        "unknown-part",
        "A result with a part of an unknown kind",
        rules.TRIPS_ON_UNKNOWN,
        run(*ask(), Point(answer(content=_PARTS)), *REPLY),
        (TEXT, lacks("hologram")),
        builds_on=("result-parts",),
    ),
    Plan(
        "unknown-operation",
        "A patch with an unknown operation, which is dropped from it",
        rules.TRIPS_ON_UNKNOWN,
        run(state({"n": 1}), patch(op("increment", "/n", 1), op("add", "/done", True)), *REPLY),
        (TEXT, STATE),
    ),
    Plan(
        "unknown-outcome",
        "An unknown outcome, which reads as success",
        rules.TRIPS_ON_UNKNOWN,
        run(*REPLY, end=Point(finished(outcome={"type": "postponed"}))),
        (ends("success"),),
    ),
    Plan(
        "retired-thinking",
        "Reasoning in the retired THINKING_* events",
        rules.TRIPS_ON_UNKNOWN,
        run(
            event("THINKING_START"),
            event("THINKING_TEXT_MESSAGE_START"),
            Point(event("THINKING_TEXT_MESSAGE_CONTENT", delta="They want tea.")),
            event("THINKING_TEXT_MESSAGE_END"),
            event("THINKING_END"),
            *REPLY,
        ),
        (TEXT, REASONING.under(rules.RETIRED_DROPPED)),
        builds_on=("reasoning",),
    ),
)

"""Reading the wire: SSE in each legal form, and protobuf."""

from dataclasses import replace

from agui_check.client_suite import framing
from agui_check.client_suite.checks import CALLS, RESULTS, STATE, TEXT, ends
from agui_check.client_suite.framing import PROTOBUF, SSE, Framing, sse
from agui_check.client_suite.plan import REPLY, Plan, Point, answer, ask, op, patch, say, state
from agui_check.client_suite.scenarios.violations import REJECTS
from agui_check.rules import client as rules
from agui_check.rules.examples import Example, finished, run

_USUAL = run(*REPLY)
_FOREIGN = run(*say("Th\u00e9 \u8336 \U0001f375"))
_FIELD_500 = b"\x00\x00\x00\x03\xa2\x1f\x00"  # a frame whose envelope holds that field alone


def _of_sse(name: str, summary: str, how: Framing, example: Example = _USUAL) -> Plan:
    return Plan(name, summary, rules.MISREADS_SSE, example, framing=how)


def _of_protobuf(name: str, summary: str, example: Example, how: Framing = PROTOBUF) -> Plan:
    return Plan(
        name, summary, rules.MISREADS_PROTOBUF, example, framing=how, builds_on=("protobuf",)
    )


PLANS = (
    _of_sse(
        "sse-fields",
        "The same event:, id: and retry: on each event",
        Framing(sse(b"event: update\nid: 1\ndata: %s\nretry: 9000\n\n")),
    ),
    _of_sse(
        "sse-comments",
        "Comments between events and within them",
        Framing(sse(b": ping\n\n: data: {}\ndata: %s\n:\n\n\n")),
    ),
    _of_sse(
        "sse-multi-line", "Each event over several data: lines", Framing(framing.over_several_lines)
    ),
    _of_sse(
        "sse-odd-text",
        "Text that holds data:, and characters that only Unicode takes for line ends",
        SSE,
        run(*say("a\u2028b\u2029c\u0085d\n\ndata: [DONE]\n\ne")),
    ),
    _of_sse(
        "sse-joined",
        "All events in one write, with no space after data: and a charset in the Content-Type",
        Framing(sse(b"data:%s\n\n"), "text/event-stream; charset=utf-8", is_joined=True),
    ),
    _of_sse(
        "sse-split",
        "Writes that end within a field name, a character and a blank line",
        replace(SSE, cuts=framing.awkward_cuts),
        _FOREIGN,
    ),
    _of_sse("sse-large-event", "An event of 300 kB", SSE, run(*say("Tea, " * 60_000 + "please."))),
    _of_protobuf("protobuf", "A reply in protobuf", _USUAL),
    replace(
        _of_protobuf(
            "protobuf-joined",
            "A call, state and text in protobuf, all in one write",
            run(
                *ask(),
                answer(),
                state({"a": [1, None]}),
                patch(op("add", "/b", {"c": True})),
                *REPLY,
            ),
            replace(PROTOBUF, is_joined=True),
        ),
        checks=(TEXT, CALLS, RESULTS, STATE),
    ),
    _of_protobuf(
        "protobuf-split",
        "Writes that end within a length and within a frame",
        _FOREIGN,
        replace(PROTOBUF, cuts=framing.awkward_cuts),
    ),
    _of_protobuf("protobuf-unknown-frame", "A frame of an unknown kind", run(_FIELD_500, *REPLY)),
    replace(
        _of_protobuf(
            "protobuf-unknown-outcome",
            "An unknown outcome in protobuf",
            run(*REPLY, end=Point(finished(outcome={"type": "postponed"}))),
        ),
        checks=(ends("success"),),
        builds_on=("protobuf", "unknown-outcome"),
    ),
    replace(
        _of_protobuf(
            "protobuf-violation",
            "Content for a message that is not open, in protobuf",
            run(Point(REPLY[1])),
        ),
        rule=rules.ACCEPTS_VIOLATION,
        checks=(REJECTS,),
        builds_on=("protobuf", "content-without-start"),
    ),
)

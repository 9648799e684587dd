"""Sequences that the rules' own examples do not cover."""

import pytest
from support.streams import findings, in_run, rules_of, sse

from agui_check import check
from agui_check.rules.examples import (
    CALLER,
    FAILED,
    FRONTEND_TOOLS,
    call,
    event,
    finished,
    interrupted,
    message,
    pending,
    request,
    result,
    started,
    text,
    tool,
)

V1 = {"protocolVersion": "1.0"}
CUSTOM = event("CUSTOM", name="a.b", value=None)
NEXT = event("TEXT_MESSAGE_CHUNK", delta="x")
SCAN = {"messageId": "a", "activityType": "scan"}
ANSWER = {"id": "t", "role": "tool", "toolCallId": "c1", "content": "x"}
STEP = {"stepName": "s"}


def snapshot(value):
    return event("STATE_SNAPSHOT", snapshot=value)


def delta(*operations):
    keys = "op", "path", "value"
    return event("STATE_DELTA", delta=[dict(zip(keys, op, strict=False)) for op in operations])


def restated(*messages):
    return event("MESSAGES_SNAPSHOT", messages=[{"content": "x"} | m for m in messages])


CASES = {
    "two ends without their ids": (
        in_run(*[e for id in "ab" for e in (text("START", id), event("TEXT_MESSAGE_END"))]),
        "504 504",
    ),
    "a near miss is taken as meant": (in_run(text("STARTED"), *message()[1:]), "503"),
    "a pair split over a reopening": (
        in_run(text("CHUNK", delta="\ud83d"), CUSTOM, text("CHUNK", delta="\ude42")),
        "104",
    ),
    "an unknown op leaves the state unknown": (
        in_run(snapshot({}), delta(("append", "/a", {})), delta(("add", "/a/b", 1))),
        "303",
    ),
    "an unknown outcome is no success": (
        in_run(*call(), end=finished(outcome={"type": "paused"})),
        "510",
    ),
    "a bad pointer is not the root": (
        in_run(
            event("ACTIVITY_SNAPSHOT", content={}, **SCAN),
            event("ACTIVITY_DELTA", patch=[{"op": "add", "path": "a", "value": 1}], **SCAN),
        ),
        "504",
    ),
    "numbers are doubles": (in_run(snapshot([2**53 + 1]), delta(("test", "/0", 2**53))), ""),
    "echoed tools are for one run": (
        sse(
            started(input=request(tools=FRONTEND_TOOLS)),
            finished(),
            started(runId="r2"),
            *call(),
            result(),
            FAILED,
        ),
        "",
    ),
    "an echoed answer counts": (
        sse(started(input=request(CALLER, ANSWER)), result(), FAILED),
        "214",
    ),
    "arguments too deep to parse": (in_run(*call("[" * 100_000), result()), ""),
    "an orphan delta opens its message": (
        in_run(*[text("CONTENT", delta="a")] * 400, text("END")),
        "101",
    ),
    "content after the end is not also unterminated": (
        in_run(*message(), text("CONTENT", delta="a")),
        "101",
    ),
    "a doubled start may have a doubled end": (
        in_run(text("START"), *message(), text("END")),
        "106",
    ),
    "a bad field does not stop an opener": (in_run(*message(role="robot")), "504"),
    "an opener without its id": (in_run(event("TEXT_MESSAGE_START"), *message()[1:]), "504"),
    "an end without its id": (in_run(text("START"), event("TEXT_MESSAGE_END")), "504"),
    "a finish without its ids": (in_run(end=event("RUN_FINISHED", threadId="t1")), "504"),
    "a late RUN_STARTED": (sse(CUSTOM, started(), finished()), "001"),
    "a nested run": (in_run(started(runId="r2"), finished(runId="r2"), *message()), "002"),
    "a run that lacks its start": (in_run() + sse(*message(), finished()), "004"),
    "one late error in 1.0": (in_run() + sse(FAILED), ""),
    "two late errors": (in_run() + sse(FAILED, FAILED), "004"),
    "a late error in 0.x": (in_run(version=None) + sse(FAILED), "005"),
    "RUN_ERROR ends what is open": (
        in_run(text("START"), tool("CHUNK", toolCallName="f", delta="{"), end=FAILED),
        "",
    ),
    "truncation names what is open": (sse(started(), text("START")), "003 103"),
    "open items do not cross runs": (
        in_run(text("START"), end=FAILED) + sse(started(runId="r2"), text("END"), FAILED),
        "102",
    ),
    "calls do": (
        in_run(*call(), end=pending("c1")) + sse(started(runId="r2"), result(), FAILED),
        "",
    ),
    "each run has its own edition": (
        in_run(*message(), *message())
        + sse(started(runId="r2"), text("START", "b"), text("CONTENT", "b", delta=""), FAILED),
        "104 105",
    ),
    "a new thread starts afresh": (
        in_run(*message()) + sse(started(threadId="t2"), *message(role="user"), FAILED),
        "012",
    ),
    "steps are kept by owner": (
        in_run(event("STEP_STARTED", **STEP), event("STEP_FINISHED", **STEP, subagentRunId="a")),
        "006",
    ),
    "arguments after an early end": (in_run(*call("{"), tool("ARGS", delta="}"), result()), "201"),
    "arguments completed by reopening": (in_run(*call("{"), *call("}"), result()), ""),
    "arguments with a split emoji": (
        in_run(*call('"\ud83d')[:2], *call('\ude42"')[1:], result()),
        "",
    ),
    "arguments with NaN": (in_run(*call('{"a":NaN}'), result()), "204"),
    "half a pair": (
        in_run(
            text("START"), text("CONTENT", delta="\ud83d"), text("CONTENT", delta="a"), text("END")
        ),
        "513",
    ),
    "RAW ends no chunk stream": (in_run(text("CHUNK"), event("RAW", event=None), NEXT), ""),
    "CUSTOM ends only its own lane": (
        in_run(text("CHUNK"), CUSTOM | {"subagentRunId": "a"}, NEXT),
        "",
    ),
    "chunks with no id at all": (in_run(NEXT, NEXT, NEXT), "701"),
    "an explicit end for chunks": (in_run(text("CHUNK"), text("END")), "704"),
    "a chunk in another's stream": (
        in_run(text("CHUNK", subagentRunId="a"), text("CHUNK", subagentRunId="b")),
        "606",
    ),
    "an untagged continuation": (in_run(*message(subagentRunId="a")), ""),
    "nothing inside a payload counts": (in_run(CUSTOM | {"rawEvent": text("START")}), ""),
    "a failed patch is atomic": (
        in_run(
            snapshot({"a": 1}), delta(("remove", "/a"), ("remove", "/b")), delta(("test", "/a", 1))
        ),
        "302",
    ),
    "its consequences are quiet": (
        in_run(
            snapshot({}),
            delta(("add", "/l/-", 1)),
            delta(("add", "/l/-", 2)),
            delta(("remove", "/l/0")),
        ),
        "302",
    ),
    "an unrelated failure is not": (
        in_run(snapshot({}), delta(("remove", "/a")), delta(("remove", "/b"))),
        "302 302",
    ),
    "nor one after a snapshot": (in_run(*[snapshot({}), delta(("remove", "/a"))] * 2), "302 302"),
    "a malformed patch has consequences too": (
        in_run(snapshot({}), delta(("add", "a", {})), delta(("add", "/a/b", 1))),
        "303",
    ),
    "true is not 1": (in_run(snapshot({"a": 1}), delta(("test", "/a", True))), "302"),
    "state carries over": (
        in_run(snapshot({})) + sse(started(runId="r2"), delta(("remove", "/a")), FAILED),
        "302",
    ),
    "an echoed input is the base": (
        sse(started(input=request()), delta(("remove", "/a")), FAILED),
        "302",
    ),
    "a snapshot spares reasoning": (
        in_run(event("REASONING_MESSAGE_CHUNK", messageId="r"), restated()),
        "",
    ),
    "a snapshot makes calls known": (
        in_run(
            restated(
                {
                    "id": "m",
                    "role": "assistant",
                    "toolCalls": [
                        {"id": "c1", "type": "function", "function": {"name": "f", "arguments": ""}}
                    ],
                }
            ),
            result(),
        ),
        "",
    ),
    "a newer version's additions": (
        in_run(event("FUTURE"), CUSTOM | {"extra": 1}, version="1.1"),
        "019 503 510",
    ),
    "only unknown events": (sse(event("META")), "503 009"),
    "THINKING is held to the reasoning rules": (
        in_run(event("THINKING_TEXT_MESSAGE_CONTENT", delta="a"), version=None),
        "511 401",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_sequence(name):
    body, expected = CASES[name]
    assert rules_of(body) == [f"AGUI{number}" for number in expected.split()]


def test_severity_that_depends_on_evidence():
    def severities(body, sent=None):
        return [found.severity for found in findings(body, sent)]

    assert severities(in_run(result())) == ["info"]
    assert severities(in_run(result()), request()) == ["warning"]
    assert severities(in_run(event("FUTURE"), version="1.1")) == ["info", "info"]
    assert severities(in_run(*call(), end=interrupted({})), request(tools=FRONTEND_TOOLS)) == [
        "info"
    ]


def test_only_the_last_run_echoes_the_request():
    replayed = sse(started(runId="old", **V1), finished(runId="old"))
    assert rules_of(replayed + in_run(), request()) == []
    assert rules_of(in_run() + replayed, request()) == ["AGUI012"]
    assert rules_of(sse(started(runId=""), FAILED), request()) == ["AGUI012"]
    assert rules_of(sse(event("RUN_STARTED", threadId="t1"), finished()), request()) == ["AGUI504"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (in_run(*call('{"a":1}{"a":1}'), result()), "sent twice"),
        (in_run(*call("{'a': None}"), result()), "Python repr"),
        (in_run(*call('{"a":"b'), result()), "cut off"),
        (in_run(text("CHUNK"), CUSTOM, NEXT), "CUSTOM ended the chunks of 'm1'"),
        (in_run(snapshot({"a/b": 1}), delta(("remove", "/a/b"))), "~1"),
        (in_run(*message(), restated({"id": "db", "role": "assistant"})), "new id 'db'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_message_names_the_cause(body, cause):
    (found,) = findings(body)
    assert cause in found.message


def test_patches_on_an_unknown_state_are_listed_as_skipped():
    report = check(in_run(delta(("remove", "/a"))))
    assert report.ok
    assert "AGUI302" in [entry.rule for entry in report.skipped]


def test_the_callers_objects_are_left_alone():
    sent, events = request(state={"l": []}), [started(), delta(("add", "/l/-", 1)), finished()]
    assert check(events, sent).ok
    assert sent["state"] == {"l": []}

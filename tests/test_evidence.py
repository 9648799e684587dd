"""What the request, earlier turns and replayed runs do and do not show."""

import httpx2
import pytest
from support.streams import findings, in_run, sse

from agui_check import Checker, check
from agui_check.rules.examples import (
    CALLER,
    FAILED,
    FRONTEND_TOOLS,
    call,
    event,
    finished,
    message,
    request,
    result,
    started,
)

USER = {"id": "u1", "role": "user", "content": "Hi"}
REPLY = {"id": "a1", "role": "assistant", "content": "Yes?"}
EARLIER = {"runId": "r0"}
PATCH = event("ACTIVITY_DELTA", messageId="x", activityType="scan", patch=[])


def found(source, sent=None):
    return [(each.rule, each.severity) for each in findings(source, sent)]


@pytest.mark.parametrize(
    ("steps", "sent", "severity"),
    [
        ([result(), *message()], None, "info"),
        ([result()], None, "error"),
        ([*message(), result()], None, "error"),
        ([result(), *message()], request(), "error"),
    ],
)
def test_a_result_that_opens_a_run_may_be_a_resume(steps, sent, severity):
    (only,) = findings(in_run(*steps, version=None), sent)
    assert (only.rule, only.severity, only.event_type) == ("AGUI207", severity, "TOOL_CALL_RESULT")


def test_a_patch_may_be_for_an_activity_of_a_turn_that_was_not_seen():
    assert found(in_run(PATCH), request(USER, REPLY)) == [("AGUI306", "info")]
    (seen,) = found(in_run(PATCH), request(USER))
    first = Checker(request(USER, **EARLIER))
    first.finish()
    second = Checker(request(USER, REPLY), previous=first.memory())
    assert [(d.rule, d.severity) for d in second.feed_bytes(in_run(PATCH))] == [seen]
    assert seen[1] != "info"


def test_a_late_error_after_a_replayed_run():
    replayed = sse(started(protocolVersion="1.0", **EARLIER), finished(**EARLIER))
    assert found(replayed + sse(FAILED), request()) == []
    assert found(replayed, request()) == [("AGUI012", "error")]


@pytest.mark.parametrize(
    ("echo", "then", "rules"),
    [
        ({}, in_run(), []),
        ({"input": request(**EARLIER)}, in_run(), []),
        ({"input": request(tools=FRONTEND_TOOLS, **EARLIER)}, b"", ["AGUI012", "AGUI210"]),
        ({}, b"", ["AGUI012", "AGUI210"]),
    ],
)
def test_the_requests_tools_hold_for_the_last_run(echo, then, rules):
    earlier = sse(started(**EARLIER, **echo), *call(), result(), finished(**EARLIER))
    sent = request(tools=FRONTEND_TOOLS, protocolVersion="1.0")
    assert [rule for rule, _ in found(earlier + then, sent)] == rules


@pytest.mark.parametrize(("owner", "rules"), [("s1", ["AGUI208"]), ("s2", ["AGUI208", "AGUI608"])])
def test_a_parent_that_opens_after_its_call(owner, rules):
    steps = *call(parentMessageId="m1", subagentRunId="s1"), result(), *message(subagentRunId=owner)
    assert [rule for rule, _ in found(in_run(*steps))] == rules


def test_the_last_event_needs_its_blank_line_only_on_the_wire():
    response = httpx2.Response(
        200, content=in_run()[:-1], headers={"content-type": "text/event-stream"}
    )
    assert (found(response), found(in_run()[:-1])) == ([("AGUI501", "error")], [])


def test_a_result_that_takes_the_id_of_its_calls_message(witness):
    clashing = in_run(*call(), result("c1"))
    assert [held["id"] for held in witness.replay(clashing, results=True).held["messages"]] == [
        "c1",
        "c1",
    ]
    assert found(clashing) == [("AGUI108", "error")]
    assert found(in_run(*message(), *call(parentMessageId="m1"), result("c1"))) == []


def test_a_backend_is_not_told_to_list_its_own_call():
    def advice(sent):
        sent |= {"protocolVersion": "1.0"}
        return next(d.help for d in findings(in_run(*call()), sent) if d.rule == "AGUI212")

    assert "pendingToolCallIds" not in advice(request())
    assert "TOOL_CALL_RESULT" not in advice(request(tools=FRONTEND_TOOLS))


def test_a_result_in_a_snapshot_finishes_its_call():
    answer = {"id": "m2", "role": "tool", "toolCallId": "c1", "content": "3 hits"}
    snapshot = event("MESSAGES_SNAPSHOT", messages=[CALLER, answer])
    report = check(in_run(*call("{}", parentMessageId="m1"), snapshot), request())
    assert (report.summary.warnings, report.features["backend-tool-rendering"]) == (0, "exercised")


@pytest.mark.parametrize(("steps", "use"), [([], "not-exercised"), ([result()], "exercised")])
def test_backend_tool_rendering_needs_a_result(steps, use):
    assert check(in_run(*call(), *steps)).features["backend-tool-rendering"] == use


def test_a_cancelled_run_may_cut_arguments_off():
    assert found(in_run(*call('{"q":'), end=finished(outcome={"type": "cancelled"}))) == []


def test_a_message_without_an_id_still_holds_its_call():
    nameless = {key: value for key, value in CALLER.items() if key != "id"}
    assert found(in_run(result()), request(nameless)) == [("AGUI851", "error")]

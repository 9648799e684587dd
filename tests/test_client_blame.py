"""The client suite on ways that real clients have: what it blames, and what it spares."""

import sys

import pytest

from agui_check.client_suite.suite import check_client

# It builds text, calls and their results, and has the one quirk that its first argument names.
ADAPTER = """
import json, sys, urllib.request

quirk, url = sys.argv[1:]
calls = "tool_calls" if quirk == "snake-case" else "toolCalls"
held = {}
for turn in "ab":
    held[turn] = {"id": turn, "role": "user", "content": turn, "metadata": {"sentAt": 1}}
    request = dict(threadId="t", runId=turn, protocolVersion="1.0", messages=[*held.values()])
    is_garbled = quirk == "garbles" and turn == "a" and url.endswith("deltas")
    body = b"[" if is_garbled else json.dumps(request).encode()
    headers = {"content-type": "application/json", "accept": "text/event-stream"}
    stream = urllib.request.urlopen(urllib.request.Request(url, body, headers))
    for event in (json.loads(line[5:]) for line in stream if line.strip()):
        kind, id, call = event["type"], event.get("messageId"), event.get("toolCallId")
        if kind.startswith("TEXT_MESSAGE"):
            message = held.setdefault(id, {"id": id, "role": "assistant", "content": ""})
            message["content"] += event.get("delta", "")
            message.setdefault("metadata", {}).update(event.get("metadata", {}))
        elif kind == "TOOL_CALL_START":
            function = {"name": event["toolCallName"], "arguments": ""}
            made = {"id": call, "type": "function", "function": function}
            held[call] = {"id": call, "role": "assistant", calls: [made]}
        elif kind == "TOOL_CALL_ARGS":
            held[call][calls][0]["function"]["arguments"] += event["delta"]
        elif kind == "TOOL_CALL_RESULT":
            held[id] = {"id": id, "role": "tool", "toolCallId": call, "content": event["content"]}
        elif kind == "MESSAGES_SNAPSHOT":
            listed = {each["id"]: each for each in event["messages"]}
            latest = dict([held.popitem()]) if quirk == "keeps-latest" else {}
            held = listed | latest
"""


@pytest.mark.parametrize(
    ("quirk", "statuses"),
    [
        (
            "none",
            {"metadata-merge": "passed", "backend-tool": "passed", "snapshot-renames": "passed"},
        ),
        # The warning is of results whose calls a backend would not see.
        ("snake-case", {"backend-tool": "failed", "parallel-calls": "warned"}),
        ("keeps-latest", {"snapshot-drops": "passed", "snapshot-renames": "failed"}),
        ("garbles", {"plain": "passed", "deltas": "failed"}),
    ],
)
def test_a_quirk_fails_its_own_scenario_alone(quirk, statuses):
    report = check_client([sys.executable, "-c", ADAPTER, quirk], only=statuses)
    assert {each.name: each.status for each in report.scenarios} == statuses

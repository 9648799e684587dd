"""The client model: the same as the official client, and safe on anything."""

import json

import pytest
from support.agreement import both_hold, both_hold_generated, modelled
from support.conversations import tangled
from support.mutations import mutant
from support.streams import in_run, sse

from agui_check.client_model import client as client_module
from agui_check.client_model.client import ClientModel
from agui_check.rules.examples import call, event, finished, message, result, started, text, tool
from agui_check.schema import patch

THINKING = [
    event("THINKING_START"),
    event("THINKING_TEXT_MESSAGE_START"),
    event("THINKING_TEXT_MESSAGE_CONTENT", delta="Hmm"),
    event("THINKING_TEXT_MESSAGE_END"),
    event("THINKING_END"),
]
SCAN = event("ACTIVITY_SNAPSHOT", messageId="a1", activityType="scan", content={})


def after(*events, request=None):
    client = ClientModel(request)
    for sent in events:
        client.feed(sent)
    return client


def snapshot(*messages):
    return event("MESSAGES_SNAPSHOT", messages=[*messages])


@pytest.mark.parametrize("source", ["legal", "tangled"])
def test_holds_what_the_official_client_holds(witness, source):
    for seed in [*range(200), 1282, 1890, 2685]:  # these three repeat ids as few others do
        ours, theirs = both_hold_generated(witness, source, seed)
        assert ours == theirs, seed


def test_agrees_on_mutants_that_the_official_client_completes(witness):
    completed = {n: held for n in range(500) if (held := both_hold_generated(witness, "mutant", n))}
    assert len(completed) > 100
    for seed, (ours, theirs) in completed.items():
        assert ours == theirs, seed


@pytest.mark.parametrize("folder", ["frameworks", "typescript", "conversations", "reports"])
def test_agrees_on_real_captures(witness, corpus, folder):
    compared = 0
    for path in sorted((corpus / folder).rglob("*.sse")):
        given = path.with_suffix(".input.json")
        request = json.loads(given.read_bytes()) if given.exists() else None
        if held := both_hold(witness, path.read_bytes(), request):
            compared += 1
            assert held[0] == held[1], path
    assert compared > 5


def test_a_result_goes_behind_an_activity_that_follows_its_call():
    client = after(*call(), SCAN, *message("later"), result())
    assert [m["role"] for m in client.messages] == ["assistant", "activity", "tool", "assistant"]


def test_three_turns_of_thinking_repeat_no_id(agui):
    async def app(scope, receive, send):
        if scope["type"] != "http":
            return
        request = json.loads((await receive())["body"])
        ids = {key: request[key] for key in ("threadId", "runId")}
        body = sse(started() | ids, *THINKING, *message(request["runId"]), finished() | ids)
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    thread = agui(app)
    turns = [thread.say("Hello") for _ in range(3)]
    assert [m["role"] for m in turns[-1].messages] == ["user", "reasoning", "assistant"] * 3
    assert len({m["id"] for m in turns[-1].messages}) == 9
    assert not any("AGUI855" in turn.report.counts for turn in turns)


def test_what_was_streamed_outlives_a_snapshot():
    said = text("CHUNK", delta="\ud83d"), event("TEXT_MESSAGE_CHUNK", delta="\ude42")
    asked = tool("CHUNK", toolCallName="paint", delta="{}")
    client = after(*said, asked, *THINKING, snapshot())
    assert [(item.kind, item.name, item.text) for item in client.streamed] == [
        ("text", "", "🙂"),
        ("call", "paint", "{}"),
        ("reasoning", "", "Hmm"),
    ]
    assert [m["role"] for m in client.messages] == ["reasoning"]


def test_pending_calls_are_those_named_or_else_those_unanswered():
    calls = [tool("CHUNK", toolCallName="f") | {"toolCallId": id} for id in ("c1", "c2", "c3")]
    run = started(protocolVersion="1.0"), *calls, result() | {"toolCallId": "c1"}
    client = after(*run, finished(usage=[{"inputTokens": 3, "provider": None}]))
    assert [pending["id"] for pending in client.pending_calls] == ["c2", "c3"]
    assert (client.version, client.usage) == ("1.0", [{"inputTokens": 3}])
    client = after(*run, finished(outcome={"type": "success", "pendingToolCallIds": ["c3"]}))
    assert [pending["id"] for pending in client.pending_calls] == ["c3"]


def test_it_goes_on_where_a_client_would_stop():
    junk = [b"", b"[", b"null", b"\xff", b"[" * 100_000, {"type": []}, text("CONTENT", delta=1)]
    client = after(*junk, snapshot(None), text("CONTENT", delta="Hi"), {"type": "RUN_FINISHED"})
    assert [m["content"] for m in client.messages] == ["Hi"]
    assert client.outcome == "success"


def test_no_damage_makes_it_raise_or_change_its_input():
    for seed in range(600):
        request, events = tangled(seed) if seed % 6 == 0 else ({"messages": [1]}, mutant(seed))
        before = json.dumps([request, events])
        client = after(*events, request=request)
        json.dumps([client.history(), client.state, client.pending_calls])
        assert json.dumps([request, events]) == before


def test_a_patch_past_the_copy_limit_is_skipped(monkeypatch):
    monkeypatch.setattr(patch, "COPIED_VALUES_IN_ALL", 50)
    doubling = [{"op": "copy", "from": "", "path": f"/{n}"} for n in range(9)]
    adding = [{"op": "add", "path": "/a", "value": 1}]
    client = after(*(event("STATE_DELTA", delta=delta) for delta in (doubling, adding)))
    assert client.state == {"a": 1}


def test_snapshots_carry_only_so_many_messages(monkeypatch):
    monkeypatch.setattr(client_module, "CARRIED_MESSAGES", 5)
    assert len(modelled(in_run(SCAN, *[snapshot()] * 4)).messages) == 1
    assert modelled(in_run(SCAN, *[snapshot()] * 5)).messages == []

"""The probe on interrupts that do not say how they are approved, or that ignore the answer."""

import json

import httpx2
import pytest
from support.servers import cli, serving

from agui_check import CheckError, probe
from agui_check.rules.examples import FAILED, finished
from agui_check.scripted_model.server import serve_model

YES = {"decisions": ["approve"]}
FLAGGED = {"responseSchema": {"type": "boolean"}}


@pytest.fixture(scope="module")
def model():
    with serve_model() as running:
        yield running


def pausing(model, result_of, *, then=None, **question):
    """Its tool `erase` pauses. `result_of(entry)` is the call's result, or None for a crash.

    `then(entry)` is told to the model after the result; "crash" is a crash after its reply.
    """

    def answer(reply):
        request = json.loads(reply.body)
        messages = [m for m in request["messages"] if m["role"] == "user" or m.get("content")]
        messages = [{"role": "user", "content": m["content"]} for m in messages]
        reply.start_run()
        for entry in request.get("resume", ()):
            if (result := result_of(entry)) is None:
                reply.write(FAILED)
                return reply.end()
            messages.append({"role": "assistant", "tool_calls": [{"id": "c"}]})
            messages.append({"role": "tool", "tool_call_id": "c", "content": result})
            messages += [{"role": "user", "content": then(entry)}] if then else []
        body = {"messages": messages, "tools": [{"function": {"name": "erase"}}]}
        said = httpx2.post(f"{model.url}/chat/completions", json=body).json()["choices"][0]
        if messages[-1]["content"] == "crash":
            reply.write(FAILED)
        elif text := said["message"]["content"]:
            chunk = {"type": "TEXT_MESSAGE_CHUNK", "messageId": request["runId"], "delta": text}
            reply.write(chunk, finished(**reply.ids))
        else:
            outcome = {
                "type": "interrupt",
                "interrupts": [{"id": "i", "reason": "ask", **question}],
            }
            reply.write(finished(outcome=outcome, **reply.ids))
        return reply.end()

    return serving(answer)


def outcomes(model, server, only=("interrupt", "approve", "deny"), **settings):
    report = probe(server.url, model=model, only=only, call_tools={"erase": None}, **settings)
    return {each.name: (each.status, each.reason) for each in report.scenarios}


def crashes_on_others(entry):
    if entry["status"] == "cancelled":
        return "Kept."
    return "Erased." if entry["payload"] == YES else None


def takes_others_for_no(entry):
    return "Erased." if entry.get("payload") == YES else "Kept."


@pytest.mark.parametrize("result_of", [crashes_on_others, takes_others_for_no])
def test_a_wrong_guess_neither_fails_nor_passes(model, result_of):
    with pausing(model, result_of) as server:
        guessed = outcomes(model, server, approve=True)
        told = outcomes(model, server, approve_with=YES)
    status, reason = guessed["approve"]
    assert (status, "--approve-with" in reason) == ("not-exercised", True)
    assert "failed" not in {status for status, _ in guessed.values()}
    assert {*told.values()} == {("passed", None)}


@pytest.mark.parametrize(
    ("question", "settings", "failed"),
    [
        ({}, {"approve": True}, ["interrupt", "deny"]),
        ({}, {"approve_with": YES}, ["interrupt", "approve", "deny"]),
        (
            {"responseSchema": {"type": "string"}},
            {"approve": True},
            ["interrupt", "approve", "deny"],
        ),
        (FLAGGED, {"approve": True}, ["interrupt", "approve", "deny"]),
    ],
)
def test_a_backend_that_takes_no_answer_at_all_fails(model, question, settings, failed):
    with pausing(model, lambda _: None, **question) as server:
        found = outcomes(model, server, **settings)
    assert [name for name, (status, _) in found.items() if status == "failed"] == failed


def test_a_named_scenario_that_lacks_its_payload_leaves_no_verdict(model):
    with pausing(model, takes_others_for_no) as server:
        only, tools = ["approve", "deny"], {"erase": None}
        report = probe(server.url, model=model, only=only, call_tools=tools, approve=True)
    assert report.problem.startswith("approve was asked for, but needs --approve-with")


def test_a_denied_call_that_runs(model):
    with pausing(model, lambda _: "Erased.", **FLAGGED) as server:
        status, reason = outcomes(model, server, "approve", approve=True)["approve"]
    assert (status, reason[:45]) == ("warned", "AGUI832: one call was approved and one denied")


def test_a_crash_after_the_guess_was_taken_fails(model):
    with pausing(model, takes_others_for_no, then=lambda _: "crash") as server:
        assert outcomes(model, server, "approve", approve=True)["approve"][0] == "failed"


def test_the_decision_may_be_told_after_the_result(model):
    with pausing(model, lambda _: "Waiting.", then=json.dumps, **FLAGGED) as server:
        assert outcomes(model, server, "approve", approve=True) == {"approve": ("passed", None)}


def test_an_interrupt_that_says_how_is_answered_its_own_way(model):
    with pausing(
        model, lambda e: "Erased." if e["payload"] is True else "Kept.", **FLAGGED
    ) as server:
        assert outcomes(model, server, "approve", approve_with=YES) == {"approve": ("passed", None)}


@pytest.mark.parametrize("payload", [{"a"}, b"yes", float("nan")])
def test_a_payload_that_json_cannot_hold(payload):
    with serving(None) as server, pytest.raises(CheckError, match="approve_with takes"):
        probe(server.url, approve_with=payload)
    assert not server.seen


@pytest.mark.parametrize("text", ["yes", "null", "{"])
def test_an_approval_that_is_no_json(text):
    done = cli("probe", "http://127.0.0.1:1/", "--approve-with", text)
    assert (done.returncode, "--approve-with takes a JSON value" in done.err) == (2, True)

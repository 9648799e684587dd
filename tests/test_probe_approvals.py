"""The probe on interrupts that do not say how they are approved, or that ignore the answer."""

import json

import httpx2
import pytest
from support.servers import cli, serving

from agui_check import probe
from agui_check.rules.examples import FAILED, finished
from agui_check.scripted_model.server import serve_model

YES = {"decisions": ["approve"]}
FLAGGED = {"responseSchema": {"type": "boolean"}}


@pytest.fixture(scope="module")
def model():
    with serve_model() as running:
        yield running


def pausing(model, result_of, **question):
    """Its tool `erase` pauses. `result_of(entry)` is the call's result, or None for a crash."""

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
        body = {"messages": messages, "tools": [{"function": {"name": "erase"}}]}
        said = httpx2.post(f"{model.url}/chat/completions", json=body).json()["choices"][0]
        if text := said["message"]["content"]:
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


def outcomes(model, server, **settings):
    only, tools = ["interrupt", "deny", "approve"], {"erase": None}
    report = probe(server.url, model=model, only=only, call_tools=tools, **settings)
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
        ({}, {"approve_with": YES}, ["interrupt", "deny", "approve"]),
        (FLAGGED, {"approve": True}, ["interrupt", "deny", "approve"]),
    ],
)
def test_a_backend_that_takes_no_answer_at_all_fails(model, question, settings, failed):
    with pausing(model, lambda _: None, **question) as server:
        found = outcomes(model, server, **settings)
    assert [name for name, (status, _) in found.items() if status == "failed"] == failed


def test_a_denied_call_that_runs(model):
    with pausing(model, lambda _: "Erased.", **FLAGGED) as server:
        status, reason = outcomes(model, server, approve=True)["approve"]
    assert (status, reason[:45]) == ("warned", "AGUI832: one call was approved and one denied")


@pytest.mark.parametrize("text", ["yes", "null", "{"])
def test_an_approval_that_is_no_json(text):
    done = cli("probe", "http://127.0.0.1:1/", "--approve-with", text)
    assert (done.returncode, "--approve-with takes a JSON value" in done.err) == (2, True)

"""The probe on backends that ask the model again after it has failed."""

import json
import threading

import httpx2
import pytest
from support.servers import serving

from agui_check import probe
from agui_check.rules.examples import finished
from agui_check.scripted_model.server import serve_model

FAILURES = ["model-http-500", "model-drop-in-text", "model-drop-in-arguments"]


@pytest.fixture(scope="module")
def model():
    with serve_model() as running:
        yield running


def ask(model, messages, tools):
    """The deltas that arrived, and whether that was all of them."""
    body = {"messages": messages, "tools": [{"function": each} for each in tools], "stream": True}
    deltas = []
    try:
        with httpx2.stream("POST", f"{model.url}/chat/completions", json=body) as response:
            for line in response.raise_for_status().iter_lines():
                if line.startswith("data: {"):
                    deltas.append(json.loads(line[6:])["choices"][0]["delta"])
    except httpx2.HTTPError:
        return deltas, False
    return deltas, True


def as_events(deltas, message_id):
    for delta in deltas:
        if text := delta.get("content"):
            yield {"type": "TEXT_MESSAGE_CHUNK", "messageId": message_id, "delta": text}
        for call in delta.get("tool_calls", ()):
            function = call["function"]
            start = (
                {"toolCallId": call["id"], "toolCallName": function["name"]} if "id" in call else {}
            )
            yield {"type": "TOOL_CALL_CHUNK", "delta": function["arguments"], **start}


def retrying(model, back_off=lambda: None, *, broken_goes_to=None, continues=False):
    """`broken_goes_to` is the id of the message that gets the failed reply; the answer's is "m"."""

    def answer(reply):
        request = json.loads(reply.body)
        messages = request["messages"]
        reply.start_run()
        deltas, is_whole = ask(model, messages, request["tools"])
        if not is_whole:
            if broken_goes_to and deltas:
                reply.write(*as_events(deltas, broken_goes_to))
            back_off()
            so_far = {"role": "assistant", "content": "".join(d.get("content", "") for d in deltas)}
            deltas, _ = ask(model, [*messages, so_far] if continues else messages, request["tools"])
        reply.write(*as_events(deltas, "m"), finished(**reply.ids))
        reply.end()

    return answer


def statuses(report):
    return [(scenario.name, scenario.status) for scenario in report.scenarios]


def all_passed(*names):
    return [(name, "passed") for name in names]


@pytest.mark.parametrize(
    ("scenario", "habit", "said"),
    [
        ("model-drop-in-text", {}, None),
        ("model-drop-in-text", {"broken_goes_to": "other"}, None),
        ("model-drop-in-text", {"broken_goes_to": "m", "continues": True}, None),
        ("model-drop-in-text", {"broken_goes_to": "m"}, "one message has both replies"),
        ("model-drop-in-arguments", {}, None),
        ("model-drop-in-arguments", {"broken_goes_to": "m"}, "left to run agui_check_note({"),
    ],
)
def test_what_a_retry_leaves_behind(model, scenario, habit, said):
    with serving(retrying(model, **habit)) as server:
        report = probe(server.url, model=model, only=scenario)
    found = [(d.severity, said in d.message) for d in report.diagnostics if d.rule == "AGUI821"]
    assert found == ([("warning", True)] if said else [])
    assert statuses(report) == [(scenario, "warned" if said else "passed")]


def test_back_offs_overlap_and_each_retry_counts_for_its_own_scenario(model):
    all_are_waiting = threading.Barrier(len(FAILURES), timeout=20)
    only = ["concurrent", *FAILURES, "model-context"]
    with serving(retrying(model, all_are_waiting.wait)) as server:
        report = probe(server.url, model=model, only=only)
    assert statuses(report) == all_passed(*only)


def limited(most, answer, refused):
    """It refuses a run beyond the most, and counts that in `refused`."""
    slots = threading.Semaphore(most)

    def guard(reply):
        if not slots.acquire(blocking=False):
            refused.release()
            reply.begin(403, "text/plain")
            return reply.end()
        end = reply.end
        reply.end = lambda: (slots.release(), end())
        return answer(reply)

    return guard


def test_a_backend_that_takes_two_runs_is_not_blamed_for_refusing_a_third(model):
    refused = threading.Semaphore(0)

    def until_one_is_refused():
        assert refused.acquire(timeout=20)
        refused.release()

    with serving(limited(2, retrying(model, until_one_is_refused), refused)) as server:
        report = probe(server.url, model=model, only=["concurrent", *FAILURES])
    assert statuses(report) == all_passed("concurrent", *FAILURES)


def test_runs_do_not_overlap_unless_the_backend_has_shown_that_they_may(model):
    refused = threading.Semaphore(0)
    with serving(
        limited(1, retrying(model, lambda: refused.acquire(timeout=0.6)), refused)
    ) as server:
        report = probe(server.url, model=model, only=FAILURES)
    assert statuses(report) == all_passed(*FAILURES)
    assert len(server.seen) == 1 + len(FAILURES)

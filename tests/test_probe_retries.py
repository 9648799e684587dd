"""The probe on backends that ask the model again after it has failed."""

import json
import threading
import time
from types import SimpleNamespace

import httpx2
import pytest
from support.servers import cli, free_port, serving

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


def retrying(model, back_off=lambda: None, *, broken_goes_to=None, continues=False, asks=None):
    """`broken_goes_to` is the id of the message that gets the failed reply; the answer's is "m".

    `asks` is the retry's prompt, if that is not the conversation.
    """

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
            again = asks or ([*messages, so_far] if continues else messages)
            deltas, _ = ask(model, again, request["tools"])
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
    backend = retrying(model, lambda: time.sleep(0.6))
    with serving(limited(1, backend, refused)) as server:
        report = probe(server.url, model=model, only=["concurrent", *FAILURES])
    assert statuses(report) == [("concurrent", "failed"), *all_passed(*FAILURES)]
    offers_tools = [bool(json.loads(each.body)["tools"]) for each in server.seen]
    assert offers_tools.count(True) == 1  # the last scenario's request, never refused


def test_a_retry_that_does_not_show_whose_it_is(tmp_path):
    """It cannot be told from the other runs' calls, so those scenarios are played again alone."""
    apology = [{"role": "user", "content": "Say sorry."}]
    only, port = ["concurrent", *FAILURES], free_port()
    own = SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
    with serving(retrying(own, lambda: time.sleep(1), asks=apology)) as server:
        options = "--model-port", port, "--only", ",".join(only), "--record", tmp_path / "p.har"
        live = cli("probe", server.url, *options, "--json")
    assert [(s["name"], s["status"]) for s in json.loads(live.out)["scenarios"]] == all_passed(
        *only
    )
    assert cli(tmp_path / "p.har").returncode == 0


def test_a_backend_that_dies_is_blamed_for_the_scenario_that_it_died_in(model):
    is_dead = threading.Event()

    def mortal(reply):
        def back_off():
            if json.loads(reply.body)["tools"]:
                is_dead.set()
            assert is_dead.wait(20)
            raise ConnectionError

        return None if is_dead.is_set() else retrying(model, back_off)(reply)

    with serving(mortal) as server:
        report = probe(server.url, model=model, only=["concurrent", *FAILURES])
    assert [status for _, status in statuses(report)[1:]] == ["not-exercised"] * 2 + ["failed"]
    assert not report.ok

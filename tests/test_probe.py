import json
import re
import shlex
from pathlib import Path

import httpx2
import pytest
from app import create_app
from support.servers import cli, greet, serving

from agui_check import CheckError, probe
from agui_check.backend_suite.suite import ALL_PLANS, PLANS
from agui_check.net.server import serve
from agui_check.rules import RULES
from agui_check.rules.examples import FAILED, finished, interrupted, started
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import serve_model

EVERYTHING = {"call_tools": {"get_weather": None, "delete_file": None}, "approve": True}
# The scenarios in which each switch shows.
SWITCHES = {
    "AGUI801": {"minimal-input"},
    "AGUI802": {"unknown-members"},
    "AGUI803": {"malformed-json", "malformed-field"},
    "AGUI804": {"newer-version"},
    "AGUI805": {"unusable-part", "frontend-tool-parts"},
    "AGUI806": {"accept"},
    "AGUI807": {"second-turn", "frontend-tool", "frontend-tool-empty", "frontend-tool-error"},
    "AGUI808": {"unknown-resume"},
    "AGUI809": {"plain"},
    "AGUI811": {"model-context"},
    "AGUI821": {
        "model-http-500",
        "model-drop-in-text",
        "model-drop-in-arguments",
        "failure-after-resume",
    },
    "AGUI822": {
        "concurrent",
        "model-unicode",
        "model-reasoning",
        "model-text-then-call",
        "model-call-then-text",
        "backend-tool",
        "approve",
    },
    "AGUI823": {"model-parallel-calls", "model-interleaved-calls", "backend-and-frontend"},
    "AGUI824": {"unseen-history"},
    "AGUI825": {"model-context"},
    "AGUI826": {"second-turn", "frontend-tool", "state-change"},
    "AGUI827": {"state-change"},
    "AGUI828": {"minimal-input", "concurrent"},
    "AGUI829": {"second-turn"},
    "AGUI830": {"model-cut-off-arguments"},
    "AGUI831": {"approve"},
    "AGUI832": {"two-approvals"},
    "AGUI833": {"model-http-500"},
}
# Each is also tried where it must not show.
BYSTANDERS = {"plain", "accept", "initial-state", "model-no-arguments"}


@pytest.fixture(scope="module")
def model():
    with serve_model() as running:
        yield running


def statuses(report):
    return {scenario.name: scenario.status for scenario in report.scenarios}


def found_in(report):
    return {(d.rule, name) for d in report.diagnostics for name in (d.scenario, *d.also_in)}


def test_the_reference_backend_passes_everything(model):
    with serve(create_app(model_url=model.url), 0) as url:
        report = probe(url, model=model, **EVERYTHING)
    assert (statuses(report), report.diagnostics) == (dict.fromkeys(PLANS, "passed"), [])
    # One more shows that get_weather does not pause.
    assert report.notes == [f"sent {sum(plan.requests for plan in PLANS.values()) + 1} requests"]


def test_every_probe_rule_has_a_switch():
    # AGUI810 needs a baseline, and AGUI812 a runtime; their own tests have those.
    assert {*SWITCHES, "AGUI810", "AGUI812"} == {
        rule.id for rule in RULES.values() if rule.layer == "probe"
    }


@pytest.mark.parametrize("rule_id", SWITCHES)
def test_each_rule_fires_on_its_switch(model, rule_id, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", model.environment["OPENAI_API_KEY"])
    only = SWITCHES[rule_id] | ({"plain"} if rule_id == "AGUI828" else BYSTANDERS)
    report = probe(create_app([rule_id], model.url), model=model, only=only, **EVERYTHING)
    found = {pair for pair in found_in(report) if RULES[pair[0]].layer == "probe"}
    # The call that is left without a result goes back to the model on the next turn.
    found -= {("AGUI829", "approve")} if rule_id == "AGUI831" else set()
    assert found == {(rule_id, scenario) for scenario in SWITCHES[rule_id]}
    status = {"error": "failed", "warning": "warned"}.get(RULES[rule_id].level("1.0"))
    not_passed = {name: s for name, s in statuses(report).items() if s != "passed"}
    assert not_passed == (dict.fromkeys(SWITCHES[rule_id], status) if status else {})
    assert report.ok == (status != "failed")


def test_scenarios_that_cannot_be_exercised_say_why(model):
    with serving(greet) as server:
        report = probe(
            server.url, model=model, only=["frontend-tool", "interrupt", "model-unicode"]
        )
    reasons = [scenario.reason for scenario in report.scenarios]
    assert set(statuses(report).values()) == {"not-exercised"}
    for reason, expected in zip(
        reasons, ["no frontend tool", "no interrupt", "never called"], strict=True
    ):
        assert expected in reason
    assert model.url in report.problem


def model_is_down(reply):
    reply.start_run()
    reply.write(FAILED)
    reply.end()


def bad_key(reply):
    reply.begin(401)
    reply.write("bad key")
    reply.end()


@pytest.mark.parametrize(
    ("answer", "cause"), [(model_is_down, "unreachable"), (bad_key, "401: bad key")]
)
def test_a_failing_plain_run_is_said_once(answer, cause):
    with serving(answer) as server:
        done = cli("probe", server.url)
    assert (done.returncode, done.out, done.err.count(cause)) == (2, "", 1)
    assert len(server.seen) <= 2


def test_a_broken_plain_run_is_reported_and_stops_the_probe():
    with serving(lambda reply: reply.start_run()) as server:
        report = probe(server.url, off=["AGUI902"])
    assert [found.rule for found in report.diagnostics] == ["AGUI003", "AGUI508"]
    assert [*statuses(report).values()].count("not-exercised") == len(PLANS) - 1


def test_a_backend_that_breaks_down_midway_is_not_blamed():
    with serving(
        lambda reply: (greet if len(reply.server.seen) < 3 else model_is_down)(reply)
    ) as server:
        report = probe(server.url)
    assert (report.verdict, report.summary.errors) == ("not-checked", 0)
    assert (len(server.seen), "stopped working" in report.problem) == (5, True)


@pytest.mark.parametrize("approve", [False, True])
def test_interrupts_are_approved_only_on_request(approve):
    def always_ask(reply):
        reply.begin()
        reply.write(started(**reply.ids), interrupted({}) | reply.ids)
        reply.end()

    with serving(always_ask) as server:
        probe(server.url, approve=approve, skip=["malformed-json"])
    bodies = [reply.body for reply in server.seen]
    resumed = [entry["status"] for body in bodies for entry in json.loads(body).get("resume", ())]
    assert (resumed.count("resolved"), "cancelled" in resumed) == (int(approve), True)
    assert not any(re.search(rb'https?:|"url"', body) for body in bodies)


def test_the_base_request_and_the_prompt_are_used():
    base = {"forwardedProps": {"plan": "pro"}, "threadId": "given"}
    with serving(greet) as server:
        probe(server.url, base, prompt="Tea?", only=["concurrent"])
        with pytest.raises(CheckError, match="messages"):
            probe(server.url, {"messages": 3})
    sent = [json.loads(reply.body) for reply in server.seen]
    assert len({request["threadId"] for request in sent} - {"given"}) == 3
    assert {(r["forwardedProps"]["plan"], r["messages"][0]["content"]) for r in sent} == {
        ("pro", "Tea?")
    }


def test_a_failure_has_a_curl_line_without_secrets():
    def wrong_ids(reply):
        reply.begin()
        reply.write(started(protocolVersion="1.0"), finished())
        reply.end()

    prompt = "it's $(reboot) `x`\n\x1b[2J ##[error]"
    with serving(wrong_ids) as server:
        done = cli(
            "probe", server.url, "--only", "plain", "--prompt", prompt, "--header", "X-Key: s3cret"
        )
    words = shlex.split(re.search(r"^  (curl .*)", done.out, re.M)[1])
    assert (done.returncode, "s3cret" in done.out, "X-Key: <value>" in words) == (1, False, True)
    assert json.loads(words[-1]) == json.loads(server.seen[0].body)


def test_list_and_the_docs_name_every_scenario():
    listing = cli("probe", "--list").out
    page = (Path(__file__).parent.parent / "docs/probe.md").read_text("utf-8")
    for plan in ALL_PLANS.values():
        assert f"{plan.name} " in listing
        assert f"| `{plan.name}` | {plan.requests} | {plan.summary} |" in page
    plain = sum(plan.requests for plan in PLANS.values() if not plan.needs_model)
    scripted = sum(plan.requests for plan in PLANS.values() if not plan.needs_tool)
    assert f"{plain} requests, or {scripted} with" in page
    assert cli("probe", "--list", "--only", "nonsense").returncode == 2


def test_the_model_answers_without_streaming_and_calls_only_offered_tools(model):
    def ask(*names):
        tools = [{"type": "function", "function": {"name": name}} for name in names]
        answer = httpx2.post(f"{model.url}/chat/completions", json={"messages": [], "tools": tools})
        return answer.json()["choices"][0]["message"]

    model.script(Reply("é", calls=[Call("paint", {"a": 1})]))
    assert "tool_calls" not in ask("delete_everything")
    answer = ask("delete_everything", "paint")
    assert answer["content"] == "é"
    assert answer["tool_calls"][0]["function"] == {"name": "paint", "arguments": '{"a": 1}'}
    assert httpx2.post(f"{model.url}/chat/completions", content=b"[").status_code == 400


def status_of(scenario, answer, **settings):
    with serving(answer) as server:
        return statuses(probe(server.url, only=[scenario], **settings))[scenario]


def refuse_with(status):
    def answer(reply):
        reply.begin(status)
        reply.end()

    return answer


@pytest.mark.parametrize(
    ("scenario", "when", "then", "status"),
    [
        (
            "minimal-input",
            lambda reply: len(reply.server.seen) == 2,
            model_is_down,
            "passed",
        ),
        ("minimal-input", lambda reply: b"tools" not in reply.body, lambda reply: None, "failed"),
        ("second-turn", lambda reply: b"assistant" in reply.body, refuse_with(409), "failed"),
        (
            "malformed-json",
            lambda reply: not reply.body.endswith(b"}"),
            refuse_with(429),
            "not-exercised",
        ),
    ],
)
def test_a_lasting_failure_counts_and_a_passing_one_does_not(
    monkeypatch, scenario, when, then, status
):
    monkeypatch.setattr("agui_check.backend_suite.runner.PAUSES", (0.01, 0.01))
    assert status_of(scenario, lambda reply: (then if when(reply) else greet)(reply)) == status


def test_a_run_that_fails_on_a_valid_reply_fails_its_scenario(model):
    def crash_on_calls(reply):
        tools = [{"function": tool} for tool in json.loads(reply.body)["tools"]]
        httpx2.post(f"{model.url}/chat/completions", json={"tools": tools})
        (model_is_down if tools else greet)(reply)

    assert status_of("model-no-arguments", crash_on_calls, model=model) == "failed"

"""What the probe may do to a backend, what it blames, and how it says so."""

import json
import shlex

import httpx2
import pytest
from app import create_app
from fastapi import Response
from support.servers import cli, greet, serving

from agui_check import CheckError, probe
from agui_check.backend_suite.payloads import approval_of, stated
from agui_check.backend_suite.suite import Suite, select
from agui_check.base.blocking import run_blocking
from agui_check.config.options import Options
from agui_check.net.endpoint import connect
from agui_check.net.server import serve
from agui_check.rules.examples import FAILED, finished, message, started
from agui_check.scripted_model.server import serve_model


@pytest.fixture(scope="module")
def model():
    with serve_model() as running:
        yield running


def run_suite(target, *only, options=None, **choices):
    async def run():
        async with connect(target, timeout=10) as endpoint:
            return await Suite(endpoint, options or Options(), **choices).run(select(only))

    return run_blocking(run())


def found(report):
    return [(d.rule, d.message) for d in report.diagnostics if d.severity != "info"]


def spied(app, requests):
    async def spy(scope, receive, send):
        async def note():
            received = await receive()
            requests.extend([json.loads(received["body"])] if received.get("body") else [])
            return received

        await app(scope, note, send)

    return spy


def test_no_backend_tool_is_called_unless_it_is_named(model):
    only = ["interrupt", "frontend-tool", "model-parallel-calls"]
    report = probe(
        create_app(model_url=model.url), model=model, only=only, options=Options(views=True)
    )
    said = " ".join(call.said for scenario in report.scenarios for call in scenario.model)
    assert "[call agui_check_note]" in said
    assert "get_weather" not in said
    assert "delete_file" not in said
    assert "offered get_weather, delete_file; --call-tool" in report.notes[1]


def test_a_tool_that_was_never_offered(model):
    with pytest.raises(CheckError, match=r"'wether': the model was offered get_weather, delete_"):
        probe(create_app(model_url=model.url), model=model, call_tools={"wether": None})


@pytest.mark.parametrize("approve", [False, True])
def test_a_called_tool_is_approved_only_on_request(model, approve):
    requests = []
    report = probe(
        spied(create_app(model_url=model.url), requests),
        model=model,
        only=["interrupt", "deny", "two-approvals", "failure-after-resume"],
        call_tools={"delete_file": {"path": "given.txt"}},
        approve=approve,
    )
    assert [scenario.status for scenario in report.scenarios] == ["passed"] * 4
    resumes = [(at, request) for at, request in enumerate(requests) if "resume" in request]
    answers = [[entry.get("payload") for entry in r["resume"]] for _, r in resumes]
    yes, no = ({"approved": True}, {"approved": False}) if approve else (None, None)
    assert answers == [[yes], [no], [yes, None], [yes]]
    for at, request in resumes:
        assert request["parentRunId"] == requests[at - 1]["runId"]
        assert "given.txt" in json.dumps(request["messages"])


FLAG = {"type": "boolean"}
EITHER = {"properties": {"approved": FLAG, "name": {}}, "anyOf": [{"required": ["approved"]}]}


@pytest.mark.parametrize(
    ("interrupt", "yes", "no"),
    [
        ({}, {"approved": True}, None),
        ({"responseSchema": FLAG}, True, False),
        ({"responseSchema": {"type": ["string", "boolean"]}}, True, False),
        ({"responseSchema": {"anyOf": [{"type": "string"}, FLAG]}}, True, False),
        ({"responseSchema": EITHER}, {"approved": True}, {"approved": False}),
        ({"responseSchema": {"enum": ["No", "Yes"]}}, "Yes", "No"),
        (
            {"responseSchema": {"properties": {"do": {"enum": ["reject", "edit", "approve"]}}}},
            {"do": "approve"},
            {"do": "reject"},
        ),
        ({"responseSchema": {"enum": ["go", "stop"]}}, "go", None),
        ({"metadata": {"ask": {"confirmed": False}}}, {"confirmed": True}, {"confirmed": False}),
    ],
)
def test_an_answer_fits_its_interrupt(interrupt, yes, no):
    assert (approval_of(interrupt), stated(interrupt, yes=False)) == (yes, no)


def test_a_backend_on_another_model_gets_one_request(model):
    with serving(greet) as server:
        report = run_suite(server.url, model=model, require_model=True)
    assert (len(server.seen), report.verdict) == (1, "not-checked")
    assert "real provider" in report.problem


@pytest.mark.parametrize(
    ("name", "tools", "lack"),
    [("deny", None, "--call-tool"), ("approve", "delete_file", "--approve")],
)
def test_a_named_scenario_that_lacks_its_option(model, name, tools, lack):
    app, call_tools = create_app(model_url=model.url), tools and {tools: None}
    report = probe(app, model=model, only=["plain", name], call_tools=call_tools)
    assert report.problem == f"{name} was asked for, but needs {lack}"


def test_curl_is_given_only_where_one_request_is_enough(model):
    rerun = ["agui-check", "probe", "URL"], ["--", "my app"]
    faults, only = ["AGUI801", "AGUI807"], ("minimal-input", "second-turn")
    single, several = run_suite(create_app(faults), *only, rerun=rerun).scenarios
    assert (single.reproduction[:5], single.command, several.curl) == ("curl ", None, None)
    assert shlex.split(several.command) == [*rerun[0], "--only", "second-turn", *rerun[1]]
    app = create_app(["AGUI821"], model.url)
    report = run_suite(app, "model-http-500", model=model, rerun=rerun)
    assert report.scenarios[0].curl is None
    assert "  agui-check probe URL --only model-http-500 -- 'my app'\n" in str(report)


def test_a_habit_is_listed_once_and_counted_in_full(tmp_path):
    names = ["frontend-tool", "frontend-tool-empty", "frontend-tool-error"]
    with serve(create_app(["AGUI807"]), 0) as url:
        options = "--only", ",".join(names), "--record", tmp_path / "p.har"
        live = json.loads(cli("probe", url, *options, "--json").out)
        text = str(probe(url, only=names))
    for report in live, json.loads(cli(tmp_path / "p.har", "--json").out):
        assert [(d["scenario"], d["alsoIn"]) for d in report["diagnostics"]] == [
            (names[0], names[1:])
        ]
        assert (report["summary"]["errors"], report["omitted"]) == (3, 0)
    assert [scenario["status"] for scenario in live["scenarios"]] == ["failed"] * 3
    assert text.count("error[AGUI807]") == 1


def refusing(is_refused):
    """The reference backend, which also refuses a request for its last message."""
    app = create_app()

    @app.middleware("http")
    async def refuse(request, go_on):
        last = (await request.json())["messages"][-1]
        return Response(status_code=422) if is_refused(last) else await go_on(request)

    return app


def has_parts(*kinds):
    return lambda last: all(f'"type": "{kind}"' in json.dumps(last) for kind in kinds)


@pytest.mark.parametrize(
    ("scenario", "carrier"),
    [("unusable-part", "a message"), ("frontend-tool-parts", "a tool's answer")],
)
@pytest.mark.parametrize(
    ("is_refused", "blamed"),
    [
        (has_parts("video"), "an inline video"),
        (has_parts("document"), "another provider's file handle"),
        (has_parts("video", "document"), "an inline video and another provider's file handle"),
        (lambda last: isinstance(last["content"], list), "a list of one text part"),
    ],
)
def test_the_part_that_is_refused_is_blamed(scenario, carrier, is_refused, blamed):
    said = f"{carrier} with {blamed} got HTTP 422 with an empty body"
    assert found(probe(refusing(is_refused), only=scenario)) == [("AGUI805", said)]


def test_parts_are_not_blamed_if_no_answer_would_do():
    report = probe(refusing(lambda last: last["role"] == "tool"), only="frontend-tool-parts")
    said = "a request with the tool's answer got HTTP 422 with an empty body"
    assert found(report) == [("AGUI807", said)]


def test_a_connection_that_the_backend_gave_up_is_no_evidence():
    """Like uvicorn after a crash, it closes a connection that it promised to keep."""
    crashed = []

    def crash_once(reply):
        if "tools" in json.loads(reply.body) or crashed:
            return greet(reply)
        crashed.append(reply)
        reply.begin(500, "text/plain", Connection="keep-alive")
        reply.end()
        return reply.rfile.read(1)

    with serving(crash_once) as server:
        report = probe(server.url, only="minimal-input")
    assert (found(report), report.scenarios[0].status) == ([], "passed")


def test_an_echo_of_the_probes_own_member_is_no_fault():
    def echo(reply):
        reply.begin()
        opening = started(protocolVersion="1.0", input=json.loads(reply.body), **reply.ids)
        reply.write(opening, *message(), finished(**reply.ids))
        reply.end()

    with serving(echo) as server:
        report = probe(server.url, only="unknown-members")
    assert (found(report), report.scenarios[0].status) == ([], "passed")


def test_each_answer_goes_behind_its_call_as_in_the_official_client():
    def call_then_text(reply):
        request = json.loads(reply.body)
        if not request["tools"] or request["messages"][1:]:
            return greet(reply)
        reply.begin()
        call = {"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "agui_check_note"}
        calls = call, call | {"toolCallId": "d"}
        reply.write(started(**reply.ids), *calls, *message("after"), finished(**reply.ids))
        return reply.end()

    with serving(call_then_text) as server:
        report = probe(server.url, only="frontend-tool")
    roles = [each["role"] for each in json.loads(server.seen[-1].body)["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    assert found(report) == []


def test_a_crash_on_the_models_reply_is_not_blamed_on_the_request(model):
    def crash_on_a_call(reply):
        request = json.loads(reply.body)
        body = {
            "messages": request["messages"],
            "tools": [{"function": t} for t in request["tools"]],
        }
        if "tool_calls" not in httpx2.post(f"{model.url}/chat/completions", json=body).text:
            return greet(reply)
        reply.start_run()
        reply.write(FAILED)
        return reply.end()

    with serving(crash_on_a_call) as server:
        report = probe(server.url, model=model, only=["frontend-tool", "model-no-arguments"])
    errors = [d for d in report.diagnostics if d.severity == "error"]
    assert [d.rule for d in errors] == ["AGUI811", "AGUI823"]
    assert all("the model's reply" in d.help and "RUN_ERROR" in d.client for d in errors)


def test_the_text_shows_each_of_the_probes_faults():
    only = ["second-turn", "frontend-tool-empty", "frontend-tool-error", "disconnect"]
    report = probe(
        refusing(lambda last: not last["content"] or "error" in last or "Thank" in str(last)),
        only=only,
    )
    assert str(report).count("error[AGUI807]") == len(found(report)) == 4


def test_an_interrupt_that_waits_for_a_failed_tool_gets_its_error():
    def pause_for_the_tool(reply):
        request, ids = json.loads(reply.body), {"toolCallId": "c"}
        if not request["tools"] or "resume" in request:
            return greet(reply)
        outcome = {"type": "interrupt", "interrupts": [{"id": "i", "reason": "client", **ids}]}
        reply.start_run()
        reply.write(
            {"type": "TOOL_CALL_START", "toolCallName": "agui_check_note", **ids},
            {"type": "TOOL_CALL_END", **ids},
            finished(outcome=outcome, **reply.ids),
        )
        return reply.end()

    with serving(pause_for_the_tool) as server:
        probe(server.url, only=["frontend-tool", "frontend-tool-error"])
    resumes = [json.loads(each.body).get("resume") for each in server.seen]
    payloads = [resume[0]["payload"] for resume in resumes if resume]
    assert payloads == ["The note is shown.", {"error": "No page."}]


def through_the_model(model, prompt_of, *, shows=True, tools=()):
    """A backend that tells the model `prompt_of(messages)`, and says something of its own."""

    def answer(reply):
        request = json.loads(reply.body)
        offered = [{"type": "function", "function": tool} for tool in (*tools, *request["tools"])]
        body = {"messages": prompt_of(request["messages"]), "tools": offered}
        said = httpx2.post(f"{model.url}/chat/completions", json=body).json()["choices"][0]
        events = [*message(reply.ids["runId"])] if shows else []
        for call in said["message"].get("tool_calls", ()) if shows else ():
            ids = {"toolCallId": call["id"]}
            events += [
                {"type": "TOOL_CALL_START", "toolCallName": call["function"]["name"], **ids},
                {"type": "TOOL_CALL_END", **ids},
            ]
        reply.begin()
        reply.write(started(**reply.ids), *events, finished(**reply.ids))
        reply.end()

    return serving(answer)


def as_user(messages, key="content"):
    return [{"role": "user", "content": m.get(key) or m.get("content") or "-"} for m in messages]


def thanks_as_a_result(messages):
    call = {"role": "assistant", "tool_calls": [{"id": "c"}]}
    result = {"role": "tool", "tool_call_id": "c", "content": messages[-1]["content"]}
    return [*as_user(messages[:-1]), call, result] if messages[1:] else as_user(messages)


def distinct(messages):
    return [*{m["content"]: m for m in as_user(messages)}.values()]


@pytest.mark.parametrize(
    ("scenario", "prompt_of", "said"),
    [
        ("frontend-tool", as_user, None),
        ("frontend-tool-error", lambda messages: as_user(messages, "error"), None),
        ("frontend-tool-error", as_user, "lacks the text of the tool's error"),
        ("second-turn", thanks_as_a_result, "as the result of a call"),
        ("unseen-history", as_user, None),
        ("unseen-history", distinct, "said the same words twice"),
        ("unseen-history", lambda messages: as_user(messages[-1:]), "lacks a message of the user"),
        ("state-change", as_user, None),
        ("model-context", as_user, None),
    ],
)
def test_what_the_model_is_told(model, scenario, prompt_of, said):
    with through_the_model(model, prompt_of) as server:
        report = probe(server.url, model=model, only=scenario)
    assert report.scenarios[0].status == ("warned" if said else "passed")
    assert all(rule == "AGUI824" and said in text for rule, text in found(report))


@pytest.mark.parametrize(
    ("scenario", "dropped", "advice"),
    [
        ("unseen-history", "developer", "developer messages"),
        ("unseen-history", "assistant", "whole history"),
        ("frontend-tool", "tool", "each tool message"),
        ("frontend-tool-error", None, "`error`"),
        ("model-context", None, "context entry"),
    ],
)
def test_the_advice_fits_what_is_lost(model, scenario, dropped, advice):
    def prompt_of(messages):
        return as_user([each for each in messages if each["role"] != dropped])

    with through_the_model(model, prompt_of) as server:
        report = probe(server.url, model=model, only=scenario)
    assert [advice in d.help for d in report.diagnostics if d.rule == "AGUI824"] == [True]


@pytest.mark.parametrize(
    ("scenario", "ignored"),
    [("unknown-resume", "a message of the user"), ("frontend-tool", "the tool's answer")],
)
@pytest.mark.parametrize("answers_itself", [False, True])
def test_a_request_that_is_ignored_does_not_pass(model, scenario, ignored, answers_itself):
    def skips(request):
        return "resume" in request or request["messages"][-1]["role"] == "tool"

    with through_the_model(model, as_user) as server:
        ask_the_model = server.answer

        def answer(reply):
            if not skips(json.loads(reply.body)):
                return ask_the_model(reply)
            reply.start_run()
            reply.write(*(message("own") if answers_itself else ()), finished(**reply.ids))
            return reply.end()

        server.answer = answer
        report = probe(server.url, model=model, only=scenario)
    said = f"the run ignores {ignored}: it calls no model, and succeeds with no answer"
    assert found(report) == ([] if answers_itself else [("AGUI824", said)])


def test_a_run_that_still_waits_for_its_own_call_ignores_nothing(model):
    with through_the_model(model, as_user, tools=[{"name": "erase"}]) as server:
        ask_the_model = server.answer

        def answer(reply):
            if json.loads(reply.body)["messages"][-1]["role"] != "tool":
                return ask_the_model(reply)
            reply.begin()
            reply.write(started(**reply.ids), finished(**reply.ids))
            return reply.end()

        server.answer = answer
        only, called = "backend-and-frontend", {"erase": {}}
        report = probe(server.url, model=model, only=only, call_tools=called)
    assert len(server.seen) == 3
    assert "AGUI824" not in report.counts


def test_a_cut_off_call_that_becomes_nothing(model):
    with through_the_model(model, as_user, shows=False) as server:
        (finding,) = found(probe(server.url, model=model, only="model-cut-off-arguments"))
    assert (finding[0], finding[1].endswith("no call and no text")) == ("AGUI830", True)


def test_an_accepted_loss_does_not_accept_another(model):
    with through_the_model(model, as_user) as server:
        options = Options(accept_all=True)
        report = probe(server.url, model=model, only="frontend-tool-error", options=options)
    assert "AGUI824 frontend-tool-error (error)" in report.accepted


def test_a_tool_that_crashes_on_made_up_arguments_is_a_warning(model):
    def crash_on_a_call(reply):
        tools = [{"type": "function", "function": {"name": "fetch"}}]
        said = httpx2.post(f"{model.url}/chat/completions", json={"messages": [], "tools": tools})
        if "tool_calls" not in said.json()["choices"][0]["message"]:
            return greet(reply)
        reply.start_run()
        reply.write(FAILED)
        return reply.end()

    with serving(crash_on_a_call) as server:
        only = ["interrupt", "backend-tool"]
        report = probe(server.url, model=model, only=only, call_tools={"fetch": None})
    assert [scenario.status for scenario in report.scenarios] == ["not-exercised", "warned"]


def test_what_the_model_was_told_has_no_secret(model):
    request = {"context": [{"description": "Key", "value": "tok-0123456789"}]}
    app, headers = create_app(model_url=model.url), {"X-Api-Key": "tok-0123456789"}
    report = probe(
        app, request, model=model, only="plain", headers=headers, options=Options(views=True)
    )
    ((told, _),) = [call.told for call in report.scenarios[0].model]
    assert (told.role, told.text) == ("system", "Key: [redacted]")


def test_a_leak_is_reproduced_with_the_scenario_that_it_comes_from(model):
    states = []

    def share_the_state(reply):
        states.extend(filter(None, [json.loads(reply.body)["state"]]))
        httpx2.post(f"{model.url}/chat/completions", json={"messages": []})
        shared = [{"type": "STATE_SNAPSHOT", "snapshot": state} for state in states]
        reply.begin()
        reply.write(started(**reply.ids), *shared, *message("m"), finished(**reply.ids))
        reply.end()

    with serving(share_the_state) as server:
        only = "initial-state", "model-context"
        report = run_suite(server.url, *only, model=model, rerun=(["probe"], []))
    assert ("AGUI828", "what the UI holds has the state of another thread") in found(report)
    assert report.scenarios[1].command == "probe --only initial-state,model-context"

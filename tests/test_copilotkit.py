"""CopilotKit's envelope, replays and discovery: on a small stand-in, and on the real thing."""

import json
import subprocess
from collections import defaultdict

import pytest
from support.frameworks import COPILOTKIT_APP, copilotkit_runtime, scripted_environment
from support.servers import cli, free_port, greet, proxying, serving
from support.streams import ROUTINE, in_run, rules_of, sse

from agui_check import Checker, CheckError, check, check_endpoint, probe
from agui_check.config.options import configure
from agui_check.exchange.exchange import Exchange
from agui_check.exchange.threads import Threads
from agui_check.rules.examples import event, finished, message, started, tool
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import serve_model

REQUEST = {"threadId": "t1", "runId": "r1", "protocolVersion": "1.0", "messages": []}
both_modes = pytest.mark.parametrize("one_route", [True, False])


def envelope(action, **members):
    return {"method": f"agent/{action}", "params": {"agentId": "a"}, "body": REQUEST | members}


def answer_json(reply, status, value):
    reply.begin(status, "application/json")
    reply.write(json.dumps(value))
    reply.end()


def runtime(one_route, agents=("default",), replayed=lambda events: events):
    history = defaultdict(list)

    def answer(reply):
        try:
            body = json.loads(reply.body or b"{}")
        except ValueError:
            return answer_json(reply, 400, {})
        route = reply.path.partition("?")[0].strip("/").split("/")
        action = (
            body.get("method", "").split("/")[-1] if one_route else route[min(2, len(route) - 1)]
        )
        body = body.get("body") if one_route else body
        if action == "info":
            return answer_json(reply, 200, {"version": "1", "agents": dict.fromkeys(agents, 0)})
        if action == "stop":
            return answer_json(reply, 200, {"stopped": True})
        if not action or not isinstance(body["messages"], list):
            return answer_json(reply, 400 if one_route or action else 404, {})
        ids = {key: body[key] for key in ("threadId", "runId")}
        events = replayed(history[body["threadId"]])
        if action == "run":
            said = message(f"m-{body['runId']}")
            events = [started(protocolVersion="1.0", **ids), *said, finished(**ids)]
            history[body["threadId"]] += events
        reply.begin()
        if events:
            reply.write(*events)
        return reply.end()

    return answer


def exchanged(threads, one_route, action, body, **members):
    request = envelope(action, **members)
    url = "http://localhost/api" + ("" if one_route else f"/agent/a/{action}")
    sent = json.dumps(request if one_route else request["body"]).encode()
    exchange = Exchange(url, [], sent, configure(off=ROUTINE), threads=threads)
    exchange.respond(200, [("content-type", "text/event-stream")])
    exchange.feed(body, 1.0)
    exchange.end("closed", 1.0)
    return exchange


def found_in(exchange):
    return [found.rule for found in exchange.report.diagnostics]


def test_an_envelope_is_taken_off():
    assert rules_of(in_run(*message()), envelope("run")) == []
    assert rules_of(in_run(*message()), envelope("run", runId="other")) == ["AGUI012"]
    assert rules_of(in_run(*message()), envelope("run", tools=3)) == ["AGUI851"]
    with pytest.raises(CheckError, match="'info' call"):
        check(in_run(), {"method": "info"})


def test_input_keeps_what_the_envelope_says(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(envelope("connect", runId="other")))
    for name, body, status in ("a.sse", in_run(*message()), 0), ("b.sse", b"", 2):
        (tmp_path / name).write_bytes(body)
        assert cli(name, "--input", "in.json", cwd=tmp_path).returncode == status


@both_modes
@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (in_run(*message()), []),
        (in_run(*message()[1:]), ["AGUI101"]),
        (in_run(*message()) + sse(*message()), ["AGUI004"]),
        (b"<html>", ["AGUI009"]),
    ],
)
def test_a_replay_has_only_the_faults_of_its_events(one_route, body, rules):
    held = [{"id": "m1", "role": "assistant", "content": "Hello"}]
    replay = exchanged(None, one_route, "connect", body, runId="other", messages=held)
    assert found_in(replay) == rules


@both_modes
@pytest.mark.parametrize("body", [b"", b": keep-alive\n\n"])
def test_an_empty_replay_is_no_fault_and_no_pass(one_route, body):
    replay = exchanged(None, one_route, "connect", body)
    assert (found_in(replay), replay.is_empty_replay, replay.report.ok) == ([], True, False)
    assert "replay is empty" in Checker(replay=True).finish().problem


@both_modes
def test_a_thread_is_followed_across_replays(one_route):
    outcome = {"type": "interrupt", "interrupts": [{"id": "i1", "reason": "approval"}]}
    paused = in_run(*message(), end=finished(outcome=outcome))
    resume = [{"interruptId": "i1", "status": "cancelled"}]

    def next_request_after(first, replay, **members):
        threads = Threads()
        exchanged(threads, one_route, "run", first)
        exchanged(threads, one_route, "connect", replay, runId="r2")
        last = exchanged(threads, one_route, "run", b"", runId="r2", **members)
        return [rule for rule in found_in(last) if rule.startswith("AGUI85")]

    for replay in b"", paused:
        assert next_request_after(paused, replay) == ["AGUI854"]
        assert next_request_after(paused, replay, resume=resume) == []
    # Another tab's run has paused, and only the replay shows it.
    assert next_request_after(in_run(*message()), paused, resume=resume) == []


@pytest.mark.parametrize(
    ("path", "body"),
    [("", b'{"method":"info"}'), ("/agent/a/stop/t1", b"{}"), ("/cpk-debug-events", b"")],
)
def test_other_calls_are_not_exchanges(path, body):
    exchange = Exchange(f"http://localhost/api{path}", [], body, configure())
    exchange.respond(200, [("content-type", "text/event-stream")])
    exchange.feed(sse(event("RUN_ERROR", message="quoted")))
    exchange.end("closed")
    assert exchange.is_foreign


def test_events_over_a_websocket_are_not_checked():
    answer = {"threadId": "t1", "runId": "r1", "joinToken": "j", "realtime": {}}
    with (
        serving(lambda reply: answer_json(reply, 200, answer)) as server,
        pytest.raises(CheckError, match="WebSocket"),
    ):
        check_endpoint(server.url)


@both_modes
@pytest.mark.parametrize(
    ("agents", "settings", "chosen"),
    [
        (["only"], {}, "only"),
        (["b", "default"], {}, "default"),
        (["b", "default"], {"agent": "b"}, "b"),
        (["a", "default"], {"request": envelope("run")}, "a"),
    ],
)
def test_the_agent_is_found(one_route, agents, settings, chosen):
    with serving(runtime(one_route, agents)) as server:
        assert check_endpoint(server.url + "?key=1", **settings).ok
    last = server.seen[-1]
    if one_route:
        assert json.loads(last.body)["params"] == {"agentId": chosen}
    else:
        assert last.path == f"/agent/{chosen}/run?key=1"


@both_modes
def test_a_choice_of_agents_is_listed(one_route, agui):
    with serving(runtime(one_route, ["a", "b"])) as server:
        for run in check_endpoint, probe:
            with pytest.raises(CheckError, match="one of 'a', 'b' with --agent"):
                run(server.url)
        assert agui(server.url, agent="b").say("Hi").text


def test_an_ordinary_backend_is_asked_nothing_more():
    with serving(greet) as server:
        assert check_endpoint(server.url, envelope("run")).ok
        assert [json.loads(seen.body) for seen in server.seen] == [REQUEST]
        assert probe(server.url, only=["stop"]).scenarios[0].status == "not-exercised"
    with serving(lambda reply: answer_json(reply, 404, "nothing here")) as server:
        with pytest.raises(CheckError, match=r"HTTP 404.*nothing here"):
            check_endpoint(server.url)
        with pytest.raises(CheckError, match="no CopilotKit runtime answers"):
            check_endpoint(server.url, agent="a")


@both_modes
def test_the_probe_and_its_recording(one_route, tmp_path):
    only, har = "malformed-json,malformed-field,reconnect,stop", tmp_path / "probe.har"
    with serving(runtime(one_route)) as server:
        report = json.loads(cli("probe", server.url, "--only", only, "--record", har, "--json").out)
    assert [scenario["status"] for scenario in report["scenarios"]] == ["passed"] * 4
    malformed = next(seen.body for seen in server.seen if b'"hello"' in seen.body)
    assert ("params" in json.loads(malformed)) == one_route
    assert cli(har).returncode == 0


@pytest.mark.parametrize(
    ("approve", "content"), [(True, {"approved": True}), (False, {"status": "cancelled"})]
)
def test_a_paused_call_is_answered_as_the_frontend_does(approve, content):
    paused = {"id": "i1", "reason": "tool_call", "toolCallId": "c1"}
    usual = runtime(one_route=False)

    def pausing(reply):
        if b"approval" not in reply.body or b'"resume"' in reply.body or "run" not in reply.path:
            return usual(reply)
        ids = {key: json.loads(reply.body)[key] for key in ("threadId", "runId")}
        reply.begin()
        end = finished(outcome={"type": "interrupt", "interrupts": [paused]}, **ids)
        reply.write(started(protocolVersion="1.0", **ids), tool("START"), tool("END"), end)
        return reply.end()

    with serving(pausing) as server:
        assert probe(server.url, only=["interrupt"], approve=approve).ok
    last = json.loads(server.seen[-1].body)["messages"][-1]
    assert (last["toolCallId"], json.loads(last["content"])) == ("c1", content)


@both_modes
def test_a_replay_that_loses_the_answer(one_route):
    def lossy(events):
        return [each for each in events if "messageId" not in each]

    with serving(runtime(one_route, replayed=lossy)) as server:
        (scenario,) = probe(server.url, only=["reconnect"]).scenarios
    assert (scenario.status, scenario.reason[:7]) == ("failed", "AGUI812")
    assert scenario.curl is None  # the replay alone would not show it


@pytest.mark.frameworks
@pytest.mark.parametrize("mode", ["single-route", "multi-route"])
def test_the_real_runtime_and_frontend(mode, copilotkit_node, tmp_path):
    port, output = free_port(), tmp_path / "report.json"
    environment = scripted_environment(tmp_path, port)
    with copilotkit_runtime(copilotkit_node, mode, environment) as url:
        with serve_model(port) as model, proxying(url, "--json-file", output) as proxy:
            slow = Reply("One, two. " * 100, pause=0.05)
            note = Reply(calls=[Call("show_note", {})])
            model.script(Reply("Hi."), note, Reply("Done."), slow, Reply("Welcome."))
            command = [copilotkit_node, "frontend.js", f"{proxy.url}api/copilotkit"]
            page = json.loads(
                subprocess.check_output(command, cwd=COPILOTKIT_APP, env=environment, timeout=60)
            )
        probed = json.loads(cli("probe", url, "--model-port", port, "--json").out)

    assert ["tool", "Shown."] in page["before"]
    assert 0 < len(page["before"][-1][1]) < len(slow.text)
    assert page["after"] == page["before"]
    assert page["end"][-1] == ["assistant", "Welcome."]
    report = json.loads(output.read_text())
    assert (proxy.status, report["notes"][0]) == (
        0,
        "checked 6 of 6 AG-UI exchanges, beside 1 empty replay",
    )
    # The frontend call is not in pendingToolCallIds, in its run and in the replay.
    assert [d["rule"] for d in report["diagnostics"] if d["severity"] != "info"] == ["AGUI212"] * 2

    assert {
        (scenario, d["rule"])
        for d in probed["diagnostics"]
        for scenario in (d["scenario"], *d.get("alsoIn", ()))
        if d["severity"] == "error"
    } == {
        ("unusable-part", "AGUI805"),
        ("model-cut-off-arguments", "AGUI210"),
    }
    statuses = {scenario["name"]: scenario["status"] for scenario in probed["scenarios"]}
    assert statuses["reconnect"] == statuses["stop"] == "passed"
    assert statuses["model-drop-in-text"] == statuses["model-drop-in-arguments"] == "passed"

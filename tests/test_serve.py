"""`agui-check serve`"""

import asyncio
import json
import subprocess

import httpx2
import pytest
from app import create_app
from support.servers import cli, listening, proxying
from support.streams import ROUTINE, in_run, sse
from support.witness import FOLDER

from agui_check import acheck_endpoint
from agui_check.config.options import Options
from agui_check.mock.playback import Playback
from agui_check.mock.recorded import bad_example_of, conversations_in
from agui_check.mock.server import MockBackend
from agui_check.net.server import serve
from agui_check.rules import RULES
from agui_check.rules.examples import call, event, finished, message, pending, request, started

SECOND = {"runId": "r2"}
TWO_RUNS = [
    started(protocolVersion="1.0"),
    *message(),
    event(
        "MESSAGES_SNAPSHOT",
        messages=[
            {"id": "u1", "role": "user", "content": "Hi"},
            {"id": "m1", "role": "assistant", "content": "Hello"},
        ],
    ),
    finished(),
    started(protocolVersion="1.0", **SECOND),
    *call(),
    pending("c1") | SECOND,
]
FORMS = {
    "a.sse": sse(*TWO_RUNS).replace(b"\n", b"\r\n").rstrip(),
    "a.json": json.dumps(TWO_RUNS, indent=1).encode(),
    "a.log": "".join(f"12:00 INFO sent {json.dumps(each)}\n" for each in TWO_RUNS).encode(),
}


def playing(conversations):
    playback = Playback(conversations)
    return MockBackend(lambda received: playback.answer(received.json), Options())


def saved(tmp_path, content, name="a.sse"):
    (tmp_path / name).write_bytes(content)
    return conversations_in(str(tmp_path / name))


@pytest.mark.parametrize("name", FORMS)
def test_it_plays_turn_by_turn_under_each_requests_ids(agui, tmp_path, name):
    app = playing(saved(tmp_path, FORMS[name], name))
    thread = agui(app, {"tools": [{"name": "search", "description": ""}]}, fail_on="warning")
    first = thread.say("Hi")
    assert [each["id"] for each in first.messages] == [first.request["messages"][0]["id"], "m1"]
    (pending_call,) = thread.say("Search").pending_calls
    assert agui(app).say("Hi").text == "Hello"  # another thread starts from the beginning
    assert pending_call["id"] == "c1"


def test_a_recording_that_is_played_again_gets_new_ids(agui, tmp_path):
    thread = agui(playing(saved(tmp_path, in_run(*message(), *call(), end=pending("c1")))))
    turns = thread.say("Hi"), thread.say("Hi again")
    assert [turn.text for turn in turns] == ["Hello", "Hello"]
    assert [turn.pending_calls[0]["id"] for turn in turns] == ["c1", "c1-2"]


def test_a_message_that_only_its_call_names_gets_a_new_id_too(agui, tmp_path):
    start, *rest = call()
    body = in_run(start | {"parentMessageId": "p"}, *rest, end=pending("c1"))
    thread = agui(playing(saved(tmp_path, body)))
    thread.say("Hi")
    messages = thread.say("Hi again").messages
    assert [each["id"] for each in messages if each["role"] == "assistant"] == ["p", "p-2"]


def test_timestamps_set_the_pace(tmp_path):
    now = 1_790_000_000_000
    body = sse(started(timestamp=now), *message(), finished(timestamp=now + 1500))
    ((turn,),) = saved(tmp_path, body)
    assert [piece for piece in turn.response.pieces if isinstance(piece, float)] == [1.5]


def test_the_official_client_cannot_tell_a_recording_from_its_backend(node, tmp_path):
    def converse(url):
        return subprocess.check_output(["node", "converse.mjs", url], cwd=FOLDER, timeout=30)

    with serve(create_app(), 0) as url, proxying(url, "--record", tmp_path / "a.har") as proxy:
        live = converse(proxy.url)
    with listening("serve", tmp_path / "a.har") as served:
        assert converse(served.url) == live
    assert (served.status, "checked 4 requests" in served.out) == (0, True)


PLAYABLE = [
    rule
    for rule in RULES.values()
    if rule.layer in ("core", "transport")
    and not (rule.bad.request or rule.bad.features or rule.bad.previous)
    and rule.needs != "timing"
    and rule.id != "AGUI301"  # a request gives the state that it lacks
]


def test_a_rules_bad_example_breaks_that_rule():
    async def rules_broken(rule):
        app = playing([bad_example_of(rule, None)])
        declared = {} if rule.bad.older_client else {"protocolVersion": "1.0"}
        return (
            await acheck_endpoint(app, request(threadId="other", runId="run") | declared)
        ).counts

    assert len(PLAYABLE) > 60
    assert [r.id for r in PLAYABLE if r.id not in asyncio.run(rules_broken(r))] == []


def test_it_checks_requests_and_answers_only_local_pages():
    with listening("serve", "--rule", "AGUI103", "--json", "--off", ",".join(ROUTINE)) as served:
        asking = {"Origin": "http://localhost:3000", "Access-Control-Request-Headers": "x-key"}
        allowed = httpx2.options(served.url, headers=asking).headers
        answer = httpx2.post(served.url, json=request() | {"messages": 3}, headers=asking)
        for foreign in {"Origin": "https://page.test"}, {"Host": "page.test"}:
            assert httpx2.post(served.url, json=request(), headers=foreign).status_code == 403
        assert httpx2.post(served.url, content=b"[").status_code == 400
    assert allowed["access-control-allow-headers"] == "x-key"
    assert answer.headers["access-control-allow-origin"] == asking["Origin"]
    assert "TEXT_MESSAGE_END" not in answer.text
    found = [(each["exchange"], each["rule"]) for each in json.loads(served.out)["diagnostics"]]
    assert (served.status, found) == (1, [("request 1", "AGUI851"), ("request 2", "AGUI851")])


def test_a_scenario_of_the_client_suite(agui):
    with listening("serve", "--scenario", "plain") as served:
        assert agui(served.url).say("Hi").text
    assert served.status == 0


def test_no_request_is_no_verdict():
    with listening("serve", "--rule", "AGUI103") as served:
        pass
    assert served.status == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.sse"], "missing.sse: cannot be read"),
        ([__file__.replace("test_serve.py", "witness/package.json")], "no AG-UI events"),
        (["--rule", "AGUI801"], "not about a response"),
        (["a.sse", "--rule", "AGUI103"], "one --scenario or one --rule"),
    ],
)
def test_mistakes_get_one_line(words, cause):
    done = cli("serve", *words)
    assert (done.returncode, done.err.count("\n"), cause in done.err) == (2, 1, True)

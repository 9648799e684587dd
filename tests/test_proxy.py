import http.client
import json
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from app import create_app
from support.servers import cli, free_port, greet, proxying, serving
from support.streams import sse
from support.witness import FOLDER

from agui_check.net.server import serve
from agui_check.rules.examples import finished, interrupted, message, request, started, text

REQUEST = request(protocolVersion="1.0")


def test_the_official_client_cannot_tell_the_difference(node):
    def converse(url):
        return json.loads(
            subprocess.check_output(["node", "converse.mjs", url], cwd=FOLDER, timeout=30)
        )

    with serve(create_app(), 0) as url, proxying(url) as proxy:
        direct = converse(url)
        assert converse(proxy.url) == direct
    assert len(direct["messages"]) == 6
    assert (proxy.status, "checked 4 of 4 AG-UI exchanges" in proxy.out) == (0, True)


def test_events_and_findings_come_before_the_next_event_is_produced():
    received = threading.Event()

    def in_lockstep(reply):
        reply.begin()
        reply.write(started(protocolVersion="1.0"), text("END"))
        assert received.wait(20)
        reply.write(finished())
        reply.end()

    with (
        serving(in_lockstep) as server,
        proxying(server.url) as proxy,
        httpx2.stream("POST", proxy.url, json=REQUEST) as response,
    ):
        chunks = response.iter_bytes()
        assert b"RUN_STARTED" in next(chunks)
        assert proxy.process.stdout.readline().startswith("error[AGUI102]")
        received.set()
        assert b"RUN_FINISHED" in b"".join(chunks)
    assert proxy.status == 1


def test_status_headers_and_paths_pass_through():
    def preflight(reply):
        reply.begin(418, "text/plain", **{"Access-Control-Allow-Origin": "*", "Set-Cookie": "a=1"})
        reply.write(b"\xff\x00")
        reply.end()

    with serving(preflight) as server, proxying(server.url + "agent") as proxy:
        response = httpx2.options(proxy.url, headers={"Origin": "http://localhost:3000"})
        httpx2.get(proxy.url + "/a%2Fb?x=1")
        connection = http.client.HTTPConnection(proxy.url[7:-1])
        connection.request("GET", server.url)
        assert connection.getresponse().status == 400
    assert (response.status_code, response.content) == (418, b"\xff\x00")
    assert (response.headers["access-control-allow-origin"], response.headers["set-cookie"]) == (
        "*",
        "a=1",
    )
    assert [(seen.command, seen.requestline.split()[1]) for seen in server.seen] == [
        ("OPTIONS", "/agent"),
        ("GET", "//a%2Fb?x=1"),
    ]
    assert (server.seen[0].headers["origin"], server.seen[1].headers["cookie"]) == (
        "http://localhost:3000",
        None,
    )


def test_disconnects_pass_in_both_directions():
    noticed = threading.Event()

    def answer(reply):
        reply.start_run()
        if reply.path == "/stay":
            assert reply.rfile.read(1) == b""
            noticed.set()

    with serving(answer) as server, proxying(server.url, "--json") as proxy:
        with httpx2.stream("POST", proxy.url + "stay", json=REQUEST) as response:
            next(response.iter_bytes())
        assert noticed.wait(20)
        with pytest.raises(httpx2.RemoteProtocolError):
            httpx2.post(proxy.url, json=REQUEST)
    errors = [d for d in json.loads(proxy.out)["diagnostics"] if d["severity"] == "error"]
    assert [(d["exchange"], d["rule"]) for d in errors] == [
        ("exchange 2", "AGUI003"),
        ("exchange 2", "AGUI508"),
    ]


def test_an_upstream_that_is_down_gives_502():
    with proxying(f"http://127.0.0.1:{free_port()}/") as proxy:
        assert httpx2.post(proxy.url, json=REQUEST).status_code == 502
    assert "connection refused" in proxy.err


def test_added_credentials_are_only_for_local_pages():
    with serving(greet) as server, proxying(server.url, "--header", "X-Key: s3cret") as proxy:
        assert (
            httpx2.post(proxy.url, json=REQUEST, headers={"Host": "page.example"}).status_code
            == 403
        )
        httpx2.post(proxy.url, json=REQUEST)
    assert [seen.headers["x-key"] for seen in server.seen] == ["s3cret"]


def test_a_thread_is_followed_and_its_recording_gives_the_same(tmp_path):
    def pause(reply):
        reply.begin(**{"Set-Cookie": "sid=server-cookie"})
        reply.write(started(**reply.ids), interrupted({}) | reply.ids)
        reply.end()

    files = "--record", tmp_path / "a.har", "--json-file", tmp_path / "a.json"
    with serving(pause) as server, proxying(server.url, *files) as proxy:
        for run_id in "r1", "r2":
            secrets = {"Authorization": "Bearer browser-token", "Cookie": "sid=browser-cookie"}
            httpx2.post(proxy.url, json=REQUEST | {"runId": run_id}, headers=secrets)
    live = json.loads((tmp_path / "a.json").read_text())
    assert live["counts"]["AGUI854"]["errors"] == 1
    assert json.loads(cli(tmp_path / "a.har", "--json").out)["counts"] == live["counts"]
    assert not re.search("-cookie|-token", (tmp_path / "a.har").read_text())


def test_concurrent_streams_arrive_byte_for_byte():
    together = threading.Barrier(4, timeout=20)

    def steps_for(run_id):
        return started(runId=run_id), *message(run_id), finished(runId=run_id)

    def answer(reply):
        reply.begin()
        for step in steps_for(reply.ids["runId"]):
            together.wait()
            reply.write(step)
        reply.end()

    def fetch(run_id):
        return httpx2.post(proxy.url, json=request(runId=run_id)).content

    with serving(answer) as server, proxying(server.url) as proxy, ThreadPoolExecutor(4) as pool:
        assert [*pool.map(fetch, "abcd")] == [sse(*steps_for(run_id)) for run_id in "abcd"]


def test_a_resume_may_overtake_the_end_of_the_paused_response(tmp_path):
    resumed = threading.Event()

    def answer(reply):
        if reply.ids["runId"] != "pause":
            return greet(reply)
        reply.start_run()
        reply.write(interrupted({}) | reply.ids)
        resumed.wait(20)
        return reply.end()

    def send(run_id, thread="thread-aaaa", **members):
        body = REQUEST | {"threadId": thread, "runId": run_id, **members}
        return httpx2.stream("POST", proxy.url, json=body, headers={"X-Thread-Id": thread})

    with serving(answer) as server, proxying(server.url, "--record", tmp_path / "a.har") as proxy:
        with send("first") as response:
            response.read()
        with send("pause") as paused:
            chunks = paused.iter_bytes()
            next(chunks)
            with (
                send("other", "thread-bbbb") as other,
                send("resume", resume=[{"interruptId": "i1", "status": "cancelled"}]) as response,
            ):
                other.read(), response.read()
            resumed.set()
            b"".join(chunks)
    # The recording blanks both threads' ids, and has to keep them apart.
    assert (proxy.status, cli(tmp_path / "a.har").returncode) == (0, 0)

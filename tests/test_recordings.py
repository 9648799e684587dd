import base64
import gzip
import json
import signal
import subprocess
from pathlib import Path

import pytest
from app import create_app
from support.servers import COMMAND, cli, greet, serving
from support.streams import findings, in_run

from agui_check import CheckError, check
from agui_check.net.server import serve
from agui_check.rules.examples import FAILED, finished, request, started, text

BODY = in_run('data: {"type":"TEXT_MESSAGE_END","messageId":"é🙂"}\n\n').decode()
HEAD = "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\r\ncontent-type: text/event-stream\r\n\r\n"


def saved(tmp_path, data, name="run.sse"):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (BODY.encode("utf-8-sig"), 3),
        (BODY.replace("\n", "\r\n").encode("utf-16"), 3),
        (("\ufeff" + BODY).encode("utf-16-be"), 3),
        (gzip.compress(BODY.encode()), 3),
        (gzip.compress(BODY[:40].encode()) + gzip.compress(BODY[40:].encode()), 3),
        (gzip.compress(BODY.encode("utf-16")), 3),
        ((HEAD + BODY).encode(), 8),
        (("\n\n" + HEAD + BODY).encode(), 10),
        ((HEAD + BODY).encode("utf-8-sig"), 8),
        ((HEAD + BODY.replace("\n", "\r\n")).encode("utf-16"), 8),
    ],
    ids=range(10),
)
def test_ways_of_saving(tmp_path, data, line):
    (found,) = [d for d in findings(saved(tmp_path, data)) if d.severity == "error"]
    assert (found.rule, found.line, "é🙂" in found.message) == ("AGUI102", line, True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"HTTP/1.1 401 Unauthorized\r\n\r\nbad key", "saved error response, HTTP 401: bad key"),
        (gzip.compress(BODY.encode())[:-12], "gzip data is damaged"),
        (b'{"log": {"entries": []}}', "there is no AG-UI exchange"),
        (b'{"log": {"entries": [{"request', "HAR file is damaged"),
    ],
    ids=range(4),
)
def test_what_is_no_recording(tmp_path, data, cause):
    with pytest.raises(CheckError, match=cause):
        check(saved(tmp_path, data))


def test_curl_headers_are_evidence(tmp_path):
    data = (HEAD.replace("text/event-stream", "text/plain")).encode() + in_run()
    assert [found.rule for found in findings(saved(tmp_path, data))] == ["AGUI505"]


def test_a_folder(tmp_path):
    (tmp_path / "deep").mkdir()
    saved(tmp_path, gzip.compress(in_run()), "deep/b.sse.gz")
    saved(tmp_path, json.dumps([started(), finished()]).encode(), "a.json")
    saved(tmp_path, json.dumps(request()).encode(), "a.input.json")
    done = cli(".", "--json", cwd=tmp_path)
    assert [Path(report["target"]).name for report in json.loads(done.out)["reports"]] == [
        "a.json",
        "b.sse.gz",
    ]
    assert done.returncode == 0
    (tmp_path / "empty").mkdir()
    assert cli(tmp_path / "empty").returncode == 2


def entry(body, sent=None, status=200, **content):
    return {
        "request": {
            "method": "POST",
            "url": "http://app.test/agent",
            "postData": {"text": json.dumps(sent or request())},
        },
        "response": {
            "status": status,
            "content": {"mimeType": "text/event-stream", "text": body, **content},
        },
    }


def test_har_with_mixed_traffic(tmp_path):
    entries = [
        entry("data: [DONE]\n\n", {"messages": []}),
        entry(base64.b64encode(BODY.encode()).decode(), encoding="base64"),
        entry("busy", status=503),
        entry(None),
    ]
    archive = json.dumps({"log": {"entries": entries}}, indent=1)
    report = check(saved(tmp_path, archive.encode(), "a.har"))
    (found,) = [d for d in report.diagnostics if d.severity == "error"]
    assert (found.rule, found.exchange, found.event_index) == ("AGUI102", "exchange 1", 1)
    assert "ZGF0YT" in archive.split("\n")[found.line + 3]
    assert [(part.target, part.message) for part in report.unchecked] == [
        ("exchange 2", "HTTP 503: busy"),
        ("exchange 3", "it was saved without its response body"),
    ]


def test_a_har_that_chromium_exported(browser, tmp_path):
    def answer(reply):
        if reply.command == "GET":
            reply.begin(content_type="text/html")
            reply.write("<title>app</title>")
            return reply.end()
        if reply.ids["runId"] == "good":
            return greet(reply)
        reply.start_run()
        reply.write(text("END"), finished(**reply.ids))
        return reply.end()

    post = """body => fetch("/agent", {method: "POST", body: JSON.stringify(body),
        headers: {Accept: "text/event-stream"}}).then(response => response.text())"""
    with serving(answer) as server:
        context = browser.new_context(record_har_path=tmp_path / "a.har")
        page = context.new_page()
        page.goto(server.url)
        for run_id in "good", "bad":
            with page.expect_event("requestfinished", lambda sent: sent.method == "POST"):
                page.evaluate(post, request(runId=run_id))
        context.close()
    report = check(tmp_path / "a.har")
    assert [(d.exchange, d.rule) for d in report.diagnostics if d.severity != "info"] == [
        ("exchange 2", "AGUI102")
    ]
    assert report.event_count == 8


def essence(done):
    keys = "rule", "severity", "message", "eventIndex", "scenario"
    return sorted(str([d.get(key) for key in keys]) for d in json.loads(done.out)["diagnostics"])


def test_a_recording_keeps_the_cut_and_drops_credentials(tmp_path):
    def cut(reply):
        reply.begin(**{"Set-Cookie": "sid=server-secret", "X-Token": "response-secret"})
        reply.write(
            started(), b"data: \xff\n\n", FAILED | {"metadata": {"key": reply.headers["x-key"]}}
        )

    path = tmp_path / "a.har"
    with serving(cut) as server:
        url = server.url.replace("//", "//ada:url-secret@") + "?key=query-secret"
        live = cli(url, "--json", "--record", path, "--header", "X-Key: header-secret")
    assert "AGUI517" in live.out
    assert essence(cli(path, "--json")) == essence(live)
    (recorded,) = json.loads(path.read_text())["log"]["entries"]
    assert "secret" not in path.read_text() + str(
        base64.b64decode(recorded["response"]["content"]["text"])
    )


def test_a_recorded_probe_gives_the_same_findings(tmp_path):
    with serve(create_app(["AGUI801", "AGUI803", "AGUI804", "AGUI806"]), 0) as url:
        live = cli("probe", url, "--json", "--record", tmp_path / "a.har")
    assert len(essence(live)) == 5
    assert essence(cli(tmp_path / "a.har", "--json")) == essence(live)


def test_a_recording_survives_ctrl_c(tmp_path):
    def stall(reply):
        reply.start_run()
        reply.write(text("END"))
        reply.server.done.wait()

    with serving(stall) as server:
        command = [*COMMAND, server.url, "--record", tmp_path / "a.har"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[1].strip() == b"agui-check: error: interrupted"
    assert process.returncode == 130
    assert [found.rule for found in findings(tmp_path / "a.har")] == ["AGUI102"]


def test_format_version_1_still_opens():
    report = check(Path(__file__).parent / "stored" / "recording-v1.har")
    assert {"AGUI801", "AGUI803"} == set(report.counts)

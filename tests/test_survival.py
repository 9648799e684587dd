"""Recordings and other outputs outlast kills, slips of the hand, full disks and idle readers."""

import gzip
import json
import os
import signal
import threading
import time
import tracemalloc

import httpx2
import pytest
from support.servers import Reply, cli, free_port, greet, proxying, serving
from support.streams import in_run, sse

from agui_check import check
from agui_check.base.backlog import Backlog
from agui_check.config.options import Options
from agui_check.exchange.exchange import Exchange, ProbeNotes
from agui_check.recordings import har_entries, har_reader
from agui_check.recordings.recorder import Recorder
from agui_check.rules.examples import finished, request, started, text
from agui_check.wire import document
from agui_check.wire import sse as sse_parser

REQUEST = request(protocolVersion="1.0")
needs_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def record(recorder, body, began=None):
    exchange = Exchange(
        "http://app.test/", [], json.dumps(request()).encode(), Options(), is_agui=True
    )
    exchange.respond(200, [("content-type", "text/event-stream")])
    exchange.feed(body)
    exchange.end("closed")
    exchange.body, exchange.started = body, began or exchange.started
    recorder.began(exchange)
    recorder.ended(exchange)
    return exchange


def entries(path):
    return json.loads(path.read_bytes())["log"]["entries"]


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGHUP"])
def test_a_killed_proxy_leaves_its_recording(tmp_path, name):
    path = tmp_path / "a.har"
    with serving(greet) as server, proxying(server.url, "--record", path) as proxy:
        httpx2.post(proxy.url, json=REQUEST)
        for _ in range(500):
            if path.exists():
                break
            time.sleep(0.01)
        proxy.process.send_signal(getattr(signal, name))
        proxy.process.wait(20)
    assert len(entries(path)) == 1
    assert proxy.status == (0 if name == "SIGHUP" else -9)


def test_a_recording_that_is_cut_anywhere_loses_one_exchange(tmp_path):
    recorder = Recorder(path := str(tmp_path / "a.har"))
    record(recorder, in_run(text("END")))
    first = os.path.getsize(path) - len("\n    ]\n  }\n}\n")
    record(recorder, in_run(text("END", "é🙂")))
    assert recorder.close() == []
    whole = (tmp_path / "a.har").read_bytes()
    for size in range(first, len(whole) - 20, 7):
        (tmp_path / "cut.har").write_bytes(whole[:size])
        report = check(tmp_path / "cut.har")
        assert report.counts["AGUI102"].errors == 1
        assert [part.target for part in report.unchecked] == ["the last exchange"]


def test_amended_notes_are_saved_at_once(tmp_path):
    recorder = Recorder(str(path := tmp_path / "a.har"))
    exchanges = [record(recorder, in_run()) for _ in range(2)]
    for exchange, name in zip(exchanges, ["first", "second"], strict=True):
        exchange.probe = ProbeNotes(name, [])
        recorder.amended(exchange)
    record(recorder, in_run())
    saved = [entry["_aguiCheck"].get("probe", {}).get("scenario") for entry in entries(path)]
    assert (saved, recorder.close()) == (["first", "second", None], [])


def test_exchanges_are_read_in_the_order_in_which_they_began(tmp_path):
    recorder = Recorder(str(path := tmp_path / "a.har"))
    record(recorder, in_run(text("END")), began=2000.5)
    record(recorder, in_run(), began=2000)
    recorder.close()
    (found,) = [d for d in check(path).diagnostics if d.rule == "AGUI102"]
    assert found.exchange == "exchange 2"
    assert found.line == path.read_text().split("\n").index('        "response": {') + 1


def test_a_har_is_read_entry_by_entry(tmp_path, monkeypatch):
    monkeypatch.setattr(har_entries, "_WINDOW", 4096)
    monkeypatch.setattr(har_reader, "_SPOOLED_IN_MEMORY", 4096)
    body = sse(started(), {"type": "RAW", "event": "x" * 50_000}, finished()).decode()
    entry = {
        "request": {"method": "POST", "url": "http://app.test/", "comment": "\ud83d"},
        "response": {"status": 200, "content": {"mimeType": "text/event-stream", "text": body}},
    }
    for name, count in ("one.har", 1), ("many.har", 100):
        archive = json.dumps({"log": {"entries": [entry] * count}}).encode("utf-8-sig")
        (tmp_path / name).write_bytes(gzip.compress(archive, 1))
    check(tmp_path / "one.har")  # for the imports
    tracemalloc.start()
    count = check(tmp_path / "many.har").event_count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < len(archive) / 2


@pytest.mark.parametrize(
    ("options", "content"),
    [
        (["--record"], "my notes"),
        (["--record"], '{"log": {"creator": {"name": "WebInspector"}, "entries": []}}'),
        (["--json-file"], '{"name": "agui-check"}'),
        (["--sarif-file"], '{"tool": {"name": "agui-check"}}'),
        (["--junit-file"], '<?xml version="1.0"?><testsuites name="pytest"/>'),
        (["--html-file"], "<!doctype html><title>App</title>"),
        (["--update-baseline", "--baseline"], '{"version": 1, "name": "app"}'),
    ],
    ids=range(7),
)
def test_a_file_of_another_kind_is_kept(tmp_path, options, content):
    (path := tmp_path / "mine").write_text(content)
    with serving(greet) as server:
        assert cli(server.url, *options, path).returncode == 2
    assert (path.read_text(), server.seen) == (content, [])


def test_shrink_replaces_only_a_stream(tmp_path):
    (tmp_path / "a.sse").write_bytes(in_run(text("END")))
    (tmp_path / "notes").write_text("my notes")
    command = "shrink", "a.sse", "--rule", "AGUI102", "-o"
    codes = [cli(*command, name, cwd=tmp_path).returncode for name in ("notes", "new", "new")]
    assert codes == [2, 0, 0]


def test_outputs_replace_their_own_kind_but_a_refusal_keeps_the_recording(tmp_path):
    def refuse(reply):
        reply.begin(401)
        reply.end()

    options = [f"--{kind}-file={kind}" for kind in ("json", "sarif", "junit", "html")]
    with serving(greet) as server:
        for _ in range(2):
            assert cli(server.url, "--record=a.har", *options, cwd=tmp_path).returncode == 0
    before = (path := tmp_path / "a.har").read_bytes()
    with serving(refuse) as server:
        assert cli(server.url, "--record", path).returncode == 2
    with proxying(f"http://127.0.0.1:{free_port()}/", "--record", path) as proxy:
        assert httpx2.post(proxy.url, json=REQUEST).status_code == 502
    assert (path.read_bytes(), len(entries(path))) == (before, 1)


@needs_full_disk
def test_a_failed_write_loses_nothing_else(tmp_path):
    options = "--record=/dev/full", "--json-file=/dev/full", "--junit-file=a.xml", "--github"
    with serving(greet) as server:
        done = cli(server.url, *options, cwd=tmp_path, env={"GITHUB_STEP_SUMMARY": "/dev/full"})
    assert (done.returncode, done.err.count("cannot write /dev/full")) == (2, 3)
    assert "PASSED" in done.out
    assert (tmp_path / "a.xml").exists()


def test_the_proxy_goes_on_when_nobody_reads_its_output():
    def noisy(reply):
        reply.start_run()
        reply.write(*(text("END", f"m{n}") for n in range(12)), finished(**reply.ids))
        reply.end()

    with serving(noisy) as server, proxying(server.url) as proxy, httpx2.Client() as client:
        for _ in range(80):
            client.post(proxy.url, json=REQUEST)
    assert len(proxy.out) > 2 * 65536
    assert "checked 80 of 80" in proxy.out


def test_a_backlog_is_bounded_and_gives_up_on_a_stuck_job():
    backlog, release = Backlog(10_000), threading.Event()
    assert [backlog.offer(release.wait, 6000) for _ in range(3)] == [True, True, False]
    assert backlog.drain(0.01) == 2
    release.set()
    assert backlog.drain(20) == 0


def test_an_upload_is_passed_on_before_it_ends(monkeypatch):

    arrived, piece = threading.Event(), bytes(2**21)

    def count(reply):
        first = reply.rfile.read(len(piece))
        arrived.set()
        size = len(first + reply.rfile.read(len(piece)))
        reply.begin(content_type="text/plain", **{"X-Size": str(size)})
        reply.end()

    def upload():
        yield piece
        assert arrived.wait(10)
        yield piece

    monkeypatch.setattr(Reply, "do_POST", count)
    with serving(None) as server, proxying(server.url) as proxy:
        length = str(2 * len(piece))
        response = httpx2.post(proxy.url, content=upload(), headers={"Content-Length": length})
    assert response.headers["x-size"] == length


def test_log_lines_do_not_parse_the_event_before_them_again(monkeypatch):
    parsed = []
    monkeypatch.setattr(sse_parser, "is_json", lambda data: parsed.append(data) or True)
    list(sse_parser.SseParser().feed(b'data: {"type":"RAW"}\n' + b"INFO sent\n" * 100 + b"\n"))
    assert len(parsed) == 1


def test_log_lines_do_not_count_the_lines_of_a_document_again(monkeypatch):
    counted, init = set(), json.JSONDecodeError.__init__

    def noting(error, *args):
        init(error, *args)
        counted.add(error.lineno)

    monkeypatch.setattr(json.JSONDecodeError, "__init__", noting)
    event = json.dumps({"type": "RAW", "event": "x" * 99_999}).encode()
    (batch,) = document.DocumentParser().feed(event + b"\n[INFO] sent" * 100)
    assert (batch.lines[-1], counted) == (100, {1})

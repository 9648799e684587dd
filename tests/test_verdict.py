"""Green means checked, and every format says the same."""

import json
import os
import re
import threading
import time

import httpx2
import pytest
from app import create_app
from junitparser import JUnitXml
from support.servers import cli, free_port, greet, proxying, serving
from support.streams import in_run

from agui_check import check_endpoint, probe
from agui_check.backend_suite import runner, threads
from agui_check.backend_suite.fidelity import may_be_meant
from agui_check.config.options import Options
from agui_check.rules.examples import FAILED, finished, message, request, started, text

FILES = "--json-file", "r.json", "--junit-file", "r.xml", "--html-file", "r.html"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(runner, "PAUSES", (0.01, 0.01))
    monkeypatch.setattr(threads, "SECONDS_TO_RECOVER", 0.2)


def greet_as_0x(reply):
    reply.begin()
    reply.write(started(**reply.ids), *message(reply.ids["runId"]), finished(**reply.ids))
    reply.end()


def refuse(reply, status, body="no", **headers):
    reply.begin(status, "text/plain", **headers)
    reply.write(body)
    reply.end()


def no_key(reply):
    reply.start_run()
    reply.write(FAILED)
    reply.end()


def refusing(when, status):
    return lambda reply: refuse(reply, status) if when(reply) else greet_as_0x(reply)


def probed(answer, *only, **settings):
    with serving(answer) as server:
        report = probe(server.url, only=only, **settings)
    return report.verdict, [scenario.status for scenario in report.scenarios]


SECOND_TURN_CRASHES = refusing(lambda reply: b"assistant" in reply.body, 500)


@pytest.mark.parametrize(
    ("only", "options", "status", "verdict", "code"),
    [
        ("second-turn", [], "failed", "failed", 1),
        ("second-turn", ["--fail-on", "none"], "warned", "passed", 0),
        ("second-turn", ["--rule", "AGUI807=warning"], "warned", "passed", 0),
        ("second-turn", ["--rule", "AGUI807=warning", "--max-warnings", 0], "failed", "failed", 1),
        ("second-turn", ["--baseline", "b", "--update-baseline"], "accepted", "passed", 0),
        ("interrupt", [], "not-exercised", "not-checked", 2),
    ],
)
def test_every_format_agrees(tmp_path, only, options, status, verdict, code):
    with serving(SECOND_TURN_CRASHES) as server:
        done = cli("probe", server.url, "--only", only, *FILES, *options, cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    assert (done.returncode, report["verdict"], report["ok"]) == (code, verdict, code == 0)
    assert [scenario["status"] for scenario in report["scenarios"]] == [status]
    assert done.out.splitlines()[-1].startswith(verdict.upper().replace("-", " "))
    xml = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    assert (xml.failures, xml.errors) == (code == 1, code == 2)
    assert f"<title>agui-check: {verdict.replace('-', ' ')}<" in (tmp_path / "r.html").read_text()


def test_junit_follows_the_threshold():
    done = cli("-", "--junit", "--fail-on", "none", stdin=in_run(text("END")))
    assert (done.returncode, JUnitXml.fromstring(done.stdout).failures) == (0, 0)


def test_what_only_a_later_edition_asks_is_a_warning():
    answer = refusing(lambda reply: b"tools" not in reply.body, 422)
    assert probed(answer, "minimal-input") == ("passed", ["warned"])


@pytest.mark.parametrize(
    ("got", "meant"),
    [
        ("", True),
        ("I can't help with that.", True),
        ("It is four. (Made by AI)", True),
        ("IT IS FOUR.", True),
        ("It is four.It is four.", False),
        ("It is It is four.four.", False),
        ("four.", False),
        ("It is fo…", False),
        ("four.It is ", False),
        ("Two and two, hmm.It is four.", False),
    ],
)
def test_text_that_is_mangled_is_told_from_text_that_is_reworded(got, meant):
    assert may_be_meant("It is four.", got, "It is four.Two and two, hmm.") is meant


@pytest.mark.parametrize("as_array", [False, True])
def test_a_response_that_no_client_reads_fails(as_array):
    def answer(reply):
        events = [started(**reply.ids), finished(**reply.ids)]
        reply.begin(content_type="application/json" if as_array else "application/x-ndjson")
        reply.write(json.dumps(events) if as_array else "\n".join(map(json.dumps, events)))
        reply.end()

    with serving(answer) as server:
        counts = check_endpoint(server.url).counts
    assert (counts["AGUI505"].warnings, counts["AGUI020"].errors) == (1, 1)


@pytest.mark.parametrize("status", [429, 502, None])
@pytest.mark.parametrize(
    "scenario", ["second-turn", "frontend-tool", "malformed-json", "concurrent"]
)
def test_a_backend_that_goes_away_is_not_checked(status, scenario):
    def answer(reply):
        if len(reply.server.seen) == 1:
            greet_as_0x(reply)
        elif status:
            refuse(reply, status)

    assert probed(answer, "plain", scenario) == ("not-checked", ["passed", "not-exercised"])


def test_a_backend_that_is_busy_for_a_moment_is_waited_for():
    answer = refusing(lambda reply: len(reply.server.seen) % 2, 429)
    assert probed(answer, "plain", "second-turn") == ("passed", ["passed", "passed"])


@pytest.mark.parametrize("status", [409, 429, 502])
def test_a_thread_that_stays_locked_fails_and_one_that_is_released_passes(status):
    def is_second(reply):
        return b"Thank you" in reply.body

    assert probed(refusing(is_second, status), "disconnect") == (
        ("passed", ["warned"]) if status == 429 else ("failed", ["failed"])
    )
    briefly = refusing(lambda reply: is_second(reply) and len(reply.server.seen) < 5, status)
    assert probed(briefly, "disconnect") == ("passed", ["passed"])


@pytest.mark.parametrize(("status", "result"), [(409, "failed"), (503, "failed"), (429, "warned")])
def test_a_second_thread_that_is_refused(status, result):
    lock = threading.Lock()

    def one_at_a_time(reply):
        if not lock.acquire(blocking=False):
            return refuse(reply, status)
        time.sleep(0.2)
        lock.release()
        return greet_as_0x(reply)

    assert probed(one_at_a_time, "concurrent")[1] == [result]


def test_a_second_turn_that_always_fails_at_first():
    failed = set()

    def at_first(reply):
        is_new = b"assistant" in reply.body and reply.ids["threadId"] not in failed
        failed.update([reply.ids["threadId"]] * is_new)
        return is_new

    assert probed(refusing(at_first, 500), "second-turn") == ("failed", ["failed"])


def test_a_lock_that_outlasts_its_run_for_a_moment():
    answer = refusing(lambda reply: len(reply.server.seen) in (3, 4), 409)
    assert probed(answer, "second-turn") == ("passed", ["passed"])


def test_a_check_that_cannot_run_keeps_the_recording_and_no_green_report(tmp_path):
    options = "--record", "a.har", "--junit-file", "r.xml"
    with serving(greet) as server:
        cli(server.url, *options, cwd=tmp_path)
    recording = (tmp_path / "a.har").read_bytes()
    with serving(no_key) as server:
        for command in ["probe"], []:
            assert cli(*command, server.url, *options, cwd=tmp_path).returncode == 2
            assert JUnitXml.fromfile(str(tmp_path / "r.xml")).errors == 1
    assert (tmp_path / "a.har").read_bytes() == recording


def test_tools_that_are_always_refused():
    answer = refusing(lambda reply: b"agui_check_note" in reply.body, 500)
    assert probed(answer, "frontend-tool") == ("failed", ["failed"])


def test_losing_a_scenario_of_the_baseline_fails():
    options = Options(exercised=frozenset({"frontend-tool"}))
    assert probed(greet, "frontend-tool", options=options) == ("failed", ["failed"])
    assert probe(create_app(), only=["frontend-tool"], options=options).ok


def test_a_scripted_model_that_is_never_called(agui, agui_model):
    with serving(greet) as server:
        done = cli("probe", server.url, "--only", "plain", "--model-port", free_port())
        with pytest.raises(AssertionError, match="never called"):
            agui.probe(server.url, "plain", model=agui_model)
    assert (done.returncode, "never called the scripted model" in done.err) == (2, True)


@pytest.mark.parametrize("requests", [0, 1])
def test_a_proxy_that_checked_nothing(requests):
    with proxying(f"http://127.0.0.1:{free_port()}/") as proxy:
        for _ in range(requests):
            httpx2.post(proxy.url, json=request())
    assert (proxy.status, "PASSED" in proxy.out) == (2, False)
    assert ("HTTP 502" if requests else "no AG-UI exchange") in proxy.out.splitlines()[-1]


def test_a_greeting_that_ends_in_an_error_unless_that_was_asked_for(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(request()))
    with serving(no_key) as server:
        done = cli(server.url)
        assert (done.returncode, FAILED["message"] in done.err) == (2, True)
        assert not check_endpoint(server.url).ok
        assert cli(server.url, "--input", tmp_path / "in.json").returncode == 0


def test_a_folder_is_searched_by_content_and_through_links(tmp_path):
    folder, elsewhere, bad = tmp_path / "runs", tmp_path / "elsewhere", in_run(text("END"))
    folder.mkdir()
    elsewhere.mkdir()
    late = json.dumps([{"metadata": {"pad": "x" * 70_000}, **started()}]).encode()
    recordings = {"run.out": bad, "run.sse.1": b"", "late.json": late, "linked/deep": bad}
    others = {"notes.txt": b"hello", "make.py": bad, "clip.mp4": b"\0\0\0\x18ftypmp42" * 9}
    os.symlink(elsewhere, folder / "linked")
    os.symlink(folder, elsewhere / "loop")
    for name, content in (recordings | others).items():
        (folder / name).write_bytes(content)
    written = (*FILES, "--sarif-file", "r.sarif")
    summary = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    done = cli("runs", *written, "--github", cwd=tmp_path, env=summary)
    report = json.loads((tmp_path / "r.json").read_text())
    assert {each["target"] for each in report["reports"]} == {f"runs/{n}" for n in recordings}
    assert {each["target"] for each in report["notChecked"]} == {f"runs/{n}" for n in others}
    for output in done.out, *((tmp_path / n).read_text() for n in (*written[1::2], "summary")):
        assert re.search("notes(.|&#46;)txt", output)


def test_our_own_reports_in_a_folder_are_not_recordings(tmp_path):
    (tmp_path / "run.sse").write_bytes(in_run(text("END")))
    options = (*FILES, "--sarif-file", "r.sarif", "--json")
    cli(".", *options, cwd=tmp_path)
    assert len(json.loads(cli(".", *options, cwd=tmp_path).out)["reports"]) == 1


def test_no_output_of_a_probe_has_a_secret(tmp_path):
    secrets = "tok-from-props", "basic-pass", "cookie-0123"

    def leak(reply):
        if b"assistant" in reply.body:
            return refuse(reply, 500, " ".join(secrets))
        reply.begin(**{"Set-Cookie": f"sid={secrets[2]}; Path=/"})
        reply.write(started(**reply.ids), *message(" ".join(secrets)), finished(**reply.ids))
        return reply.end()

    props = {"auth": {"accessToken": secrets[0]}}
    (tmp_path / "in").write_text(json.dumps(request(forwardedProps=props)))
    login = "Authorization: Basic YWRhOmJhc2ljLXBhc3M="
    options = "--only", "second-turn", "--input", "in", "--header", login, "--record", "r.har"
    with serving(leak) as server:
        done = cli("probe", server.url, *options, *FILES, cwd=tmp_path)
    assert "accessToken" in json.loads((tmp_path / "r.json").read_text())["scenarios"][0]["request"]
    for output in done.out, *(path.read_text() for path in tmp_path.glob("r.*")):
        assert not any(secret in output for secret in secrets)


@pytest.mark.parametrize("body", [b"", in_run(text("END"))])
def test_a_saved_curl_v_keeps_its_authorization(tmp_path, body):
    head = b"* Connected\n> POST / HTTP/1.1\r\n> Authorization: Bearer sk-4f9a2\r\n> \r\n"
    (tmp_path / "saved").write_bytes(head + body)
    commands = [["saved"], ["shrink", "saved", "--rule", "AGUI512"]]
    for arguments in (*commands, [*commands[1], "--redact"]):
        done = cli(*arguments, cwd=tmp_path)
        assert "sk-4f9a2" not in done.out + done.err

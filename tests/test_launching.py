"""`probe URL -- COMMAND...`, and `agui-check model`."""

import json
import shlex
import signal
import subprocess
import sys
import time

import httpx2
import pytest
from support.frameworks import EXAMPLES
from support.servers import COMMAND, cli, free_port, greet, serving

from agui_check.net.waiting import is_listening


@pytest.fixture
def port():
    return free_port()


def url_of(port):
    return f"http://127.0.0.1:{port}/"


def reference_app(port, before=""):
    """Behind a shell that ignores SIGTERM, as a wrapper may."""
    options = f"--app-dir {shlex.quote(str(EXAMPLES / 'reference_app'))} --port {port}"
    return "sh", "-c", f"{before} {shlex.quote(sys.executable)} -m uvicorn app:app {options} & wait"


def is_up(port):
    return is_listening(httpx2.URL(url_of(port)))


def test_it_starts_the_backend_on_the_model_and_stops_all_of_it(port):
    done = cli(
        "probe", url_of(port), "--only", "model-unicode", "--json", "--", *reference_app(port)
    )
    assert json.loads(done.out)["scenarios"] == [{"name": "model-unicode", "status": "passed"}]
    assert (done.returncode, is_up(port)) == (0, False)


def test_a_backend_that_ignores_the_model_gets_one_request(port):
    command = reference_app(port, "unset OPENAI_BASE_URL;")
    done = cli("probe", url_of(port), "--", *command)
    assert (done.returncode, "sent 1 request\n" in done.out) == (2, True)
    assert (
        cli("probe", url_of(port), "--only", "plain", "--no-model", "--", *command).returncode == 0
    )


def test_what_is_printed_to_reproduce_a_scenario_reproduces_it(port):
    command = reference_app(port, "FAULTS=AGUI821")
    done = cli("probe", url_of(port), "--only", "plain,model-http-500", "--json", "--", *command)
    words = shlex.split(json.loads(done.out)["scenarios"][1]["command"])
    again = cli(*words[1:])
    assert (words[0], again.returncode, "error[AGUI821]" in again.out) == ("agui-check", 1, True)


def test_a_backend_that_fails_to_start_shows_its_output(port):
    script = "echo \"key $MY_API_KEY\"; printf 'no \\033[31mdatabase\\033]0;x\\n' >&2; exit 3"
    done = cli("probe", url_of(port), "--", "sh", "-c", script, env={"MY_API_KEY": "hunter2"})
    assert done.returncode == 2
    assert "exited with code 3" in done.err
    assert done.err.endswith("| key [redacted]\nagui-check: | no database\\x1b]0;x\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        (["--timeout", 0.2, "--", "sleep", 60], "did not listen"),
        (["stray"], "goes after `--`"),
        (["--call-tool", "f"], "needs the scripted model"),
        (["--call-tool", "f=3", "--", "true"], "a JSON object"),
    ],
)
def test_mistakes_get_one_line(port, words, cause):
    done = cli("probe", url_of(port), *words)
    assert (done.returncode, done.err.count("\n"), cause in done.err) == (2, 1, True)


def test_a_backend_that_is_already_there_is_left_alone():
    with serving(greet) as server:
        assert "already listens" in cli("probe", server.url, "--", "sleep", 60).err
    assert server.seen == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_stops_the_backend(port, number, tmp_path):
    # It listens and never answers, and its child outlives SIGTERM.
    asked = tmp_path / "asked"
    code = f"""if True:
        import socket, time
        server = socket.create_server(("127.0.0.1", {port}))
        while not (client := server.accept()[0]).recv(1):
            pass
        open({str(asked)!r}, "w")
        time.sleep(60)
    """
    script = f"(trap '' TERM; exec {shlex.join([sys.executable, '-c', code])}) & wait"
    with subprocess.Popen([*COMMAND, "probe", url_of(port), "--", "sh", "-c", script]) as probing:
        # Interrupted in an import, Python would end by the signal, whatever the exit code.
        while not asked.exists() and probing.poll() is None:
            time.sleep(0.05)
        probing.send_signal(number)
    assert (probing.returncode, is_up(port)) == (130, False)


def test_the_model_alone():
    command = [*COMMAND, "model", "--call-tool", "paint"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as served:
        try:
            line = next(
                line for line in served.stdout if line.startswith("export OPENAI_BASE_URL=")
            )
            schema = {"type": "object", "properties": {"n": {"const": 1}}, "required": ["n"]}
            body = {
                "messages": [{"role": "user", "content": "Hi"}],
                "tools": [
                    {"type": "function", "function": {"name": "paint", "parameters": schema}}
                ],
            }
            answer = httpx2.post(line.strip().partition("=")[2] + "/chat/completions", json=body)
        finally:
            served.send_signal(signal.SIGINT)
    (call,) = answer.json()["choices"][0]["message"]["tool_calls"]
    assert (call["function"], served.returncode) == ({"name": "paint", "arguments": '{"n": 1}'}, 0)

"""Project settings, and behaving well in a terminal or a pipe."""

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from app import create_app
from support.servers import COMMAND, cli
from support.streams import in_run

from agui_check.net.server import serve
from agui_check.rules.examples import text

ERROR = in_run(text("END", "数据"))


def test_settings_apply_from_a_parent_folder_and_options_win(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.agui-check]\noff = ["AGUI102"]\n')
    (tmp_path / "sub").mkdir()
    assert cli("-", stdin=ERROR, cwd=tmp_path / "sub").returncode == 0
    assert cli("-", "--rule", "AGUI102=error", stdin=ERROR, cwd=tmp_path / "sub").returncode == 1


def test_the_documented_settings_are_valid(tmp_path):
    page = (Path(__file__).parent.parent / "docs/usage.md").read_text("utf-8")
    (tmp_path / "pyproject.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    assert cli("-", "--update-baseline", stdin=ERROR, cwd=tmp_path).returncode == 0
    assert "AGUI305" in (tmp_path / "agui-baseline.json").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "failon = 1",
        'fail-on = "never"',
        "off = 3",
        'rules = ["AGUI102"]',
        "timeout = 0",
        "spec = 1.0",
        "= =",
    ],
)
def test_a_bad_setting_is_an_error(tmp_path, line):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agui-check]\n{line}\n")
    done = cli("-", stdin=ERROR, cwd=tmp_path)
    assert (done.returncode, "pyproject.toml" in done.err, done.err.count("\n")) == (2, True, 1)


def test_the_plugin_shares_the_settings(pytester):
    pytester.makepyprojecttoml('[tool.agui-check]\nfail-on = "none"\n')
    pytester.makepyfile("""
        async def app(scope, receive, send):
            await send({"type": "http.response.start", "status": 200, "headers": []})
            await send({"type": "http.response.body"})

        def test_empty(agui):
            assert agui(app).say("Hi").report.summary.errors == 1
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("words", "offer"),
    [
        ("pro", "plain,probe"),
        ("--sar", "plain,--sarif"),
        ("a.sse --off AGUI20", "plain,AGUI203"),
        ("probe --mod", "plain,--model-port"),
        ("rec", "file,rec"),
    ],
)
def test_completion(words, offer):
    asked = {"COMP_WORDS": f"agui-check {words}", "COMP_CWORD": str(len(words.split()))}
    assert offer in cli(env={"_AGUI_CHECK_COMPLETE": "bash_complete", **asked}).out.split()


def on_a_terminal(*args, **environment):
    ours, theirs = pty.openpty()
    environment = (
        {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"} | environment
    )
    shown = b""
    with subprocess.Popen(
        [*COMMAND, *map(str, args)], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    return shown.decode()


def test_color_needs_a_terminal_and_consent(tmp_path):
    (path := tmp_path / "a.sse").write_bytes(ERROR)
    assert "\x1b[1;31m" in on_a_terminal(path)
    for plain in (
        cli(path).out,
        on_a_terminal(path, "--no-color"),
        on_a_terminal(path, NO_COLOR="1"),
    ):
        assert ("AGUI102" in plain, "\x1b" in plain) == (True, False)


def test_progress_is_for_terminals_only():
    with serve(create_app(), 0) as url:
        assert "%" in on_a_terminal("probe", url, "--only", "accept")
        assert cli("probe", url, "--only", "accept").err == ""


def test_a_console_that_is_not_utf8():
    done = cli("-", stdin=ERROR, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "\\u6570\\u636e" in done.out) == (1, True)
    assert "数据" in cli("-", "--json", stdin=ERROR, env={"PYTHONIOENCODING": "ascii"}).out


@pytest.mark.parametrize(
    ("body", "status"), [(ERROR, 1), (in_run(), 0)], ids=["failing", "passing"]
)
def test_a_closed_pipe_keeps_the_verdict(body, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "-"], input=body, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")

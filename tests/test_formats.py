import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from app import create_app
from junitparser import JUnitXml
from sarif_pydantic import Sarif
from support.hostile import HOSTILE, hostile_stream
from support.servers import cli
from support.streams import in_run

from agui_check.net.server import serve
from agui_check.rules.examples import call, event, message, text

ROOT = Path(__file__).parent.parent
BODY = in_run(*call("{")[:2], text("END"))
FILES = {
    "--json-file": "r.json",
    "--sarif-file": "r.sarif",
    "--junit-file": "r.xml",
    "--html-file": "r.html",
}
ALL_FILES = [word for pair in FILES.items() for word in pair]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my run.sse").write_bytes(BODY)
    return tmp_path


def results_of(done):
    Sarif.model_validate_json(done.out)
    return json.loads(done.out)["runs"][0]["results"]


@pytest.mark.parametrize("name", ["json", "sarif", "junit"])
def test_the_file_form_is_the_printed_form(folder, name):
    done = cli("my run.sse", *ALL_FILES, cwd=folder)
    assert (done.returncode, done.out.startswith("error[")) == (1, True)
    assert (folder / FILES[f"--{name}-file"]).read_text("utf-8") == cli(
        "my run.sse", f"--{name}", cwd=folder
    ).out


def test_sarif(folder):
    done = cli(folder / "my run.sse", "--sarif", cwd=folder)
    (result,) = [result for result in results_of(done) if result["ruleId"] == "AGUI203"]
    where = result["locations"][0]["physicalLocation"]
    assert where == {"artifactLocation": {"uri": "my%20run.sse"}, "region": {"startLine": 9}}
    assert result["relatedLocations"][0]["physicalLocation"]["region"] == {"startLine": 3}
    rule = json.loads(done.out)["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (rule["id"], "TOOL_CALL_END" in rule["help"]["text"]) == ("AGUI203", True)


def test_fingerprints_survive_new_ids_and_positions(folder):
    def fingerprints(*steps):
        (folder / "a.sse").write_bytes(in_run(*steps))
        return [
            result["partialFingerprints"]["primaryLocationLineHash"]
            for result in results_of(cli("a.sse", "--sarif", cwd=folder))
        ]

    first = fingerprints(text("END", "a"), text("END", "b"))
    assert first == fingerprints(*message(), text("END", "x"), text("END", "y"))
    assert first[0] != first[1]


def test_sarif_keeps_the_most_severe_results_that_github_takes():
    body = in_run(*[event("RAW", event={"type": "RAW"})] * 25_000, text("END"))
    run = json.loads(cli("-", "--sarif", "--max-findings", 0, stdin=body).out)["runs"][0]
    assert (len(run["results"]), run["results"][0]["ruleId"]) == (25_000, "AGUI102")
    assert "left out" in str(run["invocations"])


def test_junit(folder):
    (folder / "good.sse").write_bytes(in_run())
    xml = JUnitXml.fromstring(
        cli("my run.sse", "good.sse", "gone.sse", "--junit", "--off", "AGUI902", cwd=folder).stdout
    )
    counts = {
        suite.name: (suite.tests, suite.failures, suite.errors, suite.skipped) for suite in xml
    }
    assert counts == {
        "my run.sse": (3, 2, 0, 1),
        "good.sse": (1, 0, 0, 0),
        "gone.sse": (1, 0, 1, 0),
    }
    strict = cli("-", "--junit", "--fail-on", "warning", stdin=in_run(*call()))
    assert JUnitXml.fromstring(strict.stdout).failures == 1


def test_github(folder):
    summary = folder / "summary.md"
    summary.write_text("earlier step\n")
    done = cli(
        "my run.sse", "--github", "--json", cwd=folder, env={"GITHUB_STEP_SUMMARY": str(summary)}
    )
    assert json.loads(done.out)["summary"]["errors"] == 2
    assert done.err.startswith("::error file=my run.sse,line=7,title=AGUI102%3A ")
    assert re.match(
        r"earlier step\n## agui-check failed.*\| error \| 1 \|", summary.read_text(), re.S
    )


def test_a_probe_gives_every_format(tmp_path):
    with serve(create_app(["AGUI801"]), 0) as url:
        done = cli("probe", url, "--sarif", "--github", *ALL_FILES, cwd=tmp_path)
    (result,) = results_of(done)
    where = result["locations"][0]["physicalLocation"]["artifactLocation"]
    assert (result["ruleId"], where) == ("AGUI801", {"uri": "endpoint/127.0.0.1"})
    (suite,) = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    assert (suite.failures, suite.skipped) == (1, 23)
    assert "::error title=AGUI801" in done.err
    assert re.search(r"<span>1 of \d+ scenarios failed", (tmp_path / "r.html").read_text("utf-8"))


@pytest.mark.parametrize(
    "options",
    [
        ["--json-file", "my run.sse"],
        ["--html-file", "link.html"],
        ["--json-file", "other.sse"],
        ["--json-file", "other.json"],
        ["--json-file", "in.json", "--input", "in.json"],
        ["--json-file", "out", "--sarif-file", "./out"],
        ["--json-file", "missing/out"],
        ["--json-file", "."],
        ["--baseline", "in.json", "--update-baseline"],
        ["--json", "--sarif"],
    ],
    ids=" ".join,
)
def test_nothing_is_overwritten(folder, options):
    (folder / "in.json").write_text("{}")
    (folder / "other.sse").write_bytes(BODY)
    (folder / "other.json").write_text(json.dumps(message()))
    (folder / "link.html").symlink_to("my run.sse")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = cli("my run.sse", *options, cwd=folder)
    assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_failed_write_leaves_the_old_report(folder):
    import resource

    (folder / "r.json").write_text(old := '{"tool": {"name": "agui-check"}}')
    command = [sys.executable, "-B", "-m", "agui_check", "my run.sse", "--json-file", "r.json"]
    done = subprocess.run(
        command,
        cwd=folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, b"cannot write" in done.stderr) == (1, True)  # its verdict
    assert ((folder / "r.json").read_text(), len([*folder.iterdir()])) == (old, 2)


def test_stream_content_and_file_names_stay_inert(tmp_path):
    name = os.fsdecode(b"a\n::error::<img src=x>]]>\x1b[31m,\xff.sse")
    (tmp_path / name).write_bytes(hostile_stream())
    summary = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    done = cli(name, "gone" + name, "--github", *ALL_FILES, cwd=tmp_path, env=summary)
    written = {
        path.name: path.read_text("utf-8") for path in tmp_path.iterdir() if path.name != name
    }
    for output in done.out, done.err, *written.values():
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028]|##\\[", output)
    commands = re.findall(r"^\s*::.*", done.out + done.err, re.M)
    assert all(
        re.match(r"::(error|warning|notice) (file=a\\n%3A%3Aerror|title=agui-check)", c)
        for c in commands
    )
    assert not re.search(r"<(?!/?code>)|\]\((?!https://docs)", written["summary.md"])
    assert "<img" not in written["r.html"]
    Sarif.model_validate_json(written["r.sarif"])
    messages = [
        result.message
        for suite in JUnitXml.fromstring(written["r.xml"].encode())
        for case in suite
        for result in case.result
    ]
    for sample in HOSTILE[:3]:
        assert any(sample in message for message in messages)


def test_the_action_passes_its_inputs_as_plain_arguments(tmp_path):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    assert not any("${{" in step["run"] for step in steps)
    (tmp_path / "agui-check").symlink_to(sys.prefix)
    name = "--$(touch pwned) *.sse"
    (tmp_path / name).write_bytes(BODY)
    inputs = {
        "AGUI_COMMAND": "check",
        "AGUI_OPTIONS": "--json-file=a b.json\n",
        "AGUI_TARGETS": name,
    }
    assert set(inputs) == set(steps[1]["env"])
    environment = {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(tmp_path), **inputs}
    done = subprocess.run(
        ["bash", "-e", "-c", steps[1]["run"]], cwd=tmp_path, env=environment, capture_output=True
    )
    assert (done.returncode, (tmp_path / "pwned").exists()) == (1, False)
    assert json.loads((tmp_path / "a b.json").read_text())["target"] == name


def test_a_report_keeps_its_permissions_and_a_redirected_stdout_its_content(folder):
    (folder / "r.json").touch(0o600)
    (folder / "log").write_text("precious")
    with (folder / "log").open("a") as log:
        options = "--json-file", "r.json", "--junit-file", "/dev/stdout"
        subprocess.run(
            [sys.executable, "-m", "agui_check", "my run.sse", *options], cwd=folder, stdout=log
        )
    assert re.fullmatch(
        r"precious.*FAILED.*</testsuites>\n", (folder / "log").read_text("utf-8"), re.S
    )
    assert (folder / "r.json").stat().st_mode & 0o777 == 0o600

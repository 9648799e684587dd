"""`agui-check client`, against a small client whose faults can be switched on."""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import pytest
from support.pages import blocks_of
from support.witness import FOLDER

import agui_check
from agui_check.client_suite.playing import script_of, steps_of
from agui_check.client_suite.scenarios import PLANS, violations
from agui_check.config.options import Options
from agui_check.mock.server import MockBackend
from agui_check.net.server import serve
from agui_check.rules import RULES
from agui_check.rules.examples import request
from agui_check.wire.proto_writer import frame_of
from agui_check.wire.protobuf import ProtobufParser

HERE = Path(__file__).parent
CLIENT = [sys.executable, "-SE", str(HERE / "support/small_client.py")]
COMMAND = [sys.executable, "-m", "agui_check"]
USER = {"id": "u1", "role": "user", "content": "Find tea"}

# A fault, the scenario that names it, and the rule.
FAULTS = [
    ("no-version", "plain", "AGUI871"),
    ("content-type", "plain", "AGUI872"),
    ("null", "plain", "AGUI851"),
    ("one-run-id", "plain", "AGUI855"),
    ("new-ids", "plain", "AGUI890"),
    ("wildcard", "protobuf", "AGUI873"),
    ("first-data-line", "sse-multi-line", "AGUI874"),
    ("decodes-pieces", "sse-split", "AGUI874"),
    ("asks-for-protobuf", "protobuf", "AGUI875"),
    ("last-delta", "deltas", "AGUI876"),
    ("no-chunks", "text-chunks", "AGUI877"),
    ("metadata", "metadata-merge", "AGUI878"),
    ("trims", "encrypted-reasoning", "AGUI879"),
    ("merges-state", "state-replaced", "AGUI880"),
    ("half-patches", "patch-fails", "AGUI880"),
    ("never-drops", "snapshot-drops", "AGUI881"),
    ("ends-all-subagents", "subagents-interleaved", "AGUI882"),
    ("coerces", "malformed-value", "AGUI883"),
    ("cancelled", "cancelled", "AGUI884"),
    ("truncation", "truncated", "AGUI885"),
    ("strict", "unknown-event", "AGUI886"),
    ("no-thinking", "retired-thinking", "AGUI887"),
    ("first-call-only", "frontend-tools", "AGUI888"),
    ("one-resume", "interrupts", "AGUI889"),
    ("misses-interrupt", "interrupt", "AGUI884"),
    ("crashes", "cancelled", "AGUI870"),
]


def check(*faults, **settings):
    return agui_check.check_client([*CLIENT, *faults], **settings)


def cli(folder, *words):
    return subprocess.run([*COMMAND, *words], cwd=folder, capture_output=True, text=True)


def named(report, status):
    return {scenario.name for scenario in report.scenarios if scenario.status == status}


def events_of(plan):
    return [step for step in steps_of(plan, 0, request(USER)) if isinstance(step, dict)]


def test_a_correct_client_passes():
    report = check(jobs=6)
    assert report.diagnostics == []
    assert named(report, "not-exercised") == {name for name in PLANS if "protobuf" in name}
    assert len(named(report, "passed")) >= 60


@pytest.mark.parametrize(("fault", "scenario", "rule"), FAULTS)
def test_a_fault_is_named(fault, scenario, rule):
    report = check(fault, only=scenario)
    assert [(found.scenario, found.rule) for found in report.diagnostics] == [(scenario, rule)]
    assert report.ok == (RULES[rule].level("1.0") != "error")


def test_each_rule_has_its_fault():
    assert {rule.id for rule in RULES.values() if rule.layer == "client"} <= {f[2] for f in FAULTS}


def test_habits_are_said_once_and_a_bare_client_gets_a_table():
    lacks = "no-state", "no-outcome", "no-tool", "no-resume"
    report = check("no-version", "null", "new-ids", *lacks, jobs=6)
    assert sorted((found.scenario, found.rule, found.repeats) for found in report.diagnostics) == [
        ("interrupt", "AGUI889", 0),
        ("plain", "AGUI851", 1),
        ("plain", "AGUI871", 0),
        ("plain", "AGUI890", 0),
        ("state-snapshot", "AGUI890", 0),
    ]
    assert named(report, "failed") == {"plain"}
    assert {"patch-add", "cancelled", "frontend-tool", "interrupt"} < named(report, "not-exercised")
    assert {"snapshot-drops", "metadata-merge", "subagent", "sse-split"} < named(report, "passed")


def test_a_fault_fails_the_scenario_that_introduces_it():
    report = check("no-chunks", only=["text-chunks", "chunk-continuations", "deltas"])
    assert [(s.name, s.status) for s in report.scenarios] == [
        ("deltas", "passed"),
        ("text-chunks", "failed"),
        ("chunk-continuations", "not-exercised"),
    ]
    (found,) = report.diagnostics
    assert 'expected the text ["Green tea."], but the next request has []' in found.message
    assert 'sent | data: {"type":"TEXT_MESSAGE_CHUNK"' in str(report)
    assert report.scenarios[1].command.startswith("agui-check client --only text-chunks -- ")


def test_a_client_may_fail_the_run_on_a_patch():
    report = check("fails-on-patch", only=["patch-fails", "state-resynchronised"])
    assert [scenario.status for scenario in report.scenarios] == ["passed", "not-exercised"]


def test_a_hang_loses_one_scenario():
    report = check("hangs", only=["cancelled", "run-error"], timeout=2)
    assert [scenario.status for scenario in report.scenarios] == ["failed", "passed"]
    assert report.diagnostics[0].kind == "AGUI870 cancelled hang"


@pytest.mark.parametrize(
    ("program", "reason"),
    [("exit('no such module')", "exited with code 1"), ("print('no such module')", "0 requests")],
)
def test_a_client_that_cannot_do_the_plain_scenario_is_not_checked(tmp_path, program, reason):
    done = cli(tmp_path, "client", "--", sys.executable, "-c", program)
    assert done.returncode == 2
    assert reason in done.stderr
    assert "| no such module" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_leaves_no_process(tmp_path):
    pids = tmp_path / "pids"
    pids.touch()
    words = "client", "--only", "cancelled", "--", *CLIENT, "hangs"
    environment = os.environ | {"SMALL_CLIENT_PIDS": str(pids)}
    with subprocess.Popen([*COMMAND, *words], env=environment) as running:
        while "cancelled" not in pids.read_text() and running.poll() is None:
            time.sleep(0.02)
        running.send_signal(signal.SIGTERM)  # handled as Ctrl-C is, which a runner may ignore
    assert running.returncode == 130
    for line in pids.read_text().splitlines():
        with pytest.raises(ProcessLookupError):
            os.kill(int(line.split()[0]), 0)


def test_reports_recording_and_baseline(tmp_path):
    only = "client", "--only", "plain,deltas,cancelled"
    faulty = "--", *CLIENT, "last-delta", "null"
    files = [w for form in ("junit", "sarif", "html") for w in (f"--{form}-file", f"out.{form}")]
    done = cli(tmp_path, *only, *files, "--json", "--record", "out.har", *faulty)
    assert done.returncode == 1
    statuses = [scenario["status"] for scenario in json.loads(done.stdout)["scenarios"]]
    assert statuses == ["failed", "failed", "passed"]
    assert len(ElementTree.parse(tmp_path / "out.junit").findall(".//failure")) == 2
    assert "AGUI876" in (tmp_path / "out.sarif").read_text()
    assert "AGUI876" in blocks_of((tmp_path / "out.html").read_text())["contents"]
    assert {*agui_check.check(tmp_path / "out.har").counts} == {"AGUI851", "AGUI876"}

    updating = cli(tmp_path, *only, "--baseline", "known.json", "--update-baseline", *faulty)
    assert updating.returncode == 0
    known = {"baseline": tmp_path / "known.json", "only": ["deltas", "cancelled"]}
    report = check("last-delta", "null", **known)
    assert [scenario.status for scenario in report.scenarios] == ["accepted", "passed"]
    assert {*check("last-delta", "no-outcome", **known).counts} == {"AGUI810"}


def test_pytest_runs_each_scenario(pytester):
    pytester.makepyfile(
        f"""
        def test_client(agui, agui_client_scenario):
            agui.client({[*CLIENT, "last-delta"]!r}, agui_client_scenario)
        """
    )
    result = pytester.runpytest("-k", "[plain] or [deltas] or [protobuf]")
    result.assert_outcomes(passed=1, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["*AGUI876*"])


def test_a_scenario_is_played_to_each_thread_from_its_start():
    with serve(MockBackend(script_of("plain"), Options()), 0) as url:
        bodies = [httpx2.post(url, json=request(USER, threadId=id)).text for id in "aab"]
    assert ["green tea" in body for body in bodies] == [True, False, True]


@pytest.mark.parametrize("name", [n for n in PLANS if n not in ("http-error", "malformed-json")])
def test_only_a_stream_that_is_meant_to_be_faulty_is(name):
    plan = PLANS[name]
    is_meant = violations.REJECTS in plan.checks or plan.rule.id in ("AGUI885", "AGUI886")
    is_meant |= plan.may_abort or plan.name in ("activity", "protobuf-unknown-outcome")
    report = agui_check.check(events_of(plan), request(USER), spec="1.0")
    assert report.ok or is_meant
    assert not (report.ok and violations.REJECTS in plan.checks)


def _encodable():
    plans = (p for p in PLANS.values() if p.rule.id not in ("AGUI883", "AGUI886"))
    return [e for plan in plans if plan.name != "patch-pointers" for e in events_of(plan)]


def _decoded(frames):
    return [json.loads(frame) for batch in ProtobufParser().feed(frames) for frame in batch.frames]


def test_protobuf_is_written_as_it_is_read():
    events = _encodable()
    assert _decoded(b"".join(map(frame_of, events))) == events


def test_protobuf_is_written_as_the_official_encoder_writes_it(node):
    program = """
        import { decode, encode } from "@ag-ui/proto";
        import { readFileSync } from "node:fs";
        const pairs = JSON.parse(readFileSync(0, "utf8"));
        const both = ([event, ours]) => [encode(event), Buffer.from(ours, "base64")].map(decode);
        console.log(JSON.stringify(pairs.map(both)));
    """
    events = [e for e in _encodable() if e.get("outcome") != {"type": "postponed"}]
    pairs = [[event, base64.b64encode(frame_of(event)[4:]).decode()] for event in events]
    output = subprocess.check_output(
        ["node", "--input-type=module", "-e", program], cwd=FOLDER, input=json.dumps(pairs).encode()
    )
    theirs, ours = zip(*json.loads(output), strict=True)
    assert ours == theirs


def test_the_official_client_passes(node, tmp_path):
    """A slice, or in CI every scenario."""
    (tmp_path / "node_modules").symlink_to((FOLDER / "node_modules").resolve())
    adapter = tmp_path / "adapter.mjs"
    adapter.write_bytes((HERE.parent / "examples/clients/official/adapter.js").read_bytes())
    some = ["protobuf-split", "frontend-tool", "interrupt", "truncated"]
    only = [] if os.environ.get("AGUI_CHECK_FULL_TESTS") else some
    report = agui_check.check_client(["node", adapter], only=only)
    assert named(report, "passed") == {*(only or PLANS)}

import json
from pathlib import Path

import pytest
from support.servers import cli
from support.streams import in_run

from agui_check.rules import RULES
from agui_check.rules.examples import FAILED, call, event, message, request, text

ROOT = Path(__file__).parent.parent
ERROR = in_run(text("END"))
WARNING = in_run(*call())


def test_text_report_is_the_one_in_the_readme():
    done = cli("examples/recordings/unended-call.sse", cwd=ROOT)
    finding = done.out.partition("\n\n")[0]
    assert done.returncode == 1
    assert finding.startswith("error[AGUI203]")
    assert finding in (ROOT / "README.md").read_text()


def test_json_report():
    report = json.loads(
        cli("-", "--json", "--off", "AGUI212,agui902", stdin=in_run(*call()[:2])).out
    )
    assert report["tool"]["name"] == "agui-check"
    assert (report["target"], report["eventCount"], report["internalErrors"]) == ("stdin", 4, [])
    assert report["summary"] == {"errors": 1, "warnings": 0, "info": 0}
    assert report["features"]["backend-tool-rendering"] == "not-exercised"
    assert {"rule": "AGUI212", "reason": "turned off"} in report["skipped"]
    (found,) = report["diagnostics"]
    expected = {
        "rule": "AGUI203",
        "severity": "error",
        "eventIndex": 3,
        "eventType": "RUN_FINISHED",
        "relatedEventIndex": 1,
        "line": 7,
        "relatedLine": 3,
        "category": "toolcall",
        "client": "aborts the run",
        "help": "send TOOL_CALL_END for 'c1' before RUN_FINISHED",
    }
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        (ERROR, "", 1),
        (ERROR, "--fail-on none", 0),
        (ERROR, "--off AGUI102", 0),
        (ERROR, "--rule AGUI102=warning", 0),
        (ERROR, "--rule AGUI102=off --max-warnings 0", 0),
        (WARNING, "", 0),
        (WARNING, "--fail-on warning", 1),
        (WARNING, "--max-warnings 0", 1),
        (WARNING, "--max-warnings 1", 0),
        (WARNING, "--max-warnings 0 --fail-on none", 0),
        (WARNING, "--rule AGUI212=error", 1),
        (in_run(), "--features agentic-chat,shared-state --fail-on warning", 1),
        (in_run(version=None), "", 0),
        (in_run(version=None), "--spec 1.0", 1),
        (in_run(*message(), *message()), "", 0),
        (in_run(*message(), *message()), "--spec 0.x", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exit_code(body, options, status):
    assert cli("-", *options.split(), stdin=body).returncode == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("- --off AGUI999", "unknown rule 'AGUI999'"),
        ("- --rule AGUI102", "ID=LEVEL"),
        ("- --rule AGUI102=fatal", "unknown severity"),
        ("- --features chat", "unknown feature 'chat'"),
        ("- --timeout 0", "--timeout"),
        ("- --frobnicate", "--frobnicate"),
        ("- --input README.md", "is not JSON"),
        ("missing.sse", "No such file"),
        ("explain AGUI999", "unknown rule"),
        ("", "name a file"),
    ],
)
def test_mistakes_get_one_line(arguments, cause):
    done = cli(*arguments.split(), stdin=b"", cwd=ROOT)
    assert (done.returncode, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err


def test_long_lists_are_cut_but_counts_are_exact():
    body = in_run(*(text("END", f"m{n}") for n in range(1200)))
    report = json.loads(cli("-", "--json", "--off", "AGUI902", stdin=body).out)
    assert (len(report["diagnostics"]), report["omitted"], report["summary"]["errors"]) == (
        1000,
        200,
        1200,
    )
    assert "200 more findings" in report["notes"][0]
    assert json.loads(cli("-", "--json", "--max-findings", 0, stdin=body).out)["omitted"] == 0
    shown = cli("-", stdin=body).out
    assert (shown.count("--> stdin:"), "1,197 more not shown" in shown) == (3, True)
    assert "error[AGUI102] x1,200: " in cli("-", "--group", stdin=body).out


def test_run_error_conforms_and_is_shown():
    done = cli("-", stdin=in_run(text("START"), end=FAILED))
    assert done.returncode == 0
    assert "RUN_ERROR: The model is unreachable" in done.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_input_is_evidence(tmp_path, encoding):
    path = tmp_path / "input.json"
    path.write_text(json.dumps(request(state={"a": 1})), encoding)
    for key, status in ("a", 0), ("b", 1):
        body = in_run(event("STATE_DELTA", delta=[{"op": "remove", "path": f"/{key}"}]))
        assert cli("-", "--input", path, stdin=body).returncode == status


def test_one_unreadable_target_does_not_lose_the_others(tmp_path):
    (tmp_path / "bad.sse").write_bytes(ERROR)
    done = cli("missing.sse", "bad.sse", "--json", cwd=tmp_path)
    report = json.loads(done.out)
    assert done.returncode == 2
    assert ([r["target"] for r in report["reports"]], report["summary"]["errors"]) == (
        ["bad.sse"],
        1,
    )
    assert report["failures"][0]["target"] == "missing.sse"


def test_rules_and_explain():
    listed = json.loads(cli("rules", "--json").out)
    assert [rule["id"] for rule in listed] == [*RULES]
    assert listed[3]["severity"] == {"0.x": "error", "1.0": "error"}
    assert "AGUI105  warning  off" in cli("rules").out
    assert "TOOL_CALL_END" in cli("explain", "agui203").out

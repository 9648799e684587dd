"""The probe against real frameworks. docs/probe.md has the same results."""

import json
import re

import pytest
from support.frameworks import EXAMPLES, running, sealed_environment
from support.servers import cli, free_port

FOUND = {
    "pydantic_ai_app": {
        ("unusable-part", "AGUI805"),
        ("unknown-resume", "AGUI808"),
        ("model-interleaved-calls", "AGUI201"),
    },
    "langgraph_app": {
        ("unusable-part", "AGUI805"),
        ("model-call-then-text", "AGUI822"),
        ("model-interleaved-calls", "AGUI204"),
        ("model-interleaved-calls", "AGUI823"),
    },
    "agent_framework_app": {
        ("unknown-members", "AGUI510"),
        ("unusable-part", "AGUI805"),
        ("frontend-tool-parts", "AGUI805"),
    },
}


@pytest.mark.frameworks
@pytest.mark.parametrize("app", FOUND)
def test_errors_and_warnings(app, framework_python, tmp_path):
    port = free_port()
    with running(framework_python(app), app, sealed_environment(tmp_path, port)) as url:
        report = json.loads(cli("probe", url, "--model-port", port, "--json").out)
    found = {(d["scenario"], d["rule"]) for d in report["diagnostics"] if d["severity"] != "info"}
    assert found == FOUND[app]


def test_the_docs_have_these_results():
    page = (EXAMPLES.parent / "docs/probe.md").read_text("utf-8")
    documented = re.findall(r"^\| .+? \| `([\w-]+)` \| (AGUI\d+)", page, re.M)
    assert sorted(documented) == sorted(pair for found in FOUND.values() for pair in found)

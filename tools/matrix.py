"""Probe each example app by one command, and write docs/frameworks.md."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frameworks import FRAMEWORKS, ROOT, Framework, sealed_environment

PAGE = ROOT / "docs/frameworks.md"
CLIENTS_HEADING = "\n## Clients\n"  # client_matrix.py writes what follows it
STATUSES = ("passed", "failed", "warned", "not-exercised")
APPROVAL = "approve"

INTRODUCTION = """\
# Frameworks

What [the probe](probe.md) finds on each framework's quick start, with its default model class.
`make matrix` installs the [example apps](../examples/README.md), probes them and writes this page.

The counts are of scenarios. They do not rank the frameworks: one fault can fail several scenarios,
and a backend that does less is exercised less. A finding holds for these versions and this set-up,
and may lie in the framework, its AG-UI adapter or the app's few lines. "Approval" is the status
of the `{approval}` scenario. The time is of one probe on {cores} cores, from when the backend's
port opens until the command ends.

## Backends

| Framework | Model API | Passed | Failed | Warned | Not exercised | Approval | Seconds |
|---|---|--:|--:|--:|--:|---|--:|
{rows}

Run each command in the app's folder. Each fault has one row, with its first message; other
scenarios may show it too.
"""


def command(framework: Framework, port: int, *options: str) -> list[str]:
    calls = [word for tool in framework.tools for word in ("--call-tool", tool)]
    url = f"http://127.0.0.1:{port}{framework.path}"
    backend = framework.command.format(port=port).split()
    return ["agui-check", "probe", url, *calls, "--approve", *options, "--", *backend]


@dataclass
class Result:
    framework: Framework
    report: dict[str, Any]
    seconds: float

    def verdict_cells(self) -> str:
        statuses = {each["name"]: each["status"] for each in self.report["scenarios"]}
        counts = Counter(statuses.values())
        name = self.framework.name
        return row(
            f"[{name}](#{name.lower().replace(' ', '-')})",
            self.framework.model_api,
            *(counts[status] for status in STATUSES),
            statuses[APPROVAL].replace("-", " "),
        )

    def findings(self) -> list[tuple[str, str]]:
        """Each row's start, which is the same in every probe, and its message, which is not."""
        kinds: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
        for each in self.report["diagnostics"]:
            if each["severity"] != "info":
                kinds.setdefault((each["severity"], each["rule"], each["kind"]), []).append(each)
        return [
            (
                row(severity, f"[{rule}](rules/{rule}.md)", names(d["scenario"] for d in found)),
                found[0]["message"],
            )
            for (severity, rule, _), found in sorted(kinds.items())
        ]

    def section(self) -> str:
        framework = self.framework
        versions = ", ".join(f"`{name}` {pin}" for name, pin in framework.versions().items())
        rows = [f"{start} {_as_text(message)} |" for start, message in self.findings()]
        table = ["| Severity | Rule | Seen in | Message |", "|---|---|---|---|", *rows]
        lists = [
            f"- {status.replace('-', ' ').capitalize()}: {names(listed)}"
            for status in STATUSES[1:]
            if (listed := [s["name"] for s in self.report["scenarios"] if s["status"] == status])
        ]
        paragraphs = [
            f"### {framework.name}",
            f"[{framework.app}](../examples/{framework.app}), on {versions}.",
            f"```sh\n{shlex.join(command(framework, 8000))}\n```",
            "\n".join(table) if rows else "No errors or warnings.",
            "\n".join(lists),
        ]
        return "\n\n".join(filter(None, paragraphs)) + "\n"


def probe(framework: Framework, *options: str) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        output = Path(home) / "report.json"
        environment = sealed_environment(Path(home))
        environment["PATH"] = f"{framework.programs}{os.pathsep}{environment['PATH']}"
        words = command(framework, port, "--json-file", str(output), *options)
        words[0] = str(Path(sys.executable).with_name(words[0]))
        with subprocess.Popen(
            words, cwd=framework.folder, env=environment, stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None and not _is_open(port):
                time.sleep(0.05)
            start = time.monotonic()
        if process.returncode not in (0, 1):
            raise RuntimeError(f"{framework.name} could not be probed")
        return Result(framework, json.loads(output.read_bytes()), time.monotonic() - start)


def page(results: list[Result]) -> str:
    rows = "\n".join(f"{each.verdict_cells()} {each.seconds:.1f} |" for each in results)
    introduction = INTRODUCTION.format(rows=rows, cores=os.cpu_count(), approval=APPROVAL)
    return "\n".join([introduction, *(each.section() for each in results)])


def _is_open(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def names(scenarios: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(scenarios))


def _as_text(message: str) -> str:
    return re.sub(r"[\\|<*`\[]", r"\\\g<0>", message)


if __name__ == "__main__":
    backends = page([probe(each) for each in FRAMEWORKS.values()])
    _, heading, clients = PAGE.read_text("utf-8").partition(CLIENTS_HEADING)
    PAGE.write_text(backends + heading + clients, "utf-8")

"""Run the client suite on each adapter, and write the clients' part of docs/frameworks.md."""

import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from frameworks import FRAMEWORKS, ROOT, pins_in, sealed_environment
from matrix import CLIENTS_HEADING, PAGE, STATUSES, names, row

from agui_check.rules import RULES

INTRODUCTION = """\

What [the client suite](client.md) finds in four clients. `make matrix-clients` writes this part
alone. Each [adapter](../examples/clients) uses its client as an app would, and repairs nothing.

These counts do not rank either. A client that checks no stream fails each scenario that it should
reject, and a scenario that builds on a failed one is not exercised. The suite holds each client to
AG-UI 1.0, whether or not it claims that version.

| Client | Passed | Failed | Warned | Not exercised |
|---|--:|--:|--:|--:|
"""


@dataclass(frozen=True)
class Client:
    folder: str
    package: str
    app: str | None = None  # a Python client runs in the venv of this example app

    @property
    def command(self) -> list[str]:
        adapter = f"examples/clients/{self.folder}/adapter"
        if self.app:
            return [f".venv-examples/{self.app}/bin/python", f"{adapter}.py"]
        return ["node", f"{adapter}.js"]

    @property
    def title(self) -> str:
        home = FRAMEWORKS[self.app].folder if self.app else ROOT / "examples/clients" / self.folder
        return f"`{self.package}` {pins_in(home)[self.package]}"


CLIENTS = {
    each.folder: each
    for each in (
        Client("official", "@ag-ui/client"),
        Client("assistant_ui", "@assistant-ui/react-ag-ui"),
        Client("tanstack", "@tanstack/ai-client"),
        Client("agent_framework", "agent-framework-ag-ui", "agent_framework_app"),
    )
}


def check(client: Client) -> dict[str, Any]:
    program = Path(sys.executable).with_name("agui-check")
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [program, "client", "--json", "--", *client.command],
            cwd=ROOT,
            env=sealed_environment(Path(home)),
            stdout=subprocess.PIPE,
            check=False,
        )
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{client.package} could not be checked")
    return json.loads(done.stdout)


def counts_of(client: Client, report: dict[str, Any]) -> str:
    counts = Counter(each["status"] for each in report["scenarios"])
    return row(client.title, *(counts[status] for status in STATUSES))


def section_of(client: Client, report: dict[str, Any]) -> str:
    seen: dict[tuple[str, str], list[str]] = {}
    for each in report["diagnostics"]:
        if each["severity"] != "info":
            seen.setdefault((each["severity"], each["rule"]), []).append(each["scenario"])
    rows = [
        row(severity, f"[{rule}](rules/{rule}.md)", RULES[rule].title, names(scenarios))
        for (severity, rule), scenarios in sorted(seen.items())
    ]
    table = ["| Severity | Rule | Fault | Seen in |", "|---|---|---|---|", *rows]
    paragraphs = [
        f"### {client.title}",
        f"```sh\nagui-check client -- {shlex.join(client.command)}\n```",
        "\n".join(table) if rows else "No errors or warnings.",
    ]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    results = [(each, check(each)) for each in CLIENTS.values()]
    summary = INTRODUCTION + "".join(f"{counts_of(*each)}\n" for each in results)
    clients = "\n".join([summary, *(section_of(*each) for each in results)])
    backends = PAGE.read_text("utf-8").partition(CLIENTS_HEADING)[0]
    PAGE.write_text(backends + CLIENTS_HEADING + clients, "utf-8")

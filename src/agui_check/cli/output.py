"""Delivering the result: to standard output, to files, and as the exit code."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from agui_check.base.atomic import write_whole
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.untrusted import printable
from agui_check.cli import destinations
from agui_check.cli.console import complain, emit, wants_color
from agui_check.cli.params import Invocation
from agui_check.report.text import TextRenderer
from agui_check.results.report import Failure, Finding, Outcome, Report

if TYPE_CHECKING:
    from agui_check.exchange.exchange import Exchange

_PRINTED_FORMATS = "json", "sarif", "junit"
_EXIT_CODES = {"passed": 0, "failed": 1, "not-checked": 2}


def _render(format: str, outcome: Outcome) -> str:
    return str(import_module(f"agui_check.report.{format}").render(outcome))


class Output:
    def __init__(
        self, call: Invocation, inputs: Iterable[str | int] = (), *, several: bool = False
    ) -> None:
        params = call.params
        self._call = call
        self.wants_bodies = bool(params["record"])
        self._outcome = Outcome([], [], several)
        self._exchanges: list[Exchange] = []
        self._printed = [format for format in _PRINTED_FORMATS if params[format]]
        if len(self._printed) > 1:
            raise OptionError(
                "only one of --json, --sarif and --junit can be printed; use their -file forms"
            )
        self._files = {
            format: params[f"{format}_file"]
            for format in (*_PRINTED_FORMATS, "html")
            if params[f"{format}_file"] is not None
        }
        outputs = {f"--{format}-file": path for format, path in self._files.items()}
        if params["record"] is not None:
            outputs["--record"] = params["record"]
        read = [*inputs, *filter(None, (params.get("input"), call.project.path))]
        if call.baseline_path and params["update_baseline"]:
            outputs["--baseline"] = call.baseline_path
        elif call.baseline_path:
            read.append(call.baseline_path)
        destinations.vet(outputs, read)
        color = wants_color(disabled=params["no_color"])
        self._text = None if self._printed else TextRenderer(color=color, group=params["group"])

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        """The recording is saved however the command ends."""
        if self._exchanges:
            from agui_check.recordings.har_writer import render

            write_whole(self._call.params["record"], render(self._exchanges))

    def record(self, exchange: "Exchange") -> None:
        if self.wants_bodies:
            self._exchanges.append(exchange)

    def show_findings(self, target: str, findings: list[Finding]) -> None:
        if self._text and findings:
            emit(self._text.findings(target, findings))

    def show_conclusion(self, report: Report) -> None:
        """Of one exchange among many."""
        if self._text:
            emit(self._text.conclusion(report))

    def add(self, report: Report, *, shown: bool = False, grouped: bool = False) -> None:
        """`shown` says that its findings were printed as they happened."""
        self._outcome.reports.append(report)
        if not shown:
            self.show_findings(report.target, report.diagnostics)
        if self._text and self._outcome.several:
            emit(self._text.conclusion(report))
        elif self._text:
            emit(self._text.details(report, grouped=grouped))
        if report.problem:
            complain(f"{report.target}: {report.problem}")

    def pass_over(self, files: Iterable[Failure]) -> None:
        self._outcome.passed_over += files

    def add_failure(self, target: str, error: CheckError | str) -> None:
        self._outcome.failures.append(Failure(printable(target), printable(str(error))))
        complain(f"{target}: {error}")

    def close(self) -> int:
        outcome = self._outcome
        if outcome.failures and not outcome.several:
            return 2
        if self._call.baseline_path:
            from agui_check.cli.baseline import settle

            outcome.notes = [*map(printable, settle(self._call, self._call.baseline_path, outcome))]
        if self._text:
            emit(self._text.ending(outcome))
        else:
            emit(_render(self._printed[0], outcome), encoding="utf-8")
        for format, path in self._files.items():
            write_whole(path, _render(format, outcome))
        if self._call.params["github"]:
            self._tell_github()
        return _EXIT_CODES[outcome.verdict]

    def _tell_github(self) -> None:
        from agui_check.report import github

        # The runner reads both streams, and a printed report has to stay parseable.
        emit(
            github.annotations(self._outcome),
            encoding="utf-8",
            to=None if self._text else sys.stderr,
        )
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(path, "a", encoding="utf-8") as file:
                file.write(github.summary(self._outcome))

"""Delivering reports: to standard output, to files, and as the exit code."""

from typing import TYPE_CHECKING

from agui_check.atomic import write_whole
from agui_check.cli.console import complain, emit, wants_color
from agui_check.cli.params import Params
from agui_check.errors import CheckError
from agui_check.report import json
from agui_check.report.text import TextRenderer
from agui_check.result import Diagnostic, Failure, Report
from agui_check.untrusted import printable

if TYPE_CHECKING:
    from agui_check.exchange import Exchange


class Output:
    def __init__(self, params: Params, *, several: bool = False) -> None:
        self._params = params
        self._several = several
        self._reports: list[Report] = []
        self._failures: list[Failure] = []
        self._exchanges: list[Exchange] = []
        self._text: TextRenderer | None = None
        if not params["json"]:
            color = wants_color(disabled=params["no_color"])
            self._text = TextRenderer(color=color, group=params["group"])

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        """The recording is saved however the command ends."""
        if self._exchanges:
            from agui_check.recordings.har_writer import render

            write_whole(self._params["record"], render(self._exchanges))

    def record(self, exchange: "Exchange") -> None:
        if self._params["record"]:
            exchange.body = exchange.body or bytearray()
            self._exchanges.append(exchange)

    def show_conclusion(self, report: Report, *, grouped: bool = False) -> None:
        if self._text:
            emit(self._text.conclusion(report, grouped=grouped))

    def show_findings(self, target: str, diagnostics: list[Diagnostic]) -> None:
        if self._text and diagnostics:
            emit(self._text.findings(target, diagnostics))

    def add(self, report: Report, *, shown: bool = False, grouped: bool = False) -> None:
        """`shown` says that its findings were printed as they happened."""
        self._reports.append(report)
        if not shown:
            self.show_findings(report.target, report.diagnostics)
        self.show_conclusion(report, grouped=grouped)

    def add_failure(self, target: str, error: CheckError) -> None:
        self._failures.append(Failure(printable(target), printable(str(error))))
        complain(f"{target}: {error}")

    def close(self) -> int:
        reports, failures = self._reports, self._failures
        if failures and not self._several:
            return 2
        if self._params["json_file"]:
            write_whole(
                self._params["json_file"], json.render(reports, failures, several=self._several)
            )
        if self._text:
            emit(self._text.footer(reports))
        else:
            emit(json.render(reports, failures, several=self._several), encoding="utf-8")
        return 2 if failures else int(not all(report.ok for report in reports))

"""Delivering the result: to standard output, to files, and as the exit code."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, TextIO

from agui_check.base.atomic import write_whole
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.untrusted import printable
from agui_check.cli import destinations
from agui_check.cli.console import complain, emit, wants_color
from agui_check.cli.params import Invocation
from agui_check.report.text import TextRenderer
from agui_check.results.report import Failure, Finding, Outcome, Report
from agui_check.results.view import Shelf

if TYPE_CHECKING:
    from agui_check.recordings.recorder import Recorder

_PRINTED_FORMATS = "json", "sarif", "junit"
_EXIT_CODES = {"passed": 0, "failed": 1, "not-checked": 2}


def _render(format: str, outcome: Outcome) -> str:
    return str(import_module(f"agui_check.report.{format}").render(outcome))


class Output:
    def __init__(
        self,
        call: Invocation,
        inputs: Iterable[str | int] = (),
        *,
        several: bool = False,
        **recording: bool,
    ) -> None:
        """`recording` has the keywords of `Recorder`."""
        params = call.params
        self._call = call
        self._outcome = Outcome([], [], several)
        self._is_incomplete = False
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
        text = TextRenderer(color=color, group=params["group"], verbose=params["verbose"])
        self._text = None if self._printed else text
        self._shelf = Shelf()
        self.recorder: Recorder | None = None
        if params["record"]:
            from agui_check.recordings import recorder

            self.recorder = recorder.Recorder(params["record"], **recording)

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        """Open exchanges are saved however the command ends."""
        for problem in self.recorder.close() if self.recorder else ():
            self._lose(problem)

    @property
    def is_unchecked(self) -> bool:
        return bool(self._outcome.problems)

    def show_findings(self, target: str, findings: list[Finding]) -> None:
        if self._text and findings:
            self._print(self._text.findings(target, findings))

    def show_conclusion(self, report: Report) -> None:
        """Of one exchange among many."""
        if self._text:
            self._print(self._text.conclusion(report))

    def add(self, report: Report, *, shown: bool = False, grouped: bool = False) -> None:
        """`shown` says that its findings were printed as they happened."""
        self._outcome.reports.append(report)
        self._shelf.add(report.views)
        if not shown:
            self.show_findings(report.target, report.diagnostics)
        if self._text and self._outcome.several:
            self._print(self._text.conclusion(report))
        elif self._text:
            self._print(self._text.details(report, grouped=grouped))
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
            # An earlier report would go on saying that it passed.
            outcome.several = True
            self._write({form: path for form, path in self._files.items() if os.path.isfile(path)})
            return 2
        if self._call.baseline_path:
            from agui_check.cli.baseline import settle

            with self._writing("the baseline"):
                outcome.notes = [
                    *map(printable, settle(self._call, self._call.baseline_path, outcome))
                ]
        if self._text:
            self._print(self._text.ending(outcome))
        else:
            self._print(_render(self._printed[0], outcome), encoding="utf-8")
        self._write(self._files)
        if self._call.params["github"]:
            self._tell_github()
        return _EXIT_CODES[outcome.verdict] or (2 if self._is_incomplete else 0)

    def _write(self, files: dict[str, str]) -> None:
        for format, path in files.items():
            with self._writing(path):
                write_whole(path, _render(format, self._outcome))

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        """One output's failure is to cost neither the verdict nor the others."""
        try:
            yield
        except OSError as error:
            self._lose(f"cannot write {name}: {error.strerror}")
        except CheckError as error:
            self._lose(str(error))

    def _lose(self, problem: str) -> None:
        self._is_incomplete = True
        complain(problem)

    def _print(self, text: str, *, encoding: str | None = None, to: TextIO | None = None) -> None:
        with self._writing("stdout"):
            emit(text, encoding=encoding, to=to)

    def _tell_github(self) -> None:
        from agui_check.report import github

        # The runner reads both streams, and a printed report has to stay parseable.
        self._print(
            github.annotations(self._outcome),
            encoding="utf-8",
            to=None if self._text else sys.stderr,
        )
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with self._writing(path), open(path, "a", encoding="utf-8") as file:
                file.write(github.summary(self._outcome))

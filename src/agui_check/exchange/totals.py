"""Adding up the exchanges of a recording or of a proxy, and keeping count of those not checked."""

from collections.abc import Iterator
from typing import Any

from agui_check.base.untrusted import printable
from agui_check.base.wording import plural
from agui_check.config.options import Options
from agui_check.engine.checker import EMPTY_REPLAY
from agui_check.exchange.exchange import Exchange
from agui_check.results.merging import Merger, labelled, report_of
from agui_check.results.report import Failure, Report

_MOST_NOTES = 20


def reports_of(exchange: Exchange, options: Options) -> Iterator[Report]:
    """Its own report, or of a probe's exchange those that the scenario made."""
    probe = exchange.probe
    if exchange.report and (not probe or probe.judged):
        yield exchange.report
    for finding in probe.findings if probe else ():
        yield report_of(finding, options)


class Totals:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._merger = Merger(options)
        self._count = self._checked = self._empty_replays = 0
        self._notes: list[str] = []

    def add(self, label: str, exchange: Exchange, **fields: Any) -> None:
        """`fields` are set on each of its findings."""
        problem = exchange.report and exchange.report.problem
        scenario = exchange.probe and printable(exchange.probe.scenario)
        for report in reports_of(exchange, self._options):
            self._merger.add(labelled(report, exchange=label, scenario=scenario, **fields))
        if exchange.is_empty_replay:
            self._empty_replays += 1
        elif problem and not scenario:  # a probe provokes refusals, and judges them itself
            self.add_unchecked(label, problem)
        else:
            self._count += 1
            self._checked += not problem
            if exchange.report and not scenario and len(self._notes) < _MOST_NOTES:
                self._notes += (f"{label}: {note}" for note in exchange.report.notes)

    def add_unchecked(self, label: str, problem: str) -> None:
        self._count += 1
        self._merger.unchecked.append(Failure(label, printable(problem)))

    def report(self, target: str) -> Report:
        note = f"checked {self._checked:,} of {plural(self._count, 'AG-UI exchange')}"
        if self._empty_replays:
            note += f", beside {plural(self._empty_replays, 'empty replay')}"
        report = self._merger.report(target, [note, *self._notes])
        if not self._checked:
            causes = (f"{part.target}: {part.message}" for part in report.unchecked)
            none = EMPTY_REPLAY if self._empty_replays else "there is no AG-UI exchange"
            cause = next(causes, "all were refused" if self._count else none)
            report.withhold_verdict(f"nothing was checked; {cause}")
        return report

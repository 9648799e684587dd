"""One report from those of several exchanges, and the parts that go into it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from agui_check.config.entries import generalise
from agui_check.config.options import Options, rule_named
from agui_check.results.coverage import feature_matrix, skipped_rules
from agui_check.results.cursor import Cursor
from agui_check.results.findings import NOWHERE, Findings
from agui_check.results.report import (
    MOST_RUN_ERRORS,
    Failure,
    Finding,
    Report,
    ScenarioFinding,
    Skipped,
    Summary,
)
from agui_check.results.view import Shelf
from agui_check.rules.editions import in_order
from agui_check.rules.probe import NO_LONGER_EXERCISED


class Merger:
    """It holds no more than the merged report does, however many reports it is given."""

    def __init__(self, options: Options) -> None:
        self.unchecked: list[Failure] = []
        self._accepted_summary = Summary()
        self._options = options
        self._event_count = 0
        self._findings: list[Finding] = []
        self._first_of: dict[tuple[str, ...], int] = {}  # where each habit is listed
        self._listed: Counter[str] = Counter()
        self._counts: defaultdict[str, Summary] = defaultdict(Summary)
        self._accepted: Counter[str] = Counter()
        self._accepted_in: dict[str, set[str]] = {}
        self._skipped: list[Skipped] | None = None
        self._features: set[str] = set()
        self._editions: set[str] = set()
        self._shelf = Shelf()
        self._run_errors: list[str] = []

    def add(self, report: Report) -> None:
        self._event_count += report.event_count
        for finding in report.diagnostics:
            habit = habit_of(finding)
            if habit in self._first_of:
                self._repeat(self._first_of[habit], finding)
            elif not 0 < self._options.max_findings <= self._listed[finding.rule]:
                if habit:
                    self._first_of[habit] = len(self._findings)
                self._listed[finding.rule] += 1
                self._findings.append(finding)
        for rule_id, counts in report.counts.items():
            self._counts[rule_id] = Summary.combined([self._counts[rule_id], counts])
        self._accepted.update(report.accepted)
        for scenario, entries in report.accepted_in.items():
            self._accepted_in[scenario] = entries.union(self._accepted_in.get(scenario, ()))
        self._accepted_summary = Summary.combined([self._accepted_summary, report.accepted_summary])
        skipped = {entry.rule for entry in report.skipped}
        so_far = report.skipped if self._skipped is None else self._skipped
        self._skipped = [entry for entry in so_far if entry.rule in skipped]
        self._features.update(name for name, use in report.features.items() if use == "exercised")
        self._shelf.add(report.views)
        self._editions.update(report.editions)
        self._run_errors = [*dict.fromkeys(self._run_errors + report.run_errors)][:MOST_RUN_ERRORS]

    def _repeat(self, index: int, finding: Finding) -> None:
        first = self._findings[index]
        is_new = finding.scenario not in (first.scenario, *first.also_in)
        also_in = [*first.also_in, str(finding.scenario)] if is_new else first.also_in
        self._findings[index] = replace(first, repeats=first.repeats + 1, also_in=also_in)

    def report(self, target: str, notes: Sequence[str] = ()) -> Report:
        return Report(
            target=target,
            ok=Summary.combined(self._counts.values()).passes(self._options),
            event_count=self._event_count,
            diagnostics=[*self._findings],
            counts=dict(sorted(self._counts.items())),
            skipped=self._skipped or [],
            features=feature_matrix(self._features),
            editions=[*in_order(self._editions)],
            run_errors=self._run_errors,
            accepted=dict(self._accepted),
            accepted_in=dict(self._accepted_in),
            accepted_summary=self._accepted_summary,
            unchecked=[*self.unchecked],
            notes=[*notes],
            views=[*self._shelf.views.values()],
            views_left_out=self._shelf.left_out,
        )


def habit_of(finding: Finding) -> tuple[str, ...]:
    """What a probe's findings share if they are one fault, met in scenario after scenario."""
    if not finding.scenario or finding.rule == NO_LONGER_EXERCISED.id:
        return ()
    # The kind of a scenario's own finding names the scenario.
    fault = generalise(finding.message) if finding.category == "probe" else finding.kind
    return finding.rule, finding.severity, fault


def labelled(report: Report, **fields: Any) -> Report:
    """The report, with these fields set on each of its findings."""
    names = {key: fields[key] for key in ("scenario", "exchange") if key in fields}
    return replace(
        report,
        diagnostics=[replace(found, **fields) for found in report.diagnostics],
        accepted_in={names["scenario"]: {*report.accepted}} if names.get("scenario") else {},
        views=[replace(view, **names) for view in report.views],
    )


def report_of(finding: ScenarioFinding, options: Options) -> Report:
    """A report of one finding that no stream shows by itself."""
    findings = Findings(options, Cursor())
    findings.begin_run(options.spec or finding.edition, newer=False)
    findings.add(
        rule_named(finding.rule),
        finding.message,
        cause=finding.cause,
        about=finding.about,
        help=finding.help,
        client=finding.client,
        severity=finding.severity,
        at=NOWHERE,
        excerpt=finding.excerpt,
    )
    counts = findings.counts()
    return Report(
        target="",
        ok=Summary.combined(counts.values()).passes(options),
        event_count=0,
        diagnostics=findings.kept,
        counts=counts,
        skipped=skipped_rules({"probe", "model"}, options),
        features=feature_matrix(()),
        editions=[],
        run_errors=[],
        accepted=findings.accepted(),
        accepted_summary=findings.accepted_summary(),
    )

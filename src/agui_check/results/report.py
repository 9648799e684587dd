"""What a check returns. Every string in it is safe to print."""

from collections.abc import Callable, Iterable
from typing import Literal, get_args

from msgspec import Struct, field

from agui_check.base.errors import CheckError
from agui_check.config.options import Options
from agui_check.results.view import ShownMessage, View
from agui_check.rules.editions import Edition
from agui_check.rules.rule import Client, Severity

END_OF_STREAM = -1
MOST_RUN_ERRORS = 10
NEEDS_PAYLOAD = "needs --approve-with"  # the start of a reason, which goes on to name the guess
# Reasons that a scenario is not exercised which are the check's doing, not the backend's.
NEEDS_AN_OPTION = NEEDS_MODEL, NEEDS_TOOL, NEEDS_APPROVAL = (
    "needs the scripted model (-- COMMAND or --model-port)",
    "needs --call-tool",
    "needs --approve",
)

Status = Literal["failed", "warned", "accepted", "not-exercised", "passed"]
STATUSES: tuple[Status, ...] = get_args(Status)
Verdict = Literal["passed", "failed", "not-checked"]


class Finding(Struct, kw_only=True, rename="camel", omit_defaults=True):
    rule: str
    severity: Severity
    message: str
    event_index: int
    event_type: str | None = None
    pointer: str | None = None
    related_event_index: int | None = None
    line: int | None = None
    related_line: int | None = None
    client: str
    help: str
    spec_url: str
    category: str
    kind: str  # the same for each occurrence of one fault, whatever its ids and position
    excerpt: str | None = None
    related_excerpt: str | None = None
    related_label: str | None = None
    scenario: str | None = None  # of a probe
    exchange: str | None = None  # of a recording that holds several
    repeats: int = 0  # later findings of a probe that this one stands for
    also_in: list[str] = []  # their scenarios


OnFindings = Callable[[list[Finding]], None]


class Summary(Struct):
    errors: int = 0
    warnings: int = 0
    info: int = 0

    @classmethod
    def of(cls, severity: Severity, count: int) -> "Summary":
        summary = cls()
        summary.add(severity, count)
        return summary

    @classmethod
    def combined(cls, parts: "Iterable[Summary]") -> "Summary":
        whole = cls()
        for part in parts:
            whole.errors += part.errors
            whole.warnings += part.warnings
            whole.info += part.info
        return whole

    def add(self, severity: Severity, count: int) -> None:
        if severity == "error":
            self.errors += count
        elif severity == "warning":
            self.warnings += count
        else:
            self.info += count

    @property
    def total(self) -> int:
        return self.errors + self.warnings + self.info

    @property
    def worst(self) -> Severity:
        return "error" if self.errors else "warning" if self.warnings else "info"

    def passes(self, options: Options) -> bool:
        if options.fail_on == "none":
            return True
        allowed = 0 if options.fail_on == "warning" else options.max_warnings
        return not self.errors and (allowed is None or self.warnings <= allowed)


class Skipped(Struct, frozen=True):
    rule: str
    reason: str


class ShownModelCall(Struct):
    told: list[ShownMessage]
    said: str


class Scenario(Struct, omit_defaults=True):
    """How one scenario of a probe ended."""

    name: str
    status: Status
    reason: str | None = None
    request: str | None = None  # the body of the request that showed the failure
    curl: str | None = None  # if that request is enough to show it
    command: str | None = None  # which runs this scenario alone
    model: list[ShownModelCall] = []  # for the visual report

    @property
    def reproduction(self) -> str | None:
        return self.command or self.curl


class ScenarioFinding(Struct, omit_defaults=True):
    """What a scenario saw, and no stream shows by itself. Recordings store it."""

    rule: str
    message: str
    cause: str
    edition: Edition
    severity: Severity | None = None  # if not the rule's own
    about: str = ""
    excerpt: str | None = None  # what was sent to a client
    help: str | None = None  # if not the rule's own fix
    client: Client | None = None  # likewise


class Failure(Struct):
    """A target, a file or an exchange that was not checked, and why."""

    target: str
    message: str


class Report(Struct, kw_only=True):
    target: str
    ok: bool
    event_count: int
    diagnostics: list[Finding]  # the first `max_findings` of each rule
    counts: dict[str, Summary]  # exact, by rule
    skipped: list[Skipped]
    features: dict[str, str]
    editions: list[str]
    run_errors: list[str]  # the messages of the first few RUN_ERROR events
    accepted: dict[str, int]  # findings that the baseline accepted, by entry
    accepted_in: dict[str, set[str]] = {}  # those entries, by scenario
    path: str | None = None  # the file that the findings' lines are in
    scenarios: list[Scenario] | None = None
    notes: list[str] = []
    problem: str | None = None  # why what was asked for was not checked; it is then not `ok`
    unchecked: list[Failure] = []  # its exchanges that say nothing about the backend
    accepted_summary: Summary = field(default_factory=Summary)
    views: list[View] = []  # for the visual report, if it was asked for
    views_left_out: int = 0

    @property
    def summary(self) -> Summary:
        return Summary.combined(self.counts.values())

    @property
    def verdict(self) -> Verdict:
        return "not-checked" if self.problem else "passed" if self.ok else "failed"

    @property
    def omitted(self) -> int:
        """How many findings are counted but not in `findings`."""
        return self.summary.total - sum(1 + found.repeats for found in self.diagnostics)

    @property
    def remarks(self) -> list[str]:
        """The notes, and what a machine format has to say about findings that it leaves out."""
        cut = f"{self.omitted:,} more findings are counted but not listed; see --max-findings"
        return [*self.notes, cut] if self.omitted else self.notes

    def withhold_verdict(self, problem: str) -> None:
        self.problem, self.ok = problem, False

    def require_verdict(self) -> "Report":
        if self.problem:
            raise CheckError(self.problem)
        return self

    def __str__(self) -> str:
        from agui_check.report.text import render

        return render(self)


class Outcome(Struct):
    """Everything that one command found."""

    reports: list[Report]
    failures: list[Failure]
    several: bool  # more than one target was named, or a folder
    notes: list[str] = []
    passed_over: list[Failure] = []  # what a folder holds beside recordings

    @property
    def problems(self) -> list[Failure]:
        """The targets that have no verdict, with a report or without."""
        withheld = (Failure(r.target, r.problem) for r in self.reports if r.problem)
        return [*self.failures, *withheld]

    @property
    def unchecked(self) -> list[Failure]:
        """What was left out of targets, which may have a verdict all the same."""
        exchanges = (
            Failure(f"{report.target}, {part.target}", part.message)
            for report in self.reports
            for part in report.unchecked
        )
        return [*self.passed_over, *exchanges]

    @property
    def verdict(self) -> Verdict:
        if self.problems:
            return "not-checked"
        return "passed" if all(report.ok for report in self.reports) else "failed"

    @property
    def ok(self) -> bool:
        return self.verdict == "passed"

    @property
    def summary(self) -> Summary:
        return Summary.combined(report.summary for report in self.reports)

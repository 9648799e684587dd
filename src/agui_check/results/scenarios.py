"""The status of each scenario of a suite, which has to agree with the suite's verdict."""

from msgspec import Struct

from agui_check.config.options import LEVELS, Options
from agui_check.results.merging import habit_of
from agui_check.results.report import Report, Scenario, Status, Summary


class Conducted(Struct):
    """A scenario that has run, and whose status still depends on the others."""

    name: str
    reports: list[Report]
    why_not_exercised: str | None = None

    def conclude(self, options: Options, whole: Report) -> tuple[Scenario, Report | None]:
        """With it comes the report that gives the reason. `whole` is the suite's."""
        total = whole.summary
        own = Summary.combined(report.summary for report in self.reports)
        # A limit on warnings holds for the suite, so each scenario with one shares in passing it.
        counted = Summary(own.errors, total.warnings if own.warnings else 0)
        fails = not counted.passes(options)
        if self.why_not_exercised and not fails:
            return Scenario(self.name, "not-exercised", self.why_not_exercised), None
        if own.errors or own.warnings:
            earlier = {habit_of(d): d.scenario for d in whole.diagnostics if self.name in d.also_in}
            found = ((d, report) for report in self.reports for d in report.diagnostics)
            worst, culprit = min(
                found,
                key=lambda pair: (LEVELS.index(pair[0].severity), habit_of(pair[0]) in earlier),
            )
            status: Status = "failed" if fails else "warned"
            if first := earlier.get(habit_of(worst)):
                return Scenario(self.name, status, f"{worst.rule}, as in {first}"), culprit
            return Scenario(self.name, status, f"{worst.rule}: {worst.message}"), culprit
        accepted = Summary.combined(report.accepted_summary for report in self.reports)
        is_accepted = accepted.errors or accepted.warnings
        return Scenario(self.name, "accepted" if is_accepted else "passed"), None

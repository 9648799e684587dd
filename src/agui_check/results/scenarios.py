"""The status of each scenario of a suite, which has to agree with the suite's verdict."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from agui_check.base.errors import OptionError
from agui_check.config.options import LEVELS, Options, require_choice
from agui_check.results.merging import habit_of, labelled, report_of
from agui_check.results.report import Report, Scenario, ScenarioFinding, Status, Summary
from agui_check.rules.editions import Edition
from agui_check.rules.probe import NO_LONGER_EXERCISED

NONE_EXERCISED = "none of the chosen scenarios was exercised"


def as_names(given: Iterable[str]) -> list[str]:
    """A lone name may stand without its list."""
    return [given] if isinstance(given, str) else [*given]


def choose(names: Collection[str], only: Iterable[str], skip: Iterable[str]) -> list[str]:
    only, skip = as_names(only), as_names(skip)
    for name in *only, *skip:
        require_choice("scenario", name, names)
    chosen = [name for name in names if name in (only or names) and name not in skip]
    if not chosen:
        raise OptionError("no scenario is left to run")
    return chosen


def why_none_exercised(scenarios: list[Scenario]) -> str | None:
    if any(scenario.status != "not-exercised" for scenario in scenarios):
        return None
    return f"{NONE_EXERCISED}; {scenarios[0].name}: {scenarios[0].reason}"


class Conducted(Struct):
    """A scenario that has run, and whose status still depends on the others."""

    name: str
    reports: list[Report]
    why_not_exercised: str | None = None

    def require_exercise(self, options: Options, edition: Edition) -> None:
        """It is a finding if it was not exercised, though the baseline says that it once was."""
        name, reason = self.name, self.why_not_exercised
        if reason and name in options.exercised and not options.accept_all:
            message = f"the baseline has this scenario as exercised, but {reason}"
            lost = ScenarioFinding(NO_LONGER_EXERCISED.id, message, name, edition)
            self.reports.append(labelled(report_of(lost, options), scenario=name))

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

"""The report that a person reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

from agui_check.base.untrusted import clip
from agui_check.base.wording import plural
from agui_check.report.words import position, tally
from agui_check.results.report import (
    END_OF_STREAM,
    Failure,
    Finding,
    Outcome,
    Report,
    Scenario,
    Skipped,
    Verdict,
)
from agui_check.rules import RULES

SHOWN_OF_A_RULE = 3

_MOST_NAMED = 20
_LABELLED_WIDTH = 76
_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "info": "1;36",
    "passed": "1;32",
    "failed": "1;31",
    "not-checked": "1;31",
    "warned": "1;33",
    "accepted": "1;36",
    "not-exercised": "2",
    "strong": "1",
    "frame": "34",
    "quiet": "2",
}


class TextRenderer:
    """It remembers what it has shown, so that findings can be printed as they happen."""

    def __init__(self, *, color: bool = False, group: bool = False) -> None:
        self._color = color
        self._group = group
        self._shown: Counter[tuple[str, str]] = Counter()
        self._repeats: Counter[str] = Counter()  # that the shown findings stand for

    def findings(self, target: str, findings: Iterable[Finding]) -> str:
        blocks = []
        for finding in () if self._group else findings:
            key = finding.rule, finding.severity
            if self._shown[key] < SHOWN_OF_A_RULE:
                self._shown[key] += 1
                self._repeats[finding.rule] += finding.repeats
                blocks.append(self._finding(target, finding))
        return "".join(blocks)

    def details(self, report: Report, *, grouped: bool = False) -> str:
        """What follows a target's findings: the counts of those not shown, and its scenarios."""
        lines = [*(self._grouped(report) if self._group or grouped else self._remainders(report))]
        self._shown.clear()
        self._repeats.clear()
        if lines:
            lines.append("")
        if report.scenarios:
            lines += [*self._scenarios(report.scenarios, report.diagnostics), ""]
        return _text(lines)

    def conclusion(self, report: Report) -> str:
        """For one target among several."""
        return self.details(report) + _text([self._verdict_of(report), *_remarks(report)])

    def ending(self, outcome: Outcome) -> str:
        """What was and was not checked, and on the last line the verdict."""
        if not outcome.several:
            (report,) = outcome.reports
            return _text([*_remarks(report), *self._footer(outcome), self._verdict_of(report)])
        failed = sum(report.verdict == "failed" for report in outcome.reports)
        counts = (
            f"{plural(len(outcome.reports) + len(outcome.failures), 'target')}, {failed:,} failed"
        )
        if outcome.problems:
            counts += f", {len(outcome.problems):,} not checked"
        verdict = f"{self._label(outcome.verdict)} {counts}: {tally(outcome.summary)}"
        return _text(["", *_unchecked(outcome.failures), *self._footer(outcome), verdict])

    def _label(self, verdict: Verdict) -> str:
        return self.paint(verdict, verdict.upper().replace("-", " "))

    def _verdict_of(self, report: Report) -> str:
        judged = f", judged as {' and '.join(report.editions)}" if report.editions else ""
        totals = f"{tally(report.summary)} in {plural(report.event_count, 'event')}{judged}"
        return f"{self._label(report.verdict)} {report.target}: {report.problem or totals}"

    def _footer(self, outcome: Outcome) -> list[str]:
        reports = outcome.reports
        lines = [*(f"  note: {note}" for note in outcome.notes), *_unchecked(outcome.passed_over)]
        exercised = {f for r in reports for f, use in r.features.items() if use == "exercised"}
        if exercised:
            lines.append(
                self.paint("quiet", f"  features exercised: {', '.join(sorted(exercised))}")
            )
        skipped = _by_reason(entry for report in reports for entry in report.skipped)
        if skipped:
            heading = "  not evaluated" + (" in some targets:" if len(reports) > 1 else ":")
            lines += (self.paint("quiet", line) for line in (heading, *skipped))
        return lines

    def paint(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._color else text

    def _finding(self, target: str, finding: Finding) -> str:
        rows = _quoted_events(finding)
        width = max([2, *(len(number) for number, _, _ in rows)])
        margin = " " * width
        line = (
            f":{finding.line}"
            if finding.line and "://" not in target and not finding.scenario
            else ""
        )
        heading = self.paint(finding.severity, f"{finding.severity}[{finding.rule}]")
        lines = [
            heading + self.paint("strong", f": {finding.message}"),
            f"{margin}{self.paint('frame', '-->')} {target}{line} ({position(finding)})",
        ]
        column = max((len(excerpt) for _, excerpt, _ in rows), default=0)
        for number, excerpt, label in rows:
            labelled = f"{excerpt:<{column}}   {self.paint('frame', label)}" if label else excerpt
            lines.append(f"{self.paint('frame', f'{number:>{width}} |')} {labelled}")
        notes = {"client": finding.client, "help": finding.help, "spec": finding.spec_url}
        if finding.repeats:
            where = f", also in {', '.join(finding.also_in)}" if finding.also_in else ""
            notes["seen"] = f"{finding.repeats + 1:,} times{where}"
        lines += (
            f"{margin} {self.paint('frame', '=')} {name}: {text}" for name, text in notes.items()
        )
        return "\n".join(lines) + "\n\n"

    def _scenarios(self, scenarios: list[Scenario], found: list[Finding]) -> Iterable[str]:
        own = {finding.scenario for finding in found if finding.severity != "info"}
        only_repeating = {name for finding in found for name in finding.also_in} - own
        for scenario in () if self._group else scenarios:
            is_first = scenario.name not in only_repeating
            if scenario.reproduction and scenario.status == "failed" and is_first:
                yield self.paint("strong", f"to reproduce {scenario.name}:")
                yield f"  {scenario.reproduction}\n"
        for (status, reason), alike in groupby(scenarios, lambda s: (s.status, s.reason)):
            names = [scenario.name for scenario in alike]
            label = self.paint(status, f"{status.replace('-', ' '):<14}")
            if len(names) > 3 and reason:
                names = [f"{names[0]} and the next {len(names) - 1}"]
            yield from (
                f"{label}{name}" + (f": {clip(reason, 110)}" if reason else "") for name in names
            )

    def _remainders(self, report: Report) -> Iterable[str]:
        for rule_id, counts in report.counts.items():
            rest = (
                counts.total
                - self._repeats[rule_id]
                - sum(n for (shown, _), n in self._shown.items() if shown == rule_id)
            )
            if rest:
                heading = self.paint(counts.worst, f"{counts.worst}[{rule_id}]")
                yield f"{heading}: {rest:,} more not shown ({RULES[rule_id].title})"

    def _grouped(self, report: Report) -> Iterable[str]:
        found = defaultdict(list)
        for finding in report.diagnostics:
            if not (finding.exchange or finding.scenario):
                found[finding.rule].append(finding.event_index)
        for rule_id, counts in report.counts.items():
            indexes = [*dict.fromkeys(index for index in found[rule_id] if index != END_OF_STREAM)]
            first = ", ".join(map(str, indexes[:5])) + (", ..." if indexes[5:] else "")
            where = f" (event{'s' if indexes[1:] else ''} {first})" if indexes else ""
            heading = self.paint(counts.worst, f"{counts.worst}[{rule_id}]")
            yield f"{heading} x{counts.total:,}: {RULES[rule_id].title}{where}"


def render(report: Report) -> str:
    renderer = TextRenderer()
    findings = renderer.findings(report.target, report.diagnostics)
    return findings + renderer.details(report) + renderer.ending(Outcome([report], [], False))


def _text(lines: Iterable[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _remarks(report: Report) -> Iterable[str]:
    yield from (f"  a run ended in RUN_ERROR: {message}" for message in report.run_errors)
    yield from (f"  note: {note}" for note in report.notes)
    yield from _unchecked(report.unchecked)


def _unchecked(parts: list[Failure]) -> Iterable[str]:
    if parts:
        yield f"  {len(parts):,} not checked:"
    yield from (f"    {part.target}: {part.message}" for part in parts[:_MOST_NAMED])
    if rest := len(parts[_MOST_NAMED:]):
        yield f"    and {rest:,} more, which --json names"


def _quoted_events(finding: Finding) -> list[tuple[str, str, str]]:
    """The rows under a finding's location: a line or event number, the event, and a label."""
    rows = []
    if finding.related_label:
        number = finding.related_line or f"#{finding.related_event_index}"
        excerpt = finding.related_excerpt or "(an event of an earlier run)"
        rows.append((str(number), clip(excerpt, _LABELLED_WIDTH), finding.related_label))
    if finding.excerpt:
        # In an exchange, the line is that of the whole response.
        has_own_line = not finding.exchange or finding.exchange.startswith("array ")
        number = (has_own_line and finding.line) or f"#{finding.event_index}"
        if rows:
            label = "the run ends here" if finding.event_type == "RUN_FINISHED" else "found here"
            rows.append((str(number), clip(finding.excerpt, _LABELLED_WIDTH), label))
        else:
            rows.append((str(number), finding.excerpt, ""))
    return rows


def _by_reason(skipped: Iterable[Skipped]) -> list[str]:
    numbers = defaultdict(set)
    for entry in skipped:
        numbers[entry.reason].add(int(entry.rule.removeprefix("AGUI")))
    return [f"    {_ranges(found)}: {reason}" for reason, found in numbers.items()]


def _ranges(numbers: set[int]) -> str:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(
        f"AGUI{first:03}" + (f"-{last:03}" if last > first else "")
        for first, last in zip(firsts, lasts, strict=True)
    )

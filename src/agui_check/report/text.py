"""The report that a person reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from agui_check.base.untrusted import clip
from agui_check.base.wording import plural
from agui_check.report.words import position, tally
from agui_check.results.report import END_OF_STREAM, Finding, Report, Scenario, Skipped, Summary
from agui_check.rules import RULES

SHOWN_OF_A_RULE = 3

_LABELLED_WIDTH = 76
_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "info": "1;36",
    "passed": "1;32",
    "failed": "1;31",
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

    def findings(self, target: str, findings: Iterable[Finding]) -> str:
        blocks = []
        for finding in () if self._group else findings:
            key = finding.rule, finding.severity
            if self._shown[key] < SHOWN_OF_A_RULE:
                self._shown[key] += 1
                blocks.append(self._finding(target, finding))
        return "".join(blocks)

    def conclusion(self, report: Report, *, grouped: bool = False) -> str:
        """What follows a target's findings."""
        lines = [*(self._grouped(report) if self._group or grouped else self._remainders(report))]
        self._shown.clear()
        if lines:
            lines.append("")
        if report.scenarios:
            lines += [*self._scenarios(report.scenarios), ""]
        status = "passed" if report.ok else "failed"
        judged = f", judged as {' and '.join(report.editions)}" if report.editions else ""
        lines.append(
            f"{self.paint(status, status.upper())} {report.target}: {tally(report.summary)} "
            f"in {plural(report.event_count, 'event')}{judged}"
        )
        lines += (f"  a run ended in RUN_ERROR: {message}" for message in report.run_errors)
        lines += (f"  note: {note}" for note in report.notes)
        return "".join(line + "\n" for line in lines)

    def footer(self, reports: Sequence[Report], notes: Iterable[str] = ()) -> str:
        lines = []
        if len(reports) > 1:
            failed = sum(not report.ok for report in reports)
            total = tally(Summary.combined(report.summary for report in reports))
            lines.append(f"\n{plural(len(reports), 'target')}, {failed:,} failed: {total}")
        lines += (f"  note: {note}" for note in notes)
        exercised = {f for r in reports for f, use in r.features.items() if use == "exercised"}
        if exercised:
            lines.append(
                self.paint("quiet", f"  features exercised: {', '.join(sorted(exercised))}")
            )
        skipped = _by_reason(entry for report in reports for entry in report.skipped)
        if skipped:
            heading = "  not evaluated" + (" in some targets:" if len(reports) > 1 else ":")
            lines += (self.paint("quiet", line) for line in (heading, *skipped))
        return "".join(line + "\n" for line in lines)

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
        lines += (
            f"{margin} {self.paint('frame', '=')} {name}: {text}" for name, text in notes.items()
        )
        return "\n".join(lines) + "\n\n"

    def _scenarios(self, scenarios: list[Scenario]) -> Iterable[str]:
        for scenario in scenarios:
            if scenario.curl and not self._group:
                yield self.paint("strong", f"to reproduce {scenario.name}:")
                yield f"  {scenario.curl}\n"
        for (status, reason), alike in groupby(scenarios, lambda s: (s.status, s.reason)):
            names = [scenario.name for scenario in alike]
            label = self.paint(status, f"{status.replace('-', ' '):<14}")
            if len(names) > 3 and status == "not-exercised":
                names = [f"{names[0]} and the next {len(names) - 1}"]
            yield from (
                f"{label}{name}" + (f": {clip(reason, 110)}" if reason else "") for name in names
            )

    def _remainders(self, report: Report) -> Iterable[str]:
        for rule_id, counts in report.counts.items():
            rest = counts.total - sum(
                n for (shown, _), n in self._shown.items() if shown == rule_id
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
    return findings + renderer.conclusion(report) + renderer.footer([report])


def _quoted_events(finding: Finding) -> list[tuple[str, str, str]]:
    """The rows under a finding's location: a line or event number, the event, and a label."""
    rows = []
    if finding.related_label:
        number = finding.related_line or f"#{finding.related_event_index}"
        excerpt = finding.related_excerpt or "(an event of an earlier run)"
        rows.append((str(number), clip(excerpt, _LABELLED_WIDTH), finding.related_label))
    if finding.excerpt:
        number = (not finding.exchange and finding.line) or f"#{finding.event_index}"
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

"""The report that a person reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from agui_check.base.untrusted import clip
from agui_check.base.wording import plural
from agui_check.report.words import position, tally, tally_scenarios
from agui_check.results.coverage import NEEDS_REQUEST
from agui_check.results.report import (
    END_OF_STREAM,
    STATUSES,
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

_MOST_NAMED, _MOST_PASSED_OVER = 20, 5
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

    def __init__(self, *, color: bool = False, group: bool = False, verbose: bool = False) -> None:
        self._color = color
        self._group = group
        self._verbose = verbose
        self._shown: Counter[tuple[str, str]] = Counter()
        self._covered: Counter[str] = Counter()  # the shown findings, and those they stand for

    def findings(self, target: str, findings: Iterable[Finding]) -> str:
        blocks = []
        for finding in () if self._group else findings:
            key = finding.rule, finding.severity
            # The probe merges its repeats, so each of its findings is another fault.
            has_room = finding.category == "probe" or self._shown[key] < SHOWN_OF_A_RULE
            if self._verbose or (finding.severity != "info" and has_room):
                self._shown[key] += 1
                self._covered[finding.rule] += 1 + finding.repeats
                blocks.append(self._finding(target, finding))
        return "".join(blocks)

    def details(self, report: Report, *, grouped: bool = False, with_info: bool = True) -> str:
        """What follows a target's findings: the counts of those not shown, and its scenarios."""
        if self._group or grouped:
            lines = [*self._grouped(report)]
        else:
            lines = [*self._remainders(report), *self._info([report] if with_info else [])]
        self._shown.clear()
        self._covered.clear()
        scenarios = [*self._scenarios(report.scenarios or [], report.diagnostics)]
        return "".join(_text([*paragraph, ""]) for paragraph in (lines, scenarios) if paragraph)

    def conclusion(self, report: Report, *, with_info: bool = False) -> str:
        """For one target among several, whose info is given together at the end."""
        details = self.details(report, with_info=with_info)
        return details + _text([self._verdict_of(report), *self._remarks(report)])

    def ending(self, outcome: Outcome) -> str:
        """What was and was not checked, and on the last line the verdict."""
        if not outcome.several:
            (report,) = outcome.reports
            return _text([*self._remarks(report), *self._footer(outcome), self._verdict_of(report)])
        failed = sum(report.verdict == "failed" for report in outcome.reports)
        targets = plural(len(outcome.reports) + len(outcome.failures), "target")
        counts = targets if outcome.verdict == "passed" else f"{failed:,} of {targets} failed"
        if outcome.problems:
            counts += f", and {len(outcome.problems):,} could not be checked"
        verdict = f"{self._label(outcome.verdict)} {counts}: {tally(outcome.summary)}"
        info = [] if self._group else self._info(outcome.reports)
        return _text(["", *info, *self._footer(outcome), verdict])

    def _label(self, verdict: Verdict) -> str:
        return self.paint(verdict, verdict.upper().replace("-", " "))

    def _verdict_of(self, report: Report) -> str:
        totals = tally(report.summary)
        if report.scenarios:
            totals = f"{tally_scenarios(report.scenarios)}; {totals}"
        elif report.event_count or report.editions or not report.ok:
            totals += f" in {plural(report.event_count, 'event')}"
        if report.editions:
            totals += f", judged as {' and '.join(report.editions)}"
        return f"{self._label(report.verdict)} {report.target}: {report.problem or totals}"

    def _remarks(self, report: Report) -> Iterable[str]:
        yield from (f"  a run ended in RUN_ERROR: {message}" for message in report.run_errors)
        yield from (f"  note: {note}" for note in report.notes)
        yield from self._unchecked(report.unchecked)

    def _unchecked(self, parts: list[Failure], most: int = _MOST_NAMED) -> Iterable[str]:
        named = parts if self._verbose else parts[:most]
        if parts:
            yield f"  {len(parts):,} not checked:"
        yield from (f"    {part.target}: {part.message}" for part in named)
        if rest := len(parts) - len(named):
            yield f"    and {rest:,} more, which --verbose names"

    def _footer(self, outcome: Outcome) -> list[str]:
        notes = [f"  note: {note}" for note in outcome.notes]
        coverage = (self.paint("quiet", line) for line in self._coverage(outcome.reports))
        most = min(len(outcome.failures) + _MOST_PASSED_OVER, _MOST_NAMED)
        unchecked = self._unchecked([*outcome.failures, *outcome.passed_over], most)
        return [*notes, *unchecked, *coverage]

    def _coverage(self, reports: list[Report]) -> Iterable[str]:
        skipped = {entry: None for report in reports for entry in report.skipped}
        heading = "  not evaluated" + (" in some targets:" if len(reports) > 1 else ":")
        if self._verbose:
            used = {name for r in reports for name, use in r.features.items() if use == "exercised"}
            yield f"  features exercised: {', '.join(sorted(used)) or 'none'}"
            yield from (heading, *_by_reason(skipped)) if skipped else ()
        elif rules := {entry.rule for entry in skipped}:
            some = sum(entry.reason == NEEDS_REQUEST for entry in skipped)
            hint = f", {some} of which need the request (--input)" if some else ""
            yield f"{heading} {plural(len(rules), 'rule')}{hint}; --verbose lists them"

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
        alike = defaultdict(list)
        for scenario in sorted(scenarios, key=lambda each: STATUSES.index(each.status)):
            if self._verbose or scenario.status != "passed":
                alike[scenario.status, scenario.reason].append(scenario.name)
        for (status, reason), names in alike.items():
            why = f": {reason if self._verbose else clip(reason, 110)}" if reason else ""
            label = self.paint(status, f"{status.replace('-', ' '):<14}")
            yield f"{label}{', '.join(names)}{why}"

    def _remainders(self, report: Report) -> Iterable[str]:
        for rule_id, counts in report.counts.items():
            wanted = counts.total if self._verbose else counts.errors + counts.warnings
            if (rest := wanted - self._covered[rule_id]) > 0:
                heading = self.paint(counts.worst, f"{counts.worst}[{rule_id}]")
                yield f"{heading}: {rest:,} more not shown ({RULES[rule_id].title})"

    def _info(self, reports: list[Report]) -> Iterable[str]:
        """One line for each rule."""
        totals: Counter[str] = Counter()
        first: dict[str, str] = {}
        for report in () if self._verbose else reports:
            totals.update({id: counts.info for id, counts in report.counts.items() if counts.info})
            for found in report.diagnostics:
                if found.severity == "info" and found.rule not in first:
                    where = f"{report.target}, " * (len(reports) > 1) + position(found)
                    first[found.rule] = f"{found.message} ({where})"
        for rule_id, count in sorted(totals.items()):
            heading = self.paint("info", f"info[{rule_id}]") + f" x{count:,}" * (count > 1)
            yield f"{heading}: {first.get(rule_id) or RULES[rule_id].title}"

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


def _quoted_events(finding: Finding) -> list[tuple[str, str, str]]:
    """The rows under a finding's location: a line or event number, the event, and a label."""
    rows = []
    if finding.related_label:
        number = finding.related_line or f"#{finding.related_event_index}"
        excerpt = finding.related_excerpt or "(an event of an earlier run)"
        rows.append((str(number), clip(excerpt, _LABELLED_WIDTH), finding.related_label))
    if finding.excerpt and finding.category == "client":
        rows.append(("sent", finding.excerpt, ""))
    elif finding.excerpt:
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

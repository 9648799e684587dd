"""GitHub Actions: annotations, and the Markdown of a job summary."""

import re
from collections import Counter

from agui_check.base.untrusted import printable
from agui_check.base.wording import plural
from agui_check.config.options import LEVELS
from agui_check.report.text import SHOWN_OF_A_RULE
from agui_check.report.words import position, relative_path, tally
from agui_check.results.report import Outcome, Report
from agui_check.rules import RULES

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_MOST_TARGETS = 50


def annotations(outcome: Outcome) -> str:
    """GitHub shows only a few of each level, so each rule gets its first few."""
    lines = [
        _command("error", f"{f.target}: {f.message}", title="agui-check") for f in outcome.problems
    ]
    if unchecked := outcome.unchecked:
        named = "\n".join(f"{part.target}: {part.message}" for part in unchecked[:_MOST_TARGETS])
        lines.append(_command("notice", named, title=f"agui-check: {len(unchecked):,} not checked"))
    for report in outcome.reports:
        shown: Counter[tuple[str, str]] = Counter()
        for found in sorted(report.diagnostics, key=lambda found: LEVELS.index(found.severity)):
            shown[found.rule, found.severity] += 1
            if shown[found.rule, found.severity] > SHOWN_OF_A_RULE:
                continue
            where = (
                {"file": printable(relative_path(report.path)), "line": str(found.line or 1)}
                if report.path
                else {}
            )
            text = (
                f"{found.message}\n{report.target} ({position(found)})\n"
                f"Client: {found.client}\nFix: {found.help}\n{found.spec_url}"
            )
            title = f"{found.rule}: {RULES[found.rule].title}"
            lines.append(_command(_COMMANDS[found.severity], text, **where, title=title))
    return "".join(lines)


def _command(name: str, text: str, **properties: str) -> str:
    def escape(value: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", value)

    listed = ",".join(f"{key}={escape(value, ':,')}" for key, value in properties.items())
    return f"::{name} {listed}::{escape(text, '')}\n"


def _literal(text: str) -> str:
    """As code, in which Markdown and GitHub find no markup, links or mentions."""
    return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text) + "</code>"


def summary(outcome: Outcome) -> str:
    lines = [f"## agui-check {outcome.verdict.replace('-', ' ')}: {tally(outcome.summary)}", ""]
    if unchecked := [*outcome.problems, *outcome.unchecked]:
        lines += [f"{len(unchecked):,} not checked:", ""]
    lines += (f"- {_literal(f.target)}, {_literal(f.message)}" for f in unchecked[:_MOST_TARGETS])
    lines += (f"- {_literal(note)}" for note in outcome.notes[:_MOST_TARGETS])
    reports = sorted(outcome.reports, key=lambda report: report.ok)
    for report in reports[:_MOST_TARGETS]:
        lines += ["", f"### {_literal(report.target)}", "", *_tables(report)]
    if left_out := len(reports[_MOST_TARGETS:]):
        lines += ["", f"{plural(left_out, 'more target')} left out."]
    return "\n".join(lines) + "\n\n"


def _tables(report: Report) -> list[str]:
    lines = [f"{tally(report.summary)} in {plural(report.event_count, 'event')}."]
    if report.scenarios:
        lines += ["", "| Scenario | Result | Reason |", "|---|---|---|"]
        lines += (
            f"| {s.name} | {s.status} | {_literal(s.reason) if s.reason else ''} |"
            for s in report.scenarios
        )
    first = {found.rule: found for found in reversed(report.diagnostics)}
    if first:
        lines += ["", "| Rule | Severity | Count | First finding |", "|---|---|--:|---|"]
    for rule_id, counts in report.counts.items():
        found = first[rule_id]
        link = f"[{rule_id}]({found.spec_url})"
        lines.append(f"| {link} | {counts.worst} | {counts.total:,} | {_literal(found.message)} |")
    return lines

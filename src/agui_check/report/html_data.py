"""An outcome as the page's scripts take it."""

from collections import Counter
from typing import Any

from msgspec import to_builtins

from agui_check.report.words import is_of_request, position
from agui_check.results.report import Outcome, Report
from agui_check.results.view import Shelf
from agui_check.rules import RULES

# Of each rule. Every target has its own share, so none can use up another's.
_FINDINGS_IN_ALL, _LEAST_SHARE = 20_000, 3


def contents_of(outcome: Outcome) -> tuple[dict[str, Any], list[bytes]]:
    """With it come the packs of its streams, which it names by their places in that list."""
    Shelf().add([view for report in outcome.reports for view in report.views])
    share = max(_FINDINGS_IN_ALL // max(len(outcome.reports), 1), _LEAST_SHARE)
    packs: list[bytes] = []
    rules = (RULES[rule_id] for rule_id in {r for report in outcome.reports for r in report.counts})
    contents = {
        "several": outcome.several,
        "notes": outcome.notes,
        "targets": [_target(report, share, packs) for report in outcome.reports],
        "rules": {
            rule.id: {"title": rule.title, "why": rule.why, "specUrl": rule.spec_url}
            for rule in sorted(rules, key=lambda rule: rule.id)
        },
    }
    return contents, packs


def _target(report: Report, share: int, packs: list[bytes]) -> dict[str, Any]:
    streams = []
    homes: dict[tuple[object, ...], int] = {}
    for view in report.views:
        if view.packs:
            names = {"scenario": view.scenario, "exchange": view.exchange}
            streams.append({"number": len(packs), "eventCount": view.event_count, **names})
            homes |= {(view.scenario, view.exchange, *key): len(packs) for key in view.findings}
            packs.append(view.packs[0])
    findings = []
    listed: Counter[tuple[str, str]] = Counter()
    for found in report.diagnostics:
        listed[found.rule, found.severity] += 1
        if listed[found.rule, found.severity] <= share:
            key = found.scenario, found.exchange, found.rule, found.event_index, found.message
            place = {"stream": homes.get(key), "position": position(found)}
            findings.append(to_builtins(found) | place | {"isOfRequest": is_of_request(found)})
    return {
        "name": report.target,
        "verdict": report.verdict,
        "eventCount": report.event_count,
        "summary": report.summary,
        "counts": report.counts,
        "findings": findings,
        "scenarios": report.scenarios,
        "notes": report.notes,
        "runErrors": report.run_errors,
        "skipped": report.skipped,
        "streams": streams,
        "streamsLeftOut": len(report.views) + report.views_left_out - len(streams),
    }

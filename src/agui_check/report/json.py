"""The JSON report."""

from typing import Any

import msgspec

from agui_check import __version__
from agui_check.results.report import Outcome, Report

TOOL = {"name": "agui-check", "version": __version__}


def render(outcome: Outcome) -> str:
    if not outcome.several:
        return dumps(_one_target(outcome.reports[0], outcome.notes))
    return dumps(
        {
            "tool": TOOL,
            "ok": outcome.ok,
            "verdict": outcome.verdict,
            "summary": outcome.summary,
            "reports": [_one_target(report, []) for report in outcome.reports],
            "failures": outcome.problems,
            "notChecked": outcome.unchecked,
            "notes": outcome.notes,
        }
    )


def dumps(document: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"


def _one_target(report: Report, notes: list[str]) -> dict[str, Any]:
    document = {
        "tool": TOOL,
        "target": report.target,
        "ok": report.ok,
        "verdict": report.verdict,
        "eventCount": report.event_count,
        "editions": report.editions,
        "summary": report.summary,
        "counts": report.counts,
        "omitted": report.omitted,
        "diagnostics": report.diagnostics,
        "runErrors": report.run_errors,
        "features": report.features,
        "skipped": report.skipped,
        "notes": report.remarks + notes,
        "accepted": report.accepted,
        "notChecked": report.unchecked,
        "internalErrors": [],
    }
    if report.problem:
        document["problem"] = report.problem
    if report.scenarios is not None:
        document["scenarios"] = report.scenarios
    return document

"""The JSON report."""

from collections.abc import Sequence
from typing import Any

import msgspec

from agui_check import __version__
from agui_check.result import Failure, Report, Summary

TOOL = {"name": "agui-check", "version": __version__}


def render(
    reports: Sequence[Report], failures: Sequence[Failure] = (), *, several: bool = False
) -> str:
    if several or failures or len(reports) != 1:
        document = {
            "tool": TOOL,
            "ok": not failures and all(report.ok for report in reports),
            "summary": Summary.combined(report.summary for report in reports),
            "reports": [_one_target(report) for report in reports],
            "failures": failures,
        }
    else:
        document = _one_target(reports[0])
    return dumps(document)


def dumps(document: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"


def _one_target(report: Report) -> dict[str, Any]:
    document = {
        "tool": TOOL,
        "target": report.target,
        "ok": report.ok,
        "eventCount": report.event_count,
        "editions": report.editions,
        "summary": report.summary,
        "counts": report.counts,
        "omitted": report.omitted,
        "diagnostics": report.diagnostics,
        "runErrors": report.run_errors,
        "features": report.features,
        "skipped": report.skipped,
        "notes": report.remarks,
        "internalErrors": [],
    }
    if report.scenarios is not None:
        document["scenarios"] = report.scenarios
    return document

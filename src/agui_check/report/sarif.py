"""SARIF 2.1.0, for code scanning."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agui_check.report.json import TOOL, dumps
from agui_check.report.words import position, relative_path
from agui_check.results.report import Outcome, Report
from agui_check.rules import RULES
from agui_check.rules.editions import LATEST
from agui_check.rules.rule import Rule

_MOST_RESULTS = 25_000  # GitHub refuses an upload with more
_LEVELS = {"error": "error", "warning": "warning", "info": "note", "off": "none"}


def render(outcome: Outcome) -> str:
    used = sorted({found.rule for report in outcome.reports for found in report.diagnostics})
    seen: Counter[str] = Counter()
    results = [result for report in outcome.reports for result in _results(report, used, seen)]
    notes = [f"{report.target}: {note}" for report in outcome.reports for note in report.remarks]
    if left_out := len(results[_MOST_RESULTS:]):
        results.sort(key=lambda result: [*_LEVELS.values()].index(result["level"]))
        notes.append(f"{left_out:,} of the least severe results are left out, as GitHub asks")
    notifications = [
        *(
            {"level": "error", "message": _message(f"{f.target}: {f.message}")}
            for f in outcome.problems
        ),
        *(
            {"level": "warning", "message": _message(f"not checked: {f.target}: {f.message}")}
            for f in outcome.unchecked
        ),
        *({"level": "note", "message": _message(note)} for note in (*notes, *outcome.notes)),
    ]
    run = {
        "tool": {"driver": {**TOOL, "rules": [_rule(RULES[rule_id]) for rule_id in used]}},
        "invocations": [
            {
                "executionSuccessful": not outcome.problems,
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results[:_MOST_RESULTS],
    }
    return dumps(
        {
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [run],
        }
    )


def _message(text: str) -> dict[str, str]:
    # Even plain text has links and placeholders in SARIF.
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.why},
        "help": {"text": f"{rule.why}\nClient: {rule.client.text}\nFix: {rule.fix}"},
        "helpUri": rule.spec_url,
        "defaultConfiguration": {"level": _LEVELS[rule.level(LATEST)]},
        "properties": {"tags": [rule.category]},
    }


def _uri(report: Report) -> str:
    if report.path is None:
        # GitHub takes only paths. The port is left out, since a test server's changes.
        address = re.sub(r"^\w+://([^/?]*?)(?::\d+)?(?=[/?]|\Z)", r"endpoint/\1", report.target)
        return quote(address.partition("?")[0].strip("/"))
    path = relative_path(report.path)
    return (
        Path(path).as_uri() if Path(path).is_absolute() else quote(path, errors="surrogateescape")
    )


def _results(report: Report, used: list[str], seen: Counter[str]) -> Iterator[dict[str, Any]]:
    uri = _uri(report)

    def location(line: int | None) -> dict[str, Any]:
        return {
            "physicalLocation": {
                "artifactLocation": {"uri": uri},
                "region": {"startLine": line or 1},
            }
        }

    for found in report.diagnostics:
        # Ids and positions change from run to run, so they are left out.
        identity = f"{uri} {found.scenario} {found.kind}"
        seen[identity] += 1
        fingerprint = f"{sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}"
        result = {
            "ruleId": found.rule,
            "ruleIndex": used.index(found.rule),
            "level": _LEVELS[found.severity],
            "message": _message(f"{found.message} ({position(found)}). Fix: {found.help}"),
            "locations": [location(found.line)],
            "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        }
        if found.related_line:
            related = location(found.related_line) | {
                "id": 1,
                "message": {"text": found.related_label},
            }
            result["relatedLocations"] = [related]
        yield result

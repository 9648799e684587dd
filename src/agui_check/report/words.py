"""Phrases that several formats share."""

import os
from collections import Counter

from agui_check.base.wording import plural
from agui_check.results.report import END_OF_STREAM, STATUSES, Finding, Scenario, Summary


def tally(summary: Summary) -> str:
    errors, warnings = plural(summary.errors, "error"), plural(summary.warnings, "warning")
    return f"{errors}, {warnings}, {summary.info:,} info"


def tally_scenarios(scenarios: list[Scenario]) -> str:
    counts = Counter(scenario.status for scenario in scenarios)
    others = (f"{counts[each]} {each.replace('-', ' ')}" for each in STATUSES[:-1] if counts[each])
    return ", ".join(
        [f"{counts['passed']} of {plural(len(scenarios), 'scenario')} passed", *others]
    )


def is_of_request(finding: Finding) -> bool:
    """Rules of the conversation point into the request too."""
    has_no_event = finding.event_index == END_OF_STREAM and not finding.event_type
    is_pointed_at = finding.category == "conversation" and bool(finding.pointer)
    return finding.category == "request" or (has_no_event and is_pointed_at)


def position(finding: Finding) -> str:
    """Where in its target a finding is, apart from the line."""
    if finding.event_index != END_OF_STREAM:
        event = f"event {finding.event_index}"
    elif finding.category in ("probe", "client"):
        event = ""
    elif is_of_request(finding):
        event = "the request"
    else:
        event = "end of stream" if finding.line or finding.related_label else "whole stream"
    return ", ".join(filter(None, (finding.scenario or finding.exchange, event, finding.pointer)))


def relative_path(path: str) -> str:
    """From the working folder, which is how CI services name files, if it lies within that."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return absolute.removeprefix(here).replace(os.sep, "/")

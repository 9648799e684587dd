"""Phrases that several formats share."""

import os

from agui_check.base.wording import plural
from agui_check.results.report import END_OF_STREAM, Diagnostic, Summary


def tally(summary: Summary) -> str:
    errors, warnings = plural(summary.errors, "error"), plural(summary.warnings, "warning")
    return f"{errors}, {warnings}, {summary.info:,} info"


def position(diagnostic: Diagnostic) -> str:
    """Where in its target a finding is, apart from the line."""
    if diagnostic.event_index != END_OF_STREAM:
        event = f"event {diagnostic.event_index}"
    elif diagnostic.category == "probe":
        event = ""
    elif diagnostic.category == "request":
        event = "the request"
    else:
        event = "end of stream" if diagnostic.line or diagnostic.related_label else "whole stream"
    return ", ".join(
        filter(None, (diagnostic.scenario or diagnostic.exchange, event, diagnostic.pointer))
    )


def relative_path(path: str) -> str:
    """From the working folder, which is how CI services name files, if it lies within that."""
    absolute, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return absolute.removeprefix(here).replace(os.sep, "/")

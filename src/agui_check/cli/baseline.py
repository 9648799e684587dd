"""What a command does with its baseline once the check is over."""

import os

import click

from agui_check.base.atomic import write_whole
from agui_check.cli.params import Invocation
from agui_check.config.entries import name_file
from agui_check.report.baseline import Survey
from agui_check.report.json import dumps
from agui_check.results.report import Outcome


def settle(call: Invocation, path: str, outcome: Outcome) -> list[str]:
    """Update it, or review its use. Returns notes for the report."""
    if outcome.problems:
        return ["the baseline is not updated or reviewed, since a target was not checked"]
    assert call.baseline
    params, options = call.params, call.options
    folders = filter(os.path.isdir, click.get_current_context().params.get("targets", ()))
    request = params.get("input") and name_file(params["input"], options.baseline_folder)
    variant = " ".join(filter(None, (request, params.get("protobuf") and "protobuf")))
    partial = bool(params.get("only") or params.get("skip"))
    survey = Survey(call.command, options, folders, variant, partial=partial)
    for report in outcome.reports:
        survey.add(report)
    if not params["update_baseline"]:
        return survey.review(call.baseline)
    updated, notes = survey.update(call.baseline, path)
    write_whole(path, dumps(updated))
    return notes

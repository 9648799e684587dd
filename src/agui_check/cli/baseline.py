"""What a command does with its baseline once the check is over."""

from agui_check.base.atomic import write_whole
from agui_check.cli.params import Invocation
from agui_check.report import baseline
from agui_check.results.report import Outcome


def settle(call: Invocation, path: str, outcome: Outcome) -> list[str]:
    """Update it, or review its use. Returns notes for the report."""
    entries, kinds = call.baseline, baseline.occurring(outcome.reports)
    if outcome.problems:
        return ["the baseline is not updated or reviewed, since a target was not checked"]
    if not call.params["update_baseline"]:
        return baseline.describe_use(entries, kinds)
    write_whole(path, baseline.render(kinds, entries))
    added, removed = kinds.keys() - entries.keys(), entries.keys() - kinds.keys()
    return [f"updated the baseline {path}: {len(added)} added, {len(removed)} removed"]

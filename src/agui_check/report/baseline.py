"""Writing a baseline, and saying how one was used."""

from collections import Counter
from collections.abc import Iterable

from agui_check.base.wording import plural
from agui_check.config.baseline import FORMAT_VERSION, BaselineFile
from agui_check.report.json import dumps
from agui_check.results.report import Report
from agui_check.rules import RULES


def occurring(reports: Iterable[Report]) -> Counter[str]:
    kinds: Counter[str] = Counter()
    for report in reports:
        kinds.update(report.accepted)
    return kinds


def render(kinds: Iterable[str], remarks: dict[str, str]) -> str:
    """An entry keeps the remark that it had, and a new one gets its rule's title."""
    accepted = {kind: remarks.get(kind) or RULES[kind.split()[0]].title for kind in sorted(kinds)}
    return dumps(BaselineFile(FORMAT_VERSION, accepted))


def describe_use(entries: Iterable[str], kinds: Counter[str]) -> list[str]:
    unused = [
        f"this baseline entry no longer occurs: {kind}" for kind in entries if kind not in kinds
    ]
    return [f"the baseline accepted {plural(sum(kinds.values()), 'finding')}", *unused]

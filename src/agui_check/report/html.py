"""The visual report: one page that needs nothing else."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from msgspec import Struct

from agui_check import __version__
from agui_check.base.wording import plural
from agui_check.config.options import LEVELS
from agui_check.report.words import position, tally
from agui_check.results.report import Finding, Outcome, Report, Summary
from agui_check.results.view import FINDINGS_OF_A_RULE, Bar, ShownEvent, View
from agui_check.rules import RULES

_LARGEST_PAGE = 4_500_000
_MOST_VIEWS = 64
_MOST_EVENTS = 8192
_MOST_TARGETS = 2000


class _Stream(Struct):
    """A view, with its place on the page."""

    id: str
    title: str
    view: View
    events: list[ShownEvent]
    marks: dict[int, str]  # the worst severity at each event


class _Listed(Struct):
    target: str
    found: Finding
    stream: _Stream | None


def render(outcome: Outcome) -> str:
    folder = files("agui_check.report") / "page"
    script, style, template = (
        (folder / name).read_text("utf-8") for name in ("page.js", "page.css", "page.html")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(template)
    share = 1.0
    while True:
        text = page.render(
            outcome=outcome,
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            style=style,
            version=__version__,
            most_targets=_scaled(_MOST_TARGETS, share),
            plural=plural,
            position=position,
            tally=tally,
            runs_of=_runs,
            lanes_of=_lanes,
            **_contents(outcome.reports, share),
        )
        if len(text.encode()) <= _LARGEST_PAGE or share < 0.01:
            return text
        share /= 2


def _scaled(most: int, share: float) -> int:
    return max(1, int(most * share))


def _contents(reports: Sequence[Report], share: float) -> dict[str, Any]:
    views = [(report, view) for report in reports for view in report.views]
    chosen = sorted(views, key=lambda pair: not pair[1].findings)[: _scaled(_MOST_VIEWS, share)]
    room = _scaled(_MOST_EVENTS, share) // max(len(chosen), 1)
    streams: list[_Stream] = []
    homes: dict[tuple[object, ...], _Stream] = {}
    for number, (report, view) in enumerate(chosen):
        title = ", ".join(filter(None, (report.target, view.scenario, view.exchange)))
        events = sorted(view.events, key=lambda event: not event.near_finding)[:room]
        streams.append(
            _Stream(f"s{number}", title, view, sorted(events, key=lambda e: e.index), {})
        )
        homes |= {
            (id(report), view.scenario, view.exchange, *key): streams[-1] for key in view.findings
        }
    listed: defaultdict[str, list[_Listed]] = defaultdict(list)
    for report in reports:
        for found in report.diagnostics:
            key = (
                id(report),
                found.scenario,
                found.exchange,
                found.rule,
                found.event_index,
                found.message,
            )
            if stream := homes.get(key):
                worst = stream.marks.get(found.event_index, "info")
                stream.marks[found.event_index] = min(worst, found.severity, key=LEVELS.index)
            if len(listed[found.rule]) < _scaled(FINDINGS_OF_A_RULE, share):
                listed[found.rule].append(_Listed(report.target, found, stream))
    groups = [
        (
            RULES[rule_id],
            Summary.combined(r.counts[rule_id] for r in reports if rule_id in r.counts),
            findings,
        )
        for rule_id, findings in sorted(listed.items())
    ]
    groups.sort(key=lambda group: LEVELS.index(group[1].worst))
    stream_count = sum(len(report.views) + report.views_left_out for report in reports)
    return {"groups": groups, "streams": streams, "streams_left_out": stream_count - len(streams)}


def _runs(bars: list[Bar]) -> list[list[Bar]]:
    """The bars of each run; runs that left something open come first."""
    runs = defaultdict(list)
    for bar in bars:
        runs[bar.run_start].append(bar)
    return sorted(runs.values(), key=lambda run: all(bar.closed for bar in run))


def _lanes(bars: list[Bar]) -> tuple[int, Iterator[tuple[str, list[tuple[Bar, int, int, int]]]]]:
    """The number of columns, and for each lane its bars with their rows and columns.

    A column is an event at which something opens or closes, so long texts take little room.
    """
    edges = sorted({index for bar in bars for index in (bar.start, bar.end)})
    column = {index: number for number, index in enumerate(edges, 1)}
    placed = defaultdict(list)
    row_ends: defaultdict[str, list[int]] = defaultdict(list)
    for bar in sorted(bars, key=lambda bar: (bar.start, -bar.end)):
        ends = row_ends[bar.lane]
        row = next((row for row, end in enumerate(ends) if end < bar.start), len(ends))
        ends[row : row + 1] = [bar.end]
        placed[bar.lane].append((bar, row + 1, column[bar.start], column[bar.end] + 1))
    return len(edges), iter(placed.items())

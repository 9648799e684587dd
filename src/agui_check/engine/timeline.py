"""The bars of the timeline: who had what open, from which event to which."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import UNSET

from agui_check.base.untrusted import clip
from agui_check.protocol.families import CALL, FAMILIES, TEXT
from agui_check.protocol.items import Item
from agui_check.protocol.runs import Runs
from agui_check.results.cursor import Cursor, index_and_line
from agui_check.results.view import Bar
from agui_check.schema import events
from agui_check.schema.values import Tag

_LEADING_BARS = 100
_MOST_BARS = 400
_NEARBY = 30

_SPANS = (
    events.StepStarted,
    events.StepFinished,
    events.SubagentStarted,
    events.SubagentFinished,
    events.SubagentError,
)
_BOUNDARIES = events.RunStarted, events.RunFinished, events.RunError

# A lane, kind, label, start, and the end if it came.
_Span = tuple[Tag, Any, str, int, int | None]


class Timeline:
    """It sees no content events, so it costs a stream of tokens next to nothing."""

    def __init__(
        self,
        runs: Runs,
        cursor: Cursor,
        faulty: Callable[[], list[int]],
        show: Callable[[str], str],
    ) -> None:
        self.bars: list[Bar] = []
        self.count = 0
        self._runs = runs
        self._cursor = cursor
        self._faulty = faulty
        self._show = show
        self._run: tuple[str, int] | None = None
        self._ends: dict[int, int] = {}
        self._open: dict[tuple[str, Tag, str], tuple[str, int]] = {}
        self._spans: list[_Span] = []
        self._names: dict[Tag, str] = {}
        runs.observe(
            self._end_item,
            [family.end for family in FAMILIES]
            + [events.ThinkingEnd, events.ThinkingTextMessageEnd],
        )
        runs.observe(self._observe, [*_SPANS, *_BOUNDARIES])

    def finish(self) -> None:
        if self._runs.phase == "open":
            self._end_run(self._cursor.count - 1, terminated=False, failed=False)

    def _end_item(self, _: events.Event, item: Item | None) -> None:
        if item:
            self._ends[item.place] = self._cursor.index

    def _observe(self, event: Any, _: Item | None) -> None:
        index = self._cursor.index
        if isinstance(event, events.RunStarted):
            self._run = self._run or (event.run_id, index)
        elif isinstance(event, _BOUNDARIES):
            if self._run or not self.count:
                self._end_run(index, terminated=True, failed=isinstance(event, events.RunError))
        elif isinstance(event, events.StepStarted):
            self._open.setdefault(("step", event.owner, event.id), (event.id, index))
        elif isinstance(event, events.SubagentStarted):
            self._names[event.id] = event.name
            self._open.setdefault(("subagent", event.id, event.id), (event.name, index))
        else:
            kind, lane = (
                ("step", event.owner)
                if isinstance(event, events.StepFinished)
                else ("subagent", event.id)
            )
            if opened := self._open.pop((kind, lane, event.id), None):
                self._spans.append((lane, kind, *opened, index))

    def _end_run(self, last: int, *, terminated: bool, failed: bool) -> None:
        run_id, start = self._run or ("", 0)
        faulty = self._faulty()
        items = sum(len(tracker.latest) for tracker in self._runs.machines.trackers)
        self.count += 1 + items + len(self._spans) + len(self._open)
        if len(self.bars) < _LEADING_BARS or not terminated or _touches(faulty, start, last):
            spans: list[_Span] = [
                (UNSET, "run", run_id, start, last if terminated else None),
                *self._all_spans(),
            ]
            for lane, kind, label, begin, end in sorted(
                spans, key=lambda span: (span[4] is not None, span[3])
            ):
                # RUN_ERROR ends whatever is open.
                closed = end is not None or failed
                end = last if end is None else end
                is_small = min(len(self.bars), len(spans)) < _LEADING_BARS
                wanted = is_small or not closed or _touches(faulty, begin, end)
                if wanted and len(self.bars) < _MOST_BARS:
                    self.bars.append(
                        Bar(
                            start,
                            self._lane(lane),
                            kind,
                            self._show(clip(label.lstrip("\0"), 40)),
                            begin,
                            end,
                            closed,
                        )
                    )
        self._run = None
        for table in self._ends, self._open, self._spans, self._names:
            table.clear()

    def _all_spans(self) -> Iterator[_Span]:
        yield from self._spans
        for (kind, lane, _), (label, start) in self._open.items():
            yield lane, kind, label, start, None
        for tracker in self._runs.machines.trackers:
            kind = (
                "call"
                if tracker.family is CALL
                else "message"
                if tracker.family is TEXT
                else "reasoning"
            )
            for item in tracker.started:
                label = item.traits[0] if kind == "call" and item.traits else item.id
                end = (
                    index_and_line(item.ending[1])[0] if item.ending else self._ends.get(item.place)
                )
                yield item.owner, kind, label, index_and_line(item.place)[0], end

    def _lane(self, tag: Tag) -> str:
        if tag is UNSET:
            return "main agent"
        name = clip(self._names.get(tag, "subagent"), 30)
        return self._show(f"{name} ({clip(tag, 64)})")


def _touches(faulty: list[int], start: int, end: int) -> bool:
    position = bisect_left(faulty, start - _NEARBY)
    return position < len(faulty) and faulty[position] <= end + _NEARBY

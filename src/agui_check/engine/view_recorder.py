"""Choosing the events of a View while a Checker reads them."""

from collections import Counter, deque
from collections.abc import Sequence
from itertools import accumulate, takewhile

from agui_check.base.jsontext import dumps
from agui_check.base.secrets import Secrets
from agui_check.engine.view_packing import Events, packs_of
from agui_check.protocol.request import parse_request
from agui_check.results.cursor import Cursor
from agui_check.results.findings import Findings
from agui_check.results.report import END_OF_STREAM
from agui_check.results.view import View

_LEADING_EVENTS, _LEADING_BYTES = 100_000, 32 * 1024 * 1024
_SURROUNDED = {"error": 100, "warning": 20, "info": 1}  # findings of each rule
_SURROUNDING, _SURROUNDING_BYTES = 10, 8 * 1024 * 1024
_RECENT_BATCHES, _HUGE_EVENT = 32, 1024 * 1024
_GRAVITY = {"error": 2, "warning": 1, "info": 0}


class Recorder:
    """It keeps the start of the stream, its end, and the surroundings of findings."""

    def __init__(self, cursor: Cursor, findings: Findings, secrets: Secrets, request: object):
        self._cursor = cursor
        self._findings = findings
        self._secrets = secrets
        self._request = None if request is None else dumps(parse_request(request))
        self._frames: list[bytes] = []
        self._lines: list[int] = []
        self._leading_room = _LEADING_BYTES
        self._recent: deque[tuple[int, Sequence[bytes], Sequence[int]]] = deque(
            maxlen=_RECENT_BATCHES
        )
        self._near: dict[int, tuple[bytes, int]] = {}
        # Errors have room of their own, so that lesser findings cannot use it up.
        self._near_room = dict.fromkeys((True, False), _SURROUNDING_BYTES)
        self._wanted: dict[int, bool] = {}  # whether for an error
        self._findings_seen = 0
        self._by_rule: Counter[tuple[str, str]] = Counter()
        cursor.listeners.append(self._take)

    def finish(self) -> View:
        count, kept = self._cursor.count, self._findings.kept
        self._cursor.listeners.remove(self._take)
        self._collect()
        self._want(count - 1, is_error=False)
        self._collect()
        gravity = max((_GRAVITY[found.severity] for found in kept), default=0)
        later = sorted(index for index in self._near if index >= len(self._frames))
        events = Events(
            [*range(len(self._frames)), *later],
            self._lines + [self._near[index][1] for index in later],
            self._frames + [self._near[index][0] for index in later],
            leading=len(self._frames),
        )
        packs = packs_of(events, self._request, self._secrets, self._near.keys() if gravity else ())
        self._frames, self._lines, self._near = [], [], {}
        self._recent.clear()
        return View(count, [(d.rule, d.event_index, d.message) for d in kept], gravity, packs)

    def _take(self, frames: Sequence[bytes], lines: Sequence[int]) -> None:
        """Called before each batch, when the findings of the one before are in."""
        first = self._cursor.count
        self._collect()
        if frames and len(frames[0]) > _HUGE_EVENT:  # only a batch's first can outgrow a block
            self._recent.clear()
        self._recent.append((first, frames, lines))
        if first == len(self._frames) < _LEADING_EVENTS:
            room, fitting = self._leading_room, len(frames)
            self._leading_room -= sum(map(len, frames))
            if self._leading_room < 0:
                fitting = len([*takewhile(room.__ge__, accumulate(map(len, frames)))])
            self._frames += frames[:fitting]
            self._lines += lines[:fitting]

    def _want(self, index: int, *, is_error: bool) -> None:
        around = range(max(index - _SURROUNDING, 0), index + _SURROUNDING + 1)
        for near in sorted(around, key=lambda near: abs(near - index)):
            self._wanted[near] = is_error or self._wanted.get(near, False)

    def _collect(self) -> None:
        kept = self._findings.kept
        for found in kept[self._findings_seen :]:
            self._by_rule[found.rule, found.severity] += 1
            if self._by_rule[found.rule, found.severity] <= _SURROUNDED[found.severity]:
                for index in found.event_index, found.related_event_index:
                    if index is not None and index != END_OF_STREAM:
                        self._want(index, is_error=found.severity == "error")
        self._findings_seen = len(kept)
        for index in [index for index in self._wanted if index < self._cursor.count]:
            is_error, event = self._wanted.pop(index), self._look_up(index)
            if event and index not in self._near and len(event[0]) <= self._near_room[is_error]:
                self._near_room[is_error] -= len(event[0])
                self._near[index] = event

    def _look_up(self, index: int) -> tuple[bytes, int] | None:
        if index < len(self._frames):
            return self._frames[index], self._lines[index]
        for first, frames, lines in reversed(self._recent):
            if first <= index:
                return frames[index - first], lines[index - first]
        return None

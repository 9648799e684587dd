"""Lanes: each agent has one, and at most one chunk stream is open in it.

Most events end the chunk stream in their lane, and any event may be the first of a subagent.
Both are rare, so a handler tests whether its lane is `settled` and calls `attend` only if not.
"""

from typing import TYPE_CHECKING

from msgspec import UNSET

from agui_check.protocol.context import Context
from agui_check.protocol.subagents import Subagents
from agui_check.schema.events import Attributable, Event
from agui_check.schema.values import Tag

if TYPE_CHECKING:
    from agui_check.protocol.items import Item


class Lanes:
    def __init__(self, context: Context, subagents: Subagents) -> None:
        self.settled: set[Tag] = set()
        self.streams: dict[Tag, Item] = {}
        self.last_closed: dict[Tag, Item] = {}
        self.note = subagents.note
        self._context = context
        self._subagents = subagents

    def attend(self, event: Attributable) -> None:
        lane = event.owner
        if lane is not UNSET:
            self.note(lane)
        if lane in self.streams:
            self.close(lane, event)
        self.settled.add(lane)

    def open(self, item: "Item") -> None:
        self.streams[item.lane] = item
        self.settled.discard(item.lane)

    def close(self, lane: Tag, by: Event, *, complete: bool = True) -> None:
        if item := self.streams.pop(lane, None):
            self.last_closed[lane] = item
            item.ending = type(by), self._context.cursor.mark()
            item.tracker.close_chunked(item, complete=complete)

    def close_all(self, by: Event, *, complete: bool = True) -> None:
        for lane in list(self.streams):
            self.close(lane, by, complete=complete)

    def begin_run(self) -> None:
        self.settled.clear()
        self.streams.clear()
        self.last_closed.clear()
        self._subagents.begin_run()

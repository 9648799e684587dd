"""The chunked form: which item a chunk opens or continues."""

from typing import Any

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context
from agui_check.protocol.families import CALL, TEXT, Traits
from agui_check.protocol.items import Item, Tracker
from agui_check.protocol.lanes import Lanes
from agui_check.results.findings import is_last_word
from agui_check.rules import chunk
from agui_check.schema.events import type_of


class Chunks:
    """Feeds one family's chunks to its tracker."""

    def __init__(self, tracker: Tracker, context: Context, lanes: Lanes) -> None:
        self._tracker = tracker
        self._context = context
        self._lanes = lanes
        self._streams = lanes.streams
        self._traits = tracker.family.traits
        self._unstated: Traits = (UNSET,) * len(tracker.family.trait_names)

    def handle(self, event: Any) -> Item:
        item = self._streams.get(event.owner)
        if (
            item is None
            or item.tracker is not self._tracker
            or (event.id is not UNSET and event.id != item.id)
        ):
            item = self._route_unnamed(event) if event.id is UNSET else self._route(event)
        if self._traits(event) != self._unstated:
            self._check_agreement(item, self._traits(event))
        if item.parts is not None and event.delta:
            item.parts.append(event.delta)
        return item

    def _route(self, event: Any) -> Item:
        tracker, tag = self._tracker, event.owner
        if item := tracker.chunked.get(event.id):
            if tag is not UNSET:
                tracker.report_owner(item, tag, item.lane)
            return item
        self._lanes.note(tag)
        self._lanes.close(tag, event)
        if item := tracker.explicit.get(event.id):
            tracker.report_mixed(item)
            return item
        if tracker.family is CALL and event.tool_call_name is UNSET:
            return self._open_incomplete(event, "toolCallName", tracker.latest.get(event.id))
        return self._enter(tracker.open(event.id, tag, self._traits(event), chunked=True))

    def _route_unnamed(self, event: Any) -> Item:
        tracker = self._tracker
        if event.owner is UNSET and tracker.chunked:
            item = next(reversed(tracker.chunked.values()))
            if len(tracker.chunked) > 1 and not item.excused:
                item.excused = True
                self._context.report(
                    chunk.AMBIGUOUS,
                    f"the chunk has no {tracker.family.key} and no subagentRunId, and "
                    f"{len(tracker.chunked)} subagents are each streaming a {tracker.family.noun}",
                    related=(item.place, "one of them started here"),
                )
            return item
        self._lanes.note(event.owner)
        self._lanes.close(event.owner, event)
        last = self._lanes.last_closed.get(event.owner)
        meant = last if last and last.tracker is tracker else None
        return self._open_incomplete(event, tracker.family.key, meant)

    def _open_incomplete(self, event: Any, missing: str, meant: Item | None) -> Item:
        """Report a chunk that cannot open an item, and go on with the item that it `meant`."""
        tracker = self._tracker
        message = f"the chunk opens a {tracker.family.noun}, but has no {missing}"
        related = None
        if meant and meant.ending:
            message += f"; {type_of(meant.ending[0])} ended the chunks of {quote(meant.id)}"
            related = meant.ending[1], "ends the earlier chunk stream"
        if not (meant and meant.unnamed):
            self._context.report(chunk.FIRST_INCOMPLETE, message, f"/{missing}", related=related)
        if meant and meant.id not in tracker.chunked and meant.id not in tracker.explicit:
            item = meant
            item.lane = event.owner
        else:
            item_id = f"\0{self._context.cursor.mark()}" if event.id is UNSET else event.id
            item = tracker.open(item_id, event.owner, None, chunked=True)
        item.unnamed = True
        tracker.resume(item)
        return self._enter(item)

    def _enter(self, item: Item) -> Item:
        self._tracker.chunked[item.id] = item
        self._lanes.open(item)
        return item

    def _check_agreement(self, item: Item, stated: Traits) -> None:
        if item.traits is None or stated == item.traits or not item.chunked:
            return
        family = self._tracker.family
        for name, value, fixed in zip(family.trait_names, stated, item.traits, strict=True):
            established = "assistant" if family is TEXT and name == "role" and not fixed else fixed
            if value is not UNSET and value != established:
                tally = self._context.report(
                    chunk.CONTRADICTS_OPENER,
                    f"the chunk has {name} {quote(value)}, but {self._tracker.describe(item.id)} "
                    f"was opened with {'none' if established is UNSET else quote(established)}",
                    f"/{name}",
                    related=(item.place, "opened here"),
                )
                if is_last_word(tally):
                    item.traits = None
                    return

"""Open, continue, close: the discipline of messages, tool calls and reasoning.

After a fault the item is put in the state that the producer had in mind and is `excused`, so that
the events which follow from the fault draw no findings of their own.
"""

import re
from typing import Any

from msgspec import UNSET, Struct

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, Handlers, describe_wrong_owner
from agui_check.protocol.families import CALL, Family, Traits
from agui_check.protocol.lanes import Lanes
from agui_check.results.cursor import Place
from agui_check.rules import chunk, subagent, transport
from agui_check.rules.rule import Client, Rule
from agui_check.schema.events import Event, type_of
from agui_check.schema.values import Tag

_LONGEST_TEXT = 1 << 16
_LONE_SURROGATE = "[\ud800-\udbff](?![\udc00-\udfff])|(?<![\ud800-\udbff])[\udc00-\udfff]"


class Item(Struct):
    tracker: "Tracker"
    id: str
    lane: Tag  # the opener's own tag
    owner: Tag
    place: Place
    traits: Traits | None  # None if the opener never came
    chunked: bool = False
    parts: list[str] | None = None  # the deltas, where some rule needs them
    excused: bool = False
    surplus_starts: int = 0
    misattributed: bool = False
    ending: tuple[type[Event], Place] | None = None  # the event that ended its chunk stream
    unnamed: bool = False  # its chunks have been reported for lacking an id or a name


class Subject:
    """The rules that are particular to one family. By default there are none."""

    def opened(self, item: Item, earlier: Item | None) -> None:
        pass

    def resumed(self, item: Item) -> None:
        pass

    def closed(self, item: Item) -> None:
        pass


_NO_SUBJECT = Subject()


class Tracker:
    def __init__(
        self,
        family: Family,
        context: Context,
        lanes: Lanes,
        owners: dict[str, Tag],
        subject: Subject,
    ) -> None:
        self.family = family
        self.explicit: dict[str, Item] = {}
        self.chunked: dict[str, Item] = {}
        self.latest: dict[str, Item] = {}  # every item of the run, open or not
        self.owners = owners
        self._context = context
        self._lanes = lanes
        self._settled = lanes.settled
        self._subject = subject
        self._superseded: list[Item] = []
        self.with_surrogates: dict[str, list[str]] = {}
        self._traits = family.traits

    @property
    def started(self) -> list[Item]:
        """The run's items, a reopened one once for each opening."""
        return [*self._superseded, *self.latest.values()]

    def handlers(self) -> Handlers:
        family = self.family
        table: Handlers = {family.start: self.start, family.end: self.end}
        if family.content:
            table[family.content] = self.content
        return table

    def start(self, event: Any) -> Item:
        item_id, tag = event.id, event.owner
        if tag not in self._settled:
            self._lanes.attend(event)
        if item_id in self.explicit or item_id in self.chunked:
            return self._start_again(self.explicit.get(item_id) or self.chunked[item_id], event)
        item = self.explicit[item_id] = self.open(item_id, tag, self._traits(event))
        return item

    def content(self, event: Any) -> Item:
        tag = event.owner
        if tag not in self._settled:
            self._lanes.attend(event)
        try:
            item = self.explicit[event.id]
        except KeyError:
            item = self._recover(event, self.family.content_not_open)
        if tag is not UNSET and tag != item.owner:
            self.check_owner(item, tag)
        if item.parts is not None:
            item.parts.append(event.delta)
        if not event.delta and self.family.empty_delta:
            self._context.report(self.family.empty_delta, "the delta is empty", "/delta")
        return item

    def end(self, event: Any) -> Item:
        tag = event.owner
        if tag not in self._settled:
            self._lanes.attend(event)
        item = self.explicit.get(event.id) or self._recover(event, self.family.end_not_open)
        if tag is not UNSET and tag != item.owner:
            self.check_owner(item, tag)
        if item.surplus_starts:
            item.surplus_starts -= 1
            item.excused = True
        else:
            del self.explicit[event.id]
            self._subject.closed(item)
        return item

    def open(self, item_id: str, tag: Tag, traits: Traits | None, chunked: bool = False) -> Item:
        owner = self.owners.get(item_id, tag)
        item = Item(self, item_id, tag, owner, self._context.cursor.mark(), traits, chunked)
        if tag is not owner:
            self.check_owner(item, tag)
        earlier = self.latest.get(item_id)
        self._subject.opened(item, earlier)
        if earlier:
            self._superseded.append(earlier)
            item.parts = self.with_surrogates.get(item_id, item.parts)
        self.owners[item_id] = item.owner
        self.latest[item_id] = item
        return item

    def resume(self, item: Item) -> None:
        """Take an item that was closed too early as open again."""
        item.excused = True
        self._subject.resumed(item)

    def close_chunked(self, item: Item, *, complete: bool) -> None:
        del self.chunked[item.id]
        self.check_owner(item, item.lane)
        if complete:
            self._subject.closed(item)

    def reassign(self, owners: dict[str, Tag]) -> None:
        """A snapshot or a result has put these ids under these owners."""
        self.owners.update(owners)
        for item_id in self.latest.keys() & owners.keys() if self.latest else ():
            self.latest[item_id].owner = owners[item_id]

    def check_owner(self, item: Item, tag: Tag) -> None:
        if tag is not UNSET and tag != item.owner:
            self.report_owner(item, tag, item.owner)

    def report_owner(self, item: Item, tag: Tag, owner: Tag) -> None:
        if not item.misattributed:
            item.misattributed = True
            self._context.report(
                subagent.WRONG_OWNER,
                describe_wrong_owner(self.describe(item.id), owner, tag),
                "/subagentRunId",
                related=(self.latest.get(item.id, item).place, "opened here"),
            )

    def report_mixed(self, item: Item) -> None:
        if not item.excused:
            item.excused = True
            first, then = "as chunks", "explicit events"
            if not item.chunked:
                first, then = f"with {type_of(self.family.start)}", "chunks"
            message = f"{self.describe(item.id)} was opened {first}, so it cannot take {then}"
            self._context.report(chunk.MIXED_FORMS, message, related=(item.place, "opened here"))

    def report_open(self, client: Client | None) -> None:
        family = self.family
        ending = "RUN_FINISHED" if client is None else "the run ends"
        for item in self.explicit.values():
            if not item.excused:
                self._context.report(
                    family.unterminated,
                    f"{self.describe(item.id)} was never ended",
                    cause=family.noun.replace(" ", "-"),
                    about=self._tool_of(item.id),
                    related=(item.place, "started here"),
                    help=f"send {type_of(family.end)} for {quote(item.id)} before {ending}",
                    client=client,
                )

    def watch_surrogates(self, item: Item, delta: str) -> None:
        if item.parts is None and item.traits is not None:
            item.parts = [delta]
        self.with_surrogates.setdefault(item.id, [] if item.parts is None else item.parts)

    def shed_text(self) -> None:
        """Stop gathering messages that are too long to keep."""
        for item in *self.explicit.values(), *self.chunked.values():
            is_watched = item.id in self.with_surrogates
            if item.parts and not is_watched and sum(map(len, item.parts)) > _LONGEST_TEXT:
                item.parts = None

    def report_surrogates(self) -> None:
        for item_id, parts in self.with_surrogates.items():
            if re.search(_LONE_SURROGATE, "".join(parts)):
                self._context.report(
                    transport.INVALID_UNICODE,
                    f"{self.describe(item_id)} holds half of a surrogate pair",
                    cause="surrogate",
                    about=self._tool_of(item_id),
                    related=(self.latest[item_id].place, "started here"),
                )

    def describe(self, item_id: str) -> str:
        # Ids that begin with NUL are made up for items that came without one.
        noun = self.family.noun
        return f"the {noun}" if item_id.startswith("\0") else f"{noun} {quote(item_id)}"

    def begin_run(self) -> None:
        self.explicit.clear()
        self.chunked.clear()
        self.latest.clear()
        self._superseded.clear()
        self.with_surrogates.clear()

    def release(self) -> None:
        """Let go of all that refers back to it."""
        self._subject = _NO_SUBJECT
        if self.latest:
            self.begin_run()

    def _tool_of(self, item_id: str) -> str:
        return self._context.thread.tool_of(item_id) if self.family is CALL else ""

    def _start_again(self, item: Item, event: Any) -> Item:
        if item.chunked and item.id in self.chunked:
            self.report_mixed(item)
        elif item.excused:
            item.excused = False
        else:
            item.surplus_starts += 1
            self._context.report(
                self.family.already_open,
                f"{self.describe(item.id)} is already open",
                f"/{self.family.key}",
                related=(item.place, "started here"),
            )
        return item

    def _recover(self, event: Any, rule: Rule) -> Item:
        """The item for a content or end event whose id is not open."""
        item = self.latest.get(event.id)
        if item and item.chunked:
            self.report_mixed(item)
        else:
            state = "has already ended" if item else "was not started in this run"
            self._context.report(
                rule,
                f"{type_of(type(event))} for {self.describe(event.id)}, which {state}",
                f"/{self.family.key}",
                related=(item.place if item else None, "started here"),
            )
        item = self.explicit[event.id] = item or self.open(event.id, event.owner, None)
        self.resume(item)
        return item

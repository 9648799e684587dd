"""The reasoning events outside the open / close table: encrypted values, and retired THINKING_*."""

from typing import Any

from msgspec import UNSET

from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context, Handlers, describe_wrong_owner
from agui_check.protocol.items import Item, Tracker
from agui_check.protocol.lanes import Lanes
from agui_check.rules import payload, reasoning, subagent
from agui_check.schema import events
from agui_check.schema.events import type_of


class EncryptedValues:
    def __init__(self, context: Context, lanes: Lanes) -> None:
        self._context = context
        self._lanes = lanes

    def handle(self, event: events.ReasoningEncryptedValue) -> None:
        context, entity = self._context, event.id
        self._lanes.note(event.owner)
        if event.subtype == "tool-call":
            noun, known, owner = (
                "tool call",
                entity in context.thread.calls,
                context.run.call_owners.get(entity),
            )
        else:
            held = context.thread.messages.get(entity)
            noun, known = "message", held is not None and held.role != "activity"
            owner = context.run.message_owners.get(entity, context.run.reasoning_owners.get(entity))
        if owner is not None and event.owner not in (UNSET, owner):
            message = describe_wrong_owner(f"{noun} {quote(entity)}", owner, event.owner)
            context.report(subagent.WRONG_OWNER, message, "/subagentRunId")
        if known:
            context.thread.encrypted[event.subtype, entity] = hash(event.encrypted_value)
        else:
            message = f"the encrypted value is for {noun} {quote(entity)}, which is not known"
            context.report(reasoning.UNKNOWN_ENTITY, message, "/entityId")


class Thinking:
    """Translates THINKING_* as the official client does, by making up the ids that they lack."""

    def __init__(self, context: Context, spans: Tracker, messages: Tracker) -> None:
        self._context = context
        self._spans = spans
        self._messages = messages
        self._current: dict[Tracker, str] = {}
        self._minted = 0
        self._reported = False

    def handlers(self) -> Handlers:
        return {
            events.ThinkingStart: lambda event: self._start(self._spans, event),
            events.ThinkingEnd: lambda event: self._end(self._spans, event),
            events.ThinkingTextMessageStart: lambda event: self._start(self._messages, event),
            events.ThinkingTextMessageContent: self._content,
            events.ThinkingTextMessageEnd: lambda event: self._end(self._messages, event),
        }

    def begin_run(self) -> None:
        self._current.clear()
        self._reported = False

    def _start(self, tracker: Tracker, event: Any) -> Item:
        self._current.pop(tracker, None)
        return tracker.start(events.ReasoningStart(self._id(tracker, event), owner=event.owner))

    def _content(self, event: events.ThinkingTextMessageContent) -> Item:
        item_id = self._id(self._messages, event)
        translated = events.ReasoningMessageContent(item_id, event.delta, owner=event.owner)
        return self._messages.content(translated)

    def _end(self, tracker: Tracker, event: Any) -> Item:
        item_id = self._id(tracker, event)
        del self._current[tracker]
        end: Any = tracker.family.end
        return tracker.end(end(item_id, owner=event.owner))

    def _id(self, tracker: Tracker, event: events.Event) -> str:
        if not self._reported:
            self._reported = True
            message = f"{type_of(type(event))} and the other THINKING_* events are retired"
            fix = "send REASONING_* events instead; upgrading the adapter usually does"
            self._context.report(payload.RETIRED_SHAPE, message, "/type", help=fix)
        if tracker not in self._current:
            self._minted += 1
            self._current[tracker] = f"\0thinking-{self._minted}"
        return self._current[tracker]

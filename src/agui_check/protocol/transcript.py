"""The messages and state that a client ends up holding, assembled as the official one does."""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import UNSET

from agui_check.protocol.context import Handlers
from agui_check.protocol.families import CALL, SPAN, TEXT
from agui_check.protocol.history import roles_spared_by
from agui_check.protocol.items import Item
from agui_check.protocol.runs import Runs
from agui_check.schema import events
from agui_check.schema.messages import Message

Json = dict[str, Any]


def _joined(parts: list[str]) -> str:
    # Going through UTF-16 reunites a surrogate pair that two deltas split.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _present(**members: Any) -> Json:
    return {name: value for name, value in members.items() if value is not UNSET}


def _merge_metadata(target: Json, event: events.Event) -> None:
    if event.metadata is not UNSET:
        target["metadata"] = target.get("metadata", {}) | event.metadata


class Transcript:
    def __init__(self, runs: Runs) -> None:
        self.outcome: str | None = None  # success, interrupt, cancelled or error
        self.version: str | None = None
        self.usage: list[Json] = []
        self._items: list[Item] = []
        self._runs = runs
        self._messages: dict[str, Json] = {}
        self._calls: dict[str, Json] = {}
        self._deltas: dict[int, list[str]] = {}
        # For each id, the deltas that its message or call does not hold yet.
        self._unwritten: dict[tuple[bool, str], list[str]] = defaultdict(list)
        self._handlers: Handlers = {
            events.RunStarted: self._start,
            events.RunFinished: self._finish,
            events.RunError: self._finish,
            events.ToolCallResult: self._result,
            events.MessagesSnapshot: self._snapshot,
            events.ActivitySnapshot: self._activity,
            events.ActivityDelta: self._activity,
            events.ReasoningEncryptedValue: self._encrypted_value,
        }
        self._add_unknown(runs.request.messages if runs.request else [])
        runs.observe(self._observe)

    @property
    def streamed(self) -> list[tuple[Item, str]]:
        """Each item with its text as it came, whatever a snapshot made of it later."""
        return [(item, _joined(self._deltas[item.place])) for item in self._items]

    @property
    def state(self) -> Any:
        return self._runs.machines.state.replica.document.value

    @property
    def interrupts(self) -> list[Json]:
        listed: list[Json] = msgspec.to_builtins(self._runs.interrupts or [])
        return listed

    @property
    def pending_calls(self) -> list[Json]:
        """The last run's tool calls that got no result."""
        self._write()
        return [
            self._calls[id] for id in self._runs.machines.calls.unanswered() if id in self._calls
        ]

    @property
    def messages(self) -> list[Json]:
        """In order, with each tool result behind the message that made the call."""
        self._write()
        for message_id, activity in self._runs.machines.activities.held.items():
            if self._messages.get(message_id, {}).get("role") == "activity":
                self._messages[message_id]["content"] = activity.replica.document.value
        everything = self._messages.values()
        holders = {call["id"]: m["id"] for m in everything for call in m.get("toolCalls", ())}
        results = defaultdict(list)
        for message in everything:
            results[holders.get(message.get("toolCallId"))].append(message)
        return [each for m in results[None] for each in (m, *results.get(m["id"], ()))]

    def stop(self) -> None:
        self._runs.stop_observing(self._observe)

    def history(self) -> list[Json]:
        """The messages that the thread's next request carries."""
        return [message for message in self.messages if message["role"] != "activity"]

    def _observe(self, event: Any, item: Item | None) -> None:
        if item is None:
            if handler := self._handlers.get(events.EVENTS[events.type_of(type(event))]):
                handler(event)
            return
        family = item.tracker.family
        if family is SPAN:
            return
        is_call = family is CALL
        deltas = self._deltas.get(item.place)
        if deltas is None:
            deltas = self._deltas[item.place] = []
            self._items.append(item)
            (self._open_call if is_call else self._open_message)(item)
        target = (self._calls if is_call else self._messages).get(item.id)
        delta = getattr(event, "delta", UNSET)
        if delta is not UNSET:
            if is_call and target and not deltas:
                # The client starts a reopened call's arguments afresh.
                target["function"]["arguments"] = ""
                self._unwritten.pop((True, item.id), None)
            deltas.append(delta)
            self._unwritten[is_call, item.id].append(delta)
        if target:
            _merge_metadata(target, event)

    def _write(self) -> None:
        for (is_call, item_id), deltas in self._unwritten.items():
            if is_call and item_id in self._calls:
                function = self._calls[item_id]["function"]
                function["arguments"] = _joined([function["arguments"], *deltas])
            elif not is_call and (message := self._messages.get(item_id)):
                so_far = message.get("content")
                message["content"] = _joined([so_far if isinstance(so_far, str) else "", *deltas])
        self._unwritten.clear()

    def _open_message(self, item: Item) -> None:
        is_text = item.tracker.family is TEXT
        role, name = (item.traits or (UNSET, UNSET)) if is_text else ("reasoning", UNSET)
        message = _present(
            id=item.id.lstrip("\0"),
            role=role or "assistant",
            content="",
            name=name,
            subagentRunId=item.lane,
        )
        self._messages.setdefault(item.id, message)

    def _open_call(self, item: Item) -> None:
        name, parent_id = item.traits or (UNSET, UNSET)
        if item.id in self._calls:
            if name is not UNSET:
                self._calls[item.id]["function"]["name"] = name
            return
        parent = self._messages.get(parent_id or "")
        if parent is None or parent["role"] != "assistant":
            holder_id = parent_id if parent_id and parent is None else item.id
            parent = _present(id=holder_id, role="assistant", subagentRunId=item.lane)
            parent = self._messages.setdefault(holder_id, parent)
        function = {"name": name or "", "arguments": ""}
        self._calls[item.id] = {"id": item.id, "type": "function", "function": function}
        parent.setdefault("toolCalls", []).append(self._calls[item.id])

    def _hold(self, message: Message) -> None:
        held = self._messages[message.id] = msgspec.to_builtins(message)
        self._calls |= {call["id"]: call for call in held.get("toolCalls", ())}

    def _add_unknown(self, messages: list[Message]) -> None:
        for message in messages:
            if message.id not in self._messages:
                self._hold(message)

    def _start(self, event: events.RunStarted) -> None:
        self.outcome = None
        self.version = event.protocol_version or None
        self._add_unknown(event.input.messages if event.input else [])

    def _finish(self, event: events.RunFinished | events.RunError) -> None:
        self.usage = msgspec.to_builtins(event.usage or [])
        if isinstance(event, events.RunError):
            self.outcome = "error"
        elif self.outcome is None:
            self.outcome = events.type_of(type(event.outcome)) if event.outcome else "success"

    def _result(self, event: events.ToolCallResult) -> None:
        key = event.message_id
        if key in self._messages and self._messages[key].get("toolCallId") != event.id:
            key += f"\0{event.id}"  # the client keeps both messages, under one id
        message = self._messages.setdefault(key, {})
        content = msgspec.to_builtins(event.content)
        message |= _present(
            id=event.message_id,
            role="tool",
            toolCallId=event.id,
            content=content,
            subagentRunId=event.owner,
        )
        _merge_metadata(message, event)

    def _snapshot(self, event: events.MessagesSnapshot) -> None:
        self._write()
        listed = {message.id for message in event.messages}
        spared = roles_spared_by(event.messages)
        self._messages = {
            key: message
            for key, message in self._messages.items()
            if key in listed or message["role"] in spared
        }
        self._calls.clear()
        for message in event.messages:
            self._hold(message)

    def _activity(self, event: events.ActivitySnapshot | events.ActivityDelta) -> None:
        message = self._messages.get(event.id)
        is_activity = message is not None and message["role"] == "activity"
        if isinstance(event, events.ActivityDelta):
            if message is None or not is_activity:
                return
            message["activityType"] = event.activity_type
        elif message is None or event.replace is not False:
            message = self._messages[event.id] = _present(
                id=event.id,
                role="activity",
                activityType=event.activity_type,
                subagentRunId=event.owner,
                metadata=message.get("metadata", UNSET) if message and is_activity else UNSET,
            )
        _merge_metadata(message, event)

    def _encrypted_value(self, event: events.ReasoningEncryptedValue) -> None:
        target = (self._calls if event.subtype == "tool-call" else self._messages).get(event.id)
        if target and target.get("role") != "activity":
            target["encryptedValue"] = event.encrypted_value

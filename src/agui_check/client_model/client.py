"""The reducer: from events as they came to what `@ag-ui/client` 1.0.5 holds.

Where that client would abort, this one skips what it cannot use and goes on. It judges nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from agui_check.base.errors import LimitError
from agui_check.base.jsontext import Json, loads
from agui_check.base.limits import CARRIED_MESSAGES
from agui_check.client_model.expansion import Expansion
from agui_check.client_model.message_list import MessageList, calls_of
from agui_check.client_model.reading import read_event, read_history
from agui_check.client_model.snapshots import merged, with_results_behind_calls
from agui_check.schema.patch import Patchable, PatchError, copy_of
from agui_check.schema.values import Copy, Patch

__all__ = ["ClientModel", "Kind", "Streamed"]

Kind = Literal["text", "reasoning", "call"]

_CARRIED_FOR_EACH_LISTED = 8


@dataclass
class Streamed:
    """A message or a call as it came, whatever a snapshot made of it later."""

    kind: Kind
    id: str
    name: str = ""  # a call's tool
    deltas: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return _joined(self.deltas)


class ClientModel:
    """A client during one response. `request` gives the messages and state that it starts with.

    What it returns is its own, and later events change it: copy what you keep in mid-stream.
    """

    def __init__(self, request: Json | None = None) -> None:
        self.outcome: str | None = None  # of the last run: success, interrupt, cancelled or error
        self.interrupts: list[Json] = []  # those of the last RUN_FINISHED
        self.usage: list[Json] = []
        self.version: str | None = None
        self.streamed: list[Streamed] = []
        given = copy_of({key: (request or {}).get(key) for key in ("messages", "state")})
        self._messages = MessageList(read_history(given))
        self._state = Patchable({} if given["state"] is None else given["state"])
        self._activities: dict[str, Patchable] = {}
        self._expansion = Expansion()
        self._open: dict[tuple[Kind, str], Streamed] = {}
        # Text is joined only when it is read. These are keyed by the identity of their holder.
        self._unwritten: dict[int, tuple[Json, str, list[str]]] = {}
        self._active: set[str] = set()  # calls whose end the client has not seen
        self._restarted: set[str] = set()  # calls whose next delta replaces their arguments
        self._called: dict[str, None] = {}
        self._answered: set[str] = set()
        self._may_copy = True
        self._may_carry = CARRIED_MESSAGES

    def feed(self, event: bytes | Json) -> None:
        """Take one event, as a JSON object or as its frame."""
        try:
            usable = read_event(loads(event) if isinstance(event, bytes) else copy_of(event))
        except (ValueError, RecursionError):
            return
        for explicit in self._expansion.expand(usable) if usable else ():
            if handler := _HANDLERS.get(explicit["type"]):
                handler(self, explicit)

    def feed_frames(self, frames: Iterable[bytes], _lines: object = None) -> None:
        """Fits `Cursor.listeners`."""
        for frame in frames:
            self.feed(frame)

    @property
    def messages(self) -> list[Json]:
        self._write()
        return [*self._messages]

    @property
    def state(self) -> Any:
        return self._state.value

    @property
    def pending_calls(self) -> list[Json]:
        """The calls that the last run's outcome names, or else those that it did not answer."""
        self._write()
        calls = (self._messages.find_call(id) for id in self._called if id not in self._answered)
        return [call for call in calls if call]

    def history(self) -> list[Json]:
        """The messages that the thread's next request carries."""
        return with_results_behind_calls([m for m in self.messages if m["role"] != "activity"])

    def _start_run(self, event: Json) -> None:
        self.outcome = None
        self.version = event.get("protocolVersion") or None
        for of_the_run in self._open, self._active, self._restarted, self._called, self._answered:
            of_the_run.clear()
        for message in event.get("input", {}).get("messages", ()):
            if not self._messages.find(message["id"]):
                self._messages.append(message)

    def _finish_run(self, event: Json) -> None:
        outcome = event.get("outcome", {"type": "success"})
        self.outcome = self.outcome or outcome["type"]
        self.interrupts = outcome.get("interrupts", [])
        self.usage = event.get("usage", [])
        if named := outcome.get("pendingToolCallIds"):
            self._called, self._answered = dict.fromkeys(named), set()

    def _fail_run(self, event: Json) -> None:
        self.outcome = "error"
        self.usage = event.get("usage", [])

    def _begin(self, item: Streamed) -> None:
        if self._open.setdefault((item.kind, item.id), item) is item:
            self.streamed.append(item)

    def _start_message(self, event: Json) -> None:
        kind, message_id = _kind_of(event), event["messageId"]
        self._begin(Streamed(kind, message_id))
        if not self._messages.find(message_id):
            role = event.get("role", "assistant") if kind == "text" else "reasoning"
            message = {"id": message_id, "role": role, "content": ""}
            self._messages.append(message | _members(event, "name", "subagentRunId"))
        _merge_metadata(self._spoken(message_id), event)

    def _continue_message(self, event: Json) -> None:
        key = _kind_of(event), event["messageId"]
        if key not in self._open:
            self._start_message(event)
        self._open[key].deltas.append(event["delta"])
        if message := self._spoken(event["messageId"]):
            self._extend(message, "content", event["delta"])
            _merge_metadata(message, event)

    def _end_message(self, event: Json) -> None:
        self._open.pop((_kind_of(event), event["messageId"]), None)
        _merge_metadata(self._spoken(event["messageId"]), event)

    def _spoken(self, message_id: str) -> Json | None:
        message = self._messages.find(message_id)
        return message if message and message["role"] != "activity" else None

    def _start_call(self, event: Json) -> None:
        call_id, name = event["toolCallId"], event["toolCallName"]
        self._called[call_id] = None
        if call := self._messages.find_call(call_id):
            call["function"]["name"] = name
            if call_id not in self._active:
                self._restarted.add(call_id)
        else:
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            self._messages.add_call(self._holder_for(event), call)
        self._active.add(call_id)
        self._begin(Streamed("call", call_id, name))
        _merge_metadata(call, event)

    def _holder_for(self, event: Json) -> Json:
        parent_id = event.get("parentMessageId")
        parent = self._messages.find(parent_id) if parent_id else None
        if parent and parent["role"] == "assistant":
            return parent
        holder_id = parent_id if parent_id and not parent else event["toolCallId"]
        holder = {"id": holder_id, "role": "assistant"}
        if not self._messages.find(holder_id):
            holder |= _members(event, "subagentRunId")
        self._messages.append(holder)
        return holder

    def _continue_call(self, event: Json) -> None:
        call_id = event["toolCallId"]
        if ("call", call_id) not in self._open:
            self._begin(Streamed("call", call_id))
        self._open["call", call_id].deltas.append(event["delta"])
        if call := self._messages.find_call(call_id):
            if call_id in self._restarted:
                self._restarted.remove(call_id)
                self._overwrite(call["function"], "arguments", "")
            self._extend(call["function"], "arguments", event["delta"])
            _merge_metadata(call, event)

    def _end_call(self, event: Json) -> None:
        call_id = event["toolCallId"]
        self._open.pop(("call", call_id), None)
        if call := self._messages.find_call(call_id):
            self._active.discard(call_id)
            self._restarted.discard(call_id)
            _merge_metadata(call, event)

    def _take_result(self, event: Json) -> None:
        message_id, call_id = event["messageId"], event["toolCallId"]
        self._answered.add(call_id)
        result = self._messages.find_result(message_id, call_id)
        if not result:
            result = {"id": message_id, "role": "tool", "toolCallId": call_id}
            self._messages.add_result(result)
        self._overwrite(result, "content", event["content"])
        result.pop("subagentRunId", None)
        result |= _members(event, "subagentRunId")
        _merge_metadata(result, event)

    def _take_encrypted_value(self, event: Json) -> None:
        find = self._messages.find_call if event["subtype"] == "tool-call" else self._spoken
        if target := find(event["entityId"]):
            target["encryptedValue"] = event["encryptedValue"]

    def _take_messages(self, event: Json) -> None:
        listed = event["messages"]
        for message in listed:
            if message["role"] == "tool" and not self._messages.find(message["id"]):
                self._answered.add(message["toolCallId"])
        messages = merged([*self._messages], event)
        # Many short snapshots over many messages that outlive them would take quadratic time.
        self._may_carry += _CARRIED_FOR_EACH_LISTED * _size(listed) - _size(messages)
        self._messages = MessageList(
            with_results_behind_calls(messages if self._may_carry > 0 else listed)
        )

    def _take_activity(self, event: Json) -> None:
        held = self._messages.find(event["messageId"])
        activity = {"id": event["messageId"], "role": "activity"}
        activity |= _members(event, "activityType", "content", "subagentRunId")
        is_activity = held and held["role"] == "activity"
        if not held:
            self._messages.append(activity)
        elif event.get("replace", True):
            activity |= _members(held, "metadata") if is_activity else {}
            self._messages.replace(activity)
        elif is_activity:
            activity = held
        _merge_metadata(activity, event)

    def _patch_activity(self, event: Json) -> None:
        activity = self._messages.find(event["messageId"])
        if not activity or activity["role"] != "activity":
            return
        _merge_metadata(activity, event)
        activity = self._messages.find_alone(activity["id"])
        content = self._activities.get(activity["id"])
        if not content or content.value is not activity["content"] or content.value is None:
            held = activity["content"]
            content = self._activities[activity["id"]] = Patchable({} if held is None else held)
        if self._patch(content, event["patch"]):
            activity |= {"content": content.value, "activityType": event["activityType"]}

    def _take_state(self, event: Json) -> None:
        self._state = Patchable(event["snapshot"])

    def _patch_state(self, event: Json) -> None:
        self._patch(self._state, event["delta"])

    def _patch(self, document: Patchable, operations: list[Json]) -> bool:
        """All of it or nothing."""
        try:
            patch = msgspec.convert(operations, Patch)
            if not self._may_copy and any(type(operation) is Copy for operation in patch):
                return False
            document.apply(patch)
        except (msgspec.ValidationError, UnicodeError, PatchError):
            return False
        except LimitError:
            self._may_copy = False
            document.revert()
            return False
        return True

    def _extend(self, holder: Json, key: str, delta: str) -> None:
        if id(holder) not in self._unwritten:
            so_far = holder.get(key)
            self._unwritten[id(holder)] = holder, key, [so_far if type(so_far) is str else ""]
        self._unwritten[id(holder)][2].append(delta)

    def _overwrite(self, holder: Json, key: str, value: Any) -> None:
        self._unwritten.pop(id(holder), None)
        holder[key] = value

    def _write(self) -> None:
        for holder, key, parts in self._unwritten.values():
            holder[key] = _joined(parts)
        self._unwritten.clear()


_HANDLERS: dict[str, Callable[[ClientModel, Json], None]] = {
    "RUN_STARTED": ClientModel._start_run,
    "RUN_FINISHED": ClientModel._finish_run,
    "RUN_ERROR": ClientModel._fail_run,
    "TEXT_MESSAGE_START": ClientModel._start_message,
    "TEXT_MESSAGE_CONTENT": ClientModel._continue_message,
    "TEXT_MESSAGE_END": ClientModel._end_message,
    "REASONING_MESSAGE_START": ClientModel._start_message,
    "REASONING_MESSAGE_CONTENT": ClientModel._continue_message,
    "REASONING_MESSAGE_END": ClientModel._end_message,
    "REASONING_ENCRYPTED_VALUE": ClientModel._take_encrypted_value,
    "TOOL_CALL_START": ClientModel._start_call,
    "TOOL_CALL_ARGS": ClientModel._continue_call,
    "TOOL_CALL_END": ClientModel._end_call,
    "TOOL_CALL_RESULT": ClientModel._take_result,
    "MESSAGES_SNAPSHOT": ClientModel._take_messages,
    "ACTIVITY_SNAPSHOT": ClientModel._take_activity,
    "ACTIVITY_DELTA": ClientModel._patch_activity,
    "STATE_SNAPSHOT": ClientModel._take_state,
    "STATE_DELTA": ClientModel._patch_state,
}


def _kind_of(event: Json) -> Kind:
    return "text" if event["type"].startswith("TEXT") else "reasoning"


def _members(source: Json, *keys: str) -> Json:
    return {key: source[key] for key in keys if key in source}


def _merge_metadata(target: Json | None, event: Json) -> None:
    if target and "metadata" in event:
        target.setdefault("metadata", {}).update(event["metadata"])


def _size(messages: list[Json]) -> int:
    return sum(1 + len(calls_of(message)) for message in messages)


def _joined(parts: list[str]) -> str:
    # Going through UTF-16 reunites a surrogate pair that two deltas split.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

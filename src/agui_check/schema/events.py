"""The 31 events of AG-UI 1.0, and the five that it retired.

Whatever identifies an event's item is called `id` here, and its subagentRunId `owner`, so that
one piece of code can track every family.
"""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, field

from agui_check.schema.additions import ADDITIONS
from agui_check.schema.messages import Content, Message, RunAgentInput
from agui_check.schema.values import Absent, Closed, Count, Metadata, Opaque, Patch, Tag, Timestamp

TextRole = Literal["developer", "system", "assistant", "user"]
_WORD_START = re.compile(r"\B(?=[A-Z])")


def _wire_type(class_name: str) -> str:
    return _WORD_START.sub("_", class_name.removesuffix("Event")).upper()


class Event(Closed, tag=_wire_type, kw_only=True):
    timestamp: Timestamp | Absent = UNSET
    raw_event: Opaque | Absent = UNSET
    metadata: Metadata | Absent = UNSET


class Attributable(Event, kw_only=True):
    owner: Tag = field(default=UNSET, name="subagentRunId")


class OfMessage(Attributable):
    id: str = field(name="messageId")


class OfCall(Attributable):
    id: str = field(name="toolCallId")


class OfSubagent(Event):
    id: str = field(name="subagentRunId")


class Interrupt(Closed):
    id: str
    reason: str
    message: str | Absent = UNSET
    tool_call_id: str | Absent = UNSET
    response_schema: dict[str, Any] | Absent = UNSET
    expires_at: str | Absent = UNSET
    subagent_run_id: str | Absent = UNSET
    metadata: Metadata | Absent = UNSET


class Success(Closed, tag="success"):
    pending_tool_call_ids: list[str] | Absent = UNSET


class Interrupted(Closed, tag="interrupt"):
    interrupts: Annotated[list[Interrupt], Meta(min_length=1)]


class Cancelled(Closed, tag="cancelled"):
    pass


class SubagentSuccess(Closed, tag="success"):
    pass


class Suspended(Closed, tag="suspended"):
    interrupt_ids: list[str] | Absent = UNSET


class TokenUsage(Closed):
    provider: str | Absent = UNSET
    model: str | Absent = UNSET
    input_tokens: Count | Absent = UNSET
    output_tokens: Count | Absent = UNSET
    total_tokens: Count | Absent = UNSET
    reasoning_tokens: Count | Absent = UNSET
    cached_input_tokens: Count | Absent = UNSET
    cache_write_input_tokens: Count | Absent = UNSET


class RunStarted(Event):
    thread_id: str
    run_id: str
    protocol_version: str | Absent = UNSET
    parent_run_id: str | Absent = UNSET
    input: RunAgentInput | Absent = UNSET


class RunFinished(Event):
    thread_id: str
    run_id: str
    result: Opaque | Absent = UNSET
    outcome: Success | Interrupted | Cancelled | Absent = UNSET
    usage: list[TokenUsage] | Absent = UNSET


class RunError(Event):
    message: str
    code: str | Absent = UNSET
    usage: list[TokenUsage] | Absent = UNSET


class StepStarted(Attributable):
    id: str = field(name="stepName")


class StepFinished(Attributable):
    id: str = field(name="stepName")


class TextMessageStart(OfMessage):
    role: TextRole | Absent = UNSET
    name: str | Absent = UNSET


class TextMessageContent(OfMessage):
    delta: str


class TextMessageEnd(OfMessage):
    pass


class TextMessageChunk(Attributable):
    id: str | Absent = field(default=UNSET, name="messageId")
    role: TextRole | Absent = UNSET
    name: str | Absent = UNSET
    delta: str | Absent = UNSET


class ToolCallStart(OfCall):
    tool_call_name: str
    parent_message_id: str | Absent = UNSET


class ToolCallArgs(OfCall):
    delta: str


class ToolCallEnd(OfCall):
    pass


class ToolCallChunk(Attributable):
    id: str | Absent = field(default=UNSET, name="toolCallId")
    tool_call_name: str | Absent = UNSET
    parent_message_id: str | Absent = UNSET
    delta: str | Absent = UNSET


class ToolCallResult(OfCall):
    message_id: str
    content: Content
    role: Literal["tool"] | Absent = UNSET


class ReasoningStart(OfMessage):
    pass


class ReasoningEnd(OfMessage):
    pass


class ReasoningMessageStart(OfMessage):
    role: Literal["reasoning"]


class ReasoningMessageContent(OfMessage):
    delta: str


class ReasoningMessageEnd(OfMessage):
    pass


class ReasoningMessageChunk(Attributable):
    id: str | Absent = field(default=UNSET, name="messageId")
    delta: str | Absent = UNSET


class ReasoningEncryptedValue(Attributable):
    subtype: Literal["tool-call", "message"]
    id: str = field(name="entityId")
    encrypted_value: str


class StateSnapshot(Attributable):
    snapshot: Raw  # parsed only once a delta needs it


class StateDelta(Attributable):
    patch: Patch = field(name="delta")


class MessagesSnapshot(Event):
    messages: list[Message]


class ActivitySnapshot(OfMessage):
    activity_type: str
    content: dict[str, Any]
    replace: bool | Absent = UNSET


class ActivityDelta(OfMessage):
    activity_type: str
    patch: Patch


class SubagentStarted(OfSubagent):
    name: str
    description: str | Absent = UNSET
    parent_subagent_run_id: str | Absent = UNSET
    parent_tool_call_id: str | Absent = UNSET
    parent_message_id: str | Absent = UNSET


class SubagentFinished(OfSubagent):
    result: Opaque | Absent = UNSET
    outcome: SubagentSuccess | Suspended | Absent = UNSET


class SubagentError(OfSubagent):
    message: str
    code: str | Absent = UNSET


class RawEvent(Attributable):
    event: Opaque | None
    source: str | Absent = UNSET


class Custom(Attributable):
    name: str
    value: Opaque | None


class ThinkingStart(Attributable):
    title: str | Absent = UNSET


class ThinkingEnd(Attributable):
    pass


class ThinkingTextMessageStart(Attributable):
    pass


class ThinkingTextMessageContent(Attributable):
    delta: str


class ThinkingTextMessageEnd(Attributable):
    pass


def type_of(kind: type[Closed]) -> str:
    """The value of `type`, or of a message's `role`, on the wire."""
    return str(kind.__struct_config__.tag)


def _concrete(base: type[Event]) -> list[type[Event]]:
    return [leaf for kind in base.__subclasses__() for leaf in _concrete(kind) or [kind]]


EVENTS: dict[str, type[Event]] = {type_of(kind): kind for kind in _concrete(Event)}
ADDED_EVENTS = [kind for kind in EVENTS.values() if (kind, None) in ADDITIONS]
STANDARD_TYPES = frozenset(name for name in EVENTS if not name.startswith("THINKING"))
_NO_LETTER = re.compile(r"[\W_]")
_BY_LETTERS = {name.replace("_", ""): name for name in STANDARD_TYPES}


def spelled_type(name: str) -> str | None:
    """The standard type that `name` spells, whatever its case and separators."""
    letters = _NO_LETTER.sub("", name.removeprefix("EventType.")).upper()
    return _BY_LETTERS.get(letters.removesuffix("EVENT"))

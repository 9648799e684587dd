"""The four kinds of streamed item, as a table for the one mechanism that tracks them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from msgspec import Struct

from agui_check.rules import reasoning, text, toolcall
from agui_check.rules.rule import Rule
from agui_check.schema import events
from agui_check.schema.events import Event

Traits = tuple[Any, ...]


def _no_traits(_: Event) -> Traits:
    return ()


class Family(Struct, kw_only=True, eq=False):
    noun: str
    key: str = "messageId"
    start: type[Event]
    content: type[Event] | None = None
    end: type[Event]
    chunk: type[Event] | None = None
    # The fields that the opener fixes, by their names on the wire.
    trait_names: tuple[str, ...] = ()
    traits: Callable[[Any], Traits] = _no_traits
    content_not_open: Rule
    end_not_open: Rule
    already_open: Rule
    unterminated: Rule
    empty_delta: Rule | None = None
    feature: str | None = None


TEXT = Family(
    noun="message",
    start=events.TextMessageStart,
    content=events.TextMessageContent,
    end=events.TextMessageEnd,
    chunk=events.TextMessageChunk,
    trait_names=("role", "name"),
    traits=attrgetter("role", "name"),
    content_not_open=text.CONTENT_NOT_OPEN,
    end_not_open=text.END_NOT_OPEN,
    already_open=text.ALREADY_OPEN,
    unterminated=text.UNTERMINATED,
    empty_delta=text.EMPTY_DELTA,
    feature="agentic-chat",
)
CALL = Family(
    noun="tool call",
    key="toolCallId",
    start=events.ToolCallStart,
    content=events.ToolCallArgs,
    end=events.ToolCallEnd,
    chunk=events.ToolCallChunk,
    trait_names=("toolCallName", "parentMessageId"),
    traits=attrgetter("tool_call_name", "parent_message_id"),
    content_not_open=toolcall.ARGS_NOT_OPEN,
    end_not_open=toolcall.END_NOT_OPEN,
    already_open=toolcall.DUPLICATE_ID,
    unterminated=toolcall.UNTERMINATED,
)
REASONING = Family(
    noun="reasoning message",
    start=events.ReasoningMessageStart,
    content=events.ReasoningMessageContent,
    end=events.ReasoningMessageEnd,
    chunk=events.ReasoningMessageChunk,
    content_not_open=reasoning.CONTENT_NOT_OPEN,
    end_not_open=reasoning.END_NOT_OPEN,
    already_open=reasoning.ALREADY_OPEN,
    unterminated=reasoning.UNTERMINATED,
)
SPAN = Family(
    noun="reasoning span",
    start=events.ReasoningStart,
    end=events.ReasoningEnd,
    content_not_open=reasoning.CONTENT_NOT_OPEN,
    end_not_open=reasoning.END_NOT_OPEN,
    already_open=reasoning.ALREADY_OPEN,
    unterminated=reasoning.UNTERMINATED,
)
FAMILIES = (TEXT, CALL, REASONING, SPAN)

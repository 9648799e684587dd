"""One history, a request's or a snapshot's: do calls and results pair up, and is all said once?"""

from collections.abc import Container, Iterator
from typing import Literal

from msgspec import Struct

from agui_check.protocol.repeats import TELLING_LENGTH, fingerprint
from agui_check.schema.messages import (
    AssistantMessage,
    DeveloperMessage,
    Message,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from agui_check.schema.values import Tag

Kind = Literal["orphan", "early", "apart", "unanswered", "result", "call", "message", "question"]

_SPEAKERS = AssistantMessage, UserMessage
_INSTRUCTIONS = SystemMessage, DeveloperMessage


class Flaw(Struct, gc=False):
    """The last four kinds are things that come twice."""

    kind: Kind
    position: int
    call: ToolCall | None = None
    other: int = -1  # the position of the message that it is measured against


def calls_in(message: object) -> list[ToolCall]:
    return message.tool_calls or [] if type(message) is AssistantMessage else []


def flaws_in(messages: list[Message], start: int = 0) -> Iterator[Flaw]:
    """Those from `start` on, where a turn begins."""
    waiting: dict[str, tuple[int, ToolCall]] = {}
    answered: dict[str, tuple[int, ToolMessage]] = {}
    strays: list[tuple[int, ToolMessage]] = []
    shared: set[str] = set()  # by several calls at once, so that each may have a result
    # A subagent's messages are no part of what its parent's model reads.
    spoke: dict[Tag, int] = {}
    said: dict[Tag, int] = {}
    for position in range(start, len(messages)):
        message = messages[position]
        if type(message) is ToolMessage:
            call_id = message.tool_call_id
            if call_id in waiting:
                made, call = waiting.pop(call_id)
                if (between := spoke.get(messages[made].owner, -1)) > made:
                    yield Flaw("apart", position, call, between)
            elif call_id not in answered:
                strays.append((position, message))
            elif answered[call_id][1].content == message.content and call_id not in shared:
                yield Flaw("result", position, None, answered[call_id][0])
            answered[call_id] = position, message
            said.clear()
        elif isinstance(message, _SPEAKERS):
            owner, calls = message.owner, calls_in(message)
            if message.content:
                if owner in said and _is_copy(messages[said[owner]], message):
                    is_user = isinstance(message, UserMessage)
                    yield Flaw("question" if is_user else "message", position, None, said[owner])
                said[owner] = position
                if not calls:  # parallel calls may each have a message of their own
                    spoke[owner] = position
            for call in calls:
                if call.id in waiting:
                    shared.add(call.id)
                    if waiting[call.id][1].function == call.function:
                        yield Flaw("call", position, call, waiting[call.id][0])
                waiting[call.id] = position, call
        elif isinstance(message, _INSTRUCTIONS):
            spoke[message.owner] = position
            said.pop(message.owner, None)
    if strays:
        if start:  # their calls may stand in an earlier turn
            yield from (flaw for flaw in flaws_in(messages) if flaw.position >= start)
            return
        yield from _strays(messages, strays)
    if waiting:
        yield from _unanswered(messages, waiting, {m.tool_call_id for _, m in strays})


def _is_copy(first: Message, second: AssistantMessage | UserMessage) -> bool:
    if first.content != second.content or type(first) is not type(second) or first.id == second.id:
        return False
    is_telling = isinstance(second.content, str) and len(second.content) > TELLING_LENGTH
    return is_telling and getattr(first, "name", None) == second.name


def _strays(messages: list[Message], strays: list[tuple[int, ToolMessage]]) -> Iterator[Flaw]:
    made = {call.id for message in messages for call in calls_in(message)}
    for position, message in strays:
        yield Flaw("early" if message.tool_call_id in made else "orphan", position)


def _unanswered(
    messages: list[Message], waiting: dict[str, tuple[int, ToolCall]], early: Container[str]
) -> Iterator[Flaw]:
    """`other` is the user's last message, if that comes after the call."""
    asked = last_question(messages)
    for position, call in waiting.values():
        if call.id not in early:
            yield Flaw("unanswered", position, call, asked if asked > position else -1)


def last_question(messages: list[Message], before: int | None = None) -> int:
    """Where the user last spoke, or -1."""
    for position in reversed(range(len(messages) if before is None else before)):
        if type(messages[position]) is UserMessage and not messages[position].owner:
            return position
    return -1


def words_of(message: Message) -> str:
    """Its text, be that a string or parts."""
    content = message.content
    if isinstance(content, list):
        return "".join(getattr(part, "text", "") for part in content)
    return content if isinstance(content, str) else ""


def said_in(message: Message) -> int:
    return fingerprint(words_of(message))

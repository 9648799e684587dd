"""The turn that a client was last left with, against what its next request makes of it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from msgspec import Struct

from agui_check.base.untrusted import quote
from agui_check.protocol.context import ThreadFacts
from agui_check.protocol.damage import Damage, damage_to_call, finding_of, media_of, parse_arguments
from agui_check.protocol.items import Item
from agui_check.protocol.pairing import calls_in, said_in, words_of
from agui_check.protocol.repeats import TELLING_LENGTH
from agui_check.rules import conversation as rules
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Severity
from agui_check.schema.events import type_of
from agui_check.schema.messages import AssistantMessage, Message, ToolMessage

Found = tuple[int, DraftFinding, object]  # a position, a finding and its subject

_MOST_MESSAGES = 64
_SPEAKERS = {"user", "assistant"}


class Trace(Struct, gc=False):
    """Enough of a message to tell damage, without its content."""

    role: str
    said: int
    media: Counter[str] | None = None
    has_error: bool = False


class LastTurn(Struct, frozen=True):
    """An application may edit and trim its history, so a warning is for what none would mean."""

    messages: dict[str, Trace]
    arguments: dict[str, str]

    @classmethod
    def of(cls, thread: ThreadFacts, streamed: Mapping[str, Item]) -> "LastTurn":
        messages, arguments = {}, {}
        for id, item in streamed.items():
            made = thread.calls.get(id)
            parent = made and thread.messages.get(made.parent or id)
            if item.parts and made and not (parent and parent.listed_as):
                arguments[id] = "".join(item.parts)
        for id, held in islice(reversed(thread.messages.items()), _MOST_MESSAGES):
            trace = messages[id] = Trace(held.role, held.said)
            if listed := held.listed_as:
                trace.said = held.said or said_in(listed)
                trace.media = media_of(listed) if type(listed.content) is list else None
                trace.has_error = isinstance(listed, ToolMessage) and bool(listed.error)
                for call in calls_in(listed):
                    # A client appends what is streamed again, which is the backend's doing.
                    if call.id not in streamed or (held.place or 0) > streamed[call.id].place:
                        arguments[call.id] = call.function.arguments
            if held.role == "user" and not held.owner:
                break
        return cls(messages, arguments)

    def compare(self, messages: list[Message]) -> Iterator[Found]:
        answers: dict[int, str] = {}
        for position, message in enumerate(messages):
            if trace := self.messages.get(message.id):
                if damage := _damage_to(trace, message):
                    yield _found(position, f"{trace.role} message", message.id, damage)
                if trace.role == "assistant":
                    answers[trace.said] = message.id
            elif answers and type(message) is AssistantMessage:
                first = answers.get(said := said_in(message))
                if first and len(words_of(message)) > TELLING_LENGTH:
                    # It is info, since a turn that we did not see may have had the same answer.
                    words = f"adds the text of message {quote(first)} again, as {quote(message.id)}"
                    draft = DraftFinding(rules.REPEATED, words, cause="message", severity="info")
                    yield position, draft, said
            for call in calls_in(message) if self.arguments else ():
                if damage := damage_to_call("", self.arguments.get(call.id), call.function):
                    is_broken = not isinstance(parse_arguments(call.function.arguments), dict)
                    severity: Severity | None = None if is_broken else "info"
                    yield _found(position, "tool call", call.id, (damage[0], damage[1], severity))


def _damage_to(trace: Trace, message: Message) -> Damage | None:
    role, said = type_of(type(message)), said_in(message)
    if role != trace.role:  # with other text, it is another message under a reused id
        is_flipped = said and said == trace.said and {role, trace.role} == _SPEAKERS
        return ("role", f"turns it into a {role} message", None) if is_flipped else None
    if trace.media and (lost := trace.media - media_of(message)):
        return "part", f"loses its {next(iter(lost))} part", "info"
    if trace.has_error and isinstance(message, ToolMessage) and not message.error:
        return ("error", "loses its error", None) if said == trace.said else None
    if role in _SPEAKERS and trace.said and not said:
        return "text", "loses its text", "info"
    return None


def _found(position: int, noun: str, id: str, damage: Damage) -> Found:
    cause, _, severity = damage
    return position, finding_of(damage, noun, id), ("request", cause) if severity else (cause, id)

"""What the model was told, in one form for every API."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from msgspec import Struct

from agui_check.base.jsontext import Json

Role = Literal["system", "user", "assistant", "tool"]
PartKind = Literal["text", "reasoning", "call", "result", "media"]


class Part(Struct):
    kind: PartKind
    text: str = ""  # the words, a call's arguments as JSON, or what a tool answered
    id: str = ""  # of a call, or of the call that a result answers
    name: str = ""  # the tool of a call, or the API's word for a kind of media
    signature: str = ""
    is_error: bool = False  # OpenAI's APIs cannot say so


def text_of(parts: list[Part]) -> str:
    return "\n".join(part.text for part in parts if part.text)


class PromptMessage(Struct):
    role: Role
    parts: list[Part]

    @property
    def text(self) -> str:
        return text_of(self.parts)


class Tool(Struct):
    name: str
    schema: Json = {}


class Prompt(Struct):
    api: str
    messages: list[PromptMessage] = []
    tools: list[Tool] = []
    refusals: list[str] = []  # why the real provider would refuse the request
    output_schema: Json | None = None  # if the answer must be JSON

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)

    def parts(self, kind: PartKind) -> list[Part]:
        return [part for message in self.messages for part in message.parts if part.kind == kind]

    def add(self, role: Role, parts: list[Part]) -> None:
        """Results get the role "tool", in whichever role the API carries them."""
        for is_result, run in groupby(parts, lambda part: part.kind == "result"):
            self.messages.append(PromptMessage("tool" if is_result else role, [*run]))

    def refuse(self, reason: str) -> None:
        if reason not in self.refusals:
            self.refusals.append(reason)

    def require_usable(self) -> None:
        """A dialect passes values on as they came, and a reply is made from these."""
        if not all(isinstance(tool.name, str) for tool in self.tools):
            raise TypeError("a tool's name is no string")
        if not isinstance(self.output_schema, dict | None):
            raise TypeError("the output's schema is no object")

    def turns(self) -> Iterator[PromptMessage]:
        """The messages, with neighbours of one role joined."""
        for role, run in groupby(self.messages, lambda message: message.role):
            yield PromptMessage(role, [part for message in run for part in message.parts])


EMPTY = "a message has no content"
UNANSWERED = "a call has no result"
UNASKED = "a result answers no call"
APART = "a result does not directly follow its call"


def check_pairs(prompt: Prompt, turns: list[PromptMessage] | None) -> None:
    """Calls and results must pair up and, if `turns` are given, be neighbours among them."""
    calls, results = ({part.id for part in prompt.parts(kind)} for kind in ("call", "result"))
    if calls - results:
        prompt.refuse(UNANSWERED)
    if results - calls:
        prompt.refuse(UNASKED)
    due: set[str] = set()
    for turn in turns or ():
        ids = {part.id for part in turn.parts if part.kind in ("call", "result")} & calls & results
        if turn.role == "tool":
            due -= ids
        elif due:
            prompt.refuse(APART)
        else:
            due = ids
    if due:
        prompt.refuse(APART)


def check_distinct(prompt: Prompt, ids: list[str], what: str) -> None:
    if len({*ids}) < len(ids):
        prompt.refuse(f"two {what} have the same id")

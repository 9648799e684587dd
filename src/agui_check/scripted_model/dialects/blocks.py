"""A reply as a row of blocks, which is how every API but Chat Completions has it."""

import json
import secrets
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agui_check.base.jsontext import Json, loads
from agui_check.scripted_model.prompt import Prompt
from agui_check.scripted_model.replies import Call, Reply


class Block(Struct):
    kind: Literal["reasoning", "text", "call"]
    text: str  # the words, or a call's arguments
    id: str = ""
    name: str = ""

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.text or "{}"))


def blocks_of(said: Reply) -> list[Block]:
    reasoning = [Block("reasoning", said.reasoning)] if said.reasoning else []
    text = [Block("text", said.text)] if said.text else []
    calls = [Block("call", call.text, call.id, call.name) for call in said.calls]
    return reasoning + (calls + text if said.calls_first else text + calls)


def in_turn(
    said: Reply,
    begin: Callable[[int, Block], Iterator[Json]],
    end: Callable[[int, Block], Iterator[Json]],
) -> Iterator[Json]:
    """Each block's events. A connection drops before the end of the last."""
    blocks = blocks_of(said)
    for index, block in enumerate(blocks):
        yield from begin(index, block)
        if said.failure != "drop" or block is not blocks[-1]:
            yield from end(index, block)


def signed(reply: Reply, needs_one: object) -> Reply:
    # Hexadecimal is valid in both alphabets of Base64, so it survives an SDK that decodes it.
    return replace(reply, signature=(reply.signature or secrets.token_hex(16)) if needs_one else "")


def with_whole_calls(reply: Reply) -> Reply:
    """For an API that carries arguments as an object, and so cannot cut them off."""
    return replace(reply, calls=[*filter(_is_whole, reply.calls)])


def _is_whole(call: Call) -> bool:
    try:
        return isinstance(loads(call.text or "{}"), dict)
    except ValueError:
        return False


class Thinking:
    """Claude's reasoning may be left out, but must not come back without its signature."""

    def __init__(self) -> None:
        self._signatures: dict[str, set[str]] = {}

    def express(self, reply: Reply, streams: bool) -> Reply:
        said = signed(replace(reply, interleaved=False), reply.reasoning)
        self._signatures.setdefault(said.reasoning, set()).add(said.signature)
        return said if streams else with_whole_calls(said)

    def check(self, prompt: Prompt) -> None:
        for part in prompt.parts("reasoning"):
            given = self._signatures.get(part.text) if part.text else None
            if not part.signature or (given and part.signature not in given):
                prompt.refuse("reasoning comes back without its signature")

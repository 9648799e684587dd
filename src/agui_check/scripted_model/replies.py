"""What the scripted model is to say, and that reply in the form of Chat Completions."""

import json
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any, Literal

from msgspec import Struct, field

from agui_check.base.ids import new_id

Json = dict[str, Any]

INPUT_TOKENS, OUTPUT_TOKENS = 40, 12
_USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": 8},
    "completion_tokens_details": {"reasoning_tokens": 4},
}
_DELTA_LENGTH = 6


class Call(Struct):
    name: str
    arguments: Json | str = ""  # a string is sent as it is
    id: str = field(default_factory=lambda: f"call_{new_id()[:8]}")

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


class Reply(Struct):
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = []
    calls_first: bool = False  # the calls come before the text
    interleaved: bool = False  # the calls' arguments alternate
    delta_length: int = _DELTA_LENGTH
    pause: float = 0.0  # seconds between deltas
    # "http-500" fails at once, "drop" cuts the connection, and "length" runs out of tokens.
    failure: Literal["http-500", "drop", "length"] | None = None

    def chunks(self, envelope: Json, *, with_usage: bool) -> Iterator[Json]:
        envelope = envelope | {"object": "chat.completion.chunk"}
        for delta in self._deltas():
            yield envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        if self.failure != "drop":
            yield envelope | {
                "choices": [{"index": 0, "delta": {}, "finish_reason": self._finish_reason}]
            }
            if with_usage:
                yield envelope | {"choices": [], "usage": _USAGE}

    def completion(self, envelope: Json) -> Json:
        message: Json = {"role": "assistant", "content": self.text or None}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.calls:
            message["tool_calls"] = [_function(call, call.text) for call in self.calls]
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason}
        return envelope | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}

    @property
    def _finish_reason(self) -> str:
        return "length" if self.failure == "length" else "tool_calls" if self.calls else "stop"

    def _deltas(self) -> Iterator[Json]:
        yield {"role": "assistant"}
        yield from ({"reasoning_content": piece} for piece in self._split(self.reasoning))
        text = [{"content": piece} for piece in self._split(self.text)]
        each_call = [[*self._call_deltas(index, call)] for index, call in enumerate(self.calls)]
        calls = [
            *filter(None, chain(*(zip_longest(*each_call) if self.interleaved else each_call)))
        ]
        yield from calls + text if self.calls_first else text + calls

    def _call_deltas(self, index: int, call: Call) -> Iterator[Json]:
        yield {"tool_calls": [{"index": index, **_function(call, "")}]}
        for piece in self._split(call.text):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def _split(self, text: str) -> list[str]:
        return [text[at : at + self.delta_length] for at in range(0, len(text), self.delta_length)]


def _function(call: Call, arguments: str) -> Json:
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }

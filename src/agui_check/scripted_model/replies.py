"""What the scripted model is to say, in one form for every API."""

import json
from typing import Literal

from msgspec import Struct, field

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json

INPUT_TOKENS, OUTPUT_TOKENS = 40, 12
_DELTA_LENGTH = 6


class Usage(Struct, frozen=True):
    input_tokens: int = INPUT_TOKENS
    output_tokens: int = OUTPUT_TOKENS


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
    # An HTTP status fails at once, "drop" cuts the connection, and "length" runs out of tokens.
    failure: Literal["http-400", "http-500", "drop", "length"] | None = None
    signature: str = ""  # of the reasoning, in Base64; an API that needs one makes it up

    @property
    def error_status(self) -> int | None:
        return {"http-400": 400, "http-500": 500}.get(self.failure or "")

    def split(self, text: str) -> list[str]:
        return [text[at : at + self.delta_length] for at in range(0, len(text), self.delta_length)]

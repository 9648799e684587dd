"""What the dialects have in common."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from agui_check.base.jsontext import Json
from agui_check.base.untrusted import quote
from agui_check.scripted_model.prompt import Part, Prompt, Role
from agui_check.scripted_model.replies import Reply, Usage

# Patterns for the media types that a kind of part takes.
IMAGES, NO_VIDEO, ANY_TYPE = "image/", "(?!video/)", ""
_BARE = "bare value"
_MEDIA_TYPE = re.compile(r'(?:"data:|"(?:mime_?type|media_type)": ")([\w.+-]+/[\w.+-]+)', re.I)


class Request(Struct):
    body: Json
    path: str


class Dialect:
    """One instance serves one model, so it may remember what it said."""

    name: str
    path: str  # a pattern for the end of the URL's path
    media_type = "text/event-stream; charset=utf-8"

    def read(self, request: Request) -> Prompt:
        raise NotImplementedError

    def streams(self, request: Request) -> bool:
        return bool(request.body.get("stream"))

    def express(self, reply: Reply, request: Request) -> Reply:
        """As much of the reply as this API can say."""
        raise NotImplementedError

    def usage(self, request: Request) -> Usage | None:
        return Usage()

    def whole(self, said: Reply, request: Request) -> Json:
        raise NotImplementedError

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        """The frames, without those that end the reply if the connection is to drop."""
        raise NotImplementedError

    def error(self, status: int, message: str) -> Json:
        return {"error": {"message": message, "type": "scripted_error"}}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_bytes(value: Any) -> bytes:
    # Half of a surrogate pair becomes its JSON escape.
    return as_text(value).encode(errors="backslashreplace")


def sse(data: Json | str) -> bytes:
    return b"data: %s\n\n" % as_bytes(data)


def as_blocks(content: Any) -> list[Json]:
    """Content that may be a plain string. What is not a block gets a type that no API knows."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    items = content if isinstance(content, list) else [content] if content else []
    return [item if isinstance(item, dict) else {"type": _BARE, "is": item} for item in items]


def named_sse(event: Json) -> bytes:
    return f"event: {event['type']}\n".encode() + sse(event)


def role_of(prompt: Prompt, name: Any, roles: dict[str, Role]) -> Role:
    if name not in roles:
        prompt.refuse(f"the role {quote(str(name), 40)} is unknown")
    return roles.get(name, "assistant")


def unknown_part(prompt: Prompt, kind: object, value: object) -> Part:
    unknown = f"the part {quote(str(kind), 40)} is unknown"
    prompt.refuse("a list of parts has an entry that is no object" if kind == _BARE else unknown)
    return Part("text", as_text(value))


def media_part(prompt: Prompt, kind: str, value: object, takes: str) -> Part:
    for media_type in _MEDIA_TYPE.findall(as_text(value)):
        if not re.match(takes, media_type, re.I):
            prompt.refuse(f"the part {quote(kind, 40)} cannot hold {quote(media_type, 40)}")
    return Part("media", name=kind)


def stop_reason(said: Reply, done: str, calling: str, cut_off: str) -> str:
    return cut_off if said.failure == "length" else calling if said.calls else done

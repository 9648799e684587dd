"""Amazon Bedrock's Converse, whose stream is in AWS's binary framing."""

import json
import struct
from collections.abc import Iterator
from functools import partial
from zlib import crc32

from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.blocks import Block, Thinking, blocks_of, in_turn
from agui_check.scripted_model.dialects.dialect import (
    Dialect,
    Request,
    as_bytes,
    as_text,
    role_of,
    stop_reason,
    unknown_part,
)
from agui_check.scripted_model.prompt import (
    EMPTY,
    Part,
    Prompt,
    Role,
    Tool,
    check_distinct,
    check_pairs,
    text_of,
)
from agui_check.scripted_model.replies import INPUT_TOKENS, OUTPUT_TOKENS, Reply

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_MEDIA = "image", "document", "video", "audio", "searchResult"
_MARKS = "cachePoint", "toolAddition", "toolRemoval"
_METADATA = {
    "usage": {
        "inputTokens": INPUT_TOKENS,
        "outputTokens": OUTPUT_TOKENS,
        "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS,
    },
    "metrics": {"latencyMs": 1},
}
_STRING_HEADER = 7


class BedrockConverse(Dialect):
    name = "Bedrock Converse"
    path = "/converse(-stream)?"
    media_type = "application/vnd.amazon.eventstream"

    def __init__(self) -> None:
        self._thinking = Thinking()

    def read(self, request: Request) -> Prompt:
        body, prompt = request.body, Prompt(self.name)
        prompt.add("system", _parts(prompt, body.get("system")))
        for message in body.get("messages") or ():
            role = role_of(prompt, message.get("role"), _ROLES)
            prompt.add(role, _parts(prompt, message["content"]))
            if not message["content"]:
                prompt.refuse(EMPTY)
            if {"text": ""} in message["content"]:
                prompt.refuse("a text part is empty")
        tools = (body.get("toolConfig") or {}).get("tools", ())
        specs = (tool["toolSpec"] for tool in tools if "toolSpec" in tool)
        prompt.tools = [Tool(spec["name"], spec["inputSchema"]["json"]) for spec in specs]
        if form := (body.get("outputConfig") or {}).get("textFormat"):
            prompt.output_schema = dict(json.loads(form["structure"]["jsonSchema"]["schema"]))
        check_pairs(prompt, [*prompt.turns()])
        check_distinct(prompt, [call.id for call in prompt.parts("call")], "calls")
        if prompt.parts("call") and not tools:
            prompt.refuse("the history has calls, and there is no toolConfig")
        if "anthropic." in request.path:
            self._thinking.check(prompt)
        return prompt

    def streams(self, request: Request) -> bool:
        return request.path.endswith("-stream")

    def express(self, reply: Reply, request: Request) -> Reply:
        return self._thinking.express(reply, self.streams(request))

    def whole(self, said: Reply, request: Request) -> Json:
        content = [_content(block, said.signature) for block in blocks_of(said)]
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}} | _stop(said) | _METADATA

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        yield _frame({"messageStart": {"role": "assistant"}})
        yield from map(_frame, in_turn(said, partial(_begin, said), partial(_end, said)))
        if said.failure != "drop":
            yield _frame({"messageStop": _stop(said)})
            yield _frame({"metadata": _METADATA})

    def error(self, status: int, message: str) -> Json:
        kind = "InternalServerException" if status == 500 else "ValidationException"
        return {"__type": kind, "message": message}


def _parts(prompt: Prompt, blocks: list[Json] | None) -> list[Part]:
    members = (member for block in blocks or () for member in block.items())
    return [_part(prompt, kind, value) for kind, value in members if kind not in _MARKS]


def _part(prompt: Prompt, kind: str, value: Json) -> Part:
    match kind:
        case "text" | "json" | "guardContent" | "citationsContent":
            return Part("text", as_text(value))
        case "reasoningContent":
            thought = value.get("reasoningText", {})
            signature = thought.get("signature") or value.get("redactedContent", "")
            return Part("reasoning", as_text(thought.get("text", "")), signature=signature)
        case "toolUse":
            return Part("call", as_text(value["input"]), value["toolUseId"], value["name"])
        case "toolResult":
            text = text_of(_parts(prompt, value["content"]))
            return Part("result", text, value["toolUseId"], is_error=value.get("status") == "error")
    return Part("media", name=kind) if kind in _MEDIA else unknown_part(prompt, kind, value)


def _stop(said: Reply) -> Json:
    return {"stopReason": stop_reason(said, "end_turn", "tool_use", "max_tokens")}


def _content(block: Block, signature: str) -> Json:
    if block.kind == "call":
        return {"toolUse": {"toolUseId": block.id, "name": block.name, "input": block.arguments}}
    if block.kind == "reasoning":
        return {"reasoningContent": {"reasoningText": {"text": block.text, "signature": signature}}}
    return {"text": block.text}


def _begin(said: Reply, index: int, block: Block) -> Iterator[Json]:
    if block.kind == "call":
        start = {"toolUse": {"toolUseId": block.id, "name": block.name}}
        yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
    for piece in said.split(block.text) or [""]:
        deltas: dict[str, Json] = {
            "reasoning": {"reasoningContent": {"text": piece}},
            "text": {"text": piece},
            "call": {"toolUse": {"input": piece}},
        }
        yield _delta(index, deltas[block.kind])


def _end(said: Reply, index: int, block: Block) -> Iterator[Json]:
    if block.kind == "reasoning":
        yield _delta(index, {"reasoningContent": {"signature": said.signature}})
    yield {"contentBlockStop": {"contentBlockIndex": index}}


def _delta(index: int, delta: Json) -> Json:
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def _frame(event: Json) -> bytes:
    """Two lengths and their checksum, the headers, the payload, and a checksum of it all."""
    [(kind, value)] = event.items()
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        struct.pack(f">{len(name) + 1}pBH", name.encode(), _STRING_HEADER, len(text))
        + text.encode()
        for name, text in named.items()
    )
    payload = as_bytes(value)
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + payload)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", crc32(data))

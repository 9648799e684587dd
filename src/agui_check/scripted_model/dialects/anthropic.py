"""Anthropic's Messages."""

from collections.abc import Iterator
from functools import partial

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.blocks import Block, Thinking, blocks_of, in_turn
from agui_check.scripted_model.dialects.dialect import (
    ANY_TYPE,
    IMAGES,
    NO_VIDEO,
    Dialect,
    Request,
    as_blocks,
    as_text,
    media_part,
    named_sse,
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
_MEDIA = {"image": IMAGES, "document": NO_VIDEO, "container_upload": ANY_TYPE}
# The blocks of Anthropic's own tools and features, by a word in their type.
_BUILT_IN = "tool", "search_result", "compaction", "fallback", "browser_state"
_DELTAS = {
    "reasoning": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "call": ("input_json_delta", "partial_json"),
}


class AnthropicMessages(Dialect):
    name = "Anthropic Messages"
    path = "/messages"

    def __init__(self) -> None:
        self._thinking = Thinking()

    def read(self, request: Request) -> Prompt:
        body, prompt = request.body, Prompt(self.name)
        prompt.add("system", _parts(prompt, body.get("system")))
        for message in body["messages"]:
            role = role_of(prompt, message.get("role"), _ROLES)
            prompt.add(role, _parts(prompt, message.get("content")))
            is_prefill = role == "assistant" and message is body["messages"][-1]
            if message.get("content") in (None, []) and not (is_prefill or role == "system"):
                prompt.refuse(EMPTY)
        tools = (tool for tool in body.get("tools") or () if "input_schema" in tool)
        prompt.tools = [Tool(tool["name"], tool["input_schema"]) for tool in tools]
        form = (body.get("output_config") or {}).get("format") or body.get("output_format") or {}
        prompt.output_schema = form.get("schema")
        check_pairs(prompt, [*prompt.turns()])
        check_distinct(prompt, [call.id for call in prompt.parts("call")], "calls")
        self._thinking.check(prompt)
        return prompt

    def express(self, reply: Reply, request: Request) -> Reply:
        return self._thinking.express(reply, self.streams(request))

    def whole(self, said: Reply, request: Request) -> Json:
        content = [_content(block, said.signature) for block in blocks_of(said)]
        return _message(request, OUTPUT_TOKENS) | {"content": content} | _stop(said)

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        yield named_sse({"type": "message_start", "message": _message(request, 1)})
        yield from map(named_sse, in_turn(said, partial(_begin, said), partial(_end, said)))
        if said.failure != "drop":
            usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
            yield named_sse({"type": "message_delta", "delta": _stop(said), "usage": usage})
            yield named_sse({"type": "message_stop"})

    def error(self, status: int, message: str) -> Json:
        kind = "api_error" if status == 500 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": message}}


def _parts(prompt: Prompt, content: object) -> list[Part]:
    return [_part(prompt, block) for block in as_blocks(content)]


def _part(prompt: Prompt, block: Json) -> Part:
    match kind := block.get("type", ""):
        case "text":
            if not block["text"]:
                prompt.refuse("a text part is empty")
            return Part("text", as_text(block["text"]))
        case "thinking" | "redacted_thinking":
            signature = block.get("signature") or block.get("data") or ""
            return Part("reasoning", as_text(block.get("thinking", "")), signature=signature)
        case "tool_use":
            return Part("call", as_text(block.get("input", {})), block["id"], block["name"])
        case "tool_result":
            text = text_of(_parts(prompt, block.get("content") or []))
            return Part("result", text, block["tool_use_id"], is_error=bool(block.get("is_error")))
    if kind in _MEDIA or any(word in kind for word in _BUILT_IN):
        return media_part(prompt, kind, block, _MEDIA.get(kind, ANY_TYPE))
    return unknown_part(prompt, kind, block)


def _message(request: Request, output_tokens: int) -> Json:
    return {
        "id": f"msg_{new_id()}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": output_tokens},
    }


def _stop(said: Reply) -> Json:
    reason = stop_reason(said, "end_turn", "tool_use", "max_tokens")
    return {"stop_reason": reason, "stop_sequence": None}


def _content(block: Block, signature: str = "") -> Json:
    if block.kind == "call":
        return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
    if block.kind == "reasoning":
        return {"type": "thinking", "thinking": block.text, "signature": signature}
    return {"type": "text", "text": block.text}


def _begin(said: Reply, index: int, block: Block) -> Iterator[Json]:
    empty = _content(Block(block.kind, "", block.id, block.name))
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    kind, member = _DELTAS[block.kind]
    for piece in said.split(block.text) or [""]:
        yield _delta(index, {"type": kind, member: piece})


def _end(said: Reply, index: int, block: Block) -> Iterator[Json]:
    if block.kind == "reasoning":
        yield _delta(index, {"type": "signature_delta", "signature": said.signature})
    yield {"type": "content_block_stop", "index": index}


def _delta(index: int, delta: Json) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": delta}

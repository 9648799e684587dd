"""OpenAI's Chat Completions."""

import time
from collections.abc import Iterator
from itertools import chain, zip_longest

from msgspec.structs import replace

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.dialect import (
    ANY_TYPE,
    IMAGES,
    NO_VIDEO,
    Dialect,
    Request,
    as_blocks,
    as_text,
    media_part,
    role_of,
    sse,
    stop_reason,
    unknown_part,
)
from agui_check.scripted_model.prompt import EMPTY, Part, Prompt, Role, Tool, check_pairs, text_of
from agui_check.scripted_model.replies import INPUT_TOKENS, OUTPUT_TOKENS, Call, Reply, Usage

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "user",
}
_MEDIA = {"image_url": IMAGES, "input_audio": ANY_TYPE, "file": NO_VIDEO}
_IN_PLACE_OF_CONTENT = "tool_calls", "function_call", "audio", "refusal"
_USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": 8},
    "completion_tokens_details": {"reasoning_tokens": 4},
}


class ChatCompletions(Dialect):
    name = "Chat Completions"
    path = "/chat/completions"

    def read(self, request: Request) -> Prompt:
        body, prompt = request.body, Prompt(self.name)
        for message in body.get("messages") or ():
            _read_message(prompt, message)
        functions = (tool["function"] for tool in body.get("tools") or () if "function" in tool)
        prompt.tools = [Tool(each["name"], each.get("parameters") or {}) for each in functions]
        if (form := body.get("response_format") or {}).get("type", "text") != "text":
            prompt.output_schema = form.get("json_schema", {}).get("schema", {})
        check_pairs(prompt, prompt.messages)
        return prompt

    def express(self, reply: Reply, request: Request) -> Reply:
        return replace(reply, signature="")

    def usage(self, request: Request) -> Usage | None:
        asked = (request.body.get("stream_options") or {}).get("include_usage")
        return Usage() if asked or not self.streams(request) else None

    def whole(self, said: Reply, request: Request) -> Json:
        message: Json = {"role": "assistant", "content": said.text or None}
        if said.reasoning:
            message["reasoning_content"] = said.reasoning
        if said.calls:
            message["tool_calls"] = [_function(call, call.text) for call in said.calls]
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(said)}
        return _envelope(request, "chat.completion") | {"choices": [choice], "usage": _USAGE}

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        envelope = _envelope(request, "chat.completion.chunk")
        for delta in _deltas(said):
            yield sse(envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        if said.failure != "drop":
            last = {"index": 0, "delta": {}, "finish_reason": _finish_reason(said)}
            yield sse(envelope | {"choices": [last]})
            if self.usage(request):
                yield sse(envelope | {"choices": [], "usage": _USAGE})
            yield sse("[DONE]")


def _read_message(prompt: Prompt, message: Json) -> None:
    role = role_of(prompt, message.get("role"), _ROLES)
    parts = [_part(prompt, block) for block in as_blocks(message.get("content"))]
    if role == "tool":
        parts = [Part("result", text_of(parts), message.get("tool_call_id") or "")]
    needs_none = message.get("role") == "function" or any(map(message.get, _IN_PLACE_OF_CONTENT))
    if message.get("content") is None and not needs_none:
        prompt.refuse(EMPTY)
    if thought := message.get("reasoning_content"):
        parts.insert(0, Part("reasoning", as_text(thought)))
    for call in message.get("tool_calls") or ():
        function = call.get("function", {})
        arguments = as_text(function.get("arguments", ""))
        parts.append(Part("call", arguments, call.get("id") or "", function.get("name", "")))
    prompt.add(role, parts)


def _part(prompt: Prompt, block: Json) -> Part:
    kind = block.get("type", "")
    if kind in ("text", "refusal"):
        return Part("text", as_text(block.get(kind, "")))
    if kind in _MEDIA:
        return media_part(prompt, kind, block, _MEDIA[kind])
    return unknown_part(prompt, kind, block)


def _envelope(request: Request, kind: str) -> Json:
    model = request.body.get("model")
    return {
        "id": f"chatcmpl-{new_id()}",
        "object": kind,
        "created": int(time.time()),
        "model": model,
    }


def _finish_reason(said: Reply) -> str:
    return stop_reason(said, "stop", "tool_calls", "length")


def _deltas(said: Reply) -> Iterator[Json]:
    yield {"role": "assistant"}
    yield from ({"reasoning_content": piece} for piece in said.split(said.reasoning))
    text = [{"content": piece} for piece in said.split(said.text)]
    each_call = [[*_call_deltas(said, index, call)] for index, call in enumerate(said.calls)]
    calls = [*filter(None, chain(*(zip_longest(*each_call) if said.interleaved else each_call)))]
    yield from calls + text if said.calls_first else text + calls


def _call_deltas(said: Reply, index: int, call: Call) -> Iterator[Json]:
    yield {"tool_calls": [{"index": index, **_function(call, "")}]}
    for piece in said.split(call.text):
        yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _function(call: Call, arguments: str) -> Json:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}

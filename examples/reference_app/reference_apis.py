"""Five model APIs behind one form: a prompt and deltas as Chat Completions has them."""

import json
import struct
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, NamedTuple
from uuid import uuid4

import httpx2

Json = dict[str, Any]


async def sse_events(response: httpx2.Response) -> AsyncIterator[Json]:
    async for line in response.aiter_lines():
        if line.startswith("data: {"):
            yield json.loads(line.removeprefix("data: "))


async def aws_events(response: httpx2.Response) -> AsyncIterator[Json]:
    held = b""
    async for chunk in response.aiter_bytes():
        held += chunk
        while len(held) >= 8 and len(held) >= int.from_bytes(held[:4], "big"):
            length, headers = struct.unpack_from(">II", held)
            yield json.loads(held[12 + headers : length - 4])
            held = held[length:]


class Api(NamedTuple):
    path: str
    body: Callable[[list[Json], list[Json]], Json]  # of the prompt and the tools
    deltas: Callable[[Json], Iterator[Json]]  # of one event
    events: Callable[[httpx2.Response], AsyncIterator[Json]] = sse_events


def _call(index: int | str, arguments: str = "", call_id: str = "", name: str = "") -> Json:
    function = {"name": name, "arguments": arguments}
    return {"tool_calls": [{"index": index, "id": call_id, "function": function}]}


def _usage(given: int, made: int) -> Json:
    return {"usage": {"prompt_tokens": given, "completion_tokens": made}}


def _system(prompt: list[Json]) -> list[str]:
    return [entry["content"] for entry in prompt if entry["role"] in ("system", "developer")]


def _turns(
    prompt: list[Json],
    text: Callable[[str], Json],
    call: Callable[[str, str, Json], Json],
    result: Callable[[str, str, str], Json],
) -> list[tuple[str, list[Json]]]:
    """The user's and the assistant's blocks in turns. A call or result is given its id and name."""
    turns: list[tuple[str, list[Json]]] = []
    names = {}
    for entry in prompt:
        blocks = []
        if entry["role"] == "tool":
            call_id = entry["tool_call_id"]
            blocks.append(result(call_id, names.get(call_id, ""), entry["content"]))
        elif entry["content"] and entry["role"] not in ("system", "developer"):
            blocks.append(text(entry["content"]))
        for each in entry.get("tool_calls", ()):
            names[each["id"]] = name = each["function"]["name"]
            blocks.append(call(each["id"], name, json.loads(each["function"]["arguments"] or "{}")))
        role = "user" if entry["role"] == "tool" else entry["role"]
        if turns and turns[-1][0] == role:
            turns[-1][1].extend(blocks)
        elif blocks:
            turns.append((role, blocks))
    return turns


def _chat_body(prompt: list[Json], tools: list[Json]) -> Json:
    body = {"model": "gpt-4o-mini", "messages": prompt, "stream": True}
    body["stream_options"] = {"include_usage": True}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    return body


def _chat_deltas(chunk: Json) -> Iterator[Json]:
    yield chunk["choices"][0]["delta"] if chunk["choices"] else chunk


def _responses_body(prompt: list[Json], tools: list[Json]) -> Json:
    items = []
    for entry in prompt:
        if entry["role"] == "tool":
            answer = {"call_id": entry["tool_call_id"], "output": entry["content"]}
            items.append({"type": "function_call_output", **answer})
        elif entry["content"]:
            items.append({"role": entry["role"], "content": entry["content"]})
        for call in entry.get("tool_calls", ()):
            items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    functions = [{"type": "function", **tool} for tool in tools]
    return {"model": "gpt-4o-mini", "input": items, "tools": functions, "stream": True}


def _responses_deltas(event: Json) -> Iterator[Json]:
    match event["type"].removeprefix("response."):
        case "output_text.delta":
            yield {"content": event["delta"]}
        case "reasoning_summary_text.delta":
            yield {"reasoning_content": event["delta"]}
        case "output_item.added" if "call_id" in event["item"]:
            yield _call(event["output_index"], "", event["item"]["call_id"], event["item"]["name"])
        case "function_call_arguments.delta":
            yield _call(event["output_index"], event["delta"])
        case "completed" | "incomplete":
            usage = event["response"]["usage"]
            yield _usage(usage["input_tokens"], usage["output_tokens"])


def _anthropic_body(prompt: list[Json], tools: list[Json]) -> Json:
    turns = _turns(
        prompt,
        lambda text: {"type": "text", "text": text},
        lambda key, name, given: {"type": "tool_use", "id": key, "name": name, "input": given},
        lambda key, _, text: {"type": "tool_result", "tool_use_id": key, "content": text},
    )
    return {
        "model": "claude-haiku-4-5",
        "max_tokens": 1024,
        "stream": True,
        "system": "\n".join(_system(prompt)) or [],
        "messages": [{"role": role, "content": blocks} for role, blocks in turns],
        "tools": [{"name": t["name"], "input_schema": t.get("parameters", {})} for t in tools],
    }


def _anthropic_deltas(event: Json) -> Iterator[Json]:
    match event:
        case {"content_block": {"id": call_id, "name": name}}:
            yield _call(event["index"], "", call_id, name)
        case {"delta": {"partial_json": arguments}}:
            yield _call(event["index"], arguments)
        case {"usage": usage}:
            yield _usage(usage["input_tokens"], usage["output_tokens"])
        case {"delta": delta}:
            yield {"content": delta.get("text"), "reasoning_content": delta.get("thinking")}


def _gemini_body(prompt: list[Json], tools: list[Json]) -> Json:
    turns = _turns(
        prompt,
        lambda text: {"text": text},
        lambda _, name, given: {"functionCall": {"name": name, "args": given}},
        lambda _, name, text: {"functionResponse": {"name": name, "response": {"output": text}}},
    )
    functions = [{"name": t["name"], "parametersJsonSchema": t.get("parameters")} for t in tools]
    return {
        "systemInstruction": {"parts": [{"text": text} for text in _system(prompt)]},
        "contents": [{"role": r.replace("assistant", "model"), "parts": p} for r, p in turns],
        "tools": [{"functionDeclarations": functions}] if tools else [],
    }


def _gemini_deltas(chunk: Json) -> Iterator[Json]:
    for part in chunk["candidates"][0]["content"]["parts"]:
        if call := part.get("functionCall"):
            call_id = f"call-{uuid4()}"
            yield _call(call_id, json.dumps(call["args"]), call_id, call["name"])
        else:
            yield {"reasoning_content" if part.get("thought") else "content": part["text"]}
    if chunk["candidates"][0].get("finishReason") == "MAX_TOKENS":
        raise httpx2.HTTPError("out of tokens")  # a call that was cut off leaves no other trace
    if usage := chunk.get("usageMetadata"):
        made = usage["candidatesTokenCount"] + usage.get("thoughtsTokenCount", 0)
        yield _usage(usage["promptTokenCount"], made)


def _bedrock_body(prompt: list[Json], tools: list[Json]) -> Json:
    turns = _turns(
        prompt,
        lambda text: {"text": text},
        lambda key, name, given: {"toolUse": {"toolUseId": key, "name": name, "input": given}},
        lambda key, _, text: {"toolResult": {"toolUseId": key, "content": [{"text": text}]}},
    )
    specs = [{"name": t["name"], "inputSchema": {"json": t.get("parameters", {})}} for t in tools]
    return {
        "system": [{"text": text} for text in _system(prompt)],
        "messages": [{"role": role, "content": blocks} for role, blocks in turns],
    } | ({"toolConfig": {"tools": [{"toolSpec": spec} for spec in specs]}} if tools else {})


def _bedrock_deltas(event: Json) -> Iterator[Json]:
    match event:
        case {"start": {"toolUse": call}}:
            yield _call(event["contentBlockIndex"], "", call["toolUseId"], call["name"])
        case {"delta": {"toolUse": call}}:
            yield _call(event["contentBlockIndex"], call["input"])
        case {"delta": delta}:
            thought = delta.get("reasoningContent", {}).get("text")
            yield {"content": delta.get("text"), "reasoning_content": thought}
        case {"usage": usage}:
            yield _usage(usage["inputTokens"], usage["outputTokens"])


APIS = {
    "chat": Api("chat/completions", _chat_body, _chat_deltas),
    "responses": Api("responses", _responses_body, _responses_deltas),
    "anthropic": Api("messages", _anthropic_body, _anthropic_deltas),
    "gemini": Api(
        "models/gemini-2.5-flash:streamGenerateContent?alt=sse", _gemini_body, _gemini_deltas
    ),
    "bedrock": Api(
        "../model/amazon.nova-lite-v1:0/converse-stream", _bedrock_body, _bedrock_deltas, aws_events
    ),
}

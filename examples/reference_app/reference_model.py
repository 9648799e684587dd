"""The reference backend's model: Chat Completions if a base URL is set, and else a stand-in."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx2

Json = dict[str, Any]


def prompt_from(request: Json) -> list[Json]:
    """The request's context and history. This model takes text, so other parts are skipped."""
    prompt = [
        {"role": "system", "content": f"{entry['description']}: {entry['value']}"}
        for entry in request.get("context", ())
    ]
    for message in request["messages"]:
        content = message.get("content", "")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        entry = {"role": message["role"], "content": content}
        if message.get("toolCalls"):
            entry["tool_calls"] = message["toolCalls"]
        if "toolCallId" in message:
            entry["tool_call_id"] = message["toolCallId"]
        if message["role"] not in ("reasoning", "activity"):
            prompt.append(entry)
    return prompt


async def complete(
    client: httpx2.AsyncClient | None, prompt: list[Json], tools: list[Json]
) -> AsyncIterator[Json]:
    """The model's deltas, and last its usage as {"usage": ...}."""
    if client is None:
        yield _stand_in(prompt, tools)
        return
    body = {"model": "gpt-4o-mini", "messages": prompt, "stream": True}
    body["stream_options"] = {"include_usage": True}
    if tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in tools]
    async with client.stream("POST", "chat/completions", json=body) as response:
        response.raise_for_status()
        async for line in response.aiter_lines():
            if line.startswith("data: {"):
                chunk = json.loads(line.removeprefix("data: "))
                yield chunk["choices"][0]["delta"] if chunk["choices"] else chunk


def _stand_in(prompt: list[Json], tools: list[Json]) -> Json:
    """Call a tool that the user names, and otherwise greet."""
    last = prompt[-1] if prompt else {"role": "user", "content": ""}
    for tool in tools if last["role"] == "user" else ():
        if tool["name"] in last["content"]:
            function = {"name": tool["name"], "arguments": '{"text": "hello"}'}
            return {"tool_calls": [{"index": 0, "id": f"call-{len(prompt)}", "function": function}]}
    return {"content": "Hello!"}

"""The reference backend's model: the API that MODEL_API names, or with no URL a stand-in."""

import os
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from reference_apis import APIS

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
    api = APIS[os.environ.get("MODEL_API", "chat")]
    async with client.stream("POST", api.path, json=api.body(prompt, tools)) as response:
        response.raise_for_status()
        async for each in api.events(response):
            for delta in api.deltas(each):
                yield delta


def _stand_in(prompt: list[Json], tools: list[Json]) -> Json:
    """Call a tool that the user names, and otherwise greet."""
    last = prompt[-1] if prompt else {"role": "user", "content": ""}
    for tool in tools if last["role"] == "user" else ():
        if tool["name"] in last["content"]:
            function = {"name": tool["name"], "arguments": '{"text": "hello"}'}
            return {"tool_calls": [{"index": 0, "id": f"call-{len(prompt)}", "function": function}]}
    return {"content": "Hello!"}

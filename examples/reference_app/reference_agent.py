"""One run of the reference backend: the model's deltas as AG-UI events."""

from collections.abc import AsyncIterator, Iterator
from uuid import uuid4

import httpx2
from reference_model import Json, complete, prompt_from


def event(kind: str, **fields: object) -> Json:
    return {"type": kind, **fields}


class Translator:
    """Everything stays open until the model is done, so that its deltas may interleave."""

    def __init__(self, faults: frozenset[str]) -> None:
        self.calls: dict[int, str] = {}
        self._faults = faults
        self._messages: dict[str, str] = {}

    def translate(self, delta: Json) -> Iterator[Json]:
        if thought := delta.get("reasoning_content"):
            yield from self._say("REASONING", "reasoning", thought)
        if text := delta.get("content"):
            yield from self._say(
                "TEXT", "assistant", text * (2 if "AGUI822" in self._faults else 1)
            )
        for call in delta.get("tool_calls") or ():
            if call["index"] not in self.calls:
                self.calls[call["index"]] = call["id"]
                name = call["function"]["name"]
                yield event("TOOL_CALL_START", toolCallId=call["id"], toolCallName=name)
            if arguments := call["function"].get("arguments"):
                index = 0 if "AGUI823" in self._faults else call["index"]
                yield event("TOOL_CALL_ARGS", toolCallId=self.calls[index], delta=arguments)

    def close(self) -> Iterator[Json]:
        for family, message_id in self._messages.items():
            yield event(f"{family}_MESSAGE_END", messageId=message_id)
        for call_id in self.calls.values():
            yield event("TOOL_CALL_END", toolCallId=call_id)

    def _say(self, family: str, role: str, text: str) -> Iterator[Json]:
        if family not in self._messages:
            self._messages[family] = str(uuid4())
            yield event(f"{family}_MESSAGE_START", messageId=self._messages[family], role=role)
        yield event(f"{family}_MESSAGE_CONTENT", messageId=self._messages[family], delta=text)


async def run_agent(
    request: Json, client: httpx2.AsyncClient | None, faults: frozenset[str]
) -> AsyncIterator[Json]:
    ids = {"threadId": request["threadId"], "runId": request["runId"]}
    version = request.get("protocolVersion", "1.0") if "AGUI804" in faults else "1.0"
    yield event("RUN_STARTED", protocolVersion=version, **ids)
    prompt = prompt_from(request | {"context": []} if "AGUI824" in faults else request)
    if isinstance(request.get("state", {}), dict):
        yield event("STATE_DELTA", delta=[{"op": "add", "path": "/seen", "value": len(prompt)}])
    if prompt and "approval" in prompt[-1]["content"] and not request.get("resume"):
        question = {"id": f"approval-{uuid4()}", "reason": "confirmation", "message": "Go ahead?"}
        yield event("RUN_FINISHED", outcome={"type": "interrupt", "interrupts": [question]}, **ids)
        return
    translator, usage = Translator(faults), []
    try:
        async for delta in complete(client, prompt, request.get("tools", [])):
            if counts := delta.get("usage"):
                given = 0 if "AGUI825" in faults else counts["prompt_tokens"]
                usage.append({"inputTokens": given, "outputTokens": counts["completion_tokens"]})
            for translated in translator.translate(delta):
                yield translated
    except httpx2.HTTPError as error:
        if "AGUI821" not in faults:
            yield event("RUN_ERROR", message=f"The model failed: {type(error).__name__}")
            return
    for ending in translator.close():
        yield ending
    outcome = {"type": "success", "pendingToolCallIds": [*translator.calls.values()]}
    yield event("RUN_FINISHED", outcome=outcome, usage=usage, **ids)

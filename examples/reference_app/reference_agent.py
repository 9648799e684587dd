"""One run of the reference backend: the model's deltas as AG-UI events."""

import json
from collections.abc import AsyncIterator, Iterator
from uuid import uuid4

import httpx2
from reference_memory import Memory
from reference_model import Json, complete, prompt_from
from reference_tools import NEEDS_APPROVAL, RESULTS, TOOLS, decided_results, question_about


def event(kind: str, **fields: object) -> Json:
    return {"type": kind, **fields}


class Translator:
    """Everything stays open until the model is done, so that its deltas may interleave."""

    def __init__(self, faults: frozenset[str]) -> None:
        self.calls: dict[int, Json] = {}
        self.text = ""
        self._faults = faults
        self._messages: dict[str, str] = {}

    def translate(self, delta: Json) -> Iterator[Json]:
        if thought := delta.get("reasoning_content"):
            yield from self._say("REASONING", "reasoning", thought)
        if text := delta.get("content"):
            self.text += text
            yield from self._say(
                "TEXT", "assistant", text * (2 if "AGUI822" in self._faults else 1)
            )
        for call in delta.get("tool_calls") or ():
            if call["index"] not in self.calls:
                name = call["function"]["name"]
                function = {"name": name, "arguments": ""}
                self.calls[call["index"]] = {
                    "id": call["id"],
                    "type": "function",
                    "function": function,
                }
                yield event("TOOL_CALL_START", toolCallId=call["id"], toolCallName=name)
            if arguments := call["function"].get("arguments"):
                own = self.calls[0 if "AGUI823" in self._faults else call["index"]]
                own["function"]["arguments"] += arguments
                if "AGUI830" not in self._faults:
                    yield event("TOOL_CALL_ARGS", toolCallId=own["id"], delta=arguments)

    def close(self) -> Iterator[Json]:
        for family, message_id in self._messages.items():
            yield event(f"{family}_MESSAGE_END", messageId=message_id)
        for call in self.calls.values():
            if "AGUI830" in self._faults:
                repaired = _json_or_nothing(call["function"]["arguments"])
                yield event("TOOL_CALL_ARGS", toolCallId=call["id"], delta=repaired)
            yield event("TOOL_CALL_END", toolCallId=call["id"])

    def _say(self, family: str, role: str, text: str) -> Iterator[Json]:
        if family not in self._messages:
            self._messages[family] = str(uuid4())
            yield event(f"{family}_MESSAGE_START", messageId=self._messages[family], role=role)
        yield event(f"{family}_MESSAGE_CONTENT", messageId=self._messages[family], delta=text)


def _json_or_nothing(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments))
    except ValueError:
        return "{}"


async def run_agent(
    request: Json, client: httpx2.AsyncClient | None, faults: frozenset[str], memory: Memory
) -> AsyncIterator[Json]:
    ids = {"threadId": request["threadId"], "runId": request["runId"]}
    version = request.get("protocolVersion", "1.0") if "AGUI804" in faults else "1.0"
    yield event("RUN_STARTED", protocolVersion=version, **ids)
    view = memory.view_of(request)
    messages = view["messages"]
    if isinstance(request.get("state", {}), dict):
        yield event("STATE_DELTA", delta=[{"op": "add", "path": "/seen", "value": len(messages)}])
    if "approval" in json.dumps(messages[-1:]) and not request.get("resume"):
        question = {"id": f"approval-{uuid4()}", "reason": "confirmation", "message": "Go ahead?"}
        yield event("RUN_FINISHED", outcome={"type": "interrupt", "interrupts": [question]}, **ids)
        return
    results = decided_results(request, trusts_first="AGUI832" in faults)
    is_silent = "AGUI831" in faults and bool(results)
    waiting: dict[str, str] = {}  # the tool of each call that this run cannot answer
    usage: list[Json] = []
    while True:
        for call_id, result in results.items():
            messages.append({"role": "tool", "toolCallId": call_id, "content": result})
            if not is_silent:
                fields = {"messageId": str(uuid4()), "toolCallId": call_id, "content": result}
                yield event("TOOL_CALL_RESULT", **fields)
        if waiting:
            break
        translator, tools = Translator(faults), [*TOOLS, *request.get("tools", ())]
        try:
            async for delta in complete(client, prompt_from(view), tools):
                if counts := delta.get("usage"):
                    given = 0 if "AGUI825" in faults else counts["prompt_tokens"]
                    usage.append(
                        {"inputTokens": given, "outputTokens": counts["completion_tokens"]}
                    )
                for translated in translator.translate(delta):
                    yield translated
        except httpx2.HTTPError as error:
            if "AGUI821" not in faults:
                detail = error.request.headers.raw if "AGUI833" in faults else type(error).__name__
                yield event("RUN_ERROR", message=f"The model failed: {detail}")
                return
        for ending in translator.close():
            yield ending
        calls = [*translator.calls.values()]
        if not calls:
            break
        messages.append({"role": "assistant", "content": translator.text, "toolCalls": calls})
        names = {call["id"]: call["function"]["name"] for call in calls}
        runnable = RESULTS.keys() - NEEDS_APPROVAL
        results = {call_id: RESULTS[name] for call_id, name in names.items() if name in runnable}
        waiting = {call_id: name for call_id, name in names.items() if name not in runnable}
    outcome: Json = {"type": "success", "pendingToolCallIds": [*waiting]}
    if questions := [question_about(id) for id, name in waiting.items() if name in NEEDS_APPROVAL]:
        outcome = {"type": "interrupt", "interrupts": questions}
    yield event("RUN_FINISHED", outcome=outcome, usage=usage, **ids)

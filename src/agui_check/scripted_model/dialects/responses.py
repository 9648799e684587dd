"""OpenAI's Responses, as a reply. `responses_input` reads the request."""

import time
from collections.abc import Iterator
from itertools import chain, groupby, zip_longest

from msgspec.structs import replace

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.blocks import Block, blocks_of, signed
from agui_check.scripted_model.dialects.dialect import Dialect, Request, named_sse
from agui_check.scripted_model.dialects.responses_input import Store
from agui_check.scripted_model.prompt import Prompt
from agui_check.scripted_model.replies import INPUT_TOKENS, OUTPUT_TOKENS, Reply

_USAGE = {
    "input_tokens": INPUT_TOKENS,
    "input_tokens_details": {"cached_tokens": 8, "cache_write_tokens": 0},
    "output_tokens": OUTPUT_TOKENS,
    "output_tokens_details": {"reasoning_tokens": 4},
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}
# For each type of item: the member that grows, the events of its part, and those of its text.
_GROWTH = {
    "reasoning": ("summary", "reasoning_summary_part", "reasoning_summary_text"),
    "message": ("content", "content_part", "output_text"),
    "function_call": ("arguments", "", "function_call_arguments"),
}


class Responses(Dialect):
    name = "OpenAI Responses"
    path = "/responses"

    def __init__(self) -> None:
        self._store = Store()

    def read(self, request: Request) -> Prompt:
        return self._store.read(request.body, Prompt(self.name))

    def express(self, reply: Reply, request: Request) -> Reply:
        calls = [call if call.text else replace(call, arguments="{}") for call in reply.calls]
        return signed(replace(reply, calls=calls), reply.reasoning)

    def whole(self, said: Reply, request: Request) -> Json:
        output = [_item(block, said.signature) for block in blocks_of(said)]
        is_cut = said.failure == "length"
        if is_cut and output:
            output[-1]["status"] = "incomplete"
        response = {
            "id": f"resp_{new_id()}",
            "object": "response",
            "created_at": int(time.time()),
            "model": request.body.get("model"),
            "status": "incomplete" if is_cut else "completed",
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": _USAGE,
        }
        self._store.keep(request.body, response)
        return response

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        for number, event in enumerate(_events(said, self.whole(said, request))):
            yield named_sse(event | {"sequence_number": number})


def _item(block: Block, signature: str) -> Json:
    if block.kind == "reasoning":
        summary = [{"type": "summary_text", "text": block.text}]
        item: Json = {"type": "reasoning", "summary": summary, "encrypted_content": signature}
        return item | {"id": f"rs_{new_id()}"}
    if block.kind == "text":
        content = [{"type": "output_text", "text": block.text, "annotations": [], "logprobs": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        return item | {"id": f"msg_{new_id()}", "status": "completed"}
    item = {"type": "function_call", "call_id": block.id, "name": block.name}
    return item | {"arguments": block.text, "id": f"fc_{new_id()}", "status": "completed"}


def _event(kind: str, **members: object) -> Json:
    return {"type": f"response.{kind}", **members}


def _events(said: Reply, response: Json) -> Iterator[Json]:
    begun: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield _event("created", response=response | begun)
    yield _event("in_progress", response=response | begun)
    # Items that stream together: each is alone, but for calls that interleave.
    numbered = groupby(
        enumerate(response["output"]),
        lambda pair: "calls" if said.interleaved and "call_id" in pair[1] else pair[0],
    )
    groups = [[_item_events(said, *pair) for pair in group] for _, group in numbered]
    for group in groups:
        yield from filter(None, chain(*zip_longest(*(opening for opening, _ in group))))
        if said.failure != "drop" or group is not groups[-1]:
            yield from chain(*(ending for _, ending in group))
    if said.failure != "drop":
        yield _event(response["status"], response=response)


def _item_events(said: Reply, index: int, item: Json) -> tuple[list[Json], list[Json]]:
    """Those up to the last delta, and those that end the item."""
    member, part_event, text_event = _GROWTH[item["type"]]
    place = {"item_id": item["id"], "output_index": index}
    empty = item | {member: item[member][:0], "status": "in_progress"}
    opening, ending = [_event("output_item.added", output_index=index, item=empty)], []
    if part_event:
        [part] = item[member]
        place[f"{member}_index"] = 0
        opening.append(_event(f"{part_event}.added", **place, part=part | {"text": ""}))
        ending.append(_event(f"{part_event}.done", **place, part=part))
        text, whole = part["text"], {"text": part["text"]}
    else:
        text, whole = item[member], {member: item[member], "name": item["name"]}
    if item["type"] == "message":
        place["logprobs"] = []
    opening += [_event(f"{text_event}.delta", **place, delta=piece) for piece in said.split(text)]
    done = _event("output_item.done", output_index=index, item=item)
    return opening, [_event(f"{text_event}.done", **place, **whole), *ending, done]

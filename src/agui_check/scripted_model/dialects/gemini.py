"""Google's Gemini API."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from msgspec.structs import replace

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.blocks import blocks_of, signed, with_whole_calls
from agui_check.scripted_model.dialects.dialect import (
    ANY_TYPE,
    NO_VIDEO,
    Dialect,
    Request,
    as_text,
    media_part,
    role_of,
    sse,
    stop_reason,
    unknown_part,
)
from agui_check.scripted_model.prompt import EMPTY, Part, Prompt, PromptMessage, Role, Tool
from agui_check.scripted_model.replies import INPUT_TOKENS, OUTPUT_TOKENS, Reply

_ROLES: dict[str, Role] = {"user": "user", "model": "assistant", "function": "user", "tool": "user"}
_MEDIA = (
    "inlineData",
    "fileData",
    "executableCode",
    "codeExecutionResult",
    "toolCall",
    "toolResponse",
)
_VIDEOS = "3gpp|mov|mp4|mpe?g|mpegps?|quicktime|webm|(x-)?(avi|flv|matroska|ms-?(video|wmv))|wmv"
_READABLE = f"{NO_VIDEO}|video/({_VIDEOS})$"
# These models give their calls ids, and always sign the first.
_SINCE_GEMINI_3 = re.compile(r"gemini-([3-9]|[a-z-]+latest)(?!.*image)")
_THOUGHT_TOKENS = 4


class Gemini(Dialect):
    name = "Gemini"
    path = ":(generateContent|streamGenerateContent)"

    def read(self, request: Request) -> Prompt:
        body, prompt = _camel(request.body), Prompt(self.name)
        prompt.add("system", _parts(prompt, body.get("systemInstruction", {})))
        for content in _many(body["contents"]):
            prompt.add(
                role_of(prompt, content.get("role") or "user", _ROLES), _parts(prompt, content)
            )
            if not content.get("parts"):
                prompt.refuse(EMPTY)
        for tool in map(_camel, _many(body.get("tools", []))):
            for each in map(_camel, tool.get("functionDeclarations", ())):
                schema = each.get("parametersJsonSchema") or each.get("parameters", {})
                prompt.tools.append(Tool(each["name"], schema))
        config = _camel(body.get("generationConfig", {}))
        if config.get("responseMimeType") == "application/json":
            prompt.output_schema = config.get("responseJsonSchema") or config.get(
                "responseSchema", {}
            )
        _pair(prompt)
        if _SINCE_GEMINI_3.search(request.path):
            _check_signatures(prompt)
        return prompt

    def streams(self, request: Request) -> bool:
        return request.path.endswith(":streamGenerateContent")

    def express(self, reply: Reply, request: Request) -> Reply:
        said = with_whole_calls(replace(reply, interleaved=False))
        if not _SINCE_GEMINI_3.search(request.path):
            said.calls = [replace(call, id="") for call in said.calls]
            return signed(said, said.reasoning)
        return signed(said, said.reasoning or said.calls)

    def whole(self, said: Reply, request: Request) -> Json:
        unsplit = replace(said, delta_length=len(said.text + said.reasoning) + 1)
        return _envelope(request) | _last(said, _said_parts(unsplit))

    def stream(self, said: Reply, request: Request) -> Iterator[bytes]:
        envelope, parts = _envelope(request), _said_parts(said)
        ends = said.failure != "drop"
        for part in parts[:-1] if ends else parts:
            yield sse(envelope | {"candidates": [_candidate([part])]})
        if ends:
            yield sse(envelope | _last(said, parts[-1:]))

    def error(self, status: int, message: str) -> Json:
        kind = "INTERNAL" if status == 500 else "INVALID_ARGUMENT"
        return {"error": {"code": status, "message": message, "status": kind}}


def _camel(value: Json) -> Json:
    """The API takes each name in either style, and SDKs mix them."""
    names = (re.sub("_(.)", lambda match: match[1].upper(), name) for name in value)
    return {
        name: each for name, each in zip(names, value.values(), strict=True) if each is not None
    }


def _many(value: Json | list[Json]) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _check_signatures(prompt: Prompt) -> None:
    """Only the first call of each step since the user last spoke is held to it."""
    for step in takewhile(lambda turn: turn.role != "user", reversed([*prompt.turns()])):
        calls = [part for part in step.parts if part.kind == "call"]
        if calls and not calls[0].signature:
            prompt.refuse("a call comes back without its thought signature")


def _parts(prompt: Prompt, content: Json) -> list[Part]:
    parts = map(_camel, _many(content.get("parts") or []))
    return [replace(_part(prompt, p), signature=p.get("thoughtSignature", "")) for p in parts]


def _part(prompt: Prompt, part: Json) -> Part:
    if call := part.get("functionCall"):
        return Part("call", as_text(call.get("args") or {}), call.get("id") or "", call["name"])
    if result := part.get("functionResponse"):
        _parts(prompt, result)  # its media may be refused too
        answer = result.get("response") or {}
        text, failed = as_text(answer), bool(answer.get("error"))
        return Part("result", text, result.get("id") or "", result["name"], is_error=failed)
    if kind := next((kind for kind in _MEDIA if kind in part), None):
        return media_part(prompt, kind, part, _READABLE if kind.endswith("Data") else ANY_TYPE)
    if "text" in part or "thoughtSignature" in part:
        return Part("reasoning" if part.get("thought") else "text", as_text(part.get("text", "")))
    return unknown_part(prompt, ", ".join(part), part)


def _pair(prompt: Prompt) -> None:
    """Ids are optional, so results are matched by name and order, and get their calls' ids."""
    for number, call in enumerate(prompt.parts("call")):
        call.id = call.id or f"{call.name}-{number}"
    for before, turn in pairwise([PromptMessage("system", []), *prompt.turns()]):
        if turn.role == "tool":
            due = [part for part in before.parts if part.kind == "call"]
            if len(due) != len(turn.parts):
                prompt.refuse("results do not directly follow as many calls")
            for result in turn.parts:
                fitting = [call for call in due if call.name == result.name]
                if found := [call for call in fitting if call.id == result.id] or fitting:
                    result.id = found[0].id
                    due.remove(found[0])


def _said_parts(said: Reply) -> list[Json]:
    parts: list[Json] = []
    for block in blocks_of(said):
        if block.kind == "call":
            call = {"name": block.name, "args": block.arguments}
            parts.append({"functionCall": call | {"id": block.id} if block.id else call})
        else:
            mark = {"thought": True} if block.kind == "reasoning" else {}
            parts += [{"text": piece, **mark} for piece in said.split(block.text)]
    if said.signature:
        bearer = next((part for part in parts if "functionCall" in part), parts[-1])
        bearer["thoughtSignature"] = said.signature
    return parts


def _envelope(request: Request) -> Json:
    model = request.path.rpartition("/")[2].partition(":")[0]
    return {"responseId": new_id(), "modelVersion": model}


def _candidate(parts: list[Json]) -> Json:
    return {"index": 0, "content": {"role": "model", "parts": parts or [{"text": ""}]}}


def _last(said: Reply, parts: list[Json]) -> Json:
    thoughts = _THOUGHT_TOKENS if said.reasoning else 0
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    reason = stop_reason(said, "STOP", "STOP", "MAX_TOKENS")
    return {"candidates": [_candidate(parts) | {"finishReason": reason}], "usageMetadata": usage}

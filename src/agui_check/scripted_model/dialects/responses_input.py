"""The input of OpenAI's Responses, part of which may be stored with the provider."""

import re

from agui_check.base.jsontext import Json
from agui_check.scripted_model.dialects.dialect import (
    ANY_TYPE,
    IMAGES,
    NO_VIDEO,
    as_blocks,
    as_text,
    media_part,
    role_of,
    unknown_part,
)
from agui_check.scripted_model.prompt import (
    Part,
    Prompt,
    Role,
    Tool,
    check_distinct,
    check_pairs,
    text_of,
)

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_TEXTS = {"input_text": "text", "output_text": "text", "refusal": "refusal"}
_MEDIA = {
    "input_image": IMAGES,
    "input_file": NO_VIDEO,
    "input_audio": ANY_TYPE,
    "input_video": ANY_TYPE,
}
_NEVER_REASONS = re.compile("gpt-[34]")


class Store:
    def __init__(self) -> None:
        self._items: dict[str, Json] = {}
        self._histories: dict[str, list[Json]] = {}  # of responses and conversations
        self._unstored: set[str] = set()
        self._reasoning_of: dict[str, str] = {}  # the item that each output item depends on

    def keep(self, body: Json, response: Json) -> None:
        output = {item["id"]: item for item in response["output"]}
        ids = [*output]
        if (
            ids[1:]
            and "summary" in output[ids[0]]
            and not _NEVER_REASONS.match(str(body.get("model")))
        ):
            self._reasoning_of[ids[1]] = ids[0]
        if body.get("store") is False:
            self._unstored.update(output)
        else:
            history = [*self._resolve(body, Prompt("")), *output.values()]
            self._items |= output
            self._histories |= dict.fromkeys(
                filter(None, (response["id"], _conversation(body))), history
            )

    def read(self, body: Json, prompt: Prompt) -> Prompt:
        if instructions := body.get("instructions"):
            prompt.add("system", [Part("text", as_text(instructions))])
        items = self._resolve(body, prompt)
        ids = {item.get("id") for item in items}
        for item in items:
            _read_item(prompt, item)
            if self._reasoning_of.get(item.get("id", ""), item.get("id")) not in ids:
                prompt.refuse("an item comes back under its id, but without its reasoning item")
        functions = (tool for tool in body.get("tools") or () if tool.get("type") == "function")
        prompt.tools = [Tool(each["name"], each.get("parameters") or {}) for each in functions]
        if (form := (body.get("text") or {}).get("format") or {}).get("type", "text") != "text":
            prompt.output_schema = form.get("schema", {})
        check_pairs(prompt, None)
        check_distinct(prompt, [item["id"] for item in items if item.get("id")], "items")
        return prompt

    def _resolve(self, body: Json, prompt: Prompt) -> list[Json]:
        previous = body.get("previous_response_id")
        if previous and previous not in self._histories:
            prompt.refuse("previous_response_id names no stored response")
        items = [*self._histories.get(previous or _conversation(body), ())]
        given = body.get("input") or []
        for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
            kind, key = _type(item), str(item.get("id"))
            if kind == "item_reference" and key not in self._items:
                prompt.refuse("an item_reference names no stored item")
            elif kind == "reasoning" and not item.get("encrypted_content"):
                if key in self._unstored:
                    prompt.refuse("reasoning was not stored, and lacks its encrypted_content")
                items.append(self._items.get(key, item))
            else:
                items.append(self._items[key] if kind == "item_reference" else item)
        return items


def _conversation(body: Json) -> str:
    given = body.get("conversation") or ""
    return str(given["id"] if isinstance(given, dict) else given)


def _type(item: Json) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _read_item(prompt: Prompt, item: Json) -> None:
    """The many items of OpenAI's own tools are passed over."""
    match _type(item):
        case "message":
            prompt.add(
                role_of(prompt, item.get("role"), _ROLES), _parts(prompt, item.get("content"))
            )
        case "reasoning":
            pieces = [*(item.get("summary") or ()), *(item.get("content") or ())]
            text = "".join(piece["text"] for piece in pieces)
            signature = item.get("encrypted_content") or ""
            prompt.add("assistant", [Part("reasoning", text, signature=signature)])
        case "function_call":
            call = Part("call", as_text(item["arguments"]), item["call_id"], item["name"])
            prompt.add("assistant", [call])
        case "function_call_output":
            text = text_of(_parts(prompt, item.get("output")))
            prompt.add("tool", [Part("result", text, item["call_id"])])


def _parts(prompt: Prompt, content: object) -> list[Part]:
    if isinstance(content, list):
        return [_part(prompt, block) for block in as_blocks(content)]
    return [] if content is None else [Part("text", as_text(content))]


def _part(prompt: Prompt, block: Json) -> Part:
    kind = block.get("type", "")
    if kind in _TEXTS:
        return Part("text", as_text(block[_TEXTS[kind]]))
    if kind in _MEDIA:
        return media_part(prompt, kind, block, _MEDIA[kind])
    return unknown_part(prompt, kind, block)

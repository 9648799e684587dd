"""The scripted model: its script, what it would refuse, and arguments from a schema."""

import json
import subprocess
from enum import Enum
from typing import Annotated, Literal
from uuid import UUID

import httpx2
import pytest
from pydantic import BaseModel, Field

from agui_check.scripted_model.arguments import arguments_for
from agui_check.scripted_model.prompt import APART, EMPTY, UNANSWERED, UNASKED
from agui_check.scripted_model.replies import Call, Reply
from agui_check.scripted_model.server import DEFAULT_REPLY, serve_model

CHAT, RESPONSES, ANTHROPIC = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI = "/v1beta/models/gemini-3-flash:generateContent"
BEDROCK = "/model/us.anthropic.claude/converse"
HI = {"role": "user", "content": "Hi"}


@pytest.fixture(scope="module")
def served():
    with serve_model() as running, httpx2.Client(trust_env=False) as client:
        client.base_url = running.url.removesuffix("/v1")
        yield running, client


@pytest.fixture
def model(served):
    served[0].reset()
    return served[0]


@pytest.fixture
def post(served):
    return lambda path, **body: served[1].post(path, json=body)


def by(role, *blocks, key="content"):
    return {"role": role, key: [*blocks]}


CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "f"}}]}
CHAT_RESULT = {"role": "tool", "tool_call_id": "a", "content": ""}
ITEM_CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
ITEM_RESULT = {"type": "function_call_output", "call_id": "a", "output": ""}
USE = by("assistant", {"type": "tool_use", "id": "a", "name": "f", "input": {}})
RESULT, TEXT = {"type": "tool_result", "tool_use_id": "a"}, {"type": "text", "text": "Hi"}
PART_CALL = {"functionCall": {"name": "f"}, "thoughtSignature": "AAAA"}
PART_RESULT = {"function_response": {"name": "f"}}
BLOCK_CALL = by("assistant", {"toolUse": {"toolUseId": "a", "name": "f", "input": {}}})
CLIP, PICTURE = "data:video/x-odd;base64,AAAA", "data:image/png;base64,AAAA"
ODD_DATA = {"inline_data": {"mime_type": "video/x-odd", "data": "AAAA"}}
ODD_RESULT = {"functionResponse": {"name": "f", "parts": [ODD_DATA]}}
BLOCK_RESULT = by("user", {"toolResult": {"toolUseId": "a", "content": [{"text": ""}]}})


@pytest.mark.parametrize(
    ("path", "history", "why"),
    [
        (CHAT, [CHAT_CALL, CHAT_RESULT, HI, CHAT_CALL, CHAT_RESULT], None),
        (CHAT, [{"role": "reasoning", "content": "Hmm"}], "role"),
        (CHAT, [by("user", {"type": "video"})], "part"),
        *((path, [by("user", "Hi")], "no object") for path in (CHAT, RESPONSES, ANTHROPIC)),
        (CHAT, [{"role": "assistant", "content": None}, HI], EMPTY),
        (CHAT, [{"role": "assistant", "content": ""}, HI], None),
        *((path, [by("assistant"), by("user")], EMPTY) for path in (ANTHROPIC, BEDROCK)),
        (ANTHROPIC, [by("system"), HI, by("assistant")], None),
        (CHAT, [{"role": "function", "name": "f", "content": None}], None),
        (GEMINI, [by("model", key="parts")], EMPTY),
        (CHAT, [CHAT_CALL, HI], UNANSWERED),
        (CHAT, [HI, CHAT_RESULT], UNASKED),
        (CHAT, [CHAT_CALL, HI, CHAT_RESULT], APART),
        (CHAT, [CHAT_RESULT, CHAT_CALL], APART),
        (CHAT, [by("user", {"type": "image_url", "image_url": {"url": PICTURE}})], None),
        (CHAT, [by("user", {"type": "image_url", "image_url": {"url": CLIP}})], "video/x-odd"),
        (RESPONSES, [by("user", {"type": "input_file", "file_data": CLIP})], "video/x-odd"),
        (RESPONSES, [ITEM_CALL | {"id": "fc_1"}] * 2 + [ITEM_RESULT], "same id"),
        (RESPONSES, [ITEM_CALL, HI, ITEM_RESULT], None),
        (RESPONSES, [ITEM_CALL], UNANSWERED),
        (RESPONSES, [CHAT_RESULT], "role"),
        (RESPONSES, [by("user", TEXT)], "part"),
        (RESPONSES, [{"type": "item_reference", "id": "msg_1"}], "no stored item"),
        (ANTHROPIC, [USE, by("user", RESULT, TEXT)], None),
        (ANTHROPIC, [USE, by("user", TEXT, RESULT)], APART),
        (ANTHROPIC, [USE, by("user", RESULT)] * 2, "same id"),
        (ANTHROPIC, [by("user", {"type": "image", "source": {"media_type": "image/gif"}})], None),
        (ANTHROPIC, [by("user", {"type": "image", "source": {"media_type": "audio/wav"}})], "wav"),
        (ANTHROPIC, [by("user", TEXT | {"text": ""})], "empty"),
        (ANTHROPIC, [by("user", {"type": "image_url"})], "part"),
        (ANTHROPIC, [by("assistant", {"type": "thinking", "thinking": "Hmm"})], "signature"),
        (GEMINI, [by("model", PART_CALL, key="parts"), by("user", PART_RESULT, key="parts")], None),
        (
            GEMINI,
            [by("model", {"functionCall": {"name": "never asked"}}, key="parts")],
            "signature",
        ),
        (GEMINI, [by("user", PART_RESULT, key="parts")], "as many calls"),
        (GEMINI, [by("user", {"inlineData": {"mimeType": "video/mp4"}}, key="parts")], None),
        (GEMINI, [by("user", ODD_DATA, key="parts")], "video/x-odd"),
        (GEMINI, [by("model", PART_CALL, key="parts"), {"parts": [ODD_RESULT]}], "video/x-odd"),
        (GEMINI, [by("reasoning", {"text": "Hmm"}, key="parts")], "role"),
        (BEDROCK, [BLOCK_CALL, BLOCK_RESULT], "toolConfig"),
        (BEDROCK, [BLOCK_RESULT], UNASKED),
        (BEDROCK, [by("user", {"text": ""})], "empty"),
        (BEDROCK, [by("user", {"text": "Hi"}, {"cachePoint": {}}, {"image": {}})], None),
    ],
)
def test_what_a_provider_would_refuse_is_noted_and_answered(model, post, path, history, why):
    member = {RESPONSES: "input", GEMINI: "contents"}.get(path, "messages")
    assert DEFAULT_REPLY.text in post(path, **{member: history}).text
    assert [why in each for each in model.calls[0].prompt.refusals] == ([True] if why else [])


@pytest.mark.parametrize("stream", [True, False])
def test_node_sees_a_dropped_connection_as_a_failure(model, node, stream):
    model.script(Reply("Never", failure="drop"))
    script = """
        const [url, body] = process.argv.slice(1);
        fetch(url, {method: "POST", body})
            .then((response) => response.text())
            .then(() => console.log("whole"), () => console.log("cut"));
    """
    body = json.dumps({"messages": [HI], "stream": stream})
    command = ["node", "-e", script, f"{model.url}/chat/completions", body]
    said = subprocess.run(command, capture_output=True, text=True, timeout=30).stdout
    assert (said, len(model.calls)) == ("cut\n", 1)


def test_gemini_wants_its_signature_back_until_the_user_speaks(model, post):
    model.script(Reply(calls=[Call("sign", {"n": 1})]))
    tools = [{"functionDeclarations": [{"name": "sign"}]}]
    said = post(GEMINI, contents=[], tools=tools).json()["candidates"][0]["content"]
    del said["parts"][0]["thoughtSignature"], said["parts"][0]["functionCall"]["id"]
    history = [said, {"parts": [{"functionResponse": {"name": "sign"}}]}]
    post(GEMINI, contents=history)
    post(GEMINI, contents=[*history, {"parts": [{"text": "Hi"}]}])
    post(GEMINI.replace("-3-", "-2.5-"), contents=history)
    assert [len(call.prompt.refusals) for call in model.calls] == [0, 1, 0, 0]


def test_stored_responses_become_the_prompt(model, post):
    model.script(Reply("One.", "Hmm."), "Two.")
    first = post(RESPONSES, input="A", instructions="Rules").json()
    second = post(RESPONSES, input="B", previous_response_id=first["id"]).json()
    post(RESPONSES, input="C", previous_response_id=second["id"])
    post(RESPONSES, input=[{"id": item["id"]} for item in first["output"]])
    conversation = post("/v1/conversations").json()["id"]
    for words in "DE":
        post(RESPONSES, input=words, conversation=conversation)
    prompts = [call.prompt for call in model.calls]
    assert prompts[2].text.split() == ["A", "Hmm.", "One.", "B", "Two.", "C"]
    assert prompts[3].text.split() == ["Hmm.", "One."]
    assert prompts[5].text.splitlines() == ["D", DEFAULT_REPLY.text, "E"]
    assert not any(prompt.refusals for prompt in prompts)


def test_responses_that_were_not_stored(model, post):
    model.script(Reply("One.", "Hmm."))
    first = post(RESPONSES, model="gpt-5", input="A", store=False).json()
    thought, message = first["output"]
    post(RESPONSES, input=[thought, message])
    post(RESPONSES, input=[message | {"id": None}])
    post(RESPONSES, input="B", previous_response_id=first["id"])
    post(RESPONSES, input=[message])
    post(RESPONSES, input=[thought | {"encrypted_content": None}, message])
    assert [len(call.prompt.refusals) for call in model.calls] == [0, 0, 0, 1, 1, 1]


def test_a_reply_may_depend_on_the_prompt(model, post):
    model.script(lambda prompt: "Now." if "go" in prompt.text else None, fallback=lambda p: p.text)
    for words, left in ("wait", 1), ("go", 0), ("echo", 0):
        post(RESPONSES, input=words)
        assert len(model.unplayed) == left
    assert [call.reply.text for call in model.calls] == ["wait", "Now.", "echo"]


SCHEMA = {"properties": {"title": {"type": "string"}}, "required": ["title"]}
AS_TEXT = {"structure": {"jsonSchema": {"schema": json.dumps(SCHEMA)}}}


@pytest.mark.parametrize(
    ("path", "demand"),
    [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
        (ANTHROPIC, {"messages": [], "output_config": {"format": {"schema": SCHEMA}}}),
        (BEDROCK, {"outputConfig": {"textFormat": AS_TEXT}}),
        (
            GEMINI,
            {
                "contents": [],
                "generationConfig": {
                    "responseMimeType": "application/json",
                    "responseSchema": SCHEMA,
                },
            },
        ),
    ],
)
def test_structured_output_takes_only_json_from_the_script(model, post, path, demand):
    model.script('{"title": "Ours"}', "Kept.")
    for _ in range(2):
        post(path, **demand)
    titles = [json.loads(call.reply.text)["title"] for call in model.calls + model.side_calls]
    assert (titles, model.unplayed) == (["Ours", "example"], [Reply("Kept.")])


@pytest.mark.parametrize("path", [CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK])
def test_a_malformed_request_is_refused(model, post, path):
    assert post(path, messages=[1], input=[1], contents=[1]).status_code == 400
    assert model.calls == []


@pytest.mark.parametrize(
    "members",
    [
        {"stream": True, "stream_options": 1.5},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": 1.5}}},
        {"tools": [{"function": {"name": []}}]},
    ],
)
def test_a_member_of_the_wrong_type_is_refused(model, post, members):
    assert post(CHAT, **{"messages": [HI], **members}).status_code == 400


class Size(Enum):
    SMALL = "small"


class Tree(BaseModel):
    children: list["Tree"]
    parent: "Tree | None"


class Order(BaseModel):
    key: UUID
    kind: Literal["order"]
    size: Size
    code: Annotated[str, Field(min_length=10)]
    count: Annotated[int, Field(gt=7, multiple_of=5)]
    share: Annotated[float, Field(gt=0, lt=1)]
    debt: Annotated[int, Field(lt=0)]
    place: tuple[float, str]
    tags: Annotated[list[str], Field(min_length=2)]
    tree: Tree
    note: str | None


def test_arguments_fit_their_schema():
    order = Order.model_validate_json(
        json.dumps(arguments_for(Order.model_json_schema())), strict=True
    )
    assert order.note
    assert Tree.model_validate(arguments_for(Tree.model_json_schema()))


def test_arguments_for_geminis_schemas_and_for_nonsense():
    members = {"n": {"type": "ARRAY", "items": {"type": "INTEGER"}, "minItems": "2"}}
    assert arguments_for({"type": "OBJECT", "properties": members, "required": ["n"]}) == {
        "n": [1, 1]
    }
    for nonsense in (
        {},
        {"$ref": "#"},
        {"type": 3},
        {"properties": {"a": {"$ref": "#"}}, "required": ["a"]},
    ):
        assert arguments_for(nonsense) == {}

"""Each dialect of the scripted model, as its maker's SDK sees it."""

import base64
import json
import os
from dataclasses import dataclass, field

import anthropic
import boto3
import openai
import pytest
from google import genai
from google.genai import types
from openai.lib.streaming.chat import ChatCompletionStreamState

from agui_check.scripted_model.replies import Call, Reply, Usage
from agui_check.scripted_model.server import DEFAULT_REPLY, serve_model

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
UNICODE = "Cafe\u0301 数据 \U0001f469\u200d\U0001f4bb."


@dataclass
class Heard:
    text: str = ""
    reasoning: str = ""
    signature: str = ""
    calls: list = field(default_factory=list)  # of (id, name, arguments)
    usage: Usage | None = None
    is_cut: bool = False
    again: list = field(default_factory=list)  # the reply and its results, as history


class Chat:
    def __init__(self):
        self.client = openai.OpenAI(_strict_response_validation=True)

    def ask(self, stream, history=()):
        messages = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Hi"}]
        tools = [{"type": "function", "function": {"name": "note", "parameters": SCHEMA}}]
        options = {"model": "gpt-5", "messages": [*messages, *history], "tools": tools}
        if stream:
            state = ChatCompletionStreamState()
            for chunk in self.client.chat.completions.create(
                **options, stream=True, stream_options={"include_usage": True}
            ):
                state.handle_chunk(chunk)
            whole = state.current_completion_snapshot
        else:
            whole = self.client.chat.completions.create(**options)
        message = whole.choices[0].message
        calls = [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ()]
        results = [{"role": "tool", "tool_call_id": c[0], "content": "Done"} for c in calls]
        return Heard(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            "",
            calls,
            Usage(whole.usage.prompt_tokens, whole.usage.completion_tokens),
            whole.choices[0].finish_reason == "length",
            [message.to_dict(), *results],
        )

    def count_and_list(self):
        assert self.client.models.retrieve("gpt-5").id == "gpt-5"
        return 40, [each.id for each in self.client.models.list()]


class Responses(Chat):
    def ask(self, stream, history=()):
        options = {
            "model": "gpt-5",
            "instructions": "Rules",
            "input": [{"role": "user", "content": "Hi"}, *history],
            "tools": [{"type": "function", "name": "note", "parameters": SCHEMA}],
        }
        if stream:
            with self.client.responses.stream(**options) as streamed:
                events = [*streamed]
            whole = events[-1].response
            for item in whole.output:
                [part] = getattr(item, "summary", None) or getattr(item, "content", [None])
                deltas = (e.delta for e in events if hasattr(e, "delta") and e.item_id == item.id)
                assert "".join(deltas) == (part.text if part else item.arguments)
        else:
            whole = self.client.responses.create(**options)
        thoughts = [item for item in whole.output if item.type == "reasoning"]
        calls = [(i.call_id, i.name, i.arguments) for i in whole.output if hasattr(i, "call_id")]
        results = [
            {"type": "function_call_output", "call_id": c[0], "output": "Done"} for c in calls
        ]
        return Heard(
            whole.output_text,
            "".join(item.summary[0].text for item in thoughts),
            "".join(item.encrypted_content for item in thoughts),
            calls,
            Usage(whole.usage.input_tokens, whole.usage.output_tokens),
            whole.status == "incomplete",
            [*(item.to_dict(warnings=False) for item in whole.output), *results],
        )

    def count_and_list(self):
        count = self.client.responses.input_tokens.count(model="gpt-5", input="Hi")
        return count.input_tokens, super().count_and_list()[1]


class Anthropic:
    def __init__(self):
        self.client = anthropic.Anthropic(_strict_response_validation=True)

    def ask(self, stream, history=()):
        options = {
            "model": "claude",
            "max_tokens": 99,
            "system": "Rules",
            "messages": [{"role": "user", "content": "Hi"}, *history],
            "tools": [{"name": "note", "input_schema": SCHEMA}],
        }
        if stream:
            with self.client.messages.stream(**options) as events:
                whole = events.get_final_message()
        else:
            whole = self.client.messages.create(**options)
        blocks = [block.to_dict() for block in whole.content]
        calls = [(b["id"], b["name"], json.dumps(b["input"])) for b in blocks if "input" in b]
        results = [{"type": "tool_result", "tool_use_id": c[0], "content": "Done"} for c in calls]
        return Heard(
            *("".join(b.get(key, "") for b in blocks) for key in ("text", "thinking", "signature")),
            calls,
            Usage(whole.usage.input_tokens, whole.usage.output_tokens),
            whole.stop_reason == "max_tokens",
            [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}],
        )

    def count_and_list(self):
        count = self.client.messages.count_tokens(model="claude", messages=[])
        return count.input_tokens, [each.id for each in self.client.models.list()]


class Gemini:
    model = "gemini-3-flash"

    def __init__(self):
        self.client = genai.Client()

    def ask(self, stream, history=()):
        tool = types.Tool(
            function_declarations=[{"name": "note", "parameters_json_schema": SCHEMA}]
        )
        options = {
            "model": self.model,
            "contents": [types.UserContent("Hi"), *history],
            "config": {"system_instruction": "Rules", "tools": [tool]},
        }
        models = self.client.models
        chunks = (
            [*models.generate_content_stream(**options)]
            if stream
            else [models.generate_content(**options)]
        )
        parts = [part for chunk in chunks for part in chunk.parts]
        calls = [part.function_call for part in parts if part.function_call]
        answers = [{"id": c.id, "name": c.name, "response": {"output": "Done"}} for c in calls]
        usage = chunks[-1].usage_metadata
        return Heard(
            "".join(part.text or "" for part in parts if not part.thought),
            "".join(part.text for part in parts if part.thought),
            base64.b64encode(b"".join(part.thought_signature or b"" for part in parts)).decode(),
            [(call.id or "", call.name, json.dumps(call.args)) for call in calls],
            Usage(
                usage.prompt_token_count, usage.candidates_token_count + usage.thoughts_token_count
            ),
            chunks[-1].candidates[0].finish_reason == "MAX_TOKENS",
            [
                types.Content(role="model", parts=parts),
                types.Content(role="user", parts=[{"function_response": a} for a in answers]),
            ],
        )

    def count_and_list(self):
        count = self.client.models.count_tokens(model=self.model, contents="Hi")
        names = [each.name.removeprefix("models/") for each in self.client.models.list()]
        return count.total_tokens, names


class GeminiWithoutIds(Gemini):
    model = "gemini-2.5-flash"


class Bedrock:
    def __init__(self):
        self.client = boto3.Session().client("bedrock-runtime")

    def ask(self, stream, history=()):
        options = {
            "modelId": "us.anthropic.claude-v1:0",
            "system": [{"text": "Rules"}],
            "messages": [{"role": "user", "content": [{"text": "Hi"}]}, *history],
            "toolConfig": {
                "tools": [{"toolSpec": {"name": "note", "inputSchema": {"json": SCHEMA}}}]
            },
        }
        if stream:
            whole = self._gather(self.client.converse_stream(**options)["stream"])
        else:
            whole = self.client.converse(**options)
        blocks = whole["output"]["message"]["content"]
        thoughts = [
            b["reasoningContent"]["reasoningText"] for b in blocks if "reasoningContent" in b
        ]
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        answers = [{"toolUseId": use["toolUseId"], "content": [{"text": "Done"}]} for use in uses]
        return Heard(
            "".join(block.get("text", "") for block in blocks),
            *("".join(thought[key] for thought in thoughts) for key in ("text", "signature")),
            [(use["toolUseId"], use["name"], json.dumps(use["input"])) for use in uses],
            Usage(whole["usage"]["inputTokens"], whole["usage"]["outputTokens"]),
            whole["stopReason"] == "max_tokens",
            [
                whole["output"]["message"],
                {"role": "user", "content": [{"toolResult": answer} for answer in answers]},
            ],
        )

    def _gather(self, events):
        whole, blocks, start, deltas = {}, [], None, []
        for event in events:
            [(kind, value)] = event.items()
            assert value.get("contentBlockIndex", len(blocks)) == len(blocks)
            if kind == "contentBlockStart":
                start = value["start"]["toolUse"]
            elif kind == "contentBlockDelta":
                deltas.append(value["delta"])
            elif kind != "contentBlockStop":
                whole |= value
            else:
                blocks.append(self._block(start, deltas))
                start, deltas = None, []
        return whole | {"output": {"message": {"role": whole["role"], "content": blocks}}}

    def _block(self, start, deltas):
        if start:
            text = "".join(delta["toolUse"]["input"] for delta in deltas) or "{}"
            return {"toolUse": start | {"input": json.loads(text) if text[-1] == "}" else text}}
        if "text" in deltas[0]:
            return {"text": "".join(delta["text"] for delta in deltas)}
        *words, signature = (delta["reasoningContent"] for delta in deltas)
        thought = {"text": "".join(each["text"] for each in words), **signature}
        return {"reasoningContent": {"reasoningText": thought}}

    def count_and_list(self):
        count = self.client.count_tokens(modelId="claude", input={"converse": {"messages": []}})
        return count["inputTokens"], ["scripted"]  # the runtime has no list


@pytest.fixture(scope="module")
def model():
    with serve_model() as served, pytest.MonkeyPatch.context() as patch:
        for name in [*os.environ]:
            if name.startswith(("AWS_", "ANTHROPIC_", "GOOGLE_")) or name.upper().endswith(
                "_PROXY"
            ):
                patch.delenv(name)
        files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
        for name, value in (served.environment | files).items():
            patch.setenv(name, value)
        yield served


@pytest.fixture(
    scope="module", params=[Chat, Responses, Anthropic, Gemini, GeminiWithoutIds, Bedrock]
)
def sdk(request, model):
    return request.param()


both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def two_calls():
    return [Call("note", {"text": "first é"}), Call("note", {"text": "second"})]


def parsed(calls):
    return [(call_id, name, json.loads(text or "{}")) for call_id, name, text in calls]


@both_ways
@pytest.mark.parametrize(
    "reply",
    [
        Reply(UNICODE, delta_length=1),
        Reply(),
        Reply("Four.", "Two and two."),
        Reply("One moment.", "Hmm.", two_calls()),
        Reply("One moment.", calls=two_calls(), calls_first=True, interleaved=True),
        Reply(calls=[Call("note")]),
    ],
    ids=["unicode", "empty", "reasoning", "calls", "interleaved", "no-arguments"],
)
def test_the_sdk_hears_the_reply(model, sdk, stream, reply):
    model.script(reply)
    heard = sdk.ask(stream)
    [call] = model.calls
    assert (heard.text, heard.reasoning, heard.is_cut) == (reply.text, reply.reasoning, False)
    ids = [each.id for each in call.said.calls]
    assert parsed(heard.calls) == [
        (call_id, each.name, each.arguments or {})
        for call_id, each in zip(ids, reply.calls, strict=True)
    ]
    assert heard.signature == call.said.signature
    assert heard.usage == call.usage == Usage(40, 12)


@both_ways
def test_the_sdks_history_is_read(model, sdk, stream):
    model.script(Reply("Wait.", "Hmm.", two_calls()))
    sdk.ask(stream, sdk.ask(stream).again)
    first, second = model.calls
    prompt = second.prompt
    assert prompt.refusals == []
    assert [(tool.name, tool.schema) for tool in prompt.tools] == [("note", SCHEMA)]
    assert [turn.role for turn in prompt.turns()] == ["system", "user", "assistant", "tool"]
    assert [part.text for part in prompt.parts("text")] == ["Rules", "Hi", "Wait."]
    assert [part.text for part in prompt.parts("reasoning")] == ["Hmm."]
    calls, results = prompt.parts("call"), prompt.parts("result")
    assert [json.loads(part.text) for part in calls] == [call.arguments for call in two_calls()]
    assert [part.id for part in calls] == [part.id for part in results]
    assert prompt.text.count("Done") == len({part.id for part in results}) == 2
    signatures = [part.signature for message in prompt.messages for part in message.parts]
    assert "".join(signatures) == first.said.signature
    assert bool(first.said.signature) == (type(sdk) is not Chat)


@both_ways
def test_tokens_run_out(model, sdk, stream):
    model.script(Reply("So", calls=[Call("note", '{"text": "never fini')], failure="length"))
    heard = sdk.ask(stream)
    assert (heard.text, heard.is_cut) == ("So", True)
    can_cut = isinstance(sdk, Chat) or (stream and not isinstance(sdk, Gemini))
    assert len(heard.calls) == len(model.calls[0].said.calls) == can_cut


@both_ways
@pytest.mark.parametrize("failure", ["http-400", "http-500"])
def test_an_http_error_is_not_retried(model, sdk, stream, failure):
    model.script(Reply(failure=failure))
    with pytest.raises(Exception, match="fails on purpose"):
        sdk.ask(stream)
    assert [call.usage for call in model.calls] == [None]


@pytest.mark.parametrize("calls", [[], [Call("note", '{"text": "never fini')]])
def test_the_connection_drops(model, sdk, calls):
    model.script(Reply("This is never", calls=calls, failure="drop"))
    with pytest.raises(Exception, match=r"(?i)incomplete|prematurely|connection"):
        sdk.ask(True)
    assert len(model.calls) == 1


def test_side_requests_leave_the_script_alone(model, sdk):
    model.reset()
    model.script("Kept.")
    assert sdk.count_and_list() == (40, ["scripted"])
    assert (model.calls, model.unplayed) == ([], [Reply("Kept.")])
    assert [sdk.ask(False).text for _ in range(2)] == ["Kept.", DEFAULT_REPLY.text]

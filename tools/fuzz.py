"""Fuzz readers with atheris: fuzz.py SECONDS [TARGET...], for that long each.

A crash or a hang is saved in build/fuzz.
"""

import asyncio
import base64
import copy
import gzip
import io
import json
import random
import subprocess
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

import atheris

with atheris.instrument_imports(include=["agui_check"]):
    from support.conversations import conversation
    from support.streams import body_of, sse

    import agui_check.engine.view_recorder
    import agui_check.exchange.decompression
    import agui_check.protocol.request
    import agui_check.recordings.embedded_check
    import agui_check.recordings.har_reader
    import agui_check.wire.protobuf  # noqa: F401 (imported late otherwise, so not instrumented)
    from agui_check import Checker, CheckError
    from agui_check.base.secrets import Secrets
    from agui_check.client_model.client import ClientModel
    from agui_check.config.options import Options
    from agui_check.exchange.exchange import Exchange
    from agui_check.mock.playback import Playback
    from agui_check.mock.recorded import conversations_in
    from agui_check.recordings.files import check_recording
    from agui_check.report import github, html, junit, sarif
    from agui_check.report import json as json_report
    from agui_check.results.report import Outcome
    from agui_check.rules import RULES
    from agui_check.scripted_model.arguments import arguments_for
    from agui_check.scripted_model.replies import Call, Reply
    from agui_check.scripted_model.server import ScriptedModel
    from agui_check.wire.proto_writer import frame_of

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "fuzz"
OPTIONS = Options(views=True)
ENCODINGS = "gzip", "deflate", "br", "zstd", "gzip, deflate"
SUFFIXES = "log", "json", "jsonl", "sse", "md", "csv"
ODD_VALUES = [None, True, 0, -1, 1.5, 1e308, 2**64, "", "-", "/", "~", "\ud800", "\0", [], {}, [[]]]


def render(report):
    outcome = Outcome([report], [], False)
    json.loads(json_report.render(outcome).encode())
    json.loads(sarif.render(outcome).encode())
    ElementTree.fromstring(junit.render(outcome))
    text = (str(report) + github.annotations(outcome)).encode()
    if len(text) % 8 == 0:  # the page costs far more than the rest
        html.render(outcome).encode()


def check_recorded(data, name):
    render(check_recording(io.BytesIO(data), name, None, OPTIONS))


def check_body(data, name):
    """As a file, and then whole and in pieces, which must agree."""
    check_recorded(data, name)
    found = []
    for size in len(data) + 1, 1 + len(data) % 61:
        checker = Checker()
        for start in range(0, len(data), size):
            checker.feed_bytes(data[start : start + size])
        found.append([(d.rule, d.event_index, d.line) for d in checker.finish().diagnostics])
    assert found[0] == found[1], found


def check_embedded(data, _):
    check_recorded(data, f"input.{SUFFIXES[len(data) % len(SUFFIXES)]}")


def items_in(data):
    """Of a JSON array that is not empty."""
    try:
        first, *rest = json.loads(data)
    except (ValueError, TypeError):
        raise CheckError("not an input for this target") from None
    return first, rest


def check_exchange(data, _):
    request, events = items_in(data)
    checker = Checker(json.dumps(request), options=OPTIONS)
    for event in events:
        checker.feed(json.dumps(event))
    render(checker.finish())


def check_compressed(data, _):
    exchange = Exchange("", [], b"", OPTIONS, is_agui=True)
    exchange.respond(200, [("content-encoding", ENCODINGS[sum(data[:1]) % len(ENCODINGS)])])
    for start in range(1, len(data), 50):
        exchange.feed(data[start : start + 50])
    exchange.end("closed")
    render(exchange.report)


def hide_secrets(data, _):
    url, _, rest = data.decode(errors="replace").partition("\n")
    header, _, text = rest.partition("\n")
    secrets = Secrets(url, [header.partition(": ")[::2]])
    secrets.learn_response([header.partition(": ")[::2]])
    assert "\n" not in secrets.show(text)
    assert len(secrets.blank(data)) == len(data)


def reduce_events(data, _):
    request, events = items_in(data)
    client = ClientModel(request if isinstance(request, dict) else None)
    for event in events:
        client.feed(json.dumps(event).encode())
    json.dumps([client.history(), client.state, client.pending_calls])


def play_back(data, name):
    (WORK / name).write_bytes(data)
    playback = Playback(conversations_in(str(WORK / name)))
    for _ in range(len(playback) + 1):
        playback.answer({"threadId": "t", "runId": "r", "messages": [{"id": "u", "role": "user"}]})


def calling_every_tool(prompt):
    calls = [Call(tool.name, arguments_for(tool.schema)) for tool in prompt.tools]
    return Reply(prompt.text[:20], "Hmm", calls)


def ask_model(data, _):
    path, bodies = items_in(data)
    model = ScriptedModel()
    model.script(fallback=calling_every_tool)

    async def ask(body):
        async def receive():
            return {"type": "http.request", "body": json.dumps(body).encode()}

        async def send(message):
            assert message.get("status", 200) in (200, 400, 404)

        await model({"type": "http", "method": "POST", "path": str(path)}, receive, send)

    for body in bodies:
        asyncio.run(ask(body))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate_json(data, max_size, seed):
    """Changes to bytes rarely leave JSON whole, so this changes values instead."""
    rng = random.Random(seed)
    try:
        document = json.loads(data)
        everywhere = [*places(document)]
        for _ in range(rng.randint(1, 3)):
            (parent, key), (other, other_key) = rng.choice(everywhere), rng.choice(everywhere)
            move = rng.randrange(6)
            if move == 0:
                parent.pop(key)
            elif move == 1:
                parent[key] = copy.deepcopy(rng.choice(ODD_VALUES))
            elif move == 2 and isinstance(parent[key], str):
                text = parent[key].encode(errors="replace")
                parent[key] = atheris.Mutate(text, len(text) + 16).decode(errors="replace")
            elif move == 3 and isinstance(parent, list):
                parent.insert(rng.randrange(len(parent)), copy.deepcopy(parent[key]))
            elif move == 4 and isinstance(parent, dict):
                parent[str(other_key)] = copy.deepcopy(other[other_key])
            else:
                alike = [place[name] for place, name in everywhere if name == key]
                parent[key] = copy.deepcopy(rng.choice(alike))
    except (ValueError, TypeError, LookupError):  # not JSON, or a place that is gone
        return atheris.Mutate(data, max_size)
    return json.dumps(document).encode()[:max_size]


def request_for(events):
    history = [m for e in events if e["type"] == "MESSAGES_SNAPSHOT" for m in e["messages"]]
    tools = [{"name": "paint", "description": "", "parameters": {}}]
    resume = [{"interruptId": "i", "status": "resolved", "payload": 1}]
    ids = {"threadId": events[0]["threadId"], "runId": events[0]["runId"]}
    return {**ids, "messages": history[:3], "tools": tools, "state": {"a": [1]}, "resume": resume}


def archive_of(events):
    content = {"text": base64.b64encode(sse(*events)).decode(), "encoding": "base64"}
    entry = {
        "request": {
            "method": "POST",
            "url": "http://127.0.0.1/agent?key=value",
            "headers": [{"name": "Authorization", "value": "Bearer token"}],
            "postData": {"text": json.dumps(request_for(events))},
        },
        "response": {
            "status": 200,
            "headers": [{"name": "Content-Type", "value": "text/event-stream"}],
            "content": content if len(events) % 2 else {"text": sse(*events).decode()},
        },
        "_aguiCheck": {"version": 1, "ending": "reset"},
    }
    browsers = {
        "startedDateTime": "2026-03-01T10:00:00.000Z",
        "time": 1.5,
        "request": entry["request"],
        "response": {
            "status": 200,
            "content": {
                "mimeType": "text/event-stream",
                "size": 0,
                "text": "Ã©" * (len(events) % 2),
            },
            "_error": "net::ERR_ABORTED",
        },
        "_eventSourceMessages": [{"data": json.dumps(event)} for event in events[:5]],
    }
    return {"log": {"entries": [entry, browsers] if len(events) % 3 else [browsers]}}


def texts_around(events):
    lines = [*map(json.dumps, events[:8])]
    yield "\n".join(f"12:00:01 \x1b[32mINFO\x1b[0m sent {line} ok" for line in lines)
    yield "\n".join(json.dumps({"level": 30, "time": 1, "msg": f"data: {line}"}) for line in lines)
    yield "\n".join(json.dumps({"level": 30, "time": 1, **event}) for event in events[:8])
    yield json.dumps({"cases": [{"events": events[:4]}, {"body": sse(*events[:3]).decode()}]})
    yield "# A run\n```json\n" + json.dumps(events[:4], indent=2) + "\n```\n"
    yield "id,event\n" + "\n".join('1,"' + line.replace('"', '""') + '"' for line in lines)


def model_requests():
    """Each dialect's path, and a request with a tool that has been called and answered."""
    schema = {
        "type": "object",
        "properties": {
            "a": {"type": "array", "items": {"$ref": "#/$defs/b"}, "minItems": 1},
            "c": {"anyOf": [{"type": "string", "minLength": 2, "format": "date"}, {"enum": [1]}]},
        },
        "required": ["a", "c"],
        "$defs": {"b": {"type": "integer", "minimum": 1, "maximum": 5, "multipleOf": 2}},
    }
    function, called = {"name": "f", "parameters": schema}, {"name": "f", "arguments": "{}"}
    user, text = {"role": "user", "content": "Hi"}, {"text": "Hi"}
    requests = {
        "/v1/chat/completions": {
            "messages": [
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a"}}]},
                {"role": "assistant", "tool_calls": [{"id": "a", "function": called}]},
                {"role": "tool", "tool_call_id": "a", "content": "1"},
            ],
            "tools": [{"type": "function", "function": function}],
            "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
            "stream_options": {"include_usage": True},
        },
        "/v1/responses": {
            "input": [
                user,
                {"type": "function_call", "call_id": "a", **called},
                {"type": "function_call_output", "call_id": "a", "output": "1"},
            ],
            "tools": [{"type": "function", **function}],
            "include": ["reasoning.encrypted_content"],
        },
        "/v1/messages": {
            "system": [{"type": "text", **text}],
            "messages": [
                user,
                {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f"}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]},
            ],
            "tools": [{"name": "f", "input_schema": schema}],
            "thinking": {"type": "enabled"},
        },
        "/v1beta/models/m:streamGenerateContent": {
            "contents": [
                {"role": "model", "parts": [text, {"functionCall": {"name": "f", "args": {}}}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {}}}]},
            ],
            "tools": [{"functionDeclarations": [function]}],
            "generationConfig": {"thinkingConfig": {"includeThoughts": True}},
        },
        "/model/m/converse-stream": {
            "messages": [
                {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "f"}}]},
                {
                    "role": "user",
                    "content": [{"toolResult": {"toolUseId": "a", "content": [text]}}],
                },
            ],
            "toolConfig": {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": schema}}}]},
        },
    }
    for path, body in requests.items():
        yield from ([path, {"model": "m", "stream": stream, **body}] for stream in (True, False))


def patched(events):
    operations = [
        {"op": op, "path": path, "from": source, "value": [1]}
        for op in ("add", "remove", "replace", "move", "copy", "test")
        for path, source in (("/a/0", "/b"), ("/a/-", "/a/1"), ("", "/a"), ("/b/~0", ""))
    ]
    rng, state = random.Random(len(events)), {"a": [1, {"c": 2}], "b": {"~": None}}
    card = {"messageId": "card", "activityType": "plan"}
    return [
        request_for(events),
        events[0],
        {"type": "STATE_SNAPSHOT", "snapshot": state},
        {"type": "ACTIVITY_SNAPSHOT", **card, "content": state},
        *({"type": "STATE_DELTA", "delta": rng.sample(operations, 2)} for _ in range(3)),
        {"type": "ACTIVITY_DELTA", **card, "patch": rng.sample(operations, 2)},
    ]


def seeds(target):
    conversations = [conversation(seed, seed % 2) for seed in range(60)]
    if target == "sse":
        yield from (sse(*events) for events in conversations)
        yield from (body_of(rule.bad, "1.0") for rule in RULES.values())
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + sse(*conversations[0])
        yield b": hello\r\nevent: x\r\nid: 1\r\ndata: {\r\ndata: }\r\n\r\n"
    elif target == "jsonl":
        yield from ("\n".join(map(json.dumps, events)).encode() for events in conversations)
        yield from (json.dumps(events[:6], indent=1).encode() for events in conversations)
    elif target == "protobuf":
        yield from (b"".join(map(frame_of, events)) for events in conversations)
    elif target == "embedded":
        yield from (text.encode() for events in conversations[:8] for text in texts_around(events))
    elif target == "compressed":
        for body in (sse(*events) for events in conversations[:8]):
            yield from (b"\0" + gzip.compress(body), b"\1" + zlib.compress(body))
            yield b"\4" + zlib.compress(gzip.compress(body))
        yield from (b"\2\x0b\x02\x80data:\x03", b"\3\x28\xb5\x2f\xfd\x20\x05\x29\0\0data:")
    elif target == "secrets":
        for header in (
            "Authorization: Basic dTpzZWNyZXQ=",
            "Cookie: a=secret",
            "Set-Cookie: s=12345678",
        ):
            text = (
                '{"apiKey": "s\\/ecret123", "delta": "Bearer secret 12345678 password=hunter22…"}'
            )
            yield f"http://u:secret@app.test/?token=a%20b1234567\n{header}\n{text}".encode()
    elif target == "playback":
        for events in conversations[:10]:
            yield from (sse(*events), json.dumps(archive_of(events)).encode())
            yield from (text.encode() for text in texts_around(events))
    elif target == "dialects":
        yield from (json.dumps(request).encode() for request in model_requests())
    else:
        shapes = {"har": archive_of, "har-bytes": archive_of, "patches": patched}
        shape = shapes.get(target, lambda events: [request_for(events), *events])
        yield from (json.dumps(shape(events)).encode() for events in conversations)


TARGETS = {
    "sse": (check_body, None),
    "jsonl": (check_body, None),
    "protobuf": (check_body, None),
    "har": (check_recorded, mutate_json),
    "schema": (check_exchange, mutate_json),
    "patches": (check_exchange, mutate_json),
    "embedded": (check_embedded, None),
    "har-bytes": (check_recorded, None),
    "compressed": (check_compressed, None),
    "secrets": (hide_secrets, None),
    "client": (reduce_events, mutate_json),
    "playback": (play_back, None),
    "dialects": (ask_model, mutate_json),
}


def fuzz(seconds, target):
    run, mutator = TARGETS[target]
    folder = WORK / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (folder / f"seed-{number}").write_bytes(seed)

    def try_one(data):
        try:
            run(data, "input.pb" if target == "protobuf" else f"input.{target}")
        except CheckError:
            return

    flags = f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={WORK}/{target}-"
    extra = {"custom_mutator": mutator} if mutator else {}
    atheris.Setup([sys.argv[0], *flags, "-max_len=16384", str(folder)], try_one, **extra)
    atheris.Fuzz()


if __name__ == "__main__":
    seconds, *targets = sys.argv[1:]
    if len(targets) == 1:
        fuzz(seconds, *targets)
    else:  # atheris ends the process that it runs in
        commands = ([sys.executable, __file__, seconds, target] for target in targets or TARGETS)
        sys.exit(max(subprocess.call(command) for command in commands))

"""Fuzz one reader with atheris: fuzz.py TARGET SECONDS. A crash is saved in build/fuzz."""

import base64
import copy
import io
import json
import random
import sys
from pathlib import Path
from xml.etree import ElementTree

import atheris

with atheris.instrument_imports(include=["agui_check"]):
    from support.conversations import conversation
    from support.streams import body_of, sse

    import agui_check.engine.view_recorder
    import agui_check.protocol.request
    import agui_check.recordings.har_reader
    import agui_check.wire.protobuf  # noqa: F401 (imported late otherwise, so not instrumented)
    from agui_check import Checker, CheckError
    from agui_check.config.options import Options
    from agui_check.recordings.files import check_recording
    from agui_check.report import github, html, junit, sarif
    from agui_check.report import json as json_report
    from agui_check.results.report import Outcome
    from agui_check.rules import RULES

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "fuzz"
OPTIONS = Options(views=True)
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


def check_exchange(data, _):
    try:
        request, *events = json.loads(data)
    except (ValueError, TypeError):
        return
    checker = Checker(json.dumps(request), options=OPTIONS)
    for event in events:
        checker.feed(json.dumps(event))
    render(checker.finish())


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
    return {"log": {"entries": [entry, entry]}}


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
        from support.witness import Witness

        with Witness() as witness:
            yield from (witness.encode_protobuf(events) for events in conversations)
    else:
        shape = {"har": archive_of, "patches": patched}.get(target, lambda e: [request_for(e), *e])
        yield from (json.dumps(shape(events)).encode() for events in conversations)


TARGETS = {
    "sse": (check_body, None),
    "jsonl": (check_body, None),
    "protobuf": (check_body, None),
    "har": (check_recorded, mutate_json),
    "schema": (check_exchange, mutate_json),
    "patches": (check_exchange, mutate_json),
}


def main():
    target, seconds = sys.argv[1:]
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
    main()

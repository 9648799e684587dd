"""More benchmark inputs, written on demand: shapes.py OUT_DIR NAME"""

import gzip
import json
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import workloads
from workloads import Event, message, new_id, tool_call, words

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def events_of(name: str, scale: float = 1.0) -> Iterator[Event]:
    body, size = BODIES[name]
    return workloads.stream(body, max(1, int(size * scale)), random.Random(f"{name}1"))


def sse(events: Iterable[Event], encode: Callable[[Event], str] = compact) -> Iterator[bytes]:
    return (f"data: {encode(event)}\n\n".encode() for event in events)


def adapter(rng: random.Random) -> Iterator[Event]:
    """Like the captures of agent adapters: short runs, few tokens, and snapshots at the end."""
    history = [{"id": new_id(rng), "role": "user", "content": words(rng, 12)}]
    yield {"type": "STATE_SNAPSHOT", "snapshot": {"items": words(rng, 9).split()}}
    yield from tool_call(rng)
    reply = [*message(rng)]
    yield from (*reply[: rng.randint(3, 20)], reply[-1])
    yield {"type": "CUSTOM", "name": "usage", "value": {"input": 40, "output": 12}}
    history.append({"id": reply[0]["messageId"], "role": "assistant", "content": words(rng, 20)})
    yield {"type": "MESSAGES_SNAPSHOT", "messages": history}


def nodes(rng: random.Random) -> Iterator[Event]:
    """Like the captures of graph frameworks: a step, raw events and the state for each node."""
    said = [{"content": words(rng, 20), "type": "human", "name": None} for _ in range(4)]
    for node in range(4):
        raw = {
            "event": "on_chain_start",
            "data": {"input": {"messages": said}},
            "run_id": new_id(rng),
        }
        yield {"type": "STEP_STARTED", "stepName": f"node-{node}"}
        yield {"type": "RAW", "event": raw}
        yield from ({**event, "rawEvent": raw} for event in tool_call(rng))
        yield {"type": "STATE_SNAPSHOT", "snapshot": {"messages": said}, "rawEvent": raw}
        yield {"type": "STEP_FINISHED", "stepName": f"node-{node}"}


def big_state(rng: random.Random) -> Iterator[Event]:
    rows = [{"id": n, "title": words(rng, 10), "done": False} for n in range(100_000)]
    yield {"type": "STATE_SNAPSHOT", "snapshot": {"rows": rows}}
    for _ in range(20_000):
        path = f"/rows/{rng.randrange(len(rows))}/done"
        yield {"type": "STATE_DELTA", "delta": [{"op": "replace", "path": path, "value": True}]}


def long_thread(rng: random.Random) -> Iterator[Event]:
    history = []
    for _ in range(700):
        history.append({"id": new_id(rng), "role": "user", "content": words(rng, 10)})
        reply = [*message(rng)]
        yield from (*reply[:20], reply[-1])
        history.append(
            {"id": reply[0]["messageId"], "role": "assistant", "content": words(rng, 20)}
        )
        yield {"type": "MESSAGES_SNAPSHOT", "messages": history}


def crowd(rng: random.Random) -> Iterator[Event]:
    """10,000 subagents at once, each with an open call and a chunk stream."""
    tags = [{"subagentRunId": new_id(rng)} for _ in range(10_000)]
    calls = [{"toolCallId": new_id(rng), **tag} for tag in tags]
    yield from ({"type": "SUBAGENT_STARTED", "name": "worker", **tag} for tag in tags)
    yield from ({"type": "TOOL_CALL_START", "toolCallName": "search", **call} for call in calls)
    yield from ({"type": "TEXT_MESSAGE_CHUNK", "messageId": new_id(rng), **tag} for tag in tags)
    yield from ({"type": "TEXT_MESSAGE_CHUNK", "delta": "word", **tag} for tag in tags * 10)
    for call in calls:
        yield {"type": "TOOL_CALL_END", **call}
        yield {"type": "TOOL_CALL_RESULT", "messageId": new_id(rng), "content": "", **call}
    yield from ({"type": "SUBAGENT_FINISHED", **tag} for tag in tags)


def big_event(rng: random.Random) -> Iterator[Event]:
    yield {"type": "CUSTOM", "name": "app.file", "value": rng.randbytes(4_500_000).hex()}


BODIES = workloads.WORKLOADS | {
    "adapter": (adapter, 200_000),
    "nodes": (nodes, 100_000),
    "big-state": (big_state, 1),
    "long-thread": (long_thread, 1),
    "crowd": (crowd, 1),
    "big-event": (big_event, 1),
}


def with_fields(events: Iterable[Event]) -> Iterator[bytes]:
    for number, event in enumerate(events):
        ping = ": keepalive\n\n" if number % 100 == 0 else ""
        yield f"{ping}event: {event['type']}\nid: {number}\ndata: {compact(event)}\n\n".encode()


def snake_case(event: Event) -> Event:
    return {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in event.items()}


def as_har(events: Iterable[Event]) -> Iterator[bytes]:
    """One entry for each run, as a browser would save a long session."""
    yield b'{"log":{"entries":['
    run, comma = [], b""
    for event in events:
        run.append(event)
        if event["type"] == "RUN_FINISHED":
            sent = {"threadId": event["threadId"], "runId": event["runId"], "messages": []}
            request = {
                "method": "POST",
                "url": "http://app.test/",
                "postData": {"text": compact(sent)},
            }
            content = {"mimeType": "text/event-stream", "text": b"".join(sse(run)).decode()}
            yield (
                comma
                + compact(
                    {"request": request, "response": {"status": 200, "content": content}}
                ).encode()
            )
            run, comma = [], b",\n"
    yield b"]}}"


def as_protobuf(events: Iterable[Event]) -> Iterator[bytes]:
    """For events whose fields are all strings."""
    from agui_check.wire.proto_schema import EVENTS, Envelope

    for event in events:
        name = event.pop("type")
        base = {"type": EVENTS[name][0], "timestamp": event.pop("timestamp")}
        data = Envelope(**{name: {"base": base, **event}}).SerializeToString()
        yield len(data).to_bytes(4, "big") + data


def with_one_fault(events: Iterable[Event]) -> Iterator[bytes]:
    listed = [*events]
    ends = [n for n, event in enumerate(listed) if event["type"] == "TOOL_CALL_END"]
    del listed[ends[len(ends) // 2]]
    return sse(listed)


FORMS: dict[str, Callable[[Iterator[Event]], Iterable[bytes]]] = {
    "sse": sse,
    "jsonl": lambda events: (f"{compact(event)}\n".encode() for event in events),
    "unversioned.sse": lambda events: sse(
        {k: v for k, v in e.items() if k != "protocolVersion"} for e in events
    ),
    "crlf.sse": lambda events: (frame.replace(b"\n", b"\r\n") for frame in sse(events)),
    "fields.sse": with_fields,
    "spaced.sse": lambda events: sse(events, json.dumps),
    "snake.sse": lambda events: sse(map(snake_case, events)),
    "sse.gz": lambda events: [gzip.compress(b"".join(sse(events)), 6)],
    "har": as_har,
    "pb": as_protobuf,
    "faulty.sse": with_one_fault,
}

if __name__ == "__main__":
    # A name is WORKLOAD[@SCALE].FORM, such as chat@0,1.sse.
    folder, name = sys.argv[1:]
    stem, _, form = name.partition(".")
    workload, _, scale = stem.partition("@")
    draft = Path(folder, name + ".part")
    with draft.open("wb") as file:
        file.writelines(FORMS[form](events_of(workload, float(scale.replace(",", ".") or 1))))
    draft.rename(Path(folder, name))

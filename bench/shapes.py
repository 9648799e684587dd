"""The benchmark's inputs, written on demand: shapes.py OUT_DIR WORKLOAD[@SCALE].FORM

The scale has a comma for its point, as in chat@0,1.sse.
"""

import base64
import gzip
import json
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import workloads
from short_runs import adapter_run, graph_run, request_of
from workloads import Event, message, new_id, words

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
BROWSER_HEADERS = {
    "accept": "text/event-stream",
    "accept-language": "en-GB,en;q=0.9",
    "cookie": "session=5f0c1d7e9a3b4c62",
    "origin": "http://app.test",
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64)",
}


def events_of(name: str, scale: float = 1.0) -> Iterator[Event]:
    rng = random.Random(f"{name}1")
    if name in RUNS:
        run, count = RUNS[name]
        return chain.from_iterable(run(rng) for _ in range(max(1, int(count * scale))))
    body, size = BODIES[name]
    return workloads.stream(body, max(1, int(size * scale)), rng)


def runs_in(events: Iterable[Event]) -> Iterator[list[Event]]:
    run = []
    for event in events:
        run.append(event)
        if event["type"] in ("RUN_FINISHED", "RUN_ERROR"):
            yield run
            run = []


def sse(events: Iterable[Event]) -> Iterator[bytes]:
    return (f"data: {compact(event)}\n\n".encode() for event in events)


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


RUNS = {"runs": (adapter_run, 20_000), "graph-runs": (graph_run, 1_500)}
BODIES = workloads.WORKLOADS | {"big-state": (big_state, 1), "long-thread": (long_thread, 1)}


def as_log(events: Iterable[Event]) -> Iterator[bytes]:
    """Behind a logger's prefix, with other lines between the runs."""
    for number, run in enumerate(runs_in(events)):
        prefix = f"2026-03-01 10:{number // 60 % 60:02}:{number % 60:02},250 INFO"
        yield f'{prefix} [http] 127.0.0.1:50412 - "POST /agent HTTP/1.1" 200\n'.encode()
        yield from (f"{prefix} [agent] sent {compact(event)}\n".encode() for event in run)


def as_records(events: Iterable[Event]) -> Iterator[bytes]:
    for number, event in enumerate(events):
        yield f"{compact({'level': 'info', 'time': number, 'event': event})}\n".encode()


def as_document(events: Iterable[Event]) -> Iterator[bytes]:
    cases = [{"name": f"case {n}", "events": run} for n, run in enumerate(runs_in(events))]
    yield json.dumps({"cases": cases}, indent=2).encode()


def har_entry(method: str, path: str, content: Event, sent: Event | None = None) -> Event:
    def headers(pairs: dict[str, str]) -> list[Event]:
        return [{"name": name, "value": value} for name, value in pairs.items()]

    request = {
        "method": method,
        "url": f"http://app.test/{path}",
        "headers": headers(BROWSER_HEADERS),
        **({"postData": {"mimeType": "application/json", "text": compact(sent)}} if sent else {}),
    }
    answered = headers({"content-type": content["mimeType"], "cache-control": "no-cache"})
    return {
        "startedDateTime": "2026-03-01T10:00:00.000Z",
        "time": 840.5,
        "request": request,
        "response": {"status": 200, "headers": answered, "content": content},
        "timings": {"blocked": 1.2, "send": 0.1, "wait": 300.0, "receive": 539.2},
    }


def as_har(events: Iterable[Event], bundle_bytes: int = 300_000) -> Iterator[bytes]:
    """As a browser saves it: the page's script, then each run beside an image."""
    line = 'function f(a){return a+"\\n"}\n'
    script = {"mimeType": "text/javascript", "text": line * (bundle_bytes // len(line))}
    pixels = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    image = har_entry(
        "GET", "a.png", {"mimeType": "image/png", "text": pixels, "encoding": "base64"}
    )
    yield b'{"log": {"version": "1.2", "entries": [\n'
    yield json.dumps(har_entry("GET", "app.js", script), indent=2).encode()
    for run in runs_in(events):
        content = {"mimeType": "text/event-stream", "text": b"".join(sse(run)).decode()}
        for entry in image, har_entry("POST", "agent", content, request_for(run)):
            yield b",\n" + json.dumps(entry, indent=2).encode()
    yield b"]}}"


def request_for(run: list[Event]) -> Event:
    said = [event["messages"][0] for event in run if event["type"] == "MESSAGES_SNAPSHOT"]
    ids = {key: run[0][key] for key in ("threadId", "runId")}
    messages = said[:1] or [{"id": "user-1", "role": "user", "content": "Hello"}]
    return run[0].get("input") or request_of(ids, messages)


def as_exchanges(events: Iterable[Event]) -> Iterator[bytes]:
    """A line for each run, with its request and its events' JSON, for `interfaces.py`."""
    for run in runs_in(events):
        yield f"{compact([compact(request_for(run)), [*map(compact, run)]])}\n".encode()


def as_protobuf(events: Iterable[Event]) -> Iterator[bytes]:
    from agui_check.wire.proto_writer import frame_of

    return map(frame_of, events)


def with_one_fault(events: Iterable[Event]) -> Iterator[bytes]:
    listed = [*events]
    ends = [n for n, event in enumerate(listed) if event["type"] == "TOOL_CALL_END"]
    del listed[ends[len(ends) // 2]]
    return sse(listed)


FORMS: dict[str, Callable[[Iterator[Event]], Iterable[bytes]]] = {
    "sse": sse,
    "jsonl": lambda events: (f"{compact(event)}\n".encode() for event in events),
    "sse.gz": lambda events: [gzip.compress(b"".join(sse(events)), 6)],
    "pb": as_protobuf,
    "log": as_log,
    "records.log": as_records,
    "json": as_document,
    "har": as_har,
    "bundle.har": lambda events: as_har(events, 60_000_000),
    "exchanges": as_exchanges,
    "faulty.sse": with_one_fault,
}


def write(folder: Path, name: str) -> None:
    stem, _, form = name.partition(".")
    workload, _, scale = stem.partition("@")
    events = events_of(workload, float(scale.replace(",", ".") or 1))
    draft = folder / f"{name}.part"
    if form == "folder":
        draft.mkdir(exist_ok=True)
        for number, run in enumerate(runs_in(events)):
            (draft / f"{number}.sse").write_bytes(b"".join(sse(run)))
    else:
        with draft.open("wb") as file:
            file.writelines(FORMS[form](events))
    draft.rename(folder / name)


if __name__ == "__main__":
    write(Path(sys.argv[1]), sys.argv[2])

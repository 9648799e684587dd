"""The ways in which large inputs are read give what the plain ways give."""

import base64
import gzip
import json
import random
import tracemalloc

import pytest
from support.conversations import conversation
from support.streams import finished, sse, started

from agui_check import check
from agui_check.config.options import Options
from agui_check.recordings import har_entries, har_reader
from agui_check.recordings.chunks import Chunks
from agui_check.wire import protobuf
from agui_check.wire.frames import Batch
from agui_check.wire.proto_columns import alike_to_json
from agui_check.wire.proto_writer import frame_of, with_length


def delta(text, **more):
    return {"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": text, **more}


def parsed(frames):
    parts = protobuf.ProtobufParser().feed(b"".join(frames))
    return [each for p in parts for each in (p.frames if isinstance(p, Batch) else [p.message])]


def test_protobuf_events_of_one_type_are_converted_together():
    events = [delta(text, timestamp=n) for n, text in enumerate(["a", '"é\n', "🙂" * 99])]
    assert [*map(json.loads, alike_to_json([frame_of(e)[4:] for e in events]))] == events


def test_a_doubled_protobuf_field_does_not_fill_in_for_a_missing_one():
    def content(*deltas):
        fields = b"\x0a\x02\x08\x01\x12\x01m" + b"".join(b"\x1a\x01" + text for text in deltas)
        return with_length(bytes([0x12, len(fields)]) + fields)

    frames = parsed([content(b"a")] * 20 + [content(b"b", b"c"), content()])
    assert [json.loads(frame)["delta"] for frame in frames[-3:]] == ["a", "c", ""]


@pytest.mark.parametrize("seed", range(10))
def test_protobuf_frames_read_the_same_together_as_alone(seed, monkeypatch):
    monkeypatch.setattr(protobuf, "_FEWEST_ALIKE", 2)
    rng, whole = random.Random(seed), [*map(frame_of, conversation(seed, seed % 2))]
    for _ in range(30):
        frames = whole * 2
        damaged = bytearray(frames[at := rng.randrange(len(frames))])
        damaged[rng.randrange(4, len(damaged))] = rng.choice([0, 1, 0x10, 0x12, 0x1A, 0xFF])
        frames[at] = bytes(damaged)
        assert parsed(frames) == [each for frame in frames for each in parsed([frame])]


def archive(*contents):
    request = {"method": "POST", "url": "http://app.test/"}
    entries = [{"request": request, "response": {"status": 200, "content": c}} for c in contents]
    return json.dumps({"log": {"entries": entries}}).encode()


def stream(text):
    body = sse(started(), {"type": "RAW", "event": text}, finished()).decode()
    return {"mimeType": "text/event-stream; charset=utf-8", "text": body}


@pytest.mark.parametrize("kind", ["text/javascript", "application/json", "application/pdf"])
def test_a_hars_long_foreign_body_is_never_held(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(har_entries, "_WINDOW", 4096)
    text = json.dumps({"rows": ['é\\"'] * 400_000})
    content = {"mimeType": kind, "text": text}
    if "pdf" in kind:
        content |= {"text": base64.b64encode(text.encode()).decode(), "encoding": "base64"}
    (path := tmp_path / "a.har").write_bytes(gzip.compress(archive(content, stream("")), 1))
    check(path)  # for the imports
    tracemalloc.start()
    count = check(path).event_count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3
    assert peak < len(text) / 2


def test_a_browsers_secret_is_hidden_in_each_exchange_that_sends_it(tmp_path):
    keys = "first-key-0123456789", "first-key-0123456789", "other-key-9876543210"
    bodies = (sse(started(), delta("a", messageId=key), finished()).decode() for key in keys)
    log = json.loads(archive(*({"mimeType": "text/event-stream", "text": b} for b in bodies)))
    for entry, key in zip(log["log"]["entries"], keys, strict=True):
        entry["request"]["headers"] = [{"name": "X-Api-Key", "value": key}]
    (path := tmp_path / "a.har").write_text(json.dumps(log))
    messages = [finding.message for finding in check(path).diagnostics]
    assert sum("[redacted]" in message for message in messages) == 3
    assert not any(key in message for message in messages for key in keys)


@pytest.mark.parametrize("shift", range(16))
def test_a_hars_long_stream_is_whole_wherever_it_is_set_aside(tmp_path, monkeypatch, shift):
    monkeypatch.setattr(har_entries, "_WINDOW", 4096)
    long = stream("x" * shift + '\\"é' * 40_000)
    (path := tmp_path / "a.har").write_bytes(archive(long, stream("y" * 400_000), long))
    report = check(path)
    assert (report.ok, report.event_count) == (True, 9)


@pytest.mark.parametrize("form", ["escaped", "raw", "windows-1252", "base64", "base64 in lines"])
def test_a_hars_long_stream_comes_back_byte_for_byte_in_parts(monkeypatch, form):
    monkeypatch.setattr(har_entries, "_WINDOW", 4099)
    events = started(), *[{"type": "RAW", "event": 'é🙂\\n"' * 9}] * 3000, finished()
    body = "".join(f"data: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events).encode()
    content = {"mimeType": "text/event-stream", "text": body.decode()}
    if form == "windows-1252":
        content["text"] = body.decode("cp1252")
    elif "base64" in form:
        encode = base64.b64encode if form == "base64" else base64.encodebytes
        content |= {"text": encode(body).decode(), "encoding": "base64"}
    data = json.dumps(json.loads(archive(content)), ensure_ascii=form != "raw").encode()

    def read(*, whole):
        chunks = Chunks(data[at : at + 1000] for at in range(0, len(data), 1000))
        ((saved, exchange),) = har_reader.exchanges_in(chunks, Options(), whole=whole)
        assert (exchange.report.ok, exchange.report.event_count) == (True, len(events))
        return saved.body

    assert read(whole=True) == body
    assert len(read(whole=False)) < 5000

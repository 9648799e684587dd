import gc
import gzip
import io
import json
from itertools import chain, repeat

import pytest
from support.mutations import mutant
from support.servers import cli
from support.streams import in_run, sse

from agui_check import CheckError, check
from agui_check.base import limits
from agui_check.config.options import Options
from agui_check.engine import checker
from agui_check.recordings import chunks, har_entries
from agui_check.recordings.files import check_recording
from agui_check.rules.examples import event, finished, request, started
from agui_check.schema import patch

START = sse(started())
RAW = b'data: {"type":"RAW","event":'


class Endless(io.RawIOBase):
    def __init__(self, start, piece):
        self._pieces = chain([start], repeat(piece))

    def readable(self):
        return True

    def read1(self, _):
        return next(self._pieces)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "EVENT_BYTES", 2**20)
    monkeypatch.setattr(checker, "BARREN_BYTES", 2**21)
    monkeypatch.setattr(chunks, "GZIP_BYTES", 2**20)
    monkeypatch.setattr(har_entries, "BARREN_BYTES", 2**20)


@pytest.mark.parametrize(
    ("start", "piece", "cause"),
    [
        (START + RAW + b'"', b"x" * 9999, "on line 3 is longer than the limit"),
        (b'{"type":"RAW","event":"', b"x" * 9999, "longer than the limit"),
        (START + RAW + b"[\n", b"data: 1000000,\n" * 999, "limit"),
        (b'[{"type":"RAW","event":[', b'"x",' * 999, "longer than the limit"),
        (START, b"\n" * 9999, "no event in"),
        (START, b": keepalive\n\n" * 999, "no event in"),
        (gzip.compress(START), gzip.compress((RAW + b"1}\n\n") * 10**5), "expands more than"),
        (b'{"log":', b" " * 9999, "white space"),
    ],
    ids=["line", "jsonl", "data-lines", "array", "blanks", "keepalives", "gzip", "har"],
)
def test_input_without_end_is_refused(small_limits, start, piece, cause):
    with pytest.raises(CheckError, match=cause):
        check_recording(Endless(start, piece), "stdin", None, Options())


def test_an_event_may_have_64_mib_and_no_more():
    def stream(size):
        filler = b"x" * (size - len(b'{"type":"RAW","event":""}'))
        return in_run(RAW + b'"' + filler + b'"}\n\n')

    assert set(check(stream(64 * 2**20)).counts) == set(check(stream(11 * 2**20)).counts)
    with pytest.raises(CheckError, match="64 MiB"):
        check(stream(64 * 2**20 + 100))


def nested_everywhere(depth):
    value = "[" * depth + "]" * depth
    operations = [
        {"op": "test", "path": "/a", "value": "@"},
        {"op": "copy", "from": "/a", "path": "/b"},
        {"op": "add", "path": "/b" + "/0" * (depth - 1) + "/-", "value": 1},
    ]
    call = {"toolCallId": "c"}
    body = in_run(
        event("STATE_SNAPSHOT", snapshot={"a": "@"}),
        event("STATE_DELTA", delta=operations),
        event("ACTIVITY_SNAPSHOT", messageId="m", activityType="plan", content={"a": "@"}),
        event("CUSTOM", name="app.deep", value="@", rawEvent="@", metadata={"a": "@"}),
        event("TOOL_CALL_START", **call, toolCallName="deep"),
        event("TOOL_CALL_ARGS", **call, delta=f'{{"a":{value}}}'),
        event("TOOL_CALL_END", **call),
    )
    return body.replace(b'"@"', value.encode())


def test_nesting_500_deep_is_checked_and_shown(tmp_path):
    page = tmp_path / "report.html"
    result = cli("-", "--json", "--html-file", page, stdin=nested_everywhere(500))
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["summary"]["errors"] == 0
    assert page.stat().st_size


@pytest.mark.parametrize("depth", [990, 3000, 20_000])
def test_deeper_nesting_is_checked_or_refused_in_one_line(depth, tmp_path):
    result = cli("-", "--html-file", tmp_path / "report.html", stdin=nested_everywhere(depth))
    if result.returncode:
        (line,) = result.stderr.decode().splitlines()
        assert (result.returncode, "nested too deeply" in line) == (2, True)


def test_state_cannot_grow_without_bound_by_copying():
    copies = [
        event("STATE_DELTA", delta=[{"op": "copy", "from": "", "path": f"/{number}"}])
        for number in range(64)
    ]
    snapshot = event("STATE_SNAPSHOT", snapshot={"a": {}})
    assert check(in_run(snapshot, *copies[:12])).ok
    with pytest.raises(CheckError, match="the state holds as many"):
        check(in_run(snapshot, *copies))


def test_copying_the_same_value_again_and_again_has_an_end(monkeypatch):
    monkeypatch.setattr(patch, "COPIED_VALUES", 3000)
    monkeypatch.setattr(patch, "COPIED_VALUES_IN_ALL", 30_000)
    snapshot = event("STATE_SNAPSHOT", snapshot={"a": [0] * 500})
    copy = event("STATE_DELTA", delta=[{"op": "copy", "from": "/a", "path": "/b"}])
    assert check(in_run(snapshot, *[copy] * 50)).ok
    with pytest.raises(CheckError, match="in all"):
        check(in_run(snapshot, *[copy] * 70))


def objects(depth):
    return '{"a":' * depth + '"private"' + "}" * depth


def test_nesting_500_deep_in_protobuf(witness):
    snapshot = event("STATE_SNAPSHOT", snapshot=json.loads(objects(499)))
    test = event("STATE_DELTA", delta=[{"op": "test", "path": "/a" * 499, "value": "private"}])
    failing = event("STATE_DELTA", delta=[{"op": "remove", "path": "/a" * 498 + "/b"}])
    assert check(witness.encode_protobuf([started(), snapshot, test, finished()])).ok
    report = check(witness.encode_protobuf([started(), snapshot, failing, finished()]))
    assert "AGUI302" in report.counts


def test_nesting_500_deep_in_a_request_for_workers(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(request(state="@")).replace('"@"', objects(499)))
    (tmp_path / "a.sse").write_bytes(in_run())
    (tmp_path / "b.sse").write_bytes(in_run())
    assert cli("a.sse", "b.sse", "--input", "in.json", "--jobs", 2, cwd=tmp_path).returncode == 0


def test_nesting_500_deep_is_redacted(tmp_path):
    body = in_run(event("STATE_SNAPSHOT", timestamp="x", snapshot="@"))
    (tmp_path / "a.sse").write_bytes(body.replace(b'"@"', objects(499).encode()))
    done = cli("shrink", "a.sse", "--rule", "AGUI504", "--redact", cwd=tmp_path)
    assert (done.returncode, "STATE_SNAPSHOT" in done.out, "private" in done.out) == (0, 1, 0)


def test_a_finished_check_leaves_nothing_in_memory():
    def survivors():
        for seed in range(200):
            check(sse(*mutant(seed)), views=True)
        gc.collect()
        return len(gc.get_objects())

    first = survivors()
    assert survivors() - first < 200

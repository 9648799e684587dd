import json

import pytest
from support.conversations import conversation
from support.mutations import mutant
from support.servers import cli
from support.streams import in_run, sse

from agui_check import check
from agui_check.config.options import Options
from agui_check.rules.examples import call, event, message, request, result, text
from agui_check.shrinking.redact import Redaction
from agui_check.shrinking.reproduction import StreamReproduction
from agui_check.shrinking.search import Search

NOISE = [step for n in range(20) for step in message(f"n{n}")]


def errors_of(body):
    return {rule_id for rule_id, counts in check(body).counts.items() if counts.errors}


def shrink(tmp_path, body, rule_id, *options, name="a.sse"):
    (tmp_path / name).write_bytes(body)
    return cli("shrink", name, "--rule", rule_id, *options, cwd=tmp_path)


def test_a_fault_in_the_middle_of_a_long_stream(tmp_path):
    steps = [step for n in range(33_333) for step in message(f"m{n}")]
    done = shrink(tmp_path, in_run(*steps[:50_001], *call()[:2], *steps[50_001:]), "AGUI203")
    assert (check(done.stdout).event_count, errors_of(done.stdout)) == (3, {"AGUI203"})
    assert "kept 3 of 100,003 events" in done.err


def test_any_mutant_shrinks_to_a_few_events_with_no_new_error():
    sizes = []
    for seed in range(150):
        body = sse(*mutant(seed))
        for rule_id in sorted(errors_of(body))[:2]:
            reproduction = StreamReproduction(body, None, Options(), rule_id, is_sse=True)
            search = Search(reproduction)
            search.shrink()
            small = b"".join(piece.wire for piece in Redaction(reproduction, search.pieces).pieces)
            assert {rule_id} <= errors_of(small) <= errors_of(body), seed
            sizes.append(len(search.pieces))
    assert (len(sizes) > 100, max(sizes) <= 10) == (True, True)


@pytest.mark.parametrize(
    ("fault", "rule_id"),
    [
        (['data: {"type":"RAW","event":1}\n', event("RAW", event=2)], "AGUI501"),
        (['data: {"type":"RAW","event":1}\r\n\r\n'], "AGUI512"),
        (["data: [DONE]\n\n"], "AGUI502"),
    ],
)
def test_framing_faults_survive(tmp_path, fault, rule_id):
    report = check(shrink(tmp_path, in_run(*NOISE, *fault, ": noise\n\n"), rule_id).stdout)
    assert (rule_id in report.counts, report.event_count <= 4) == (True, True)


@pytest.mark.parametrize(
    ("fault", "rule_id"),
    [
        ([*message(), text("CONTENT", delta="secret", metadata={"name": "secret"})], "AGUI101"),
        ([*call("{'q': 'secret'}"), result()], "AGUI204"),
        (
            [
                event("STATE_SNAPSHOT", snapshot={"id": "secret", "rows": ["secret"]}),
                event(
                    "STATE_DELTA",
                    delta=[{"op": "add", "path": "/rows/5", "value": {"name": "secret"}}],
                ),
            ],
            "AGUI302",
        ),
        (
            [
                event(
                    "MESSAGES_SNAPSHOT",
                    messages=[{"id": "u", "role": "user", "content": "secret"}] * 2,
                )
            ],
            "AGUI108",
        ),
        (["data: {'type': 'RAW', 'event': 'secret'}\n\n"], "AGUI502"),
        (['data: {"type":"RAW","event":["secret",NaN]}\n\n'], "AGUI502"),
        (['data: data: {"type":"RAW","event":"secret"}\n\n'], "AGUI501"),
        ([event("TOOL_CALL_ARGS", toolCallId="c", delta={"name": "secret"})], "AGUI504"),
        ([event("STATE_DELTA", delta={"status": "secret"})], "AGUI303"),
        (['data: {"type":"RAW","event":"he said "secret" ok"}\n\n'], "AGUI502"),
        ([': secret\r\ndata: {"type":"RAW","event":1}\r\n\r\n'], "AGUI512"),
        ([": secret\n", '{"type":"RAW","event":"secret"}\n\n'], "AGUI501"),
    ],
)
def test_redact(tmp_path, fault, rule_id):
    done = shrink(tmp_path, in_run(*NOISE, *fault), rule_id, "--redact")
    assert (rule_id in check(done.stdout).counts, "secret" in done.out) == (True, False)


def test_other_formats_the_request_and_the_output_file(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(request(threadId="other")))
    body = json.dumps(conversation(1), indent=1).encode()
    done = shrink(tmp_path, body, "AGUI012", "--input", "in.json", "-o", "out.jsonl", name="a.json")
    assert "needs the request" in done.err
    assert len([*map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())]) == 2


def test_refusals(tmp_path):
    assert "is not among its findings" in shrink(tmp_path, in_run(), "AGUI203").err
    assert "would overwrite an input" in shrink(tmp_path, in_run(), "AGUI902", "-o", "a.sse").err


def test_a_patch_keeps_failing_for_the_same_reason(tmp_path):
    patches = [[{"op": "add", "path": "/a", "value": {}}], [{"op": "remove", "path": "/a/b"}]]
    body = in_run(
        event("STATE_SNAPSHOT", snapshot={}), *(event("STATE_DELTA", delta=p) for p in patches)
    )
    assert "'/a/b' does not exist" in str(check(shrink(tmp_path, body, "AGUI302").stdout))

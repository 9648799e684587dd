import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.streams import findings, frame, in_run, rules_of

from agui_check import Checker, check
from agui_check.rules import RULES
from agui_check.rules.examples import finished, started, text

EVENTS = [started(protocolVersion="1.0"), text("END"), finished()]
LINES = [json.dumps(sent) for sent in EVENTS]
RUN_ERROR_FRAME = RULES["AGUI514"].good.steps[0]


def laid_out(template):
    return "".join(template.replace("@", line) for line in LINES)


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (laid_out("data: @\n\n"), 3),
        (laid_out("data:@\n\n"), 3),
        (laid_out("data: @\n\n").rstrip(), 3),
        ("\ufeff\n\n" + laid_out("data: @\n\n\n"), 6),
        (laid_out("event: e\nid: 1\ndata: @\n\n"), 7),
        (laid_out(": ping\n\nunknown: field\ndata: @\nretry: 5\n\n"), 10),
        (laid_out("data: @\n\n").replace(", ", ",\ndata: "), 6),
        (laid_out("@\n"), 2),
        (laid_out("@\r\n \r\n"), 3),
        ("\ufeff" + laid_out("@\n").rstrip(), 2),
        (json.dumps(EVENTS), 1),
        (json.dumps(EVENTS, indent=2), 8),
        ("\n".join(json.dumps(sent, indent=2) for sent in EVENTS), 7),
    ],
    ids=range(13),
)
def test_every_layout_gives_the_finding_at_its_real_line(body, line):
    (found,) = findings(body)
    assert (found.rule, found.event_index, found.line) == ("AGUI102", 1, line)


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (laid_out("data: @\n"), "501 102"),
        (laid_out("data: @\n \n"), "501 102"),
        (laid_out("data: @\r\r"), "512 102"),
        (laid_out("data: @\n\n").replace(", ", ",\n", 1), "501 102"),
        (laid_out("data: @\n\n").replace("\ndata", "\nData", 1), "501 102"),
        (laid_out("data: @\n\n")[:-9], "102 501 003"),
        (laid_out("@\n")[:-9], "102 502 003"),
        ("# a title\n" + laid_out("@\n"), "502 102"),
        (f"```json\n{json.dumps(EVENTS, indent=1)}\n```\n", "502 102 502"),
        ("oops\n".join([LINES[0][:-1] + "\n", LINES[2] + "\n"]), "502"),
    ],
    ids=range(10),
)
def test_broken_framing_is_reported_and_read_through(body, rules):
    assert rules_of(body) == [f"AGUI{number}" for number in rules.split()]


def test_crlf_is_only_a_warning_in_a_file(tmp_path):
    path = tmp_path / "run.sse"
    path.write_bytes(in_run().replace(b"\n", b"\r\n"))
    assert [found.severity for found in findings(path)] == ["warning"]
    assert [found.severity for found in findings(path.read_bytes())] == ["error"]


def test_json_lines_in_a_file_named_sse_lack_their_prefix(tmp_path):
    path = tmp_path / "run.sse"
    path.write_text(laid_out("@\n\n"))
    assert set(rules_of(path)) == {"AGUI501", "AGUI102"}


@pytest.mark.parametrize(
    ("body", "what"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b"<!doctype html><title>502 Bad Gateway</title>", "HTML page titled '502 Bad Gateway'"),
        (b'{"detail":"Not Found"}', "JSON error body"),
        (b'{\n  "error": {"type": "auth"}\n}\n', "JSON error body"),
        (b'{"threadId":"t","messages":[]}', "--input"),
        (b"Internal Server Error", "plain text: 'Internal Server Error'"),
        (b": ping\n\n", "no `data:` line"),
        (b"%PDF-1.7", "a PDF"),
        (b"[]", "[]"),
    ],
)
def test_says_what_a_body_without_events_is(body, what):
    (found,) = findings(body)
    assert (found.rule, what in found.message) == ("AGUI009", True)


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (RUN_ERROR_FRAME + RUN_ERROR_FRAME[:-2], ["AGUI003"]),
        (RUN_ERROR_FRAME + b"\x00\x00\x00\x00", ["AGUI514"]),
        (RUN_ERROR_FRAME + b"\xff\x00\x00\x00 and so on", ["AGUI514"]),
        (RUN_ERROR_FRAME.replace(b"\x08\r", b"\x08\x01"), ["AGUI514"]),
        (RUN_ERROR_FRAME + b"\x00\x00\x00\x03\xa2\x06\x00", ["AGUI503"]),
        (RUN_ERROR_FRAME.replace(b"down", b"d\xffwn"), ["AGUI513"]),
    ],
    ids=range(6),
)
def test_protobuf_faults(body, rules):
    assert rules_of(body) == rules


SCRAPS = [*map(frame, EVENTS), *(line.encode() for line in LINES), RUN_ERROR_FRAME]
SCRAPS += [b"\n", b"\n\n", b"\r", b"\r\n", b"data: ", b"data:", b": c", b"id: 1", b"\xef\xbb\xbf"]
SCRAPS += [b"{", b"}", b"[", b"]", b",", b'"', b" ", b"1", b"e", b"\xf0\x9f", b"\x00"]


@given(st.lists(st.sampled_from(SCRAPS), max_size=14), st.integers(1, 40))
def test_any_bytes_give_one_report_however_they_are_cut(scraps, size):
    body = b"".join(scraps)
    checker = Checker()
    for start in range(0, len(body), size):
        checker.feed_bytes(body[start : start + size])
    assert checker.finish() == check(body)

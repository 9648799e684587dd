"""Events inside other text give the findings of the clean file."""

import csv
import gzip
import io
import json

import pytest
from support.servers import cli
from support.streams import findings, rules_of, sse

from agui_check import CheckError, check
from agui_check.recordings.folders import is_recording
from agui_check.rules.examples import finished, request, started

QUOTED = {"type": "RUN_STARTED", "threadId": "inner", "runId": "inner"}
GOOD = [
    started(protocolVersion="1.0"),
    {"event": QUOTED, "type": "RAW"},
    {"type": "TEXT_MESSAGE_START", "messageId": "m", "role": "assistant"},
    {"type": "TEXT_MESSAGE_CONTENT", "messageId": "m", "delta": f"é'}}\n{json.dumps(QUOTED)}"},
    {"type": "CUSTOM", "name": "a.b", "value": [[1, 2], "", {"list": [QUOTED]}, None]},
    {"type": "TEXT_MESSAGE_END", "messageId": "m"},
    finished(),
]
ASKED = json.dumps(request(messages=[{"id": "u", "role": "user", "content": json.dumps(QUOTED)}]))
METER = "\r100   652    0   480  100   172   300k   107k --:--:-- --:--:-- --:--:--  636k"
BAR = "\r" + "#" * 72 + " 100.0%"


def each(form):
    return lambda texts: "".join(form.replace("@", text) + "\n" for text in texts)


def wrapped(wrap):
    return lambda texts: "".join(json.dumps(wrap(text)) + "\n" for text in texts)


def pretty(texts):
    def indented(text):
        try:
            return json.dumps(json.loads(text), indent=2)
        except ValueError:
            return text

    return [*map(indented, texts)]


def prefixed(form, text):
    return "".join(form.format(n * 7) + line + "\n" for n, line in enumerate(text.splitlines()))


def table(texts, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([("time", "data", "n"), *((1, t, "") for t in texts)])
    return out.getvalue()


frames = each("data: @\n")
FORMS = {
    "timestamp": each("2027-01-02 12:00:01,123 INFO @"),
    "suffix": each("@\t12:00:01.123"),
    "colours": each("\x1b[32mINFO\x1b[0m \x1b[1m@\x1b[0m"),
    "only colours": each("\x1b[1m@\x1b[0m"),
    "pretty colours": lambda t: each("\x1b[1m@\x1b[0m")(pretty(t)),
    "word of SSE": each("event: @"),
    "braces": each('[main] {worker} {"pid": 1} "x [1] @ {done}'),
    "log later": lambda t: each("@")(t[:1]) + "INFO: hello\n" + each("@")(t[1:]),
    "records": lambda t: each(
        '{"level":"info","type":"access"}\n{"level":30,"time":1,"type":"A_B"}\n@'
    )(t),
    "requests": lambda t: f"got {ASKED}\n" + each(f"got @\ngot {ASKED}")(t),
    "markdown": lambda t: "# Bug\nSee [it](x):\n```json\n" + each("@")(pretty(t)) + "```\nThanks",
    "console": lambda t: each("app.js:12 event @")(pretty(t)),
    "every line": lambda t: prefixed("web-1 | [12:00:{}] ", each("Event: @")(pretty(t))),
    "quote": lambda t: prefixed("> ", frames(t)),
    "pretty quote": lambda t: prefixed("> ", each("@")(pretty(t))),
    "table": each("| 1 | `@` |"),
    "string": wrapped(lambda text: {"log": text + "\n", "stream": "stdout"}),
    "pretty strings": lambda t: wrapped(lambda line: {"log": line + "\n"})(
        each("@")(pretty(t)).splitlines()
    ),
    "split strings": lambda t: wrapped(lambda piece: {"log": piece})(
        [t[0] + "\n", *(piece for x in t[1:] for piece in (x[:20], x[20:30], x[30:] + "\n"))]
    ),
    "string in string": wrapped(lambda text: {"log": json.dumps({"msg": f"sent {text}"})}),
    "object": each('{"type":"event","at":[1],"event":@}'),
    "shared key": each('{"data":{"user":1}}\n{"data":@}'),
    "body": lambda t: json.dumps({"status": 200, "body": frames(t)}),
    "logfmt": lambda t: each("level=info msg=@ n=1")(map(json.dumps, t)),
    "bytes": lambda t: each("DEBUG @")(repr(f"data: {text}\n\n".encode()) for text in t),
    "printed string": lambda t: each("[info] emit payload=@ n=1")(map(repr, t)),
    "single quotes": each("sent '@'"),
    "request ids": lambda t: "".join(f"[{0xABCD + n * 4097:x}] {x}\n" for n, x in enumerate(t)),
    "prose": lambda t: 'After `{"type":"RUN_STARTED"}` it hangs:\n' + frames(t),
    "csv": table,
    "pretty csv": lambda t: table(pretty(t)),
    "tsv": lambda t: table(t, delimiter="\t"),
    "meter": lambda t: "  % Total\n" + each("data: @\n")(x[:9] + METER + x[9:] for x in t),
    "last meter": lambda t: "  % Total\n" + frames(x[:9] + METER + "\n" + x[9:] for x in t),
    "bar": lambda t: each(BAR + "data: @\n")(x[:5] + BAR + x[5:] for x in t) + BAR + "\n",
    "document": lambda t: '{"name": "a",\n"events": [\n' + ",\n".join(t) + "\n]}",
    "batches": lambda t: each('{"batch":[@]}')(t),
}


def saved(tmp_path, text, name="saved.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def texts_of(events):
    return [e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "events",
    [
        GOOD,
        GOOD[:5] + GOOD[6:],
        GOOD[2:],
        GOOD[:-1],
        [*GOOD[:3], {"type": "NO_SUCH_TYPE"}, *GOOD[3:]],
        [*GOOD[:3], {"messageId": "m", "delta": "x"}, *GOOD[3:]],
        [*GOOD[:3], '{"type": "CUSTOM", "name": "a.b", "value": NaN}', *GOOD[3:]],
        [*GOOD[:3], {"error": "boom"}, *GOOD[3:]],
    ],
    ids=["good", "unclosed", "no start", "no end", "unknown", "typeless", "nan", "error"],
)
def test_the_findings_are_those_of_the_clean_file(tmp_path, form, events):
    if form == "batches" and events[0] is not GOOD[0]:
        events = [GOOD[0], *events]  # without a run, nothing joins one array to the next
    texts = texts_of(events)
    path = saved(tmp_path, FORMS[form](texts))
    report, clean = check(path), check(each("@")(texts))
    assert (report.counts, report.event_count) == (clean.counts, len(events))
    assert report.notes[0].startswith("read as")
    assert "AGUI501" in [entry.rule for entry in report.skipped]
    assert is_recording(str(path))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "broken",
    [
        '{"type": "CUSTOM", "name": "a.b", "value": "cu',
        '{"type": "CUSTOM", "name": "a.b",',
        '{"type": "CUSTOM", "name": "a"b", "value": 1}',
        '{"type: "CUSTOM", "name": "a.b", "value": 1}',
        "{'type': 'CUSTOM', 'name': 'a.b', 'value': 1}",
    ],
    ids=range(5),
)
def test_a_broken_event_never_passes(tmp_path, form, broken):
    assert not check(saved(tmp_path, FORMS[form](texts_of([*GOOD[:3], broken, *GOOD[3:]])))).ok


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda t: gzip.compress(t.encode()),
        lambda t: t.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_lines_are_the_files_own(tmp_path, encode):
    text = "starting\n" + FORMS["quote"](texts_of([GOOD[0], GOOD[5], finished()]))
    path = saved(tmp_path, encode(text))
    assert [(found.rule, found.line) for found in findings(path)] == [("AGUI102", 4)]


def test_each_array_is_a_stream(tmp_path):
    document = {"cases": [{"events": GOOD[:1]}, {"events": [GOOD[0], GOOD[-1]]}], "last": GOOD[-1]}
    path = saved(tmp_path, json.dumps(document, indent=1))
    assert [(d.exchange, d.line) for d in findings(path)] == [("array 1 at /cases/0/events", 5)]
    assert "1 stray event" in check(path).notes[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", each("data: @")),
        ("a.txt", lambda t: ": hello\n" + each("data: @")(t)),
        ("a.sse", lambda t: "title\n" + each("data: @")(t)),
        ("a.sse", each("Data: @\n")),
        ("a.sse", each(" data: @\n")),
    ],
)
def test_framing_faults_stay(tmp_path, name, text):
    assert "AGUI501" in rules_of(saved(tmp_path, text(texts_of(GOOD)), name))


def test_a_finding_in_an_array_shows_its_line(tmp_path):
    text = FORMS["document"](texts_of([GOOD[0], GOOD[5], finished()]))
    assert ' 4 | {"type"' in cli(saved(tmp_path, text)).out


@pytest.mark.parametrize("name", ["app.log", "app.ndjson"])
@pytest.mark.parametrize(
    "events", [GOOD, [GOOD[0], {"type": "NO_SUCH"}, {"delta": "x"}, {**GOOD[-1], "x": 1}]]
)
def test_an_event_merged_into_a_log_record(tmp_path, name, events):
    records = [{"level": 30, "time": 1, "pid": 2, "hostname": "h", **event} for event in events]
    path = saved(tmp_path, each("@")(texts_of(records)), name)
    assert check(path).counts == check(each("@")(texts_of(events))).counts


@pytest.mark.parametrize(
    ("name", "text", "is_checked"),
    [
        ("README.md", 'From `{"type":"RUN_STARTED"}` to `{"type":"RUN_FINISHED"}`.', False),
        ("README.md", "# Use\n" + frames(texts_of(GOOD[:3])), False),
        ("README", "Use\n" + frames(texts_of([*GOOD[:3], "...", GOOD[-1]])), False),
        ("bug.md", "# Bug\n" + frames(texts_of([*GOOD[:3], GOOD[-1]])), True),
        ("cut.txt", "<stdin> capture\n" + frames(texts_of(GOOD[:3])), True),
        ("page", "<!DOCTYPE html>\n" + frames(texts_of(GOOD[:3])), False),
    ],
    ids=range(6),
)
def test_documents_in_a_folder(tmp_path, name, text, is_checked):
    saved(tmp_path, sse(*GOOD), "run.sse")
    saved(tmp_path, text, name)
    done = cli(tmp_path)
    assert name in done.out
    assert ("1 of 2 targets failed" in done.out, "1 not checked" in done.out) == (
        is_checked,
        not is_checked,
    )


def test_a_body_is_never_read_as_a_log():
    assert not check(FORMS["timestamp"](texts_of(GOOD))).ok


def test_a_done_marker_in_a_log(tmp_path):
    assert "AGUI502" in rules_of(saved(tmp_path, FORMS["quote"]([*texts_of(GOOD), "[DONE]"])))


@pytest.mark.parametrize(
    "text",
    [
        "type=<EventType.RUN_STARTED: 'RUN_STARTED'> timestamp=None thread_id='t'",
        "INFO RunStartedEvent(type=<EventType.RUN_STARTED: 'RUN_STARTED'>, raw_event={'a': 1})",
        "{'type': 'RUN_STARTED', 'threadId': 't'}",
        "{\n  type: 'RUN_STARTED',\n  threadId: 't'\n}",
    ],
)
def test_printed_objects(tmp_path, text):
    with pytest.raises(CheckError, match=r"printed objects.*model_dump_json"):
        check(saved(tmp_path, text + "\n"))


def test_mixed_threads(tmp_path):
    events = [started(), started(threadId="b"), finished(), finished(threadId="b")]
    with pytest.raises(CheckError, match=r"two threads.*lines 1 and 2"):
        check(saved(tmp_path, FORMS["timestamp"](texts_of(events))))
    with pytest.raises(CheckError, match="two threads"):
        check(saved(tmp_path, FORMS["timestamp"](texts_of([*events[:2], events[3], events[2]]))))
    assert not check(saved(tmp_path, FORMS["timestamp"](texts_of(events[:2] + events[3:])))).ok


def test_no_secret_of_the_other_text_gets_out(tmp_path):
    echo = {"type": "TEXT_MESSAGE_END", "messageId": "k9f3a1b7c2d8"}
    log = "> X-Tenant: k9f3a1b7c2d8\nprivate words\n" + sse(GOOD[0], echo, finished()).decode()
    shrunk = cli("shrink", saved(tmp_path, log), "--rule", "AGUI102")
    for done in shrunk, cli("-", stdin=log.encode()):
        assert "TEXT_MESSAGE_END" in done.out
        assert "k9f3a1b7c2d8" not in done.out
        assert "private" not in done.out
    assert "AGUI102" in rules_of(shrunk.out)

"""HAR files as browsers write them."""

import json

import pytest
from support.devtools import devtools
from support.servers import serving
from support.streams import ROUTINE, in_run, sse

from agui_check import check
from agui_check.rules.examples import event, finished, request, started, text

# The second key has a byte that Python's windows-1252 lacks.
STATE = {"größe": 1, "数据”": 2}
PATCH = event("STATE_DELTA", delta=[{"op": "remove", "path": f"/{key}"} for key in STATE])
READ = """async ([url, body, stopAt]) => {
  const stop = new AbortController();
  try {
    const options = {method: "POST", body: JSON.stringify(body), signal: stop.signal};
    const response = await fetch(url, options);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let piece; !(piece = await reader.read()).done; ) {
      if (piece.value.includes(stopAt)) stop.abort();
    }
  } catch {}
}"""


def answer(reply):
    if reply.command == "GET":
        reply.begin(content_type="text/html")
        reply.write("<title>app</title>")
        return reply.end()
    reply.start_run()
    if reply.path == "/crash":
        reply.write(text("START"))
        return reply.server.done.wait(0.3)
    reply.write(f"data: {json.dumps(PATCH, ensure_ascii=False)}\n\n", finished(**reply.ids))
    return reply.server.done.wait(20) if reply.path == "/linger" else reply.end()


def test_an_export_of_chromiums_devtools(browser, tmp_path):
    with serving(answer) as server, devtools(browser.browser_type, server.url) as tools:
        for path in "whole", "linger", "crash":
            stop_at = "RUN_FINISHED" if path == "linger" else "never"
            assert tools.fetch(
                READ, server.url + path, request(threadId=path, state=STATE), stop_at
            )
        (tmp_path / "a.har").write_text(tools.export(sanitize=False), "utf-8")
        (tmp_path / "sanitized.har").write_text(tools.export(sanitize=True), "utf-8")
    assert "_eventSourceMessages" in (tmp_path / "a.har").read_text("utf-8")
    report = check(tmp_path / "a.har", off=ROUTINE)
    assert (report.event_count, report.unchecked) == (8, [])
    assert [(found.exchange, found.rule) for found in report.diagnostics] == [
        ("exchange 3", rule) for rule in ("AGUI003", "AGUI103", "AGUI508")
    ]
    report = check(tmp_path / "sanitized.har", off=ROUTINE)
    assert [part.target for part in report.unchecked] == ["exchange 2", "exchange 3"]
    assert [(d.exchange, d.rule) for d in report.diagnostics] == [("exchange 3", "AGUI508")]


def entry(body, media="text/event-stream", sent=None, method="POST", status=200, **response):
    posted = {"postData": {"text": json.dumps(sent)}} if sent else {}
    accept = [{"name": "Accept", "value": "*/*"}]
    content = {"mimeType": media, "text": body.decode() if isinstance(body, bytes) else body}
    return {
        "request": {"method": method, "url": "http://app.test/a", "headers": accept, **posted},
        "response": {"status": status, "content": content, **response},
    }


def beside_a_good_one(tmp_path, other):
    good = entry(in_run(), sent=request())
    (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": [good, other]}}))
    return check(tmp_path / "a.har", off=ROUTINE)


OTHER = request(threadId="t2")
EVENTS = [started(threadId="t2"), finished(threadId="t2")]


@pytest.mark.parametrize(
    ("other", "checked", "errors"),
    [
        (entry(in_run(text("END")), method="GET"), 2, ["AGUI102"]),
        (entry(in_run(text("END")), "text/plain", method="GET"), 2, ["AGUI102", "AGUI505"]),
        (entry("<html>Sign in", "text/html", OTHER, "PUT"), 2, ["AGUI009"]),
        (entry('{"error":"no"}', "application/json", OTHER), 2, ["AGUI009"]),
        (entry(json.dumps(EVENTS), "application/json", OTHER), 2, ["AGUI020"]),
        (entry(json.dumps(EVENTS), "application/json", method="GET"), 2, []),
        (
            entry(json.dumps(EVENTS[:1]), "application/json", method="GET"),
            2,
            ["AGUI003", "AGUI508"],
        ),
        (entry(None, sent=OTHER, _error="net::ERR_CONNECTION_RESET"), 1, ["AGUI508"]),
        (entry(None, sent=OTHER, _error="net::ERR_INTERNET_DISCONNECTED"), 1, []),
        (entry('{"id":7}', "application/json", OTHER, status=202), 1, []),
        (entry(json.dumps({"schema": EVENTS}), "application/json", method="GET"), 1, []),
        (entry(f"const a = {json.dumps(EVENTS)}", "text/javascript", method="GET"), 1, []),
    ],
    ids=range(12),
)
def test_what_counts_as_an_exchange(tmp_path, other, checked, errors):
    report = beside_a_good_one(tmp_path, other)
    assert report.notes[0].startswith(f"checked {checked} of")
    assert [rule for rule, counts in report.counts.items() if counts.errors] == errors


def test_a_body_that_firefox_cut_is_a_note(tmp_path):
    body = sse(EVENTS[0], text("START"), text("CONTENT", delta="a"))[:-9] + bytes(500)
    report = beside_a_good_one(tmp_path, entry(body, sent=OTHER))
    assert (report.diagnostics, report.event_count) == ([], 4)
    assert report.notes[1].startswith("exchange 2: the browser kept only the first")

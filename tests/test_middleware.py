import asyncio
import gzip
import json
import logging

import pytest
from support.streams import ROUTINE, frame, in_run

from agui_check import Checker, CheckMiddleware
from agui_check.rules.examples import interrupted, request, started, text

SSE = [(b"content-type", b"text/event-stream")]
FAULTY = in_run(text("END"))
REQUEST = request(protocolVersion="1.0")


def responding(*bodies, headers=SSE, status=200, then=None):
    async def app(scope, receive, send):
        await receive()
        await send({"type": "http.response.start", "status": status, "headers": headers})
        for body in bodies:
            await send({"type": "http.response.body", "body": body, "more_body": True})
        await (then(receive) if then else send({"type": "http.response.body"}))

    return app


def call(app, body=REQUEST, headers=()):
    """What the app sends to its server."""
    incoming = [
        {"type": "http.request", "body": json.dumps(body).encode()},
        {"type": "http.disconnect"},
    ]
    sent = []

    async def receive():
        return incoming.pop(0)

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/", "headers": [*headers]}
    asyncio.run(app(scope, receive, send))
    return sent


def rules_seen(app, *bodies, **settings):
    reports = []
    wrapped = CheckMiddleware(app, reports.append, off=ROUTINE, **settings)
    for body in bodies or [REQUEST]:
        assert call(wrapped, body) == call(app, body)
    return [sorted(report.counts) for report in reports]


def test_checks_and_changes_nothing():
    assert rules_seen(responding(FAULTY[:50], FAULTY[50:])) == [["AGUI102"]]


def test_reads_gzip():
    app = responding(gzip.compress(FAULTY), headers=[*SSE, (b"content-encoding", b"gzip")])
    assert rules_seen(app) == [["AGUI102"]]


def test_other_routes_are_left_alone():
    assert rules_seen(responding(b"data: [DONE]\n\n"), {"messages": [], "model": "m"}) == []
    as_json = [(b"content-type", b"application/json")]
    assert (
        rules_seen(responding(b'{"ok":true}', headers=as_json), request(), {"threadId": "t"}) == []
    )


def test_either_side_gives_an_exchange_away():
    assert rules_seen(responding(in_run()), {"prompt": "Hi"}) == [["AGUI851", "AGUI856"]]
    refusal = responding(b"{}", headers=[], status=422)
    assert rules_seen(refusal, REQUEST | {"messages": 3}) == [["AGUI851"]]


def test_follows_a_thread():
    found = rules_seen(
        responding(in_run(end=interrupted({}))), REQUEST, REQUEST, REQUEST | {"threadId": "t2"}
    )
    assert ["AGUI854" in rules for rules in found] == [False, True, False]


def test_a_client_that_leaves_is_not_the_backends_fault():
    assert rules_seen(responding(frame(started()), then=lambda receive: receive())) == [[]]


def test_a_crash_is_reported_and_raised():
    async def crash(_):
        raise RuntimeError("boom")

    reports = []
    with pytest.raises(RuntimeError, match="boom"):
        call(CheckMiddleware(responding(frame(started()), then=crash), reports.append, off=ROUTINE))
    assert sorted(reports[0].counts) == ["AGUI003", "AGUI508"]


def test_sampling_and_the_size_bound(caplog):
    assert rules_seen(responding(FAULTY), sample=0) == []
    assert 0 < len(rules_seen(responding(FAULTY), *[REQUEST] * 60, sample=0.5)) < 60
    assert rules_seen(responding(FAULTY), max_bytes=10) == []
    assert "max_bytes" in caplog.text


def test_a_failing_checker_or_callback_breaks_nothing(monkeypatch, caplog):
    async def failing(_):
        raise RuntimeError("in the callback")

    app = responding(FAULTY)
    assert call(CheckMiddleware(app, failing)) == call(app)
    monkeypatch.setattr(Checker, "feed_bytes", lambda *_: 1 / 0)
    assert rules_seen(app) == []
    assert "in the callback" in caplog.text
    assert "ZeroDivisionError" in caplog.text


def test_logs_findings_without_credentials(caplog):
    app = CheckMiddleware(responding(in_run(text("END", "top-secret-token"))))
    call(app, headers=[(b"authorization", b"Bearer top-secret-token")])
    (record,) = caplog.records
    assert (record.name, record.levelno) == ("agui_check", logging.ERROR)
    assert "AGUI102" in caplog.text
    assert "top-secret" not in caplog.text


@pytest.mark.parametrize("sent", [{"prompt": "Hi"}, {"threadId": "t1", "messages": []}])
def test_ids_that_are_missing_are_not_the_same_id(sent):
    first, second = rules_seen(responding(in_run()), sent, sent)
    assert second == first

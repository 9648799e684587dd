"""Awkward exchanges give the same findings through everything that carries one."""

import asyncio
import contextlib
import gzip
import json
import sys
import zlib

import brotli
import httpx2
import pytest
from support.servers import cli, proxying
from support.streams import ROUTINE, sse

from agui_check import CheckError, CheckMiddleware, check, check_endpoint
from agui_check.net.asgi import read_body, serve_in_process
from agui_check.net.server import serve
from agui_check.rules.examples import (
    CALLER,
    call,
    finished,
    interrupted,
    message,
    request,
    result,
    started,
    text,
)

OFF = [*ROUTINE, "AGUI507"]
BROKEN = sse(started(protocolVersion="1.0"), *message("private"), text("END"), finished())
ASKED = request(protocolVersion="1.0")
SECOND = {"runId": "r2"}


def raw_deflate(data):
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush()


def turn(*chunks, sent=ASKED, encoding=None, status=200, cut=False):
    return {"sent": sent, "chunks": chunks, "encoding": encoding, "status": status, "cut": cut}


def halves(data):
    return data[:20], data[20:]


# The exchanges of each case, and the rules that its last one breaks.
CASES = {
    "raw-deflate": ([turn(*halves(raw_deflate(BROKEN)), encoding="deflate")], ["AGUI102"]),
    "capitals": ([turn(*halves(gzip.compress(BROKEN)), encoding="GZIP")], ["AGUI102"]),
    "members": ([turn(*map(gzip.compress, halves(BROKEN)), encoding="gzip")], ["AGUI102"]),
    "brotli": ([turn(*halves(brotli.compress(BROKEN)), encoding="br")], ["AGUI102"]),
    "no-encoding": ([turn(BROKEN, encoding="none")], ["AGUI102"]),
    "ping": (
        [
            turn(
                b": pi",
                b"ng\n\n" + b": ping\n\n" * 9000,
                *halves(sse(*message(), finished())),
                sent={"q": "Hi"},
            )
        ],
        ["AGUI001", "AGUI851", "AGUI851", "AGUI851", "AGUI856"],
    ),
    "cut": ([turn(sse(started(protocolVersion="1.0")), cut=True)], ["AGUI003", "AGUI508"]),
    "cut-late": ([turn(sse(started(), finished()), cut=True)], ["AGUI517"]),
    "refusal": ([turn(b"no", sent=ASKED | {"messages": 3}, status=422)], ["AGUI851"]),
    "second-turn": (
        [
            turn(sse(started(), *message("private"), *call(), interrupted({"toolCallId": "c1"}))),
            turn(
                sse(started(**SECOND), result(), finished(**SECOND)),
                sent=ASKED | SECOND | {"messages": [CALLER]},
            ),
        ],
        ["AGUI217", "AGUI854"],
    ),
}
MARKS = {
    "members": pytest.mark.xfail(
        sys.version_info < (3, 11), reason="the last httpx2 for Python 3.10 reads one gzip member"
    )
}
each_case = pytest.mark.parametrize(
    "case", [pytest.param(case, marks=MARKS.get(case, ())) for case in CASES]
)


async def app(scope, receive, send):
    sent = json.loads(await read_body(receive))
    planned = CASES[scope["path"][1:]][0][sent.get("runId") == "r2"]
    headers = [(b"content-type", b"text/event-stream")]
    if planned["encoding"]:
        headers.append((b"content-encoding", planned["encoding"].encode()))
    await send({"type": "http.response.start", "status": planned["status"], "headers": headers})
    for chunk in planned["chunks"]:
        await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await asyncio.sleep(0.01)
    if not planned["cut"]:
        await send({"type": "http.response.body"})


@pytest.fixture(scope="module")
def url():
    with serve(app, 0) as address:
        yield address


def rules_in(findings):
    return sorted(found.rule for found in findings)


@each_case
@pytest.mark.parametrize("in_process", [False, True])
def test_driven(url, agui, case, in_process):
    turns, rules = CASES[case]
    target, where = (app, {"path": case}) if in_process else (f"{url}/{case}", {})
    if case == "refusal":
        with pytest.raises(CheckError, match="HTTP 422: no"):
            check_endpoint(target, turns[0]["sent"], **where)
    elif len(turns) == 1:
        report = check_endpoint(target, turns[0]["sent"], off=OFF, **where)
        assert rules_in(report.diagnostics) == rules
    else:
        thread = agui(target, off=OFF, fail_on="none", **where)
        reports = [thread.send(**each["sent"]).report for each in turns]
        assert rules_in(reports[-1].diagnostics) == rules


@each_case
def test_through_the_middleware(case):
    reports = []

    async def converse():
        async with serve_in_process(CheckMiddleware(app, reports.append, off=OFF), 5) as transport:
            for each in CASES[case][0]:
                with contextlib.suppress(httpx2.ReadError):
                    client = httpx2.AsyncClient(transport=transport)
                    await client.post(f"http://localhost/{case}", json=each["sent"])

    asyncio.run(converse())
    assert rules_in(reports[-1].diagnostics) == CASES[case][1]


@pytest.fixture(scope="module")
def proxied(url, tmp_path_factory):
    """The proxy's findings for the last exchange of each case, and its recording."""
    recording, labels = tmp_path_factory.mktemp("proxied") / "all.har", {}
    with proxying(url, "--json", "--off", ",".join(OFF), "--record", recording) as proxy:
        sent = ((case, each) for case, (turns, _) in CASES.items() for each in turns)
        for number, (case, each) in enumerate(sent, 1):
            labels[case] = f"exchange {number}"
            with contextlib.suppress(httpx2.RemoteProtocolError):
                httpx2.post(proxy.url + case, json=each["sent"])
    return json.loads(proxy.out)["diagnostics"], recording, labels


@each_case
def test_through_the_proxy_and_its_recording(proxied, case):
    live, recording, labels = proxied
    assert sorted(d["rule"] for d in live if d["exchange"] == labels[case]) == CASES[case][1]
    saved = check(recording, off=OFF).diagnostics
    assert rules_in(d for d in saved if d.exchange == labels[case]) == CASES[case][1]


@each_case
def test_shrunk(proxied, case, tmp_path):
    archive = json.loads(proxied[1].read_text())
    entries = archive["log"]["entries"]
    answered = entries[0]
    entries[:] = [entry for entry in entries if entry["request"]["url"].endswith("/" + case)]
    (tmp_path / "a.har").write_text(json.dumps(archive))
    for rule_id in set(CASES[case][1]):
        small = cli("shrink", tmp_path / "a.har", "--rule", rule_id, "--redact")
        (tmp_path / "small").write_bytes(small.stdout)
        if case == "refusal":  # a recording of refusals alone cannot be checked
            shrunk = json.loads(small.out)
            shrunk["log"]["entries"].append(answered)
            (tmp_path / "small").write_text(json.dumps(shrunk))
        assert "Hello" not in small.out
        assert f"[{rule_id}]" in cli(tmp_path / "small").out


@pytest.mark.parametrize("at", [20, -8])
def test_damaged_compression_is_not_checked_wherever_it_is_cut(monkeypatch, at):
    damaged = gzip.compress(sse(started(), finished()))[:-8] + bytes(8)
    monkeypatch.setitem(CASES, "crc", ([turn(damaged[:at], damaged[at:], encoding="gzip")], []))
    with pytest.raises(CheckError, match="Content-Encoding"):
        check_endpoint(app, ASKED, path="crc")

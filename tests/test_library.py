import asyncio
import contextlib
import json
import time

import ag_ui.core as sdk
import httpx2
import pytest
from ag_ui.encoder import EventEncoder
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from support.streams import ROUTINE, frame, rules_of, sse

from agui_check import Checker, CheckError, acheck, assert_conforms, check, check_endpoint
from agui_check.rules.examples import FAILED, event, finished, message, started, text

EVENTS = [
    started(protocolVersion="1.0"),
    text("END"),
    event("CUSTOM", name="a.b", value=None),
    finished(),
]
SSE = {"content-type": "text/event-stream"}
BODY = sse(*EVENTS)
MODELS = [
    sdk.RunStartedEvent(thread_id="t1", run_id="r1", protocol_version="1.0"),
    sdk.TextMessageEndEvent(message_id="m1"),
    sdk.CustomEvent(name="a.b", value=None),
    sdk.RunFinishedEvent(thread_id="t1", run_id="r1"),
]


async def one_by_one(items):
    for item in items:
        yield item


def cut(body, size):
    return [body[at : at + size] for at in range(0, len(body), size)]


SOURCES = {
    "dicts": lambda: EVENTS,
    "JSON strings": lambda: map(json.dumps, EVENTS),
    "SDK events": lambda: MODELS,
    "the SDK encoder's output": lambda: map(EventEncoder().encode, MODELS),
    "an async generator": lambda: one_by_one(MODELS),
    "bytes": lambda: BODY,
    "text": BODY.decode,
    "pieces of bytes": lambda: cut(BODY, 3),
    "pieces of text": lambda: cut(BODY.decode(), 20),
    "pieces cut at a line's end": lambda: [
        BODY[: BODY.index(b"\n")],
        *cut(BODY[BODY.index(b"\n") :], 9),
    ],
    "a streamed response": lambda: httpx2.Response(200, content=iter([BODY]), headers=SSE),
    "lines of text": BODY.decode().splitlines,
    "lines of bytes": BODY.splitlines,
    "a response": lambda: httpx2.Response(200, content=BODY, headers=SSE),
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_gives_the_same_finding(name):
    for report in (
        check(SOURCES[name](), off=ROUTINE),
        asyncio.run(acheck(SOURCES[name](), off=ROUTINE)),
    ):
        assert [(d.rule, d.event_index) for d in report.diagnostics] == [("AGUI102", 1)]


@pytest.mark.parametrize("value", [float("nan"), object()])
def test_a_dict_that_has_no_json_form(value):
    assert rules_of([started(), event("CUSTOM", name="a.b", value=value), finished()]) == [
        "AGUI502"
    ]


def test_feed_returns_each_finding_once():
    checker = Checker(off=ROUTINE)
    assert [[found.rule for found in checker.feed(sent)] for sent in EVENTS] == [
        [],
        ["AGUI102"],
        [],
        [],
    ]
    assert checker.finish() is checker.finish()
    with pytest.raises(CheckError, match="finished"):
        checker.feed(EVENTS[0])


def test_assert_conforms():
    assert assert_conforms([started(), finished()]).event_count == 2
    with pytest.raises(AssertionError, match=r"error\[AGUI102\]"):
        assert_conforms(EVENTS)


def test_mistakes_raise():
    for settings in {"off": ["AGUI999"]}, {"spec": "2"}, {"colour": 1}, {"max_findings": -1}:
        with pytest.raises(ValueError, match=r"unknown|bad option"):
            check(EVENTS, **settings)
    with pytest.raises(TypeError, match="dict"):
        check(EVENTS[0])
    with pytest.raises(CheckError, match="HTTP 500: boom"):
        check(httpx2.Response(500, text="boom"))


def app_of(steps, lifespan=None):
    app = FastAPI(lifespan=lifespan)

    @app.post("/agent")
    async def run(request: Request):
        body = await request.json()

        async def events():
            yield frame(
                started(threadId=body["threadId"], runId=body["runId"], protocolVersion="1.0")
            )
            for step in steps:
                if isinstance(step, Exception):
                    raise step
                if isinstance(step, float):
                    await asyncio.sleep(step)
                else:
                    yield frame(step(request) if callable(step) else step)

        return StreamingResponse(events(), media_type="text/event-stream")

    return app


@pytest.mark.parametrize(
    ("steps", "rules"),
    [
        ([*message(), 0.6, FAILED], set()),
        ([RuntimeError()], {"AGUI003", "AGUI508"}),
        ([FAILED, RuntimeError()], {"AGUI517"}),
        ([60.0], {"AGUI003", "AGUI508"}),
        ([FAILED, 60.0], {"AGUI515"}),
    ],
)
def test_an_app_in_process_streams_as_over_a_socket(steps, rules):
    assert (
        set(check_endpoint(app_of(steps), path="/agent", timeout=1.5, off=ROUTINE).counts) == rules
    )


def test_a_silence_in_process_is_seen():
    def block(_):
        time.sleep(0.1)
        return FAILED

    assert "AGUI506" in check_endpoint(app_of([block]), path="/agent", keepalive=0.05).counts


def test_lifespan_runs():
    stages = []

    @contextlib.asynccontextmanager
    async def lifespan(_):
        yield {"reason": "from the lifespan"}
        stages.append("shutdown")

    @contextlib.asynccontextmanager
    async def broken(_):
        raise RuntimeError("no database")
        yield

    app = app_of([lambda request: FAILED | {"message": request.state.reason}], lifespan)
    assert check_endpoint(app, path="/agent").run_errors == ["from the lifespan"]
    assert stages == ["shutdown"]
    with pytest.raises(CheckError, match="HTTP 404"):
        check_endpoint(app)
    with pytest.raises(CheckError, match=r"startup failed: .*no database"):
        check_endpoint(app_of([], broken))

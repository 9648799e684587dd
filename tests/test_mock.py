"""The scriptable backend."""

import json

import httpx2
import pytest

from agui_check.config.options import Options
from agui_check.mock.server import MockBackend, Response
from agui_check.net.server import serve
from agui_check.rules.examples import event, interrupted, request, started

USER = {"id": "u1", "role": "user", "content": "Find tea"}
PAUSED = started(protocolVersion="1.0"), interrupted({})


def sse(*events):
    return [f"data: {json.dumps(each)}\n\n".encode() for each in events]


def rules_of_two_requests(response):
    found = []

    def script(received):
        found.append({*received.report.counts})
        return response

    with serve(MockBackend(script, Options()), 0) as url:
        for run_id in "r1", "r2":
            body = request(USER, runId=run_id, protocolVersion="1.0")
            answer = httpx2.post(url, json=body, trust_env=False)
            assert answer.content == b"".join(p for p in response.pieces if type(p) is bytes)
    return found


def test_a_request_is_judged_against_its_thread():
    assert rules_of_two_requests(Response([0.001, *sse(*PAUSED)])) == [set(), {"AGUI854"}]


@pytest.mark.parametrize(
    "response",
    [
        Response(sse(*PAUSED), provokes=["AGUI854"]),
        Response(sse(PAUSED[0], event("STEP_FINISHED", stepName="never begun"), PAUSED[1])),
    ],
)
def test_what_a_response_provoked_does_not_count(response):
    assert rules_of_two_requests(response) == [set(), set()]


@pytest.mark.parametrize(
    ("ending", "error"), [("reset", httpx2.RemoteProtocolError), ("timeout", httpx2.ReadTimeout)]
)
def test_a_response_ends_as_it_is_told_to(ending, error):
    app = MockBackend(lambda _: Response(sse(started()), ending=ending), Options())
    with serve(app, 0) as url, pytest.raises(error):
        httpx2.post(url, json=request(USER), timeout=0.3 if ending == "timeout" else 30)

"""The test that `interfaces.py` times, with the fixtures `timed` and `answers` from there."""

import json
from typing import Any

WARM_UP = 30  # turns that pay for imports


def test_turns(agui: Any, timed: Any, answers: list[list[bytes]]) -> None:
    # A snapshot of messages or of the input would not fit the request that the fixture makes.
    usable = [run for run in answers if b'"messages":' not in b"".join(run)]
    waiting = iter(usable)

    async def app(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return
        request, frames = json.loads((await receive())["body"]), next(waiting)
        body, started = b"".join(frames), json.loads(frames[0].removeprefix(b"data:"))
        for key in "threadId", "runId":
            body = body.replace(started[key].encode(), request[key].encode())
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    for _ in usable[:WARM_UP]:
        agui(app).say("Hello")
    timed(lambda _: agui(app).say("Hello"), usable[WARM_UP:])

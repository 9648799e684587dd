"""An OpenAI-compatible Chat Completions endpoint that says what it is told to."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from agui_check.base.ids import new_id
from agui_check.net.asgi import Message, Receive, Send, read_body, respond
from agui_check.net.server import serve
from agui_check.scripted_model.replies import Json, Reply

DEFAULT_REPLY = Reply("Hello from the scripted model.")

# A connection that a backend kept would tie its HTTP client to one test's event loop.
_CLOSE = b"connection", b"close"
_JSON = [(b"content-type", b"application/json"), _CLOSE]
_INSIDE_A_CHARACTER = re.compile(rb"(?<=[\xc0-\xff])")
_SETTLE_SECONDS = 0.002


class ModelCall(Struct):
    request: Json
    reply: Reply
    reported_usage: bool


class ScriptedModel:
    """Replies are given in order; after them, and by default, it says `fallback`."""

    def __init__(self) -> None:
        self.url = ""  # the base URL, ending in /v1
        self.script()

    def script(self, *replies: Reply | str, fallback: Reply = DEFAULT_REPLY) -> None:
        """Set what the next calls get, and forget the calls so far."""
        self.calls: list[ModelCall] = []
        self._replies = deque(Reply(r) if isinstance(r, str) else r for r in replies)
        self._fallback = fallback

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["path"].endswith("/models"):
            listing = {"object": "list", "data": [{"id": "scripted", "object": "model"}]}
            await respond(send, 200, _JSON, json.dumps(listing).encode())
        elif not scope["path"].rstrip("/").endswith("/chat/completions"):
            await _refuse(send, 404, "the scripted model serves /v1/chat/completions only")
        else:
            try:
                request = json.loads(await read_body(receive))
                call = self._take_turn(request)
            except (ValueError, TypeError, AttributeError, LookupError):
                await _refuse(send, 400, "the body is not a Chat Completions request")
            else:
                await _answer(send, call)

    def _take_turn(self, request: Json) -> ModelCall:
        offered = {tool.get("function", {}).get("name") for tool in request.get("tools") or ()}
        # Like a real model, it cannot call a tool that it was not offered.
        is_due = self._replies and all(call.name in offered for call in self._replies[0].calls)
        reply = self._replies.popleft() if is_due else self._fallback
        wants_usage = not request.get("stream") or (request.get("stream_options") or {}).get(
            "include_usage"
        )
        self.calls.append(ModelCall(request, reply, bool(wants_usage)))
        return self.calls[-1]


async def _refuse(send: Send, status: int, message: str) -> None:
    body = json.dumps({"error": {"message": message, "type": "scripted_error"}}).encode()
    # OpenAI's SDKs would otherwise try again, and the backend's error path would go untested.
    await respond(send, status, [*_JSON, (b"x-should-retry", b"false")], body)


async def _answer(send: Send, call: ModelCall) -> None:
    reply = call.reply
    if reply.failure == "http-500":
        await _refuse(send, 500, "the scripted model fails on purpose")
        return
    envelope = {
        "id": f"chatcmpl-{new_id()}",
        "created": int(time.time()),
        "model": call.request.get("model"),
    }
    if call.request.get("stream"):
        headers = [(b"content-type", b"text/event-stream; charset=utf-8"), _CLOSE]
        chunks = reply.chunks(envelope, with_usage=call.reported_usage)
        pieces = [f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks]
        ending = "data: [DONE]\n\n"
    else:
        headers, whole = _JSON, json.dumps(reply.completion(envelope), ensure_ascii=False)
        pieces, ending = [whole[:-2]], whole[-2:]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for piece in pieces:
        # Writes end inside each multi-byte character, as packets may.
        for number, part in enumerate(_INSIDE_A_CHARACTER.split(piece.encode())):
            await asyncio.sleep(_SETTLE_SECONDS if number else reply.pause)
            await send({"type": "http.response.body", "body": part, "more_body": True})
    if reply.failure == "drop":
        await asyncio.sleep(25 * _SETTLE_SECONDS)  # so that what was sent is read first
    else:
        await send({"type": "http.response.body", "body": ending.encode()})


@contextmanager
def serve_model(port: int = 0) -> Iterator[ScriptedModel]:
    model = ScriptedModel()
    with serve(model, port) as url:
        model.url = f"{url}/v1"
        yield model

"""An in-process ASGI server: it runs the lifespan, streams, and cuts a response that crashes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, MutableMapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from agui_check.base.credentials import Headers
from agui_check.base.errors import CheckError

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

_GRACE_SECONDS = 1.0
_log = logging.getLogger("agui_check")


async def read_body(receive: Receive) -> bytes:
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body"):
            break
    return bytes(body)


PLAIN_TEXT = [(b"content-type", b"text/plain; charset=utf-8")]


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


async def respond(send: Send, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class _Call(httpx2.AsyncByteStream):
    """One request to the app, and the body of its response."""

    def __init__(self, body: bytes) -> None:
        self.crash: Exception | None = None
        self._body: bytes | None = body
        self._sent: asyncio.Queue[Message | None] = asyncio.Queue()
        self._over = asyncio.Event()

    async def run(self, app: App, scope: Message) -> None:
        try:
            await app(scope, self._receive, self._send)
        except Exception as error:  # a server would log it and drop the connection
            self.crash = error
            _log.exception("the ASGI app raised")
        finally:
            self._sent.put_nowait(None)

    async def next_message(self) -> Message | None:
        message = await self._sent.get()
        self._sent.task_done()
        return message

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while message := await self.next_message():
            if message["type"] == "http.response.body":
                yield bytes(message.get("body", b""))
                if not message.get("more_body"):
                    return
        raise httpx2.ReadError("the app stopped before it ended its response")

    async def aclose(self) -> None:
        self._over.set()
        while not self._sent.empty():
            await self.next_message()

    async def _receive(self) -> Message:
        body, self._body = self._body, None
        if body is not None:
            return {"type": "http.request", "body": body, "more_body": False}
        await self._over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        if self._over.is_set():
            await asyncio.sleep(0)
            return
        self._sent.put_nowait(message)
        # Waiting for the reader makes arrival times those of a socket, even if the app blocks.
        await self._sent.join()


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, app: App, state: dict[str, Any]) -> None:
        self._app = app
        self._state = state
        self._tasks: set[asyncio.Task[None]] = set()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        scope = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": request.url.path,
            "raw_path": request.url.raw_path.partition(b"?")[0],
            "query_string": request.url.query,
            "root_path": "",
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "client": ("127.0.0.1", 50000),
            "server": ("localhost", 80),
            "state": dict(self._state),
        }
        call = _Call(await request.aread())
        task = asyncio.create_task(call.run(self._app, scope))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        start = await call.next_message()
        if start is None:
            problem = f"the app sent no response: {call.crash!r}"
            return httpx2.Response(500, stream=httpx2.ByteStream(problem.encode(errors="replace")))
        return httpx2.Response(start["status"], headers=list(start.get("headers", ())), stream=call)

    async def aclose(self) -> None:
        await _wind_down(*self._tasks)


async def _wind_down(*tasks: "asyncio.Task[None]") -> None:
    if tasks:
        _, running = await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        for task in running:
            task.cancel()
        await asyncio.wait(tasks, timeout=_GRACE_SECONDS)


@asynccontextmanager
async def serve_in_process(app: App, timeout: float) -> AsyncIterator[httpx2.AsyncBaseTransport]:
    state: dict[str, Any] = {}
    to_app: asyncio.Queue[Message] = asyncio.Queue()
    from_app: asyncio.Queue[Message] = asyncio.Queue()

    async def run_lifespan() -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": state}
        try:
            await app(scope, to_app.get, from_app.put)
        except Exception:  # the ASGI way to say that there is no lifespan
            _log.debug("the ASGI app has no lifespan", exc_info=True)
        finally:
            from_app.put_nowait({"type": "lifespan.ended"})

    async def signal(stage: str) -> None:
        to_app.put_nowait({"type": f"lifespan.{stage}"})
        try:
            answer = await asyncio.wait_for(from_app.get(), timeout)
        except asyncio.TimeoutError:
            raise CheckError(f"the app's {stage} took more than {timeout:g} s") from None
        if answer["type"].endswith(".failed"):
            reason = str(answer.get("message", "")).strip().rpartition("\n")[2]
            raise CheckError(f"the app's {stage} failed: {reason}")

    lifespan = asyncio.create_task(run_lifespan())
    try:
        await signal("startup")
        try:
            yield _Transport(app, state)
        finally:
            if not lifespan.done():
                await signal("shutdown")
    finally:
        await _wind_down(lifespan)

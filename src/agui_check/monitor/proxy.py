"""A streaming reverse proxy to one upstream."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable

import httpx2

from agui_check.base.credentials import Headers, basic_login
from agui_check.net.asgi import PLAIN_TEXT, Message, Receive, Send, respond
from agui_check.net.endpoint import parse_url, valid_headers
from agui_check.net.route import FAILURES, Route
from agui_check.net.server import LOCAL_HOST

RawHeaders = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade expect".split()
)
_LONGEST_WHOLE_BODY = 1024 * 1024


class _Upload:
    """A request's body, taken from the client only as fast as it is passed on."""

    def __init__(self) -> None:
        self._messages: asyncio.Queue[Message] = asyncio.Queue(1)
        self._is_over = False

    async def pump(self, receive: Receive) -> None:
        """It returns when the client hangs up."""
        while (message := await receive())["type"] == "http.request":
            await self._messages.put(message)

    async def content(self) -> bytes | AsyncIterator[bytes]:
        """A short one goes whole, since not every server takes a chunked request."""
        start = bytearray()
        while not self._is_over and len(start) <= _LONGEST_WHOLE_BODY:
            start += await self._next()
        return bytes(start) if self._is_over else self._pieces(bytes(start))

    async def discard_rest(self) -> None:
        while not self._is_over:
            await self._next()

    async def _pieces(self, start: bytes) -> AsyncIterator[bytes]:
        yield start
        while not self._is_over:
            yield await self._next()

    async def _next(self) -> bytes:
        message = await self._messages.get()
        self._is_over = not message.get("more_body")
        return bytes(message.get("body", b""))


def _end_to_end(headers: RawHeaders) -> RawHeaders:
    listed = b",".join(value for name, value in headers if name.lower() == b"connection")
    dropped = _HOP_BY_HOP.union(name.strip() for name in listed.lower().split(b","))
    return [(name, value) for name, value in headers if name.lower() not in dropped]


class ReverseProxy:
    """A path is passed on as it is, except that / stands for the path of the upstream URL."""

    def __init__(self, url: str, headers: Headers, on_failure: Callable[[str], str]) -> None:
        self.upstream = parse_url(url)
        self._address = self.upstream.copy_with(userinfo=b"")
        added = valid_headers(headers)
        if self.upstream.userinfo:
            login = basic_login(self.upstream.username, self.upstream.password)
            added.append(("authorization", login))
        self._added = {name.lower().encode(): value.encode() for name, value in added}
        self._on_failure = on_failure
        # A bare transport keeps no cookies, adds no headers and follows no redirects.
        self._route = Route(self.upstream)
        self._transport = self._route.transport()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        host = dict(scope["headers"]).get(b"host", b"")
        if not scope["raw_path"].startswith(b"/"):
            await respond(send, 400, PLAIN_TEXT, b"agui-check: this is not a forward proxy\n")
        elif (self._added or self.upstream.query) and not LOCAL_HOST.fullmatch(host):
            # A web page that points its own name at loopback must not borrow the credentials.
            await respond(
                send, 403, PLAIN_TEXT, b"agui-check: the Host header must name this machine\n"
            )
        else:
            upload = _Upload()
            relay = asyncio.ensure_future(self._relay(scope, upload, send))
            hang_up = asyncio.ensure_future(upload.pump(receive))
            try:
                await asyncio.wait([relay, hang_up], return_when=asyncio.FIRST_COMPLETED)
            finally:
                relay.cancel()
                hang_up.cancel()
                await asyncio.wait([relay, hang_up])
            if not relay.cancelled():
                relay.result()

    def _request(self, scope: Message, body: bytes | AsyncIterator[bytes]) -> httpx2.Request:
        own_path = self.upstream.raw_path.partition(b"?")[0]
        path = own_path if scope["raw_path"] == b"/" else scope["raw_path"]
        queries = self.upstream.query if path == own_path else b"", scope["query_string"]
        query = b"&".join(filter(None, queries))
        replaced = {b"host": self.upstream.netloc} | self._added
        headers = [pair for pair in _end_to_end(scope["headers"]) if pair[0] not in replaced]
        return httpx2.Request(
            scope["method"],
            self._address,
            headers=[*replaced.items(), *headers],
            content=body,
            extensions={"target": path + (b"?" + query if query else b"")},
        )

    async def _relay(self, scope: Message, upload: _Upload, send: Send) -> None:
        request = self._request(scope, await upload.content())
        try:
            response = await self._transport.handle_async_request(request)
        except FAILURES as error:
            message = self._on_failure(self._route.describe_failure(error))
            await upload.discard_rest()
            await respond(send, 502, PLAIN_TEXT, f"agui-check: {message}\n".encode())
            return
        try:
            await upload.discard_rest()  # the upstream may have answered without reading it
            headers = [(name.lower(), value) for name, value in _end_to_end(response.headers.raw)]
            await send(
                {"type": "http.response.start", "status": response.status_code, "headers": headers}
            )
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        except (httpx2.TransportError, ssl.SSLError):
            pass  # leaving the response unfinished cuts the client's connection too
        finally:
            await response.aclose()

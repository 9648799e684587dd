"""Posting to a backend, over a socket or in process, and checking its answer as it arrives."""

import re
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import anyio
import httpx2

from agui_check import __version__
from agui_check.base.credentials import Headers, public_url, secrets_in
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.untrusted import Scrubber
from agui_check.engine.checker import Checker
from agui_check.exchange.record import ERROR_BODY_BYTES, Exchange
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE
from agui_check.results.report import Finding, Report

ACCEPT_PROTOBUF = f"{PROTOBUF_TYPE}, {SSE_TYPE}"
GivenHeaders = Mapping[str, str] | Iterable[tuple[str, str]]

_MOST_REDIRECTS = 5
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class UnreachableError(CheckError):
    """No response came at all."""

    def __init__(self, exchange: Exchange, reason: str) -> None:
        super().__init__(reason)
        exchange.problem = reason
        self.exchange = exchange


class Endpoint:
    def __init__(
        self, client: httpx2.AsyncClient, url: str, headers: Headers, timeout: float, name: str
    ) -> None:
        self.name = name
        self.url = public_url(url)
        self.headers = headers
        self.has_login = bool(httpx2.URL(url).userinfo)
        self.secrets = secrets_in(url, (value for _, value in headers))
        self.show = Scrubber(self.secrets).show
        self.on_exchange: Callable[[Exchange], None] | None = None  # told when a response begins
        self._client = client
        self._url = url
        self._timeout = timeout

    async def post(
        self,
        body: bytes,
        checker: Checker,
        *,
        accept: str = SSE_TYPE,
        on_findings: Callable[[list[Finding]], bool | None] | None = None,
        linger: float | None = None,
    ) -> tuple[Exchange, Report | None]:
        """Run one exchange. There is no report if the status is an error.

        `on_findings` is called after each piece of the body, and hangs up by returning true.
        `linger` cuts the wait for the body's end once the requested run is over.
        """
        exchange = Exchange(url=self.url, request_body=body, secrets=self.secrets)
        began = time.monotonic()
        with anyio.move_on_after(self._timeout) as scope:
            deadline = scope.deadline
            response = await self._send(exchange, accept)
            try:
                if exchange.succeeded:
                    checker.begin_body(exchange.head)
                async for chunk in response.aiter_bytes():
                    exchange.seconds = time.monotonic() - began
                    if exchange.body is not None:
                        exchange.body += chunk
                    if not exchange.succeeded:
                        if len(exchange.body or b"") > ERROR_BODY_BYTES:
                            break
                        continue
                    found = checker.feed_bytes(chunk, exchange.seconds)
                    if on_findings and on_findings(found):
                        break
                    if linger and scope.deadline == deadline and checker.runs.is_over:
                        scope.deadline = min(deadline, anyio.current_time() + linger)
                    await anyio.lowlevel.checkpoint_if_cancelled()
                else:
                    exchange.ending = "closed"
            except httpx2.DecodingError as error:
                if exchange.succeeded and not checker.cursor.count:
                    message = f"the body does not match its Content-Encoding: {error}"
                    raise CheckError(self.show(message)) from None
                exchange.ending = "closed"  # inside the compressed data
            except (httpx2.TransportError, ssl.SSLError):
                exchange.ending = "reset"
            finally:
                with anyio.move_on_after(1, shield=True):
                    await response.aclose()
        if scope.cancelled_caught:
            exchange.ending = "timeout"
        if not exchange.status:
            raise UnreachableError(
                exchange, f"no response within the timeout of {self._timeout:g} s"
            )
        exchange.seconds = time.monotonic() - began
        if not exchange.succeeded:
            return exchange, None
        if exchange.ending is None:
            return exchange, checker.abandon()
        return exchange, checker.finish(exchange.ending, exchange.seconds)

    async def _send(self, exchange: Exchange, accept: str) -> httpx2.Response:
        headers = httpx2.Headers({"Content-Type": "application/json", "Accept": accept})
        headers.update(self.headers)
        request = self._client.build_request(
            "POST", self._url, content=exchange.request_body, headers=headers
        )
        exchange.request_headers = request.headers.multi_items()
        auth = (request.url.username, request.url.password) if request.url.userinfo else None
        origin = _origin(request.url)
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                response = await self._client.send(request, stream=True, auth=auth)
            except (httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError) as error:
                raise UnreachableError(exchange, self.show(describe_failure(error))) from None
            if not response.next_request:
                exchange.status = response.status_code
                exchange.response_headers = response.headers.multi_items()
                if not exchange.succeeded:
                    exchange.body = bytearray()
                if self.on_exchange:
                    self.on_exchange(exchange)
                return response
            await response.aclose()
            request = response.next_request
            if _origin(request.url) != origin or request.method != "POST":
                why = "another origin" if _origin(request.url) != origin else "a GET request"
                location = public_url(str(request.url))
                message = (
                    f"HTTP {response.status_code} redirects to {why}, {location}; not followed"
                )
                raise UnreachableError(exchange, self.show(message))
        raise UnreachableError(exchange, f"redirected more than {_MOST_REDIRECTS} times")


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def describe_failure(error: BaseException) -> str:
    chain = [error]
    while cause := (
        getattr(chain[-1], "exceptions", [None])[0] or chain[-1].__cause__ or chain[-1].__context__
    ):
        chain.append(cause)
    if any(isinstance(link, ConnectionRefusedError) for link in chain):
        return "connection refused; is the backend running?"
    if tls := next((link for link in chain if isinstance(link, ssl.SSLError)), None):
        return f"TLS failure: {tls}"
    detail = next(filter(None, map(str, chain)), type(error).__name__)
    return (
        f"{'cannot connect' if isinstance(error, httpx2.ConnectError) else 'no response'}: {detail}"
    )


def parse_url(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError):
        # The library's message may quote a password that it took for a port.
        raise OptionError("the URL is malformed; percent-encode special characters") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise OptionError(
            "the URL must begin with http:// or https:// and name a host and a valid port"
        )
    return parsed


def valid_headers(given: GivenHeaders) -> Headers:
    headers = [*given.items()] if isinstance(given, Mapping) else [*given]
    for name, value in headers:
        if not _HEADER_NAME.fullmatch(name):
            raise OptionError("a header's name has characters that HTTP does not allow")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise OptionError(f"the header {name} follows from the body, and cannot be set")
        if not _HEADER_VALUE.fullmatch(value.strip()):
            raise OptionError(f"the value of header {name} has characters that HTTP does not allow")
    return [(name, value.strip()) for name, value in headers]


@asynccontextmanager
async def connect(
    target: Any, *, path: str = "/", headers: GivenHeaders = (), timeout: float
) -> AsyncIterator[Endpoint]:
    """`target` is a URL, or an ASGI app that answers at `path`."""
    if not 0 < timeout < float("inf"):
        raise OptionError("the timeout must be a positive number of seconds")
    valid = valid_headers(headers)
    async with AsyncExitStack() as stack:
        transport: httpx2.AsyncBaseTransport | None = None
        if callable(target):
            from agui_check.net.asgi import serve_in_process

            transport = await stack.enter_async_context(serve_in_process(target, timeout))
            url, name = f"http://localhost/{path.lstrip('/')}", f"ASGI app {public_url(path)}"
        else:
            if path != "/":
                raise OptionError("`path` is for an ASGI app; with a URL, put the path in it")
            url = str(target)
            name = public_url(url)
            parsed = parse_url(url)
            if _LOOPBACK.fullmatch(parsed.host):  # never through a proxy from the environment
                transport = httpx2.AsyncHTTPTransport()
        client = httpx2.AsyncClient(
            transport=transport, timeout=None, headers={"User-Agent": f"agui-check/{__version__}"}
        )
        yield Endpoint(await stack.enter_async_context(client), url, valid, timeout, name)

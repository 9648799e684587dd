"""Posting to a backend, over a socket or in process, and checking its answer as it arrives."""

import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from functools import lru_cache
from typing import Any

import anyio
import httpx2

from agui_check import __version__
from agui_check.base.credentials import Headers, public_url
from agui_check.base.errors import CheckError, OptionError
from agui_check.base.secrets import Secrets
from agui_check.config.options import Options
from agui_check.exchange.exchange import ERROR_BODY_BYTES, Exchange, Listener
from agui_check.exchange.recognition import request_in
from agui_check.exchange.threads import Threads
from agui_check.net.route import FAILURES, Route
from agui_check.protocol import copilotkit
from agui_check.protocol.copilotkit import Outgoing, Runtime
from agui_check.protocol.response import PROTOBUF_TYPE, SSE_TYPE, Ending

ACCEPT_PROTOBUF = f"{PROTOBUF_TYPE}, {SSE_TYPE}"
GivenHeaders = Mapping[str, str] | Iterable[tuple[str, str]]

_JSON_TYPE = "application/json"
_LONGEST_ANSWER = 1024 * 1024
_parsed = lru_cache(maxsize=16)(httpx2.URL)  # each turn would parse its URL twice
_MOST_REDIRECTS = 5
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")


class UnreachableError(CheckError):
    """No response came at all."""

    def __init__(self, exchange: Exchange, reason: str) -> None:
        super().__init__(reason)
        exchange.problem = reason


class Endpoint:
    def __init__(
        self,
        client: httpx2.AsyncClient,
        url: str,
        headers: Headers,
        timeout: float,
        name: str,
        agent: str | None,
    ) -> None:
        self.secrets = Secrets(url, headers)
        self.show = self.secrets.show
        self.name = name
        self.headers = headers
        self.has_login = bool(httpx2.URL(url).userinfo)
        self.listener: Listener | None = None
        self.runtime: Runtime | None = None  # once the URL has turned out to be the base of one
        self.suggested_agent: str | None = None  # for a runtime, unless `agent` names one
        self._agent = agent
        self._is_known = False  # whether it is a runtime
        self._threads = Threads()
        self._client = client
        self._url = url
        self._route = Route(httpx2.URL(url))
        self._timeout = timeout

    def prepare(
        self, body: bytes, options: Options, accept: str = SSE_TYPE, *, replay: bool = False
    ) -> Exchange:
        return Exchange(
            self._url,
            self._headers_for(("POST", self._url, body), accept),
            body,
            options,
            name=self.name,
            is_agui=True,
            replay=replay,
            threads=self._threads,
            listener=self.listener,
            secrets=self.secrets,
        )

    async def post(
        self,
        exchange: Exchange,
        *,
        linger: float | None = None,
        leave_after: int | None = None,
        meanwhile: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Carry the exchange to its end, or hang up after `leave_after` events.

        `linger` cuts the wait for the body's end once the requested run is over. `meanwhile`
        is awaited once, when the run is under way.
        """
        checker, began = exchange.checker, time.monotonic()
        ending: Ending | None = None
        with anyio.move_on_after(self._timeout) as scope:
            deadline = scope.deadline
            response = await self._open(exchange)
            try:
                exchange.remark = self._route.remark(response.status_code)
                exchange.respond(response.status_code, response.headers.multi_items())
                async for chunk in response.aiter_raw():
                    exchange.feed(chunk, time.monotonic() - began)
                    if not exchange.succeeded and len(exchange.body) > ERROR_BODY_BYTES:
                        break
                    if leave_after is not None and checker.cursor.count >= leave_after:
                        break
                    if meanwhile and checker.cursor.count > 1:
                        await meanwhile()
                        meanwhile = None
                    if linger and scope.deadline == deadline and checker.runs.is_over:
                        scope.deadline = min(deadline, anyio.current_time() + linger)
                    await anyio.lowlevel.checkpoint_if_cancelled()
                else:
                    ending = "closed"
            except (httpx2.TransportError, ssl.SSLError):
                ending = "reset"
            finally:
                with anyio.move_on_after(1, shield=True):
                    await response.aclose()
        if scope.cancelled_caught:
            ending = exchange.ending = "timeout"
        if not exchange.status:
            reason = f"no response within the timeout of {self._timeout:g} s{self._route.remark()}"
            raise UnreachableError(exchange, reason)
        exchange.end(ending, time.monotonic() - began)

    async def stop(self, thread_id: str) -> tuple[int, bool]:
        """Ask the runtime to stop a thread's run: the status, and whether there was one to stop."""
        assert self.runtime
        status, answer = await self._ask(self.runtime.call("stop", b"{}", thread_id))
        return status, copilotkit.has_stopped(answer)

    async def _open(self, exchange: Exchange) -> httpx2.Response:
        """A runtime is looked for only if an agent is named, or the first request is refused."""
        if self._agent and not self.runtime:
            await self._find_runtime(None)
        url = self._url
        if self.runtime:
            action: copilotkit.Action = "connect" if exchange.is_replay else "run"
            _, url, body = self.runtime.call(action, exchange.request_body)
            accept = dict(exchange.request_headers)["accept"]
            exchange.readdress(url, self._headers_for(("POST", url, body), accept), body)
        try:
            response = await self._send(
                ("POST", url, exchange.request_body), exchange.request_headers
            )
        except CheckError as error:
            raise UnreachableError(exchange, str(error)) from None
        self._is_known |= response.is_success
        if self._is_known:
            return response
        async with AsyncExitStack() as refusal:
            refusal.push_async_callback(response.aclose)
            if not await self._find_runtime(response.status_code):
                refusal.pop_all()
                return response
        return await self._open(exchange)

    async def _find_runtime(self, refusal: int | None) -> bool:
        failure = ""
        for candidate in copilotkit.candidates(self._url, refusal):
            try:
                status, info = await self._ask(candidate.info())
                failure = f"HTTP {status}"
            except CheckError as error:
                info, failure = None, str(error)
            try:
                self.runtime = candidate.with_agent(info, self._agent or self.suggested_agent)
            except CheckError as error:
                raise CheckError(self.show(str(error))) from None
            self._is_known = True
            if self.runtime:
                return True
        if self._agent:
            raise CheckError(
                f"an agent is named, but no {copilotkit.NAME} answers `info` here ({failure})"
            )
        return False

    async def _ask(self, outgoing: Outgoing) -> tuple[int, object]:
        """A call that is not AG-UI: its status, and its JSON if it succeeded."""
        status, body = 0, b""
        # It comes within an exchange, which must be left the time to give its own result.
        with anyio.move_on_after(self._timeout / 3), suppress(*FAILURES):
            response = await self._send(outgoing, self._headers_for(outgoing, _JSON_TYPE))
            status = response.status_code
            async with aclosing(response):
                if response.is_success:
                    async for chunk in response.aiter_bytes():
                        if len(body := body + chunk) > _LONGEST_ANSWER:
                            break
        if not status:
            raise CheckError("no response in time")
        return status, request_in(body)

    def _headers_for(self, outgoing: Outgoing, accept: str) -> Headers:
        method, url, body = outgoing
        headers = httpx2.Headers({"Content-Type": _JSON_TYPE, "Accept": accept})
        headers.update(self.headers)
        request = self._client.build_request(method, _parsed(url), content=body, headers=headers)
        return request.headers.multi_items()

    async def _send(self, outgoing: Outgoing, headers: Headers) -> httpx2.Response:
        method, url, body = outgoing
        request = httpx2.Request(method, _parsed(url), content=body, headers=headers)
        auth = (request.url.username, request.url.password) if request.url.userinfo else None
        origin = _origin(request.url)
        for _ in range(_MOST_REDIRECTS + 1):
            try:
                response = await self._client.send(request, stream=True, auth=auth)
            except FAILURES as error:
                raise CheckError(self.show(self._route.describe_failure(error))) from None
            if not response.next_request:
                return response
            await response.aclose()
            request = response.next_request
            if _origin(request.url) != origin or request.method != method:
                why = "another origin" if _origin(request.url) != origin else "a GET request"
                location = public_url(str(request.url))
                message = (
                    f"HTTP {response.status_code} redirects to {why}, {location}; not followed"
                )
                raise CheckError(self.show(message))
        raise CheckError(f"redirected more than {_MOST_REDIRECTS} times")


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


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
    target: Any,
    *,
    path: str = "/",
    headers: GivenHeaders = (),
    timeout: float,
    agent: str | None = None,
) -> AsyncIterator[Endpoint]:
    """`target` is a URL, or an ASGI app that answers at `path`. `agent` is a runtime's."""
    if not 0 < timeout < float("inf"):
        raise OptionError("the timeout must be a positive number of seconds")
    valid = valid_headers(headers)
    async with AsyncExitStack() as stack:
        if callable(target):
            from agui_check.net.asgi import serve_in_process

            transport = await stack.enter_async_context(serve_in_process(target, timeout))
            url, name = f"http://localhost/{path.lstrip('/')}", f"ASGI app {public_url(path)}"
        else:
            if path != "/":
                raise OptionError("`path` is for an ASGI app; with a URL, put the path in it")
            url = str(target)
            name = public_url(url)
            transport = Route(parse_url(url)).transport()
        client = httpx2.AsyncClient(
            transport=transport, timeout=None, headers={"User-Agent": f"agui-check/{__version__}"}
        )
        yield Endpoint(await stack.enter_async_context(client), url, valid, timeout, name, agent)

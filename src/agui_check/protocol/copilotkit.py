"""All that is particular to a CopilotKit runtime: how it wraps, routes and lists AG-UI calls.

It has a route for each call, or one route that takes `{method, params, body}`.
"""

import re
from typing import Any, Literal
from urllib.parse import quote as percent_encode
from urllib.parse import urlsplit

from msgspec import Struct

from agui_check.base.errors import CheckError
from agui_check.base.jsontext import dumps
from agui_check.base.untrusted import quote

NAME = "CopilotKit runtime"
USES_WEBSOCKET = f"this {NAME} sends its events over a WebSocket, which is not checked"
Action = Literal["run", "connect", "stop"]
Outgoing = tuple[str, str, bytes]  # an HTTP method, a URL and a body

_REPLAY = "agent/connect"
_STREAMING = "agent/run", "agent/suggest", _REPLAY
_OTHER = (
    "info",
    "agent/stop",
    "transcribe",
    "resource/request",
    "trajectory/connect",
    "inspector/metadata",
    "inspector/learning",
)
_THREAD_ROUTE = re.compile(r"/agent/[^/]+/(run|connect)\Z")
# The debug feed is a stream that quotes the events of every thread.
_OTHER_ROUTE = re.compile(r"/(agent/[^/]+/stop/[^/]+|cpk-debug-events)\Z")
# How a runtime refuses a RunAgentInput at its base URL, and whether that means one route.
_HAS_ONE_ROUTE = {400: True, 404: False, 405: False}
_MOST_LISTED = 20


class Call(Struct, frozen=True):
    """What a request amounts to. One that is not a runtime's is itself."""

    request: dict[str, Any] | None
    base: str  # the URL that the calls of one thread share
    is_replay: bool = False
    is_agui: bool = True  # False if it is known not to be
    is_enveloped: bool = False
    agent: str | None = None  # that an envelope names


def read_call(body: dict[str, Any] | None, url: str = "") -> Call:
    base = url.partition("?")[0].rstrip("/")
    method = body.get("method") if body and "threadId" not in body else None
    if method in _OTHER or _OTHER_ROUTE.search(base):
        return Call(None, base, is_agui=False)
    if body and method in _STREAMING and isinstance(body.get("body"), dict):
        params = body.get("params")
        agent = params.get("agentId") if isinstance(params, dict) else None
        named = agent if isinstance(agent, str) else None
        return Call(body["body"], base, method == _REPLAY, is_enveloped=True, agent=named)
    if route := _THREAD_ROUTE.search(base):
        return Call(body, base[: route.start()], route[1] == "connect")
    return Call(body, base)


class Runtime(Struct, frozen=True):
    """One agent of the runtime at `url`."""

    url: str
    has_one_route: bool
    agent: str = ""

    def __str__(self) -> str:
        routes = "one route" if self.has_one_route else "many routes"
        return f"agent {quote(self.agent)} of a {NAME} with {routes}"

    def info(self) -> Outgoing:
        if self.has_one_route:
            return "POST", self.url, b'{"method":"info"}'
        return "GET", self._route("info"), b""

    def call(self, action: Action, body: bytes, thread_id: str | None = None) -> Outgoing:
        """`body` goes as it is, so one that is malformed stays so, in a sound envelope."""
        thread = {} if thread_id is None else {"threadId": thread_id}
        if not self.has_one_route:
            return "POST", self._route("agent", self.agent, action, *thread.values()), body
        head = dumps({"method": f"agent/{action}", "params": {"agentId": self.agent} | thread})
        return "POST", self.url, head[:-1] + b',"body":' + body + b"}"

    def with_agent(self, info: object, wanted: str | None) -> "Runtime | None":
        """None if `info` is not a runtime's answer."""
        if not (isinstance(info, dict) and "version" in info):
            return None
        if not isinstance(agents := info.get("agents"), dict):
            return None
        if info.get("mode") == "intelligence":
            raise CheckError(USES_WEBSOCKET)
        agent = wanted or (next(iter(agents)) if len(agents) == 1 else "default")
        if agent in agents:
            return Runtime(self.url, self.has_one_route, agent)
        if not agents:
            raise CheckError(f"this {NAME} has no agents")
        names = ", ".join(map(quote, [*agents][:_MOST_LISTED]))
        more = ", …" if len(agents) > _MOST_LISTED else ""
        raise CheckError(
            f"this {NAME} has no agent {quote(agent)}; "
            f"choose one of {names}{more} with --agent or agent="
        )

    def _route(self, *segments: str) -> str:
        parts = urlsplit(self.url)
        encoded = (percent_encode(segment, "", errors="replace") for segment in segments)
        return parts._replace(path="/".join([parts.path.rstrip("/"), *encoded])).geturl()


def candidates(url: str, refusal: int | None) -> list[Runtime]:
    """What may be at `url`, given the status of a plain request if one was sent."""
    modes = (False, True) if refusal is None else (_HAS_ONE_ROUTE.get(refusal),)
    return [Runtime(url, mode) for mode in modes if mode is not None]


def points_to_websocket(answer: dict[str, Any] | None) -> bool:
    """Whether the answer to a run says where its events are, as in Intelligence mode."""
    return answer is not None and "joinToken" in answer and "realtime" in answer


def has_stopped(answer: object) -> bool:
    """Whether the answer to `stop` says that there was a run to stop."""
    return isinstance(answer, dict) and answer.get("stopped") is True

"""A conversation with a backend, carried from turn to turn as the official client carries it."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json
from agui_check.client_model.client import ClientModel
from agui_check.client_model.snapshots import with_results_behind_calls
from agui_check.config.options import Options
from agui_check.driver.requests import new_request
from agui_check.driver.turn import Turn
from agui_check.net.endpoint import Endpoint, UnreachableError
from agui_check.protocol.request import parse_call
from agui_check.protocol.response import SSE_TYPE


class Thread:
    def __init__(self, endpoint: Endpoint, base: Json | None = None) -> None:
        """`base` has the members that each request starts from; its messages are the history."""
        self.last: Turn | None = None
        self._endpoint = endpoint
        self._base: Json = new_request() | {"messages": []} | (base or {})

    @property
    def id(self) -> str:
        return str(self._base["threadId"])

    def remember(self, *messages: Json) -> None:
        """Add to the history, as a page does that keeps conversations itself."""
        self._base["messages"] = [*self._base["messages"], *messages]

    def next_request(self, *messages: Json, **members: Any) -> Json:
        history = [*self._base["messages"], *messages]
        with suppress(KeyError, TypeError):  # a test may send a malformed message on purpose
            if any(message["role"] == "tool" for message in messages):
                history = with_results_behind_calls(history)
        if members.get("resume") and self.last and self.last.request:
            # TanStack's client names the interrupted run, and its backend resumes only so.
            members = {"parentRunId": self.last.request.get("runId")} | members
        return self._base | {"runId": new_id(), "messages": history} | members

    async def send(
        self,
        request: Json | bytes,
        options: Options,
        *,
        accept: str = SSE_TYPE,
        linger: float | None = None,
        leave_after: int | None = None,
        meanwhile: Callable[[], Awaitable[None]] | None = None,
        replay: bool = False,
    ) -> Turn:
        """Bytes go as they are, and the thread does not go on from them.

        `replay` asks a runtime for the thread's history. A turn that got no response has no status.
        The other keywords are those of `Endpoint.post`.
        """
        sent = None if isinstance(request, bytes) else request
        body = request if isinstance(request, bytes) else _as_body(request)
        exchange = self._endpoint.prepare(body, options, accept, replay=replay)
        client = ClientModel(sent)
        frames: list[bytes] = []
        exchange.checker.cursor.listeners += client.feed_frames, lambda more, _: frames.extend(more)
        with suppress(UnreachableError):
            await self._endpoint.post(
                exchange, linger=linger, leave_after=leave_after, meanwhile=meanwhile
            )
        turn = Turn(sent, exchange, client, frames)
        if turn.report and sent:
            self.last = turn
            self._base |= {"messages": client.history(), "state": turn.state}
            self._base.pop("resume", None)
            if turn.state is None:
                del self._base["state"]
        return turn


def base_request(endpoint: Endpoint, request: object) -> Json:
    """The members that a user gives, out of their envelope, whose agent is then the endpoint's."""
    call = parse_call({} if request is None else request)
    endpoint.suggested_agent = call.agent or endpoint.suggested_agent
    return call.request or {}


def _as_body(request: Json) -> bytes:
    return json.dumps(request, separators=(",", ":")).encode()


def tool_answer(call_id: str, content: Any, error: str | None = None) -> Json:
    answer = {"id": new_id(), "role": "tool", "toolCallId": call_id, "content": content}
    return answer if error is None else answer | {"error": error}

"""A conversation with a backend, carried from turn to turn as the official client carries it."""

import json
from typing import Any

from agui_check.base.ids import new_id
from agui_check.config.options import Options, keeping_out
from agui_check.driver.requests import new_request
from agui_check.engine.checker import Checker
from agui_check.exchange.record import Exchange
from agui_check.net.endpoint import Endpoint
from agui_check.protocol.memory import ThreadMemory
from agui_check.protocol.response import SSE_TYPE
from agui_check.protocol.transcript import Json, Transcript
from agui_check.results.report import Report


class Turn:
    """One exchange, and what a client holds after it."""

    def __init__(
        self,
        request: Json | None,
        exchange: Exchange,
        checker: Checker,
        transcript: Transcript,
        report: Report | None,
    ) -> None:
        self.request = request
        self.exchange = exchange
        self.report = report  # None if the status was an error
        self.body_format = checker.body_format
        self.transcript = transcript
        self.messages = transcript.messages
        self.state = transcript.state
        self.pending_calls = transcript.pending_calls
        self.interrupts = transcript.interrupts
        self.outcome = transcript.outcome

    @property
    def new_messages(self) -> list[Json]:
        sent = {message.get("id") for message in (self.request or {}).get("messages", ())}
        return [message for message in self.messages if message["id"] not in sent]

    @property
    def text(self) -> str:
        """What the assistant said in this turn."""
        return self.said_as("assistant")

    def said_as(self, role: str) -> str:
        return "".join(m.get("content", "") for m in self.new_messages if m["role"] == role)


class Thread:
    def __init__(self, endpoint: Endpoint, base: Json | None = None) -> None:
        """`base` has the members that each request starts from; its messages are the history."""
        self.last: Turn | None = None
        self._endpoint = endpoint
        self._base: Json = new_request() | {"messages": []} | (base or {})
        self._memory: ThreadMemory | None = None

    def next_request(self, *messages: Json, **members: Any) -> Json:
        history = [*self._base["messages"], *messages]
        return self._base | {"runId": new_id(), "messages": history} | members

    async def send(
        self,
        request: Json | bytes,
        options: Options,
        *,
        accept: str = SSE_TYPE,
        linger: float | None = None,
        leave_after: int | None = None,
    ) -> Turn:
        """Bytes go as they are, and are no evidence. `leave_after` is a number of events."""
        evidence = None if isinstance(request, bytes) else request
        checker = Checker(
            evidence,
            target=self._endpoint.name,
            previous=self._memory,
            options=keeping_out(options, self._endpoint.secrets),
        )
        transcript = Transcript(checker.runs)
        exchange, report = await self._endpoint.post(
            request
            if isinstance(request, bytes)
            else json.dumps(request, separators=(",", ":")).encode(),
            checker,
            accept=accept,
            on_findings=lambda _: leave_after is not None and checker.cursor.count >= leave_after,
            linger=linger,
        )
        turn = Turn(evidence, exchange, checker, transcript, report)
        if report and evidence:
            self.last = turn
            self._memory = checker.memory()
            self._base |= {"messages": transcript.history(), "state": turn.state}
            self._base.pop("resume", None)
            if turn.state is None:
                del self._base["state"]
        return turn


def tool_answer(call_id: str, content: Any, error: str | None = None) -> Json:
    answer = {"id": new_id(), "role": "tool", "toolCallId": call_id, "content": content}
    return answer if error is None else answer | {"error": error}

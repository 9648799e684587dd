"""One exchange of a thread, and what a client holds after it."""

from contextlib import suppress
from functools import cached_property

from agui_check.base.jsontext import Json, loads
from agui_check.client_model.client import ClientModel
from agui_check.client_model.message_list import calls_of
from agui_check.exchange.exchange import Exchange

_SUBAGENT_ENDINGS = {"SUBAGENT_FINISHED": "success", "SUBAGENT_ERROR": "error"}


class Turn:
    def __init__(
        self, request: Json | None, exchange: Exchange, client: ClientModel, frames: list[bytes]
    ) -> None:
        self._frames = frames
        self.request = request
        self.exchange = exchange
        self.report = exchange.report if exchange.succeeded else None
        self.body_format = exchange.checker.body_format
        self.client = client
        self.messages = client.messages
        self.state = client.state
        self.pending_calls = client.pending_calls
        self.interrupts = client.interrupts
        self.outcome = client.outcome

    @property
    def new_messages(self) -> list[Json]:
        sent = {message.get("id") for message in (self.request or {}).get("messages", ())}
        return [message for message in self.messages if message["id"] not in sent]

    @property
    def text(self) -> str:
        """What the assistant said in this turn."""
        return self.said_as("assistant")

    @property
    def tool_results(self) -> list[Json]:
        """The tool messages that the backend added in this turn."""
        return [message for message in self.new_messages if message["role"] == "tool"]

    @property
    def calls(self) -> list[Json]:
        """The tool calls of the whole thread."""
        return [call for message in self.messages for call in calls_of(message)]

    def has_result(self, call: Json) -> bool:
        return any(message.get("toolCallId") == call["id"] for message in self.messages)

    @cached_property
    def events(self) -> list[Json]:
        """As they came, except those that are no JSON object."""
        values = []
        for frame in self._frames:
            with suppress(ValueError):
                values.append(loads(frame))
        return [value for value in values if isinstance(value, dict)]

    @property
    def subagents(self) -> list[Json]:
        """Each as it was announced, with its `outcome` and its `messages`."""
        started: dict[str, Json] = {}
        for event in self.events:
            kind, run_id = str(event.get("type")), str(event.get("subagentRunId"))
            members = {key: value for key, value in event.items() if key != "type"}
            if kind == "SUBAGENT_STARTED":
                own = [m for m in self.new_messages if m.get("subagentRunId") == run_id]
                started[run_id] = members | {"outcome": None, "messages": own}
            elif kind in _SUBAGENT_ENDINGS and run_id in started:
                stated = event.get("outcome")
                outcome = stated.get("type") if isinstance(stated, dict) else None
                started[run_id] |= members | {"outcome": outcome or _SUBAGENT_ENDINGS[kind]}
        return [*started.values()]

    def said_as(self, role: str) -> str:
        return "".join(m.get("content", "") for m in self.new_messages if m["role"] == role)

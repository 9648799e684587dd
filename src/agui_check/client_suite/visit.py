"""What a client did in one scenario. Nothing in its requests is taken to be well formed."""

from dataclasses import dataclass, field
from typing import Any

from agui_check.base.jsontext import Json
from agui_check.client_model.client import ClientModel
from agui_check.mock.server import Received

ECHO = "agui_check_echo"


@dataclass
class Visit:
    received: list[Received] = field(default_factory=list)
    played: list[list[Json]] = field(default_factory=list)  # the events of each scripted turn
    sent_before_second: int = 0  # how many events had gone out when the second request came
    outcomes: list[str] = field(default_factory=list)
    status: int | None = None  # None if it had to be stopped
    seconds: float = 0.0
    last_lines: list[str] = field(default_factory=list)

    @property
    def requests(self) -> list[Json]:
        return [each.json for each in self.received]

    @property
    def next_request(self) -> Json | None:
        """The one that shows what the client made of the scripted turns."""
        return next(iter(self.requests[len(self.played) :]), None)

    @property
    def first_outcome(self) -> str | None:
        """Unless a run went without its line, which may have been the first."""
        is_complete = len(self.outcomes) >= max(len(self.received), 1)
        return self.outcomes[0] if is_complete else None

    def expected_request(self) -> Json:
        """What a conforming client would send instead, apart from what it adds itself."""
        model = ClientModel(self.requests[0])
        for events in self.played:
            for event in events:
                model.feed(event)
        return {"messages": model.history(), "state": model.state}


def objects_in(holder: Json, key: str) -> list[Json]:
    listed = holder.get(key)
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def messages_of(request: Json, *roles: str) -> list[Json]:
    return [m for m in objects_in(request, "messages") if not roles or m.get("role") in roles]


def calls_in(message: Json) -> list[Json]:
    """However the member is spelled, which one check reports for all."""
    return objects_in(message, "toolCalls") or objects_in(message, "tool_calls")


def calls_of(request: Json) -> list[Json]:
    return [call for message in messages_of(request) for call in calls_in(message)]


def words_of(message: Json) -> str:
    content: Any = message.get("content")
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text", "")) for part in objects_in(message, "content"))


def texts_of(request: Json, *roles: str) -> list[str]:
    return [*filter(None, map(words_of, messages_of(request, *roles)))]

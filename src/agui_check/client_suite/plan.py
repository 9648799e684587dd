"""A scenario as data: what the backend sends, and what to look at afterwards."""

from dataclasses import dataclass
from typing import Any

from agui_check.client_suite import abilities, checks
from agui_check.client_suite.abilities import Ability
from agui_check.client_suite.checks import Check
from agui_check.client_suite.framing import SSE, Framing
from agui_check.rules.examples import Event, Example, event, text, tool
from agui_check.rules.rule import Rule

HISTORY = "<the request's messages>"  # it stands for them in a snapshot


class Point(dict[str, Any]):
    """The event that a scenario is about, which its findings quote."""


@dataclass(frozen=True)
class Plan:
    name: str
    summary: str
    rule: Rule
    first: Example
    checks: tuple[Check, ...] = (checks.TEXT,)  # without the first, it is not exercised
    later: tuple[Example, ...] = ()  # after these, each request gets a plain reply
    framing: Framing = SSE
    status: int = 200
    may_abort: bool = False  # the spec lets a client fail the run here
    builds_on: tuple[str, ...] = ()  # beside the scenarios that introduce its events

    @property
    def turns(self) -> tuple[Example, ...]:
        return self.first, *self.later

    @property
    def events(self) -> list[Event]:
        return [step for turn in self.turns for step in turn.steps if isinstance(step, dict)]

    @property
    def needs(self) -> list[Ability]:
        """Without these, it is not exercised."""
        wanted = abilities.PROTOBUF if self.framing.is_protobuf else None, self.checks[0].needs
        return [ability for ability in wanted if ability]


def say(*deltas: str, id: str = "m1", **fields: Any) -> tuple[Event, ...]:
    contents = (text("CONTENT", id, delta=delta) for delta in deltas)
    return text("START", id, **{"role": "assistant"} | fields), *contents, text("END", id)


def think(stage: str, id: str = "r1", **fields: Any) -> Event:
    role = {"role": "reasoning"} if stage == "MESSAGE_START" else {}
    return event(f"REASONING_{stage}", messageId=id, **role | fields)


def thought(*deltas: str) -> tuple[Event, ...]:
    contents = (think("MESSAGE_CONTENT", delta=delta) for delta in deltas)
    message = think("MESSAGE_START"), *contents, think("MESSAGE_END")
    return think("START", "span1"), *message, think("END", "span1")


def ask(id: str = "c1", arguments: str = '{"q":"tea"}', **fields: Any) -> tuple[Event, ...]:
    return tool("START", id, **fields), tool("ARGS", id, delta=arguments), tool("END", id)


def answer(id: str = "c1", content: Any = '{"hits":3}', **fields: Any) -> Event:
    return tool("RESULT", id, messageId=f"result-{id}", content=content, role="tool", **fields)


def state(value: Any, **fields: Any) -> Event:
    return event("STATE_SNAPSHOT", snapshot=value, **fields)


def patch(*operations: Event, **fields: Any) -> Event:
    return Point(event("STATE_DELTA", delta=[*operations], **fields))


def op(name: str, path: str, *value: Any, source: str | None = None) -> Event:
    operation: Event = {"op": name, "path": path} | ({"value": value[0]} if value else {})
    return operation | ({"from": source} if source else {})


def snapshot(*messages: Event) -> Event:
    return Point(event("MESSAGES_SNAPSHOT", messages=[HISTORY, *messages]))


def said(id: str, content: Any, role: str = "assistant", **fields: Any) -> Event:
    return {"id": id, "role": role, "content": content, **fields}


def subagent(stage: str, id: str = "s1", **fields: Any) -> Event:
    name = {"name": "researcher"} if stage == "STARTED" else {}
    return event(f"SUBAGENT_{stage}", subagentRunId=id, **name | fields)


REPLY = say("We have green tea.")
LAST_WORDS = say("Anything else?", id="m9")  # they show that the client read on

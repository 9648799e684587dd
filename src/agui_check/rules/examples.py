"""Builders for the bad and the good example that each rule carries."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

Event = dict[str, Any]
# An event, literal text or bytes on the wire, or a pause in seconds.
Step = Event | str | bytes | float


class Example(Struct, frozen=True):
    steps: tuple[Step, ...] = ()
    request: Event | None = None
    features: tuple[str, ...] = ()
    content_type: str | None = None  # given, it makes the example a live response
    ending: Literal["closed", "reset", "timeout"] = "closed"
    versioned: bool = True  # whether its 1.0 form declares protocolVersion
    older_client: bool = False  # whether its request is meant to declare none
    previous: "Example | None" = None  # the thread's exchange before this one
    note: str = ""  # what the steps cannot show
    repeat: int = 1  # how many times the text "..." in a step is repeated


def on_the_wire(example: Example, version: str | None) -> Iterator[bytes | float]:
    """Its bytes and its pauses, with runs that declare `version`."""
    for step in example.steps:
        if isinstance(step, dict):
            declares = version and example.versioned and step["type"] == "RUN_STARTED"
            sent = {"protocolVersion": version} | step if declares else step
            step = f"data: {json.dumps(sent, separators=(',', ':'))}\n\n"
        data = step.encode() if isinstance(step, str) else step
        yield data.replace(b"...", b"..." * example.repeat) if isinstance(data, bytes) else data


def event(kind: str, /, **fields: Any) -> Event:
    return {"type": kind, **fields}


def started(**fields: Any) -> Event:
    return event("RUN_STARTED", threadId="t1", runId="r1") | fields


def finished(**fields: Any) -> Event:
    return event("RUN_FINISHED", threadId="t1", runId="r1") | fields


FAILED = event("RUN_ERROR", message="The model is unreachable")
SSE = "text/event-stream"


def stream(*steps: Step, **context: Any) -> Example:
    return Example(steps, **context)


def run(*steps: Step, end: Event | None = None, **context: Any) -> Example:
    """The steps inside one run."""
    return Example((started(), *steps, end or finished()), **context)


def text(stage: str, message_id: str = "m1", **fields: Any) -> Event:
    return event(f"TEXT_MESSAGE_{stage}", messageId=message_id, **fields)


def message(message_id: str = "m1", **fields: Any) -> tuple[Event, Event, Event]:
    return (
        text("START", message_id, **fields),
        text("CONTENT", message_id, delta="Hello"),
        text("END", message_id),
    )


def tool(stage: str, call_id: str = "c1", **fields: Any) -> Event:
    name = {"toolCallName": "search"} if stage == "START" else {}
    return event(f"TOOL_CALL_{stage}", toolCallId=call_id, **name | fields)


def call(arguments: str = '{"q":"tea"}', **fields: Any) -> tuple[Event, Event, Event]:
    return tool("START", **fields), tool("ARGS", delta=arguments), tool("END")


def result(message_id: str = "m2", call_id: str = "c1") -> Event:
    return tool("RESULT", call_id, messageId=message_id, content="3 hits")


def pending(*call_ids: str) -> Event:
    return finished(outcome={"type": "success", "pendingToolCallIds": list(call_ids)})


def interrupted(*interrupts: Event) -> Event:
    listed = [{"id": "i1", "reason": "approval"} | fields for fields in interrupts]
    return finished(outcome={"type": "interrupt", "interrupts": listed})


def request(*messages: Event, **fields: Any) -> Event:
    return {"threadId": "t1", "runId": "r1", "messages": list(messages)} | fields


FRONTEND_TOOLS = [{"name": "search", "description": "Search the page"}]
_FUNCTION = {"name": "search", "arguments": '{"q":"tea"}'}
_CALL = {"id": "c1", "type": "function", "function": _FUNCTION}
CALLER = {"id": "m1", "role": "assistant", "toolCalls": [_CALL]}
HELLO = run(*message())

"""A stream as the visual report shows it. Every string is safe to print."""

from typing import Literal

from msgspec import Struct

FINDINGS_OF_A_RULE = 50


class ShownEvent(Struct):
    index: int
    line: int | None
    text: str
    near_finding: bool


class Bar(Struct):
    run_start: int
    lane: str
    kind: Literal["run", "subagent", "step", "message", "call", "reasoning"]
    label: str
    start: int
    end: int
    closed: bool


class ShownMessage(Struct):
    role: str
    text: str


class View(Struct):
    event_count: int
    findings: set[tuple[str, int, str]]  # the rule, event index and message of each
    events: list[ShownEvent]
    bars: list[Bar]
    bar_count: int
    messages: list[ShownMessage]
    message_count: int
    messages_until: int | None  # the conversation was followed only for this many events
    state: str | None
    scenario: str | None = None
    exchange: str | None = None

"""Streams that a client has to reject. Each would be a good run without its one fault."""

from agui_check.client_suite.checks import FAILURES, Check, ends, lacks
from agui_check.client_suite.plan import LAST_WORDS, REPLY, Plan, Point, subagent, think
from agui_check.rules import client as rules
from agui_check.rules.examples import Example, event, finished, run, started, stream, text, tool

REJECTS = ends(*FAILURES)

_OPEN, _CONTENT, _CLOSE = REPLY


def _fatal(name: str, summary: str, example: Example, *checks: Check) -> Plan:
    return Plan(name, summary, rules.ACCEPTS_VIOLATION, example, (REJECTS, *checks))


def _chunk(**fields: object) -> Point:
    return Point(event("TEXT_MESSAGE_CHUNK", **fields))


PLANS = (
    _fatal(
        "malformed-value",
        "A delta that is a number",
        run(_OPEN, Point(text("CONTENT", delta=42)), _CLOSE),
        ends("rejected").under(rules.WRONG_OUTCOME),
    ),
    _fatal(
        "missing-field",
        "A call without its tool's name",
        run(Point(event("TOOL_CALL_START", toolCallId="c1")), tool("END")),
    ),
    _fatal(
        "malformed-json", "An event that is not JSON", run(*REPLY, 'data: {"type":"CUSTOM",\n\n')
    ),
    _fatal(
        "malformed-patch",
        "A patch that is no list",
        run(Point(event("STATE_DELTA", delta={"n": 1}))),
    ),
    _fatal(
        "malformed-chunk",
        "A chunk whose role is a number",
        run(_chunk(messageId="m1", role=7, delta="Tea.")),
    ),
    _fatal(
        "no-run-started",
        "A message before RUN_STARTED",
        stream(Point(_OPEN), _CONTENT, _CLOSE, started(), finished()),
    ),
    _fatal(
        "after-run-finished",
        "A message after RUN_FINISHED",
        stream(started(), finished(), Point(_OPEN), _CONTENT, _CLOSE),
    ),
    _fatal("nested-run", "RUN_STARTED within a run", run(Point(started()), *REPLY)),
    _fatal(
        "content-without-start",
        "Content for a message that is not open",
        run(Point(_CONTENT), *LAST_WORDS),
    ),
    _fatal(
        "started-twice",
        "A second start of an open message",
        run(_OPEN, Point(_OPEN), _CONTENT, _CLOSE),
    ),
    _fatal(
        "message-left-open",
        "RUN_FINISHED while a message is open",
        run(_OPEN, _CONTENT, end=Point(finished())),
    ),
    _fatal(
        "arguments-without-start",
        "Arguments for a call that is not open",
        run(Point(tool("ARGS", delta="{}")), *REPLY),
    ),
    _fatal(
        "step-never-started",
        "The end of a step that never began",
        run(Point(event("STEP_FINISHED", stepName="plan")), *REPLY),
    ),
    _fatal("chunk-without-id", "A first chunk without its messageId", run(_chunk(delta="Tea."))),
    _fatal(
        "chunk-without-name",
        "A first chunk without its tool's name",
        run(Point(tool("CHUNK", delta="{}"))),
    ),
    _fatal(
        "chunk-contradicts",
        "A chunk that gives its message another role",
        run(
            dict(_chunk(messageId="m1", delta="Green ")),
            _chunk(messageId="m1", role="system", delta="tea."),
        ),
    ),
    _fatal(
        "chunk-ambiguous",
        "A chunk that could continue either of two subagents' messages",
        run(
            dict(_chunk(messageId="m1", subagentRunId="s1", delta="Green ")),
            dict(_chunk(messageId="m2", subagentRunId="s2", delta="Black ")),
            _chunk(delta="tea."),
        ),
    ),
    _fatal(
        "reasoning-without-start",
        "Reasoning content that names a span, and no message",
        run(
            think("START"), Point(think("MESSAGE_CONTENT", delta="orphaned")), think("END"), *REPLY
        ),
        lacks("orphaned"),
    ),
    _fatal(
        "reasoning-left-open",
        "RUN_FINISHED while a reasoning span is open",
        run(Point(think("START")), *REPLY),
    ),
    _fatal(
        "other-owner",
        "Content under another subagent than the message's",
        run(
            subagent("STARTED"),
            subagent("STARTED", "s2"),
            _OPEN | {"subagentRunId": "s1"},
            Point(_CONTENT, subagentRunId="s2"),
            _CLOSE,
            subagent("FINISHED"),
            subagent("FINISHED", "s2"),
        ),
    ),
)

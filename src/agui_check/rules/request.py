"""AGUI85x: the application's side of an exchange."""

from agui_check.rules.examples import FRONTEND_TOOLS, interrupted, request, run
from agui_check.rules.model import Rule, silent

_USER = {"id": "u1", "role": "user", "content": "Find tea"}
_CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
_CALLER = {"id": "m1", "role": "assistant", "toolCalls": [_CALL]}
_ANSWER = {"id": "m2", "role": "tool", "toolCallId": "c1", "content": "3 hits"}
_ACTIVITY = {"id": "a1", "role": "activity", "activityType": "scan", "content": {}}
_PAUSED = run(end=interrupted({}))
_PLAIN = run(request=request(_USER))

MALFORMED = Rule(
    "AGUI851",
    "Request fails schema validation",
    ("error", "error"),
    "basic/run-input#error-handling",
    silent("it never sends such a request, and a backend has to refuse one"),
    why="The request body is a RunAgentInput. Members that the schema does not know are legal.",
    fix="send threadId, runId and messages, and leave out fields that have no value",
    bad=run(request=request({"role": "user", "content": "Find tea"})),
    good=_PLAIN,
    layer="request",
    needs="request",
)
CARRIES_ACTIVITY = Rule(
    "AGUI852",
    "Request carries activity messages",
    ("warning", "error"),
    "basic/run-input#messages",
    silent("it strips them from its own requests"),
    why="Activities exist for display, and are not part of the conversation that the agent sees.",
    fix='filter out messages whose role is "activity" before sending',
    bad=run(request=request(_USER, _ACTIVITY)),
    good=_PLAIN,
    layer="request",
    needs="request",
)
CALL_UNANSWERED = Rule(
    "AGUI853",
    "Request leaves a frontend tool call unanswered",
    ("warning", "error"),
    "events/tool-calls#frontend-tools",
    silent("it sends the history as it is, and most models refuse it"),
    why="A thread goes on only after each call of a frontend tool has an answer. A failure or a "
    "refusal is an answer too.",
    fix="add a tool message with the call's toolCallId",
    bad=run(request=request(_USER, _CALLER, tools=FRONTEND_TOOLS)),
    good=run(request=request(_USER, _CALLER, _ANSWER, tools=FRONTEND_TOOLS)),
    layer="request",
    needs="request",
)
RESUME_MISMATCH = Rule(
    "AGUI854",
    "Resume does not match the open interrupts",
    ("warning", "error"),
    "basic/patterns/interrupt-resume#resuming",
    silent("it refuses to send a request that skips an interrupt, but sends unknown entries"),
    why="After an interrupted run, the next request has one resume entry for each interrupt, and "
    "no others.",
    fix='answer each open interrupt once, with status "resolved" or "cancelled"',
    bad=run(request=request(_USER), previous=_PAUSED),
    good=run(
        request=request(_USER, resume=[{"interruptId": "i1", "status": "cancelled"}]),
        previous=_PAUSED,
    ),
    layer="request",
    needs="thread",
)

"""AGUI85x: the application's side of an exchange."""

from agui_check.rules.examples import (
    CALLER,
    FRONTEND_TOOLS,
    event,
    interrupted,
    message,
    request,
    run,
)
from agui_check.rules.rule import Rule, silent

_USER = {"id": "u1", "role": "user", "content": "Find tea"}
_ANSWER = {"id": "m2", "role": "tool", "toolCallId": "c1", "content": "3 hits"}
_ACTIVITY = {"id": "a1", "role": "activity", "activityType": "scan", "content": {}}
_PAUSED = run(end=interrupted({}))
_SEALING = run(
    *message(),
    event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="m1", encryptedValue="e30"),
)
_REPLY = {"id": "m1", "role": "assistant", "content": "Hello"}
_PLAIN = run(request=request(_USER))

MALFORMED = Rule(
    "AGUI851",
    "Request fails schema validation",
    ("error", "error"),
    "basic/run-input#error-handling",
    silent("it never sends such a request, and a backend has to refuse one"),
    why="The request body is a RunAgentInput. For members that the schema lacks, see AGUI856.",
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
    bad=run(request=request(_USER, CALLER, tools=FRONTEND_TOOLS)),
    good=run(request=request(_USER, CALLER, _ANSWER, tools=FRONTEND_TOOLS)),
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
ID_REUSED = Rule(
    "AGUI855",
    "Request uses an id twice",
    ("warning", "warning"),
    "basic#identifiers",
    silent("it sends the ids that it is given"),
    why="Two messages of the request share an id, or its runId is that of an earlier exchange. "
    "It stays a warning, because the cause is often an earlier response or a retry.",
    fix="mint a new id for each message and each run",
    bad=run(request=request(_USER, _USER)),
    good=_PLAIN,
    layer="request",
    needs="request",
)
UNDESCRIBED = Rule(
    "AGUI856",
    "Request has material that the schema does not describe",
    ("info", "info"),
    "basic/processing#outgoing-material",
    silent("it strips such material from its own requests"),
    why="An application is to send only what the protocol describes. A backend has to ignore the "
    "rest, so the request stays valid.",
    fix="move your own data into forwardedProps or metadata",
    bad=run(request=request(_USER, userId="u7")),
    good=run(request=request(_USER, forwardedProps={"userId": "u7"})),
    layer="request",
    needs="request",
)
ENCRYPTED_VALUE_LOST = Rule(
    "AGUI857",
    "Request does not return an encrypted value",
    ("warning", "warning"),
    "events/reasoning#reasoning_encrypted_value",
    silent("it returns the values itself, but a store in between may lose them"),
    why="A message or tool call comes back without the encrypted value that the previous response "
    "gave it, so the model cannot take up its reasoning. Some providers refuse such a history.",
    fix="store encryptedValue with the message or call, and send it back unchanged",
    bad=run(request=request(_REPLY), previous=_SEALING),
    good=run(request=request(_REPLY | {"encryptedValue": "e30"}), previous=_SEALING),
    layer="request",
    needs="thread",
)

"""AGUI6xx: subagents and ownership."""

from agui_check.rules.examples import call, event, message, result, run, text
from agui_check.rules.rule import ABORTS, Rule, silent

_LIFECYCLE = "events/subagents#lifecycle"
_STARTED = event("SUBAGENT_STARTED", subagentRunId="s1", name="researcher")
_FINISHED = event("SUBAGENT_FINISHED", subagentRunId="s1")
_FAILED = event("SUBAGENT_ERROR", subagentRunId="s1", message="No sources")
_CHILD = (
    _STARTED | {"subagentRunId": "s2", "parentSubagentRunId": "s1"},
    _FINISHED | {"subagentRunId": "s2"},
)
_WORK = message(subagentRunId="s1")
_DELEGATED = run(_STARTED, *_WORK, _FINISHED)

STARTED_TWICE = Rule(
    "AGUI601",
    "Duplicate SUBAGENT_STARTED for a subagentRunId",
    ("error", "error"),
    _LIFECYCLE,
    ABORTS,
    why="The id names one invocation, not the subagent. Only a later run may use it again.",
    fix="mint a new subagentRunId for each invocation",
    bad=run(_STARTED, _FINISHED, _STARTED, _FINISHED),
    good=_DELEGATED,
)
FINISHED_NOT_ACTIVE = Rule(
    "AGUI602",
    "SUBAGENT_FINISHED without matching SUBAGENT_STARTED",
    ("error", "error"),
    _LIFECYCLE,
    ABORTS,
    why="Only an announced invocation can finish, and only once.",
    fix="send SUBAGENT_STARTED first, and end the invocation once",
    bad=run(_FINISHED),
    good=_DELEGATED,
)
ERROR_NOT_ACTIVE = Rule(
    "AGUI603",
    "SUBAGENT_ERROR without matching SUBAGENT_STARTED",
    ("error", "error"),
    _LIFECYCLE,
    ABORTS,
    why="Only an announced invocation can fail, and not after it has ended.",
    fix="send SUBAGENT_STARTED first, and end the invocation once",
    bad=run(_FAILED),
    good=run(_STARTED, _FAILED),
)
UNTERMINATED = Rule(
    "AGUI604",
    "Subagent unterminated at run end",
    ("error", "error"),
    "events/subagents#termination",
    ABORTS,
    why="A run is not over while a subagent works. One that waits for input finishes with the "
    "suspended outcome.",
    fix="send SUBAGENT_FINISHED or SUBAGENT_ERROR before RUN_FINISHED",
    bad=run(_STARTED),
    good=_DELEGATED,
)
UNKNOWN_PARENT = Rule(
    "AGUI605",
    "parentSubagentRunId references a subagent never started",
    ("warning", "error"),
    "events/subagents#nesting-and-parallelism",
    ABORTS,
    why="The parent has to be an invocation that this run announced.",
    fix="announce the parent first; leave the field out when the main agent delegates",
    bad=run(*_CHILD),
    good=run(_STARTED, *_CHILD, _FINISHED),
)
WRONG_OWNER = Rule(
    "AGUI606",
    "Continuation event's subagentRunId disagrees with its entity's owner",
    ("warning", "error"),
    "events/subagents#ownership",
    ABORTS,
    why="A message, tool call or activity belongs to whoever opened it. Later events may leave "
    "the tag out, but may not change it.",
    fix="repeat the opener's subagentRunId, or leave it out",
    bad=run(_WORK[0], text("END", subagentRunId="s2")),
    good=_DELEGATED,
)
ANNOUNCED_LATE = Rule(
    "AGUI607",
    "Subagent announced after its first event",
    ("warning", "error"),
    _LIFECYCLE,
    silent("the UI gets work from a subagent that it has not met"),
    why="Announcing is optional, but when it happens it comes first.",
    fix="send SUBAGENT_STARTED before any event that carries its id",
    bad=run(*_WORK, _STARTED, _FINISHED),
    good=_DELEGATED,
)
CALL_OWNER_DIFFERS = Rule(
    "AGUI608",
    "Tool call's owner differs from its message's",
    ("error", "error"),
    "events/subagents#ownership",
    ABORTS,
    why="A tool call belongs to the owner of the message that holds it.",
    fix="give the call its parent message's subagentRunId, or a parent of its own",
    bad=run(*_WORK, *call(parentMessageId="m1", subagentRunId="s2"), result()),
    good=run(*_WORK, *call(parentMessageId="m1", subagentRunId="s1"), result()),
)
AFTER_END = Rule(
    "AGUI609",
    "Event attributed to a subagent that has ended",
    ("info", "info"),
    _LIFECYCLE,
    silent("a subagent that is shown as done goes on producing"),
    why="An invocation that has ended is not expected to do more. It is reported once for each.",
    fix="end the subagent after its last event",
    bad=run(_STARTED, _FINISHED, *_WORK),
    good=_DELEGATED,
)

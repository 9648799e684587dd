"""AGUI0xx: runs, steps, identity and versions."""

from agui_check.rules.examples import (
    FAILED,
    HELLO,
    call,
    event,
    finished,
    interrupted,
    message,
    request,
    run,
    started,
    stream,
)
from agui_check.rules.rule import ABORTS, UNAFFECTED, Rule, silent, warns

_STEP_STARTED = event("STEP_STARTED", stepName="plan")
_STEP_FINISHED = event("STEP_FINISHED", stepName="plan")
_STEP = run(_STEP_STARTED, _STEP_FINISHED)
_TWO_RUNS = stream(started(), finished(), started(runId="r2"), finished(runId="r2"))
_DECLARED = stream(started(protocolVersion="1.0"), finished())
_FORWARDING = request(forwardedProps={"plan": "pro"})
_USAGE = {"inputTokens": 10, "outputTokens": 5}
_SPAN = event("REASONING_START", messageId="s1"), event("REASONING_END", messageId="s1")

NO_RUN_STARTED = Rule(
    "AGUI001",
    "Run does not start with RUN_STARTED",
    ("error", "error"),
    "events/lifecycle#the-run",
    ABORTS,
    why="Every other event belongs to a run, so one must be open first. Only RUN_ERROR may lead "
    "instead, for a run that failed before it began.",
    fix="send RUN_STARTED before any other event",
    bad=stream(*message(), finished()),
    good=HELLO,
)
STARTED_TWICE = Rule(
    "AGUI002",
    "Multiple RUN_STARTED in one run",
    ("error", "error"),
    "events/lifecycle#several-runs-on-one-stream",
    ABORTS,
    why="Runs on a stream follow one another and never nest. The usual cause is that both the "
    "endpoint and the framework's adapter announce the run.",
    fix="send RUN_STARTED once, and end each run before starting the next",
    bad=run(started()),
    good=_TWO_RUNS,
)
RUN_UNTERMINATED = Rule(
    "AGUI003",
    "Run not terminated",
    ("error", "error"),
    "basic/transports#truncation",
    silent("the run gets no outcome, so a UI that waits for one keeps waiting"),
    why="Without RUN_FINISHED or RUN_ERROR nobody can tell a whole answer from half of one. The "
    "usual cause is an exception that escapes the event generator.",
    fix="end every path with RUN_FINISHED, and catch exceptions to send RUN_ERROR",
    bad=stream(started(), *message()),
    good=run(*message(), end=FAILED),
)
AFTER_TERMINAL = Rule(
    "AGUI004",
    "Event after terminal event",
    ("error", "error"),
    "events/lifecycle#after-a-run-closes",
    ABORTS,
    why="A run that has ended takes no more events, its own terminal event included. Only a new "
    "RUN_STARTED may follow. The first stray event is reported; those behind it are not.",
    fix="send the terminal event last, and stop the generator after it",
    bad=stream(started(), finished(), *message()),
    good=_TWO_RUNS,
)
BOTH_TERMINALS = Rule(
    "AGUI005",
    "RUN_FINISHED and RUN_ERROR are mutually exclusive",
    ("error", "error"),
    "events/lifecycle#after-a-run-closes",
    ABORTS,
    why="A failed run cannot go on to succeed. 1.0 allows the reverse order once, for a failure "
    "that surfaces late; 0.x allows neither order.",
    fix="return after RUN_ERROR; do not send RUN_FINISHED from a finally block",
    bad=run(FAILED),
    good=run(end=FAILED),
)
STEP_NOT_OPEN = Rule(
    "AGUI006",
    "STEP_FINISHED without matching STEP_STARTED",
    ("error", "error"),
    "events/lifecycle#steps",
    ABORTS,
    why="A step is matched by its name and its owner, so both must equal those of an open step.",
    fix="send STEP_STARTED first, with the same stepName and subagentRunId",
    bad=run(_STEP_FINISHED),
    good=_STEP,
)
STEP_UNTERMINATED = Rule(
    "AGUI007",
    "Step unterminated at run end",
    ("error", "error"),
    "events/lifecycle#steps",
    ABORTS,
    why="RUN_FINISHED says that nothing is in progress, even when the run pauses or is cancelled.",
    fix="send STEP_FINISHED before RUN_FINISHED",
    bad=run(_STEP_STARTED),
    good=_STEP,
)
UNSTABLE_IDS = Rule(
    "AGUI008",
    "Unstable threadId/runId across the run",
    ("warning", "error"),
    "basic/run-input#identity",
    silent("code that matches runs by id never sees this one end"),
    why="The two events that bound a run carry its identity, and have to agree on it.",
    fix="repeat the ids of RUN_STARTED in RUN_FINISHED, not the framework's own",
    bad=run(end=finished(runId="internal-7")),
    good=run(),
)
NO_EVENTS = Rule(
    "AGUI009",
    "Stream carries no events",
    ("error", "error"),
    "events/lifecycle#the-run",
    silent("nothing appears in the UI"),
    why="A response holds at least one run, or a RUN_ERROR. An empty body, a web page or a saved "
    "error message is none of those.",
    fix="check that this is the agent's endpoint or its saved response, and that it sends events",
    bad=stream("<!doctype html><title>Sign in</title>\n"),
    good=run(),
)
STEP_ALREADY_OPEN = Rule(
    "AGUI010",
    "Step is already open",
    ("error", "error"),
    "events/lifecycle#steps",
    ABORTS,
    why="One owner cannot have two open steps of one name: STEP_FINISHED could mean either.",
    fix="finish the step first, or give parallel steps different names",
    bad=run(_STEP_STARTED, _STEP_STARTED, _STEP_FINISHED),
    good=run(*_STEP.steps[1:3] * 2),
)
RUN_ID_REUSED = Rule(
    "AGUI011",
    "runId reused on a thread",
    ("warning", "error"),
    "basic#identifiers",
    silent("two runs cannot be told apart"),
    why="A runId names a single run of its thread.",
    fix="use a new runId for each run",
    bad=run(finished(), started()),
    good=_TWO_RUNS,
)
IDS_NOT_ECHOED = Rule(
    "AGUI012",
    "Run does not carry the request's threadId and runId",
    ("warning", "error"),
    "basic/run-input#identity",
    silent("the application cannot match the run to its request"),
    why="Every run of a response is on the requested thread, and the last one is the requested "
    "run. Without a request, a change of thread is info and starts a fresh conversation.",
    fix="copy threadId and runId from the request into RUN_STARTED and RUN_FINISHED",
    bad=run(request=request(runId="asked-for")),
    good=run(request=request()),
    needs="request",
)
USAGE_MISMATCH = Rule(
    "AGUI013",
    "Token usage does not add up",
    ("warning", "error"),
    "events/lifecycle#token-usage",
    silent("costs computed from the counts are wrong"),
    why="The total is input plus output. Cache counts are parts of the input, and reasoning is "
    "part of the output, however the provider reports them.",
    fix="fold cache and reasoning counts into inputTokens and outputTokens, then add those two",
    bad=run(end=finished(usage=[_USAGE | {"totalTokens": 20}])),
    good=run(end=finished(usage=[_USAGE | {"totalTokens": 15}])),
)
CANCELLED_WITH_RESULT = Rule(
    "AGUI014",
    "Cancelled run carries a result",
    ("warning", "warning"),
    "events/lifecycle#cancelled-runs",
    silent("the result is not returned to the caller"),
    why="A run that was stopped early has nothing to return.",
    fix="leave out result when the outcome is cancelled",
    bad=run(end=finished(outcome={"type": "cancelled"}, result="half")),
    good=run(end=finished(outcome={"type": "cancelled"})),
)
DUPLICATE_INTERRUPT = Rule(
    "AGUI015",
    "Duplicate interrupt id",
    ("warning", "error"),
    "basic/patterns/interrupt-resume#interrupting",
    silent("one answer is taken for both questions"),
    why="A resume entry picks its interrupt by id.",
    fix="give each interrupt its own id",
    bad=run(end=interrupted({}, {})),
    good=run(end=interrupted({}, {"id": "i2"})),
)
INTERRUPT_UNKNOWN_REFERENCE = Rule(
    "AGUI016",
    "Interrupt refers to something unknown",
    ("info", "info"),
    "basic/patterns/interrupt-resume#interrupting",
    silent("the UI cannot show what is to be approved"),
    why="An interrupt's toolCallId, and the interruptIds of a suspended subagent, are only of use "
    "when they name something that the client was sent.",
    fix="stream the tool call before the interrupt, and list each interrupt in RUN_FINISHED",
    bad=run(end=interrupted({"toolCallId": "c1"})),
    good=run(*call(), end=interrupted({"toolCallId": "c1"})),
)
NO_VERSION = Rule(
    "AGUI017",
    "Run declares no protocolVersion",
    ("info", "error"),
    "basic/versioning#version-negotiation",
    UNAFFECTED,
    why="A 1.0 producer states its version. A run without one is judged as 0.x, so this is an "
    "error only under `--spec 1.0`. It is reported once a stream.",
    fix='add "protocolVersion": "1.0" to RUN_STARTED',
    bad=run(versioned=False),
    good=_DECLARED,
)
MALFORMED_VERSION = Rule(
    "AGUI018",
    "protocolVersion is not MAJOR.MINOR",
    ("warning", "error"),
    "basic/versioning#version-negotiation",
    warns("carries on"),
    why="The field holds a version of the protocol, two numbers and a dot. The version of an SDK "
    "is something else.",
    fix='send "1.0"',
    bad=stream(started(protocolVersion="1.0.5"), finished()),
    good=_DECLARED,
)
NEWER_VERSION = Rule(
    "AGUI019",
    "protocolVersion is newer than the checker knows",
    ("info", "info"),
    "basic/versioning#version-negotiation",
    warns("strips what it does not know"),
    why="The run is judged as 1.0. Unknown event types, properties and union members may be "
    "additions of the newer version, so they count as info.",
    fix="upgrade agui-check, or declare the version that the backend really speaks",
    bad=stream(started(protocolVersion="1.7"), finished()),
    good=_DECLARED,
)
CLIENT_ABORTS = Rule(
    "AGUI020",
    "Current clients abort this run",
    ("error", "off"),
    "basic/versioning#the-default-additions-are-safe",
    ABORTS,
    why="0.x rates some faults below error, but today's client enforces 1.0 on every backend. "
    "This is reported once a run, beside the finding that causes the abort, or that leaves "
    "clients with a response in which they find no events.",
    fix="fix the finding that this one names",
    bad=run(_SPAN[0]),
    good=run(*_SPAN),
)
ECHO_DIFFERS = Rule(
    "AGUI021",
    "Echoed forwardedProps differ from the request's",
    ("info", "info"),
    "basic/run-input#forwardedprops",
    UNAFFECTED,
    why="Nothing between the application and the agent may change forwardedProps. The echo in "
    "RUN_STARTED suggests that something did, unless the backend edits its echo on purpose.",
    fix="pass forwardedProps on untouched",
    bad=stream(started(input=request(forwardedProps={})), finished(), request=_FORWARDING),
    good=stream(started(input=_FORWARDING), finished(), request=_FORWARDING),
    needs="request",
)
OLDER_CLIENT_ABORTS = Rule(
    "AGUI023",
    "An older client aborts this run",
    ("warning", "warning"),
    "basic/versioning",
    silent("only older releases abort"),
    why="Applications pin their client, and 0.0.x releases abort on much that is legal. With "
    "`--client`, what aborts that release is an error. Without it, a request that declares no "
    "protocolVersion is taken to come from 0.0.59. Each feature is reported once a stream; "
    "docs/older-clients.md lists them.",
    fix="leave the feature out when the request declares no protocolVersion, or upgrade the client",
    bad=run(end=finished(outcome={"type": "cancelled"}), request=request(), older_client=True),
    good=run(request=request(), older_client=True),
)

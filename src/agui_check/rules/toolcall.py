"""AGUI2xx: tool calls and their results."""

from agui_check.rules.examples import (
    CALLER,
    FRONTEND_TOOLS,
    call,
    interrupted,
    message,
    pending,
    request,
    result,
    run,
    tool,
)
from agui_check.rules.rule import ABORTS, Rule, silent, warns

_DISCIPLINE = "basic/patterns/streaming#open-content-close"
_FRONTEND = "events/tool-calls#frontend-tools"
_ANSWERED = run(*call(), result())
_WITH_PARENT = run(*message(), *call(parentMessageId="m1"), result())
_PAUSED = run(*call(), end=interrupted({"toolCallId": "c1"}))
_OFFER = request(tools=FRONTEND_TOOLS)
_HANDED_OVER = run(*call(), end=pending("c1"), request=_OFFER)

ARGS_NOT_OPEN = Rule(
    "AGUI201",
    "TOOL_CALL_ARGS without start",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Arguments need an open call. Adapters often end one call when the next starts, although "
    "the model interleaves their arguments.",
    fix="send TOOL_CALL_START first, and keep each call open until its arguments are complete",
    bad=run(*call()[1:], result()),
    good=_ANSWERED,
)
END_NOT_OPEN = Rule(
    "AGUI202",
    "TOOL_CALL_END without start",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Only an open call can be ended, and only once.",
    fix="send TOOL_CALL_END once, with the toolCallId of its TOOL_CALL_START",
    bad=run(*call(), tool("END"), result()),
    good=_ANSWERED,
)
UNTERMINATED = Rule(
    "AGUI203",
    "Unterminated tool call",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Nobody may act on a call before it ends. That holds for a run that pauses for approval.",
    fix="send TOOL_CALL_END before RUN_FINISHED",
    bad=run(*call()[:2], end=pending("c1")),
    good=_ANSWERED,
)
ARGS_NOT_JSON = Rule(
    "AGUI204",
    "Tool call arguments are not valid JSON",
    ("error", "warning"),
    "events/tool-calls#tool_call_args",
    silent("the tool's handler gets arguments that it cannot parse"),
    why="The deltas of a call are joined and parsed as one JSON document. 1.0 leaves bad ones to "
    "the application, which usually fails on them. A call with no arguments is fine, and "
    "so is one that is cut off in a cancelled run.",
    fix="make the deltas of each call add up to one JSON document",
    bad=run(*call("{'q': 'tea'}"), result()),
    good=_ANSWERED,
)
DUPLICATE_ID = Rule(
    "AGUI205",
    "Duplicate toolCallId within a run",
    ("error", "error"),
    "events/tool-calls#tool_call_end",
    ABORTS,
    why="Two open calls with one id cannot be told apart. 0.x also forbids starting an ended call "
    "again, which 1.0 allows.",
    fix="start a call once, and give each call its own toolCallId",
    bad=run(tool("START"), *call(), result()),
    good=_ANSWERED,
)
RESULT_BEFORE_END = Rule(
    "AGUI206",
    "TOOL_CALL_RESULT before TOOL_CALL_END",
    ("warning", "info"),
    "events/tool-calls#tool_call_result",
    silent("the result shows while the call still looks unfinished"),
    why="A tool runs on complete arguments, so its result is expected after the call's end.",
    fix="send TOOL_CALL_END before the result",
    bad=run(*call()[:2], result(), tool("END")),
    good=_ANSWERED,
)
RESULT_UNKNOWN_CALL = Rule(
    "AGUI207",
    "TOOL_CALL_RESULT references unknown toolCallId",
    ("error", "warning"),
    "events/tool-calls#tool_call_result",
    silent("history gains an answer to no call, which most models refuse on the next turn"),
    why="A result answers a call from this thread's runs, a snapshot or the request. With no "
    "request to look in, this is info in 1.0, and in 0.x too where the run opens with the result "
    "and goes on from it, as a resumed run does.",
    fix="stream the call before its result; if an earlier turn made it, pass --input",
    bad=run(result(), request=request()),
    good=_ANSWERED,
)
UNKNOWN_PARENT = Rule(
    "AGUI208",
    "parentMessageId references unknown message",
    ("info", "info"),
    "events/tool-calls#tool_call_start",
    silent("it creates an assistant message with that id"),
    why="The parent is the assistant message that holds the call. A new id is harmless when "
    "meant, and detaches the call from its text when not.",
    fix="name the assistant message that holds the call, or leave parentMessageId out",
    bad=run(*call(parentMessageId="m9"), result()),
    good=_WITH_PARENT,
)
REOPENED_DIFFERENTLY = Rule(
    "AGUI209",
    "Reopened tool call disagrees with its first start",
    ("warning", "error"),
    "events/tool-calls#tool_call_end",
    warns("renames the earlier call"),
    why="A toolCallId stands for one call, with one name, parent and owner. Ids that restart on "
    "each turn, such as call_0, end up here.",
    fix="use a new toolCallId for a different call",
    bad=run(*call(), tool("START", toolCallName="buy"), tool("END"), result()),
    good=_ANSWERED,
)
FRONTEND_ANSWERED = Rule(
    "AGUI210",
    "Producer answers a frontend tool call",
    ("warning", "error"),
    _FRONTEND,
    silent("the call counts as answered, so the application never runs the tool"),
    why="The tools in the request are run by the application, which answers in its next request.",
    fix="finish the run with the call unanswered",
    bad=run(*call(), result(), request=_OFFER),
    good=_HANDED_OVER,
    needs="request",
)
PENDING_MISMATCH = Rule(
    "AGUI211",
    "pendingToolCallIds is not the unanswered calls",
    ("warning", "error"),
    _FRONTEND,
    silent("it trusts the list, and the application runs the wrong tools"),
    why="When the list is sent, it holds the calls that this run started and did not answer, and "
    "no others. An empty list counts as absent.",
    fix="list exactly the calls of this run that have no TOOL_CALL_RESULT",
    bad=run(*call(), result(), end=pending("c1")),
    good=_HANDED_OVER,
)
PENDING_NOT_NAMED = Rule(
    "AGUI212",
    "Unanswered tool calls are not named",
    ("off", "warning"),
    _FRONTEND,
    silent("it works the list out from the stream"),
    why="A successful run that leaves calls to the application is expected to say which.",
    fix="send TOOL_CALL_RESULT for a tool that the backend ran, and name the application's calls "
    'in RUN_FINISHED: "outcome": {"type": "success", "pendingToolCallIds": [...]}',
    bad=run(*call()),
    good=_HANDED_OVER,
)
FRONTEND_INTERRUPT = Rule(
    "AGUI213",
    "Frontend tool call ends the run as an interrupt",
    ("warning", "error"),
    _FRONTEND,
    silent("it then refuses to continue the thread without a resume entry"),
    why="A frontend call is answered by a tool message, an interrupt by a resume entry. When no "
    "interrupt names the call, the run may have paused for another reason, and this is info.",
    fix="finish with the success outcome, and name the call in pendingToolCallIds",
    bad=run(*call(), end=interrupted({"toolCallId": "c1"}), request=_OFFER),
    good=_HANDED_OVER,
    needs="request",
)
ANSWERED_TWICE = Rule(
    "AGUI214",
    "Tool call is answered twice",
    ("info", "info"),
    "events/tool-calls#tool_call_result",
    silent("history may hold two answers to one call, which many models refuse"),
    why="A call has one result. Tool messages in the request count as results.",
    fix="send one result for each call",
    bad=run(*call(), result(), result("m3")),
    good=_ANSWERED,
)
PARENT_NOT_ASSISTANT = Rule(
    "AGUI215",
    "parentMessageId names a message that is not the assistant's",
    ("warning", "warning"),
    "events/tool-calls#tool_call_start",
    warns("puts the call in a message of its own"),
    why="Only an assistant message can hold tool calls.",
    fix="name an assistant message, or leave parentMessageId out",
    bad=run(*message(role="user"), *call(parentMessageId="m1"), result()),
    good=_WITH_PARENT,
)
NOT_OFFERED = Rule(
    "AGUI216",
    "Call of a tool that was not offered is left to the application",
    ("info", "info"),
    _FRONTEND,
    silent("the application has no handler for the call"),
    why="The run succeeded with a call unanswered, which hands it to the application, but the "
    "request offers no such tool. It may also be a backend tool whose result was not sent.",
    fix="answer backend tools with TOOL_CALL_RESULT, and leave only offered tools unanswered",
    bad=run(*call(), end=pending("c1"), request=request()),
    good=_HANDED_OVER,
    needs="request",
)
UNAPPROVED_RESULT = Rule(
    "AGUI217",
    "Interrupted call gets a result without a resume entry",
    ("warning", "error"),
    "basic/patterns/interrupt-resume#resuming",
    silent("an action that nobody decided on is carried out, or dropped"),
    why="The previous run paused on this call, and the request does not answer that interrupt. "
    "Silence is neither approval nor refusal.",
    fix="refuse the request, or end the run with the same interrupt again",
    bad=run(result(), request=request(CALLER), previous=_PAUSED),
    good=run(
        result(),
        request=request(CALLER, resume=[{"interruptId": "i1", "status": "resolved"}]),
        previous=_PAUSED,
    ),
    needs="thread",
)

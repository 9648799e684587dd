"""AGUI801 to AGUI833: what only shows when `agui-check probe` provokes it."""

from agui_check.rules.examples import Example
from agui_check.rules.rule import Client, Rule, silent

_VERSIONS = "basic/versioning#version-negotiation"
RUN_IS_LOST = Client("aborts", "aborts with the HTTP error, or reports the RUN_ERROR")


def _exchange(story: str) -> Example:
    return Example(note=story)


MINIMAL_REFUSED = Rule(
    "AGUI801",
    "Minimal input is refused",
    ("warning", "error"),
    "basic/run-input#tools",
    silent("it always sends the optional members, but other clients need not"),
    why="Only threadId, runId and messages are required. Absent tools, context and state mean "
    "the same as empty ones.",
    fix="give state, tools, context and forwardedProps defaults, or upgrade the SDK",
    bad=_exchange("A request with threadId, runId and messages alone gets HTTP 422."),
    good=_exchange("It gets the same run as a request with empty tools, context and state."),
    layer="probe",
    needs="probe",
)
UNKNOWN_MEMBER_REFUSED = Rule(
    "AGUI802",
    "Unrecognised input member is refused",
    ("warning", "error"),
    "basic/run-input#error-handling",
    silent("this release sends none, but the next version's requests would fail"),
    why="The protocol grows by adding members, so a backend has to ignore those it does not know.",
    fix='ignore unknown members; with pydantic, do not set extra="forbid"',
    bad=_exchange("A request with one extra member gets HTTP 422."),
    good=_exchange("The extra member is ignored and the run goes ahead."),
    layer="probe",
    needs="probe",
)
MALFORMED_ACCEPTED = Rule(
    "AGUI803",
    "Malformed input is not refused with an HTTP error",
    ("warning", "error"),
    "basic/transports/http-sse#errors",
    silent("a caller's bug looks like a run"),
    why="A body that is not JSON, or has a known field of the wrong type, is refused before any "
    "stream starts.",
    fix="validate the body before starting the response, and answer 400 or 422",
    bad=_exchange('A request with "messages": "hello" gets HTTP 200 and a stream.'),
    good=_exchange("It gets HTTP 422 and no stream."),
    layer="probe",
    needs="probe",
)
NEWER_MINOR_MISHANDLED = Rule(
    "AGUI804",
    "Newer minor version is refused or echoed",
    ("warning", "error"),
    _VERSIONS,
    silent("the next minor release of it would be turned away or misled"),
    why="Minor versions only add, so a backend serves them all, and declares its own.",
    fix="accept any 1.x request, and put the backend's own version in RUN_STARTED",
    bad=_exchange('A request that declares "1.99" gets HTTP 400, or a run that declares "1.99".'),
    good=_exchange('It gets a run that declares "1.0".'),
    layer="probe",
    needs="probe",
)
UNUSABLE_PART_FAILS = Rule(
    "AGUI805",
    "Unusable content part fails the run",
    ("warning", "error"),
    "basic/run-input#messages",
    RUN_IS_LOST,
    why="A backend skips a content part that it or its model cannot use. Otherwise one attachment "
    "breaks every later turn of the thread. Only inline data and file handles are tried.",
    fix="accept content as a list of parts, and drop those that the model cannot take",
    bad=_exchange("A message with text and a video clip ends in RUN_ERROR."),
    good=_exchange("The clip is skipped, and the text is answered."),
    layer="probe",
    needs="probe",
)
ACCEPT_IGNORED = Rule(
    "AGUI806",
    "Response ignores Accept",
    ("warning", "error"),
    "basic/transports/http-protobuf#negotiation",
    Client("aborts", "picks its parser by Content-Type, and aborts if the bytes do not match"),
    why="Protobuf is only for a request that admits it, SSE is the answer to any other, and "
    "Content-Type says which was sent. A body that contradicts it is an error in any edition.",
    fix="answer with SSE and text/event-stream, unless the backend really encodes protobuf",
    bad=_exchange("A request that accepts both gets the protobuf Content-Type and an SSE body."),
    good=_exchange("It gets text/event-stream and an SSE body."),
    layer="probe",
    needs="probe",
)
CANNOT_CONTINUE = Rule(
    "AGUI807",
    "Thread cannot be continued",
    ("error", "error"),
    "events/tool-calls#frontend-tools",
    RUN_IS_LOST,
    why="The next request carries the agent's own output back, with tool answers or resume "
    "entries. A backend that fails on it can only hold conversations of one turn. The same goes "
    "for a thread that stays locked after the client has hung up.",
    fix="accept every message that the agent can emit, empty and failed tool answers, and resume",
    bad=_exchange("A second turn whose history has a reasoning message ends in RUN_ERROR."),
    good=_exchange("The second turn is answered like the first."),
    layer="probe",
    needs="probe",
)
UNKNOWN_RESUME_FAILS = Rule(
    "AGUI808",
    "Unrecognised resume entry fails the run",
    ("info", "warning"),
    "basic/patterns/interrupt-resume#resuming",
    RUN_IS_LOST,
    why="An answer to a question that was never asked, from a stale tab say, is to be skipped.",
    fix="log the entry and run without it",
    bad=_exchange("A new thread with a resume entry for an unknown id ends in RUN_ERROR."),
    good=_exchange("The entry is ignored and the run goes ahead."),
    layer="probe",
    needs="probe",
)
CURRENT_CLIENTS_REFUSED = Rule(
    "AGUI809",
    "What current clients send is refused",
    ("error", "error"),
    _VERSIONS,
    RUN_IS_LOST,
    why="Current clients always send protocolVersion. This backend runs only without it, so none "
    "of them can use it.",
    fix="ignore unknown members of the request, or upgrade the SDK",
    bad=_exchange("A plain request gets HTTP 422, and succeeds once protocolVersion is left out."),
    good=_exchange("It succeeds either way."),
    layer="probe",
    needs="probe",
)
NO_LONGER_EXERCISED = Rule(
    "AGUI810",
    "Scenario of the baseline is no longer exercised",
    ("error", "error"),
    "basic/run-input#tools",
    silent("a feature that worked may be gone"),
    why="A baseline remembers which scenarios were exercised. A backend that stops calling "
    "frontend tools, say, would otherwise pass, and its known faults would look fixed.",
    fix="restore what the scenario needs; if the loss is meant, use --update-baseline",
    bad=_exchange("The baseline lists frontend-tool, and the agent now calls no frontend tool."),
    good=_exchange("The agent still calls it."),
    layer="probe",
    needs="probe",
)
VALID_REQUEST_REFUSED = Rule(
    "AGUI811",
    "Valid request is refused again and again",
    ("error", "error"),
    "basic/run-input#error-handling",
    RUN_IS_LOST,
    why="A request with tools or context, or one beside another thread's run, failed twice while "
    "a plain request succeeded. HTTP 429 for a second thread may be a limit that is meant, and a "
    "crash on a state or on a tool's arguments that the probe made up may not be met in use, so "
    "those are warnings.",
    fix="accept every member of RunAgentInput, and let runs of different threads overlap",
    bad=_exchange("While one thread has a run, a request on another gets HTTP 409."),
    good=_exchange("Both threads get their runs."),
    layer="probe",
    needs="probe",
)
REPLAY_DIFFERS = Rule(
    "AGUI812",
    "Replay differs from the conversation",
    ("error", "error"),
    "events/lifecycle#several-runs-on-one-stream",
    silent("after a reload the user sees another conversation"),
    why="A runtime that replays a thread gives a reloaded page its history. What the agent said "
    "was missing from that, or doubled, or a new thread had some history already. A runtime that "
    "stores nothing is not reported.",
    fix="store each run's events under its threadId, and replay each of them once",
    bad=_exchange("After one turn, `connect` replays the run without its answer."),
    good=_exchange("It replays the answer as it was given."),
    layer="probe",
    needs="probe",
)
FAILURE_AS_SUCCESS = Rule(
    "AGUI821",
    "Model failure is reported as success",
    ("error", "error"),
    "events/lifecycle#run_error",
    silent("the user takes half an answer, or none, for the whole"),
    why="The model's last response failed, and the run still succeeded. A backend that calls the "
    "model again and gets an answer has recovered. It is a warning if the UI is then left with "
    "the broken-off call to run, or with both replies in one message.",
    fix="end the run with RUN_ERROR when the model call fails",
    bad=_exchange("The model answers HTTP 500, and the run ends with RUN_FINISHED."),
    good=_exchange("The run ends with RUN_ERROR."),
    layer="probe",
    needs="model",
)
TEXT_DIFFERS = Rule(
    "AGUI822",
    "Text or reasoning differs from what the model said",
    ("error", "error"),
    "basic/patterns/streaming#open-content-close",
    silent("the user reads something that the model did not say"),
    why="The scripted model's words were doubled, cut or mixed up on their way to the UI. Text "
    "that is withheld, reworded whole or added to is a warning, since a guardrail may mean that. "
    "A backend may withhold reasoning altogether.",
    fix="forward each delta once, text as text and reasoning as reasoning",
    bad=_exchange(
        "The model says one sentence; the stream has its deltas and then all of it again."
    ),
    good=_exchange("The deltas add up to that sentence."),
    layer="probe",
    needs="model",
)
CALLS_DIFFER = Rule(
    "AGUI823",
    "Tool calls differ from what the model asked for",
    ("error", "error"),
    "events/tool-calls#frontend-tools",
    silent("the application runs the wrong tools, or with the wrong arguments"),
    why="A call of the scripted model was lost or doubled, or got another call's arguments.",
    fix="route each argument delta by the index of its call, and send each call once",
    bad=_exchange("The model interleaves two calls; all their arguments arrive under the second."),
    good=_exchange("Each call gets its own arguments."),
    layer="probe",
    needs="model",
)
PROMPT_INCOMPLETE = Rule(
    "AGUI824",
    "Part of the request does not reach the model",
    ("warning", "warning"),
    "basic/run-input#messages",
    silent("the agent answers without knowing it"),
    why="A message, a tool's answer or a tool's error was in the request, and in no prompt that "
    "the scripted model was sent; the user's words arrived as a tool's result, or once though "
    "they were said twice; or the run succeeded with no call of the model and no answer. The "
    "histories are too short to need trimming. A missing context entry is info, since an agent "
    "may use context in other ways.",
    fix="pass the request's whole history to the model, telling messages apart by id",
    bad=_exchange("A new thread comes with a history, and the model gets its last message alone."),
    good=_exchange("The model gets every message."),
    layer="probe",
    needs="model",
)
USAGE_DIFFERS = Rule(
    "AGUI825",
    "Token usage differs from what the model reported",
    ("info", "info"),
    "events/lifecycle#token-usage",
    silent("costs computed from the counts are wrong"),
    why="The run's counts are not the sum of the scripted model's. Calls to another model, which "
    "the probe cannot see, would explain that too. Reporting no usage is fine.",
    fix="report the provider's counts once, and leave out those that it did not give",
    bad=_exchange("The model reports 40 input tokens, 8 of them cached; the run reports 48."),
    good=_exchange("The run reports 40, with cachedInputTokens 8."),
    layer="probe",
    needs="model",
)
PROMPT_DOUBLED = Rule(
    "AGUI826",
    "History is doubled in the model's prompt",
    ("warning", "warning"),
    "basic/run-input#messages",
    silent("each turn costs more, and the model reads a conversation that never was"),
    why="The request's messages are the whole history. A backend that adds them to a history of"
    " its own sends the model some of them twice.",
    fix="use the request's history or the stored one, or merge the two by message id",
    bad=_exchange("On the second turn, the prompt has the first question twice."),
    good=_exchange("It has each message once."),
    layer="probe",
    needs="model",
)
STATE_STALE = Rule(
    "AGUI827",
    "State of an earlier turn is used",
    ("warning", "warning"),
    "basic/run-input#state",
    silent("what the user changed on the page is ignored or undone"),
    why="A run starts from the request's state. The client changed a value between two turns, "
    "and the model or the UI got only the old one. A backend need not show state to the "
    "model.",
    fix="take the state from each request, in place of the one stored for the thread",
    bad=_exchange("The second request has a new value, and the prompt has the first one's."),
    good=_exchange("The prompt has the new value, or none."),
    layer="probe",
    needs="model",
)
THREADS_MIXED = Rule(
    "AGUI828",
    "Content of another thread appears",
    ("error", "error"),
    "basic/run-input#identity",
    silent("one user's conversation may reach another"),
    why="A prompt, or what the UI holds, had the markers of two threads. If the agent is meant "
    "to remember across threads, turn this rule off.",
    fix="keep history and state by threadId, not on an agent object that requests share",
    bad=_exchange("A new thread's prompt begins with the previous thread's messages."),
    good=_exchange("It has its own messages alone."),
    layer="probe",
    needs="model",
)
PROVIDER_WOULD_REFUSE = Rule(
    "AGUI829",
    "The model's provider would refuse the prompt",
    ("warning", "warning"),
    "basic/run-input#messages",
    silent("with a real model, the run would end in an error"),
    why="The scripted model answers whatever it is sent. The real API refuses an unknown role "
    "or part, media of a type that it cannot read, calls and results that do not pair up, and "
    "reasoning that comes back without its signature. A compatible server may be more lenient.",
    fix="send only roles and parts that the provider takes, pair each call with one result, and "
    "keep signatures",
    bad=_exchange("A reasoning message of the history is sent under the role `reasoning`."),
    good=_exchange("It is left out, or sent in the provider's own form."),
    layer="probe",
    needs="model",
)
CUT_OFF_AS_SUCCESS = Rule(
    "AGUI830",
    "Cut-off call is reported as success",
    ("error", "error"),
    "events/lifecycle#run_error",
    silent("the application acts on arguments that the model never gave, or nothing happens"),
    why="The model ran out of tokens inside a call's arguments, and the run succeeded with "
    "other arguments, or with nothing at all. Arguments that are passed on as they were cut"
    " are not reported, since no application can parse them.",
    fix="end the run with RUN_ERROR, or ask the model again, when it stops at its token limit",
    bad=_exchange("The arguments break off, and the UI is asked to run the tool with {}."),
    good=_exchange("The run ends with RUN_ERROR."),
    layer="probe",
    needs="model",
)
RESULT_NOT_SHOWN = Rule(
    "AGUI831",
    "Result of a backend call does not reach the UI",
    ("warning", "warning"),
    "events/tool-calls",
    silent("the call looks unfinished, and the next request has it without a result"),
    why="The UI was shown a call of the backend's own tool. The model was told its result, and "
    "the UI was not. A backend may keep the whole call from the UI.",
    fix="send TOOL_CALL_RESULT under the call's id, also in the run that resumes it",
    bad=_exchange("An approved call runs, and the resumed run has only the model's answer."),
    good=_exchange("TOOL_CALL_RESULT comes before that answer."),
    layer="probe",
    needs="model",
)
DECISION_IGNORED = Rule(
    "AGUI832",
    "Approved and refused calls end alike",
    ("warning", "warning"),
    "basic/patterns/interrupt-resume#resuming",
    silent("a call may run that the user did not approve"),
    why="Of two calls of one tool, one was approved as its interrupt asks and one was denied or "
    "cancelled, and the model was told the same result of both.",
    fix="read each resume entry's status and payload, and apply it to the call that it names",
    bad=_exchange("The first entry approves, and both calls run."),
    good=_exchange("The second call's result says that it was cancelled."),
    layer="probe",
    needs="model",
)
KEY_LEAKS = Rule(
    "AGUI833",
    "The model's API key is sent to the client",
    ("warning", "warning"),
    "events/passthrough#raw",
    silent("anyone who can start a run can read the key"),
    why="An event held the dummy key that the backend was given for the scripted model. With a "
    "real provider it would hold the real key. An SDK's exception often carries the request's "
    "headers.",
    fix="send an error's message alone, and keep exceptions and clients out of RAW and rawEvent",
    bad=_exchange("The model fails, and a RAW event has the exception with its request."),
    good=_exchange("The run ends with RUN_ERROR, and a message in words."),
    layer="probe",
    needs="model",
)

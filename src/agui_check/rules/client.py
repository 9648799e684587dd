"""AGUI870 to AGUI890: what only shows when `agui-check client` plays a stream to a client."""

from agui_check.rules.examples import Example
from agui_check.rules.rule import Client, Level, Rule

_MUST: tuple[Level, ...] = "warning", "error"
_SHOULD: tuple[Level, ...] = "warning", "warning"


def _duty(
    id: str,
    title: str,
    levels: tuple[Level, ...],
    spec: str,
    *,
    harm: str,
    why: str,
    fix: str,
    bad: str,
    good: str,
) -> Rule:
    examples = Example(note=bad), Example(note=good)
    return Rule(
        id, title, levels, spec, Client("silent", harm), why, fix, *examples, "client", "adapter"
    )


STUCK = _duty(
    "AGUI870",
    "Client hangs or crashes",
    ("error", "error"),
    "events/lifecycle#error-handling",
    harm="the user cannot go on with the thread",
    why="However a run ends, the client tells the application, and the thread can go on.",
    fix="end the run when its response ends, and let the adapter catch what the client throws",
    bad="After RUN_ERROR, the command waits for ever.",
    good="It reports the error, sends its second message, and exits.",
)
NO_VERSION = _duty(
    "AGUI871",
    "Client declares no protocol version",
    ("off", "error"),
    "basic/run-input#protocolversion",
    harm="backends take it for a client from before 1.0",
    why="A client of 1.0 says so in each request, unless it knows that the backend is older.",
    fix='send "protocolVersion": "1.0"',
    bad="The requests have no protocolVersion.",
    good="Each has one.",
)
HEADERS = _duty(
    "AGUI872",
    "Request's headers are not those of the binding",
    _SHOULD,
    "basic/transports/http-sse#request",
    harm="a strict backend refuses the request",
    why="A request says that it is JSON, and that it takes an event stream in return.",
    fix="send Content-Type: application/json and Accept: text/event-stream",
    bad="A request has Accept: application/json.",
    good="It has Accept: text/event-stream.",
)
ADMITS_PROTOBUF = _duty(
    "AGUI873",
    "Client admits protobuf, and cannot read it",
    _MUST,
    "basic/transports/http-protobuf#negotiation",
    harm="it reads nothing from a backend that has protobuf",
    why="A wildcard in Accept, or no such header, lets a backend answer in protobuf.",
    fix="send Accept: text/event-stream",
    bad="A client that reads only SSE sends Accept: */*.",
    good="It sends Accept: text/event-stream.",
)
MISREADS_SSE = _duty(
    "AGUI874",
    "Client misreads legal SSE",
    _MUST,
    "basic/transports/http-sse#response",
    harm="the user loses the reply, or sees it damaged",
    why="Only data lines count, and those of one event are joined. Other fields and comments "
    "mean nothing, and the network may cut the bytes anywhere.",
    fix="use an SSE parser, and decode UTF-8 across reads",
    bad="An event whose JSON spans several data lines is lost.",
    good="The lines are joined, and then parsed.",
)
MISREADS_PROTOBUF = _duty(
    "AGUI875",
    "Client misreads legal protobuf",
    _MUST,
    "basic/transports/http-protobuf#framing",
    harm="the user loses the reply, or sees it damaged",
    why="Frames may be cut or joined anywhere, and mean what the same events mean as JSON.",
    fix="buffer until a frame is whole, and choose the parser by the response's Content-Type",
    bad="A frame that arrives in two reads fails the run.",
    good="The client waits for the rest of it.",
)
WRONG_MESSAGES = _duty(
    "AGUI876",
    "Client builds the wrong messages",
    _MUST,
    "basic/patterns/streaming#open-content-close",
    harm="the user and the model get a conversation that did not take place",
    why="Deltas join in the order of their arrival, in the item that their id names. Steps, "
    "activities, CUSTOM and RAW change no text.",
    fix="keep each open message and call under its id, and send the whole conversation",
    bad="Two messages that stream at once come back mixed.",
    good="Each comes back whole.",
)
WRONG_CHUNKS = _duty(
    "AGUI877",
    "Client does not expand chunks",
    _MUST,
    "basic/patterns/streaming#the-chunked-form",
    harm="the replies of a backend that sends chunks are lost or damaged",
    why="A chunk stands for a start, content and an end. Only an item's first one needs its id.",
    fix="expand chunks before anything else reads the events",
    bad="Text that came as TEXT_MESSAGE_CHUNK is missing from the next request.",
    good="It comes back as a message.",
)
WRONG_METADATA = _duty(
    "AGUI878",
    "Client merges metadata wrongly",
    _MUST,
    "basic/metadata#merging",
    harm="the application reads stale or blended values",
    why="The metadata of an item's events is merged by key. The last value wins whole, and null "
    "is a value. A call's metadata belongs to the call.",
    fix="merge one level deep, on each event of the item",
    bad="The metadata of TEXT_MESSAGE_END replaces that of TEXT_MESSAGE_START.",
    good="The message has the keys of both.",
)
ENCRYPTED_VALUE_LOST = _duty(
    "AGUI879",
    "Client does not return an encrypted value as it came",
    _MUST,
    "events/reasoning#reasoning_encrypted_value",
    harm="the model cannot take up its reasoning, and some providers refuse the history",
    why="The value is opaque, and goes back with the message or call that it names. One that "
    "names nothing is no reason to fail the run.",
    fix="store the value on its message or call, and send it back unchanged",
    bad="The reasoning message comes back without its encryptedValue.",
    good="It comes back with it.",
)
WRONG_STATE = _duty(
    "AGUI880",
    "Client holds the wrong state",
    _MUST,
    "basic/patterns/snapshots",
    harm="the application and the agent disagree about the state",
    why="A snapshot replaces the state. A delta is a JSON Patch, which applies whole or not at "
    "all. That holds for a subagent's events too.",
    fix="replace on a snapshot, and apply each patch to a copy with a full RFC 6902 library",
    bad="A patch fails at its second operation, and the first stays applied.",
    good="The state is as it was before the patch.",
)
WRONG_SNAPSHOT = _duty(
    "AGUI881",
    "Client misapplies a messages snapshot",
    _MUST,
    "events/state#messages_snapshot",
    harm="the user sees messages twice, or ones that were withdrawn",
    why="A snapshot replaces messages by id, adds new ones, and drops those that it leaves out. "
    "It is a warning if the client reorders what it holds, or drops reasoning that it could keep.",
    fix="reconcile the snapshot with the held messages by id",
    bad="A snapshot restates the streamed reply, which then comes back twice.",
    good="It comes back once.",
)
WRONG_SUBAGENTS = _duty(
    "AGUI882",
    "Client mishandles subagents",
    _MUST,
    "events/subagents",
    harm="a subagent's work is lost, or shown as another's",
    why="Invocations may interleave and need no announcement. An item belongs to whoever opened "
    "it, and the end of one invocation ends nothing else.",
    fix="track open items for each subagentRunId",
    bad="One subagent finishes, and the other's message is cut short.",
    good="That message comes back whole.",
)
ACCEPTS_VIOLATION = _duty(
    "AGUI883",
    "Client accepts a stream that it has to reject",
    _MUST,
    "events/lifecycle#error-handling",
    harm="a backend's fault looks like a good run",
    why="A malformed value and an event out of order are fatal. A client neither repairs nor "
    "skips them.",
    fix="validate each event, verify the order, and fail the run on the first violation",
    bad="A delta is a number, and the run ends in success.",
    good="The client rejects the stream.",
)
WRONG_OUTCOME = _duty(
    "AGUI884",
    "Client misreports how a run ended",
    _MUST,
    "events/lifecycle#the-run",
    harm="the application takes failed or partial work for a result, or the reverse",
    why="Success, an interrupt, a cancellation, the backend's error and the client's own "
    "rejection are five different endings. What a run delivered stays, however it ends.",
    fix="take the outcome from the run's last event, and read the response to its end",
    bad="A run with the cancelled outcome is reported as a success.",
    good="It is reported as cancelled.",
)
TRUNCATION_IGNORED = _duty(
    "AGUI885",
    "Client takes a truncated run for a finished one",
    _MUST,
    "basic/transports#truncation",
    harm="half an answer looks like a whole one",
    why="A response that stops before RUN_FINISHED or RUN_ERROR has no outcome, whatever its "
    "HTTP status.",
    fix="report a failure when the response ends while its run is open",
    bad="The response ends in mid-message, and the client reports success.",
    good="It reports a failure.",
)
TRIPS_ON_UNKNOWN = _duty(
    "AGUI886",
    "Client trips over unknown material",
    _MUST,
    "basic/processing#the-rule",
    harm="it breaks when a backend moves to a newer version",
    why="An unknown event type, property or union member is dropped, and the run goes on. It "
    "does not go back to the backend.",
    fix="drop unknown events, strip unknown members, and carry on",
    bad="An event of an unknown type fails the run.",
    good="The message after it arrives.",
)
RETIRED_DROPPED = _duty(
    "AGUI887",
    "Client drops a retired shape",
    _SHOULD,
    "basic/versioning#retired-shapes",
    harm="an older backend's reasoning is lost",
    why="Older backends still send THINKING_* events, which stand for REASONING_* ones.",
    fix="translate retired events before validating",
    bad="Text that came in THINKING_TEXT_MESSAGE_CONTENT is gone.",
    good="It is a reasoning message.",
)
WRONG_ANSWERS = _duty(
    "AGUI888",
    "Client does not answer frontend calls rightly",
    _MUST,
    "events/tool-calls#frontend-tools",
    harm="the agent gets no result, or one for half the arguments",
    why="The next request has one tool message for each call that the run left unanswered. No "
    "tool runs before its call has ended.",
    fix="after the run, answer each call that has no result, whether or not the outcome lists it",
    bad="Of two calls, only the first is answered.",
    good="Both are, in one request.",
)
WRONG_RESUME = _duty(
    "AGUI889",
    "Client resumes wrongly",
    _MUST,
    "basic/patterns/interrupt-resume#resuming",
    harm="the agent misses a decision, or gets one twice",
    why="A request answers each interrupt of the run before it, and no other. It is a warning "
    "if the command never resumes, since its adapter may not try to.",
    fix="send one resume entry for each open interrupt, and forget them once they are sent",
    bad="A later request repeats the entry for an interrupt that is settled.",
    good="It has no resume.",
)
NOT_SENT_BACK = _duty(
    "AGUI890",
    "Client never sends something back",
    _SHOULD,
    "events/state#cross-run-behaviour",
    harm="a backend that keeps nothing between runs loses it",
    why="The next request carries the thread's id, its state, and its messages with their ids, "
    "metadata and attribution. Scenarios that need what is missing are not exercised.",
    fix="keep it as it came, and put it in the next request",
    bad="After a STATE_SNAPSHOT, the next request has no state.",
    good="It has the snapshot's.",
)

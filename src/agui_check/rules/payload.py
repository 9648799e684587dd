"""AGUI5xx, the part about one event: its JSON and its schema."""

from agui_check.rules.examples import HELLO, event, finished, message, run, started, stream, text
from agui_check.rules.rule import ABORTS, Rule, warns

NOT_JSON = Rule(
    "AGUI502",
    "Event payload is not valid JSON",
    ("error", "error"),
    "basic/transports/http-sse#response",
    ABORTS,
    why="Each frame holds one JSON object. Common strays are a `[DONE]` marker, `NaN`, a Python "
    "repr, JSON that was encoded twice, and an empty `data:` line.",
    fix="serialize each event once, as a JSON object",
    bad=stream(started(), finished(), "data: [DONE]\n\n"),
    good=run(),
)
UNKNOWN_TYPE = Rule(
    "AGUI503",
    "Unknown event type",
    ("error", "error"),
    "basic/processing#what-a-producer-must-not-do",
    warns("drops the event"),
    why="The protocol has 31 event types, spelled in upper case with underscores. The drafted "
    "META is info.",
    fix="use a standard type, or CUSTOM for events of your own",
    bad=run(event("PROGRESS", done=1)),
    good=run(event("CUSTOM", name="app.progress", value={"done": 1})),
)
SCHEMA_VIOLATION = Rule(
    "AGUI504",
    "Event fails schema validation for its declared type",
    ("error", "error"),
    "basic#schema",
    ABORTS,
    why="A required field is missing, or a field holds a value that the schema rejects, at any "
    "depth. Each such field is a finding with its own pointer.",
    fix="build events with an SDK's types, and serialize them with its encoder",
    bad=run(event("TEXT_MESSAGE_START", message_id="m1"), *message()[1:]),
    good=HELLO,
)
NULL_FOR_ABSENT = Rule(
    "AGUI509",
    "Optional field sent as null",
    ("warning", "error"),
    "basic#absent-means-absent",
    warns("reads the field as absent"),
    why="A field with no value is left out. This rule covers the few nulls that the client still "
    "forgives; any other is AGUI504.",
    fix="leave the field out; with pydantic, dump with exclude_none=True",
    bad=run(end=finished(result=None)),
    good=run(),
)
UNDESCRIBED = Rule(
    "AGUI510",
    "Property or union member that the schema does not describe",
    ("warning", "error"),
    "basic/processing#the-rule",
    warns("strips it before the application sees the event"),
    why="The protocol's objects are closed, so anything extra is lost on the way in.",
    fix="remove it, or move your own data into metadata",
    bad=run(text("START", model="small"), text("END")),
    good=run(text("START", metadata={"app.model": "small"}), text("END")),
)
RETIRED_SHAPE = Rule(
    "AGUI511",
    "Retired shape",
    ("info", "error"),
    "basic/versioning#retired-shapes",
    warns("translates it, for now"),
    why="1.0 replaced the THINKING_* events and `binary` content parts. THINKING_* events are "
    "reported once a run, and then held to the reasoning rules.",
    fix="send REASONING_* events, and image, audio, video or document parts",
    bad=run(event("THINKING_START"), event("THINKING_END")),
    good=run(event("REASONING_START", messageId="s1"), event("REASONING_END", messageId="s1")),
)

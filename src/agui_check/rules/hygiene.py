"""AGUI9xx: RAW, CUSTOM and conventions."""

from agui_check.rules.examples import HELLO, Example, event, finished, message, run, started, stream
from agui_check.rules.rule import UNAFFECTED, Rule, silent

_RAW = event("RAW", event={"kind": "token", "text": "Hello"})
_RAW_BESIDE = run(_RAW, *message())
_NAMESPACED = run(event("CUSTOM", name="shop.cart", value={"items": 3}))
_STAMPED = stream(started(timestamp=1_790_000_000_000), finished(timestamp=1_790_000_000_250))


def _file_from(provider: str) -> Example:
    part = {"type": "document", "source": {"type": "file", "value": "f1", "provider": provider}}
    return run(
        event("MESSAGES_SNAPSHOT", messages=[{"id": "u1", "role": "user", "content": [part]}])
    )


RAW_WRAPS_TYPED = Rule(
    "AGUI901",
    "RAW event wraps a typed AG-UI event",
    ("info", "info"),
    "events/passthrough#raw",
    silent("the wrapped event has no effect"),
    why="Nothing inside RAW opens, closes or changes anything.",
    fix="send the inner event itself",
    bad=run(*message(), event("RAW", event=event("STATE_SNAPSHOT", snapshot={}))),
    good=_RAW_BESIDE,
)
NO_TIMESTAMPS = Rule(
    "AGUI902",
    "Events carry no timestamps",
    ("info", "info"),
    "basic#events",
    UNAFFECTED,
    why="Timestamps are optional, but without any a recording cannot show where time went.",
    fix="set timestamp, in milliseconds since the Unix epoch",
    bad=run(),
    good=_STAMPED,
)
CUSTOM_NOT_NAMESPACED = Rule(
    "AGUI903",
    "CUSTOM event name is not namespaced",
    ("info", "info"),
    "events/passthrough#custom",
    UNAFFECTED,
    why="Bare names are kept for the protocol, and can collide with another party's. A dot, colon "
    "or slash counts as a prefix. Each name is reported once.",
    fix="prefix the name with your product's, as in shop.cart",
    bad=run(event("CUSTOM", name="cart", value={"items": 3})),
    good=_NAMESPACED,
)
ONLY_RAW = Rule(
    "AGUI904",
    "Run says everything in RAW",
    ("info", "warning"),
    "events/passthrough#raw",
    silent("the run succeeds and the UI shows nothing"),
    why="RAW goes beside standard events. This run succeeded without a message, a tool call, "
    "state or an activity.",
    fix="translate the provider's events into standard ones",
    bad=run(_RAW),
    good=_RAW_BESIDE,
)
CUSTOM_FOR_STANDARD = Rule(
    "AGUI905",
    "CUSTOM event stands in for a standard event",
    ("info", "info"),
    "events/passthrough#custom",
    silent("the event has none of the standard one's effect"),
    why="Clients may ignore CUSTOM. This one has a standard type as its name or `value.type`, or "
    "is an `on_interrupt` in a run that then reports success.",
    fix="send the standard event; for a pause, finish with the interrupt outcome",
    bad=run(event("CUSTOM", name="app.event", value=event("RUN_ERROR", message="Failed"))),
    good=_NAMESPACED,
)
TIMESTAMP_UNIT = Rule(
    "AGUI906",
    "Timestamp is not in milliseconds",
    ("info", "info"),
    "basic#events",
    silent("times shown from it are wrong"),
    why="Readers assume milliseconds since the Unix epoch. Read that way, this one is before 1973 "
    "or after 5138. It is reported once a stream.",
    fix="use int(time.time() * 1000) or Date.now()",
    bad=run(end=finished(timestamp=1_790_000_000)),
    good=_STAMPED,
)
RESERVED_METADATA = Rule(
    "AGUI907",
    "Metadata uses the reserved `ag-ui` key",
    ("info", "info"),
    "basic/metadata#keys",
    UNAFFECTED,
    why="The protocol keeps that key for itself. It is reported once a stream.",
    fix="use a key with your own prefix",
    bad=run(*message(metadata={"ag-ui": {"model": "small"}})),
    good=HELLO,
)
PROVIDER_CASE = Rule(
    "AGUI908",
    "File handle's provider is not lowercase",
    ("info", "warning"),
    "basic/run-input#provider-file-handles",
    silent("a peer may not recognise its own provider, and skip the file"),
    why="Peers compare the name with a lowercase vendor id, as in token usage.",
    fix="write the provider in lowercase",
    bad=_file_from("OpenAI"),
    good=_file_from("openai"),
)

"""Building messages: text, calls, reasoning, chunks, metadata and snapshots."""

from agui_check.client_suite.checks import (
    CALLS,
    CONVERSATION,
    ENCRYPTED,
    MEDIA,
    MESSAGES,
    MESSAGES_IN_ANY_ORDER,
    METADATA,
    PARENTS,
    REASONING,
    RESULTS,
    SPELLING,
    TEXT,
    ends,
)
from agui_check.client_suite.plan import (
    LAST_WORDS,
    REPLY,
    Plan,
    Point,
    answer,
    ask,
    op,
    said,
    say,
    snapshot,
    think,
    thought,
)
from agui_check.rules import client as rules
from agui_check.rules.examples import Event, event, finished, run, started, stream, text, tool

_NOON = 1_767_268_800_000
_IMAGE = {"type": "url", "value": "https://example.com/tea.png", "mimeType": "image/png"}
_PARTS = [{"type": "text", "text": "One photo."}, {"type": "image", "source": _IMAGE}]
_FORGED = text("CONTENT", delta="forged")
_OPAQUE = ' {"not": base64}\n\t+/==%2F\\u0041\u00e9\U0001f375 '


def _sealed(subtype: str, id: str, value: str = _OPAQUE) -> Event:
    fields = {"subtype": subtype, "entityId": id, "encryptedValue": value}
    return Point(event("REASONING_ENCRYPTED_VALUE", **fields))


def _chunk(**fields: object) -> Event:
    return event("TEXT_MESSAGE_CHUNK", **fields)


def _activity(stage: str, id: str, **fields: object) -> Event:
    return event(f"ACTIVITY_{stage}", messageId=id, activityType="acme.scan", **fields)


def _with(each: Event, **values: object) -> Event:
    return Point(each, metadata={f"acme.{key}": value for key, value in values.items()})


_OPEN, _CONTENT, _CLOSE = REPLY

PLAIN = Plan(
    "plain",
    "One message, in one delta",
    rules.WRONG_MESSAGES,
    run(*REPLY),
    (TEXT, ends("success").under(rules.WRONG_OUTCOME)),
)
PLANS = (
    PLAIN,
    Plan(
        "deltas",
        "A message in many deltas, some equal, blank or empty, whose timestamps run backwards",
        rules.WRONG_MESSAGES,
        run(
            *(
                each | {"timestamp": _NOON - 1000 * n}
                for n, each in enumerate(say("So", "o", "o", " ", "", " good", "\n\n", "tea."))
            )
        ),
    ),
    Plan(
        "several-messages",
        "Two messages in one run, the second with no role",
        rules.WRONG_MESSAGES,
        run(*REPLY, Point(text("START", "m9")), *LAST_WORDS[1:]),
        (MESSAGES, CONVERSATION),
    ),
    Plan(
        "interleaved-messages",
        "Two messages that stream at once",
        rules.WRONG_MESSAGES,
        run(
            *(
                e
                for pair in zip(
                    say("Green ", "tea."), say("Black ", "coffee.", id="m2"), strict=True
                )
                for e in pair
            )
        ),
        builds_on=("deltas",),
    ),
    Plan(
        "reopened-message",
        "A message that ends, and then goes on under the same id",
        rules.WRONG_MESSAGES,
        run(*REPLY, *say(" And black.")),
        builds_on=("deltas",),
    ),
    Plan(
        "odd-ids",
        "Ids that differ only in case, look like numbers, or are names in JavaScript",
        rules.WRONG_MESSAGES,
        run(
            *(
                each
                for n, id in enumerate(("a", "A", "__proto__", "10", "2", "02", "x/y z:\u00e9"))
                for each in say(f"Tea {n}.", id=id)
            )
        ),
    ),
    Plan(
        "passthrough",
        "Steps, and CUSTOM, RAW and rawEvent that hold what looks like events",
        rules.WRONG_MESSAGES,
        run(
            event("STEP_STARTED", stepName="answer"),
            _OPEN,
            Point(event("RAW", event=_FORGED, source="acme")),
            event("CUSTOM", name="acme.unheard-of", value=_FORGED),
            _CONTENT | {"rawEvent": _FORGED},
            event("RAW", event=event("RUN_ERROR", message="forged")),
            _CLOSE,
            event("STEP_FINISHED", stepName="answer"),
        ),
    ),
    Plan(
        "several-runs",
        "An earlier run, replayed ahead of the requested one",
        rules.WRONG_MESSAGES,
        stream(
            started(runId="r0"),
            *REPLY,
            finished(runId="r0"),
            Point(started()),
            *LAST_WORDS,
            finished(),
        ),
    ),
    Plan(
        "backend-tool",
        "A call that the backend answers itself",
        rules.WRONG_MESSAGES,
        run(*ask(), Point(answer()), *REPLY),
        (CALLS, RESULTS, TEXT, SPELLING),
    ),
    Plan(
        "parallel-calls",
        "Two calls whose arguments interleave, answered in reverse",
        rules.WRONG_MESSAGES,
        run(
            tool("START", parentMessageId="m0"),
            tool("START", "c2", toolCallName="stock", parentMessageId="m0"),
            tool("ARGS", delta='{"q":'),
            tool("ARGS", "c2", delta='{"sku":'),
            Point(tool("ARGS", delta='"tea"}')),
            tool("ARGS", "c2", delta="7}"),
            tool("END", "c2"),
            tool("END"),
            answer("c2", '{"left":0}'),
            answer(),
        ),
        (CALLS, RESULTS),
    ),
    Plan(
        "call-of-a-message",
        "A call that names its parent message",
        rules.WRONG_MESSAGES,
        run(*REPLY, Point(tool("START", parentMessageId="m1")), *ask()[1:], answer()),
        (PARENTS,),
    ),
    Plan(
        "broken-arguments",
        "A call whose arguments are not JSON",
        rules.WRONG_MESSAGES,
        run(tool("START"), Point(tool("ARGS", delta='{"q":"te')), tool("END"), answer(), *REPLY),
    ),
    Plan(
        "result-parts",
        "A result of text and an image, which may come back as its text alone",
        rules.WRONG_MESSAGES,
        run(*ask(), Point(answer(content=_PARTS)), *REPLY),
        (RESULTS, MEDIA, TEXT),
    ),
    Plan(
        "reasoning",
        "Reasoning before the reply",
        rules.WRONG_MESSAGES,
        run(*thought("They want tea."), *REPLY),
        (TEXT, REASONING),
    ),
    Plan(
        "text-chunks",
        "A message in chunks that each name it",
        rules.WRONG_CHUNKS,
        run(
            _chunk(messageId="m1", role="assistant", delta="Green "),
            _chunk(messageId="m1", delta="tea."),
        ),
        builds_on=("deltas",),
    ),
    Plan(
        "chunk-continuations",
        "Chunks without an id or a role, around a RAW, and then another message",
        rules.WRONG_CHUNKS,
        run(
            _chunk(messageId="m1", delta="Green "),
            event("RAW", event={}),
            Point(_chunk(delta="tea.")),
            _chunk(messageId="m2", delta="Black "),
            _chunk(delta="coffee."),
        ),
    ),
    Plan(
        "tool-chunks",
        "Two calls in chunks",
        rules.WRONG_CHUNKS,
        run(
            tool("CHUNK", toolCallName="search", parentMessageId="m0", delta='{"q":'),
            Point(event("TOOL_CALL_CHUNK", delta='"tea"}')),
            tool("CHUNK", "c2", toolCallName="stock", parentMessageId="m0", delta='{"sku":'),
            tool("CHUNK", "c2", delta="7}"),
            answer(),
            answer("c2", '{"left":0}'),
        ),
        (CALLS,),
    ),
    Plan(
        "reasoning-chunks",
        "Reasoning in chunks",
        rules.WRONG_CHUNKS,
        run(
            think("MESSAGE_CHUNK", delta="They want "),
            Point(event("REASONING_MESSAGE_CHUNK", delta="tea.")),
            *REPLY,
        ),
        (REASONING, TEXT),
        builds_on=("reasoning",),
    ),
    Plan(
        "metadata-merge",
        "Metadata on a message's start, content and end",
        rules.WRONG_METADATA,
        run(
            _with(_OPEN, model="a", stage=1),
            _with(_CONTENT, stage=2, seen=True),
            _with(_CLOSE, stage=3),
        ),
        (METADATA, TEXT),
    ),
    Plan(
        "metadata-values",
        "Metadata whose later values are an object, a list and null",
        rules.WRONG_METADATA,
        run(
            _with(_OPEN, usage={"in": 1}, tags=["a", "b"], trace="t"),
            _CONTENT,
            _with(_CLOSE, usage={"out": 2}, tags=["c"], trace=None),
        ),
        (METADATA,),
        builds_on=("metadata-merge",),
    ),
    Plan(
        "metadata-of-calls",
        "Metadata on a call and on its result",
        rules.WRONG_METADATA,
        run(
            *REPLY,
            _with(tool("START", parentMessageId="m1"), risk="low"),
            ask()[1],
            _with(tool("END"), took=2),
            _with(answer(content="Three hits."), cached=False),
        ),
        (METADATA,),
    ),
    Plan(
        "metadata-of-chunks",
        "A last chunk that has only metadata",
        rules.WRONG_METADATA,
        run(
            _with(_chunk(messageId="m1", delta="Green tea."), model="a"),
            _with(_chunk(), finish="stop"),
        ),
        (METADATA,),
        builds_on=("metadata-merge", "chunk-continuations"),
    ),
    Plan(
        "encrypted-reasoning",
        "An encrypted value of odd characters, for a reasoning message",
        rules.ENCRYPTED_VALUE_LOST,
        run(
            *thought("They want tea.")[:-1], _sealed("message", "r1"), think("END", "span1"), *REPLY
        ),
        (ENCRYPTED,),
    ),
    Plan(
        "encrypted-call",
        "An encrypted value for a tool call, and one that names nothing",
        rules.ENCRYPTED_VALUE_LOST,
        run(
            *ask(),
            _sealed("tool-call", "c1", "c2VhbGVk"),
            answer(),
            _sealed("message", "nobody", "bG9zdA"),
            *REPLY,
        ),
        (ENCRYPTED, TEXT),
    ),
    Plan(
        "snapshot-adds",
        "A reply that comes only in a messages snapshot",
        rules.WRONG_SNAPSHOT,
        run(snapshot(said("m1", "We have green tea."))),
        (TEXT, CONVERSATION),
    ),
    Plan(
        "snapshot-replaces",
        "A snapshot that rewords the streamed reply, and then another message",
        rules.WRONG_SNAPSHOT,
        run(*REPLY, snapshot(said("m1", "We have black tea.")), *LAST_WORDS),
    ),
    Plan(
        "snapshot-drops",
        "A snapshot that leaves a streamed message out",
        rules.WRONG_SNAPSHOT,
        run(*say("A draft.", id="m0"), *REPLY, snapshot(said("m1", "We have green tea."))),
    ),
    Plan(
        "snapshot-renames",
        "A snapshot that has the streamed reply under another id",
        rules.WRONG_SNAPSHOT,
        run(*REPLY, snapshot(said("stored-1", "We have green tea."))),
        builds_on=("snapshot-drops",),
    ),
    Plan(
        "snapshot-keeps",
        "A snapshot that lists two streamed messages in reverse, and not their reasoning",
        rules.WRONG_SNAPSHOT,
        run(
            *thought("They want tea."),
            *REPLY,
            *LAST_WORDS,
            snapshot(said("m9", "Anything else?"), said("m1", "We have green tea.")),
        ),
        (MESSAGES_IN_ANY_ORDER, TEXT.as_warning(), REASONING.as_warning()),
        builds_on=("snapshot-replaces", "several-messages"),
    ),
    Plan(
        "activity",
        "An activity of an unknown type, its delta, and a delta for one that does not exist",
        rules.WRONG_MESSAGES,
        run(
            Point(_activity("SNAPSHOT", "a1", content={"done": 0})),
            _activity("DELTA", "a1", patch=[op("replace", "/done", 1)]),
            _activity("DELTA", "a2", patch=[op("add", "/done", 1)]),
            *REPLY,
        ),
    ),
)

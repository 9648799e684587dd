"""AGUI1xx: text messages and message ids."""

from agui_check.rules.examples import HELLO, call, message, request, result, run, text
from agui_check.rules.rule import ABORTS, UNAFFECTED, Rule, silent

_DISCIPLINE = "basic/patterns/streaming#open-content-close"
_HISTORY = request({"id": "m1", "role": "assistant", "content": "Hello"})

CONTENT_NOT_OPEN = Rule(
    "AGUI101",
    "TEXT_MESSAGE_CONTENT without start",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Content needs an open message to go into. This often happens when text resumes after a "
    "tool call, under an id that was already ended.",
    fix="send TEXT_MESSAGE_START with this messageId first",
    bad=run(*message()[1:]),
    good=HELLO,
)
END_NOT_OPEN = Rule(
    "AGUI102",
    "TEXT_MESSAGE_END without start",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Only an open message can be ended, and only once.",
    fix="send TEXT_MESSAGE_END once, and only for a message that was started",
    bad=run(text("END")),
    good=HELLO,
)
UNTERMINATED = Rule(
    "AGUI103",
    "Text message unterminated at run end",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Until its end arrives, a message counts as still being written.",
    fix="send TEXT_MESSAGE_END before RUN_FINISHED",
    bad=run(*message()[:2]),
    good=HELLO,
)
REOPENED = Rule(
    "AGUI104",
    "Duplicate messageId within a run",
    ("error", "info"),
    "events/text-messages#text_message_end",
    silent("the new text is appended to the earlier message"),
    why="0.x gives each message of a run its own id. 1.0 lets an ended message be reopened, which "
    "continues it where it stands, above anything that came in between.",
    fix="use a new messageId, unless the text is meant to continue the earlier message",
    bad=run(*message(), *message()),
    good=run(*message(), *message("m2")),
)
EMPTY_DELTA = Rule(
    "AGUI105",
    "Empty content delta",
    ("warning", "off"),
    "https://docs.ag-ui.com/concepts/events#textmessagecontent",
    UNAFFECTED,
    why="0.x requires some text in each delta, and its older SDKs refuse an empty one. 1.0 allows "
    "it. Chunks are exempt.",
    fix="skip the event when the model's delta is empty",
    bad=run(text("START"), text("CONTENT", delta=""), text("END")),
    good=HELLO,
)
ALREADY_OPEN = Rule(
    "AGUI106",
    "Interleaved message streams sharing a messageId",
    ("error", "error"),
    _DISCIPLINE,
    ABORTS,
    why="Two open messages with one id cannot be told apart.",
    fix="start a message once, and give messages that stream together different ids",
    bad=run(text("START"), *message()),
    good=run(text("START", "m2"), *message(), text("END", "m2")),
)
REOPENED_DIFFERENTLY = Rule(
    "AGUI107",
    "Reopened message disagrees with its first start",
    ("warning", "error"),
    "events/text-messages#text_message_end",
    silent("the text is shown under the first speaker"),
    why="A message keeps the role, name and owner that it was first given.",
    fix="use a new messageId for a different speaker",
    bad=run(
        *message(role="assistant"), request=request({"id": "m1", "role": "user", "content": "Hi"})
    ),
    good=run(*message("m2"), request=request({"id": "m1", "role": "user", "content": "Hi"})),
)
ID_CLASH = Rule(
    "AGUI108",
    "messageId names two different messages",
    ("warning", "error"),
    "basic#identifiers",
    silent("the messages merge, replace each other or share a key in the UI"),
    why="Text, reasoning, tool results and activities share one list of messages, in which an id "
    "stands for one entry for the life of the thread.",
    fix="give each message its own messageId",
    bad=run(*message(), *call(), result("m1")),
    good=run(*message(), *call(), result("m2")),
)
HISTORY_RESTREAMED = Rule(
    "AGUI109",
    "History is streamed again instead of restated",
    ("warning", "error"),
    "events/lifecycle#several-runs-on-one-stream",
    silent("text is doubled, and a tool call is handled again"),
    why="Streaming adds to what the client holds. What came in the request can only be restated "
    "by a snapshot.",
    fix="stream only what is new; restate history with MESSAGES_SNAPSHOT",
    bad=run(*message(), request=_HISTORY),
    good=run(*message("m2"), request=_HISTORY),
    needs="request",
)

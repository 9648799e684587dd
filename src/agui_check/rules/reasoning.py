"""AGUI4xx: reasoning spans, messages and encrypted values."""

from agui_check.rules.examples import event, run
from agui_check.rules.rule import ABORTS, Rule, silent

_MESSAGES = "events/reasoning#reasoning-messages"
_OPEN_SPAN = event("REASONING_START", messageId="s1")
_START = event("REASONING_MESSAGE_START", messageId="m1", role="reasoning")
_CONTENT = event("REASONING_MESSAGE_CONTENT", messageId="m1", delta="Hmm")
_END = event("REASONING_MESSAGE_END", messageId="m1")
_CLOSE_SPAN = event("REASONING_END", messageId="s1")
_SEALED = event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="m1", encryptedValue="e30")
_THOUGHT = run(_OPEN_SPAN, _START, _CONTENT, _END, _CLOSE_SPAN)

CONTENT_NOT_OPEN = Rule(
    "AGUI401",
    "REASONING_MESSAGE_CONTENT without start",
    ("error", "error"),
    _MESSAGES,
    ABORTS,
    why="Content needs an open reasoning message. REASONING_START opens a span, which is not one, "
    "even under the same id.",
    fix="send REASONING_MESSAGE_START with this messageId first",
    bad=run(_OPEN_SPAN, _CONTENT, _END, _CLOSE_SPAN),
    good=_THOUGHT,
)
UNTERMINATED = Rule(
    "AGUI402",
    "Reasoning unterminated at run end",
    ("warning", "error"),
    _MESSAGES,
    ABORTS,
    why="Spans and reasoning messages each need their own end.",
    fix="send REASONING_MESSAGE_END and REASONING_END before RUN_FINISHED",
    bad=run(_OPEN_SPAN, _START, _CONTENT, _END),
    good=_THOUGHT,
)
END_NOT_OPEN = Rule(
    "AGUI403",
    "Reasoning end without start",
    ("error", "error"),
    _MESSAGES,
    ABORTS,
    why="Only an open span or reasoning message can be ended, and only once.",
    fix="end each span and reasoning message once, under the id that started it",
    bad=run(_START, _CONTENT, _END, _CLOSE_SPAN),
    good=_THOUGHT,
)
ALREADY_OPEN = Rule(
    "AGUI404",
    "Reasoning start while open",
    ("error", "error"),
    _MESSAGES,
    ABORTS,
    why="Two open spans, or two open reasoning messages, cannot share an id.",
    fix="start each span and reasoning message once",
    bad=run(_START, _START, _CONTENT, _END),
    good=_THOUGHT,
)
UNKNOWN_ENTITY = Rule(
    "AGUI405",
    "Encrypted value names an unknown entity",
    ("info", "info"),
    "events/reasoning#error-handling",
    silent("the value is dropped, and does not come back on the next turn"),
    why="The value is stored on the message or tool call that entityId names. A span or an "
    "activity cannot hold it.",
    fix="send the value after its message or tool call has started, with the matching subtype",
    bad=run(_SEALED),
    good=run(_START, _CONTENT, _END, _SEALED),
)

"""AGUI75x: legal streams and requests that spoil the conversation."""

from agui_check.rules.examples import (
    CALLER,
    Event,
    Example,
    event,
    message,
    request,
    run,
    text,
)
from agui_check.rules.rule import Rule, silent

_USER = {"id": "u1", "role": "user", "content": "Find tea"}
_NEXT = {"id": "u2", "role": "user", "content": "And coffee?"}
_ANSWER = {"id": "m2", "role": "tool", "toolCallId": "c1", "content": "3 hits"}
_REPLY = {"id": "m3", "role": "assistant", "content": "Hello"}
_REFUSED = silent("it sends the history on, and most models refuse it")
_SNAPSHOTS = "events/state#messages_snapshot"


def _snapshot(*messages: Event) -> Event:
    return event("MESSAGES_SNAPSHOT", messages=list(messages))


def _saying(*deltas: str) -> Example:
    return run(text("START"), *(text("CONTENT", delta=delta) for delta in deltas), text("END"))


def _after_edit(*basket: str) -> Example:
    return run(
        event("STATE_SNAPSHOT", snapshot={"basket": list(basket)}),
        request=request(_USER, state={"basket": ["tea"]}),
        previous=run(event("STATE_SNAPSHOT", snapshot={"basket": ["tea", "jam"]})),
    )


_PAIRED = run(_snapshot(_USER, CALLER, _ANSWER, _REPLY, _NEXT))
_TOKENS = "We", " have", " three", " green", " teas"

ORPHAN_RESULT = Rule(
    "AGUI751",
    "Tool message answers no earlier call",
    ("warning", "warning"),
    "events/tool-calls#tool_call_result",
    _REFUSED,
    why="In a request or a snapshot, a tool message follows the assistant message that made its "
    "call. A request that holds nothing but new answers is fine.",
    fix="keep the assistant message with the call, and give the result that call's id",
    bad=run(_snapshot(_USER, _ANSWER)),
    good=_PAIRED,
)
RESULT_MISSING = Rule(
    "AGUI752",
    "Tool call is left without its result",
    ("warning", "warning"),
    "events/tool-calls#tool_call_result",
    _REFUSED,
    why="The history goes on to the user's next message while a call has no result, or it loses a "
    "result that the client had. Calls that are pending, or whose run was interrupted, was "
    "cancelled or failed, do not count. For a frontend tool's call, see AGUI853.",
    fix="send a result for each call, and keep its tool message as long as the call",
    bad=run(_snapshot(_USER, CALLER, _NEXT)),
    good=_PAIRED,
)
RESULT_APART = Rule(
    "AGUI753",
    "Messages stand between a call and its result",
    ("warning", "warning"),
    "events/tool-calls#tool_call_result",
    silent("it mends its own copy, but most models refuse the history as it was sent"),
    why="Providers want a result right behind its call. Other calls and results, reasoning, "
    "activities and a subagent's messages may stand between them.",
    fix="put the tool message right behind the assistant message that made the call",
    bad=run(_snapshot(_USER, CALLER, _REPLY, _ANSWER)),
    good=_PAIRED,
)
DAMAGED = Rule(
    "AGUI754",
    "Snapshot or request damages a message",
    ("warning", "warning"),
    _SNAPSHOTS,
    silent("the damaged message replaces the whole one"),
    why="A message comes back with another role, or without the user's text, a part, a call, its "
    "arguments or an error. What may be meant is info: reworded assistant text, edited arguments, "
    "and an old call that is pruned with its result or never had one. A request is compared with "
    "the turn before it. Since an application may edit and trim its history, only a swapped role, "
    "a lost error and arguments that are no JSON object are warnings there.",
    fix="restate each message as it was sent or streamed",
    bad=run(_snapshot(_USER | {"content": "[Text('Find tea')]"}), request=request(_USER)),
    good=run(_snapshot(_USER), request=request(_USER)),
)
REPEATED = Rule(
    "AGUI755",
    "The same content arrives twice",
    ("warning", "warning"),
    "events/text-messages#text_message_content",
    silent("the user sees it twice"),
    why="Deltas repeat the text before them, a message comes again under a new id, or an approved "
    "call returns as a new one. What may be meant is info: equal calls, an answer equal to an "
    "earlier one, and a short text.",
    fix="send only what is new in a delta, and keep the ids of messages and calls",
    bad=_saying("We have ", "three green teas.", "We have three green teas."),
    good=_saying("We have ", "three green teas."),
)
EDIT_UNDONE = Rule(
    "AGUI756",
    "Snapshot undoes the user's edit of the state",
    ("warning", "warning"),
    "events/state#state_snapshot",
    silent("the user's change is lost, or the UI flickers"),
    why="The request changed the state that the last run left, and a snapshot puts the old value "
    "back. It is info where the agent's own work may have led there (after a tool call, or when "
    "it empties a value), and for keys that vanish and return within a run.",
    fix="start each run from the request's state, and put the whole state in each snapshot",
    bad=_after_edit("tea", "jam"),
    good=_after_edit("tea"),
)
REORDERED = Rule(
    "AGUI757",
    "Snapshot's order differs from the stream's",
    ("info", "info"),
    _SNAPSHOTS,
    silent("it keeps the stream's order, so the messages move when the thread is loaded again"),
    why="The user watched the messages arrive in one order, and the backend stores another.",
    fix="list the messages in the order in which they were streamed",
    bad=run(*message(), *message("m3"), _snapshot(_REPLY, _REPLY | {"id": "m1"})),
    good=run(*message(), *message("m3"), _snapshot(_REPLY | {"id": "m1"}, _REPLY)),
)
MESSAGE_PER_TOKEN = Rule(
    "AGUI758",
    "Each token is a message of its own",
    ("info", "info"),
    "events/text-messages#text_message_start",
    silent("the UI shows a bubble for each word"),
    why="Five messages in a row hold one token each, as when an id is minted for each chunk.",
    fix="keep one messageId for all the deltas of an answer",
    bad=run(*(text("CHUNK", f"m{n}", delta=token) for n, token in enumerate(_TOKENS))),
    good=_saying(*_TOKENS),
)

"""What aborts which releases of `@ag-ui/client`, and which of our advice would harm them.

`make releases` runs each row's example through every release, so the bounds are measured.
protocol/older_clients.py finds each row in a stream, and calls it by its name.
"""

from functools import cache
from typing import Literal

from msgspec import Struct

from agui_check.base.jsontext import dumps
from agui_check.rules.examples import (
    FAILED,
    Event,
    Example,
    call,
    event,
    finished,
    pending,
    request,
    result,
    run,
    started,
    stream,
    text,
    tool,
)
from agui_check.rules.release import Release, release_named, spell
from agui_check.rules.rule import Advice

Wire = Literal["json", "protobuf", "any"]


class Abort(Struct, frozen=True):
    name: str  # baselines store it
    first: str
    last: str
    what: str
    way_out: str
    example: Example
    wire: Wire = "any"
    spared: str | None = None  # a release between the two that does not abort

    def holds_for(self, release: Release) -> bool:
        is_within = release_named(self.first) <= release <= release_named(self.last)
        return is_within and spell(release) != self.spared

    @property
    def releases(self) -> str:
        span = self.first if self.first == self.last else f"{self.first} to {self.last}"
        return f"{span}, except {self.spared}" if self.spared else span


def _snapshot(held: Event) -> Example:
    return run(event("MESSAGES_SNAPSHOT", messages=[held]))


def _in_history(name: str, last: str, what: str, way_out: str, held: Event) -> list[Abort]:
    """A message aborts in a snapshot, and in an echoed input, which 0.0.40 does not read."""
    echo = stream(started(input=request(held, tools=[], context=[])), finished())
    rows = [
        Abort(name, "0.0.40", last, f"{what} in a snapshot", way_out, _snapshot(held)),
        Abort(
            f"echoed-{name}", "0.0.41", last, f"{what} in an echoed input", _NO_ECHO, echo, "json"
        ),
    ]
    return rows[:1] if last == "0.0.40" else rows


def _null(name: str, first: str, last: str, what: str, example: Example) -> Abort:
    return Abort(
        f"null-{name}", first, last, f"null for {what}", "leave the field out", example, "json"
    )


def _in_protobuf(name: str, last: str, what: str, example: Example) -> Abort:
    return Abort(
        f"protobuf-{name}",
        "0.0.40",
        last,
        f"{what} in protobuf",
        "answer with SSE",
        example,
        "protobuf",
    )


def _user(*parts: Event) -> Event:
    return {"id": "u1", "role": "user", "content": list(parts)}


def _image(source: str) -> Event:
    return {"type": "image", "source": {"type": source, "value": "https://example.com/a.png"}}


def _later(*steps: Event, end: Event | None = None) -> Example:
    """A run of a version that may add to the protocol."""
    return stream(started(protocolVersion="1.99"), *steps, end or finished())


_NO_ECHO = "leave input out of RUN_STARTED"
_PARTS = [{"type": "text", "text": "3 hits"}]
_ACTIVITY = {"id": "a1", "role": "activity", "activityType": "plan", "content": {}}
_SUBAGENT = {"subagentRunId": "s1"}
_DELEGATION = (
    event("SUBAGENT_STARTED", name="researcher", **_SUBAGENT),
    event("SUBAGENT_FINISHED", **_SUBAGENT),
)
_STEP = event("STEP_STARTED", stepName="plan"), event("STEP_FINISHED", stepName="plan")

ABORTS = [
    Abort(
        "activity",
        "0.0.40",
        "0.0.40",
        "ACTIVITY_* events",
        "send state or CUSTOM events",
        run(event("ACTIVITY_SNAPSHOT", messageId="a1", activityType="plan", content={})),
    ),
    *_in_history(
        "activity-message",
        "0.0.40",
        "an activity message",
        "leave it out",
        _ACTIVITY,
    ),
    *_in_history(
        "user-parts", "0.0.40", "a user message with parts", "send a string", _user(*_PARTS)
    ),
    Abort(
        "reasoning",
        "0.0.40",
        "0.0.44",
        "REASONING_* events",
        "send THINKING_* events in a run without protocolVersion, or no reasoning",
        run(event("REASONING_START", messageId="s1"), event("REASONING_END", messageId="s1")),
    ),
    *_in_history(
        "reasoning-message",
        "0.0.44",
        "a reasoning message",
        "leave it out",
        {"id": "m1", "role": "reasoning", "content": "Hmm"},
    ),
    *_in_history(
        "media-part",
        "0.0.48",
        "an image, audio, video or document part",
        "leave the part out",
        _user(_image("url")),
    ),
    Abort(
        "empty-delta",
        "0.0.40",
        "0.0.49",
        "an empty delta of text or reasoning",
        "skip the event",
        run(text("START"), text("CONTENT", delta=""), text("END")),
    ),
    Abort(
        "subagent",
        "0.0.40",
        "0.0.58",
        "SUBAGENT_* events",
        "leave them out",
        run(*_DELEGATION),
    ),
    Abort(
        "shared-step",
        "0.0.40",
        "0.0.58",
        "a step that two agents have open at once",
        "give the steps different names",
        run(_STEP[0], _STEP[0] | _SUBAGENT, _STEP[1] | _SUBAGENT, _STEP[1]),
    ),
    Abort(
        "interleaved-chunks",
        "0.0.40",
        "0.0.58",
        "a chunk that continues an item across another agent's event",
        "put the id, and toolCallName for a call, on every chunk",
        run(
            text("CHUNK", delta="Hel"),
            event("CUSTOM", name="app.note", value=1, **_SUBAGENT),
            event("TEXT_MESSAGE_CHUNK", delta="lo"),
        ),
    ),
    Abort(
        "run-after-error",
        "0.0.40",
        "0.0.58",
        "a run after RUN_ERROR",
        "end the response after RUN_ERROR",
        stream(started(), FAILED, started(runId="r2"), finished(runId="r2")),
    ),
    Abort(
        "bare-thinking",
        "0.0.40",
        "0.0.59",
        "a thinking message outside THINKING_START and THINKING_END",
        "send those two around it",
        run(event("THINKING_TEXT_MESSAGE_START"), event("THINKING_TEXT_MESSAGE_END")),
        "json",
        spared="0.0.45",
    ),
    Abort(
        "result-parts",
        "0.0.40",
        "0.0.59",
        "a tool result with parts",
        "send content as a string",
        run(*call(), tool("RESULT", messageId="m2", content=_PARTS)),
    ),
    *_in_history(
        "tool-parts",
        "0.0.59",
        "a tool message with parts",
        "send content as a string",
        {"id": "m2", "role": "tool", "toolCallId": "c1", "content": _PARTS},
    ),
    *_in_history(
        "file-source",
        "0.0.59",
        "a provider's file handle",
        "leave the part out",
        _user(_image("file")),
    ),
    *_in_history(
        "unknown-member",
        "0.0.59",
        "an unknown role, part or source",
        "leave it out",
        _user({"type": "hologram"}),
    ),
    Abort(
        "unknown-event",
        "0.0.40",
        "0.0.59",
        "an unknown type of event",
        "send a CUSTOM event",
        _later(event("HOLOGRAM")),
        "json",
    ),
    Abort(
        "short-echo",
        "0.0.41",
        "0.0.59",
        "an echoed input without tools or context",
        f"send both, if only as [], or {_NO_ECHO}",
        stream(started(input=request()), finished()),
        "json",
    ),
    Abort(
        "pending-calls",
        "0.0.54",
        "0.0.59",
        "pendingToolCallIds",
        "leave the field out; clients work the list out from the stream",
        run(*call(), end=pending("c1")),
        "json",
    ),
    Abort(
        "cancelled",
        "0.0.54",
        "0.0.59",
        "the cancelled outcome",
        "leave the outcome out, or end with RUN_ERROR",
        run(end=finished(outcome={"type": "cancelled"})),
        "json",
    ),
    Abort(
        "unknown-outcome",
        "0.0.54",
        "0.0.59",
        "an outcome with an unknown type or property",
        "move your own data into metadata",
        _later(end=finished(outcome={"type": "success", "score": 1})),
        "json",
    ),
    Abort(
        "unknown-subagent-outcome",
        "0.0.40",
        "0.0.59",
        "a subagent's outcome with an unknown type or property",
        "move your own data into metadata",
        _later(_DELEGATION[0], _DELEGATION[1] | {"outcome": {"type": "success", "score": 1}}),
        "json",
    ),
    Abort(
        "no-space",
        "0.0.40",
        "0.0.42",
        "`data:` with no space after it, which it does not read",
        'write "data: "',
        stream(*(f"data:{dumps(step).decode()}\n\n" for step in (started(), finished()))),
        "json",
    ),
    _null("parent", "0.0.40", "0.0.57", "parentMessageId", run(*call(parentMessageId=None))),
    _null(
        "role", "0.0.40", "1.0.0", "a tool result's role", run(*call(), result() | {"role": None})
    ),
    _null(
        "opener",
        "0.0.41",
        "1.0.0",
        "parentRunId or input",
        stream(started(parentRunId=None, input=None), finished()),
    ),
    _null(
        "pending",
        "0.0.54",
        "1.0.0",
        "pendingToolCallIds",
        run(end=finished(outcome={"type": "success", "pendingToolCallIds": None})),
    ),
    _null("usage", "0.0.58", "1.0.0", "usage or a member of it", run(end=FAILED | {"usage": None})),
    _null(
        "cache-write",
        "1.0.0",
        "1.0.0",
        "cacheWriteInputTokens",
        run(end=finished(usage=[{"cacheWriteInputTokens": None}])),
    ),
    _null("owner", "0.0.59", "1.0.0", "subagentRunId", run(text("CHUNK", subagentRunId=None))),
    _null(
        "run-owner",
        "0.0.59",
        "0.0.59",
        "subagentRunId on RUN_* or MESSAGES_SNAPSHOT",
        run(end=finished(subagentRunId=None)),
    ),
    _in_protobuf(
        "event",
        "0.0.59",
        "a chunk, a tool result, activity or reasoning",
        run(text("CHUNK", delta="Hi")),
    ),
    _in_protobuf("activity-message", "0.0.59", "an activity message", _snapshot(_ACTIVITY)),
    _in_protobuf("no-parts", "0.0.59", "a message with an empty list of parts", _snapshot(_user())),
    _in_protobuf("user-parts", "0.0.48", "a user message with parts", _snapshot(_user(*_PARTS))),
]

_NO_LIST = "; pendingToolCallIds is not for this client"
_THINKING = "pair each THINKING_* start with its end, and send content between them"
# By rule and cause, where None is any cause: the last release that our usual fix would harm.
_ADVICE: dict[tuple[str, str | None], tuple[str, Advice]] = {
    ("AGUI211", None): ("0.0.59", Advice("leave pendingToolCallIds out")),
    ("AGUI212", None): (
        "0.0.59",
        Advice(f"answer the backend's own calls{_NO_LIST}", silences=True),
    ),
    ("AGUI213", None): (
        "0.0.59",
        Advice(f"finish with no outcome and the call unanswered{_NO_LIST}"),
    ),
    **{(f"AGUI40{n}", None): ("0.0.44", Advice(_THINKING)) for n in (1, 2, 3, 4)},
    ("AGUI511", ""): ("0.0.44", Advice("declare no protocolVersion to this client", silences=True)),
    ("AGUI511", "binary"): (
        "0.0.48",
        Advice("declare no protocolVersion to this client", silences=True),
    ),
    ("AGUI607", None): (
        "0.0.58",
        Advice("leave subagent events out for this client", silences=True),
    ),
    ("AGUI856", "binary"): ("0.0.48", Advice("upgrade the client", silences=True)),
    ("AGUI905", None): ("0.0.53", Advice("send the standard event, if this client knows it")),
}


@cache
def aborts_of(release: Release) -> dict[str, Abort]:
    return {row.name: row for row in ABORTS if row.holds_for(release)}


@cache
def advice_for(release: Release) -> dict[tuple[str, str | None], Advice]:
    return {
        key: advice for key, (last, advice) in _ADVICE.items() if release <= release_named(last)
    }

"""Finding in a stream what aborts one older release of the official client."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from typing import Any

from msgspec import UNSET

from agui_check.protocol.context import Context
from agui_check.protocol.runs import Runs
from agui_check.results.cursor import Place
from agui_check.results.findings import NOWHERE
from agui_check.rules import lifecycle, payload
from agui_check.rules.draft import DraftFinding
from agui_check.rules.older_clients import aborts_of
from agui_check.rules.release import Release, spell
from agui_check.rules.rule import Client
from agui_check.schema import events, messages
from agui_check.schema.events import Event
from agui_check.wire.frames import Format

Sightings = Iterable[tuple[str, str]]  # the name of a row, and a pointer


def _kinds(*prefixes: str) -> list[type[Event]]:
    return [kind for name, kind in events.EVENTS.items() if name.startswith(prefixes)]


_CHUNKS = events.TextMessageChunk, events.ToolCallChunk, events.ReasoningMessageChunk
_BESIDE_CHUNKS = tuple(_kinds("RAW", "REASONING_ENCRYPTED_VALUE", "ACTIVITY"))
_NOT_IN_PROTOBUF = _kinds(
    "TEXT_MESSAGE_CHUNK", "TOOL_CALL_CHUNK", "TOOL_CALL_RESULT", "ACTIVITY", "REASONING"
)
_FAMILIES = "activity", "reasoning", "subagent"
_CONTENTS = (
    events.TextMessageContent,
    events.ReasoningMessageContent,
    events.ThinkingTextMessageContent,
)
# What the current client drops or repairs is gone from the typed event, but has a draft.
_MEMBER = r"/messages/\d+(/role|/content/\d+(/source)?/type)"
_OF_DRAFTS = {  # by a pattern of the event's type and the pointer
    payload.UNKNOWN_TYPE: {"unknown-event": ".*"},
    payload.UNDESCRIBED: {
        "unknown-outcome": "RUN_FINISHED/outcome/[^/]*",
        "unknown-subagent-outcome": "SUBAGENT_FINISHED/outcome/[^/]*",
        "unknown-member": f"MESSAGES_SNAPSHOT{_MEMBER}",
        "echoed-unknown-member": f"RUN_STARTED/input{_MEMBER}",
    },
    payload.NULL_FOR_ABSENT: {
        "null-parent": r"\w+/parentMessageId",
        "null-role": "TOOL_CALL_RESULT/role",
        "null-opener": "RUN_STARTED/(parentRunId|input)",
        "null-pending": "RUN_FINISHED/outcome/pendingToolCallIds",
        "null-usage": r"\w+/usage(/\d+/(?!cacheWrite)\w+)?",
        "null-cache-write": r"\w+/usage/\d+/cacheWriteInputTokens",
        "null-owner": r"(?!RUN_|MESSAGES_)\w+/subagentRunId",
        "null-run-owner": r"(RUN_|MESSAGES_)\w+/subagentRunId",
    },
}
_NO_SPACE = re.compile(rb"\ndata:[^ \r\n]")


class OlderClient:
    """`is_named` tells a release that the user named from one that a request suggests."""

    def __init__(
        self,
        release: Release,
        context: Context,
        runs: Runs,
        body_format: Callable[[], Format | None],
        *,
        is_named: bool,
    ) -> None:
        self._release = release
        self._is_named = is_named
        self._context = context
        self._aborts = aborts_of(release)
        self._finders = _finders_for(release, is_named=is_named)
        self._reported: set[str] = set()
        self._has_failed = self._is_thinking = False
        self._body_format = body_format
        self._lacks_space = False
        self._tail = b"\n"
        self._binary: Container[str | None] = ()  # pointers to parts that only read as media
        self._steps: set[str] = set()
        self._chunked: tuple[str, object] | None = None
        if self._finders:
            runs.observe(self._see, self._finders)

    def see_bytes(self, block: bytes) -> None:
        """Called before the block is parsed."""
        if "no-space" in self._aborts:
            self._lacks_space |= bool(_NO_SPACE.search(self._tail + block))
            self._tail = (self._tail + block)[-len(b"\ndata:") :]

    def see_drafts(self, drafts: list[DraftFinding]) -> None:
        """Called before the event's handler."""
        self._binary = {draft.pointer for draft in drafts if draft.rule is payload.RETIRED_SHAPE}
        for draft in drafts:
            for name, pattern in _OF_DRAFTS.get(draft.rule, {}).items():
                pointer = draft.pointer or ""
                if re.fullmatch(pattern, f"{self._context.cursor.event_type()}{pointer}"):
                    self._report(name, pointer)

    def _see(self, event: Event, _: object) -> None:
        # The decoder's subclasses of an event go by their base's entry.
        for find in self._finders.get(type(event)) or self._finders[type(event).__mro__[1]]:
            for name, pointer in find(self, event):
                if pointer not in self._binary:
                    self._report(name, pointer)
        self._binary = ()

    def _report(self, name: str, pointer: str, at: Place | None = None) -> None:
        wire = "protobuf" if self._body_format() == "protobuf" else "json"
        row = self._aborts.get(f"{wire}-{name}") or self._aborts.get(name)
        if not row or row.wire not in ("any", wire) or row.name in self._reported:
            return
        self._reported.add(row.name)
        if self._is_named:
            message = f"@ag-ui/client {spell(self._release)} aborts on {row.what}"
        else:
            message = (
                "the request declares no protocolVersion, so its client may be one that aborts "
                f"on {row.what}"
            )
        self._context.report(
            lifecycle.OLDER_CLIENT_ABORTS,
            message,
            pointer or None,
            at=at,
            cause=row.name,
            about="",
            help=f"{row.way_out}; or upgrade the client beyond {row.last}",
            client=Client("silent", f"{row.releases} cannot complete the run"),
            severity="error" if self._is_named else None,
        )

    def _family(self, event: Event) -> Sightings:
        return [(events.type_of(type(event)).partition("_")[0].lower(), "/type")]

    def _newer_kind(self, _: Event) -> Sightings:
        return [("event", "/type")] if self._body_format() == "protobuf" else ()

    def _spacing(self, _: Event) -> Sightings:
        if self._lacks_space and self._body_format() == "sse":
            self._report("no-space", "", NOWHERE)
        return ()

    def _delta(self, event: events.TextMessageContent) -> Sightings:
        return () if event.delta else [("empty-delta", "/delta")]

    def _result(self, event: events.ToolCallResult) -> Sightings:
        return [("result-parts", "/content")] if isinstance(event.content, list) else ()

    def _snapshot(self, event: events.MessagesSnapshot) -> Sightings:
        return _in_history(event.messages)

    def _start(self, event: events.RunStarted) -> Sightings:
        self._steps.clear()
        self._is_thinking = False
        if self._has_failed:
            yield "run-after-error", "/type"
        if echo := event.input:
            if echo.tools is UNSET or echo.context is UNSET:
                yield "short-echo", "/input"
            for name, pointer in _in_history(echo.messages):
                yield f"echoed-{name}", f"/input{pointer}"

    def _finish(self, event: events.RunFinished) -> Sightings:
        outcome = event.outcome
        if isinstance(outcome, events.Success) and outcome.pending_tool_call_ids is not UNSET:
            return [("pending-calls", "/outcome/pendingToolCallIds")]
        return [("cancelled", "/outcome/type")] if isinstance(outcome, events.Cancelled) else ()

    def _fail(self, _: events.RunError) -> Sightings:
        self._has_failed = True
        return ()

    def _step(self, event: events.StepStarted | events.StepFinished) -> Sightings:
        if isinstance(event, events.StepFinished):
            self._steps.discard(event.id)
        elif event.id in self._steps:
            yield "shared-step", "/stepName"
        else:
            self._steps.add(event.id)

    def _thinking(self, event: Event) -> Sightings:
        if isinstance(event, events.ThinkingStart | events.ThinkingEnd):
            self._is_thinking = isinstance(event, events.ThinkingStart)
        elif isinstance(event, events.ThinkingTextMessageStart) and not self._is_thinking:
            yield "bare-thinking", "/type"

    def _chunk(self, event: Any) -> Sightings:
        """Before subagents, all agents shared one chunk stream."""
        kind, chunked = type(event).__name__, self._chunked  # a subclass has its base's name
        if not isinstance(event, _CHUNKS):
            self._chunked = chunked if isinstance(event, _BESIDE_CHUNKS) else None
        elif not (chunked and chunked[0] == kind and event.id in (UNSET, chunked[1])):
            self._chunked = kind, event.id
            if UNSET in (event.id, getattr(event, "tool_call_name", "")):
                return [("interleaved-chunks", "")]
        return ()


Finder = Callable[[OlderClient, Any], Sightings]


@cache
def _finders_for(release: Release, *, is_named: bool) -> dict[type[Event], list[Finder]]:
    """Only events that can abort this release are watched; the others cost nothing."""
    aborts = aborts_of(release)
    # Each finder, after the rows whose releases need it.
    table: list[tuple[str, Iterable[type[Event]], Finder]] = [
        *((name, _kinds(name.upper()), OlderClient._family) for name in _FAMILIES),
        ("empty-delta", _CONTENTS, OlderClient._delta),
        ("result-parts", [events.ToolCallResult], OlderClient._result),
        ("tool-parts", [events.MessagesSnapshot], OlderClient._snapshot),
        ("run-after-error short-echo", [events.RunStarted], OlderClient._start),
        ("no-space", events.EVENTS.values(), OlderClient._spacing),
        ("cancelled", [events.RunFinished], OlderClient._finish),
        ("run-after-error", [events.RunError], OlderClient._fail),
        ("shared-step", _kinds("STEP"), OlderClient._step),
        ("bare-thinking", _kinds("THINKING"), OlderClient._thinking),
        # These releases never ask for protobuf, so a mere guess is not worth the cost.
        ("protobuf-event", _NOT_IN_PROTOBUF if is_named else (), OlderClient._newer_kind),
        ("interleaved-chunks", events.EVENTS.values(), OlderClient._chunk),
    ]
    finders: dict[type[Event], list[Finder]] = {}
    for names, kinds, find in table:
        for kind in kinds if aborts.keys() & names.split() else ():
            finders.setdefault(kind, []).append(find)
    return finders


def _in_history(history: list[messages.Message]) -> Iterator[tuple[str, str]]:
    for position, message in enumerate(history):
        if isinstance(message, messages.ActivityMessage | messages.ReasoningMessage):
            yield f"{events.type_of(type(message))}-message", f"/messages/{position}"
        elif isinstance(message.content, list):
            pointer = f"/messages/{position}/content"
            yield f"{events.type_of(type(message))}-parts", pointer
            if not message.content:
                yield "no-parts", pointer
            for index, part in enumerate(message.content):
                if isinstance(part, messages.MediaPart):
                    yield "media-part", f"{pointer}/{index}"
                    if isinstance(part.source, messages.FileSource):
                        yield "file-source", f"{pointer}/{index}/source"

"""Chunks and the retired THINKING_* events, as the explicit events that they stand for."""

from collections.abc import Iterator
from typing import NamedTuple

from agui_check.base.ids import new_id
from agui_check.base.jsontext import Json

Lane = str | None  # a subagentRunId, or None for the main agent


class _Family(NamedTuple):
    prefix: str
    key: str
    continuation: str


_CHUNKS = {
    "TEXT_MESSAGE_CHUNK": _Family("TEXT_MESSAGE", "messageId", "CONTENT"),
    "REASONING_MESSAGE_CHUNK": _Family("REASONING_MESSAGE", "messageId", "CONTENT"),
    "TOOL_CALL_CHUNK": _Family("TOOL_CALL", "toolCallId", "ARGS"),
}
# Any other event ends the chunked item of its own lane.
_END_EVERY_LANE = {"RUN_STARTED", "RUN_FINISHED", "RUN_ERROR", "MESSAGES_SNAPSHOT"}
_END_NO_LANE = {
    "RAW",
    "ACTIVITY_SNAPSHOT",
    "ACTIVITY_DELTA",
    "REASONING_ENCRYPTED_VALUE",
    "SUBAGENT_STARTED",
}
_THINKING_TEXT = "THINKING_TEXT_MESSAGE_"


class Expansion:
    def __init__(self) -> None:
        self._open: dict[Lane, tuple[_Family, str]] = {}
        self._lanes: dict[_Family, dict[str, Lane]] = {family: {} for family in _CHUNKS.values()}
        self._thinking_id: str | None = None

    def expand(self, event: Json) -> Iterator[Json]:
        name = event["type"]
        if name in _CHUNKS:
            yield from self._chunk(_CHUNKS[name], event)
            return
        if name in _END_EVERY_LANE:
            for lane in [*self._open]:
                yield from self._end(lane)
        elif self._open and name not in _END_NO_LANE:
            yield from self._end(event.get("subagentRunId"))
        yield self._reasoning(event) if name.startswith(_THINKING_TEXT) else event

    def _reasoning(self, event: Json) -> Json:
        stage = event["type"].removeprefix(_THINKING_TEXT)
        message_id = (stage != "START" and self._thinking_id) or new_id()
        self._thinking_id = None if stage == "END" else message_id
        return event | {"type": f"REASONING_MESSAGE_{stage}", "messageId": message_id}

    def _chunk(self, family: _Family, chunk: Json) -> Iterator[Json]:
        lane = self._lane_of(family, chunk)
        open_family, open_id = self._open.get(lane, (None, None))
        item_id = chunk.get(family.key, open_id if open_family is family else None)
        if item_id is None:
            return
        opens = (open_family, open_id) != (family, item_id)
        if opens:
            if family.key == "toolCallId" and "toolCallName" not in chunk:
                return
            yield from self._end(lane)
            self._open[lane] = family, item_id
            self._lanes[family][item_id] = lane
            yield chunk | {"type": f"{family.prefix}_START"}
        if "delta" in chunk or "rawEvent" in chunk or ("metadata" in chunk and not opens):
            name = f"{family.prefix}_{family.continuation}"
            yield {"delta": ""} | chunk | {"type": name, family.key: item_id}

    def _lane_of(self, family: _Family, chunk: Json) -> Lane:
        lanes = self._lanes[family]
        tag: Lane = chunk.get("subagentRunId")
        if family.key in chunk:
            return lanes.get(chunk[family.key], tag)
        # A chunk that names nothing continues the only item that it could.
        return next(iter(lanes.values())) if tag is None and len(lanes) == 1 else tag

    def _end(self, lane: Lane) -> Iterator[Json]:
        if lane in self._open:
            family, item_id = self._open.pop(lane)
            del self._lanes[family][item_id]
            yield {"type": f"{family.prefix}_END", family.key: item_id}

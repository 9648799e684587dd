"""Gathering a View beside a Checker."""

import json
from bisect import insort
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from agui_check.base.untrusted import clip
from agui_check.client_model.client import ClientModel, Json
from agui_check.engine.timeline import Timeline
from agui_check.protocol.request import parse_request
from agui_check.protocol.runs import Runs
from agui_check.results.cursor import Cursor, on_one_line
from agui_check.results.findings import Findings
from agui_check.results.report import END_OF_STREAM
from agui_check.results.view import FINDINGS_OF_A_RULE, ShownEvent, ShownMessage, View

_LEADING_EVENTS = 500
_SURROUNDING = 3
_RECENT_BATCHES = 32
_EVENT_BYTES = 1200
_CONVERSATION_EVENTS = 20_000
_MOST_MESSAGES = 200
_MESSAGE_LENGTH = 2000
_STATE_LENGTH = 20_000


class Recorder:
    def __init__(self, runs: Runs, cursor: Cursor, findings: Findings, request: object) -> None:
        self._runs = runs
        self._cursor = cursor
        self._findings = findings
        self._client = ClientModel(None if request is None else parse_request(request))
        self._timeline = Timeline(runs, cursor, self._faulty_events, findings.show)
        self._messages_until: int | None = None
        self._recent: deque[tuple[int, Sequence[bytes], Sequence[int]]] = deque(
            maxlen=_RECENT_BATCHES
        )
        self._kept: dict[int, tuple[bytes, int]] = {}
        self._quoted: dict[
            int, ShownEvent
        ] = {}  # for events that were gone when a finding named them
        self._wanted = set(range(_LEADING_EVENTS))
        self._near: set[int] = set()
        self._faulty: list[int] = []
        self._findings_seen = 0
        self._by_rule: Counter[str] = Counter()
        cursor.listeners.append(self._take)

    def finish(self) -> View:
        count = self._cursor.count
        self._timeline.finish()
        self._want(count - 1)
        self._collect()
        messages = self._client.messages
        state = self._runs.machines.state
        shown = self._quoted | {index: self._shown_event(index) for index in self._kept}
        return View(
            event_count=count,
            findings={(d.rule, d.event_index, d.message) for d in self._findings.kept},
            events=[shown[index] for index in sorted(shown)],
            bars=self._timeline.bars,
            bar_count=self._timeline.count,
            messages=[*map(self._shown_message, messages[:_MOST_MESSAGES])],
            message_count=len(messages),
            messages_until=self._messages_until,
            state=self._lines(_as_json(state.replica.document.value, _STATE_LENGTH))
            if state.known
            else None,
        )

    def _take(self, frames: Sequence[bytes], lines: Sequence[int]) -> None:
        """Called before each batch, when the findings of the one before are in."""
        count = self._cursor.count
        self._collect()
        self._recent.append((count, frames, lines))
        if count <= _CONVERSATION_EVENTS:
            self._client.feed_frames(frames)
        elif self._messages_until is None:
            self._messages_until = count

    def _faulty_events(self) -> list[int]:
        kept = self._findings.kept
        for found in kept[self._findings_seen :]:
            self._by_rule[found.rule] += 1
            if self._by_rule[found.rule] <= FINDINGS_OF_A_RULE:
                self._note(found.event_index, found.line, found.excerpt)
                self._note(found.related_event_index, found.related_line, found.related_excerpt)
        self._findings_seen = len(kept)
        return self._faulty

    def _note(self, index: int | None, line: int | None, excerpt: str | None) -> None:
        if index is not None and index != END_OF_STREAM:
            insort(self._faulty, index)
            self._want(index)
            if excerpt:
                self._quoted[index] = ShownEvent(index, line, excerpt, near_finding=True)

    def _want(self, index: int) -> None:
        around = range(max(index - _SURROUNDING, 0), index + _SURROUNDING + 1)
        self._wanted.update(around)
        self._near.update(around)

    def _collect(self) -> None:
        self._faulty_events()
        for index in [index for index in self._wanted if index < self._cursor.count]:
            self._wanted.remove(index)
            for first, frames, lines in reversed(self._recent):
                if first <= index:
                    self._kept[index] = (
                        frames[index - first][: _EVENT_BYTES + 1],
                        lines[index - first],
                    )
                    break

    def _shown_event(self, index: int) -> ShownEvent:
        frame, line = self._kept[index]
        text = on_one_line(frame[:_EVENT_BYTES])
        ellipsis = "…" if len(frame) > _EVENT_BYTES else ""
        return ShownEvent(
            index,
            line or None,
            self._findings.show((text or "(no readable text)") + ellipsis),
            index in self._near,
        )

    def _shown_message(self, message: Json) -> ShownMessage:
        content = message.get("content", "")
        parts = [content if isinstance(content, str) else _as_json(content, _MESSAGE_LENGTH)]
        functions = (call["function"] for call in message.get("toolCalls", ()))
        parts += (f"{function['name']}({function['arguments']})" for function in functions)
        text = clip("\n".join(filter(None, parts)), _MESSAGE_LENGTH)
        return ShownMessage(message["role"], self._lines(text))

    def _lines(self, text: str) -> str:
        return "\n".join(map(self._findings.show, text.split("\n")))


def _as_json(value: Any, length: int) -> str:
    # Only as much is encoded as can be shown, since copies can make a small state enormous.
    text = ""
    try:
        for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value):
            text += piece
            if len(text) > length:
                break
    except RecursionError:
        text += "…"
    return clip(text, length)

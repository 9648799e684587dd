"""The messages and the state that a client holds after some frames, as the page takes them."""

import json
from collections.abc import Iterator
from math import inf
from typing import Any

from agui_check.base.jsontext import Json, dumps
from agui_check.base.untrusted import clip
from agui_check.client_model.client import ClientModel
from agui_check.engine.view_deltas import Stretch, with_delta

_CONVERSATION_BYTES = 32 * 1024 * 1024
_DOCUMENT_LENGTH = 4 * 1024 * 1024


def held_after(frames: list[bytes], stretches: list[Stretch], request: Json | None) -> Json:
    client, snapshot = ClientModel(request), None
    for stretch in stretches:
        frame = frames[stretch.positions[0]]
        is_long = len(stretch.deltas) > 1
        client.feed(with_delta(frame, "".join(stretch.deltas)) if is_long else frame)
        if stretch.type == "MESSAGES_SNAPSHOT":
            snapshot = frame
    types = [stretch.type for stretch in stretches]
    messages = client.messages
    if snapshot and (request is None or types.count("RUN_STARTED") > 1):
        messages = _in_order_of(snapshot, messages)
    has_state = request is not None or "STATE_SNAPSHOT" in types
    return {
        "messages": [*_within_limit(messages)],
        "messageCount": len(messages),
        "state": _as_json(client.state) if has_state else None,
    }


def _in_order_of(snapshot: bytes, messages: list[Json]) -> list[Json]:
    """The real client held the question before the answer came. Only the snapshot shows that."""
    alone = ClientModel()
    alone.feed(snapshot)
    listed = {message["id"]: rank for rank, message in enumerate(alone.messages)}
    ranks, answer = {}, inf
    for message in reversed(messages):
        rank = listed.get(message["id"])
        if rank is not None and message["role"] == "assistant":
            answer = rank
        # What the snapshot omits, such as reasoning, leads up to the answer that follows it.
        ranks[id(message)] = answer - 0.5 if rank is None else rank
    return sorted(messages, key=lambda message: ranks[id(message)])


def _within_limit(messages: list[Json]) -> Iterator[Json]:
    room = _CONVERSATION_BYTES
    for message in messages:
        is_activity = message["role"] == "activity"
        shown = message | {"content": _as_json(message["content"])} if is_activity else message
        room -= len(dumps(shown))
        if room < 0:
            return
        yield shown


def _as_json(value: Any) -> str:
    # Only as much is encoded as can be shown, since copies can make a small document enormous.
    pieces, length = [], 0
    try:
        for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value):
            pieces.append(piece)
            length += len(piece)
            if length > _DOCUMENT_LENGTH:
                break
    except RecursionError:
        pieces.append("…")
    return clip("".join(pieces), _DOCUMENT_LENGTH)

"""Recordings, and a rule's bad example, as the turns that a mock backend plays."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from agui_check.base.errors import CheckError
from agui_check.base.secrets import Secrets
from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.exchange.threads import ThreadKey
from agui_check.mock.server import Response
from agui_check.protocol.response import SSE_TYPE
from agui_check.recordings.chunks import Chunks, read_whole
from agui_check.recordings.curl import STATUS_LINE, read_head
from agui_check.recordings.embedded import EmbeddedReader
from agui_check.recordings.files import HAR_START, suffix_of
from agui_check.recordings.har_reader import exchanges_in
from agui_check.recordings.layout import layout_of
from agui_check.recordings.pieces import Piece, cut
from agui_check.recordings.whole import opened, streams_in
from agui_check.rules.editions import DECLARABLE, EDITIONS, Edition
from agui_check.rules.examples import on_the_wire
from agui_check.rules.rule import Rule
from agui_check.schema.events import EVENTS
from agui_check.schema.values import MILLISECONDS

_LONGEST_PAUSE = 30.0
_TIMESTAMP = re.compile(rb'(?<!\\)"timestamp"\s*:\s*(\d{12,14})\b')
_BOUNDARY = re.compile(rb'"type"\s*:\s*"RUN_(STARTED|FINISHED|ERROR)"')


class RecordedTurn(Struct):
    response: Response
    request: dict[str, Any] | None = None  # that it answered, if that is known


Conversation = list[RecordedTurn]


def conversations_in(path: str) -> list[Conversation]:
    """One for each thread of a HAR file, or for each stream of another."""
    with opened(path) as chunks:
        if HAR_START.match(chunks.peek(64)):
            found = _threads_in(chunks)
        else:
            bodies = _bodies_in(chunks, suffix_of(path))
            found = [[*_runs_in(events)] for events in map(_events_in, bodies) if _are_ours(events)]
    if not any(found):
        raise CheckError("it has no AG-UI events to play")
    return [*filter(None, found)]


def bad_example_of(rule: Rule, spec: Edition | None) -> Conversation:
    if rule.layer not in ("core", "transport"):
        raise CheckError(f"{rule.id} is not about a response, so its example cannot be played")
    edition = spec or next(each for each in reversed(EDITIONS) if rule.level(each) != "off")
    turns = []
    for example in filter(None, (rule.bad.previous, rule.bad)):
        pieces = [*on_the_wire(example, edition if edition in DECLARABLE else None)]
        response = Response(pieces, 200, example.content_type or SSE_TYPE, example.ending)
        turns.append(RecordedTurn(response, example.request))
    return turns


def _threads_in(chunks: Chunks) -> list[Conversation]:
    threads: defaultdict[ThreadKey, Conversation] = defaultdict(list)
    for saved, exchange in exchanges_in(chunks, Options()):
        if exchange.is_replay or not saved.status or saved.body is None:
            continue
        events = _events_in(saved.body) if exchange.succeeded else []
        # Protobuf is played as SSE, in which its ids can be changed.
        is_protobuf = exchange.head.format == "protobuf"
        media_type = SSE_TYPE if is_protobuf else exchange.head.content_type or ""
        pieces = _paced(events, saved.seconds) if events else [saved.body]
        response = Response(pieces, saved.status, media_type, saved.ending or "closed")
        threads[exchange.thread].append(RecordedTurn(response, exchange.request))
    return [*threads.values()]


def _bodies_in(chunks: Chunks, suffix: str) -> list[bytes]:
    has_head = STATUS_LINE.match(chunks.peek(64)) and read_head(chunks)
    layout = "plain" if has_head else layout_of(chunks, suffix)
    body = bytes(read_whole(chunks))
    if layout != "plain":
        return streams_in(body, EmbeddedReader(layout, Secrets()))
    # An editor's line ends would stop a client, and a file may have lost its last blank line.
    is_text = not body.startswith(b"\0")
    return [body.replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n\n" if is_text else body]


def _events_in(body: bytes) -> list[Piece]:
    """As SSE, with any faults of framing that they came with."""
    pieces = cut(body, Checker())
    return [piece.as_sse() for piece in pieces]


def _are_ours(events: list[Piece]) -> bool:
    return any(name.encode() in event.frame for event in events for name in EVENTS)


def _runs_in(events: list[Piece]) -> Iterator[RecordedTurn]:
    run: list[Piece] = []
    is_over = False
    for piece in events:
        if boundary := _BOUNDARY.search(piece.frame):
            if is_over and boundary[1] == b"STARTED":
                yield RecordedTurn(Response(_paced(run)))
                run = []
            is_over = boundary[1] != b"STARTED"
        run.append(piece)
    if run:
        yield RecordedTurn(Response(_paced(run)))


def _paced(events: list[Piece], seconds: float = 0.0) -> list[bytes | float]:
    """By their timestamps, or else spread over the `seconds` that the exchange took."""
    found = (_TIMESTAMP.search(event.frame) for event in events)
    stamps = [int(stamp[1]) if stamp and int(stamp[1]) in MILLISECONDS else 0 for stamp in found]
    is_stamped = len({*filter(None, stamps)}) > 1
    pieces: list[bytes | float] = []
    now = 0
    for event, stamp in zip(events, stamps, strict=True):
        pause = (stamp - now) / 1000 if is_stamped else seconds / len(events)
        if pause > 0 and (now or not is_stamped):
            pieces.append(min(pause, _LONGEST_PAUSE))
        now = max(now, stamp)
        pieces.append(event.wire)
    return pieces

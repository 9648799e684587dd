"""Playing recorded turns to each thread in order, as answers to its own requests."""

import re
from collections import Counter
from dataclasses import replace

from agui_check.base.jsontext import Json, dumps
from agui_check.mock.recorded import Conversation, RecordedTurn
from agui_check.mock.server import Response

Renaming = dict[bytes, bytes]  # of JSON strings, with their quotes

_STRING = rb'"(?:[^"\\\n]|\\.)*"'
_NAMING_ITEMS = rb"id|(?:m|parentM)essageId|(?:t|parentT)oolCallId|entityId|pendingToolCallIds"
_ID = re.compile(rb'"(threadId|runId|%s)"(\s*:\s*)(%s|\[[^\]]*\])' % (_NAMING_ITEMS, _STRING))
_MINTED = re.compile(rb'"(?:messageId|parentMessageId|toolCallId)"\s*:\s*(%s)' % _STRING)
_USER_MESSAGE = re.compile(rb'"id"\s*:\s*(%s)\s*,\s*"role"\s*:\s*"user"' % _STRING)


class Playback:
    """After the last turn a thread gets the first again, with new ids for what it streams."""

    def __init__(self, conversations: list[Conversation]) -> None:
        self._turns: list[tuple[RecordedTurn, int, set[bytes], set[bytes]]] = []
        earlier: set[bytes] = set()
        for number, conversation in enumerate(conversations):
            minted = {id for turn in conversation for id in _MINTED.findall(_text_of(turn))}
            self._turns += ((turn, number, minted, minted & earlier) for turn in conversation)
            earlier |= minted
        self._conversations = len(conversations)
        self._played: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._turns)

    def answer(self, request: Json) -> Response:
        thread = str(request.get("threadId"))
        lap, position = divmod(self._played[thread], len(self._turns))
        self._played[thread] += 1
        turn, number, minted, repeated = self._turns[position]
        suffix = b'-%d"' % (lap * self._conversations + number + 1)
        items = {id: id[:-1] + suffix for id in (minted if lap else repeated)}
        items |= _of_messages(turn, request)
        runs = {key.encode(): _of_run(turn, request, key) for key in ("threadId", "runId")}

        def rename(member: re.Match[bytes]) -> bytes:
            names = runs.get(member[1], items)
            value = re.sub(_STRING, lambda id: names.get(id[0], id[0]), member[3])
            return b'"%s"%s%s' % (member[1], member[2], value)

        pieces = [_ID.sub(rename, p) if isinstance(p, bytes) else p for p in turn.response.pieces]
        return replace(turn.response, pieces=pieces)


def _text_of(turn: RecordedTurn) -> bytes:
    return b"".join(piece for piece in turn.response.pieces if isinstance(piece, bytes))


def _of_run(turn: RecordedTurn, request: Json, key: str) -> Renaming:
    """An id that was not the recorded request's stays as wrong as it was."""
    if key not in request:
        return {}
    if turn.request and key in turn.request:
        return {dumps(turn.request[key]): dumps(request[key])}
    first = re.search(rb'"%s"\s*:\s*(%s)' % (key.encode(), _STRING), _text_of(turn))
    return {first[1]: dumps(request[key])} if first else {}


def _of_messages(turn: RecordedTurn, request: Json) -> Renaming:
    """So that a snapshot speaks of the messages that this client sent, and does not drop them."""
    renaming: Renaming = {}
    for role in "user", "tool":
        recorded = _ids_of(turn.request, role) if turn.request else []
        if role == "user" and not turn.request:
            recorded = [*dict.fromkeys(_USER_MESSAGE.findall(_text_of(turn)))]
        renaming.update(zip(reversed(recorded), reversed(_ids_of(request, role)), strict=False))
    return renaming


def _ids_of(request: Json, role: str) -> list[bytes]:
    messages = request.get("messages")
    listed = messages if isinstance(messages, list) else []
    return [dumps(m.get("id")) for m in listed if isinstance(m, dict) and m.get("role") == role]

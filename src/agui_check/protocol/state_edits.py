"""State snapshots that lose something: the user's edit, or for a while some keys."""

import json
import re
from typing import Any

from msgspec import Raw

from agui_check.base.jsontext import loads
from agui_check.base.untrusted import quote
from agui_check.protocol.context import Context
from agui_check.protocol.ledger import Ledger
from agui_check.rules import conversation as rules
from agui_check.rules.draft import DraftFinding

Digest = dict[int, int]  # the hash of each field's name, and that of its value

_MOST_KEYS, _MOST_INNER_KEYS = 128, 16
_MOST_LOOKS = 16  # for keys that come and go, as each look parses a snapshot


def digest(state: Any) -> Digest:
    return {hash(name): _hash(value) for name, value in _fields(state).items()}


def _fields(state: Any) -> dict[str, Any]:
    """Its members and theirs, since many a state keeps all that it has under one key."""
    if not isinstance(state, dict) or len(state) > _MOST_KEYS:
        return {}
    fields = dict(state)
    for key, value in state.items():
        if type(value) is dict and len(value) <= _MOST_INNER_KEYS:
            fields |= {f"{key}/{inner}": member for inner, member in value.items()}
    return fields


def _hash(value: Any) -> int:
    try:
        # A JavaScript client gives 1.0 back as 1.
        return hash(re.sub(r"\.0(?=[],}])", "", json.dumps([value], sort_keys=True)))
    except (RecursionError, ValueError):
        return 0


def _members(state: Any) -> dict[str, Any]:
    try:
        value = loads(state) if isinstance(state, Raw) else state
    except (RecursionError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


class StateEdits:
    def __init__(self, context: Context, ledger: Ledger) -> None:
        self.left: Digest = {}  # by the thread's last run
        self.sent: Digest = {}  # by its last request
        self._context = context
        self._ledger = ledger
        self._edits: dict[str, int] = {}
        self._is_first = True
        self.is_in_doubt = False
        self._last: Any = None
        self._vanished: set[str] = set()
        self._looks = _MOST_LOOKS

    def take_request(self, state: Any) -> None:
        before, self.sent = self.sent, digest(state) if state else {}
        # A client that always sends the same state has not edited it.
        if self.left and self.sent and self.sent != before and not self._context.is_replay:
            now, left = self.sent, self.left
            edits = {k: now[h] for k in _fields(state) if left.get(h := hash(k), now[h]) != now[h]}
            outer = {name.rpartition("/")[0] for name in edits}
            self._edits = {name: edit for name, edit in edits.items() if name not in outer}

    def end_run(self) -> None:
        self._edits, self._is_first, self._last = {}, True, None
        self._vanished.clear()
        self.is_in_doubt = False

    def patched(self, state: Any) -> None:
        """A delta may bring back the edit that a snapshot undid."""
        self.is_in_doubt = False  # one look, as each is a pass over the state
        now = digest(state)
        for key, edit in self._edits.items():
            if now.get(hash(key)) == edit:
                self._ledger.clear(rules.EDIT_UNDONE, (key, edit))

    def snapshot(self, state: Any) -> None:
        if self._edits:
            self._check_edits(_members(state))
        last, self._last = self._last, state
        if self._looks and last is not None and (self._vanished or _shrinks(last, state)):
            self._looks -= 1
            self._check_keys(set(_members(last)), set(_members(state)))

    def _check_edits(self, state: dict[str, Any]) -> None:
        now, is_first, self._is_first = digest(state), self._is_first, False
        undone = [key for key in self._edits if now.get(hash(key)) == self.left[hash(key)]]
        for key in self._edits.keys() - undone:
            self._ledger.clear(rules.EDIT_UNDONE, (key, self._edits[key]))
        if len(undone) < len(self._edits):
            return
        state = _fields(state)
        # The agent's own work may well arrive at the same number or flag again.
        key = max(undone, key=lambda key: isinstance(state[key], list | dict))
        is_stale = now == self.left
        run = self._context.run
        is_worked_off = not state[key] and (run.message_owners or not is_first)  # as an inbox is
        if is_worked_off or run.call_owners:  # a tool may have been asked to undo it
            is_sure = False
        elif is_first:
            is_sure = is_stale or isinstance(state[key], list | dict)
        else:
            is_sure = is_stale and isinstance(state[key], list | dict)
        self.is_in_doubt = True
        draft = DraftFinding(
            rules.EDIT_UNDONE,
            f"the client changed {quote(key)}, and the backend's snapshot puts the last turn's "
            "value back",
            "/snapshot",
            "undone",
            severity=None if is_sure else "info",
            about=key,
        )
        self._ledger.doubt(draft, (key, self._edits[key]))

    def _check_keys(self, before: set[str], now: set[str]) -> None:
        if returned := self._vanished & now:
            self._looks = 0
            message = f"{quote(min(returned))} vanishes from the backend's snapshots and returns"
            draft = DraftFinding(rules.EDIT_UNDONE, message, "/snapshot", "keys", severity="info")
            self._ledger.report(draft, None)
        self._vanished |= before - now


def _shrinks(before: Any, after: Any) -> bool:
    """By a tenth or more, if they are still text."""
    if isinstance(before, Raw) and isinstance(after, Raw):
        return len(after) < 0.9 * len(before)
    return True

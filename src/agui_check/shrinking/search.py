"""Delta debugging, from coarse units to fine: runs, then items, then single events."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import combinations
from typing import Any

import msgspec
from msgspec import Struct

from agui_check.recordings.pieces import Piece
from agui_check.shrinking.reproduction import Reproduction

_MOST_SECONDS = 30.0
_FEW = 30


class _Ids(Struct, rename="camel", gc=False):
    type: Any = None
    tool_call_id: Any = None
    message_id: Any = None
    step_name: Any = None
    subagent_run_id: Any = None


_read_ids = msgspec.json.Decoder(_Ids).decode


def _ids(piece: Piece) -> _Ids:
    try:
        return _read_ids(piece.frame)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _Ids()


class Search:
    def __init__(self, reproduction: Reproduction) -> None:
        self.pieces = reproduction.pieces
        self._reproduction = reproduction
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._ids = [*map(_ids, self.pieces)]
        self._run_of: list[int] = []
        run = 0
        for ids in self._ids:
            run += ids.type == "RUN_STARTED"
            self._run_of.append(run)

    @property
    def timed_out(self) -> bool:
        return time.monotonic() > self._deadline

    def shrink(self) -> None:
        self._guess()
        self._reduce(lambda index: self._run_of[index])
        size = None
        while size != len(self.pieces) and not self.timed_out:
            size = len(self.pieces)
            self._reduce(self._item_of)
            self._reduce(lambda index: index)
            if len(self.pieces) <= _FEW:
                for pair in combinations([piece.index for piece in self.pieces], 2):
                    self._try_without(set(pair))
        self._tidy()

    def _item_of(self, index: int) -> Hashable:
        ids = self._ids[index]
        if str(ids.type).startswith("RUN_"):
            return "run", self._run_of[index]
        key = ids.tool_call_id or ids.message_id or ids.step_name or ids.subagent_run_id
        return index if key is None else str(key)

    def _guess(self) -> None:
        """Most findings need only their own items and the ends of their run."""
        anchors = self._reproduction.anchors & {piece.index for piece in self.pieces}
        items = {self._item_of(index) for index in anchors} | {
            ("run", self._run_of[i]) for i in anchors
        }
        self._try([piece for piece in self.pieces if self._item_of(piece.index) in items])

    def _reduce(self, unit_of: Callable[[int], Hashable]) -> None:
        units = defaultdict(set)
        for piece in self.pieces:
            units[unit_of(piece.index)].add(piece.index)
        anchors = self._reproduction.anchors
        for indexes in self._halves([unit for unit in units.values() if anchors.isdisjoint(unit)]):
            self._try_without(indexes)

    def _halves(self, units: list[set[int]]) -> Iterator[set[int]]:
        """All of them; and if they could not go, each half, the later one first."""
        size = len(self.pieces)
        if units and not self.timed_out:
            yield set().union(*units)
        if len(units) > 1 and len(self.pieces) == size and not self.timed_out:
            yield from self._halves(units[len(units) // 2 :])
            yield from self._halves(units[: len(units) // 2])

    def _tidy(self) -> None:
        """Drop comments and odd framing, unless they are the fault."""
        if not self._try([piece.plain() for piece in self.pieces]):
            for position, piece in enumerate(self.pieces[:_FEW]):
                self._try([*self.pieces[:position], piece.plain(), *self.pieces[position + 1 :]])

    def _try_without(self, indexes: set[int]) -> None:
        self._try([piece for piece in self.pieces if piece.index not in indexes])

    def _try(self, pieces: list[Piece]) -> bool:
        if accepted := self._reproduction.accepts(pieces):
            self.pieces = pieces
        return accepted

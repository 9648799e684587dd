"""Reproducing a finding that needs its HTTP exchange, or the earlier ones of its thread."""

from collections import defaultdict

from msgspec.structs import replace

from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.exchange.exchange import Exchange, Listener
from agui_check.exchange.threads import Threads
from agui_check.protocol.response import SSE_TYPE
from agui_check.recordings.pieces import Piece, cut, joined
from agui_check.recordings.saved_exchange import SavedExchange
from agui_check.shrinking.reproduction import Checked, Reproduction


class _KeepingBodies(Listener):
    wants_bodies = True


class ThreadReproduction(Reproduction):
    """The finding is in the last of `thread`. Each request is a piece too."""

    def __init__(self, thread: list[SavedExchange], options: Options, rule_id: str) -> None:
        super().__init__(options)
        self.pieces = []
        self._thread = [self._take(saved, turn) for turn, saved in enumerate(thread)]
        self._find(rule_id, self._check(self.pieces))

    def exchanges(self, pieces: list[Piece]) -> list[Exchange]:
        return [exchange for exchange, _ in self._replay(pieces, _KeepingBodies())]

    def _take(self, saved: SavedExchange, turn: int) -> SavedExchange:
        pieces, checker = self.pieces, Checker(options=self._options)
        pieces.append(Piece(len(pieces), saved.request_body, saved.request_body, False, turn, True))
        body = saved.body if saved.body and 200 <= saved.status < 300 else b""
        events = cut(body, checker, first_index=len(pieces), turn=turn)
        # Only these headers bear on a finding.
        headers = [pair for pair in saved.response_headers if pair[0].lower() == "content-type"]
        if checker.body_format == "protobuf":
            headers = [("content-type", SSE_TYPE)]
            events = [piece.as_sse() for piece in events]
        pieces += (replace(piece, index=index) for index, piece in enumerate(events, len(pieces)))
        return replace(saved, response_headers=headers, is_agui=True, probe=None)

    def _check(self, pieces: list[Piece]) -> list[Checked]:
        return [
            (exchange.report, [piece.index for piece in events])
            for exchange, events in self._replay(pieces, None)
            if exchange.report
        ]

    def _replay(
        self, pieces: list[Piece], listener: Listener | None
    ) -> list[tuple[Exchange, list[Piece]]]:
        by_turn: defaultdict[int, list[Piece]] = defaultdict(list)
        for piece in pieces:
            by_turn[piece.turn].append(piece)
        threads, replayed = Threads(), []
        for turn in sorted({*by_turn, len(self._thread) - 1}):
            request = joined([piece for piece in by_turn[turn] if piece.is_request])
            events = [piece for piece in by_turn[turn] if not piece.is_request]
            saved = replace(self._thread[turn], request_body=request, body=joined(events))
            replayed.append((saved.replay(self._options, threads, listener), events))
        return replayed

"""A stream as the visual report holds it, and which streams keep their detail."""

from heapq import heappop, heappush

from msgspec import Struct

_SHELF_BYTES = 16 * 1024 * 1024
_LEAST_COST = 2048  # so that the number of views has a limit too


class ShownMessage(Struct):
    role: str
    text: str


class View(Struct):
    event_count: int
    findings: list[tuple[str, int, str]]  # the rule, event index and message of each
    gravity: int  # 2 with an error, 1 with a warning
    # What `page/stream.js` unpacks: all that was kept, and then only the surroundings of findings.
    packs: list[bytes]
    scenario: str | None = None
    exchange: str | None = None


class Shelf:
    """Views within a total size. It empties the ones that have to go, wherever they are held."""

    def __init__(self) -> None:
        self.views: dict[int, View] = {}
        self.left_out = 0
        self._size = 0
        self._next_to_go: list[tuple[int, bool, int, int]] = []

    def add(self, views: list[View]) -> None:
        for view in views:
            number = len(self.views) + self.left_out
            self.views[number] = view
            self._rank(number)
        while self._size > _SHELF_BYTES:
            *_, negative_cost, negative_number = heappop(self._next_to_go)
            self._size += negative_cost
            view = self.views[-negative_number]
            view.packs = view.packs[1:]
            self._rank(-negative_number)

    def _rank(self, number: int) -> None:
        view = self.views[number]
        if not view.packs:
            view.findings = []
            del self.views[number]
            self.left_out += 1
            return
        cost = _LEAST_COST + sum(map(len, view.packs))
        self._size += cost
        is_last_resort = view.gravity > 0 and len(view.packs) == 1
        heappush(self._next_to_go, (view.gravity, is_last_resort, -cost, -number))

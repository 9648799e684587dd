"""A client's list of messages, indexed so that no event has to search it."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from agui_check.base.jsontext import Json
from agui_check.schema.patch import copy_of

Position = tuple[int, int]  # a group, and a place in it

_TRAILING = "tool", "activity"
_MOST_TWINS = 64  # that a new call is indexed under


def calls_of(message: Json) -> list[Json]:
    calls: list[Json] = message.get("toolCalls", [])
    return calls


class _CallId:
    """The groups in which calls and results have one id, in order. A thread may reuse an id."""

    def __init__(self) -> None:
        self.calls: dict[int, Json] = {}
        self.callers: list[int] = []
        self.unanswered: list[int] = []  # callers with no result before the next caller
        self._results: list[int] = []

    def add_call(self, group: int, call: Json) -> None:
        if group not in self.calls:
            self.calls[group] = call
            insort(self.callers, group)
            self._review(group - 1)
            self._review(group)

    def remove_call(self, group: int) -> None:
        self.calls.pop(group, None)
        _discard(self.callers, group)
        _discard(self.unanswered, group)
        self._review(group)

    def add_result(self, group: int) -> None:
        insort(self._results, group)
        self._review(group)

    def remove_result(self, group: int) -> None:
        _discard(self._results, group)
        self._review(group)

    def _review(self, group: int) -> None:
        """Work out again whether the last caller up to this group has a result."""
        if following := bisect_right(self.callers, group):
            caller, *later = self.callers[following - 1 : following + 1]
            end = bisect_left(self._results, later[0]) if later else len(self._results)
            _discard(self.unanswered, caller)
            if bisect_left(self._results, caller) == end:
                insort(self.unanswered, caller)


def _discard(groups: list[int], group: int) -> None:
    at = bisect_left(groups, group)
    if groups[at : at + 1] == [group]:
        del groups[at]


class MessageList:
    """Each group is a message with the results and activities behind it.

    A result goes to the end of its call's group, so no position ever changes. Ids may repeat, and
    then the first message or call is the one that events reach. A snapshot puts one object in
    every place that has its id, and such twins change together until one is replaced.
    """

    def __init__(self, messages: Iterable[Json]) -> None:
        self._groups: list[list[Json]] = []
        self._reach: list[int] = []  # for each group, the last one known to have run into it
        self._first: dict[str, Position] = {}
        # By message id and call id.
        self._results: defaultdict[tuple[str, str], list[Position]] = defaultdict(list)
        self._call_ids: defaultdict[str, _CallId] = defaultdict(_CallId)
        self._groups_of: dict[int, tuple[Json, list[int]]] = {}  # by identity, which it keeps taken
        for message in messages:
            self.append(message)

    def __iter__(self) -> Iterator[Json]:
        return (message for group in self._groups for message in group)

    def find(self, message_id: str) -> Json | None:
        at = self._first.get(message_id)
        return self._groups[at[0]][at[1]] if at else None

    def find_call(self, call_id: str) -> Json | None:
        uses = self._call_ids.get(call_id)
        return uses.calls[uses.callers[0]] if uses and uses.callers else None

    def find_result(self, message_id: str, call_id: str) -> Json | None:
        places = self._results.get((message_id, call_id))
        return self._parted_from_twins(places[0]) if places else None

    def find_alone(self, message_id: str) -> Json:
        return self._parted_from_twins(self._first[message_id])

    def append(self, message: Json) -> None:
        if message["role"] not in _TRAILING or not self._groups:
            self._reach.append(len(self._groups))
            self._groups.append([])
        group = len(self._groups) - 1
        self._put(message, group)
        for call in calls_of(message):
            self._call_ids[call["id"]].add_call(group, call)

    def add_call(self, holder: Json, call: Json) -> None:
        holder.setdefault("toolCalls", []).append(call)
        for group in self._groups_of[id(holder)][1][-_MOST_TWINS:]:
            if self._groups[group][0] is holder:
                self._call_ids[call["id"]].add_call(group, call)

    def add_result(self, result: Json) -> None:
        """Put it behind the newest such call that has no result, or else behind the newest."""
        uses = self._call_ids[result["toolCallId"]]
        if not uses.callers:
            self.append(result)
            return
        group = (uses.unanswered or uses.callers)[-1]
        end = self._reach[group]
        # An activity that has replaced the head of a group joins it to the one before.
        while end + 1 < len(self._groups) and self._groups[end + 1][0]["role"] == "activity":
            end = self._reach[group] = self._reach[end + 1]
        self._put(result, end)

    def replace(self, activity: Json) -> None:
        """Put it in the place of the first message with its id."""
        group, place = self._first[activity["id"]]
        old, self._groups[group][place] = self._groups[group][place], activity
        for call in calls_of(old):
            self._call_ids[call["id"]].remove_call(group)
        if old["role"] == "tool":
            self._call_ids[old["toolCallId"]].remove_result(group)
            self._results[old["id"], old["toolCallId"]].pop(0)

    def _parted_from_twins(self, at: Position) -> Json:
        group, place = self._groups[at[0]], at[1]
        if id(group[place]) in self._groups_of and len(self._groups_of[id(group[place])][1]) > 1:
            group[place] = copy_of(group[place])
        return group[place]

    def _put(self, message: Json, group: int) -> None:
        at = group, len(self._groups[group])
        self._groups[group].append(message)
        self._groups_of.setdefault(id(message), (message, []))[1].append(group)
        self._first[message["id"]] = min(at, self._first.get(message["id"], at))
        if message["role"] == "tool":
            self._results[message["id"], message["toolCallId"]].append(at)
            self._call_ids[message["toolCallId"]].add_result(group)

"""A client's list of messages, indexed so that no event has to search it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from agui_check.client_model.reading import Json
from agui_check.schema.patch import copy_of

Position = tuple[int, int]  # a group, and a place in it

_TRAILING = "tool", "activity"
_MOST_TWINS = 64  # that a new call is indexed under


def calls_of(message: Json) -> list[Json]:
    calls: list[Json] = message.get("toolCalls", [])
    return calls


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
        self._results: dict[tuple[str, str], Position] = {}  # by message id and call id
        self._calls: defaultdict[str, dict[int, Json]] = defaultdict(dict)  # by id and group
        self._unanswered: defaultdict[str, dict[int, Json]] = defaultdict(dict)
        self._groups_of: dict[int, tuple[Json, list[int]]] = {}  # by identity, which it keeps taken
        for message in messages:
            self.append(message)

    def __iter__(self) -> Iterator[Json]:
        return (message for group in self._groups for message in group)

    def find(self, message_id: str) -> Json | None:
        at = self._first.get(message_id)
        return self._groups[at[0]][at[1]] if at else None

    def find_call(self, call_id: str) -> Json | None:
        calls = self._calls.get(call_id)
        return next(iter(calls.values())) if calls else None

    def find_result(self, message_id: str, call_id: str) -> Json | None:
        at = self._results.get((message_id, call_id))
        return self._parted_from_twins(at) if at else None

    def find_alone(self, message_id: str) -> Json:
        return self._parted_from_twins(self._first[message_id])

    def append(self, message: Json) -> None:
        if message["role"] not in _TRAILING or not self._groups:
            self._reach.append(len(self._groups))
            self._groups.append([])
        group = len(self._groups) - 1
        self._put(message, group)
        for call in calls_of(message):
            self._index_call(call, group)
        if message["role"] == "tool" and (calls := self._calls.get(message["toolCallId"])):
            self._unanswered[message["toolCallId"]].pop(next(reversed(calls)), None)

    def add_call(self, holder: Json, call: Json) -> None:
        holder.setdefault("toolCalls", []).append(call)
        for group in self._groups_of[id(holder)][1][-_MOST_TWINS:]:
            if self._groups[group][0] is holder:
                self._index_call(call, group)

    def add_result(self, result: Json) -> None:
        """Put it behind the newest such call that has no result, or else behind the newest."""
        call_id = result["toolCallId"]
        calls = self._unanswered.get(call_id) or self._calls.get(call_id)
        if not calls:
            self.append(result)
            return
        group = next(reversed(calls))
        self._unanswered[call_id].pop(group, None)
        end = self._reach[group]
        # An activity that has replaced the head of a group joins it to the one before.
        while end + 1 < len(self._groups) and self._groups[end + 1][0]["role"] == "activity":
            end = self._reach[group] = self._reach[end + 1]
        self._put(result, end)

    def replace(self, activity: Json) -> None:
        """Put it in the place of the first message with its id."""
        at = group, place = self._first[activity["id"]]
        old, self._groups[group][place] = self._groups[group][place], activity
        for call in calls_of(old):
            self._calls[call["id"]].pop(group, None)
            self._unanswered[call["id"]].pop(group, None)
        if old["role"] == "tool" and self._results.get((old["id"], old["toolCallId"])) == at:
            del self._results[old["id"], old["toolCallId"]]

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
            self._results.setdefault((message["id"], message["toolCallId"]), at)

    def _index_call(self, call: Json, group: int) -> None:
        self._calls[call["id"]].setdefault(group, call)
        self._unanswered[call["id"]][group] = call

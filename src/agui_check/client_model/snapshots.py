"""Merging a MESSAGES_SNAPSHOT into what is held, and keeping results with their calls."""

from collections import Counter, defaultdict
from collections.abc import Callable

from agui_check.base.jsontext import Json
from agui_check.client_model.message_list import calls_of

_ASIDES = "activity", "reasoning"  # they may stand between a call and its result
_CLIENT_METADATA, _OWNED_TYPES = "@ag-ui/client", "authoritativeActivityTypes"


def merged(held: list[Json], snapshot: Json) -> list[Json]:
    """Known messages keep their places, whatever the snapshot's order, and new ones follow."""
    listed = {message["id"]: message for message in snapshot["messages"]}
    is_spared = _sparing(snapshot)
    kept = [listed.get(m["id"], m) for m in held if m["id"] in listed or is_spared(m)]
    known = {message["id"] for message in kept}
    return kept + [message for message in snapshot["messages"] if message["id"] not in known]


def _sparing(snapshot: Json) -> Callable[[Json], bool]:
    """Whether a message outlives a snapshot that does not list it."""
    roles = set(_ASIDES) - {message["role"] for message in snapshot["messages"]}
    owned: set[str] = set()
    scope = snapshot.get("metadata", {}).get(_CLIENT_METADATA, {})
    types = scope.get(_OWNED_TYPES, ...) if type(scope) is dict else []
    if types is None:
        roles.discard("activity")
    elif types is not ...:
        roles.add("activity")
        if type(types) is list and all(type(name) is str for name in types):
            owned = set(types)
    return lambda message: message["role"] in roles and message.get("activityType") not in owned


def with_results_behind_calls(messages: list[Json]) -> list[Json]:
    callers = _callers_of_strays(messages)
    owed = defaultdict(list)
    for index in sorted(callers):
        owed[callers[index]].append(messages[index])
    ordered: list[Json] = []
    due: list[Json] = []
    reasoning_at = None  # reasoning that no result follows leads up to the next message

    def settle() -> None:
        at = len(ordered) if reasoning_at is None else reasoning_at
        ordered[at:at] = due

    for index, message in enumerate(messages):
        if index in callers:
            continue
        role = message["role"]
        if role not in (*_ASIDES, "tool"):
            settle()
            due = owed.get(index, [])
        if role not in _ASIDES:
            reasoning_at = None
        elif role == "reasoning" and reasoning_at is None:
            reasoning_at = len(ordered)
        ordered.append(message)
    settle()
    return ordered


def _callers_of_strays(messages: list[Json]) -> dict[int, int]:
    """For each result that is away from its call, the message that made the call; by index."""
    waiting: defaultdict[str, list[int]] = defaultdict(list)
    made: Counter[str] = Counter()
    early: dict[str, int] = {}
    late = []
    speaker = -1
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            call_id = message["toolCallId"]
            if not made[call_id]:
                early.setdefault(call_id, index)
            elif waiting[call_id][-1:] == [speaker]:
                waiting[call_id].pop()
            elif waiting[call_id]:
                late.append((call_id, index))
        elif message["role"] not in _ASIDES:
            speaker = index
            for call in calls_of(message):
                waiting[call["id"]].append(index)
                made[call["id"]] += 1
    callers = {}
    for call_id, index in reversed(late):
        candidates = waiting[call_id]
        while candidates and candidates[-1] > index:
            candidates.pop()
        if candidates:
            callers[index] = candidates.pop()
    for call_id, index in early.items():
        if made[call_id] == 1 and waiting[call_id]:
            callers[index] = waiting[call_id][0]
    return callers

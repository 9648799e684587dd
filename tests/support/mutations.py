"""Seeded damage to legal conversations."""

import copy
import random
import re

from agui_check.schema.events import EVENTS
from support.conversations import conversation

VALUES = [None, 7, 1.5, -1, True, "", "x", "tool", [], [None], {}, {"type": "x"}, 2**60]


def _members(value):
    """Every (container, key) inside a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _members(value[key])


def _any_member(rng, event):
    return rng.choice([*_members(event)] or [(event, "type")])


def _ids(events, *keys):
    return [e[key] for e in events for key in keys if isinstance(e.get(key), str)] or ["x"]


def drop(rng, events, at):
    del events[at]


def repeat(rng, events, at):
    events.insert(rng.choice([at, rng.randrange(len(events) + 1)]), copy.deepcopy(events[at]))


def swap(rng, events, at):
    other = rng.choice([at - 1, rng.randrange(len(events))])
    events[at], events[other] = events[other], events[at]


def retype(rng, events, at):
    events[at]["type"] = rng.choice([*EVENTS, "META", "UNKNOWN"])


def null(rng, events, at):
    optional = ["rawEvent", "subagentRunId", "metadata", "timestamp", "result", "outcome", "usage"]
    container, key = rng.choice([_any_member(rng, events[at]), (events[at], rng.choice(optional))])
    container[key] = None


def change_value(rng, events, at):
    container, key = _any_member(rng, events[at])
    container[key] = copy.deepcopy(rng.choice(VALUES))


def rename(rng, events, at):
    container, key = _any_member(rng, events[at])
    if isinstance(key, str) and key in container:
        value = container.pop(key)
        if rng.random() < 0.6:
            container[re.sub("([A-Z])", r"_\1", key).lower() + rng.choice(["", "", "X"])] = value


def reattribute(rng, events, at):
    events[at].pop("subagentRunId", None)
    if rng.random() < 0.7:
        events[at]["subagentRunId"] = rng.choice([*_ids(events, "subagentRunId"), "stranger", ""])


def reuse_id(rng, events, at):
    keys = "messageId", "toolCallId", "parentMessageId", "entityId", "parentSubagentRunId"
    old, new = rng.choice(_ids([events[at]], *keys)), rng.choice(_ids(events, *keys))
    for event in rng.choice([events, events[at:], [events[at]]]):
        event.update({key: new for key in keys if event.get(key) == old})


MUTATIONS = [drop, repeat, swap, retype, null, change_value, rename, reattribute, reuse_id]


def mutant(seed):
    """Odd seeds declare protocolVersion, and even ones do not."""
    rng = random.Random(seed)
    events = copy.deepcopy(conversation(seed // 4, versioned=seed % 2))
    for mutate in rng.choices(MUTATIONS, k=rng.choice([1, 1, 1, 2, 3])):
        if events:
            mutate(rng, events, rng.randrange(len(events)))
    return events

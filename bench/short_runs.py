"""Runs shaped like those of real agent frameworks: about 13 events, or about 37 from a graph."""

import json
import random
import uuid
from collections.abc import Iterator
from typing import Any

from workloads import PLAIN_WORDS, Event

# What an adapter adds to the bare events. Each line is as likely as the others.
HABITS = (
    "",
    "",
    "version state",
    "version state history steps",
    "history custom empty-message",
    "history custom empty-message",
    "version timestamps empty-message",
    "version timestamps chunks state history",
    "version input",
    "timestamps metadata history",
)
# What the model does in a turn, likewise.
TURNS = (
    *["reply"] * 4,
    *["call result reply"] * 4,
    *["call"] * 2,
    *["think reply"] * 2,
    "think call result reply",
    "reply call result reply",
    "call call result result reply",
    *["reply fail", "fail"],
)


def new_id(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def phrase(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(PLAIN_WORDS.split(), k=count)) + " "


class Turn:
    """The events of what a model does, and the history that they add up to."""

    def __init__(self, rng: random.Random, habits: list[str]) -> None:
        self.rng, self.habits = rng, habits
        self.history: list[Event] = [{"id": new_id(rng), "role": "user", "content": phrase(rng, 4)}]
        self.unanswered: list[str] = []

    def deltas(self) -> list[str]:
        return [phrase(self.rng, 2) for _ in range(self.rng.randint(1, 4))]

    def reply(self) -> Iterator[Event]:
        item, deltas = {"messageId": new_id(self.rng)}, self.deltas()
        self.history.append(
            {"id": item["messageId"], "role": "assistant", "content": "".join(deltas)}
        )
        if "chunks" in self.habits:
            for delta in deltas:
                yield {"type": "TEXT_MESSAGE_CHUNK", **item, "role": "assistant", "delta": delta}
            return
        yield {"type": "TEXT_MESSAGE_START", **item, "role": "assistant"}
        yield from ({"type": "TEXT_MESSAGE_CONTENT", **item, "delta": delta} for delta in deltas)
        yield {"type": "TEXT_MESSAGE_END", **item}

    def think(self) -> Iterator[Event]:
        item = {"messageId": new_id(self.rng)}
        yield {"type": "REASONING_START", **item}
        yield {"type": "REASONING_MESSAGE_START", **item, "role": "reasoning"}
        for delta in self.deltas():
            yield {"type": "REASONING_MESSAGE_CONTENT", **item, "delta": delta}
        yield {"type": "REASONING_MESSAGE_END", **item}
        yield {"type": "REASONING_END", **item}

    def call(self) -> Iterator[Event]:
        id, name = f"call_{self.rng.getrandbits(40):x}", "look_up"
        arguments = json.dumps({"query": phrase(self.rng, 2)})
        if not self.unanswered:
            self.history.append({"id": new_id(self.rng), "role": "assistant", "toolCalls": []})
            if "empty-message" in self.habits:
                holder = {"messageId": self.history[-1]["id"]}
                yield {"type": "TEXT_MESSAGE_START", **holder, "role": "assistant"}
                yield {"type": "TEXT_MESSAGE_END", **holder}
        function = {"name": name, "arguments": arguments}
        self.history[-1]["toolCalls"].append({"id": id, "type": "function", "function": function})
        self.unanswered.append(id)
        named = {"toolCallId": id, "toolCallName": name, "parentMessageId": self.history[-1]["id"]}
        if "chunks" in self.habits:
            yield {"type": "TOOL_CALL_CHUNK", **named, "delta": arguments}
            return
        yield {"type": "TOOL_CALL_START", **named}
        for at in range(0, len(arguments), 10):
            yield {"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": arguments[at : at + 10]}
        yield {"type": "TOOL_CALL_END", "toolCallId": id}

    def result(self) -> Iterator[Event]:
        id = new_id(self.rng)
        answer = {"toolCallId": self.unanswered.pop(0), "content": phrase(self.rng, 3)}
        self.history.append({"id": id, "role": "tool", **answer})
        yield {"type": "TOOL_CALL_RESULT", "messageId": id, **answer, "role": "tool"}


def request_of(ids: Event, messages: list[Event]) -> Event:
    return {**ids, "messages": messages, "tools": [], "context": [], "state": {}}


def adapter_run(rng: random.Random, habits: str | None = None, acts: str = "") -> list[Event]:
    turn = Turn(rng, (rng.choice(HABITS) if habits is None else habits).split())
    ids = {"threadId": new_id(rng), "runId": new_id(rng)}
    events: list[Event] = [{"type": "RUN_STARTED", **ids}]

    def by_habit(habit: str, event: Event) -> None:
        if habit in turn.habits:
            events.append(event)

    if "version" in turn.habits:
        events[0]["protocolVersion"] = "1.0"
    if "input" in turn.habits:
        events[0]["input"] = request_of(ids, [*turn.history])
    by_habit("steps", {"type": "STEP_STARTED", "stepName": "agent"})
    for act in (acts or rng.choice(TURNS)).split():
        if act == "fail":
            events.append({"type": "RUN_ERROR", "message": phrase(rng, 14), "code": "model_error"})
            break
        events += getattr(turn, act)()
        if act == "reply":
            by_habit("custom", {"type": "CUSTOM", "name": "usage", "value": {"in": 40, "out": 9}})
    else:
        by_habit("state", {"type": "STATE_SNAPSHOT", "snapshot": {"notes": turn.deltas()}})
        by_habit("history", {"type": "MESSAGES_SNAPSHOT", "messages": turn.history})
        by_habit("steps", {"type": "STEP_FINISHED", "stepName": "agent"})
        events.append({"type": "RUN_FINISHED", **ids})
    for number, event in enumerate(events):
        if "timestamps" in turn.habits:
            event["timestamp"] = 1_790_000_000_000 + 10 * number
        if "metadata" in turn.habits:
            event["metadata"] = {"adapter": {"model": "small-1", **ids}}
    return events


def graph_run(rng: random.Random) -> list[Event]:
    """A graph framework reports each node's callbacks as RAW, and repeats them in `rawEvent`."""
    turn, ids = Turn(rng, []), {"threadId": new_id(rng), "runId": new_id(rng)}
    context = {f"graph_{key}": new_id(rng) for key in ("thread", "node", "checkpoint", "task")}
    context |= {f"{key}_namespace": f"agent:{new_id(rng)}" for key in ("graph", "run", "task")}
    context |= {"step": 1, "triggers": ["branch:agent"], "path": ["pull", "agent"], "model": "s-1"}
    blanks = {"extras": {}, "response_metadata": {}, "name": None, "usage": None, "invalid": []}

    def state() -> Event:
        return {"messages": [message | blanks for message in turn.history], "tools": []}

    def callback(name: str, data: Any) -> Event:
        tags = {"name": "agent", "tags": ["step:1"], "parent_ids": [ids["runId"], new_id(rng)]}
        return {"event": name, "data": data, "run_id": new_id(rng), "metadata": context, **tags}

    def raw(name: str) -> Event:
        return {"type": "RAW", "event": callback(name, state())}

    events = [{"type": "RUN_STARTED", **ids}, raw("graph_start")]
    for act in rng.choice([acts for acts in TURNS if "fail" not in acts]).split():
        events += {"type": "STEP_STARTED", "stepName": act}, raw("node_start"), raw("act_start")
        for event in getattr(turn, act)():
            chunk = callback("stream", {"chunk": {"content": event.get("delta", ""), **blanks}})
            if not event["type"].endswith("_START"):
                events.append({"type": "RAW", "event": chunk})
            is_tagged = act in ("reply", "call")
            events.append(event | {"rawEvent": chunk} if is_tagged else event)
        events += raw("act_end"), raw("node_end")
        events.append({"type": "STATE_SNAPSHOT", "snapshot": state(), "rawEvent": chunk})
        events.append({"type": "STEP_FINISHED", "stepName": act})
    events += raw("graph_end"), {"type": "MESSAGES_SNAPSHOT", "messages": turn.history}
    return [*events, {"type": "RUN_FINISHED", **ids}]

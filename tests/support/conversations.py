"""Seeded conversations that are legal: all 31 event types, chunks, lanes and several runs."""

import itertools
import json
import random

from agui_check.rules.examples import event

WORDS = ["tea", " and ", "naïve", "数据", "🙂", '"q"', "\n", "\u2028", "data: ", "\\"]
USAGE = {"model": "m", "inputTokens": 9, "outputTokens": 4, "totalTokens": 13, "reasoningTokens": 1}
SOURCES = [
    {"type": "data", "value": "AAAA", "mimeType": "image/png"},
    {"type": "url", "value": "https://example.com/a"},
    {"type": "file", "value": "file-1", "provider": "openai"},
]


def conversation(seed, versioned=True):
    return [*_Conversation(random.Random(seed), versioned).events()]


def tangled(seed):
    """A request with a history, and an answer that keeps going back to what the client holds.

    A client completes it, but it need not be legal. Odd seeds declare protocolVersion.
    """
    source = _Tangled(random.Random(seed), versioned=seed % 2)
    return source.request(), [*source.events()]


class _Conversation:
    def __init__(self, rng, versioned):
        self.rng = rng
        self.versioned = versioned
        self.numbers = itertools.count()
        self.log_length = None
        self.unanswered = []

    def id(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def maybe(self, **fields):
        return {name: value for name, value in fields.items() if self.rng.random() < 0.4}

    def words(self):
        return "".join(self.rng.choices(WORDS, k=self.rng.randint(1, 3)))

    def content(self):
        if self.rng.random() < 0.6:
            return self.words()
        kind = self.rng.choice(["image", "audio", "video", "document"])
        media = {"type": kind, "source": self.rng.choice(SOURCES), **self.maybe(metadata={"n": 1})}
        return [{"type": "text", "text": self.words()}, media]

    def events(self):
        for _ in range(self.rng.choice([1, 1, 2, 3])):
            for sent in self.run():
                extras = self.maybe(timestamp=1_790_000_000_000)
                if self.rng.random() < 0.1:
                    extras |= self.maybe(metadata={self.id("app.k"): None}, rawEvent={"a": [1]})
                yield sent | extras

    def run(self):
        rng = self.rng
        ids = {"threadId": "t", "runId": self.id("r")}
        opener = event(
            "RUN_STARTED", **ids, **({"protocolVersion": "1.0"} if self.versioned else {})
        )
        if rng.random() < 0.2:
            said = {"id": self.id("u"), "role": "user", "content": self.content()}
            tools = [{"name": "paint", "description": "Paint", "parameters": {"type": "object"}}]
            opener["input"] = ids | {"messages": [said], **self.maybe(tools=tools)}
        yield opener
        self.unanswered = []
        if rng.random() < 0.25:
            yield self.messages_snapshot()
        lanes = [self.work({}), *(self.subagent(None) for _ in range(rng.choice([0, 0, 1, 3])))]
        for sent in self.interleave(lanes):
            yield sent
            if rng.random() < 0.005:
                yield event("RUN_ERROR", message="failed", **self.maybe(code="E", usage=[USAGE]))
                return
        yield event("RUN_FINISHED", **ids, **self.outcome(), **self.maybe(usage=[USAGE]))
        if self.versioned and rng.random() < 0.1:
            yield event("RUN_ERROR", message="late")

    def outcome(self):
        asked = {"id": self.id("i"), "reason": "approval", **self.maybe(message="Sure?")}
        pending = {"pendingToolCallIds": self.unanswered} if self.unanswered else {}
        return self.rng.choice(
            [
                self.maybe(result={"ok": True}),
                {"outcome": {"type": "success", **pending}},
                {"outcome": {"type": "interrupt", "interrupts": [asked]}},
                {"outcome": {"type": "cancelled"}},
            ]
        )

    def interleave(self, lanes):
        while lanes:
            lane = self.rng.choice(lanes)
            if (sent := next(lane, None)) is None:
                lanes.remove(lane)
            else:
                yield sent

    def messages_snapshot(self):
        call = {
            "id": self.id("c"),
            "type": "function",
            "function": {"name": "f", "arguments": "{}"},
        }
        messages = [
            {"role": "system", "content": "Be brief"},
            {"role": "developer", "content": "Be kind", "name": "dev"},
            {"role": "user", "content": self.content()},
            {"role": "reasoning", "content": "Hmm", "encryptedValue": "e30"},
            {"role": "assistant", "toolCalls": [call]},
            {"role": "tool", "toolCallId": call["id"], "content": self.content()},
            {"role": "activity", "activityType": "scan", "content": {"n": 1}},
        ]
        chosen = messages[: self.rng.randint(0, 7)]
        return event("MESSAGES_SNAPSHOT", messages=[{"id": self.id("m")} | m for m in chosen])

    def subagent(self, parent):
        tag = {"subagentRunId": self.id("s")}
        announced = self.rng.random() < 0.8
        if announced:
            nested = {"parentSubagentRunId": parent} if parent else {}
            yield event("SUBAGENT_STARTED", name="helper", **tag, **nested)
        yield from self.work(tag)
        if announced:
            if self.rng.random() < 0.2:
                yield from self.subagent(tag["subagentRunId"])
            outcome = {"type": self.rng.choice(["success", "suspended"])}
            done = event("SUBAGENT_FINISHED", **tag, **self.maybe(outcome=outcome, result=1))
            yield self.rng.choice([done, done, event("SUBAGENT_ERROR", message="no", **tag)])

    def tasks(self):
        spoken = [self.text, self.call, self.reasoning]
        return [*spoken, self.state, self.activity, self.step, self.passthrough]

    def work(self, tag):
        for task in self.rng.choices(self.tasks(), k=self.rng.randint(1, 3)):
            yield from task(tag)

    def item(self, family, key, opener, deltas, tag):
        """One streamed item, as chunks or explicitly."""
        if self.rng.random() < 0.4:
            stated = {name: value for name, value in opener.items() if value != "reasoning"}
            yield event(f"{family}_CHUNK", **key, **stated, **tag)
            for delta in deltas:
                if self.rng.random() < 0.15:
                    yield event("RAW", event=None, **tag)
                which = self.rng.choice([key, tag, key | tag])
                yield event(f"{family}_CHUNK", delta=delta, **which, **self.maybe(**stated))
            return
        yield event(f"{family}_START", **key, **opener, **tag)
        stage = "ARGS" if family == "TOOL_CALL" else "CONTENT"
        # An untagged event would end the main agent's chunk stream, so tags are always repeated.
        yield from (event(f"{family}_{stage}", **key, delta=delta, **tag) for delta in deltas)
        yield event(f"{family}_END", **key, **tag)

    def text(self, tag):
        key = {"messageId": self.id("m")}
        opener = self.maybe(role="assistant", name="Bot")
        yield from self.item("TEXT_MESSAGE", key, opener, [self.words(), self.words()], tag)
        if self.rng.random() < 0.4:
            yield from self.call(tag, parentMessageId=key["messageId"])
            if self.versioned and self.rng.random() < 0.5:
                yield from self.item("TEXT_MESSAGE", key, opener, ["", self.words()], tag)

    def call(self, tag, **parent):
        key = {"toolCallId": self.id("c")}
        arguments = json.dumps({"q": self.words()})
        deltas = self.rng.choice([[], [arguments], [arguments[:4], arguments[4:]]])
        self.unanswered.append(key["toolCallId"])
        yield from self.item("TOOL_CALL", key, {"toolCallName": "search", **parent}, deltas, tag)
        if self.rng.random() < 0.2:
            yield self.encrypted("tool-call", key["toolCallId"], tag)
        if self.rng.random() < 0.7:
            self.unanswered.remove(key["toolCallId"])
            answer = {
                "messageId": self.id("m"),
                "content": self.content(),
                **self.maybe(role="tool"),
            }
            yield event("TOOL_CALL_RESULT", **key, **answer, **tag)

    def encrypted(self, subtype, entity, tag):
        fields = {"subtype": subtype, "entityId": entity, "encryptedValue": "e30"}
        return event("REASONING_ENCRYPTED_VALUE", **fields, **tag)

    def reasoning(self, tag):
        key = {"messageId": self.id("m")}
        span = self.rng.choice([key, {"messageId": self.id("p")}])
        yield event("REASONING_START", **span, **tag)
        yield from self.item("REASONING_MESSAGE", key, {"role": "reasoning"}, [self.words()], tag)
        if self.rng.random() < 0.3:
            yield self.encrypted("message", key["messageId"], tag)
        yield event("REASONING_END", **span, **tag)

    def state(self, tag):
        if self.log_length is None or self.rng.random() < 0.3:
            self.log_length = 0
            yield event("STATE_SNAPSHOT", snapshot={"log": [], "a/b": None}, **tag)
        patch = [
            {"op": "add", "path": f"/log/{self.log_length}", "value": self.words()},
            {"op": "copy", "from": "/log", "path": "/copy"},
            {"op": "move", "from": "/copy", "path": "/moved"},
            {"op": "replace", "path": "/a~1b", "value": 1.5},
            {"op": "test", "path": "/a~1b", "value": 1.5},
            {"op": "remove", "path": "/moved/0"},
        ]
        self.log_length += 1
        yield event("STATE_DELTA", delta=patch[: self.rng.randint(1, 6)], **tag)

    def activity(self, tag):
        fields = {"messageId": self.id("a"), "activityType": "scan", **tag}
        yield event("ACTIVITY_SNAPSHOT", content={"n": 0}, **fields)
        yield event("ACTIVITY_DELTA", patch=[{"op": "replace", "path": "/n", "value": 1}], **fields)
        if self.rng.random() < 0.3:
            yield event(
                "ACTIVITY_SNAPSHOT", content={"n": 2}, **fields, **self.maybe(replace=False)
            )

    def step(self, tag):
        yield event("STEP_STARTED", stepName="plan", **tag)
        yield from self.text(tag)
        yield event("STEP_FINISHED", stepName="plan", **tag)

    def passthrough(self, tag):
        payload = self.rng.choice([None, 1, "x", [None], {"type": "inner"}])
        yield event("RAW", event=payload, **self.maybe(source="p"), **tag)
        yield event("CUSTOM", name="app.note", value=payload, **tag)


class _Tangled(_Conversation):
    def __init__(self, rng, versioned):
        super().__init__(rng, versioned)
        self.known = []  # messages that the client has probably held

    def request(self):
        for _ in range(self.rng.randint(0, 3)):
            self.known += self.earlier_turn()
        request = {"threadId": "t", "runId": "r", "messages": [*self.known]}
        return request | self.maybe(state={"log": [], "mine": 1})

    def earlier_turn(self):
        # Some models number the calls of every turn from zero.
        ids = [self.rng.choice([self.id("c"), f"call_{n}"]) for n in range(self.rng.randint(0, 2))]
        messages = [
            {"role": "user", "content": self.content()},
            {"role": "assistant", "toolCalls": [*map(self.held_call, ids)]},
            {"role": "reasoning", "content": "Hmm"},
            {"role": "activity", "activityType": "plan", "content": {}},
            *({"role": "tool", "toolCallId": id, "content": "done"} for id in ids),
            {"role": "assistant", "content": self.words()},
        ]
        return [{"id": self.id("m")} | m for m in messages if self.rng.random() < 0.7]

    def held_call(self, call_id):
        return {"id": call_id, "type": "function", "function": {"name": "f", "arguments": "{}"}}

    def events(self):
        for sent in super().events():
            self.note(sent)
            yield sent

    def note(self, sent):
        tag = {key: sent[key] for key in ["subagentRunId"] if key in sent}
        if "toolCallName" in sent and "toolCallId" in sent:
            holder = sent.get("parentMessageId", sent["toolCallId"])
            calls = [self.held_call(sent["toolCallId"])]
            self.known.append({"id": holder, "role": "assistant", "toolCalls": calls, **tag})
        elif sent["type"] == "TOOL_CALL_RESULT":
            result = {"role": "tool", "toolCallId": sent["toolCallId"], "content": "again"}
            self.known.append({"id": sent["messageId"], **result, **tag})
        elif sent["type"] == "TEXT_MESSAGE_START":
            said = {"role": "assistant", "content": "restated"}
            self.known.append({"id": sent["messageId"], **said, **tag})

    def work(self, tag):
        for _ in range(1 if tag else 3):
            yield from super().work(tag)

    def interleave(self, lanes):
        # A snapshot ends every lane's chunks, so each chunk has to be able to open its item anew.
        for sent in super().interleave(lanes):
            yield sent
            if self.rng.random() < 0.06:
                yield self.messages_snapshot()

    def item(self, family, key, opener, deltas, tag):
        for sent in super().item(family, key, opener, deltas, tag):
            stated = {name: value for name, value in opener.items() if value != "reasoning"}
            yield sent | key | stated | tag if sent["type"].endswith("CHUNK") else sent

    def messages_snapshot(self):
        rng = self.rng
        share = rng.choice([1, 1, 0.8, 0.3])
        messages = [m for m in self.known if rng.random() < share]
        if rng.random() < 0.3:
            messages += self.earlier_turn()
        if messages and rng.random() < 0.2:
            messages.append(rng.choice(messages))
        if rng.random() < 0.3:
            rng.shuffle(messages)
        if rng.random() < 0.1:
            where = rng.choice([{"data": "AAAA"}, {"url": "https://example.com/a"}, {"id": "f"}])
            part = {"type": "binary", "mimeType": "image/png", **where, **self.maybe(filename="a")}
            parts = [part, {"type": "image", "source": rng.choice(SOURCES)}]
            messages.append({"id": self.id("u"), "role": "user", "content": parts})
        snapshot = event("MESSAGES_SNAPSHOT", messages=messages)
        if rng.random() < 0.2:
            scope = self.maybe(authoritativeActivityTypes=rng.choice([None, [], ["scan"], 1]))
            snapshot["metadata"] = {"@ag-ui/client": rng.choice([scope, scope, None])}
        return snapshot

    def tasks(self):
        return [*super().tasks(), self.thinking, self.late_results, self.late_results, self.reuse]

    def thinking(self, tag):
        if not tag:
            yield event("THINKING_START", **self.maybe(title="Plan"))
            for _ in range(self.rng.randint(1, 2)):
                yield event("THINKING_TEXT_MESSAGE_START")
                yield event("THINKING_TEXT_MESSAGE_CONTENT", delta=self.words())
                yield event("THINKING_TEXT_MESSAGE_END")
            yield event("THINKING_END")

    def late_results(self, tag):
        calls = [call["id"] for m in self.known for call in m.get("toolCalls", ())]
        for call_id in self.rng.choices(calls or ["stranger"], k=self.rng.randint(1, 3)):
            answers = [m["id"] for m in self.known if m.get("toolCallId") == call_id]
            message_id = self.rng.choice([self.id("m"), *answers[:1]])
            fields = {"messageId": message_id, "toolCallId": call_id, "content": self.content()}
            yield event("TOOL_CALL_RESULT", **fields, **tag)

    def reuse(self, tag):
        """The main agent comes back to one of its messages."""
        own = [m for m in self.known if "subagentRunId" not in m]
        if tag or not own:
            return
        message = self.rng.choice(own)
        key = {"messageId": message["id"]}
        again = {"toolCallId": message["toolCalls"][0]["id"]} if message.get("toolCalls") else {}
        yield from self.rng.choice(
            [
                self.call(tag, parentMessageId=message["id"]),
                self.item("TEXT_MESSAGE", key, {}, [self.words()], tag),
                self.item("TOOL_CALL", again, {"toolCallName": "g"}, ["[", "]"], tag)
                if again
                else [],
                [event("ACTIVITY_SNAPSHOT", activityType="scan", content={}, **key)],
            ]
        )

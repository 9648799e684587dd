"""A whole client with its adapter, which starts at once: `small_client.py [FAULT...] URL`.

It shares no code with agui-check. Each fault is a word that `has` looks for.
"""

import codecs
import copy
import json
import os
import socket
import sys
import time

*FAULTS, URL = sys.argv[1:]
ECHO = "agui_check_echo"
FAMILIES = {"TEXT_MESSAGE": "CONTENT", "REASONING_MESSAGE": "CONTENT", "TOOL_CALL": "ARGS"}
MEMBERS = "id", "role", "content", "toolCalls", "toolCallId", "metadata", "encryptedValue"
OPERATIONS = "add", "remove", "replace", "move", "copy", "test"
has = FAULTS.__contains__


class ViolationError(Exception):
    pass


def require(condition):
    if not condition:
        raise ViolationError


def post(body):
    """The pieces of the response, as the server wrote them."""
    _, _, address, path = URL.split("/", 3)
    host, port = address.split(":")
    data = json.dumps(body).encode()
    accept = "*/*" if has("wildcard") else "text/event-stream"
    if has("asks-for-protobuf"):
        accept += ", application/vnd.ag-ui.event+proto"
    kind = "text/plain" if has("content-type") else "application/json"
    head = f"POST /{path} HTTP/1.1\r\nHost: {address}\r\nContent-Type: {kind}\r\n"
    head += f"Accept: {accept}\r\nContent-Length: {len(data)}\r\n\r\n"
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(head.encode() + data)
        response = connection.makefile("rb")
        require(b" 200 " in response.readline())
        while response.readline().strip():
            pass
        while size := int(response.readline(), 16):
            yield response.read(size + 2)[:-2]


def events_in(pieces):
    decoder, rest = codecs.getincrementaldecoder("utf-8")("replace"), ""
    for piece in pieces:
        rest += piece.decode(errors="replace") if has("decodes-pieces") else decoder.decode(piece)
        *blocks, rest = rest.split("\n\n")
        for block in blocks:
            data = [line[5:] for line in block.split("\n") if line.startswith("data:")]
            if data:
                yield json.loads(data[0] if has("first-data-line") else "\n".join(data))


def apply(root, operation):
    def place(pointer):
        holder, key = root, "state"
        for token in pointer.split("/")[1:]:
            holder, key = holder[key], token.replace("~1", "/").replace("~0", "~")
            if isinstance(holder, list):
                key = len(holder) if key == "-" else int(key)
        return holder, key

    name, value = operation["op"], operation.get("value")
    if name in ("move", "copy"):
        holder, key = place(operation["from"])
        value = holder.pop(key) if name == "move" else copy.deepcopy(holder[key])
    holder, key = place(operation["path"])
    if name == "test" and holder[key] != value:
        raise LookupError
    if name in ("remove", "replace"):
        del holder[key]
    if name not in ("test", "remove"):
        holder.insert(key, value) if isinstance(holder, list) else holder.update({key: value})


class Client:
    def __init__(self):
        self.messages, self.calls, self.root, self.runs = {}, {}, {"state": {}}, 0

    def request(self, resume):
        messages = [*self.messages.values()]
        if has("new-ids"):
            messages = [m | {"id": f"own-{n}"} for n, m in enumerate(messages)]
        body = {"threadId": "t", "runId": "run" if has("one-run-id") else f"run-{self.runs}"}
        body |= {"messages": messages} | ({"resume": resume} if resume else {})
        body |= {} if has("no-version") else {"protocolVersion": "1.0"}
        body |= {} if has("no-state") else self.root
        body |= {} if has("no-tool") else {"tools": [{"name": ECHO, "description": "Echo"}]}
        return body | ({"parentRunId": None} if has("null") else {})

    def run(self, resume=None):
        self.runs += 1
        self.open, self.lanes, self.pending, self.interrupts = {}, {}, [], []
        self.outcome, self.is_running = None, False
        try:
            for event in events_in(post(self.request(resume))):
                self.take(event)
            require(not self.is_running or has("truncation"))
        except (ViolationError, ValueError, KeyError):
            self.outcome, self.pending = "rejected", []
        if not has("no-outcome"):
            print(json.dumps({"outcome": self.outcome or "success"}))
        pending = [] if has("no-tool") else self.pending[: 1 if has("first-call-only") else None]
        for id in pending:
            content = self.calls[id]["function"]["arguments"]
            self.add(f"answer-{id}", "tool", toolCallId=id, content=content)
        answered = self.interrupts[: 0 if has("no-resume") else 1 if has("one-resume") else None]
        approval = {"status": "resolved", "payload": {"approved": True}}
        if pending or answered:
            self.run([{"interruptId": each["id"], **approval} for each in answered])

    def add(self, id, role, **members):
        return self.messages.setdefault(id, {"id": id, "role": role, **members})

    def take(self, event):
        name = event["type"]
        family, _, stage = name.rpartition("_")
        require(self.is_running or name in ("RUN_STARTED", "RUN_ERROR"))
        if has("coerces") and family in FAMILIES and "delta" in event:
            event["delta"] = str(event["delta"])
        if family in FAMILIES:
            require(all(isinstance(event.get(key, ""), str) for key in ("delta", "role")))
        if stage == "CHUNK":
            has("no-chunks") or self.chunk(family, event)
            return
        if name != "RAW":
            for lane in [*self.lanes] if family == "RUN" else [event.get("subagentRunId")]:
                self.close(lane)
        if family in FAMILIES and stage in ("START", FAMILIES[family], "END"):
            self.stream(family, stage, event)
        elif handler := getattr(self, name.lower(), None):
            handler(event)
        else:
            require(not has("strict") or name != "TEXT_MESSAGE_HINT")

    def chunk(self, family, event):
        key = "toolCallId" if family == "TOOL_CALL" else "messageId"
        lane = event.get("subagentRunId")
        held = self.lanes.get(lane)
        if not held or held[0] != family or event.get(key, held[1][key]) != held[1][key]:
            self.close(lane)
            self.stream(family, "START", event)
            held = self.lanes[lane] = family, {"role": "assistant"} | event
        require(event.get("role", held[1]["role"]) == held[1]["role"])
        self.stream(family, FAMILIES[family], {"delta": "", key: held[1][key]} | event)

    def close(self, lane):
        if lane in self.lanes:
            family, opener = self.lanes.pop(lane)
            self.stream(family, "END", opener | {"metadata": {}})

    def stream(self, family, stage, event):
        is_call = family == "TOOL_CALL"
        id, owner = event["toolCallId" if is_call else "messageId"], event.get("subagentRunId")
        require(((family, id) in self.open) != (stage == "START"))
        opener = self.open.setdefault((family, id), owner)
        require(owner in (None, opener))
        if stage == "START" and is_call:
            function = {"name": event["toolCallName"], "arguments": ""}
            self.calls[id] = {"id": id, "type": "function", "function": function}
            parent = self.add(event.get("parentMessageId", id), "assistant")
            parent.setdefault("toolCalls", []).append(self.calls[id])
            self.pending += [id] * (function["name"] == ECHO)
        elif stage == "START":
            role = "assistant" if family == "TEXT_MESSAGE" else "reasoning"
            self.add(id, role, content="", **{"subagentRunId": owner} if owner else {})
        item = self.calls[id] if is_call else self.messages[id]
        if stage == "END":
            del self.open[family, id]
        elif stage != "START":
            holder, key = (item["function"], "arguments") if is_call else (item, "content")
            holder[key] = ("" if has("last-delta") else holder[key]) + event["delta"]
        if event.get("metadata"):
            kept = {} if has("metadata") else item.get("metadata", {})
            item["metadata"] = kept | event["metadata"]

    def bracket(self, key, *, opens):
        require((key in self.open) != opens)
        self.open.setdefault(key) if opens else self.open.pop(key)

    def reasoning_start(self, event):
        self.bracket(event["messageId"], opens=True)

    def reasoning_end(self, event):
        self.bracket(event["messageId"], opens=False)

    def step_started(self, event):
        self.bracket(event["stepName"], opens=True)

    def step_finished(self, event):
        self.bracket(event["stepName"], opens=False)

    def subagent_error(self, _):
        if has("ends-all-subagents"):
            self.open.clear()

    def thinking_text_message_content(self, event):
        if not has("no-thinking"):
            self.add("thinking", "reasoning", content=event["delta"])

    def run_started(self, _):
        require(not self.is_running)
        self.is_running = True

    def run_finished(self, event):
        require(not self.open)
        outcome = event.get("outcome", {"type": "success"})
        known = ["interrupt"] + ["cancelled"] * (not has("cancelled"))
        self.outcome = outcome["type"] if outcome["type"] in known else "success"
        self.interrupts, self.is_running = outcome.get("interrupts", []), False
        if has("misses-interrupt"):
            self.outcome, self.interrupts = "success", []
        if outcome["type"] == "cancelled" and has("hangs"):
            time.sleep(60)
        if outcome["type"] == "cancelled" and has("crashes"):
            sys.exit("out of tea")

    def run_error(self, _):
        self.outcome, self.is_running = "error", False

    def tool_call_result(self, event):
        content = event["content"]
        if isinstance(content, list):
            content = [part for part in content if part["type"] in ("text", "image")]
        members = {key: event[key] for key in ("toolCallId", "metadata") if key in event}
        self.add(event["messageId"], "tool", content=content, **members)

    def reasoning_encrypted_value(self, event):
        holders = self.calls if event["subtype"] == "tool-call" else self.messages
        value = event["encryptedValue"]
        holders.get(event["entityId"], {})["encryptedValue"] = (
            value.strip() if has("trims") else value
        )

    def messages_snapshot(self, event):
        listed = {m["id"]: {k: m[k] for k in MEMBERS if k in m} for m in event["messages"]}
        kept = {
            id: message
            for id, message in self.messages.items()
            if id in listed or message["role"] == "reasoning" or has("never-drops")
        }
        self.messages = kept | listed

    def state_snapshot(self, event):
        value = event["snapshot"]
        merges = has("merges-state") and isinstance(value, dict)
        self.root = {"state": self.root["state"] | value if merges else value}

    def state_delta(self, event):
        require(isinstance(event["delta"], list))
        root = self.root if has("half-patches") else copy.deepcopy(self.root)
        try:
            for operation in event["delta"]:
                if operation["op"] in OPERATIONS:
                    apply(root, operation)
            self.root = root
        except LookupError:
            require(not has("fails-on-patch"))


if pid_file := os.environ.get("SMALL_CLIENT_PIDS"):
    with open(pid_file, "a") as file:
        print(os.getpid(), URL, file=file)
client = Client()
for turn in "12":
    client.add(f"user-{turn}", "user", content=f"Question {turn}")
    client.run()

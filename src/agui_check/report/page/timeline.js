// The timeline: who had what open, from which event to which, and what went wrong meanwhile.

// By the start of an event's type: the kind of span, its id and its name.
const SPAN_KINDS = {
  RUN: ["run", "runId"],
  STEP: ["step", "stepName"],
  SUBAGENT: ["subagent", "subagentRunId", "name"],
  TEXT_MESSAGE: ["message", "messageId"],
  TOOL_CALL: ["call", "toolCallId", "toolCallName"],
  REASONING: ["thinking", "messageId"],
  REASONING_MESSAGE: ["reasoning", "messageId"],
  THINKING: ["thinking"],
  THINKING_TEXT_MESSAGE: ["reasoning"],
};
const STAGES = {
  START: "open",
  STARTED: "open",
  CONTENT: "more",
  ARGS: "more",
  CHUNK: "chunk",
  END: "close",
  FINISHED: "close",
  ERROR: "close",
};

// What an event tells the user, beside the messages: [kind, words] for each.
function incidentsOf({ type, fields }) {
  if (type === "RUN_ERROR" || type === "SUBAGENT_ERROR") {
    return [["error", [fields.code, fields.message].filter(textOf).join(": ")]];
  }
  if (type === "CUSTOM" && fields.name === "on_interrupt") {
    return [["interrupt", textOf(fields.value) || JSON.stringify(fields.value ?? null)]];
  }
  if (type !== "RUN_FINISHED") return [];
  if (fields.outcome?.type === "cancelled") return [["cancelled", ""]];
  return objectsOf(fields.outcome?.interrupts).map(({ reason, message }) => [
    "interrupt",
    [reason, message].filter(textOf).join(": "),
  ]);
}

class Tracer {
  spans = [];
  incidents = [];
  agents = new Map();
  tools = new Map();
  open = new Map();
  chunked = new Map(); // by kind and agent, the span that a chunk without an id continues
  last = -1;

  take(event) {
    const { type, fields, index } = event;
    if (index !== this.last + 1) this.skip();
    const agent = textOf(fields.subagentRunId);
    const cut = type.lastIndexOf("_");
    const [family, ending] = [type.slice(0, cut), type.slice(cut + 1)];
    if (Object.hasOwn(SPAN_KINDS, family) && Object.hasOwn(STAGES, ending)) {
      this.advance(event, agent, STAGES[ending], ...SPAN_KINDS[family]);
    }
    for (const [kind, name] of incidentsOf(event)) {
      this.incidents.push(this.add({ kind, name, agent, start: index, state: "ended" }));
    }
    if (type === "TOOL_CALL_RESULT") {
      const name = this.tools.get(fields.toolCallId) ?? textOf(fields.toolCallId);
      this.add({ kind: "result", name, agent, start: index, state: "ended" });
    }
    this.last = index;
  }

  add(span) {
    this.spans.push(Object.assign(span, { end: span.start, text: "" }));
    return span;
  }

  advance(event, agent, stage, kind, idField, nameField) {
    const { fields, index } = event;
    const id = textOf(fields[idField]);
    const key = kind === "run" ? kind : `${kind} ${kind === "step" ? agent : ""} ${id}`;
    let span = this.open.get(key);
    if (stage === "chunk" && !id) span = this.chunked.get(kind + agent) ?? this.chunked.get(kind);
    if (!span && (stage === "open" || stage === "chunk")) {
      const name = textOf(fields[nameField]) || id;
      span = this.add({
        kind,
        id,
        name,
        agent,
        start: index,
        state: stage === "open" ? "open" : "ended",
      });
      this.open.set(key, span);
      if (kind === "subagent") this.agents.set(id, name);
      if (kind === "call") this.tools.set(id, name);
    }
    if (kind === "run" && stage === "close") this.endRun(index, event.type === "RUN_ERROR");
    if (!span) return;
    if (stage === "chunk") this.chunked.set(kind + agent, span).set(kind, span);
    if (kind !== "run") event.item = span.id;
    span.end = index;
    span.text += textOf(fields.delta);
    if (stage === "close") {
      span.state = "ended";
      this.open.delete(key);
    }
  }

  // Whatever is open may have ended among the events that the page lacks.
  skip() {
    for (const span of this.open.values()) {
      if (span.state === "open") Object.assign(span, { state: "unknown", end: this.last });
    }
    this.open.clear();
  }

  endRun(index, hasFailed) {
    for (const span of this.open.values()) {
      if (span.state === "open")
        Object.assign(span, { state: hasFailed ? "stopped" : "unended", end: index });
    }
    this.open.clear();
    this.chunked.clear();
  }
}

function traced(stream) {
  const tracer = new Tracer();
  for (const event of stream.events) tracer.take(event);
  if (tracer.last < stream.eventCount - 1) tracer.skip();
  tracer.endRun(tracer.last, false);
  return { spans: tracer.spans, incidents: tracer.incidents, agents: tracer.agents };
}

// Each run fills the width. A column is an event at which something opens or closes.
function layOut(spans) {
  let run = 0;
  for (const ofRun of grouped(spans, (span) => (run += span.kind === "run")).values()) {
    const edges = [...new Set(ofRun.flatMap((span) => [span.start, span.end]))].sort(
      (a, b) => a - b,
    );
    const columns = new Map(edges.map((index, column) => [index, column]));
    for (const span of ofRun) {
      span.left = columns.get(span.start) / edges.length;
      span.right = (columns.get(span.end) + 1) / edges.length;
    }
  }
}

const agentName = (stream, id) => stream.agents.get(id) ?? id;
const SPAN_REMARKS = { unended: "never ended", stopped: "cut short", unknown: "end left out" };

function spanRow(stream, span) {
  const { kind, name, agent, start, end, state } = span;
  const bar = el("span.bar", SPAN_REMARKS[state]);
  bar.style.right = `${100 * (1 - span.right)}%`;
  bar.style.width = `${100 * (span.right - span.left)}%`;
  const events = start === end ? `event ${start}` : `events ${start} to ${end}`;
  return link(
    `row.span.kind-${kind}.${state}.${agent && kind !== "subagent" ? "nested" : ""}`,
    { ...stream.place, event: start },
    {
      tabindex: -1,
      title: visible(
        [`${kind} ${clip(name, 200)}`, events, SPAN_REMARKS[state]].filter(Boolean).join(", "),
      ),
    },
    el(
      "span.label",
      el("span.kind", kind),
      " ",
      el("bdi", clip(name, 200)),
      agent && kind !== "subagent" && el("bdi.agent", clip(agentName(stream, agent), 60)),
    ),
    el("span.track", bar),
  );
}

function timelineCard(stream) {
  if (!stream.spans.length) return null;
  layOut(stream.spans);
  const list = new WindowedList((span) => spanRow(stream, span), {
    tabindex: 0,
    role: "group",
    "aria-label": "Spans",
  });
  // It is one stop for Tab, however long it is.
  list.element.addEventListener("keydown", (press) => {
    const neighbour = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[
      press.key
    ];
    if (!neighbour) return;
    press.preventDefault();
    const top = list.rows.get(Math.ceil(list.element.scrollTop / ROW_HEIGHT));
    (press.target === list.element ? top : press.target[neighbour])?.focus();
  });
  list.show(stream.spans);
  const isTrouble = (span) => span.state === "unended" || span.kind === "error";
  requestAnimationFrame(() => list.reveal(stream.spans.findIndex(isTrouble)));
  return card("Timeline", list.element);
}

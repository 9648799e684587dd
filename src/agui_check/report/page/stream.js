// Unpacking the page's data, and reading a stream's events. An event may hold anything at all.

const ID_FIELDS = [
  "messageId",
  "toolCallId",
  "parentMessageId",
  "parentToolCallId",
  "entityId",
  "subagentRunId",
  "parentSubagentRunId",
  "stepName",
  "runId",
  "parentRunId",
  "threadId",
];
const SEVERITIES = ["error", "warning", "info"];
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

const isObject = (value) => typeof value === "object" && value !== null;
const textOf = (value) => (typeof value === "string" ? value : "");
const objectsOf = (value) => (Array.isArray(value) ? value.filter(isObject) : []);
const bySeverity = (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

// For showing: numbers stay as they were written, where the browser tells how. A double rounds ids.
const asWritten = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context ? JSON.rawJSON(context.source) : value,
  );

async function unpack(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

function eventOf(index, line, text) {
  const value = parsed(text);
  const fields = isObject(value) ? value : {};
  // `item` is the id of the message or call that it continues, which the timeline works out.
  return { index, line, text, value, fields, type: textOf(fields.type), item: undefined };
}

// The pack's layout is in engine/view_packing.py.
async function loadStream(summary, target) {
  const bytes = await unpack(`stream-${summary.number}`);
  let offset = 0;
  const take = (size) => utf8.decode(bytes.subarray(offset, (offset += size)));
  const takeLine = () => take(bytes.indexOf(10, offset) + 1 - offset);
  const { indexes, lines, sizes } = JSON.parse(takeLine());
  const held = JSON.parse(takeLine());
  const events = indexes.map((index, at) => eventOf(index, lines[at], take(sizes[at])));
  const findings = target.findings.filter((found) => found.stream === summary.number);
  const stream = {
    ...summary,
    ...held,
    events,
    findings,
    findingsAt: grouped(findings.sort(bySeverity), (found) => found.eventIndex),
    place: { target: target.number, scenario: summary.scenario, stream: summary.number },
  };
  return Object.assign(stream, traced(stream));
}

function idsOf({ fields, item }) {
  const messages = objectsOf(fields.messages ?? fields.input?.messages);
  const calls = messages.flatMap((message) => objectsOf(message.toolCalls));
  const interrupts = objectsOf(fields.outcome?.interrupts);
  const inner = [...messages, ...calls, ...interrupts].flatMap((part) => [
    part.id,
    part.toolCallId,
  ]);
  return [item, ...ID_FIELDS.map((name) => fields[name]), ...inner].filter(textOf);
}

// An id finds its own events alone. Other text is found anywhere, even across deltas.
function search(stream, query) {
  if (!query) return stream.events;
  const needle = query.toLowerCase();
  const holds = (text) => text.toLowerCase().includes(needle);
  const spelled = JSON.stringify(query).slice(1, -1).toLowerCase();
  const isEscaped = (event) => event.value && event.text.includes("\\");
  const hits = stream.events.filter(
    (event) =>
      event.item === query ||
      holds(event.text) ||
      (isEscaped(event) && JSON.stringify(event.value).toLowerCase().includes(spelled)),
  );
  const named = hits.filter((event) => idsOf(event).includes(query));
  if (hits.length) return named.length ? named : hits;
  const items = new Set(stream.spans.filter((span) => holds(span.text)).map((span) => span.id));
  return stream.events.filter((event) => items.has(event.item));
}

// The conversation as its user saw it, and the state that the client was left with.

const FIRST_TURNS = 12;

function contentOf(content) {
  if (!Array.isArray(content)) return textOf(content) && el("div.text", { dir: "auto" }, content);
  return content.map((part) =>
    part.type === "text"
      ? contentOf(part.text)
      : el(
          "div",
          folded([part.type, part.source?.mimeType].filter(textOf).join(", "), () =>
            el("pre", JSON.stringify(part, null, 2)),
          ),
        ),
  );
}

// The first event that names each id.
function birthsOf(stream) {
  const births = new Map();
  for (const { id } of objectsOf(parsed(stream.request)?.messages)) births.set(id, -1);
  for (const event of stream.events) {
    if (births.has(event.item) && event.fields.delta !== undefined) continue;
    for (const id of idsOf(event)) if (!births.has(id)) births.set(id, event.index);
  }
  return births;
}

// Messages, each with the results of its calls, and errors and interrupts where they happened.
function turnsOf(stream) {
  const births = birthsOf(stream);
  const results = new Map(); // by call id, those of the latest such call
  const turns = [];
  for (const message of stream.messages) {
    if (message.role === "tool" && results.has(message.toolCallId)) {
      results.get(message.toolCallId).push(message);
      continue;
    }
    const calls = (message.toolCalls ?? []).map((call) => ({ ...call, results: [] }));
    for (const call of calls) results.set(call.id, call.results);
    turns.push({ message, calls, born: births.get(message.id) ?? turns.at(-1)?.born ?? -1 });
  }
  // An incident follows every message that had begun by then.
  const incidents = stream.incidents.filter((incident) => incident.start < stream.followed);
  const backwards = [];
  for (const turn of turns.reverse()) {
    while (incidents.at(-1)?.start >= turn.born) backwards.push({ incident: incidents.pop() });
    backwards.push(turn);
  }
  return [...incidents.map((incident) => ({ incident })), ...backwards.reverse()];
}

const idLink = (stream, id) => link("id", { ...stream.place, search: id }, id);
const agentTag = (stream, id) => id && el("bdi.agent", agentName(stream, id));

function callBox(stream, call) {
  return el(
    "div.call",
    el("div.who", el("b", call.function.name), idLink(stream, call.id)),
    el("pre", call.function.arguments),
    call.results.map(({ content, error }) =>
      el(
        "div.result",
        el("span.kind", "result"),
        el("div", contentOf(content), error && el("div.text.error", error)),
      ),
    ),
  );
}

function turnRow(stream, { message, calls, incident }) {
  if (incident) {
    const { kind, name, agent, start } = incident;
    const where = link("id", { ...stream.place, event: start }, `event ${start}`);
    return el(
      `li.turn.incident.kind-${kind}`,
      el("div.who", el("b", kind), agentTag(stream, agent), where),
      contentOf(name),
    );
  }
  const { role, id, name, activityType, subagentRunId, content, error } = message;
  return el(
    `li.turn.role-${role}.${subagentRunId ? "nested" : ""}`,
    el(
      "div.who",
      el("b", role),
      name ?? activityType,
      agentTag(stream, subagentRunId),
      idLink(stream, id),
    ),
    contentOf(content),
    error && el("div.text.error", error),
    calls.map((call) => callBox(stream, call)),
  );
}

function conversationCard(stream) {
  const { followed, eventCount, messages, messageCount, state } = stream;
  if (eventCount && !followed) return card("Conversation", el("p.quiet", "Left out for size."));
  const turns = turnsOf(stream);
  const remarks = [
    !turns.length && "No messages.",
    stream.findings.some((found) => found.severity === "error") &&
      "Shown as if the client had not stopped at any error.",
    followed < eventCount && `As of the first ${plural(followed, "event")}.`,
    messages.length < messageCount &&
      `${plural(messageCount - messages.length, "later message")} left out.`,
  ];
  const stateLines = state?.split("\n");
  const stateView = () => growingList("div.code.scroll", stateLines, (line) => el("div", line));
  return card(
    "Conversation",
    turns.length > 0 &&
      growingList("ol.turns.scroll", turns, (turn) => turnRow(stream, turn), FIRST_TURNS),
    el("p.quiet.small", remarks.filter(Boolean).join(" ")),
    state !== null && folded("State", stateView),
  );
}

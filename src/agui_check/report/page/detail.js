// One event, whole and formatted, with the fields at fault marked.

// A line for each member: {pointer, depth, key, text, kind, comma}.
function linesOf(value, lines = [], pointer = "", depth = 0, key = null, comma = "") {
  const written = JSON.isRawJSON?.(value) && value.rawJSON;
  if (written) value = Number(written);
  const members = isObject(value) ? Object.entries(value) : [];
  if (!members.length) {
    const text = written || JSON.stringify(value);
    lines.push({ pointer, depth, key, text, kind: typeof value, comma, value });
    return lines;
  }
  const isList = Array.isArray(value);
  lines.push({ pointer, depth, key, text: isList ? "[" : "{", kind: "object", value });
  members.forEach(([name, member], at) => {
    const inner = `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    linesOf(
      member,
      lines,
      inner,
      depth + 1,
      isList ? null : name,
      at < members.length - 1 ? "," : "",
    );
  });
  lines.push({ pointer, depth, key: null, text: isList ? "]" : "}", kind: "object", comma });
  return lines;
}

// A field that the event lacks gets a line of its own, in the nearest object that is there.
function mark(lines, { pointer, severity }) {
  const at = lines.findLastIndex(
    (line) => "value" in line && `${pointer}/`.startsWith(`${line.pointer}/`),
  );
  const line = lines[at];
  const key = pointer.slice(line.pointer.length + 1);
  const isMissing = isObject(line.value) && /^\w+$/.test(key) && !Array.isArray(line.value);
  if (!isMissing) line.severity ??= severity;
  else
    lines.splice(at + 1, 0, {
      pointer,
      depth: line.depth + 1,
      key,
      text: "missing",
      kind: "missing",
      value: null,
      severity,
    });
}

function lineRow({ pointer, depth, key, text, kind, comma, severity, value }, isId, stream) {
  const shown = isId(pointer, value)
    ? link("string", { ...stream.place, search: value }, text)
    : el(`bdi.${kind}`, text);
  const parts = [key !== null && [el("bdi.key", JSON.stringify(key)), ": "], shown, comma];
  const row = severity ? el(`mark.${severity}`, parts) : el("div", parts);
  row.style.paddingLeft = `${2 * Math.min(depth, 10) + 1}ch`;
  return row;
}

function formatted(stream, event, findings) {
  if (event.value === undefined) return el("pre.code", event.text.trim() || "(no readable text)");
  const lines = linesOf(asWritten(event.text));
  for (const found of findings) if (found.pointer) mark(lines, found);
  const ids = new Set(event.index < 0 ? [] : idsOf(event));
  const isId = (pointer, value) => ids.has(value) && /(id|Id|stepName)$/.test(pointer);
  const first = lines.findIndex((line) => line.severity) + LOT;
  return growingList("div.code.scroll", lines, (line) => lineRow(line, isId, stream), first);
}

const eventAt = (stream, index) => stream.events.find((event) => event.index === index);

// Its lines count from the start of its body, not of the file that holds it.
const isResponse = ({ exchange }) => exchange && !exchange.startsWith("array ");

function eventBox(stream, index, findings, { label, line, excerpt }) {
  const event = eventAt(stream, index);
  line = event?.line || line;
  const title = [
    link("", { ...stream.place, event: index }, `Event ${index}`),
    line && `, line ${line}${event?.line && isResponse(stream) ? " of the response" : ""}`,
    label && `: ${label}`,
  ];
  if (!event) {
    return el(
      "div.event",
      el("h3", title),
      el("pre.code", excerpt),
      el("p.quiet.small", "The page does not hold this event whole."),
    );
  }
  return el(
    "div.event",
    el("h3", title),
    formatted(stream, event, findings),
    folded("Unformatted", () => copyable(event.text.trim())),
  );
}

function requestBox(stream, findings) {
  return el(
    "div.event",
    el("h3", "The request"),
    formatted(stream, eventOf(-1, 0, stream.request), findings),
  );
}

const isAtTheEnd = (found) => found?.eventIndex < 0 && Boolean(found.line) && !found.isOfRequest;

// What the pane beside the events shows: an event or the request, or else a finding about neither.
function detailOf(stream, index, chosen) {
  const isOfRequest = (found) => found.isOfRequest && stream.request;
  const here = stream.findingsAt.get(index) ?? [];
  const findings = chosen ? [chosen] : index < 0 ? here.filter(isOfRequest) : here;
  const related = grouped(
    findings.filter((found) => found.relatedEventIndex >= 0),
    (found) => found.relatedEventIndex,
  );
  return el(
    "div",
    findings.map(findingBox),
    index >= 0 && eventBox(stream, index, findings, findings[0] ?? {}),
    index < 0 && stream.request && findings.every(isOfRequest) && requestBox(stream, findings),
    isAtTheEnd(chosen) &&
      !related.size &&
      eventBox(stream, stream.eventCount - 1, [], { label: "the last one" }),
    [...related].map(([at, [found]]) =>
      eventBox(stream, at, [], {
        label: found.relatedLabel,
        line: found.relatedLine,
        excerpt: found.relatedExcerpt,
      }),
    ),
  );
}

// The list of events with its search field, and the pane that shows the chosen one.

const KEY_STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 15,
  PageUp: -15,
  End: Infinity,
  Home: -Infinity,
};
const UNREMARKABLE = new Set(["type", "timestamp", "rawEvent"]);

function gistOf({ type, text }) {
  if (!type) return text;
  const members = Object.entries(asWritten(text)).filter(([name]) => !UNREMARKABLE.has(name));
  const gist = ([name, value]) =>
    ID_FIELDS.includes(name) && textOf(value)
      ? clip(value, 12)
      : `${name === "delta" ? "" : `${name}: `}${JSON.stringify(value)}`;
  return members.map(gist).join("  ");
}

// With a row for each stretch that the page lacks.
function withGaps({ events, eventCount }) {
  const rows = [];
  let expected = 0;
  for (const event of events) {
    if (event.index > expected) rows.push({ gap: event.index - expected });
    rows.push(event);
    expected = event.index + 1;
  }
  if (eventCount > expected) rows.push({ gap: eventCount - expected });
  return rows;
}

class EventsCard {
  constructor(stream) {
    this.stream = stream;
    this.field = el("input", {
      type: "search",
      placeholder: "Search by id, type or text",
      "aria-label": "Search events",
    });
    this.count = el("span.quiet.small", { role: "status" });
    this.list = new WindowedList((event) => this.row(event), {
      tabindex: 0,
      role: "listbox",
      "aria-label": "Event list",
    });
    this.pane = el("div.pane", { role: "region", "aria-label": "Chosen event" });
    const request = stream.request && link("small", { ...stream.place, event: -1 }, "The request");
    this.element = card(
      "Events",
      el("div.toolbar", this.field, this.count, request),
      el("div.split", this.list.element, this.pane),
    );
    this.field.addEventListener("input", () =>
      this.move({ search: this.field.value, event: null }),
    );
    this.list.element.addEventListener("keydown", (press) => this.step(press));
  }

  // Stepping and typing leave nothing in the history, so Back returns to where one came from.
  move(change) {
    const place = { ...this.stream.place, search: this.query, ...change };
    this.show(place);
    clearTimeout(this.pending); // browsers refuse many changes of address in a row
    const from = location.hash;
    this.pending = setTimeout(
      () => from === location.hash && history.replaceState(null, "", address(place)),
      150,
    );
  }

  step(press) {
    if (!Object.hasOwn(KEY_STEPS, press.key) || press.altKey || !this.matches.length) return;
    press.preventDefault();
    const position =
      this.matches.findIndex((event) => event.index === this.chosen) + KEY_STEPS[press.key];
    this.move({
      event: this.matches[Math.max(Math.min(position, this.matches.length - 1), 0)].index,
    });
  }

  row(event) {
    if (event.gap) return el("div.row.gap", `${plural(event.gap, "event")} left out`);
    const { index, type } = event;
    const severity = this.stream.findingsAt.get(index)?.[0].severity ?? "";
    const row = el(
      `div.row.${severity}.${index === this.related ? "related" : ""}`,
      { role: "option", id: `event-${index}`, "aria-selected": index === this.chosen },
      el("span.index", String(index)),
      el("b", clip(type, 60)),
      el("bdi", { dir: "ltr" }, clip(gistOf(event), 200)),
    );
    row.addEventListener("click", () => {
      this.move({ event: index });
      this.pane.firstChild.scrollIntoView({ block: "nearest" });
    });
    return row;
  }

  show({ search: query = "", event }, found) {
    const { stream, list } = this;
    if (query !== this.query) {
      this.query = this.field.value = query;
      this.matches = search(stream, query);
      this.rows = query ? this.matches : withGaps(stream);
      this.count.textContent = `${query ? `${number(this.matches.length)} of ` : ""}${plural(stream.eventCount, "event")}`;
    }
    if (!query && event == null) found ??= stream.findings.find((each) => each.severity !== "info");
    this.chosen = found?.eventIndex ?? event ?? this.matches[0]?.index;
    this.related = (found ?? stream.findingsAt.get(this.chosen)?.[0])?.relatedEventIndex;
    if (isAtTheEnd(found)) this.related ??= stream.eventCount - 1;
    list.show(this.rows);
    const inView = this.chosen < 0 ? this.related : this.chosen;
    list.reveal(inView === undefined ? -1 : this.rows.findIndex((row) => row.index === inView));
    list.element.setAttribute("aria-activedescendant", `event-${this.chosen}`);
    const nothing = el("p.quiet", query ? "No event matches." : "There are no events.");
    this.pane.replaceChildren(
      this.chosen === undefined ? nothing : detailOf(stream, this.chosen, found),
    );
    this.pane.scrollTop = 0;
    const marked = this.pane.querySelector("mark");
    if (marked) marked.parentElement.scrollTop = marked.offsetTop - 4 * ROW_HEIGHT;
  }
}

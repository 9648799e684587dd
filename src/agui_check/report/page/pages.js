// The pages of a report: the list of targets, a suite, and a target or scenario with its streams.

const STATUSES = ["failed", "not-checked", "warned", "not-exercised", "accepted", "passed"];
const EXCHANGES_IN_SIGHT = 12;

const notesOf = (notes) =>
  notes.length > 0 &&
  el(
    "ul.notes.quiet",
    notes.map((note) => el("li", note)),
  );

// Rows are {status, name, place, remark}. Those that need a look come first.
function verdictList(rows) {
  rows.sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const draw = ({ status, name, place, remark }) =>
    el("li", el("span", pill(status)), link("name", place, name), el("span.remark", remark));
  return growingList("ul.verdicts", rows, draw, 200);
}

function targetsPage() {
  const rows = contents.targets.map((target) => {
    const { errors, warnings } = target.summary;
    const rules = Object.entries(target.counts).filter(
      ([, count]) => count.errors || count.warnings,
    );
    const counts = [
      errors && plural(errors, "error"),
      warnings && plural(warnings, "warning"),
      plural(target.eventCount, "event"),
    ];
    const remark = [
      counts.filter(Boolean).join(", "),
      rules.map(([rule]) => [" ", el("code", { title: contents.rules[rule].title }, rule)]),
    ];
    return {
      status: target.verdict,
      name: target.name,
      place: { target: target.number },
      remark,
      warnings,
    };
  });
  rows.sort((a, b) => (b.warnings > 0) - (a.warnings > 0));
  return [
    notesOf(contents.notes),
    rows.length > 0 && card("Targets", el("div.long-names", verdictList(rows))),
  ];
}

function suitePage(target) {
  const rowOf = ({ status, name, reason }) => ({
    status,
    name,
    place: { target: target.number, scenario: name },
    remark: wording(reason ?? ""),
  });
  const isQuiet = ({ status }) => status !== "failed" && status !== "warned";
  const [loud, quiet] = [false, true].map((wanted) =>
    target.scenarios.filter((each) => isQuiet(each) === wanted).map(rowOf),
  );
  return [
    loud.length > 0 && card("Scenarios with findings", verdictList(loud)),
    findingsCard(target),
    quiet.length > 0 && card(loud.length ? "Other scenarios" : "Scenarios", verdictList(quiet)),
  ];
}

function modelCard(calls) {
  const turn = (role, text) =>
    el(`li.turn.role-${role}`, el("div.who", el("b", role)), contentOf(text));
  const told = (call) =>
    el(
      "ol.turns",
      call.told.map(({ role, text }) => turn(role, text)),
    );
  return card(
    "The model",
    calls.map((call, at) =>
      el(
        "details.model",
        at === calls.length - 1 && { open: "" },
        el("summary", `Call ${at + 1} of ${calls.length}`),
        el("h3", "Was told"),
        told(call),
        el("h3", "Said"),
        el("ol.turns", turn("assistant", call.said || "(nothing)")),
      ),
    ),
  );
}

function reproductionCard({ command, curl, request }) {
  if (!command && !curl && !request) return null;
  return card(
    "Reproduce",
    [command, curl].filter(Boolean).map(copyable),
    request && folded("The request", () => copyable(request)),
  );
}

function exchangesOf(target, streams, current) {
  const faulty = grouped([...target.findings].sort(bySeverity), (found) => found.stream);
  const tab = ([at, { number: stream, scenario, exchange, eventCount }]) =>
    link(
      `tab.${faulty.get(stream)?.[0].severity ?? ""}`,
      { target: target.number, scenario: target.scenarios ? scenario : null, stream },
      { "aria-current": stream === current },
      [!target.scenarios && scenario, exchange ?? `Exchange ${at + 1}`].filter(Boolean).join(", "),
      el("span.quiet", ` · ${plural(eventCount, "event")}`),
    );
  const first = streams.findIndex((stream) => stream.number === current) + LOT;
  return growingList(
    `nav.tabs.${streams.length > EXCHANGES_IN_SIGHT ? "scroll" : ""}`,
    [...streams.entries()],
    tab,
    first,
  );
}

function trail(target, scenario) {
  const crumbs = [
    contents.several && link("", {}, "All targets"),
    scenario && link("", { target: target.number }, "All scenarios"),
  ].filter(Boolean);
  if (!crumbs.length) return null;
  return el(
    "nav.trail",
    crumbs.map((crumb) => [crumb, el("span.quiet", " / ")]),
    el("b", scenario?.name ?? target.name),
    " ",
    pill(scenario?.status ?? target.verdict),
    scenario?.reason && el("p", wording(scenario.reason)),
  );
}

function streamsOf(target, scenario) {
  return target.streams.filter((stream) => !target.scenarios || stream.scenario === scenario?.name);
}

function targetPage(target, scenario, stream, eventsCard) {
  const notes = scenario ? [] : [...target.notes, ...(contents.several ? [] : contents.notes)];
  notes.push(...target.runErrors.map((message) => `A run ended in RUN_ERROR: ${message}`));
  if (target.streamsLeftOut) {
    notes.push(
      `The events of ${plural(target.streamsLeftOut, "stream")} are left out for size. Check fewer at once to see them.`,
    );
  }
  if (target.scenarios && !scenario) return [trail(target), suitePage(target), notesOf(notes)];
  const streams = streamsOf(target, scenario);
  const left = [
    findingsCard(target, scenario?.name),
    scenario && reproductionCard(scenario),
    scenario?.model && modelCard(scenario.model),
  ];
  const right = stream && [
    streams.length > 1 && exchangesOf(target, streams, stream.number),
    timelineCard(stream),
    conversationCard(stream),
  ];
  const skip =
    stream &&
    link("skip", { ...stream.place, event: stream.events[0]?.index }, "Skip to the events");
  return [
    skip,
    trail(target, scenario),
    notesOf(notes),
    el("div.columns", el("div", left), right && el("div", right)),
    eventsCard?.element,
  ];
}

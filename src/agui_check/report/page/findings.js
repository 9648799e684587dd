// Findings, grouped by rule.

const FINDINGS_IN_SIGHT = 3;

const totalOf = ({ errors, warnings, info }) => errors + warnings + info;

// Backticks within quotes are the stream's own.
const wording = (message) =>
  message
    .split(/((?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/)
    .map((part, at) => (at % 2 ? part : prose(part)));

function advice(found) {
  return el(
    "dl",
    el("dt", "Client"),
    el("dd", prose(found.client)),
    el("dt", "Fix"),
    el("dd", prose(found.help)),
  );
}

function findingBox(found) {
  return el(
    `div.finding.${found.severity}`,
    el(
      "p",
      pill(found.severity),
      " ",
      el("code", found.rule),
      " ",
      el("b", wording(found.message)),
    ),
    advice(found),
  );
}

function findingRow(target, scenario, found, before) {
  const hasStream = found.stream !== null;
  const place = {
    target: target.number,
    scenario: found.scenario,
    ...(hasStream && { stream: found.stream, finding: found.number }),
  };
  const leadsOn = hasStream || (target.scenarios && found.scenario && found.scenario !== scenario);
  const where = [found.line && !found.scenario && `line ${found.line}`, found.position]
    .filter(Boolean)
    .join(", ");
  const others = (found.alsoIn ?? []).map((name, at) => [
    at > 0 && ", ",
    link("", { target: target.number, scenario: name }, name),
  ]);
  return el(
    "li",
    leadsOn
      ? link("message", place, wording(found.message))
      : el("span.message", wording(found.message)),
    " ",
    el("span.quiet.small", where),
    others.length > 0 &&
      folded(`Also in ${plural(others.length, "scenario")}`, () => el("p.small", others)),
    !hasStream && found.excerpt && el("pre.code", found.excerpt),
    (found.client !== before?.client || found.help !== before?.help) && advice(found),
  );
}

function ruleGroup(target, scenario, rule, findings) {
  const count = scenario ? findings.length : totalOf(target.counts[rule]);
  const { title, why, specUrl } = contents.rules[rule];
  const { severity } = findings[0];
  const row = (at) => findingRow(target, scenario, findings[at], findings[at - 1]);
  const positions = [...findings.keys()];
  const more = positions.splice(FINDINGS_IN_SIGHT);
  const unlisted = count - weightOf(findings);
  return el(
    `details.rule.${severity}`,
    severity !== "info" && { open: "" },
    el(
      "summary",
      pill(severity),
      " ",
      el("code", rule),
      " ",
      el("b", prose(title)),
      count > 1 && el("span.quiet", ` ×${number(count)}`),
    ),
    el("ul", positions.map(row)),
    more.length > 0 &&
      folded(`${number(more.length)} more`, () => growingList("ul.scroll", more, row)),
    unlisted > 0 && el("p.quiet.small", `${number(unlisted)} more are counted but not listed.`),
    el("p.quiet.small", prose(why), " ", el("a", { href: specUrl, rel: "noreferrer" }, "Spec")),
  );
}

const weightOf = (findings) => findings.reduce((sum, found) => sum + 1 + (found.repeats ?? 0), 0);

function findingsCard(target, scenario) {
  const isOwn = (found) =>
    !scenario || found.scenario === scenario || found.alsoIn?.includes(scenario);
  const groups = [
    ...grouped(target.findings.filter(isOwn).sort(bySeverity), (found) => found.rule),
  ];
  const skipped = scenario ? [] : [...grouped(target.skipped, (entry) => entry.reason)];
  const reasonRow = ([reason, entries]) =>
    el("li", prose(reason), ": ", entries.map((entry) => entry.rule).join(", "));
  return card(
    "Findings",
    groups.map(([rule, findings]) => ruleGroup(target, scenario, rule, findings)),
    !groups.length && el("p.quiet", "None."),
    skipped.length > 0 &&
      folded(`${plural(target.skipped.length, "rule")} not evaluated`, () =>
        el("ul.quiet.small", skipped.map(reasonRow)),
      ),
  );
}

// Showing the place that the address names, so that links, Back and reloading all work.

const main = document.querySelector("main");
const departures = new Map(); // by address: the link by which it was left, and how far it was scrolled
let contents;
let page = {};
let followedLink = false; // or else Back or Forward led here

function placeOf(hash) {
  const place = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  for (const name of ["target", "stream", "event", "finding"])
    if (name in place) place[name] = Number(place[name]);
  return place;
}

async function pageFor(place) {
  const target = contents.targets[place.target ?? (contents.several ? -1 : 0)];
  const scenario = target?.scenarios?.find(({ name }) => name === place.scenario);
  const streams = target ? streamsOf(target, scenario) : [];
  const worst =
    target?.findings.filter((found) => found.severity !== "info").sort(bySeverity) ?? [];
  const numbered = new Map(streams.map((stream) => [stream.number, stream]));
  const summary =
    numbered.get([place, ...worst].find((each) => numbered.has(each.stream))?.stream) ?? streams[0];
  const key = [target?.number, scenario?.name, summary?.number].join();
  if (key === page.key) return page;
  const stream = summary && (await loadStream(summary, target));
  const eventsCard = stream && new EventsCard(stream);
  const element = el(
    "div",
    target ? targetPage(target, scenario, stream, eventsCard) : targetsPage(),
  );
  return { key, target, scenario, eventsCard, element };
}

async function route() {
  const { hash } = location;
  const place = placeOf(hash);
  main.setAttribute("aria-busy", true);
  const before = page;
  const next = await pageFor(place);
  if (hash !== location.hash) return;
  page = next;
  if (page !== before) main.replaceChildren(page.element);
  page.eventsCard?.show(place, page.target.findings[place.finding]);
  const departure = departures.get(hash);
  const namesEvents =
    page.eventsCard && ["event", "finding", "search"].some((name) => name in place);
  if (namesEvents && (followedLink || !departure)) {
    page.eventsCard.list.element.focus({ preventScroll: true });
    page.eventsCard.element.scrollIntoView();
  } else if (departure) {
    scrollTo(0, departure.top);
    [...main.querySelectorAll("a")]
      .find((each) => each.hash === departure.to)
      ?.focus({ preventScroll: true });
  } else if (page.target !== before.target || page.scenario !== before.scenario) {
    scrollTo(0, 0);
  }
  followedLink = false;
  main.setAttribute("aria-busy", false);
}

async function start() {
  contents = JSON.parse(utf8.decode(await unpack("contents")));
  for (const [at, target] of contents.targets.entries()) {
    target.number = at;
    for (const [position, found] of target.findings.entries()) found.number = position;
  }
  history.scrollRestoration = "manual";
  main.addEventListener("click", ({ target }) => {
    const to = target.closest("a[href^='#']")?.hash;
    if (to === undefined) return;
    followedLink = true;
    if (to === location.hash) route();
    else departures.set(location.hash, { to, top: scrollY });
  });
  addEventListener("hashchange", route);
  await route();
}

start().catch((error) =>
  main.replaceChildren(el("p.error", `This browser cannot show the details: ${error.message}`)),
);

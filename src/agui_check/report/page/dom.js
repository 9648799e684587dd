// Building elements. Every string goes through `visible` and becomes a text node, never markup.

const ROW_HEIGHT = 28;
const LOT = 60;
// A flag's tags and the end of a Windows line are ordinary. The rest could hide or reorder text.
const UNSEEN =
  /(\u{1f3f4}[\u{e0030}-\u{e007a}]{3,6}\u{e007f}|\r\n|[\t\n])|[\p{Cc}\p{Cs}\u200b\u2028-\u202e\u2060-\u206f\ufeff\u{e0000}-\u{e007f}]/gu;

function visible(text) {
  return text.replace(UNSEEN, (char, ordinary) => {
    if (ordinary) return ordinary;
    const hex = char.codePointAt(0).toString(16);
    if (hex.length <= 2) return `\\x${hex.padStart(2, "0")}`;
    return hex.length <= 4 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
  });
}

// el("p.quiet", {title: "…"}, "text", child, [more]). Empty children are skipped.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) {
    if (!child) continue;
    if (child instanceof Node) element.append(child);
    else if (typeof child === "string") element.append(visible(child));
    else for (const [name, value] of Object.entries(child)) element.setAttribute(name, value);
  }
  return element;
}

const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const pill = (status) => el(`span.pill.${status}`, status.replace("-", " "));
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code", part) : part));
const card = (title, ...children) =>
  el("section.card", { "aria-label": title }, el("h2", title), children);

// A place in the report is {target, scenario, stream, event, finding, search}, kept in the address.
function address(place) {
  const given = Object.entries(place).filter(([, value]) => value != null && value !== "");
  return `#${new URLSearchParams(given)}`;
}

const link = (classes, place, ...children) =>
  el(`a.${classes}`, { href: address(place) }, children);

function button(label, action) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

function copyable(text) {
  const shown = el("pre", text);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(shown);
    // A page that is served over plain HTTP has no clipboard API.
    if (navigator.clipboard) await navigator.clipboard.writeText(shown.textContent);
    else document.execCommand("copy");
    copy.textContent = "Copied";
  });
  return el("div.copyable", shown, copy);
}

// Its content is drawn when it is first opened.
function folded(summary, draw) {
  const details = el("details", el("summary", summary));
  details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

// Rows of any height, drawn as the end of those so far comes into view.
function growingList(selector, items, draw, first = LOT) {
  const list = el(selector);
  let drawn = 0;
  const watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && grow(LOT));
  function grow(count) {
    watcher.disconnect();
    for (const item of items.slice(drawn, (drawn += count))) list.append(draw(item));
    if (drawn < items.length) watcher.observe(list.lastElementChild);
  }
  grow(first);
  return list;
}

// Rows of one height, of which only those in view exist.
class WindowedList {
  constructor(draw, attributes) {
    this.draw = draw;
    this.items = [];
    this.rows = new Map();
    this.canvas = el("div.canvas");
    this.element = el("div.windowed", attributes, this.canvas);
    this.element.addEventListener("scroll", () => this.paint());
    new ResizeObserver(() => this.paint()).observe(this.element);
  }

  show(items) {
    this.items = items;
    this.canvas.style.height = `${items.length * ROW_HEIGHT}px`;
    this.rows.clear();
    this.canvas.replaceChildren();
    this.paint();
  }

  reveal(position) {
    const { scrollTop, clientHeight } = this.element;
    const top = position * ROW_HEIGHT;
    const distance = Math.max(scrollTop - top, top + ROW_HEIGHT - scrollTop - clientHeight);
    if (position < 0 || distance <= 0) return;
    if (distance > 2 * ROW_HEIGHT) this.element.scrollTop = top - clientHeight / 2;
    else this.element.scrollTop += top < scrollTop ? -distance : distance;
    this.paint();
  }

  paint() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - 10, 0);
    const end = Math.min(
      Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + 10,
      this.items.length,
    );
    for (const [position, row] of this.rows) {
      if (position >= first && position < end) continue;
      row.remove();
      this.rows.delete(position);
    }
    for (let position = end - 1; position >= first; position--) {
      if (this.rows.has(position)) continue;
      const row = this.draw(this.items[position]);
      row.style.top = `${position * ROW_HEIGHT}px`;
      this.canvas.insertBefore(row, this.rows.get(position + 1) ?? null);
      this.rows.set(position, row);
    }
  }
}

"use strict";
const inspector = document.getElementById("inspector");
const shown = document.getElementById("shown");
let opener = null;

function clear() {
  for (const row of document.querySelectorAll(".current, .related")) {
    row.classList.remove("current", "related");
  }
  shown.replaceChildren();
  inspector.hidden = true;
}

// Stream content only ever goes through textContent.
function show(stream, index, label, excerpt, mark) {
  const row = document.getElementById(`${stream}-${index}`);
  const text = row ? row.lastElementChild.textContent : excerpt;
  if (index !== "-1") {
    shown.appendChild(document.createElement("dt")).textContent = `event ${index}${label}`;
    shown.appendChild(document.createElement("dd")).textContent = text || "(left out of this page)";
  }
  row?.classList.add(mark);
  return row;
}

function inspect(button) {
  const { stream, event, excerpt, related, relatedExcerpt, relatedLabel } = button.dataset;
  clear();
  opener = button;
  const earlier = related && show(stream, related, `, ${relatedLabel}`, relatedExcerpt, "related");
  const row = show(stream, event, "", excerpt, "current") || earlier;
  document.getElementById("inspected").textContent = button.title || button.textContent;
  inspector.hidden = false;
  if (row) {
    document.getElementById(stream).open = true;
    row.focus({ preventScroll: true });
    row.scrollIntoView({ block: "center" });
  }
}

function back() {
  clear();
  opener?.focus();
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.event) inspect(target);
  else if (target.id === "back") back();
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && back());

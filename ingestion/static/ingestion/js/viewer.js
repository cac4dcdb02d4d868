// The span tree of the trace viewer: choosing, folding and the keyboard.
import { on } from "../../core/js/dom.js";
import "./finder.js";
import "./pair.js";
import "./plain_text.js";
import "./remote_media.js";
import { revealSpan } from "./reveal.js";

const ROW = ".span-row[data-url]";
const level = (row) => Number(row.ariaLevel);
const visibleRows = (tree) => [...tree.querySelectorAll(`${ROW}:not([hidden])`)];

function choose(row) {
  const browser = row.closest(".span-browser");
  for (const other of browser.querySelectorAll(`${ROW}[aria-selected="true"]`)) {
    other.ariaSelected = "false";
    other.tabIndex = -1;
  }
  row.ariaSelected = "true";
  row.tabIndex = 0;
  row.focus();
  const details = browser.querySelector(".span-details");
  // A slow reply about an earlier row must not replace this one.
  htmx.trigger(details, "htmx:abort");
  htmx.ajax("GET", row.dataset.url, { source: details, target: details }).catch(() => {});
}

function applyFolds(tree) {
  let foldedAt = Infinity;
  for (const row of tree.querySelectorAll(ROW)) {
    row.hidden = level(row) > foldedAt;
    if (!row.hidden) foldedAt = row.ariaExpanded === "false" ? level(row) : Infinity;
  }
}

function fold(row, folded) {
  row.ariaExpanded = String(!folded);
  applyFolds(row.parentElement);
}

on("click", ROW, (row, { target }) => {
  if (row.ariaExpanded && target.closest("[data-fold]")) fold(row, row.ariaExpanded === "true");
  else choose(row);
});

on("keydown", ROW, (row, event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const rows = visibleRows(row.parentElement);
  const index = rows.indexOf(row);
  const parent = rows.slice(0, index).findLast((other) => level(other) < level(row));
  const moves = {
    ArrowDown: rows[index + 1],
    ArrowUp: rows[index - 1],
    ArrowLeft: parent,
    ArrowRight: row.ariaExpanded && rows[index + 1],
    Home: rows[0],
    End: rows.at(-1),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  if (event.key === "ArrowLeft" && row.ariaExpanded === "true") fold(row, true);
  else if (event.key === "ArrowRight" && row.ariaExpanded === "false") fold(row, false);
  else if (moves[event.key]) choose(moves[event.key]);
});

on("htmx:afterSwap", ".span-tree", applyFolds);

// Someone comparing the attributes of several spans should not have to pick that tab each time.
on("click", '.span-details [role="tab"]', (tab) => {
  tab.closest(".span-details").dataset.tab = [...tab.parentElement.children].indexOf(tab);
});

on("htmx:afterSwap", ".span-details", (details, { target }) => {
  if (target !== details) return;
  details.querySelectorAll('[role="tab"]')[details.dataset.tab ?? 0].click();
  details.scrollTop = 0;
});

on("click", "[data-show-span]", async (button) => {
  const viewer = button.closest(".viewer");
  if (!viewer.querySelector(".spans-panel")) return;
  await revealSpan(viewer, button.dataset.showSpan);
  viewer.querySelector(`${ROW}[aria-selected="true"]`)?.focus();
});

on("click", "[data-scroll-to]", (button) => document.getElementById(button.dataset.scrollTo).scrollIntoView());

// A link to one span, as the explorer has them.
document.querySelector("[data-show-span][data-at-once]")?.click();

// Row selection in a <form data-selection>: checkboxes named "selected", one with
// data-select-page, and components/bulk_bar.html.
import { on } from "./dom.js";

const rowsOf = (form) => [...form.querySelectorAll('[name="selected"]')];
let lastClicked;

const meansEveryMatch = (form) => !form.elements.every_match.disabled;
const leftOutOf = (form) => [...form.querySelectorAll('[name="unselected"]')];

function leaveOut(form, rows) {
  for (const field of leftOutOf(form)) field.remove();
  const fields = rows.map(({ value }) =>
    Object.assign(document.createElement("input"), { type: "hidden", name: "unselected", value }),
  );
  form.elements.every_match.after(...fields);
}

function show(form, { everyMatch = false } = {}) {
  const rows = rowsOf(form);
  const checked = rows.filter((row) => row.checked).length;
  // With no tick in sight, rows further down must not stay selected.
  everyMatch &&= checked > 0;
  const leftOut = everyMatch ? rows.filter((row) => !row.checked) : [];
  leaveOut(form, leftOut);
  const bar = form.querySelector(".bulk-bar");
  // A list may be counted after it is shown, or be too long to count.
  const matches = bar.dataset.matches ? Number(bar.dataset.matches) : Infinity;
  const inWords = (count) => (count === Infinity ? "All matches" : count.toLocaleString());
  bar.hidden = checked === 0;
  form.elements.every_match.disabled = !everyMatch;
  const count = everyMatch ? matches - leftOut.length : checked;
  const but = count === Infinity && leftOut.length ? ` but ${inWords(leftOut.length)}` : "";
  bar.querySelector("[data-count]").textContent = `${inWords(count)}${but} selected`;
  const selectAll = bar.querySelector("[data-select-matches]");
  selectAll.hidden = count >= matches && !leftOut.length;
  if (matches !== Infinity) selectAll.textContent = `Select all ${inWords(matches)}`;
  const page = form.querySelector("[data-select-page]");
  page.checked = checked > 0 && checked === rows.length;
  page.indeterminate = checked > 0 && checked < rows.length;
}

function checkAll(form, checked) {
  for (const row of rowsOf(form)) row.checked = checked;
}

on("click", '[data-selection] [name="selected"]', (box, event) => {
  const rows = rowsOf(box.form);
  if (event.shiftKey && rows.includes(lastClicked)) {
    const ends = [rows.indexOf(box), rows.indexOf(lastClicked)];
    for (const row of rows.slice(Math.min(...ends), Math.max(...ends) + 1)) {
      row.checked = box.checked;
    }
  }
  lastClicked = box;
  show(box.form, { everyMatch: meansEveryMatch(box.form) });
});

on("click", "[data-select-page]", (box) => {
  checkAll(box.form, box.checked);
  show(box.form, { everyMatch: meansEveryMatch(box.form) });
});

on("click", "[data-select-matches]", (button) => {
  checkAll(button.form, true);
  show(button.form, { everyMatch: true });
});

function refresh(form) {
  const everyMatch = meansEveryMatch(form);
  const leftOut = new Set(leftOutOf(form).map((field) => field.value));
  if (everyMatch) for (const row of rowsOf(form)) row.checked = !leftOut.has(row.value);
  show(form, { everyMatch });
}

on("htmx:afterSettle", "[data-selection]", refresh);
on("matches-counted", "[data-selection]", refresh);

// Going back restores the ticks without any event.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[data-selection]")) show(form);
});

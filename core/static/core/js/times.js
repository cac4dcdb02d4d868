// The server writes times in UTC; show them in the reader's zone and keep UTC as the tooltip.
const thisYear = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
// Made when first needed: loading a locale's formats holds up a page that shows no time.
let recent, older;

function localize() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    recent ??= new Intl.DateTimeFormat(undefined, thisYear);
    older ??= new Intl.DateTimeFormat(undefined, { ...thisYear, year: "numeric" });
    const date = new Date(element.dateTime);
    const format = date.getFullYear() === new Date().getFullYear() ? recent : older;
    element.title = element.textContent;
    element.textContent = format.format(date);
  }
}

localize();
document.addEventListener("htmx:load", localize);

// The list of a batch's documents, with its search and its filter.

import { $, call, count, decisionInWords, element, write } from "./common.js";

const FILTERS = {
  label: ["responsive", "not responsive"],
  screen: ["privileged", "not privileged"],
  accept: ["privileged", "not privileged"],
  privilege: ["responsive", "not responsive", "privileged", "not privileged"],
};

export const list = { numbers: [], start: 0, lines: [], words: [] };
let latestRequest = 0; // so that a slow reply never replaces a newer one

// Whether a search or a filter leaves some documents out.
export const isNarrowed = () => Boolean($("search").value.trim() || $("filter").value);

export function offerFilters({ task, requests }, chosen) {
  const tagged = requests.map(({ name }) => `request ${name}`);
  const names = ["undecided", ...FILTERS[task] ?? FILTERS.label, ...tagged, "with a note", "with attachments"];
  $("filter").replaceChildren(new Option("all", ""), ...names.map((name) => new Option(name)));
  $("filter").value = names.includes(chosen) ? chosen : "";
}

// Show the part of the list that has the document numbered `near`, and mark the `current` one.
export async function refreshList(batch, near, current) {
  const thisRequest = ++latestRequest;
  const asked = new URLSearchParams({ search: $("search").value, filter: $("filter").value, near });
  const found = await call(`${batch.key}/list?${asked}`);
  if (thisRequest !== latestRequest) return;
  Object.assign(list, found);
  const hadFocus = $("list").contains(document.activeElement) && document.activeElement.value;
  $("list").replaceChildren(...list.lines.map((line) => {
    const title = `${line.number}. ${line.subject || line.id || ""}`;
    const button = element("button", "",
      element("bdi", "", title), element("span", "quiet", decisionInWords({ ...line, requests: JSON.parse(line.requests) }, batch.task)),
      element("bdi", "quiet", line.sender ?? ""), element("span", "quiet", line.date ?? ""));
    // One stop for the Tab key. The arrow keys move within the list.
    Object.assign(button, { value: line.number, ariaCurrent: line.number === current, tabIndex: -1 });
    return element("li", "", button);
  }));
  const stop = $("list").querySelector("[aria-current=true]") ?? $("list").querySelector("button");
  if (stop) stop.tabIndex = 0;
  stop?.scrollIntoView({ block: "nearest" });
  if (hadFocus) $("list").querySelector(`[value="${Number(hadFocus)}"]`)?.focus();
  const [total, end] = [list.numbers.length, list.start + list.lines.length];
  write("found", total ? `${count(list.start + 1)} to ${count(end)} of ${count(total)}` : "None found");
  [$("earlier").disabled, $("later").disabled] = [!list.start, end === total];
}

$("list").addEventListener("keydown", (event) => {
  const line = event.target.parentElement;
  const other = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
  if (!other) return;
  other.firstChild.focus();
  event.preventDefault();
});

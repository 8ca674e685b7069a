// Draws a document: each attachment by itself, with its pictures, tables and deletions.

import { $, call, count, element } from "./common.js";

const CHARACTERS_AT_ONCE = 200_000;

const size = (n) => (n < 1e4 ? `${count(n)} bytes` : `${count(Math.round(n / 1e3))} kB`);
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
// A pattern that finds a text however it is wrapped or quoted.
const loosely = (text) => text.split(/[\s>]+/).filter(Boolean).map(literal).join("[\\s>]*");

// Returns a function from a text to its nodes, which marks the request's `terms`, the words
// `sought` in a search, and the `claimed` passages.
export function highlighter({ terms = [], sought = [], claimed = [] }) {
  const stem = (term) => `(?<![\\p{L}\\p{N}])${loosely(term.replace(/(?<=...)s$|\*$/, ""))}\\p{L}*`;
  const kinds = { claimed: claimed.map(loosely), sought: sought.map(loosely), term: terms.map(stem) };
  const groups = Object.entries(kinds).map(([kind, all]) => [kind, all.filter(Boolean)])
    .filter(([, all]) => all.length).map(([kind, all]) => `(?<${kind}>${all.join("|")})`);
  const pattern = new RegExp(groups.join("|") || "(?!)", "giu");
  return (text) => {
    const nodes = document.createDocumentFragment();
    let done = 0;
    for (const found of text.matchAll(pattern)) {
      const kind = Object.keys(found.groups).find((name) => found.groups[name]);
      nodes.append(text.slice(done, found.index), element("mark", kind, found[0]));
      done = found.index + found[0].length;
    }
    nodes.append(text.slice(done));
    return nodes;
  };
}

function withDeletions(text, marked) {
  const nodes = document.createDocumentFragment();
  for (const [at, piece] of text.split(/(\[deleted: [^\]]*\])/).entries()) {
    nodes.append(at % 2 ? element("del", "", marked(piece)) : marked(piece));
  }
  return nodes;
}

// Extraction gives a table as lines with tabs between the cells.
function blocks(text, marked) {
  const runs = [];
  for (const line of text.split("\n")) {
    const tabbed = line.includes("\t");
    if (runs.at(-1)?.tabbed !== tabbed) runs.push({ tabbed, lines: [] });
    runs.at(-1).lines.push(line);
  }
  const nodes = element("div", "");
  for (const { lines } of runs) {
    if (lines.length < 2 || !lines.some((line) => /\S\t/.test(line))) {
      nodes.append(element("pre", "text", withDeletions(lines.join("\n"), marked)));
      continue;
    }
    const table = nodes.appendChild(element("table", ""));
    for (const line of lines) {
      const row = table.insertRow();
      for (const cell of line.split("\t")) row.insertCell().append(withDeletions(cell, marked));
    }
  }
  return nodes;
}

function body(text, marked) {
  const nodes = blocks(text.slice(0, CHARACTERS_AT_ONCE), marked);
  if (text.length > CHARACTERS_AT_ONCE) {
    const more = element("button", "", `Show more: ${count(text.length - CHARACTERS_AT_ONCE)} characters are left`);
    more.addEventListener("click", () => more.replaceWith(body(text.slice(CHARACTERS_AT_ONCE), marked)));
    nodes.append(more);
  }
  return nodes;
}

function pages(part, address) {
  const box = element("div", "");
  const fail = () => box.append(element("p", "", "This cannot be shown here. Download it."));
  call(address("pages")).then((found) => {
    if (!found.pages) fail();
    for (let page = 1; page <= found.pages; page++) {
      const picture = Object.assign(box.appendChild(element("img", "")), {
        loading: "lazy", alt: `${part.name}, page ${page} of ${found.pages}`, src: address(`${page}.png`),
      });
      picture.addEventListener("load", () => picture.classList.add("loaded"));
    }
  }, fail);
  return box;
}

function withholding(part, { claim, onWithhold }) {
  if (!onWithhold) return claim?.attachments.includes(part.sha256) ? "The producer would withhold this." : "";
  const tick = Object.assign(element("input", ""), { type: "checkbox", value: part.sha256 });
  tick.checked = Boolean(claim?.attachments.includes(part.sha256));
  tick.addEventListener("change", () => onWithhold(part.sha256, tick.checked));
  return element("label", "", tick, " Withhold this attachment");
}

// Draw the document that the server has sent. `view` says what to mark, and what may be ticked.
export function drawDocument(found, view) {
  const marked = highlighter(view);
  const own = found.parts[0];
  const subject = found.kind === "row" ? null : own?.headers.find(([name]) => name === "Subject");
  $("subject").replaceChildren(marked(subject?.[1] || (found.kind === "row" ? found.id : own?.name) || "Document"));
  $("id").textContent = [found.id, ...found.custodians ?? []].join(" · ");
  $("notices").replaceChildren(...found.notices.map((text) => element("li", "", text)));
  $("parts").replaceChildren(...found.parts.map((part, at) => {
    const address = (name) => `${view.path}/${at}/${name}${view.redacted ? `?redacted=${view.redacted}` : ""}`;
    const link = element("a", "", `Download (${part.kind}, ${size(part.size)})`);
    Object.assign(link, { href: address("original"), download: "", ariaLabel: `${link.text}: ${part.name}` });
    const box = element("div", at ? "attachment" : "own");
    box.classList.toggle("within", part.depth > 1);
    box.classList.toggle("withheld", Boolean(at && view.claim?.attachments.includes(part.sha256)));
    if (at) box.append(element("h3", "", `Attachment ${at}: `, element("bdi", "", marked(part.name))));
    box.append(element("p", "", link, " ", at ? withholding(part, view) : ""));
    const headers = box.appendChild(element("dl", ""));
    for (const [name, value] of part.headers.filter((header) => header !== subject)) {
      headers.append(element("dt", "", name), element("dd", "", marked(value)));
    }
    if (part.visible) box.append(pages(part, address));
    box.append(body(part.body, marked));
    return box;
  }));
}

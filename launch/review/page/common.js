// Whatever comes from a document is set as text, and never becomes markup or an address.

export const $ = (id) => document.getElementById(id);
export const count = (n) => n.toLocaleString("en");

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Setting the same text again would drop the reader's selection, and be read aloud once more.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Ask the server, with a POST if there is a body. Throws an Error with words for the reviewer.
export async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
  };
  const reply = await fetch(path, options).catch(() => null);
  if (!reply || reply.status === 403) {
    throw new Error("The command has ended or was restarted. What was saved is kept. " +
      "If it runs again, open the new address that it prints.");
  }
  const found = await reply.json().catch(() => null);
  if (!reply.ok || !found) throw new Error(found?.error ?? `The server answered ${reply.status}.`);
  return found;
}

export function decisionInWords({ responsive, upheld, requests }, task) {
  const label = responsive === null ? "" : requests.length ? `responsive to ${requests.join("; ")}` :
    responsive ? "responsive" : "not responsive";
  const [yes, no] = { screen: ["privileged", "released"], accept: ["accepted", "challenged"] }[task] ?? ["upheld", "denied"];
  return [label, upheld === null ? "" : upheld ? yes : no].filter(Boolean).join(", ") || "undecided";
}

// The batch on show, its decisions, and where the matter stands.

import { $, call, count, decisionInWords, element, write } from "./common.js";
import { isNarrowed, list, offerFilters, refreshList } from "./list.js";
import { drawDocument, highlighter } from "./reading.js";

const TASKS = {
  label: {
    title: "Label your documents",
    purpose: "Say whether the request covers each. One that you reject may still be shown as a check.",
    ifUndecided: "may be shown to the requester with no label from you",
  },
  screen: {
    title: "Screen for privilege",
    purpose: "These are about to go to the requester. Whatever you claim goes to the court first, " +
      "and if it is upheld it counts neither for nor against your recall.",
    rulings: ["Claim privilege", "Release"],
  },
  reconsider: {
    title: "Look at the disputed labels",
    purpose: "The requester's label is not yours. Label each again: if you now agree, that settles " +
      "it, and otherwise it goes to the court.",
  },
  accept: {
    title: "Answer the privilege log",
    purpose: "The producer withholds these as privileged. What you accept stays withheld. What " +
      "you challenge goes to the court.",
    rulings: ["Accept", "Challenge"],
  },
  review: {
    title: "Review the disclosed documents",
    purpose: "Say whether the request covers each. Where you and the producer differ, the court decides.",
    ifUndecided: "will not count as found by you, and may go to the court or weaken the proof",
  },
  examine: {
    title: "Examine for the sides",
    purpose: "Your label settles each. Give none to a document that you cannot read.",
    ifUndecided: "may count as missed, which weakens the proof",
  },
  dispute: {
    title: "Decide the disputes",
    purpose: "The producer and the requester do not give the same label. Yours settles it.",
  },
  privilege: {
    title: "Rule on claims of privilege",
    purpose: "Give each a label and a ruling. If you uphold a claim over a part, the requester gets " +
      "what is left. If you deny a claim, the requester gets the whole original.",
    rulings: ["Uphold", "Deny"],
  },
};
const UNSEEN_MILLISECONDS = 250; // a second click within this would decide what nobody has seen
const NO_CLAIM = { basis: "", description: "", passages: [], attachments: [] };
const TAB = crypto.randomUUID();

let status = { batch: null, batches: [], terms: [] };
let news = {};
let shown = null; // its batch, number, document and answer, and whether it is shown redacted
let undoable = []; // the decisions made in this tab, each with the one that it replaced
let unsaved = {}; // the note and the claim until the server has them, and the answer that they edit
let previews = 0; // in a picture's address, so that the browser shows no earlier one
let releasing = 0; // how many undecided documents the open dialog offers to release
let pressed = null; // the answer that was on show when a button was pressed
let busy = false;
let queue = Promise.resolve();

// One request at a time, so that a late reply never overwrites a newer one.
const inTurn = (work) => (queue = queue.then(work, work));
const isOpen = () => Boolean(shown) && shown.batch.key === status.batch?.key;
const path = () => `${shown.batch.key}/${shown.number}`;
const claim = () => unsaved.claim ?? shown.answer.claim ?? NO_CLAIM;
const isPartial = () => Boolean(claim().passages.length || claim().attachments.length);
const extent = (claimed) => JSON.stringify([claimed?.passages ?? [], claimed?.attachments ?? []]);
const lines = (text) => text.split("\n").filter((line) => line.trim());
const terms = () => [...status.terms, ...news.terms ?? []];
const relist = (near = shown.number) => refreshList(shown.batch, near, shown.number).catch(() => {});

function warn(id, text) {
  write(id, text);
  $(id).hidden = !text;
}

// A field with the caret in it follows another browser too, or its next key would undo that work.
function fill(id, value, isSame = $(id).value === value) {
  if (isSame) return;
  const { selectionStart, selectionEnd } = $(id);
  $(id).value = value;
  if ($(id) === document.activeElement) $(id).setSelectionRange(selectionStart, selectionEnd);
}

function drawStatus() {
  const { batch, batches, decided } = status;
  [$("idle").hidden, $("desk").hidden] = [Boolean(shown), !shown];
  $("toggle").hidden = !shown;
  $("submit").hidden = !isOpen();
  $("submit").disabled = Boolean(batch) && decided < batch.total && !batch.may_abstain;
  $("release").hidden = !isOpen() || batch.task !== "screen" || decided === batch.total;
  document.title = batch ? `Review: ${count(batch.total - decided)} left` : "Review";
  write("task", shown ? TASKS[shown.batch.task].title : news.name || "Review");
  write("progress", isOpen() ? `${count(decided)} of ${count(batch.total)} decided` : shown ? "Submitted" : "");
  const move = batch ? ["It is your move.", news.missing && `Not connected: ${news.missing}. You can go on.`]
    : [news.move && `Waiting for ${news.move}.`];
  write("move", news.ending ? "" : move.filter(Boolean).join(" "));
  write("state", news.failed ? "The command has stopped" : news.ending ? "The matter has ended" : "Nothing to review now");
  write("outlook", news.ending ? "" : `If there is another batch, it will appear here by itself. ${news.standing ?? ""}`);
  write("ending", news.ending ?? "");
  const names = batches.map(({ task, submitted, key }, at) =>
    [`${at + 1}. ${TASKS[task].title}${submitted ? "" : " (open)"}`, key]);
  const options = [...names, ...batch ? [] : [["Where the matter stands", ""]]];
  if (options.join() !== [...$("batches").options].map(({ text, value }) => [text, value]).join()) {
    $("batches").replaceChildren(...options.map((pair) => new Option(...pair)));
  }
  $("batches").value = shown?.batch.key ?? "";
  $("batches").hidden = options.length < 2 || Boolean(news.leaving);
}

function draw() {
  drawStatus();
  if (!shown) return;
  const { batch, number, answer } = shown;
  const { purpose, ifUndecided, rulings } = TASKS[batch.task];
  const screening = batch.task === "screen";
  const labels = !screening && batch.task !== "accept";
  write("guidance", `${purpose} ${batch.may_abstain ? `One that you leave undecided ${ifUndecided}.` : "Each needs a decision."}`);
  write("standing", isOpen() ? status.standing : "");
  write("position", `Document ${count(number)} of ${count(batch.total)}`);
  const isPublic = batch.task === "privilege";
  write("readers", isPublic ? "Note for the privilege log. The requester reads it." : "Note. It stays in your own folder.");
  $("readers").className = isPublic ? "public" : "";
  write("uphold", screening && isPartial() ? "Claim these parts" : rulings?.[0] ?? "");
  write("deny", rulings?.[1] ?? "");
  const choices = {
    responsive: [labels, answer.responsive === true],
    unresponsive: [labels, answer.responsive === false],
    uphold: [rulings, answer.upheld === true],
    deny: [rulings, answer.upheld === false],
  };
  for (const [id, [offered, chosen]] of Object.entries(choices)) {
    Object.assign($(id), { hidden: !offered, disabled: !offered || !isOpen(), ariaPressed: chosen });
  }
  for (const button of $("requests").children) {
    Object.assign(button, { disabled: !isOpen(), ariaPressed: answer.requests.includes(button.value) });
  }
  $("claim").hidden = !rulings || batch.task === "accept";
  $("redact").hidden = $("redact").disabled = !screening || !isOpen();
  Object.assign($("preview"), { disabled: !isPartial() && !shown.redacted, ariaPressed: shown.redacted });
  const passages = claim().passages.map((passage) => passage.replace(/\s*[\r\n]\s*/g, " ")).join("\n");
  fill("basis", claim().basis);
  fill("description", claim().description);
  fill("passages", passages, lines($("passages").value).join("\n") === passages);
  for (const id of ["basis", "description", "passages"]) $(id).readOnly = busy || !screening || !isOpen();
  write("extent", isPartial() ? "The claim is of these parts only. The requester gets the rest."
    : "With no passage and no attachment, a claim is of the whole document.");
  fill("note", unsaved.note ?? answer.note);
  $("note").readOnly = busy || !isOpen();
  if ($("goto") !== document.activeElement) Object.assign($("goto"), { value: number, max: batch.total });
  $("undo").disabled = !isOpen() || !undoable.length;
  $("undecided").disabled = !isOpen() || !status.undecided;
}

// Where a matter has several requests, a button for each takes the place of their text.
function offerRequests({ requests }) {
  write("asked", requests.length ? "Choose each request that it answers" : "The request");
  $("request").hidden = Boolean(requests.length);
  $("requests").replaceChildren(...requests.map(({ name, text }, at) => {
    const button = Object.assign(element("button", "", `${name}: ${text}`), { value: name });
    if (at < 9) [button.dataset.key, button.title, button.ariaKeyShortcuts] = [`Digit${at + 1}`, ...Array(2).fill(`Alt+${at + 1}`)];
    return button;
  }));
}

function drawShownDocument() {
  const editable = shown.batch.task === "screen" && isOpen() && !shown.redacted;
  $("request").replaceChildren(highlighter({ terms: terms() })(shown.batch.request));
  shown.drawnExtent = extent(claim());
  drawDocument(shown.document, {
    path: path(),
    redacted: shown.redacted && ++previews,
    terms: terms(),
    sought: list.words,
    claimed: claim().passages,
    claim: shown.redacted ? null : claim(),
    onWithhold: editable && withhold,
  });
}

function keepPlace() {
  const place = { batch: shown.batch.key, number: shown.number, search: $("search").value, filter: $("filter").value };
  // Not in the address: what was sought may be confidential, and would stay in the history.
  sessionStorage.place = JSON.stringify(place);
}

async function show(batch, number, redacted = false) {
  await saveDrafts();
  const reply = await call(`${batch.key}/${number}${redacted ? "?redacted=1" : ""}`);
  if (batch.key !== shown?.batch.key) offerFilters(batch, $("filter").value);
  if (batch.key !== shown?.batch.key) offerRequests(batch);
  if (batch.key !== shown?.batch.key || number !== shown.number) warn("caution", "");
  shown = { batch, number, redacted, document: reply, answer: reply.answer, fetchedExtent: extent(reply.answer.claim) };
  document.activeElement.blur(); // so that each field is drawn anew
  draw();
  drawShownDocument();
  $("document").focus(); // a screen reader starts there, and a stray Space presses no button
  $("document").scrollTo(0, 0);
  keepPlace();
  relist();
}

// The document shows the claim as it is now, whoever has edited it.
async function followClaim() {
  if (!shown || unsaved.claim) return;
  const now = extent(shown.answer.claim);
  if (shown.redacted && shown.fetchedExtent !== now) {
    const reply = await call(`${path()}?redacted=1`);
    Object.assign(shown, { document: reply, fetchedExtent: extent(reply.answer.claim) });
  } else if (shown.drawnExtent === now) return;
  const ticked = document.activeElement.matches("#parts input") && document.activeElement.value;
  drawShownDocument();
  if (ticked) $("parts").querySelector(`input[value="${ticked}"]`)?.focus();
}

// Take over the status that the server has sent, and move on if another batch is open now.
async function adopt(reply) {
  const before = status;
  [status, news] = [reply, reply.news ?? news];
  if (reply.batch?.key !== before.batch?.key || news.leaving) {
    if (Object.keys(unsaved).length) warn("failure", "Not saved: your last edit. Its batch has closed.");
    [shown, undoable, unsaved] = [null, [], {}];
    $("confirmation").close();
    $("search").value = $("filter").value = "";
    list.words = [];
    write("saved", "");
    warn("caution", "");
    if (reply.batch) $("submitted").hidden = true;
    if (reply.batch && !news.leaving) await show(reply.batch, reply.undecided ?? 1);
  } else if (isOpen() && reply.answer) {
    shown.answer = reply.answer;
    if (reply.decided !== before.decided) relist();
  }
  draw();
  await followClaim();
}

const refresh = async () => adopt(await call(`status?batch=${shown?.batch.key ?? ""}&number=${shown?.number ?? 0}`));

async function start() {
  const place = JSON.parse(sessionStorage.place ?? "{}");
  await refresh();
  const batch = status.batches.find(({ key }) => key === place.batch);
  if (!batch) return;
  $("search").value = place.search;
  offerFilters(batch, place.filter);
  await refreshList(batch, place.number, place.number);
  await show(batch, place.number);
}

async function save(change, ending = "") {
  try {
    return await call(`${path()}${ending}?tab=${TAB}`, change);
  } catch (error) {
    write("saved", "");
    throw new Error(`Not saved: ${error.message}`);
  }
}

async function saveDrafts() {
  while (Object.keys(unsaved).length) {
    const drafts = unsaved;
    const reply = await save(drafts);
    const { seen, ...sent } = drafts; // what was typed meanwhile is an edit to what was sent
    unsaved = unsaved === drafts ? {} : { ...unsaved, seen: { ...seen, ...sent } };
    warn("failure", "");
    if (reply.notice) warn("caution", reply.notice);
    write("saved", "Saved.");
    await adopt(reply);
  }
}

const keepDrafts = () => inTurn(saveDrafts).catch((error) => warn("failure", error.message));

function draft(change) {
  unsaved = { seen: shown.answer, ...unsaved, ...change };
  if (shown.redacted && change.claim && extent(change.claim) !== shown.fetchedExtent) {
    $("parts").replaceChildren(); // until the new preview comes
    shown.fetchedExtent = null;
  }
  write("saved", "Saving…");
  keepDrafts();
}

function withhold(sha256, ticked) {
  const others = claim().attachments.filter((other) => other !== sha256);
  draft({ claim: { ...claim(), attachments: ticked ? [...others, sha256] : others } });
}

// The number of the next or the previous document, among those that a search or a filter has left.
function neighbour(step) {
  if (!isNarrowed()) return shown.number + step;
  if (step > 0) return list.numbers.find((number) => number > shown.number);
  return list.numbers.findLast((number) => number < shown.number);
}

async function go(number) {
  if (number >= 1 && number <= shown.batch.total) await show(shown.batch, number);
}

async function decide(change) {
  await saveDrafts();
  const [reply, { batch, number }] = [await save({ ...change, seen: pressed }), shown];
  undoable.push({ number, former: reply.former });
  warn("caution", "");
  await adopt(reply);
  if (!isOpen()) return;
  write("saved", `Saved: document ${count(number)} is ${decisionInWords(reply.answer, batch.task)}.` +
    (reply.undecided ? "" : " All are decided."));
  const complete = batch.task !== "privilege" || ![reply.answer.responsive, reply.answer.upheld].includes(null);
  const next = complete && !change.requests && (isNarrowed() ? neighbour(1) : reply.undecided);
  if (!next) return relist();
  await go(next);
  await new Promise((resolve) => setTimeout(resolve, UNSEEN_MILLISECONDS));
}

async function search() {
  await relist(0);
  drawShownDocument();
  keepPlace();
}

async function confirmSubmission() {
  await saveDrafts();
  await refresh();
  if (!isOpen()) return;
  const left = status.batch.total - status.decided;
  write("summary", `${$("progress").textContent}. After this, no decision or note can be changed.` +
    (status.batch.task === "privilege" ? " The requester will read your notes." : ""));
  releasing = status.batch.task === "screen" ? left : 0;
  write("consequence", releasing ? `I RELEASE all ${count(left)} that I have not decided to the requester.`
    : `I leave ${count(left)} undecided. Each ${TASKS[status.batch.task].ifUndecided}.`);
  [$("accepting").hidden, $("confirm").disabled, $("accept").checked] = [!left, Boolean(left), false];
  $("confirmation").showModal();
}

const ACTIONS = {
  responsive: () => decide({ responsive: true }),
  unresponsive: () => decide({ responsive: false }),
  uphold: () => decide({ upheld: true }),
  deny: () => decide({ upheld: false }),
  previous: () => go(neighbour(-1)),
  next: () => go(neighbour(1)),
  earlier: () => relist(list.numbers[list.start - 1]),
  later: () => relist(list.numbers[list.start + list.lines.length]),
  preview: () => show(shown.batch, shown.number, !shown.redacted),
  toggle() {
    $("toggle").ariaExpanded = $("finder").classList.toggle("open");
  },
  async redact() {
    const selection = getSelection();
    const passage = $("document").contains(selection.anchorNode) && selection.toString().trim().replace(/\s+/g, " ");
    if (!passage) throw new Error("Select a passage in the document first, or type it into the box.");
    unsaved = { seen: shown.answer, ...unsaved, claim: { ...claim(), passages: [...claim().passages, passage] } };
    await saveDrafts();
  },
  async undecided() {
    await refresh();
    if (isOpen()) await go(status.undecided);
  },
  async undo() {
    const last = undoable.at(-1);
    await go(last.number);
    undoable.pop();
    await adopt(await save(last.former, "/undo"));
    write("saved", `Undone: your last decision on document ${count(last.number)}.`);
    relist();
  },
  submit: confirmSubmission,
  release: confirmSubmission,
  async confirm() {
    $("confirmation").close();
    await call(`${status.batch.key}/submit?releasing=${releasing}`, {}).catch((error) => {
      throw new Error(`Not submitted: ${error.message}`);
    });
    $("submitted").hidden = false;
    sessionStorage.removeItem("place");
    await adopt({ ...status, batch: null, news: { ...news, move: "" } });
  },
};

// A key pressed meanwhile is dropped: it would decide a document that nobody has seen.
async function act(action) {
  if (busy) return;
  const seen = status.batch?.key;
  pressed = shown && { ...unsaved.seen ?? shown.answer, claim: unsaved.claim ?? shown.answer.claim };
  document.body.ariaBusy = busy = true;
  draw(); // what was typed now would go to the next document
  try {
    await inTurn(() => status.batch?.key === seen && action());
    if (!Object.keys(unsaved).length) warn("failure", "");
  } catch (error) {
    warn("failure", error.message);
  }
  document.body.ariaBusy = busy = false;
  draw();
}

async function poll() {
  while (!news.leaving) {
    try {
      await call("tick");
      await keepDrafts();
      await inTurn(refresh);
      warn("offline", "");
    } catch (error) {
      warn("offline", error.message);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

const DECISIONS = ["responsive", "unresponsive", "uphold", "deny", "submit", "release", "confirm"];
for (const [id, action] of Object.entries(ACTIONS)) {
  $(id).addEventListener("click", (event) => {
    if (event.detail) $(id).blur(); // or Space, pressed to scroll, would click it again
    if (event.detail < 2 || !DECISIONS.includes(id)) act(action);
  });
}
for (const control of document.querySelectorAll("[data-key]")) {
  control.title = control.ariaKeyShortcuts = `Alt+${control.dataset.key.at(-1)}`;
}
$("requests").addEventListener("click", ({ target: { value }, target, detail }) => {
  if (!value) return;
  if (detail) target.blur();
  act(() => {
    const others = shown.answer.requests.filter((name) => name !== value);
    return decide({ requests: shown.answer.requests.includes(value) ? others : [...others, value] });
  });
});
$("redact").addEventListener("mousedown", (event) => event.preventDefault()); // keeps the selection
$("cancel").addEventListener("click", () => $("confirmation").close());
$("accept").addEventListener("change", () => ($("confirm").disabled = !$("accept").checked));
$("note").addEventListener("input", () => draft({ note: $("note").value }));
$("claim").addEventListener("input", ({ target: { id, value } }) => draft({
  claim: { ...claim(), [id]: id === "passages" ? lines(value) : value },
}));
$("search").addEventListener("input", search);
$("filter").addEventListener("change", search);
$("search").addEventListener("keydown", (event) => event.key === "Enter" && act(() => go(list.numbers[0])));
$("goto").addEventListener("keydown", (event) => event.key === "Enter" && act(() => go($("goto").valueAsNumber)));
$("list").addEventListener("click", (event) => {
  const number = Number(event.target.closest("button")?.value);
  $("toggle").ariaExpanded = $("finder").classList.toggle("open", false);
  act(() => go(number));
});
$("batches").addEventListener("change", () => {
  const batch = status.batches.find(({ key }) => key === $("batches").value);
  act(() => (batch ? show(batch, 1) : (shown = null)));
});

// Every shortcut needs Alt, so that typing in the wrong place decides nothing.
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea");
  if (event.key === "Escape" && isTyping && shown) $("document").focus();
  // With Ctrl it is AltGr, and on a Mac it types a letter.
  const isText = event.ctrlKey || (isTyping && navigator.platform.startsWith("Mac"));
  if (!event.altKey || isText || event.metaKey || event.repeat || !shown || $("confirmation").open) return;
  const target = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.code);
  if (!target) return;
  event.preventDefault();
  if (target === $("search")) $("toggle").ariaExpanded = $("finder").classList.toggle("open", true);
  if (target.matches("button")) target.click();
  else target.focus();
});
window.addEventListener("beforeunload", (event) => {
  if (Object.keys(unsaved).length) event.preventDefault();
});

act(start).then(poll);

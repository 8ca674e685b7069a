// Whatever comes from a document is set as textContent, and never becomes markup or an address.

const TASKS = {
  label: [
    "Label your documents",
    "Does the request cover this one? If you say no, it may still be shown as a check.",
  ],
  review: ["Review the disclosed documents", "Does the request cover this document?"],
  examine: [
    "Examine for the sides",
    "Your label settles it. If you cannot read it, give none: it then counts against the proof.",
  ],
  dispute: ["Decide the disputes", "The two sides do not give the same label. Yours settles it."],
  privilege: ["Rule on claims of privilege", "Give this document both a label and a ruling."],
};
const PUBLIC_NOTE = "The requester will read this note: its first 700 bytes go into the " +
  "privilege log. Do not reveal what the document says.";
const POLL_MILLISECONDS = 1000;

const $ = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en");
const size = (n) => (n < 1e4 ? `${count(n)} bytes` : `${count(Math.round(n / 1e3))} kB`);

let status = { batch: null };
let number = 0; // of the document on show
let undoable = [];
let unsavedNote = null;
let busy = false;
let queue = Promise.resolve();

// One request at a time, so that a late reply never overwrites a newer one.
const inTurn = (work) => (queue = queue.then(work, work));

async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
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

function warn(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function attachment(one) {
  const summary = element("summary", "");
  summary.append(
    element("bdi", one.name || "Attachment"),
    element("bdi", `${one.media_type}, ${size(one.size)}`, "quiet"),
  );
  const box = Object.assign(element("details", ""), { open: true });
  box.append(summary, element("pre", one.text || "(No text could be read from it.)"));
  return box;
}

function drawDocument(found) {
  const isSubject = ([name]) => found.kind === "message" && name === "Subject";
  $("id").textContent = found.id;
  $("original").href = `${status.batch.key}/${number}/original`;
  $("original").textContent = `Download the original (${found.kind}, ${size(found.size)})`;
  $("subject").textContent = found.headers.find(isSubject)?.[1] ?? "";
  $("headers").replaceChildren(...found.headers.filter((one) => !isSubject(one))
    .flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
  $("notices").replaceChildren(...found.notices.map((text) => element("li", `Notice: ${text}`)));
  $("body").textContent = found.body;
  $("attachments").replaceChildren(...found.attachments.map(attachment));
  window.scrollTo(0, 0);
}

function draw() {
  const { batch, decided, answer } = status;
  $("idle").hidden = Boolean(batch);
  $("desk").hidden = !batch || !number;
  document.title = batch ? `Review: ${count(batch.total - decided)} left` : "Review";
  if (!batch || !number) return;
  const privilege = batch.task === "privilege";
  [$("task").textContent, $("guidance").textContent] = TASKS[batch.task];
  if (batch.may_abstain) $("guidance").append(" You may leave it undecided.");
  $("standing").textContent = status.standing;
  // Setting the same text again would drop the reader's selection at every poll.
  if ($("request").textContent !== batch.request) $("request").textContent = batch.request;
  $("position").textContent = `Document ${count(number)} of ${count(batch.total)}`;
  $("progress").textContent = `${count(decided)} of ${count(batch.total)} decided`;
  Object.assign($("bar"), { max: batch.total, value: decided });
  $("claim").hidden = $("uphold").disabled = $("deny").disabled = !privilege;
  $("readers").textContent = privilege ? PUBLIC_NOTE : "It stays in your own folder.";
  $("readers").className = privilege ? "public" : "";
  $("responsive").ariaPressed = answer.responsive === true;
  $("unresponsive").ariaPressed = answer.responsive === false;
  $("uphold").ariaPressed = answer.upheld === true;
  $("deny").ariaPressed = answer.upheld === false;
  if (unsavedNote === null && $("note").value !== answer.note) $("note").value = answer.note;
  $("previous").disabled = number === 1;
  $("next").disabled = number === batch.total;
  $("undo").disabled = !undoable.length;
  $("undecided").disabled = !status.undecided;
  $("submit").disabled = decided < batch.total && !batch.may_abstain;
}

async function show(wanted) {
  await saveNote();
  const found = await call(`${status.batch.key}/${wanted}`);
  number = wanted;
  status.answer = found.answer;
  drawDocument(found);
  draw();
}

async function adopt(found) {
  const changed = found.batch?.key !== status.batch?.key;
  status = found;
  if (changed) {
    if (unsavedNote !== null) warn("failure", "Not saved: your last note. Its batch has closed.");
    [number, undoable, unsavedNote] = [0, [], null];
    $("confirmation").close();
    $("note").blur();
    $("saved").textContent = "";
    if (found.batch) $("submitted").hidden = true;
  }
  draw();
  if (found.batch && !number) await show(found.undecided ?? 1);
}

async function refresh() {
  await adopt(await call(`status?batch=${status.batch?.key ?? ""}&number=${number}`));
}

async function save(change) {
  try {
    return await call(`${status.batch.key}/${number}`, change);
  } catch (error) {
    $("saved").textContent = "";
    throw new Error(`Not saved: ${error.message}`);
  }
}

async function saveNote() {
  while (unsavedNote !== null) {
    const note = unsavedNote;
    const found = await save({ note: note.toWellFormed?.() ?? note });
    if (unsavedNote === note) unsavedNote = null;
    warn("failure", "");
    $("saved").textContent = "Note saved.";
    await adopt(found);
  }
}

async function decide(field, value, words) {
  const before = { number, change: { [field]: status.answer[field] } };
  const found = await save({ [field]: value });
  undoable.push(before);
  $("saved").textContent = `Saved: document ${count(number)}, ${words}.`;
  await adopt(found);
  if (!found.answer) return;
  const { responsive, upheld } = found.answer;
  const complete = responsive !== null && (upheld !== null || found.batch.task !== "privilege");
  if (complete && found.undecided) await show(found.undecided);
  if (!found.undecided) $("saved").append(" All are decided: press S to submit.");
}

const ACTIONS = {
  responsive: () => decide("responsive", true, "responsive"),
  unresponsive: () => decide("responsive", false, "not responsive"),
  uphold: () => decide("upheld", true, "privilege upheld"),
  deny: () => decide("upheld", false, "privilege denied"),
  previous: () => show(number - 1),
  next: () => show(number + 1),
  async undecided() {
    await refresh();
    if (status.undecided) await show(status.undecided);
  },
  async undo() {
    const last = undoable.at(-1);
    await show(last.number);
    const found = await save(last.change);
    undoable.pop();
    $("saved").textContent = `Undone: the last decision on document ${count(number)}.`;
    await adopt(found);
  },
  async submit() {
    await saveNote();
    const left = status.batch.total - status.decided;
    $("summary").textContent = `${$("progress").textContent}.` +
      (left ? ` You abstain on the other ${count(left)}.` : "") +
      (status.batch.task === "privilege" ? " The requester will read your notes." : "");
    $("confirmation").showModal();
  },
  async confirm() {
    $("confirmation").close();
    await call(`${status.batch.key}/submit`, {}).catch((error) => {
      throw new Error(`Not submitted: ${error.message}`);
    });
    $("submitted").hidden = false;
    await adopt({ batch: null });
  },
};

// A key pressed meanwhile is dropped: it would decide a document that nobody has seen.
async function act(action) {
  if (busy) return;
  const seen = status.batch?.key;
  document.body.ariaBusy = $("note").readOnly = busy = true;
  try {
    await inTurn(() => status.batch?.key === seen && action());
    if (unsavedNote === null) warn("failure", "");
  } catch (error) {
    warn("failure", error.message);
  }
  document.body.ariaBusy = $("note").readOnly = busy = false;
}

const keepNote = () => inTurn(saveNote).catch((error) => warn("failure", error.message));

async function poll() {
  await keepNote();
  await inTurn(refresh).then(() => warn("offline", ""), (error) => warn("offline", error.message));
  setTimeout(poll, POLL_MILLISECONDS);
}

for (const [id, action] of Object.entries(ACTIONS)) {
  $(id).addEventListener("click", (event) => {
    if (event.detail) $(id).blur(); // or Space, pressed to scroll, would click it again
    act(action);
  });
}
$("cancel").addEventListener("click", () => $("confirmation").close());
$("note").addEventListener("input", () => {
  unsavedNote = $("note").value;
  $("saved").textContent = "Saving…";
  keepNote();
});
document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target === $("note")) {
    if (key === "escape") $("note").blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || $("desk").hidden) return;
  const scope = $("confirmation").open ? $("confirmation") : $("desk");
  const button = [...scope.querySelectorAll("[data-keys]")]
    .find((one) => one.dataset.keys.split(" ").includes(key));
  if (button) button.click();
  else if (key === "t" && scope === $("desk")) $("note").focus();
  else return;
  event.preventDefault();
});
window.addEventListener("beforeunload", (event) => {
  if (unsavedNote !== null) event.preventDefault();
});

act(refresh).then(poll);

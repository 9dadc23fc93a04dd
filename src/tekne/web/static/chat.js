// The server draws and escapes every piece. This puts them in place, and sends what the user does.

const $ = (id) => document.getElementById(id);
const { root, mostBytes } = $("chat").dataset;
const text = $("text");
const attached = new Map(); // From each chip to the promise of its file's reference.
let { session } = $("chat").dataset;
let source, wasBusy, sending;
let unsent = {}; // The last message that got no answer. Sent again with its key, it is taken once.

function tell(message, failed = false) {
  Object.assign($("toast"), { textContent: message, hidden: !message });
  $("toast").classList.toggle("failed", failed);
}

async function request(url, options) {
  const response = await fetch(url, { ...options, headers: { Accept: "text/plain" } }).catch(() => {
    throw new Error("Tekne does not answer. Is `tekne dashboard` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

async function post(url, fields) {
  try {
    tell(await request(url, { method: "POST", body: new URLSearchParams(fields) }));
    return true;
  } catch (error) {
    tell(error.message, true);
    return false;
  }
}

function redraw(old, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const piece = template.content.firstElementChild;
  old?.querySelectorAll("details").forEach(({ open }, at) => piece.querySelectorAll("details")[at]?.toggleAttribute("open", open));
  old?.remove();
  return piece;
}

function show(change) {
  const log = $("log"), scroll = $("scroll");
  const isAtEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 80;
  const wanted = new Set(change.order);
  for (const piece of [...log.children]) if (!wanted.has(piece.id)) piece.remove();
  change.order.forEach((key, at) => {
    const piece = key in change.html ? redraw($(key), change.html[key]) : $(key);
    if (log.children[at] !== piece) log.insertBefore(piece, log.children[at] ?? null);
  });
  const isWorking = (log.ariaBusy = change.busy && !change.order.includes("question-0-0"));
  $("stop").hidden = !change.busy;
  $("status").textContent = [isWorking && "Working…", change.status].filter(Boolean).join(" · ");
  if (isAtEnd) scroll.scrollTop = scroll.scrollHeight;

  const hasMoved = session !== change.session;
  session = change.session;
  if (change.order.length || hasMoved) history.replaceState(null, "", `${root}chat/${encodeURIComponent(session)}`);
  if (hasMoved || wasBusy !== change.busy) list();
  if (hasMoved) follow();
  wasBusy = change.busy;
}

// A browser allows six connections to one server, so a hidden tab gives its own up.
function follow() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(`${root}follow?${new URLSearchParams({ id: session })}`);
  source.onmessage = ({ data }) => show(JSON.parse(data));
  source.onerror = () => ($("status").textContent = "Not connected");
}

async function list() {
  const words = $("find").value;
  const html = await request(`${root}conversations?${new URLSearchParams({ q: words, id: session })}`).catch(() => "");
  if (html && words === $("find").value) $("list").innerHTML = html;
}

function attach(files) {
  for (const file of files) {
    if (file.size > mostBytes) {
      tell(`${file.name} is over ${mostBytes / 1e6} MB. Name it with @ instead.`, true);
      continue;
    }
    const chip = Object.assign(document.createElement("button"), { type: "button", textContent: `📎 ${file.name} ✕` });
    const detach = () => (attached.delete(chip), chip.remove());
    const upload = request(`${root}upload?${new URLSearchParams({ name: file.name })}`, { method: "PUT", body: file });
    attached.set(chip, upload.catch((error) => (detach(), tell(`${file.name}: ${error.message}`, true), null)));
    chip.onclick = detach;
    $("files").append(chip);
  }
}

// The box is emptied at once, so that typing can go on. Messages leave in order, and one that fails comes back.
function send() {
  const typed = text.value, files = [...attached];
  if (!typed.trim() && !files.length) return;
  setDraft("");
  attached.clear();
  $("files").replaceChildren();
  sending = Promise.resolve(sending).then(async () => {
    const references = await Promise.all(files.map(([, reference]) => reference));
    const whole = [typed, ...references].join("\n");
    if (unsent.text !== whole) unsent = { text: whole, key: crypto.randomUUID() };
    if (!references.includes(null) && (await post(`${root}say`, { ...unsent, id: session }))) {
      unsent = {};
      $("scroll").scrollTop = $("scroll").scrollHeight;
      return;
    }
    setDraft([typed, text.value].filter(Boolean).join("\n"));
    files.filter((_, at) => references[at]).forEach(([chip, reference]) => (attached.set(chip, reference), $("files").append(chip)));
  });
}

function setDraft(value) {
  text.value = value;
  sessionStorage.setItem("draft", value);
}

const stop = () => post(`${root}stop`, { id: session });
// Safari ends the composition before the key's event, and marks that event only with 229.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

text.value = sessionStorage.getItem("draft") ?? "";
text.oninput = () => sessionStorage.setItem("draft", text.value);
text.onkeydown = (event) => {
  if (isComposing(event)) return;
  if (event.key === "Escape" && wasBusy) stop();
  if (event.key === "Enter" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches) {
    event.preventDefault();
    send();
  }
};
// Office puts a picture of copied text beside the text.
text.onpaste = ({ clipboardData }) => clipboardData.types.includes("text/plain") || attach(clipboardData.files);
$("composer").onsubmit = (event) => (event.preventDefault(), send(), text.focus());
$("stop").onclick = stop;
$("attach").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => (attach([...target.files]), (target.value = ""));
$("find").oninput = list;
$("list-toggle").onclick = ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true");
$("log").onsubmit = (event) => {
  event.preventDefault();
  post(event.target.getAttribute("action"), new FormData(event.target, event.submitter));
};
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.ondrop = (event) => {
  if (event.dataTransfer.files.length) event.preventDefault();
  attach(event.dataTransfer.files);
};
document.onvisibilitychange = follow;
follow();

// Keeps the view that the address names up to date, and carries out its buttons.
import { listenToButtons, watchingPointer } from "./buttons.js";
import { html, morph } from "./dom.js";
import { flow, flows } from "./flows.js";
import { isCatchingUp, job } from "./job.js";
import { machines } from "./machines.js";
import { empty } from "./parts.js";
import { queue } from "./queue.js";
import { tasks } from "./tasks.js";
import { usage } from "./usage.js";

const INTERVAL = 1000;
const TOAST_TIME = 5000;
const VIEWS = new Map(Object.entries({ queue, machines, flows, flow, usage, job, tasks }));
const TABS = { job: "queue", tasks: "queue", flow: "flows" };

const find = (selector) => document.querySelector(selector);
let turn = 0; // an answer to any but the latest question is dropped
let timer, toastTimer, shownAddress;

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { name: VIEWS.has(name) ? name : "queue", query: new URLSearchParams(query) };
}

// Gives {status, body}. A status of 0 means that jm dashboard itself is gone.
async function ask(path, method = "GET") {
  try {
    const response = await fetch(path, { method });
    return { status: response.status, body: await response.json() };
  } catch {
    return { status: 0, body: { message: "jm dashboard has stopped; a new one has a new address" } };
  }
}

function say(element, text, isBad) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
  element.classList.toggle("bad", isBad);
}

function showCluster({ manager, user, paused, disk_full: isFull }) {
  document.title = `${manager.name} · jobmanager`;
  say(find("#cluster"), manager.name, false);
  say(find("#who"), user, false);
  say(find("#banner"), isFull ? "The manager's disk is full: destroy old jobs to make room."
    : paused ? "The queue is paused: running tasks go on, and no others start." : "", isFull);
}

function isBeingRead(output) {
  const selection = getSelection();
  return output.scrollTop + output.clientHeight < output.scrollHeight - 8 ||
    (!selection.isCollapsed && selection.containsNode(output, true));
}

// Output that has lost its start would move under its reader, so it waits for them.
function holdOutput(shown, wanted) {
  if (shown.dataset.key === wanted?.dataset.key && shown.dataset.from !== wanted.dataset.from)
    wanted.replaceWith(shown.cloneNode(true));
}

function draw(content, address) {
  const wanted = html("main", content);
  const [output, focused, given] = [find(".output"), document.activeElement, find("main input")?.defaultValue];
  const isRead = output && isBeingRead(output);
  if (isRead) holdOutput(output, wanted.querySelector(".output"));
  watchingPointer(() => morph(find("main"), wanted));
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true }); // its row has moved
  if (!isRead || find(".output") !== output) find(".output")?.scrollTo(0, 1e9);

  if (address !== shownAddress?.page) scrollTo(0, 0);
  if (location.hash !== shownAddress?.hash && route().query.has("task"))
    find(".output")?.closest("section").scrollIntoView({ block: "nearest" });
  shownAddress = { page: address, hash: location.hash };

  const input = find("main input");
  if (input && (input !== document.activeElement || input.defaultValue !== given)) input.value = input.defaultValue;
}

async function update() {
  const mine = ++turn;
  const { name, query } = route();
  const page = `${name} ${query.get("id") ?? query.get("group")}`;
  clearTimeout(timer);
  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.hash === `#${TABS[name] ?? name}` ? "page" : null;

  const { status, body } = await ask(`view/${name}?${query}`);
  if (mine !== turn) return;
  if (!document.hidden) timer = setTimeout(update, isCatchingUp(body) || body.table?.behind ? INTERVAL / 10 : INTERVAL);

  const isCutOff = status === 0 || status === 503;
  document.body.classList.toggle("stale", isCutOff);
  if (isCutOff) return say(find("#banner"), `Out of date: ${body.message}.`, true);
  if (status === 200) showCluster(body.cluster);
  else say(find("#banner"), "", false);
  draw(status === 200 ? VIEWS.get(name)(body, query) : empty(body.message), page);
}

function confirmed(question) {
  const dialog = find("dialog");
  find("#question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function toast(text, isBad) {
  say(find("#toast"), text, isBad);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say(find("#toast"), "", false), TOAST_TIME);
}

async function act({ action, to, question }) {
  if (question && !(await confirmed(question))) return;
  const { status, body } = await ask(`do/${action}?${new URLSearchParams({ to })}`, "POST");
  toast(body.message, status !== 200);
  await update();
}

function addressWith(changes) {
  const { name, query } = route();
  for (const [key, value] of Object.entries(changes))
    if (value) query.set(key, value);
    else query.delete(key);
  return `#${name}?${query}`;
}

// Until a task is chosen the page follows the most telling one. To touch it is to choose it.
function keepTask({ target }) {
  const { task, stream } = find(".output")?.dataset ?? {};
  if (!task || route().query.has("task") || !target.closest?.(".output, input")) return;
  history.replaceState({ wasNotChosen: true }, "", addressWith({ task, stream }));
  shownAddress.hash = location.hash;
  update();
}

listenToButtons(act, (why) => toast(why, true));
addEventListener("focusin", keepTask);
addEventListener("wheel", keepTask);
addEventListener("change", ({ target }) => {
  if (target.name === "task" && target.value && target.reportValidity())
    location.hash = addressWith({ task: target.valueAsNumber, ...(history.state?.wasNotChosen && { stream: null }) });
});
addEventListener("input", ({ target }) => {
  if (target.name !== "find") return;
  history.replaceState(null, "", addressWith({ find: target.value, from: null }));
  update();
});
addEventListener("hashchange", update);
document.addEventListener("visibilitychange", update);
update();

// Keeps the view that the address names up to date, and carries out its buttons.
import { html, morph } from "./dom.js";
import { flow, flows } from "./flows.js";
import { isCatchingUp, job } from "./job.js";
import { machines } from "./machines.js";
import { empty } from "./parts.js";
import { queue } from "./queue.js";
import { usage } from "./usage.js";

const INTERVAL = 1000;
const TOAST_TIME = 5000;
const VIEWS = new Map(Object.entries({ queue, machines, flows, flow, usage, job }));
const TABS = { job: "queue", flow: "flows" };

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

function draw(content, address) {
  const output = find(".output");
  const follows = !output || output.scrollTop + output.clientHeight >= output.scrollHeight - 8;
  morph(find("main"), html("main", content));
  if (follows || location.hash !== shownAddress?.hash) find(".output")?.scrollTo(0, 1e9);
  if (address !== shownAddress?.page) scrollTo(0, 0);
  else if (location.hash !== shownAddress.hash) find(".output")?.scrollIntoView({ block: "nearest" });
  shownAddress = { page: address, hash: location.hash };

  const input = find("main input");
  if (input && input !== document.activeElement) input.value = input.defaultValue;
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
  if (!document.hidden) timer = setTimeout(update, isCatchingUp(body) ? INTERVAL / 10 : INTERVAL);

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

async function act({ action, to, question }) {
  if (question && !(await confirmed(question))) return;
  const { status, body } = await ask(`do/${action}?${new URLSearchParams({ to })}`, "POST");
  say(find("#toast"), body.message, status !== 200);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => say(find("#toast"), "", false), TOAST_TIME);
  update();
}

// Rows move as jobs end, so a click is for what the button said when it was pressed.
let pressed;
addEventListener("pointerdown", ({ target }) => (pressed = { ...target.dataset }));
addEventListener("click", ({ target, detail: byPointer }) => {
  const order = byPointer ? pressed : { ...target.dataset };
  if (target.dataset?.action && order?.action) act(order);
});
addEventListener("change", ({ target }) => {
  const { name, query } = route();
  if (!target.value || !target.reportValidity()) return;
  query.set(target.name, target.valueAsNumber);
  location.hash = `${name}?${query}`;
});
addEventListener("hashchange", update);
document.addEventListener("visibilitychange", update);
update();

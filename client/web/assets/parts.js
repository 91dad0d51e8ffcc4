// Pieces that several views share.
import { html } from "./dom.js";
import { count, duration, number, percent } from "./words.js";

const ORIGINS_NAMED = 3;

export const TASK_STATES = ["succeeded", "failed", "cancelled", "skipped", "running"];

export const link = (view, query) => `#${view}?${new URLSearchParams(query)}`;
export const tasksEnded = (tasks) => tasks.total - tasks.waiting - tasks.running;
export const tasksRun = (tasks) => tasks.succeeded + tasks.failed;
export const isPresent = (worker) => !["lost", "asleep", "stopped", "unreachable", "failed", "revoked"].includes(worker.state);
export const mayControl = (cluster, user) => cluster.role === "admin" || cluster.user === user;

export const state = (name) => html(`span.state.${name}`, name);
export const columnName = (name) => name || "item";
export const section = (title, ...children) => html("section", html("h2", title), children);
export const empty = (...children) => html("p.empty", children);
export const button = (action, to, more = {}) =>
  html("button", { "data-key": `${action} ${to}`, "data-action": action, "data-to": to, ...more }, action);

export const tile = (label, value, detail) =>
  html("div.tile", html("span.quiet", label), html("strong", value), html("span.quiet", detail));

export const meter = (part, whole, kind = "running") =>
  html("div.bar", part > 0 && html(`i.${kind}`, { style: `width:${percent(part, whole)}` }));

export function progress(tasks) {
  const present = TASK_STATES.filter((name) => tasks[name]);
  const title = [...present, "waiting"].map((name) => `${number(tasks[name])} ${name}`).join(", ");
  const piece = (name) => html(`i.${name}`, { style: `width:${percent(tasks[name], tasks.total)}` });
  return html("div.bar", { title, role: "img", "aria-label": title }, present.map(piece));
}

export function counts(tasks) {
  return html(
    "div.quiet",
    `${number(tasksRun(tasks))} of ${number(tasks.total)}`,
    tasks.running > 0 && ` · ${number(tasks.running)} running`,
    tasks.failed > 0 && [" · ", html("span.bad", `${number(tasks.failed)} failed`)],
    ["cancelled", "skipped"].map((name) => tasks[name] > 0 && ` · ${number(tasks[name])} ${name}`),
  );
}

// The manager's "pending" is a hold, and its "failed" covers a job whose tasks were only skipped.
export function jobState({ state: name, tasks, stopped_by: stoppedBy }) {
  if (name === "pending") return state("held");
  return state(name === "failed" && !tasks.failed && tasks.skipped && !stoppedBy ? "skipped" : name);
}

// A flow's step is named FLOW.STEP, so it is the start that gives way.
export function jobName({ name }) {
  const [, start, end] = name.match(/^(.+)(\.[^.]+)$/s) ?? [];
  return html("span.job-name", start && html("span", start), html("span", end ?? (name || "unnamed")));
}

// Names the earlier jobs where the trouble began. `find` gives a job by its id, if that is known.
export function whySkipped(job, find) {
  const origins = [], seen = new Set(job.tasks.skipped ? [...job.after, ...job.after_each] : []);
  for (const id of seen) {
    const earlier = find(id);
    if (earlier?.tasks.skipped) [...earlier.after, ...earlier.after_each].forEach((each) => seen.add(each));
    if (earlier?.tasks.failed || earlier?.stopped_by || earlier?.state === "cancelled") origins.push(earlier);
    else if (earlier?.tasks.cancelled && job.after_each.length) origins.push(earlier);
  }
  const fate = ({ state: name, tasks }) =>
    (name === "cancelled" ? " was cancelled" : tasks.failed || name === "failed" ? " failed" : " had tasks cancelled");
  return origins.length > 0 && [
    `${count(job.tasks.skipped, "task")} skipped, because `,
    origins.slice(0, ORIGINS_NAMED).map((origin, i) =>
      [i > 0 && ", and ", html("a", { href: link("job", { id: origin.id }) }, origin.name || `job ${origin.id}`), fate(origin)]),
    origins.length > ORIGINS_NAMED && `, and ${number(origins.length - ORIGINS_NAMED)} more`,
  ];
}

export const runTime = (job, now) =>
  job.started_at ? duration((job.ended_at ?? now) - job.started_at) : "";

export function jobButtons(job, cluster) {
  const { failed, cancelled } = job.tasks;
  const goesOn = !job.ended && job.state !== "cancelled";
  return html(
    "div.actions",
    mayControl(cluster, job.user) && [
      failed + cancelled > 0 && button("retry", job.id),
      goesOn && [
        button("promote", job.id),
        button(job.state === "pending" ? "release" : "hold", job.id),
        button("cancel", job.id, { "data-question": `Cancel job ${job.id}, ${job.name}?` }),
      ],
    ],
  );
}

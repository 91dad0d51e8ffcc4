// Pieces that several views share.
import { html } from "./dom.js";
import { duration, number, percent } from "./words.js";

export const TASK_STATES = ["succeeded", "failed", "cancelled", "skipped", "running"];

export const link = (view, query) => `#${view}?${new URLSearchParams(query)}`;
export const tasksEnded = (tasks) => tasks.total - tasks.waiting - tasks.running;
export const isPresent = (worker) => !["lost", "stopped", "unreachable"].includes(worker.state);
export const mayControl = (cluster, user) => cluster.role === "admin" || cluster.user === user;

export const state = (name) => html(`span.state.${name}`, name);
export const section = (title, ...children) => html("section", html("h2", title), children);
export const empty = (...children) => html("p.empty", children);
export const button = (action, to, more = {}) =>
  html("button", { "data-action": action, "data-to": to, ...more }, action);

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
    `${number(tasksEnded(tasks))} of ${number(tasks.total)}`,
    tasks.running > 0 && ` · ${number(tasks.running)} running`,
    tasks.failed > 0 && [" · ", html("span.bad", `${number(tasks.failed)} failed`)],
  );
}

export const runTime = (job, now) =>
  job.started_at ? duration((job.ended_at ?? now) - job.started_at) : "";

export function jobButtons(job, cluster) {
  const { failed, cancelled, skipped } = job.tasks;
  const goesOn = !job.ended && job.state !== "cancelled";
  return html(
    "div.actions",
    mayControl(cluster, job.user) && [
      failed + cancelled + skipped > 0 && button("retry", job.id),
      goesOn && [
        button("promote", job.id),
        button(job.state === "pending" ? "release" : "hold", job.id),
        button("cancel", job.id, { "data-question": `Cancel job ${job.id}, ${job.name}?` }),
      ],
    ],
  );
}

import { histogram, timeline } from "./charts.js";
import { html } from "./dom.js";
import * as parts from "./parts.js";
import { ago, count, duration, number, size } from "./words.js";

const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

// As a terminal would leave it: no colour codes, and only the last state of a redrawn line.
const plain = (text) => text.replace(COLOUR_CODES, "").split("\n")
  .map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");

function summary({ job, cluster, command, now }) {
  const { tasks } = job;
  const upstream = [...job.after, ...job.after_each, ...job.after_end];
  const notes = [
    job.stopped_by,
    job.warning,
    ...(job.set_aside ?? []).map(({ worker, why }) => `${worker} is set aside: ${why}`),
  ];
  return [
    html("div.spread.title", html("h1", job.name || "unnamed"), parts.jobButtons(job, cluster)),
    html(
      "p.quiet",
      parts.state(job.state),
      ` · job ${job.id} · ${job.user}`,
      job.submitted_at && ` · sent ${ago(job.submitted_at, now)}`,
      job.group && [" · in ", html("a", { href: parts.link("flow", { user: job.user, group: job.group }) }, job.group)],
      upstream.map((id, i) => [i ? ", " : " · after ", html("a", { href: parts.link("job", { id }) }, `job ${id}`)]),
    ),
    html(
      "div.card.padded.summary",
      html(
        "div.spread",
        html("div.legend", [...parts.TASK_STATES, "waiting"].filter((name) => tasks[name]).map((name) =>
          html(`span.state.${name}`, `${number(tasks[name])} ${name}`))),
        html("span", parts.runTime(job, now), job.time_left && ` so far, ${duration(Math.ceil(job.time_left))} left`),
      ),
      parts.progress(tasks),
      command && html("pre.command", command),
      !job.warning && job.waits_for?.map((why) => html("div.quiet", `Waiting: ${why}`)),
      notes.filter(Boolean).map((note) => html("div.note", note)),
    ),
  ];
}

function failures({ id, causes }) {
  if (!causes.length) return parts.empty("No task has failed.");
  return html("ul.card.causes", causes.map((cause) => html(
    "li",
    html(
      "div.spread",
      html("span", html("strong.bad", count(cause.count, "task")), ` ${cause.count === 1 ? "that" : "like one that"} ${cause.text}`),
      html("a", { href: parts.link("job", { id, task: cause.example_task, stream: "stderr" }) }, `task ${cause.example_task}`),
    ),
    cause.example && html("pre", plain(cause.example)),
  )));
}

function taskFacts(task, now) {
  return [
    task.state === "failed" && task.text,
    task.waits_for,
    task.worker && `on ${task.worker}`,
    task.started && duration((task.ended ?? now) - task.started),
    task.attempts > 1 && `attempt ${task.attempts}`,
    task.peak_memory && `${size(task.peak_memory)} at most`,
  ].filter(Boolean).map((fact) => ` · ${fact}`);
}

function output({ job, task, output: { text, left_out: leftOut, behind }, stream, now }) {
  const tab = (name) => html(
    "a.chip",
    { href: parts.link("job", { id: job.id, task: task.task, stream: name }), "aria-current": name === stream && "true" },
    name,
  );
  return html(
    "div.card.padded.summary",
    html(
      "div.spread",
      html(
        "div",
        html("label", "Task ", html("input", {
          type: "number", name: "task", min: 1, max: job.tasks.total, value: task.task })),
        parts.state(task.state),
        html("span.quiet", taskFacts(task, now)),
      ),
      html("div", tab("stdout"), tab("stderr")),
    ),
    html("pre.output", { tabindex: 0 }, plain(text) || html("span.quiet", `Nothing on ${stream}.`)),
    leftOut > 0 && html(
      "div.quiet",
      `${behind ? "Still reading. " : ""}The first ${size(leftOut)} are left out: `,
      html("code", `jm output ${job.id} ${task.task}${stream === "stderr" ? " --stderr" : ""}`),
      " gives all.",
    ),
  );
}

// While a large job is first read, the page asks again at once.
export const isCatchingUp = ({ job, tally }) => tally && tally.read < parts.tasksEnded(job.tasks);

export function job(view) {
  if (!view.tally)
    return [summary(view), parts.empty("Only its owner and admins can see its tasks and output.")];

  const reading = isCatchingUp(view) && html("span.quiet", ` ${count(view.tally.read, "task")} read so far`);
  return [
    summary(view),
    parts.section(["Timeline", reading], timeline(view)),
    html("div.pair", parts.section("Run times", histogram(view)), parts.section("Failures by cause", failures(view.job))),
    view.task && parts.section("Output", output(view)),
  ];
}

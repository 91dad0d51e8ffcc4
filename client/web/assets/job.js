import { histogram, timeline } from "./charts.js";
import { html } from "./dom.js";
import * as parts from "./parts.js";
import { taskSection } from "./task.js";
import { plain } from "./terminal.js";
import { ago, count, duration, number } from "./words.js";

function summary({ job, cluster, command, now, tally, upstream: earlier }) {
  const { tasks } = job;
  const upstream = [...job.after, ...job.after_each, ...job.after_end];
  const notes = [
    job.stopped_by,
    parts.whySkipped(job, (id) => earlier[id]),
    job.warning,
    ...(job.set_aside ?? []).map(({ worker, why }) => `${worker} is set aside: ${why}`),
  ];
  return [
    html("div.spread.title", html("h1", job.name || "unnamed"), parts.jobButtons(job, cluster)),
    html(
      "p.quiet",
      parts.jobState(job),
      ` · job ${job.id} · ${job.user}`,
      job.submitted_at && ` · sent ${ago(job.submitted_at, now)}`,
      job.group && [" · in ", html("a", { href: parts.link("flow", { user: job.user, group: job.group }) }, job.group)],
      upstream.map((id, i) => [i ? ", " : " · after ", html("a", { href: parts.link("job", { id }) }, `job ${id}`)]),
    ),
    html(
      "div.card.padded.summary",
      html(
        "div.spread",
        html(
          "div.legend",
          [...parts.TASK_STATES, "waiting"].filter((state) => tasks[state]).map((state) =>
            html(`a.state.${state}`, { href: tally && parts.link("tasks", { id: job.id, state }) }, `${number(tasks[state])} ${state}`)),
          tally && html("a.all-tasks", { href: parts.link("tasks", { id: job.id }) }, "List all tasks"),
        ),
        html("span", parts.runTime(job, now), job.time_left && `${job.started_at ? " so far, " : ""}${duration(Math.ceil(job.time_left))} left`),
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
  const all = html("li", html("a", { href: parts.link("tasks", { id, state: "failed" }) }, "List the failed tasks"));
  return html("ul.card.causes", causes.map((cause) => html(
    "li",
    html(
      "div.spread",
      html("span", html("strong.bad", count(cause.count, "task")), ` ${cause.count === 1 ? "that" : "like one that"} ${cause.text}`),
      html("a", { href: parts.link("job", { id, task: cause.example_task, stream: "stderr" }) }, `task ${cause.example_task}`),
    ),
    cause.example && html("pre", plain(cause.example)),
  )), all);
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
    view.task && taskSection(view),
  ];
}

import { html } from "./dom.js";
import * as parts from "./parts.js";
import { ago, count, duration, number, sum } from "./words.js";

function timing(job, now) {
  if (job.ended) return [parts.runTime(job, now), html("div.quiet", ago(job.ended_at, now))];
  if (!job.started_at) return html("div.quiet", `sent ${ago(job.submitted_at, now)}`);
  return [
    job.time_left && `${duration(Math.ceil(job.time_left))} left`,
    html("div.quiet", `${parts.runTime(job, now)} so far`),
  ];
}

function jobRow(job, { cluster, now }, known) {
  const notes = [job.warning, parts.whySkipped(job, (id) => known.get(id))];
  return html(
    "li.row",
    { "data-key": job.id, "data-job": job.id },
    html(
      "div.name",
      html("a", { href: parts.link("job", { id: job.id }), title: job.name }, parts.jobName(job)),
      html("div.quiet", `${job.id} · ${job.user}`, job.group && ` · ${job.group}`),
    ),
    parts.jobState(job),
    html("div.progress", parts.progress(job.tasks), parts.counts(job.tasks)),
    html("div.timing", timing(job, now)),
    parts.jobButtons(job, cluster),
    notes.filter(Boolean).map((note) => html("div.note", note)),
  );
}

export function jobList(jobs, total, view) {
  const known = new Map((view.jobs ?? [...view.unended, ...view.ended]).map((job) => [job.id, job]));
  return [
    html("ul.card.rows", jobs.map((job) => jobRow(job, view, known))),
    total > jobs.length &&
      html("p.quiet", `${number(total - jobs.length)} more: `, html("code", "jm jobs"), " lists all."),
  ];
}

function tiles({ cluster, tasks }) {
  const present = cluster.workers.filter(parts.isPresent);
  const ready = present.filter((worker) => worker.state === "ready");
  const slots = sum(present, (worker) => (worker.state === "ready" ? worker.slots : worker.busy));
  return html(
    "div.tiles",
    parts.tile("Slots busy", number(sum(present, (worker) => worker.busy)), `of ${number(slots)}`),
    parts.tile("Tasks waiting", number(tasks.waiting ?? 0), `in ${count(cluster.unended_jobs, "job")}`),
    parts.tile("Tasks failed", number(tasks.failed ?? 0), "in those jobs"),
    parts.tile("Machines ready", number(ready.length), `of ${number(cluster.workers.length)}`),
  );
}

export function queue(view) {
  const { cluster, unended, ended } = view;
  return [
    tiles(view),
    parts.section(
      "Queue",
      unended.length
        ? jobList(unended, cluster.unended_jobs, view)
        : parts.empty("Nothing is queued. Try ", html("code", "jm submit --array 1-10 -- sleep {}")),
    ),
    ended.length > 0 &&
      parts.section("Ended", jobList(ended, cluster.jobs - cluster.unended_jobs, view)),
  ];
}

// One task on its job's page: its values, output, attempts and files.
import { html } from "./dom.js";
import * as parts from "./parts.js";
import { plain } from "./terminal.js";
import { duration, size } from "./words.js";

function facts(task, now) {
  return [
    task.state === "failed" && task.text,
    task.waits_for,
    task.worker && `on ${task.worker}`,
    task.started && duration((task.ended ?? now) - task.started),
    task.attempts > 1 && `attempt ${task.attempts}`,
    task.peak_memory && `${size(task.peak_memory)} at most`,
  ].filter(Boolean).map((fact) => ` · ${fact}`);
}

const valueList = (values) => values.length > 0 && html("div.values", values.map(([name, value]) =>
  html("span", html("span.quiet", `${parts.columnName(name)} `), html("code", value))));

function output({ job, task, output: { text, left_out: leftOut, behind }, stream }) {
  return [
    html(
      "pre.output",
      { tabindex: 0, "data-key": `${job.id} ${task.task} ${task.attempts} ${stream}`, "data-from": leftOut,
        "data-task": task.task, "data-stream": stream },
      plain(text) || html("span.quiet", `Nothing on ${stream}.`),
    ),
    leftOut > 0 && html(
      "div.quiet",
      `${behind ? "Still reading. " : ""}The first ${size(leftOut)} are left out: `,
      html("code", `jm output ${job.id} ${task.task}${stream === "stderr" ? " --stderr" : ""}`),
      " gives all. What you select or scroll to stays until you leave it.",
    ),
  ];
}

const attempts = (history) => history.length > 0 && html(
  "div.attempts",
  html("h3", "Attempts that did not succeed"),
  html("ul.causes", history.map((attempt) => html(
    "li",
    html("strong", `Attempt ${attempt.attempt}`),
    ` ${attempt.text}`,
    html("span.quiet", facts({ ...attempt, ended: attempt.ended ?? attempt.started })),
    attempt.note && html("pre", plain(attempt.note)),
  ))),
);

function fileList({ job, task, files }) {
  if (!files || files.shown?.length === 0) return null;
  const entry = ({ path, size: bytes }) => html(
    "li",
    html("a", { href: `file?${new URLSearchParams({ id: job.id, task: task.task, path })}`, download: path.split("/").at(-1) }, path),
    html("span.quiet", ` ${size(bytes)}`),
  );
  return html(
    "div.files",
    html("h3", "Result files"),
    files.why ? html("div.note", files.why) : html("ul", files.shown.map(entry)),
    files.has_more && html("div.quiet", "There are more: ", html("code", `jm fetch ${job.id} --task ${task.task}`), " gives all."),
  );
}

export function taskSection(view) {
  const { job, task, stream, now } = view;
  const tab = (name) => html(
    "a.chip",
    { href: parts.link("job", { id: job.id, task: task.task, stream: name }), "aria-current": name === stream && "true" },
    name,
  );
  const chooser = html("input", { type: "number", name: "task", min: 1, max: job.tasks.total, value: task.task });
  return parts.section(`Task ${task.task}`, html(
    "div.card.padded.summary",
    html(
      "div.spread",
      html("div", html("label", "Go to ", chooser), parts.state(task.state), html("span.quiet", facts(task, now))),
      html("div", tab("stdout"), tab("stderr")),
    ),
    valueList(view.values),
    output(view),
    attempts(task.history),
    fileList(view),
  ));
}

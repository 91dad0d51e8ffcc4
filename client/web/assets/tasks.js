// A job's tasks as a table. The server filters and sorts, and gives one page.
import { html } from "./dom.js";
import * as parts from "./parts.js";
import { count, duration, number, size } from "./words.js";

const OUTCOME = { outcome: "Outcome", time: "Time", memory: "Memory", attempts: "Attempts", worker: "Worker" };
const LARGEST_FIRST = ["time", "memory", "attempts"];

// This address with some changes, at its first page unless one is given.
const changed = (query, changes) => parts.link("tasks",
  Object.entries({ ...Object.fromEntries(query), from: null, ...changes }).filter(([, value]) => value));

function filters({ tasks }, query) {
  const chosen = query.get("state") ?? "";
  const chip = (state, label) =>
    html("a.chip", { href: changed(query, { state }), "aria-current": state === chosen && "true" }, label);
  return html(
    "div.spread.filters",
    html(
      "div",
      chip("", `All ${number(tasks.total)}`),
      [...parts.TASK_STATES, "waiting"].filter((state) => tasks[state] || state === chosen)
        .map((state) => chip(state, `${number(tasks[state])} ${state}`)),
    ),
    html("input", { type: "search", name: "find", value: query.get("find") ?? "",
      placeholder: "Words, or name=value", "aria-label": "Find tasks" }),
  );
}

function heading(query, sort, label) {
  const isSorted = (query.get("sort") ?? "task") === sort;
  const isDown = query.get("order") === "down";
  const goesDown = isSorted ? !isDown : LARGEST_FIRST.includes(sort);
  return html(
    "th",
    { "aria-sort": isSorted && (isDown ? "descending" : "ascending") },
    html("a", { href: changed(query, { sort, order: goesDown && "down" }) }, label),
  );
}

function row(id, { task, values, state, text, seconds, memory, attempts, worker }) {
  const address = parts.link("job", { id, task, ...(state === "failed" && { stream: "stderr" }) });
  return html(
    "tr",
    { "data-key": task },
    html("th", html("a", { href: address }, task)),
    values.map((value) => html("td.value", { title: value }, value)),
    html("td", parts.state(state), text && html("span.quiet", ` ${text}`)),
    [seconds !== null && duration(seconds), memory > 0 && size(memory), attempts || "", worker].map((cell) => html("td", cell)),
  );
}

function pages({ from, rows, matches, page_size: step }, query) {
  const turn = (label, to) => html("a.chip", { href: changed(query, { from: to }) }, label);
  return html(
    "p.spread.pages",
    html("span.quiet", `${number(from + 1)} to ${number(from + rows.length)} of ${count(matches, "task")}`),
    html("span", from > 0 && turn("Previous", Math.max(from - step, 0)), from + step < matches && turn("Next", from + step)),
  );
}

function unread({ job, table }) {
  if (table.behind) return html("p.quiet", `Still reading, with ${count(table.read, "task")} so far.`);
  return table.read < job.tasks.total && html(
    "p.note", `Only the first ${count(table.read, "task")} are here. `, html("code", `jm tasks ${job.id}`), " lists all.");
}

export function tasks(view, query) {
  const { job, table } = view;
  const title = html("h1", "Tasks of ", html("a", { href: parts.link("job", { id: job.id }) }, job.name || "unnamed"));
  if (!table) return [title, parts.empty("Only its owner and admins can see its tasks.")];

  const headings = [["task", "Task"], ...table.columns.map((name, i) => [`${i}`, parts.columnName(name)]), ...Object.entries(OUTCOME)];
  return [
    title,
    filters(job, query),
    html("div", unread(view)),
    table.rows.length ? [
      html("div.card.scrolls", html(
        "table.tasks",
        html("tr", headings.map(([sort, label]) => heading(query, sort, label))),
        table.rows.map((each) => row(job.id, each)),
      )),
      pages(table, query),
    ] : parts.empty("No task matches."),
  ];
}

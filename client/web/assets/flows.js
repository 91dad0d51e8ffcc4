// A flow is the jobs of one user's group, with an edge for each job that another waits for.
import { html, svg } from "./dom.js";
import * as parts from "./parts.js";
import { jobList } from "./queue.js";
import { count, most, sum } from "./words.js";

const WIDTH = 184, HEIGHT = 84, COLUMN = WIDTH + 56, ROW = HEIGHT + 28;
const EDGES = { after: "after all of it", after_each: "task by task", after_end: "after it ends" };
const MOST_TELLING = ["running", "failed", "queued", "pending", "cancelled", "finished"];

function flowRow({ user, group, tasks, jobs }) {
  return html(
    "li.row",
    html(
      "div.name",
      html("a", { href: parts.link("flow", { user, group }) }, group),
      html("div.quiet", `${count(sum(Object.values(jobs), Number), "job")} · ${user}`),
    ),
    parts.state(MOST_TELLING.find((state) => jobs[state])),
    html("div.progress", parts.progress(tasks), parts.counts(tasks)),
  );
}

export function flows(view) {
  const all = Object.values(view.flows);
  return parts.section(
    "Flows",
    all.length
      ? html("ul.card.rows", all.map(flowRow))
      : parts.empty("There are no flows. Jobs that share a ", html("code", "--group"), " appear here as one."),
  );
}

// A job can wait only for older ones, so the order of ids puts each after its parents.
function layOut(jobs) {
  const nodes = new Map();
  const columns = [];
  for (const job of jobs) {
    const edges = Object.keys(EDGES).flatMap((kind) =>
      job[kind].filter((id) => nodes.has(id)).map((id) => ({ kind, from: nodes.get(id) })));
    const node = { job, edges, column: most(edges, ({ from }) => from.column + 1) };
    nodes.set(job.id, node);
    (columns[node.column] ??= []).push(node);
  }
  const rows = most(columns, (column) => column.length);
  const pull = ({ edges }) => sum(edges, ({ from }) => from.y) / (edges.length || 1);
  for (const column of columns)
    column.sort((a, b) => pull(a) - pull(b)).forEach((node, row) => {
      node.x = node.column * COLUMN;
      node.y = (row + (rows - column.length) / 2) * ROW;
    });
  return { nodes: [...nodes.values()], width: (columns.length - 1) * COLUMN + WIDTH, height: rows * ROW - 8 };
}

// One that skips a column goes under the jobs there.
function edgePath(from, to, columnsBetween) {
  const gap = COLUMN - WIDTH;
  let x = from.x + WIDTH, y = from.y + HEIGHT / 2;
  const bend = (toY) => {
    const curve = `C${x + gap / 2},${y} ${x + gap / 2},${toY} ${x + gap},${toY}`;
    [x, y] = [x + COLUMN, toY];
    return curve;
  };
  let path = `M${x},${y}`;
  for (const column of columnsBetween) {
    const blocker = column.find((node) => y > node.y - 8 && y < node.y + HEIGHT + 8);
    path += `${bend(blocker ? blocker.y + (HEIGHT + ROW) / 2 : y)}h${WIDTH}`;
  }
  return `${path}${bend(to.y + HEIGHT / 2)}`;
}

function graph(jobs) {
  const { nodes, width, height } = layOut(jobs);
  const columns = [];
  for (const node of nodes) (columns[node.column] ??= []).push(node);
  const edge = ({ kind, from }, to) => [
    svg(`path.edge.${kind}`, { d: edgePath(from, to, columns.slice(from.column + 1, to.column)) }),
    svg("path.arrow", { d: `M${to.x},${to.y + HEIGHT / 2}l-7,-4v8z` }),
  ];
  const box = ({ job, x, y }) => html(
    "a.node",
    { href: parts.link("job", { id: job.id }), title: job.name,
      style: `left:${x}px;top:${y}px;width:${WIDTH}px;height:${HEIGHT}px` },
    html("strong", job.name || "unnamed"),
    parts.progress(job.tasks),
    html("div.spread", parts.state(job.state), html("span.quiet", `${parts.tasksEnded(job.tasks)}/${job.tasks.total}`)),
  );
  return html(
    "div.card.padded.scrolls",
    html(
      "div.graph",
      { style: `width:${width}px;height:${height}px` },
      svg("svg", { width, height }, nodes.map((node) => node.edges.map((each) => edge(each, node)))),
      nodes.map(box),
    ),
  );
}

const legend = () => html("p.quiet.legend", Object.entries(EDGES).map(([kind, meaning]) =>
  html("span", svg("svg", { width: 28, height: 8 }, svg(`path.edge.${kind}`, { d: "M0,4h28" })), meaning)));

export function flow(view, query) {
  const jobs = view.jobs.sort((a, b) => a.id - b.id);
  return [
    html("h1", query.get("group")),
    jobs.length
      ? [graph(jobs), legend(), parts.section("Jobs", jobList(jobs, view.count, view))]
      : parts.empty("This flow has no jobs."),
  ];
}

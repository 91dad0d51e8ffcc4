// A flow is the jobs of one user's group, with an edge for each job that another waits for.
import { html, svg } from "./dom.js";
import * as parts from "./parts.js";
import { jobList } from "./queue.js";
import { count, most, sum } from "./words.js";

const WIDTH = 184, HEIGHT = 84, COLUMN = WIDTH + 56, ROW = HEIGHT + 28;
const EDGES = { after: "after all of it", after_each: "task by task", after_end: "after it ends", feeds: "as it goes" };
const MOST_TELLING = ["running", "failed", "queued", "pending", "cancelled", "finished"];

function flowRow({ user, group, tasks, jobs }) {
  return html(
    "li.row",
    { "data-key": `${user} ${group}` },
    html(
      "div.name",
      html("a", { href: parts.link("flow", { user, group }) }, group),
      html("div.quiet", `${count(jobs.total, "job")} · ${user}`),
    ),
    parts.jobState({ state: MOST_TELLING.find((state) => jobs[state]), tasks }),
    html("div.progress", parts.progress(tasks), parts.counts(tasks)),
  );
}

export function flows({ flows: all }) {
  return parts.section(
    "Flows",
    all.length
      ? html("ul.card.rows", all.map(flowRow))
      : parts.empty("There are no flows. Jobs that share a ", html("code", "--group"), " appear here as one."),
  );
}

// The jobs that feed each job. What NAME.compute gives goes on to NAME, the next job of that name.
function feedersOf(jobs) {
  const feeders = new Map(jobs.map((job) => [job.id, []]));
  for (const feeder of jobs.filter((job) => feeders.has(job.feeds))) {
    const fed = jobs.find((job) => job.id === feeder.feeds);
    const reader = jobs.find((job) => job.id > feeder.id && `${job.name}.compute` === fed.name);
    feeders.get(fed.id).push(feeder.id);
    if (reader) feeders.get(reader.id).push(fed.id);
  }
  return feeders;
}

// A job can wait only for older ones, but it is older than those that feed it.
function layOut(jobs) {
  const nodes = new Map();
  const columns = [];
  const feeders = feedersOf(jobs);
  const turn = (job) => Math.max(job.id, ...feeders.get(job.id).map((id) => id + 0.5));
  for (const job of [...jobs].sort((a, b) => turn(a) - turn(b))) {
    const parents = { ...job, feeds: feeders.get(job.id) };
    const edges = Object.keys(EDGES).flatMap((kind) =>
      parents[kind].filter((id) => nodes.has(id)).map((id) => ({ kind, from: nodes.get(id) })));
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
    html("strong", parts.jobName(job)),
    parts.progress(job.tasks),
    html("div.spread", parts.jobState(job), html("span.quiet", `${parts.tasksRun(job.tasks)}/${job.tasks.total}`)),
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

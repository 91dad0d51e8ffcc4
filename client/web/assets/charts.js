// A job's timeline and histogram. Across, all is in percent, so they fit any width.
import { html, svg } from "./dom.js";
import { empty, link } from "./parts.js";
import { byName, count, duration, most, number, percent, sum } from "./words.js";

const HISTOGRAM_BARS = 32;
const ROWS = 200; // as in tally.c
const ROW_HEIGHT = 36;
const TICKS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120,
  300, 600, 1200, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 604800, 2592000];

function timeAxis(span) {
  const step = TICKS.find((tick) => span / tick <= 5) ?? span / 5;
  const ticks = Array.from({ length: Math.floor((0.93 * span) / step) + 1 }, (_, i) => i * step);
  return html("div.axis", ticks.map((at) => html("span", { style: `left:${percent(at, span)}` }, duration(at))));
}

// Each task gets a bar, in the first line that is free at its start.
function barsRow(bars, id, origin, span) {
  const lineEnds = [];
  for (const bar of bars.sort((a, b) => a.started - b.started)) {
    const free = lineEnds.findIndex((end) => end <= bar.started + span / 1000);
    bar.line = free < 0 ? lineEnds.length : free;
    lineEnds[bar.line] = bar.ended;
  }
  const pitch = Math.max(2, Math.min(16, 64 / lineEnds.length));
  const draw = ({ task, started, ended, state, line }) => svg(
    "a",
    { href: link("job", { id, task }), tabindex: -1 },
    svg("title", `Task ${task}: ${state}, ${duration(ended - started)}`),
    svg(`rect.task.${state}`, {
      x: percent(started - origin, span), width: percent(Math.max(ended - started, span / 300), span),
      y: line * pitch, height: pitch, rx: 2,
    }),
  );
  return svg("svg", { width: "100%", height: pitch * lineEnds.length }, bars.map(draw));
}

// The height is the number of tasks at work, and a mark on top is a failure.
function areaRow({ busy, failed }, peak, columns) {
  const level = (tasks) => ROW_HEIGHT - (tasks / peak) * (ROW_HEIGHT - 6);
  const outline = busy.map((tasks) => `V${level(tasks).toFixed(1)}h1`).join("");
  const marks = failed.map((tasks, column) => (tasks ? `M${column},0h1v4h-1z` : "")).join("");
  return svg(
    "svg",
    { width: "100%", height: ROW_HEIGHT, viewBox: `0 0 ${columns} ${ROW_HEIGHT}`, preserveAspectRatio: "none" },
    svg("path.area.succeeded", { d: `M0,${ROW_HEIGHT}${outline}V${ROW_HEIGHT}z` }),
    svg("path.area.failed", { d: marks }),
  );
}

function rowsOf({ job, tally, cluster, now }) {
  const rows = tally.rows.map((row) => ({ ...row, bars: [], running: [] }));
  for (const [task, row, started, ended, state] of tally.bars ?? [])
    rows[row].bars.push({ task, started, ended, state });

  const named = new Map(rows.map((row) => [row.worker, row]));
  const ended = new Set(tally.bars?.map(([task]) => task)); // the tally is the later report
  for (const { name, running } of cluster.workers)
    for (const { task, started } of running.filter((each) => each.job === job.id && !ended.has(each.task))) {
      const worker = named.has(name) || named.size < ROWS ? name : "other workers";
      if (!named.has(worker)) named.set(worker, { worker, tasks: 0, busy: [], failed: [], bars: [], running: [] });
      named.get(worker).running.push({ task, started, ended: now, state: "running" });
    }
  return [...named.values()].sort((a, b) => byName(a.worker, b.worker));
}

// Tasks that still run are not in the tally, and may reach past its last column.
function withRunning(row, origin, step, columns) {
  const merged = Math.max(1, Math.ceil(columns / 512));
  const busy = Array(Math.ceil(columns / merged)).fill(0);
  const failed = [...busy];
  for (let column = 0; column < Math.min(columns, row.busy.length); column++) {
    busy[Math.floor(column / merged)] += row.busy[column] / merged;
    failed[Math.floor(column / merged)] += row.failed[column];
  }
  for (const { started } of row.running) {
    const from = Math.max(0, (started - origin) / step / merged);
    for (let column = Math.floor(from); column < busy.length; column++)
      busy[column] += Math.min(1, column + 1 - from);
  }
  return { busy, failed, columns: columns / merged };
}

export function timeline(view) {
  const { job, tally: { origin, step, end, bars }, now } = view;
  const rows = rowsOf(view);
  if (!rows.length) return empty("No task has started yet.");

  const running = sum(rows, (row) => row.running.length);
  const span = Math.max((running ? now : end) - origin, 0.001);
  const areas = !bars && rows.map((row) => withRunning(row, origin, step, span / step));
  const peak = areas && most(areas, (area) => most(area.busy, Number));
  return html(
    "div.card.padded.timeline",
    rows.map((row, i) => [
      html("div.name", html("div", { title: row.worker }, row.worker), html("div.quiet", count(row.tasks + row.running.length, "task"))),
      html("div.plot", areas
        ? areaRow(areas[i], peak || 1, areas[i].columns)
        : barsRow([...row.bars, ...row.running], job.id, origin, span)),
    ]),
    html("div"),
    timeAxis(span),
    areas && html("div.quiet.caption", `Height is tasks at work, up to about ${number(Number(peak.toPrecision(2)))}. Red marks are failures.`),
  );
}

function median({ bins, count: total, shortest, longest }) {
  let seen = 0;
  const [from, to] = bins.find((bin) => (seen += bin[2]) >= total / 2);
  return Math.min(Math.max(Math.sqrt(from * to), shortest), longest);
}

export function histogram({ job, tally: { times } }) {
  if (!times.count) return empty("No task has run to its end yet.");

  const merged = Math.ceil(times.bins.length / HISTOGRAM_BARS);
  const bars = [];
  for (let i = 0; i < times.bins.length; i += merged) {
    const bins = times.bins.slice(i, i + merged);
    bars.push({ from: bins[0][0], to: bins.at(-1)[1], tasks: sum(bins, (bin) => bin[2]) });
  }
  const tallest = most(bars, (bar) => bar.tasks);
  const draw = ({ from, to, tasks }) => html(
    "div",
    { title: `${duration(from)} to ${duration(to)}: ${count(tasks, "task")}` },
    tasks > 0 && html("i", { style: `height:${percent(tasks, tallest)}` }),
  );
  const [low, high] = [bars[0].from, bars.at(-1).to];
  return html(
    "div.card.padded",
    html("div.histogram", bars.map(draw)),
    html("div.spread.quiet", [low, Math.sqrt(low * high), high].map((time) => html("span", duration(time)))),
    html(
      "p",
      `Median about ${duration(median(times))}, mean ${duration(times.mean)}, longest ${duration(times.longest)} (`,
      html("a", { href: link("job", { id: job.id, task: times.longest_task }) }, `task ${times.longest_task}`),
      ")",
    ),
  );
}

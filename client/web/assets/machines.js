import { html } from "./dom.js";
import * as parts from "./parts.js";
import { ago, byName, count, duration, number, size } from "./words.js";

const gauge = (label, bar, text) => html("div.gauge", html("span.quiet", label), bar, html("span", text));

function gpuGauge(gpu, index) {
  const use = gpu.taken_outside ? "used outside" : gpu.used ? `${Math.round(100 * gpu.used)}% booked` : "free";
  return [
    gauge(`GPU ${index}`, gpu.taken_outside ? parts.meter(1, 1, "paused") : parts.meter(gpu.used, 1), use),
    gpu.model && html("div.quiet.model", gpu.model, gpu.memory && ` · ${size(gpu.memory)}`),
  ];
}

function gauges(worker) {
  const { busy, slots, load, cpus, memory, memory_used: booked } = worker;
  return [
    gauge("Slots", parts.meter(busy, slots), `${busy} of ${slots}`),
    gauge("Load", parts.meter(load, cpus, "cancelled"), `${load.toFixed(1)} on ${count(cpus, "core")}`),
    gauge("Memory", parts.meter(booked, memory), `${booked ? `${size(booked)} of ` : ""}${size(memory)}`),
    worker.gpus.map(gpuGauge),
  ];
}

function jobsAtWork(worker) {
  const tasks = new Map();
  for (const { job } of worker.running) tasks.set(job, (tasks.get(job) ?? 0) + 1);
  return [...tasks].sort(([a], [b]) => a - b).map(([id, running]) =>
    html("a.chip", { href: parts.link("job", { id }) }, `job ${id} × ${running}`));
}

function facts(worker, cluster) {
  return [
    worker.speed > 0 && `speed ${number(worker.speed)}`,
    worker.closes_in && `closes in ${duration(worker.closes_in)}`,
    worker.user && !cluster.personal && `only for ${worker.user}`,
    ...worker.labels,
    ...Object.entries(worker.resources).map(([name, amount]) => `${name}=${amount}`),
  ].filter(Boolean).join(" · ");
}

// Workers of different owners may have one name.
const fullName = ({ name, user }, { workers }) =>
  (user && workers.some((other) => other.name === name && other.user !== user) ? `${user}/${name}` : name);

function machine(worker, { cluster, now }) {
  const isPresent = parts.isPresent(worker);
  const why = isPresent ? worker.why : worker.heard_at && `Last heard ${ago(worker.heard_at, now)}`;
  return html(
    "li.card.machine",
    { "data-key": `${worker.user}/${worker.name}`, "data-worker": worker.name },
    html("div.spread", html("h3", { title: `on ${worker.host}` }, worker.name), parts.state(worker.state)),
    why && html("div.note", why),
    isPresent && [gauges(worker), html("div", jobsAtWork(worker))],
    html(
      "div.spread.foot",
      html("span.quiet", facts(worker, cluster)),
      isPresent && parts.mayControl(cluster, worker.user) &&
        parts.button(worker.state.startsWith("drain") ? "resume" : "drain", fullName(worker, cluster)),
    ),
  );
}

export function machines(view) {
  const workers = view.cluster.workers.sort(
    (a, b) => parts.isPresent(b) - parts.isPresent(a) || byName(a.name, b.name));
  return parts.section(
    "Machines",
    workers.length
      ? html("ul.machines", workers.map((worker) => machine(worker, view)))
      : parts.empty("No worker has joined. ", html("code", "jm invite NAME --worker"), " makes a token for one."),
  );
}

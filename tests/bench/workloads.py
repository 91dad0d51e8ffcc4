"""What is measured. A system takes part in a workload by having a method of that name."""

import statistics
import time
from dataclasses import dataclass

SLOTS = 2
WARM_UP = 20


def rate(work, n, runs):
    """work(n) may return the seconds that it took, to leave its set-up out."""
    work(min(n, WARM_UP * 10))
    return [n / seconds for seconds in duration(work, n, runs)]


def duration(work, n, runs):
    def once():
        began = time.perf_counter()
        return work(n) or time.perf_counter() - began

    return [once() for _ in range(runs)]


def median_ms(work, n, runs):
    """work(1) is one round trip."""
    duration(work, 1, min(n, WARM_UP))
    sets = [sorted(duration(work, 1, n)) for _ in range(runs)]
    print(f"# p99: {statistics.median(each[n * 99 // 100] for each in sets) * 1e3:.3f} ms")
    return [statistics.median(each) * 1e3 for each in sets]


def once(work, n, runs):
    return [work(n)]


def repeated(work, n, runs):
    return [work(n) for _ in range(runs)]


@dataclass(frozen=True)
class Workload:
    text: str
    unit: str
    size: int  # the N of `make bench`
    measure: object
    slots: int = SLOTS

    @property
    def more_is_better(self):
        return self.unit.endswith("/s") or self.unit in ("%busy", "times")


USUAL = {
    "commands": Workload("N runs of /bin/true, submit to last result", "tasks/s", 10_000, rate),
    "latency": Workload("one /bin/true from the shell and back, N times", "ms", 100, median_ms),
    "tail": Workload("N instant tasks, then four of 2 s, on four slots", "s", 200, duration, 4),
    "queue": Workload("the manager's memory with N listed tasks waiting", "MiB", 100_000, once, 0),
    "array": Workload("memory that an array of N adds to the manager", "MiB", 10_000_000, once, 0),
    "functions": Workload("N identity functions in C", "tasks/s", 1_000_000, rate),
    "map": Workload("N identity functions in one Python map", "tasks/s", 200_000, rate),
    "submit": Workload("N identity functions, a Python submit each", "tasks/s", 100_000, rate),
    "tree": Workload("a reduction tree of N no-op Python tasks", "tasks/s", 100_000, rate),
    "layers": Workload("N such tasks in layers, with two parents each", "tasks/s", 100_000, rate),
    "roundtrip": Workload("submit from Python and wait, N times", "ms", 500, median_ms),
    "jmmap": Workload("N identity functions in one Octave map", "tasks/s", 100_000, rate),
    "createTask": Workload("a loop of N createTask calls in Octave", "tasks/s", 10_000, rate),
    "attach": Workload("a file of N MiB, over its slower hop", "MiB/s", 1024, repeated),
    "files": Workload("N files of 1 KiB, over their slower hop", "s", 10_000, repeated),
    "files_1m": Workload("N files of 1 MiB, over their slower hop", "MiB/s", 500, repeated),
    "busy": Workload("a small job's round trip while N MiB move", "ms", 1024, repeated),
}

# `make bench` runs these only by name.
AT_SCALE = {
    "status": Workload("jm status with N listed tasks queued, against idle", "x", 10**6, once),
    "recovery": Workload("kill -9 to an answer, with N listed tasks queued", "s", 10**6, once),
    "history": Workload("the same, with N finished and a tenth as many queued", "s", 10**7, once),
    "idle": Workload("both daemons' share of a core, over N idle seconds", "%", 30, once),
    "jobs": Workload("N one-task jobs from one client", "jobs/s", 100_000, once),
    "clients": Workload("N one-task jobs from 50 clients that each wait", "jobs/s", 10_000, once),
    "requests": Workload("N different requests, behind N that fit nowhere", "jobs/s", 5000, once),
    "chain": Workload("N Python calls that each need the one before", "tasks/s", 5000, rate),
    "job_chain": Workload("the same in a job that outlives its program", "tasks/s", 500, rate),
    "fan_in": Workload("a Python task that needs N others", "tasks/s", 100_000, rate),
    "mixed": Workload("N Python tasks of very different lengths", "%busy", 3000, repeated),
    "capped": Workload("N runs of /bin/true under --max-workers 1", "tasks/s", 5000, rate),
    "slowed": Workload("jobs of 1 to N tasks on two workers, one slowed", "s", 10, once, 0),
    "results_1k": Workload("N Python results of 1 KiB", "MiB/s", 100_000, repeated),
    "results_1m": Workload("N Python results of 1 MiB", "MiB/s", 500, repeated),
    "results_100m": Workload("N Python results of 100 MiB", "MiB/s", 6, repeated),
    "listing": Workload("jm tasks, of a job of N", "tasks/s", 10**6, once),
    "output": Workload("jm output, of N tasks that wrote a line each", "tasks/s", 10**6, once),
    "fetch": Workload("jm fetch, of N files of 1 KiB, 20 a task", "files/s", 10**5, once),
    "fetch_large": Workload("jm fetch, of N MiB in four files", "MiB/s", 2048, once),
    "destroy": Workload("jm destroy of N tasks, until the space is back", "s", 10**6, once),
    "fleet": Workload("N one-slot workers, with tasks of 1 s", "%busy", 5000, once, 0),
    "adoption": Workload("a restart, until those N workers are all back", "s", 5000, once, 0),
}
FEATURES = {
    "table": Workload("jm submit of a CSV table of N rows", "rows/s", 10**6, once),
    "flow_deep": Workload("a flow of N steps in a chain", "steps/s", 2000, once),
    "flow_wide": Workload("a flow that forks into N steps and joins them", "steps/s", 2000, once),
    "dcr": Workload("jm dcr of N pieces", "pieces/s", 10_000, rate),
    "dcr_c": Workload("decompose-compute-reduce of N pieces in C", "pieces/s", 10**6, rate),
    "parfeval": Workload("a loop of N parfeval calls in Octave", "tasks/s", 1000, rate),
    "parfor": Workload("a parfor of N trivial iterations", "iterations/s", 10**6, rate),
    "parfor_busy": Workload("a parfor of N s of computing, against for", "times", 10, repeated),
    "parfor_empty": Workload("an empty parfor on an open pool, N times", "ms", 200, repeated),
    "gplus": Workload("gplus on four labs, N times", "ms", 1000, repeated, 4),
    "spmd_empty": Workload("an empty spmd block on four labs, N times", "ms", 50, repeated, 4),
    "findJob": Workload("findJob in Octave, among N jobs", "jobs/s", 10_000, once),
    "job_list": Workload("jm jobs, with N held jobs", "jobs/s", 100_000, once),
    "dashboard": Workload("an update of the queue's page, with N held jobs", "ms", 100_000, once),
    "dashboard_tasks": Workload("the slowest search or sort of N tasks", "ms", 10**6, once),
    "dashboard_job": Workload("the first read of a job of N tasks", "tasks/s", 10**6, once),
}
POOLS = {
    "pool_start": Workload("a new Pool, one map of ten and its end, N times", "ms", 50, median_ms),
    "pool_small": Workload("Pool.map of ten numbers, N times", "ms", 300, median_ms),
    "pool_map": Workload("Pool.map of N numbers", "calls/s", 2 * 10**6, rate),
    "pool_imap": Workload("Pool.imap of N numbers, a task each", "calls/s", 30_000, rate),
    "pool_apply": Workload("N calls of Pool.apply_async", "calls/s", 30_000, rate),
    "pool_busy": Workload("Pool.map of N calls that compute for some ms", "calls/s", 400, rate),
    "pool_large": Workload("Pool.map of N arguments of 1 MiB", "MiB/s", 256, repeated),
}
WORKLOADS = USUAL | AT_SCALE | FEATURES | POOLS

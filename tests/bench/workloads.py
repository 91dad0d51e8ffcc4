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
        return self.unit.endswith("/s")


WORKLOADS = {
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
    "busy": Workload("a small job's round trip while N MiB move", "ms", 1024, repeated),
}

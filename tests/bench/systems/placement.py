"""This project's scheduling, on real daemons."""

import json
import os
from pathlib import Path

from systems.base import BUILD, timed, until
from systems.features import Features
from systems.jobmanager import jm

SPIN = ("awk", "BEGIN { for (i = 0; i < 2e7; i++); }")

# In a session of its own, since the kernel may share a core between sessions first.
HOG = ("setsid", "sh", "-c", "while :; do :; done")
HOGS = 3


class Learned(Features):
    def capped(self, n):
        return timed(jm, "run", "--max-workers", 1, "--array", f"1-{n}", "--", "/bin/true")

    def pinned_worker(self, name, core):
        flags = ("--state", Path(name).absolute(), "--profile", os.environ["JM_PROFILE"])
        self.spawn("taskset", "--cpu-list", core, BUILD / "bin/workerd", *flags, "--name", name)

    def spin(self, tasks):
        return timed(jm, "run", "--array", f"1-{tasks}", "--", *SPIN)

    def slowed(self, n):
        """Two workers have a core each, and one shares its core with programs from outside."""
        cores = sorted(os.sched_getaffinity(0))
        for _ in range(HOGS):
            self.spawn("taskset", "--cpu-list", cores[-1], *HOG)
        self.pinned_worker("free", cores[0])
        self.pinned_worker("slowed", cores[-1])
        until(lambda: jm("workers", "--json").count('"ready"') == 2)
        self.spin(3 * n)
        for worker in json.loads(jm("workers", "--json")):
            print("# {name}: speed {speed:.2f}, outside load {outside_load:.1f}".format(**worker))
        seconds = [self.spin(tasks) for tasks in range(1, n + 1)]
        print("# each job:", *(f"{each:.2f}" for each in seconds))
        return sum(seconds)


class FastDisk(Learned):
    only = ("commands", "latency", "functions", "map", "roundtrip", "job_chain", "flow_deep")
    prefix = ()


class FirstFree(Learned):
    only = ("slowed",)
    manager_flags = ("--placement", "first-free")

"""This project, with default settings: every result is synced, and every byte encrypted."""

import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from systems.base import (
    BUILD,
    LOOPBACK,
    MIB,
    Graphs,
    Results,
    System,
    make_large_file,
    make_small_files,
    memory_mib,
    octave,
    octave_map,
    output,
    tail_seconds,
    timed,
    until,
)
from systems.pools import Pools


def jm(*argv, input=None):
    return output(BUILD / "bin/jm", *argv, input=input).strip()


def loopback_mib():
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text()) / MIB


class Personal(System, Results, Pools):
    """The personal cluster, where tasks run in place."""

    isolated = False

    def start(self, slots):
        jm("local", "start", "--slots", slots)

    def stop(self):
        self.pool_stop()
        jm("local", "stop")

    @cached_property
    def jmcluster(self):
        sys.path.append(str(BUILD / "python"))
        os.environ["PYTHONPATH"] = sys.path[-1]
        import jmcluster

        return jmcluster

    @cached_property
    def pool(self):
        return self.jmcluster.Executor()

    def new_pool(self):
        return self.jmcluster.Pool()

    def pool_stop(self):
        if "pool" in vars(self):
            self.pool.shutdown()
        if "processes" in vars(self):
            self.processes.close()
            self.processes.join()

    def gather_calls(self, function, arguments):
        return list(self.pool.map(function, arguments))

    def commands(self, n):
        seconds = timed(jm, "run", "--array", f"1-{n}", "--", "/bin/true")
        assert json.loads(jm("status", "last", "--json"))["tasks"]["succeeded"] == n
        return seconds

    def latency(self, n):
        jm("run", "--", "/bin/true")

    def tail(self, n):
        jm("run", "--each-line", "-", "--", "sleep", "{}", input=tail_seconds(n))


class Cluster(Personal, Graphs):
    """A manager and two workers over TCP, with 5 ms added to each of their syncs."""

    targets = ("bench/functions", "bench/jobs", "bench/fleet", "bench/slow_disk")
    prefix = ("env", f"LD_PRELOAD={BUILD / 'bench/slow_disk'}")
    manager_flags = ()

    def manager_start(self, address):
        flags = ("--state", Path("manager").absolute(), "--listen", address, *self.manager_flags)
        self.manager = self.spawn(BUILD / "bin/jobmanagerd", *flags, prefix=self.prefix)

    def enrol(self, profile):
        return "--profile", profile

    def start(self, slots):
        profile = Path("manager/admin.profile").absolute()
        os.environ["JM_PROFILE"] = str(profile)
        self.manager_start(f"{LOOPBACK}:0")
        until(profile.exists)
        self.address = json.loads(profile.read_text())["address"]
        self.workers = [self.worker_start(name, profile, slots // 2) for name in "ab" if slots]
        until(lambda: jm("workers", "--json").count('"ready"') == len(self.workers))

    def worker_start(self, name, profile, slots):
        flags = ("--name", name, "--state", Path(f"worker-{name}").absolute(), "--slots", slots)
        return self.spawn(BUILD / "bin/workerd", *flags, *self.enrol(profile), prefix=self.prefix)

    def stop(self):
        self.pool_stop()
        System.stop(self)

    def queue(self, n):
        items = "".join(f"{number}\n" for number in range(n))
        seconds = timed(lambda: jm("submit", "--each-line", "-", "--", "echo", "{}", input=items))
        print(f"# submitted in {seconds:.3f} s")
        return memory_mib(self.manager.pid)

    def array(self, n):
        before = memory_mib(self.manager.pid)
        print(f"# submitted in {timed(jm, 'submit', '--array', f'1-{n}', '--', 'true'):.3f} s")
        return memory_mib(self.manager.pid, "VmHWM") - before

    # ------------------------------------------------------------ functions

    def functions(self, n):
        return float(output(BUILD / "bench/functions", n))

    def map(self, n):
        assert list(self.pool.map(lambda x: x, range(n))) == list(range(n))

    def submit(self, n):
        same = lambda x: x  # noqa: E731
        futures = [self.pool.submit(same, x) for x in range(n)]
        assert [future.result() for future in futures] == list(range(n))

    def roundtrip(self, n):
        assert self.pool.submit(lambda x: x, n).result() == n

    def jmmap(self, n):
        return octave_map("jmmap(@(x) x, 1, inputs)", n)

    def createTask(self, n):
        def loop(count):
            return octave(
                "job = createJob(); createTask(job, @plus, 1, {0, 1}); tic;"
                f"for i = 1:{count}, task = createTask(job, @plus, 1, {{i, 1}}); end; disp(toc)"
            )

        seconds = loop(n)
        print(f"# {n} calls {seconds:.3f} s; four times as many {loop(4 * n):.3f} s")
        return seconds

    def graph(self, step, parents):
        job, tasks = self.pool.cluster.create_job(), []
        for each in parents:
            tasks.append(job.add(step, *(tasks[index] for index in each)))
        return job.submit().result(tasks[-1])

    job_chain = Graphs.chain

    def chain(self, n):
        step, future = (lambda value: value + 1), 0
        for _ in range(n):
            future = self.pool.submit(step, future)
        assert future.result() == n

    # ------------------------------------------------------------ files

    def hops(self, path):
        """The seconds from here to the manager, and from there to the end of a task."""
        there = timed(jm, "submit", "--hold", "--attach", path, "--", "test", "-e", path)
        return there, timed(lambda: (jm("release", "last"), jm("wait", "last")))

    def slower_hop(self, path):
        first = self.hops(path)
        before = loopback_mib()
        again = sum(self.hops(path))
        print("# to the manager {:.3f} s, to the task {:.3f} s;".format(*first), end=" ")
        print(f"a second job {again:.3f} s, with {loopback_mib() - before:.1f} MiB on loopback")
        for job in json.loads(jm("jobs", "--json")):
            jm("destroy", job["id"])
        return max(first)

    def attach(self, n):
        seconds = self.slower_hop(make_large_file(n))
        peaks = (memory_mib(daemon.pid, "VmHWM") for daemon in (self.manager, *self.workers))
        print("# peak memory: manager {:.0f} MiB, workers {:.0f} and {:.0f} MiB".format(*peaks))
        return n / seconds

    def files(self, n):
        return self.slower_hop(make_small_files(n))

    def files_1m(self, n):
        return n / self.slower_hop(make_small_files(n, MIB))

    def busy(self, n):
        large, trips = make_large_file(n), []
        with ThreadPoolExecutor() as background:
            moving = background.submit(jm, "run", "--attach", large, "--", "test", "-e", large)
            while not trips or not moving.done():
                trips.append(timed(self.latency, 1) * 1e3)
            moving.result()
        trips.sort()
        print(f"# {len(trips)} trips: p99 {trips[len(trips) * 99 // 100]:.1f} ms, ", end="")
        print(f"slowest {trips[-1]:.1f} ms")
        return statistics.median(trips)


class Shared(Cluster):
    """Workers for all users, whose tasks have a private uid and private temporary folders."""

    only = ("commands", "latency") if os.geteuid() == 0 else ("nothing without root",)

    def enrol(self, profile):
        Path().chmod(0o711)
        return "--join", jm("invite", "lab", "--worker")

"""Peers with a Python client. Each is imported only inside its own virtual environment.

Functions are lambdas, so that they travel by value."""

import os
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType

from systems.base import LOOPBACK, Graphs, Results, System, listening, memory_mib, now, until

BATCH = 1000
QUIET = {"stdout": None, "stderr": None}
HYPERQUEUE_CLUSTER = """
import os, signal, sys
from hyperqueue.cluster import LocalCluster, WorkerConfig
slots = int(sys.argv[1])
cluster = LocalCluster(os.path.abspath("server"), WorkerConfig(slots) if slots else None)
open("started", "w").close()
signal.pause()
"""


class Dask(System, Graphs, Results):
    """Tuned for short tasks: no queueing at the scheduler, no stealing, no profiler.

    Every address is given, since Dask otherwise finds its own by routing towards a public one."""

    requirement = "distributed==2026.11.0"
    slowness = 40
    sizes = MappingProxyType({"results_1k": 5000, "chain": 1000})

    def start(self, slots):
        os.environ.update(
            DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION="inf",
            DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING="False",
            DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED="False",
        )
        from distributed import Client

        address = f"tcp://{LOOPBACK}:8786"
        local = ("--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0")
        self.scheduler = self.spawn("dask", "scheduler", "--port", 8786, *local)
        for _ in range(slots):
            self.spawn("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local)
        until(lambda: listening(8786))
        self.client = Client(address)
        if slots:
            self.client.wait_for_workers(slots)

    def stop(self):
        self.client.close()
        super().stop()

    def known(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    def gather(self, make_futures, wanted):
        until(lambda: self.known() == 0, 0.05)  # the clean-up of the run before is not timed
        began = now()
        futures = make_futures()
        assert self.client.gather(futures) == wanted
        return now() - began

    def commands(self, n):
        run = lambda _: subprocess.call(["/bin/true"])  # noqa: E731
        return self.gather(lambda: self.client.map(run, range(n), pure=False), [0] * n)

    def map(self, n):
        numbers = list(range(n))
        return self.gather(lambda: self.client.map(lambda x: x, numbers, pure=False), numbers)

    def submit(self, n):
        numbers, same = list(range(n)), lambda x: x
        return self.gather(
            lambda: [self.client.submit(same, x, pure=False) for x in numbers], numbers
        )

    def roundtrip(self, n):
        assert self.client.submit(lambda x: x, n, pure=False).result() == n

    def timed_graph(self, parents):
        until(lambda: self.known() == 0, 0.05)
        return super().timed_graph(parents)

    def graph(self, step, parents):
        """The whole graph in one call, which is its quickest way."""
        keys = [("step", number) for number in range(len(parents))]
        tasks = ((step, *(keys[index] for index in each)) for each in parents)
        return self.client.get(dict(zip(keys, tasks, strict=True)), keys[-1])

    def gather_calls(self, function, arguments):
        return self.client.gather(self.client.map(function, arguments, pure=False))

    def queue(self, n):
        self.held = self.client.map(lambda x: x, range(n), pure=False)
        until(lambda: self.known() >= n, 0.1)
        return memory_mib(self.scheduler.pid)


class BatchedDask(Dask):
    """The user cuts the inputs into batches by hand, and a batch is one task and one result."""

    only = ("map",)
    slowness = 1

    def map(self, n):
        batches = [list(range(first, min(first + BATCH, n))) for first in range(0, n, BATCH)]
        same = lambda batch: [(lambda x: x)(x) for x in batch]  # noqa: E731
        return self.gather(lambda: self.client.map(same, batches, pure=False), batches)


class Ray(System, Graphs, Results):
    """With its dashboard, metrics and task events off."""

    # Before raising this, read get_cluster_config_to_report in the new usage_lib.py: see below.
    requirement = "ray==2.54.0"
    slowness = 40
    sizes = MappingProxyType({"results_1k": 5000, "chain": 1000})

    @staticmethod
    def keep_local():
        # Unless this file exists, Ray asks cloud metadata services where it is, statistics or no.
        (Path.home() / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        for name in (
            "RAY_USAGE_STATS_ENABLED",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER",  # off, it takes loopback and seeks no route out
            "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO",
            "RAY_task_events_report_interval_ms",
            "RAY_enable_metrics_collection",
            "RAY_enable_timeline",
        ):
            os.environ[name] = "0"

    def start(self, slots):
        self.keep_local()
        import ray

        ray.init(
            address="local",
            num_cpus=slots,
            num_gpus=0,
            resources={"TPU": 0},  # or it asks a metadata service about those too
            include_dashboard=False,
            log_to_driver=False,
            logging_level="ERROR",
            object_store_memory=2 << 30,
            _node_ip_address=LOOPBACK,
        )
        self.ray = ray
        self.same = ray.remote(lambda x: x)
        self.command = ray.remote(lambda: subprocess.call(["/bin/true"]))

    def stop(self):
        self.ray.shutdown()

    def commands(self, n):
        assert self.ray.get([self.command.remote() for _ in range(n)]) == [0] * n

    def submit(self, n):
        assert self.ray.get([self.same.remote(x) for x in range(n)]) == list(range(n))

    map = roundtrip = submit

    def graph(self, step, parents):
        remote, tasks = self.ray.remote(step), []
        for each in parents:
            tasks.append(remote.remote(*(tasks[index] for index in each)))
        return self.ray.get(tasks[-1])

    def gather_calls(self, function, arguments):
        remote = self.ray.remote(function)
        return self.ray.get([remote.remote(each) for each in arguments])


class HyperQueue(System):
    """The server and worker of its Python package, with no journal and no output kept.

    They have a small process of their own, since its size slows each fork."""

    requirement = "hyperqueue==0.27.0"
    slowness = 2
    sizes = MappingProxyType({"map": 100, "roundtrip": 10, "latency": 10})

    def start(self, slots):
        os.environ["TQDM_DISABLE"] = "1"
        import hyperqueue

        Path("server").mkdir()
        self.server = self.spawn(sys.executable, "-c", HYPERQUEUE_CLUSTER, slots)
        until(lambda: Path("started").exists() or self.server.poll() is not None)
        self.new_job = hyperqueue.Job
        self.client = hyperqueue.Client(os.path.abspath("server"))
        self.mark = Path("mark").absolute()

    def run_to_mark(self, job):
        """The job's last task makes a file, since wait_for_jobs only polls, and slowly."""
        began = now()
        submitted = self.client.submit(job)
        until(self.mark.exists, 0.001)
        seconds = now() - began
        assert self.client.wait_for_jobs([submitted])
        self.mark.unlink()
        return seconds

    def commands(self, n):
        job = self.new_job()
        tasks = [job.program(["/bin/true"], **QUIET) for _ in range(n - 1)]
        job.program(["/bin/touch", str(self.mark)], deps=tasks, **QUIET)
        return self.run_to_mark(job)

    def map(self, n):
        """It starts an interpreter for each function, and returns no value."""
        job = self.new_job()
        tasks = [job.function(lambda x: x, args=(x,), **QUIET) for x in range(n - 1)]
        job.function(Path.touch, args=(self.mark,), deps=tasks, **QUIET)
        return self.run_to_mark(job)

    latency = commands  # from its Python client, so with no program to start first
    roundtrip = map

    def queue(self, n):
        """What the submission adds, since the server's process also holds a Python."""
        job = self.new_job()
        for number in range(n):
            job.program(["echo", str(number)], **QUIET)
        before = memory_mib(self.server.pid)
        self.client.submit(job)
        return memory_mib(self.server.pid) - before

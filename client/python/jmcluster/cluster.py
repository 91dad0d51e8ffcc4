"""A connection to a cluster."""

import json
import os
from collections.abc import Callable, Iterable
from typing import Any

from jmcluster import _jm, flow, messages
from jmcluster.dcr import Reduction
from jmcluster.job import Job
from jmcluster.program import Program
from jmcluster.results import notice

Profile = str | os.PathLike[str] | None


class Cluster:
    """Safe to use from several threads. Nothing is contacted until it is needed."""

    def __init__(self, profile: Profile = None) -> None:
        chosen = None if profile is None else os.fsencode(profile)
        self.handle = _jm.connect(chosen, notice)

    def create_job(self, **options: Any) -> Job:
        """An empty job, which stays on the manager once it is submitted.

        Options are those of `jm submit`, with underscores (name="sweep", retries=2, timeout="1h",
        attach=["data"], env={"MODE": "fast"}), and initializer, initargs, task_startup,
        task_finish, data and python.
        """
        return Job(self.handle, program=Program(**options))

    def dcr(
        self,
        decompose: Callable[..., Iterable[Any]],
        compute: Callable[[Any], Any],
        reduce: Callable[[Any, Any], Any],
        /,
        *args: object,
        **options: Any,
    ) -> Reduction:
        """Starts functools.reduce(reduce, map(compute, decompose(*args))), all on the cluster.

        Options are create_job's, and initial (the value that the fold starts from), commutative
        (results may be folded as they come) and backlog (how many pieces may wait for a slot).
        """
        return Reduction(self.handle, decompose, compute, reduce, args, **options)

    def run_flow(
        self, path: flow.FlowPath, *, output: bool = True, progress: bool = False
    ) -> dict[str, Job]:
        """Runs a flow file as `jm flow run` does, and returns each step's Job by its name.

        It writes the tasks' output unless `output` is false, and brings result files home. Ctrl-C
        cancels every step. A wrong file raises InputError, and a step that fails FlowError.
        """
        return flow.run(self.handle, path, output, progress)

    def job(self, which: int | str) -> Job:
        """Finds a job by its id, by its name, or as "last"."""
        number = _jm.find(self.handle, os.fsencode(str(which)))
        job = Job(self.handle, number)
        job.status()
        return job

    def jobs(self) -> list[dict[str, Any]]:
        """The queue, as `jm jobs --json` gives it."""
        return list(json.loads(_jm.report_jobs(self.handle)))

    def status(self) -> dict[str, Any]:
        """The manager, and under "workers" what `jm workers --json` gives."""
        return dict(json.loads(_jm.report_cluster(self.handle)))

    def usage(self) -> dict[str, Any]:
        """What `jm usage --json` gives."""
        return dict(json.loads(_jm.report_usage(self.handle)))

    def send(self, value: object, *, group: str, tag: int = 0) -> None:
        """Sends a message to each of your jobs of that group that has not ended."""
        messages.send(self.handle, 0, value, None, group, tag)

    def slots(self) -> int:
        """How many of your tasks can run at once now."""
        status = self.status()
        mine = (each for each in status["workers"] if each["user"] in ("", status["user"]))
        return sum(each["slots"] for each in mine if each["state"] == "ready")


def connect(profile: Profile = None) -> Cluster:
    """The cluster of a profile's name or file; by default $JM_PROFILE's, the one that `jm join`
    saved, or else the personal cluster, which starts by itself."""
    return Cluster(profile)


def cpu_count() -> int:
    """As multiprocessing's, for a Pool's size: the cluster's slots, or while it has none the cores
    of this machine."""
    return Cluster().slots() or os.cpu_count() or 1


def run_flow(
    path: flow.FlowPath, *, profile: Profile = None, output: bool = True, progress: bool = False
) -> dict[str, Job]:
    """Cluster.run_flow, on the cluster that connect(profile) gives."""
    return Cluster(profile).run_flow(path, output=output, progress=progress)

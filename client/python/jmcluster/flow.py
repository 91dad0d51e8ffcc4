"""Running a flow file, as `jm flow run` does."""

from __future__ import annotations

import contextlib
import os
import shlex
from array import array

from jmcluster import _jm
from jmcluster.errors import ClusterError, Error, FetchError, patiently
from jmcluster.job import Job
from jmcluster.results import Outcome, Results, notice, show_output

FlowPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class FlowError(Error):
    """Some steps of a flow did not finish.

    `jobs` has every step's Job by name, `unfinished` names those steps, and `flow` is the name that
    `jm flow retry` takes.
    """

    def __init__(self, text: str, flow: str, jobs: dict[str, Job], unfinished: list[str]) -> None:
        super().__init__(text)
        self.flow, self.jobs, self.unfinished = flow, jobs, unfinished


def _trouble(outcome: Outcome) -> str:
    last_line = outcome.note.decode(errors="replace").strip().rpartition("\n")[2]
    return f"task {outcome.task} {outcome.text}" + (f": {last_line}" if last_line else "")


def _follow(cluster: _jm.Cluster, job: Job, output: bool, progress: bool) -> str:
    """Stays with a step to its end. Gives why it did not finish, or "" if it did."""
    flags = _jm.FETCH | _jm.RAN_ONLY | _jm.WITH_VALUE | (_jm.WITH_OUTPUT if output else 0)
    results, trouble = Results(cluster, job.id, flags), ""
    for _, raws in results.batches(progress=progress):
        for result in map(results.fetch, raws):
            show_output(result)
            if isinstance(result, Outcome) and result.unfetched:
                raise FetchError(result.unfetched)
            if isinstance(result, Outcome) and result.reason != "succeeded":
                trouble = trouble or _trouble(result)
    patiently(job.wait)
    status = job.status()
    if status["state"] != "cancelled":
        with contextlib.suppress(ClusterError):  # the job is then only kept longer
            _jm.control(cluster, job.id, _jm.DELIVERED)
    if status["state"] == "finished":
        return ""
    return trouble or ("skipped" if status["tasks"]["skipped"] else str(status["state"]))


def run(cluster: _jm.Cluster, path: FlowPath, output: bool, progress: bool) -> dict[str, Job]:
    flow = _jm.flow_open(os.fsencode(path), notice)
    try:
        _jm.flow_submit(cluster, flow)
        group, numbers = _jm.flow_describe(flow)
        jobs = {step: Job(cluster, number) for step, number in numbers.items()}
        troubles = {step: _follow(cluster, job, output, progress) for step, job in jobs.items()}
    except KeyboardInterrupt:
        submitted = filter(None, _jm.flow_describe(flow)[1].values())
        _jm.flow_cancel(cluster, array("Q", submitted).tobytes())
        raise
    if unfinished := [step for step, trouble in troubles.items() if trouble]:
        name, first = os.fsdecode(group), unfinished[0]
        raise FlowError(
            f"step '{first}': {troubles[first]}. {len(unfinished)} of {len(jobs)} steps did not "
            f"finish; 'jm flow retry {shlex.quote(name)}' goes on from there",
            name,
            jobs,
            unfinished,
        )
    return jobs

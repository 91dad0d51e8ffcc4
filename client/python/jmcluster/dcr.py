"""Decompose-compute-reduce from three functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from jmcluster import _jm, codec
from jmcluster.errors import InputError
from jmcluster.functions import imported_by
from jmcluster.job import Job, revise
from jmcluster.program import Function, Program, label

NOTHING = object()


def _pickled(value: object) -> bytes:
    return codec.joined(codec.encode(value))


def _stage(decompose: Function, args: Iterable[object], reduce: Function, start: list[Any]) -> Any:
    """On a worker. `start` holds the fold's initial value, if there is one."""
    if _jm.dcr_decomposes():
        # Each is a call of the job's only function.
        return _jm.dcr_feed(_pickled((0, (piece,), None)) for piece in decompose(*args))

    def take(result: bytes) -> None:
        value = codec.decode(result)
        start[:] = [reduce(start[0], value) if start else value]

    _jm.dcr_fold(take)
    if not start:
        raise TypeError("decompose gave no pieces, and there is no initial value")
    return start[0]


class Reduction:
    """Comes from Cluster.dcr. `decompose`, `compute` and `reduce` are its jobs."""

    def __init__(
        self,
        cluster: _jm.Cluster,
        decompose: Function,
        compute: Function,
        reduce: Function,
        args: Iterable[object],
        /,
        *,
        initial: object = NOTHING,
        commutative: bool = False,
        backlog: int | None = None,
        **options: Any,
    ) -> None:
        functions = (decompose, compute, reduce)
        if not all(map(callable, functions)):
            raise TypeError("decompose, compute and reduce must be callable")
        if backlog is not None and not 0 < backlog < 1 << 32:
            raise InputError(f"a backlog of {backlog} pieces cannot be: give 1 or more")
        program = Program(**options)
        imports = (name for each in functions for name in imported_by(each))
        snapshot = program.snapshot(cluster, imports)
        spec = program.spec(snapshot, [_pickled(compute)], label(compute), lasts=True)
        start = [] if initial is NOTHING else [initial]
        item = _pickled((_stage, (decompose, args, reduce, start), None))
        self._cluster = cluster
        self._ids = _jm.dcr_submit(cluster, spec, item, commutative, backlog or 0)
        self._jobs = [Job(cluster, number) for number in self._ids]
        self.decompose, self.compute, self.reduce = self._jobs

    def result(self, timeout: float | None = None) -> Any:
        """The answer. Raises what decompose, a piece or reduce raised, and cancels the rest."""
        failed = _jm.dcr_wait(self._cluster, self._ids, timeout)
        if failed == self.compute.id:
            example = next(
                cause["example_task"]
                for cause in self.compute.status()["causes"]
                if cause["reason"] != "cancelled"
            )
            self.compute.result(example)
        return Job(self._cluster, failed or self.reduce.id).result(1)

    def cancel(self) -> None:
        for job in reversed(self._jobs):
            job.cancel()

    def retry(self, *, refresh: bool = False, **options: object) -> None:
        """Goes on after a failure or cancel(), keeping the pieces that succeeded. The arguments are
        those of Job.retry."""
        revise(self._cluster, self._jobs, refresh, options)
        for job in (self.compute, self.decompose, self.reduce):
            _jm.control(self._cluster, job.id, _jm.RETRY)

    def destroy(self) -> None:
        """Removes the three jobs and their results from the manager."""
        for job in (self.reduce, self.decompose, self.compute):
            job.destroy()

"""A job that outlives the program that submits it."""

from __future__ import annotations

import json
import operator
import os
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

from jmcluster import _jm, codec, graph, messages, sharing
from jmcluster.blobs import Store, Use
from jmcluster.errors import InputError, NotFoundError
from jmcluster.functions import freeze, imported_by
from jmcluster.graph import TaskId, TaskIds
from jmcluster.messages import Message
from jmcluster.program import BOOTSTRAP, Function, Program, label, options_of
from jmcluster.results import Outcome, Result, Results, value_of

ALL_TASKS = range(1, 1 << 32)


def _counted(number: int, what: str = "task") -> int:
    """libjm would take only the low 32 bits of any other number."""
    if operator.index(number) not in ALL_TASKS:
        raise InputError(f"there is no {what} {number}: {what}s count from 1")
    return operator.index(number)


def _runs(tasks: int | Iterable[int]) -> list[list[int]]:
    """The first and last of each run of consecutive numbers, in order."""
    if isinstance(tasks, range) and tasks.step == 1:
        return [[tasks[0], tasks[-1]]] if tasks else []
    numbers = tasks if isinstance(tasks, Iterable) else [tasks]
    runs: list[list[int]] = []
    for number in sorted({int(operator.index(each)) for each in numbers}):
        if runs and runs[-1][1] + 1 == number:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def revise(
    cluster: _jm.Cluster, jobs: Iterable[Job], refresh: bool, options: dict[str, object]
) -> None:
    numbers = array("Q", (job.id for job in jobs))
    _jm.revise(cluster, numbers.tobytes(), options_of(options), refresh)


class Job:
    """Comes from Cluster.create_job or Cluster.job. Its tasks count from 1."""

    def __init__(self, cluster: _jm.Cluster, number: int = 0, program: Program | None = None):
        self._cluster, self._id, self._program = cluster, number, program
        self._trusted = program is not None
        self._functions: list[Function] = []
        self._table: dict[bytes, int] = {}
        self._items: list[graph.Item] = []
        self._store = Store()
        self._uses: dict[bytes, Use] = {}

    def __repr__(self) -> str:
        return f"<Job {self._id}>" if self._id else f"<Job of {len(self._items)} unsubmitted tasks>"

    @property
    def id(self) -> int:
        if not self._id:
            raise InputError("the job has not been submitted: call its submit() first")
        return self._id

    def _enlist(self, function: Function) -> int:
        if self._id:
            raise InputError(f"job {self._id} has been submitted, and takes no more tasks")
        if not callable(function):
            raise TypeError(f"{function!r} is not callable")
        frozen = freeze(function)
        pickled = frozen.pickled if frozen else self._encode(function, None)[0]
        if pickled not in self._table:
            self._functions.append(function)
        return self._table.setdefault(pickled, len(self._table))

    def _encode(self, value: object, owner: object) -> tuple[bytes, dict[int, Any]]:
        payload, parents = graph.encode(value, owner, self._store)
        if type(payload) is bytes:
            return payload, parents
        for blob, parts in sharing.uses_of(payload):
            if blob.name not in self._uses:
                self._uses[blob.name] = Use(blob, sharing.copied(parts))
        return bytes(codec.joined(payload)), parents

    def _item(self, call: object) -> graph.Item:
        return graph.item(*self._encode(call, self))

    def add(self, function: Function, /, *args: object, **kwargs: object) -> TaskId:
        """Adds the task function(*args, **kwargs), as they are now, and returns its number. That
        number, anywhere in a later task's arguments, stands for this task's value."""
        self._items.append(self._item((self._enlist(function), args, kwargs)))
        return TaskId.of(self, len(self._items))

    def map(self, function: Function, /, *iterables: Iterable[object]) -> TaskIds:
        """Adds a task for each set of arguments, as `map` takes them, and returns their numbers."""
        index = self._enlist(function)
        items = [self._item((index, args, None)) for args in zip(*iterables, strict=False)]
        self._items += items
        return TaskIds(self, range(len(self._items) - len(items) + 1, len(self._items) + 1))

    def submit(self) -> Job:
        """Returns once the whole job is on the manager's disk."""
        if self._program is None:
            raise InputError(f"job {self._id} has been submitted already")
        if not self._items:
            raise InputError("the job has no tasks: call its map() or add() first")
        imports = (name for function in self._functions for name in imported_by(function))
        snapshot, name = self._program.snapshot(self._cluster, imports), label(self._functions[0])
        spec = self._program.spec(snapshot, list(self._table), name, lasts=True)
        feed, number = _jm.feed_open(self._cluster, spec, 0)
        for blob, parts in self._uses.values():
            _jm.feed_add_blob(feed, blob.name, parts)
        _jm.feed_add(feed, tuple(self._items))
        _jm.feed_finish(feed)
        for blob, _ in self._uses.values():
            blob.outlive()
        self._id, self._program = number, None
        self._functions, self._table, self._items, self._uses = [], {}, [], {}
        self._store.close()
        return self

    def status(self) -> dict[str, Any]:
        """What `jm status --json` gives."""
        return dict(json.loads(_jm.report_job(self._cluster, self.id)))

    @property
    def state(self) -> str:
        """One of pending, queued, running, finished, failed and cancelled."""
        return str(self.status()["state"])

    def task(self, number: int) -> dict[str, Any]:
        """A task's state, and the history of its attempts."""
        return dict(json.loads(_jm.report_task(self._cluster, self.id, _counted(number))))

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the job has ended within that many seconds."""
        try:
            _jm.wait(self._cluster, self.id, timeout)
        except TimeoutError:
            return False
        return True

    def _own_status(self) -> dict[str, Any]:
        status = self.status()
        if status["user"] != json.loads(_jm.report_cluster(self._cluster))["user"]:
            raise InputError(
                f"job {self.id} is {status['user']}'s, and to unpickle its values would run "
                "their code here"
            )
        return status

    def _check_trusted(self) -> None:
        if self._trusted:
            return
        command = self._own_status()["command"]
        if not any(word.endswith(BOOTSTRAP.rpartition("\n")[2]) for word in command):
            raise InputError(f"job {self.id} is not a Python job: use 'jm output {self.id}'")
        self._trusted = True

    def _values(
        self, order: int, timeout: float | None, progress: bool, return_exceptions: bool
    ) -> Iterator[tuple[int, Any]]:
        self._check_trusted()
        results = Results(self._cluster, self.id, order | _jm.WITH_VALUE | _jm.FETCH)
        for numbers, raws in results.batches(timeout, progress):
            for number, raw in zip(numbers, raws, strict=True):
                result = results.fetch(raw)
                try:
                    value = value_of(self._id, result)
                except Exception as error:
                    if not return_exceptions:
                        raise
                    value = error
                yield number, value

    def in_order(
        self,
        timeout: float | None = None,
        *,
        progress: bool = False,
        return_exceptions: bool = False,
    ) -> Iterator[Any]:
        """Each task's value in turn, in flat memory. A failed task raises its exception, or with
        `return_exceptions` gives it as its value. Ctrl-C and TimeoutError leave the job running."""
        return (value for _, value in self._values(0, timeout, progress, return_exceptions))

    def results(
        self,
        timeout: float | None = None,
        *,
        progress: bool = False,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """All of in_order(), as a list."""
        return list(self.in_order(timeout, progress=progress, return_exceptions=return_exceptions))

    def as_completed(
        self,
        timeout: float | None = None,
        *,
        progress: bool = False,
        return_exceptions: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """Like in_order(), but (task number, value) for each task as it ends."""
        return self._values(_jm.AS_COMPLETED, timeout, progress, return_exceptions)

    def _read(self, number: int, streams: int, timeout: float | None = None) -> Result:
        results = Results(self._cluster, self.id, streams, _counted(number), number)
        [(_, [raw])] = results.batches(timeout)
        return results.fetch(raw)

    def result(self, number: int, timeout: float | None = None) -> Any:
        """Waits for one task, and gives its value or raises its exception."""
        self._check_trusted()
        return value_of(self.id, self._read(number, _jm.WITH_VALUE | _jm.FETCH, timeout))

    def output(self, number: int) -> tuple[bytes, bytes]:
        """Waits for a task, and gives what it wrote to stdout and to stderr."""
        result = self._read(number, _jm.WITH_OUTPUT)
        if isinstance(result, Outcome):
            return bytes(result.stdout), bytes(result.stderr)
        return b"", b""

    def log(self, number: int, attempt: int | None = None) -> tuple[bytes, bytes]:
        """What all of a task's attempts, or one, have written so far to stdout and to stderr."""
        chosen = 0 if attempt is None else _counted(attempt, "attempt")
        pieces = _jm.log(self._cluster, self.id, _counted(number), chosen)
        out, err = (b"".join(data for of, data in pieces if of == stream) for stream in (0, 1))
        return out, err

    def fetch(
        self,
        *patterns: str | os.PathLike[str],
        tasks: int | range = ALL_TASKS,
        into: str | os.PathLike[str] = ".",
    ) -> int:
        """Brings home the result files of the tasks that have ended, as `jm fetch` does, and gives
        their number. With `patterns`, only the files that those match."""
        tasks = tasks if isinstance(tasks, range) else range(tasks, tasks + 1)
        if not tasks or tasks.step != 1 or tasks[0] not in ALL_TASKS or tasks[-1] not in ALL_TASKS:
            raise InputError("tasks takes a task's number, or a range of them like range(5, 10)")
        chosen = tuple(map(os.fsencode, patterns))
        return _jm.fetch(self._cluster, self.id, tasks[0], tasks[-1], chosen, os.fsencode(into))

    def send(self, value: object, *, task: int | None = None, tag: int = 0) -> None:
        """Sends a message to every task and client of the job, or to one task."""
        messages.send(self._cluster, self.id, value, task, None, tag)

    def _receive(self, timeout: float | None, takes: bool) -> Message | None:
        if not self._trusted:
            self._own_status()
        return messages.receive(self._cluster, self.id, timeout, takes)

    def receive(self, timeout: float | None = None) -> Message | None:
        """The next message to all, which no client has received. None if there is none within
        that many seconds, or the job has ended."""
        return self._receive(timeout, takes=True)

    def probe(self, timeout: float | None = 0) -> Message | None:
        """Like receive(), but the message stays, and by default it does not wait."""
        return self._receive(timeout, takes=False)

    def cancel(self, tasks: int | Iterable[int] | None = None) -> None:
        """Stops the job. With `tasks`, a number or several, it stops only those and goes on."""
        if tasks is None:
            _jm.control(self._cluster, self.id, _jm.CANCEL)
            return
        runs, total = _runs(tasks), self.status()["tasks"]["total"]
        if runs and not 1 <= runs[0][0] <= runs[-1][1] <= total:
            wrong = runs[0][0] if runs[0][0] < 1 else runs[-1][1]
            raise NotFoundError(f"job {self.id} has no task {wrong}: it has 1 to {total}")
        for first, last in runs:
            _jm.cancel_tasks(self._cluster, self.id, first, last)

    def retry(self, *, refresh: bool = False, **options: object) -> int:
        """Runs the tasks that did not succeed again, and returns how many. They get these job
        options, such as memory="8G", and with `refresh` the code, the attached files and the
        environment as they are now."""
        revise(self._cluster, [self], refresh, options)
        return _jm.control(self._cluster, self.id, _jm.RETRY)

    def hold(self) -> None:
        _jm.control(self._cluster, self.id, _jm.HOLD)

    def release(self) -> None:
        _jm.control(self._cluster, self.id, _jm.RELEASE)

    def destroy(self) -> None:
        """Removes the job and its results from the manager."""
        _jm.control(self._cluster, self.id, _jm.DESTROY)

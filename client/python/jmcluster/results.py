"""Reading a job's results, and turning each into a value or an exception."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any, NamedTuple, TextIO

from jmcluster import _jm, codec, stored
from jmcluster.errors import FetchError, RemoteTraceback, StartupError, TaskError
from jmcluster.progress import Bar

log = logging.getLogger("jmcluster")


def notice(text: str) -> None:
    log.warning("%s", text)


POLL = 1.0
REDRAW = 0.1


class Outcome(NamedTuple):
    """How a task ended. A stream that is stored apart is its size, until it is fetched."""

    task: int
    attempt: int
    reason: str
    text: str
    worker: bytes
    stdout: Any
    stderr: Any
    value: Any
    note: bytes
    files: int  # their size
    unfetched: str = ""  # why they did not come home

    def size(self) -> int:
        value = self.value if type(self.value) is int else len(self.value)
        return len(self.stdout) + len(self.stderr) + value + self.files


# A task that succeeded in silence is just its value's bytes.
Result = bytes | Outcome


class Results:
    """One pass over a job's results."""

    def __init__(
        self,
        cluster: _jm.Cluster,
        job: int,
        flags: int,
        first: int = 1,
        last: int = _jm.ALL_TASKS,
        on_lost_files: Callable[[], None] = lambda: None,
    ) -> None:
        self._cluster, self._job, self._warned = cluster, job, False
        self._on_lost_files, self._has_values = on_lost_files, bool(flags & _jm.WITH_VALUE)
        self._reader = _jm.reader_open(cluster, job, first, last, flags)

    def batches(
        self,
        timeout: float | None = None,
        progress: bool = False,
        on_idle: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[list[int], list[Any]]]:
        """Task numbers, and for each what `fetch` takes."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        unfetched = ""
        with Bar(shown=progress) as bar:
            while True:
                wait = max(min(deadline - time.monotonic(), REDRAW if progress else POLL), 0)
                try:
                    batch: tuple[list[int], list[Any]] = _jm.reader_next(self._reader, wait)
                except TimeoutError:
                    if time.monotonic() >= deadline:
                        raise
                    self._report(bar, idle=True)
                    on_idle()
                    continue
                except FetchError as error:  # it is about the next task
                    self._on_lost_files()
                    notice(unfetched := str(error))
                    continue
                if unfetched:
                    batch[1][0], unfetched = (*batch[1][0], unfetched), ""
                if progress:
                    self._report(bar, idle=False)
                if not batch[0]:
                    return
                yield batch

    def _report(self, bar: Bar, idle: bool) -> None:
        total, succeeded, failed, time_left, warning = _jm.reader_progress(self._reader)
        if idle and warning and not self._warned:
            self._warned = True
            log.warning("job %d: %s", self._job, warning.decode(errors="replace"))
        bar.update(total, succeeded, failed, time_left)

    def only(self, tasks: bytes) -> None:
        """An array of 32-bit numbers."""
        _jm.reader_only(self._reader, tasks)

    def fetch(self, raw: Any) -> Result:
        return fetch(self._cluster, self._job, raw, may_load=self._has_values)


def fetch(cluster: _jm.Cluster, job: int, raw: Any, *, may_load: bool = False) -> Result:
    """Gets what is stored apart, after which the job is no longer needed. With `may_load` the value
    may be unpickled already."""
    if type(raw) is bytes:
        return raw
    outcome = Outcome(*raw)

    def stream(which: int, held: bytes | int) -> bytes | bytearray | stored.Loaded:
        if isinstance(held, bytes):
            return held
        where = (cluster, job, outcome.task, outcome.attempt, which, held)
        loads = may_load and which == _jm.VALUE and outcome.reason == "succeeded"
        return stored.read_value(where) if loads else stored.read(where)

    return outcome._replace(
        stdout=stream(_jm.STDOUT, outcome.stdout),
        stderr=stream(_jm.STDERR, outcome.stderr),
        value=stream(_jm.VALUE, outcome.value),
    )


def read(cluster: _jm.Cluster, job: int, task: int) -> Result:
    """Waits for one task's value."""
    [(_, [raw])] = Results(cluster, job, _jm.WITH_VALUE, task, task).batches()
    return fetch(cluster, job, raw, may_load=True)


def first_failure(cluster: _jm.Cluster, job: int, tasks: set[int]) -> BaseException | None:
    """Among those that have ended by now."""
    results = Results(cluster, job, _jm.FAILED_SO_FAR | _jm.WITH_VALUE, min(tasks), max(tasks))
    for numbers, raws in results.batches():
        for number, raw in zip(numbers, raws, strict=True):
            if number in tasks and isinstance(outcome := results.fetch(raw), Outcome):
                return _failure(job, outcome)
    return None


def _write(stream: TextIO | None, data: bytes) -> None:
    if not data or stream is None:
        return
    try:
        if hasattr(stream, "buffer"):
            stream.flush()
            stream.buffer.write(data)
        else:
            stream.write(data.decode(errors="replace"))
        stream.flush()
    except (OSError, ValueError) as error:
        log.debug("a task's output could not be shown: %s", error)


def show_output(result: Result) -> None:
    if isinstance(result, Outcome):
        _write(sys.stdout, result.stdout)
        _write(sys.stderr, result.stderr)


def _raised(job: int, outcome: Outcome, where: str) -> BaseException:
    trace, summary, pickled, in_startup = codec.decode(outcome.value)
    error: BaseException
    try:
        if in_startup:
            error = StartupError(f"the initializer of job {job} raised {summary}")
        else:
            error = codec.decode(pickled)
    except Exception:
        error = TaskError(f"{where} raised {summary}", job, outcome.task, outcome.reason)
    error.__cause__ = RemoteTraceback(f'{where}\n"""\n{trace}"""')
    return error


def _failure(job: int, outcome: Outcome) -> BaseException:
    where = f"task {outcome.task} of job {job}"
    if outcome.reason == "cancelled":
        return CancelledError(f"{where} was cancelled")
    if outcome.worker:
        where += f" on {outcome.worker.decode(errors='replace')}"
    if outcome.reason == "raised":
        return _raised(job, outcome, where)
    note = outcome.note.decode(errors="replace").strip()
    text = f"{where} {outcome.text}" + (f": {note}" if note else "")
    return TaskError(text, job, outcome.task, outcome.reason)


def value_of(job: int, result: Result) -> Any:
    """Returns what the task returned, or raises."""
    if isinstance(result, bytes):
        return codec.decode(result)
    if result.reason == "succeeded":
        if result.unfetched:
            raise FetchError(result.unfetched)
        value = result.value
        return value.value() if type(value) is stored.Loaded else codec.decode(value)
    raise _failure(job, result)

"""concurrent.futures on a cluster."""

import atexit
import collections
import concurrent.futures
import itertools
import os
import secrets
import sys
import threading
import time
import weakref
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from jmcluster import _jm, calls, codec, graph, pool_jobs, sharing
from jmcluster.blobs import Store
from jmcluster.calls import CallJob
from jmcluster.cluster import Cluster, Profile
from jmcluster.errors import StartupError
from jmcluster.functions import freeze, imported_by
from jmcluster.inputs import Inputs
from jmcluster.modules import Snapshot
from jmcluster.pool_jobs import MapJob, PoolJob
from jmcluster.program import Function, Program, label
from jmcluster.progress import Bar

P = ParamSpec("P")
T = TypeVar("T")
Parents = dict[int, calls.Future]

_exiting = threading.Event()


def _finish(owned: list[PoolJob], wait: bool, store: Store | None = None) -> None:
    if store:
        store.close()
    for pool_job in owned:
        pool_job.close()
    try:
        for pool_job in owned if wait else ():
            pool_job.join()
    except KeyboardInterrupt:
        _abort(owned)
        raise


def _abort(owned: list[PoolJob]) -> None:
    for pool_job in owned:
        if pool_job in pool_jobs.live:
            pool_job.abort()


@atexit.register
def _at_exit() -> None:
    """Like the standard pools, waits for what was submitted, unless Ctrl-C ended the program."""
    _exiting.set()
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _abort(list(pool_jobs.live))
    _finish(list(pool_jobs.live), wait=True)


class _Copies(NamedTuple):
    """What a job has taken along."""

    snapshot: Snapshot
    inputs: Inputs | None


class _Rerouted(BaseException):
    """Ends the pickling of a call that belongs in another job."""


class _Route:
    """Which job a call is for. It follows a parent into a retired job that is still open."""

    __slots__ = ("_has_met_own", "_manager", "_own", "foreign", "pool_job")

    def __init__(self, pool_job: CallJob | None, own: Container[PoolJob], manager: object) -> None:
        self._manager = manager
        self.pool_job, self._own, self._has_met_own = pool_job, own, False
        self.foreign: dict[calls.Future, bool] = {}  # whether the call reads it from its job

    def meet(self, future: calls.Future) -> bool:
        is_first = future.pool_job in self._own and not self._has_met_own
        self._has_met_own |= is_first
        self.foreign[future] = False
        is_there = future.has_files or not future.done() or future.is_worth_following()
        if is_first and is_there and not future.pool_job.is_closed:
            self.pool_job = future.pool_job
            raise _Rerouted
        if self._reaches(future) and future.is_worth_a_job():
            future.pool_job.keep_for(future)
            self.foreign[future] = self._reaches(future)
        return self.foreign[future]

    def _reaches(self, future: calls.Future) -> bool:
        return future.pool_job.manager == self._manager and future.pool_job.has_files()

    def upstream(self) -> list[calls.Future]:
        """The tasks of other jobs that the call's job has to come after."""
        return [
            each
            for each, is_read in self.foreign.items()
            if each.pool_job is not self.pool_job
            and (is_read or (each.has_files and self._reaches(each)))
        ]


class Executor(concurrent.futures.Executor):
    """Runs functions on a cluster. Its tasks leave nothing on the manager once it has shut down.

    `max_workers` limits its tasks at once. `profile` is as for connect(), and the other options as
    for Cluster.create_job.
    """

    def __init__(
        self, max_workers: int | None = None, *, profile: Profile = None, **options: Any
    ) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        self.cluster = Cluster(profile)
        status = self.cluster.status()
        self._manager = [status["manager"][key] for key in ("name", "host", "address")]
        # Under a limit, map goes call by call, which is slower: drop one that cannot bind.
        if max_workers and status["personal"] and 0 < self.cluster.slots() <= max_workers:
            max_workers = None
        if max_workers is not None:
            # A job's limit is its own, so jobs that run side by side share a group's.
            options.setdefault("group", f"executor-{secrets.token_hex(4)}")
        self._asked_limit = max_workers
        self._program = Program(max_workers=max_workers, **options)
        self._limit = max_workers and (
            options.get("group_slots") or max_workers * int(options.get("cpus") or 1)
        )
        self._lock = threading.RLock()
        self._closed = False
        self._pool_jobs: list[PoolJob] = []
        self._calls: CallJob | None = None
        self._copies: dict[CallJob, _Copies] = {}
        self._imports: set[str] = set()
        self._store = Store(self.cluster.handle)
        weakref.finalize(self, _finish, self._pool_jobs, False, self._store).atexit = False

    @property
    def _max_workers(self) -> int:
        """Dask asks this of the standard pools, and gives them that many calls at a time."""
        return self._asked_limit or self.cluster.slots() or os.cpu_count() or 1

    def _check_open(self) -> None:
        if self._closed or _exiting.is_set():
            when = "shutdown" if self._closed else "interpreter shutdown"
            raise RuntimeError(f"cannot schedule new futures after {when}")
        if self._calls and self._calls.startup_error:
            raise StartupError(str(self._calls.startup_error))

    def _own(self, pool_job: PoolJob) -> None:
        pool_job.is_reusable = self._program.reuses
        self._pool_jobs[:] = [
            *(each for each in self._pool_jobs if each in pool_jobs.live),
            pool_job,
        ]

    def _snapshot(self) -> Snapshot:
        return self._program.snapshot(self.cluster.handle, self._imports)

    def _open_pool_job(self, after: Sequence[calls.Future] = ()) -> CallJob:
        handle, snapshot = self.cluster.handle, self._snapshot()
        extra = [("after", b"%d[%d]" % (each.pool_job.job, each.task)) for each in after]
        if self._limit and any(pool_job.is_busy() for pool_job in self._pool_jobs):
            extra.append(("group-slots", str(self._limit).encode()))
        inputs = None
        if not self._program.runs_here(handle):
            inputs = Inputs(self._program.attached, self._program.left_out(handle), snapshot.paths)
        tag = secrets.token_bytes(8) if self._program.reuses else b""
        spec = self._program.spec(snapshot, [], "python", extra, tag)
        pool_job = CallJob(handle, _jm.feed_open(handle, spec, pool_jobs.FLAGS), self._lock, after)
        pool_job.manager, pool_job.tag = self._manager, tag or pool_job.job
        self._own(pool_job)
        self._copies = {each: had for each, had in self._copies.items() if not each.is_closed}
        self._copies[pool_job] = _Copies(snapshot, inputs)
        return pool_job

    def _takes(self, pool_job: CallJob, function: Function) -> bool:
        """Whether its job is open, and has the user's code and files as they are now."""
        if pool_job.is_closed or pool_job.failure or pool_job not in pool_jobs.live:
            return False
        snapshot, inputs = self._copies[pool_job]
        is_current = not (inputs and inputs.have_changed(pool_job.job))
        if not is_current and pool_job.runs_in_place():
            self._copies[pool_job], inputs, is_current = _Copies(snapshot, None), None, True
        if is_current and not snapshot.covers(imports := imported_by(function)):
            self._imports.update(imports)
            self._copies[pool_job] = _Copies(new := self._snapshot(), inputs)
            is_current = new.has_same_code(snapshot)
        if not is_current:
            pool_job.finish()
        return is_current

    def _pool_job_for(self, function: Function, chosen: CallJob | None) -> CallJob:
        if chosen and self._takes(chosen, function):
            return chosen
        pool_job = self._calls
        if pool_job and not pool_job.is_retired and pool_job.is_worth_freeing():
            pool_job.is_retired = True
        if not pool_job or pool_job.is_retired or not self._takes(pool_job, function):
            self._imports.update(imported_by(function))
            pool_job = self._calls = self._open_pool_job()
        return pool_job

    def _place(
        self, route: _Route, function: Function, item: graph.Item, parents: Parents
    ) -> calls.Future | None:
        """Gives its future, or None if the call has to be pickled again for another job."""
        if route.foreign and (after := route.upstream()):
            if parents:
                route.pool_job = None
                return None
            self._imports.update(imported_by(function))
            future = (pool_job := self._open_pool_job(after)).add(item, parents)
            pool_job.finish()
            return future
        pool_job = self._pool_job_for(function, route.pool_job if parents else None)
        if parents and pool_job is not route.pool_job:
            route.pool_job = pool_job
            return None
        return pool_job.add(item, parents)

    def submit(
        self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> concurrent.futures.Future[T]:
        """Schedules fn(*args, **kwargs), with the function and arguments as they are now. A future
        anywhere among them stands for its value, and the call waits for it on the cluster."""
        return self._submit(fn, args, kwargs)

    def _submit(
        self, fn: Function, args: object, kwargs: object, pickled: tuple[object, int] | None = None
    ) -> calls.Future:
        """`pickled` is what stands for the function in the item, and how many marks that has."""
        route = _Route(self._calls, self._pool_jobs, self._manager)
        while True:
            try:
                frozen = None if pickled else freeze(fn)
                call, marks = (frozen.pickled, frozen.marks) if frozen else pickled or (fn, 0)
                payload, parents = graph.encode(
                    (call, args, kwargs), route.pool_job, self._store, marks, route.meet
                )
                item = graph.item(payload, parents)
            except _Rerouted:
                continue
            except Exception as error:
                self._check_open()
                return calls.failed(error)
            with self._lock:
                self._check_open()
                future = self._place(route, fn, item, parents)
            if future:
                if type(payload) is not bytes:
                    future.pool_job.wait_until_copied(payload, future.task)
                return future

    def put(self, value: object) -> sharing.Handle:
        """A handle that stands for the value, as it is now, in any call. The value is sent once,
        and freed with the handle's last reference."""
        self._check_open()
        return sharing.Handle(self._store, value)

    def _holds_futures(self, args: object) -> bool:
        route = _Route(self._calls, self._pool_jobs, self._manager)
        try:
            parents = self._calls and graph.encode(args, self._calls, self._store, 0, route.meet)[1]
        except _Rerouted:
            return True
        return bool(parents or route.foreign)

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
        progress: bool = False,
    ) -> Iterator[T]:
        """Like the standard map. Each call is a task of its own, and `chunksize` has no effect.
        With `buffersize`, the iterables are read only so many calls ahead of the results."""
        if buffersize is not None and not isinstance(buffersize, int):
            raise TypeError("buffersize must be an integer or None")
        if buffersize is not None and buffersize < 1:
            raise ValueError("buffersize must be None or > 0")
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        self._check_open()
        deadline = None if timeout is None else time.monotonic() + timeout
        rows = zip(*iterables, strict=False)
        if (first := next(rows, None)) is None:
            return _in_order(collections.deque(), deadline, progress)
        # A limit is a job's, and so are a task's parents, so such tasks must all be in one.
        if buffersize or self._limit or self._holds_futures(first):
            more = (self.submit(fn, *args) for args in itertools.chain([first], rows))
            futures = collections.deque(itertools.islice(more, buffersize))
            return _in_order(futures, deadline, progress, more)
        function = sharing.encode(fn, self._store)
        table = [codec.joined(function)]
        with self._lock:
            self._check_open()
            handle = self.cluster.handle
            snapshot = self._program.snapshot(handle, imported_by(fn))
            spec = self._program.spec(snapshot, table, label(fn))
            opened = _jm.feed_open(handle, spec, pool_jobs.FLAGS)
            self._own(pool_job := MapJob(handle, *opened, progress))
        try:
            pool_job.fill(itertools.chain([first], rows), self._store, sharing.uses_of(function))
        except BaseException:
            pool_job.abort()
            raise
        return pool_job.values(deadline)

    def _close(self) -> list[PoolJob]:
        self._store.close()
        with self._lock:
            self._closed = True
            return [pool_job for pool_job in self._pool_jobs if pool_job in pool_jobs.live]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        owned = self._close()
        for pool_job in owned if cancel_futures else ():
            pool_job.cancel_waiting()
        _finish(owned, wait)

    def abort(self) -> None:
        """Shuts down at once: running tasks are ended too, and their futures are cancelled."""
        _abort(self._close())

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and issubclass(kind, KeyboardInterrupt):
            self.abort()
        self.shutdown()


def _in_order(
    futures: collections.deque[concurrent.futures.Future[T]],
    deadline: float | None,
    progress: bool,
    more: Iterable[concurrent.futures.Future[T]] = (),
) -> Iterator[T]:
    """Takes one of `more` for each value that it gives."""
    given = 0
    try:
        with Bar(shown=progress) as bar:
            while futures:
                bar.update(given + len(futures), given, 0)
                futures[0].exception(None if deadline is None else deadline - time.monotonic())
                futures.extend(itertools.islice(more, 1))
                yield futures.popleft().result()
                given += 1
            bar.update(given, given, 0)
    finally:
        calls.cancel_all(futures)

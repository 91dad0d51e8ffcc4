"""concurrent.futures on a cluster."""

import atexit
import concurrent.futures
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ParamSpec, TypeVar

from jmcluster import _jm, codec, graph, lanes
from jmcluster.cluster import Cluster, Profile
from jmcluster.errors import StartupError
from jmcluster.functions import freeze, imported_by
from jmcluster.lanes import CallLane, Lane, MapLane
from jmcluster.modules import Snapshot
from jmcluster.program import Function, Program, label
from jmcluster.progress import Bar

P = ParamSpec("P")
T = TypeVar("T")

_exiting = threading.Event()


def _finish(owned: list[Lane], wait: bool) -> None:
    for lane in owned:
        lane.close()
    try:
        for lane in owned if wait else ():
            lane.join()
    except KeyboardInterrupt:
        _abort(owned)
        raise


def _abort(owned: list[Lane]) -> None:
    for lane in owned:
        if lane in lanes.live:
            lane.abort()


@atexit.register
def _at_exit() -> None:
    """Like the standard pools, waits for what was submitted, unless Ctrl-C ended the program."""
    _exiting.set()
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _abort(list(lanes.live))
    _finish(list(lanes.live), wait=True)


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
        # Under a limit, map goes call by call, which is slower: drop one that cannot bind.
        if max_workers and status["personal"] and 0 < self.cluster.slots() <= max_workers:
            max_workers = None
        self._program = Program(max_workers=max_workers, **options)
        self._limited = max_workers is not None
        self._lock = threading.RLock()
        self._closed = False
        self._lanes: list[Lane] = []
        self._calls: tuple[CallLane, Snapshot] | None = None
        self._imports: set[str] = set()
        weakref.finalize(self, _finish, self._lanes, wait=False).atexit = False

    def _check_open(self) -> None:
        if self._closed or _exiting.is_set():
            when = "shutdown" if self._closed else "interpreter shutdown"
            raise RuntimeError(f"cannot schedule new futures after {when}")
        if self._calls and self._calls[0].startup_error:
            raise StartupError(str(self._calls[0].startup_error))

    def _own(self, lane: Lane) -> None:
        self._lanes[:] = [*(each for each in self._lanes if each in lanes.live), lane]

    def _call_lane(self, function: Function) -> CallLane:
        """Calls share a job until the user's own modules change, or the job is lost."""
        imports = imported_by(function)
        usable = self._calls and self._calls[0] in lanes.live and not self._calls[0].failure
        if self._calls and usable and self._calls[1].covers(imports):
            return self._calls[0]
        self._imports.update(imports)
        snapshot = self._program.snapshot(self.cluster.handle, self._imports)
        if self._calls and usable and snapshot.has_same_code(self._calls[1]):
            lane = self._calls[0]
        else:
            if self._calls:
                self._calls[0].close()
            handle = self.cluster.handle
            spec = self._program.spec(snapshot, [], "python")
            lane = CallLane(handle, *_jm.feed_open(handle, spec, lanes.FLAGS))
            self._own(lane)
        self._calls = lane, snapshot
        return lane

    def submit(
        self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> concurrent.futures.Future[T]:
        """Schedules fn(*args, **kwargs), with the function and arguments as they are now. A future
        anywhere among them stands for its value, and the call waits for it on the cluster."""
        while True:
            expected = self._calls[0] if self._calls else None
            try:
                frozen = freeze(fn)
                call, marks = (frozen.pickled, frozen.marks) if frozen else (fn, 0)
                payload, parents = graph.encode((call, args, kwargs), expected, marks)
                item = graph.item(payload, parents)
            except Exception as error:
                self._check_open()
                failed = lanes.Future()
                failed.set_exception(error)
                return failed
            with self._lock:
                self._check_open()
                lane = self._call_lane(fn)
                if parents and lane is not expected:
                    continue
                future = lane.add(item, parents)
            if type(payload) is tuple:  # it points into the arguments, which may now be changed
                lane.wait_until_stored(future.task)
            return future

    def _holds_futures(self, args: object) -> bool:
        return bool(self._calls and graph.encode(args, self._calls[0])[1])

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        progress: bool = False,
    ) -> Iterator[T]:
        """Like the standard map. Each call is a task of its own, and `chunksize` has no effect."""
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        self._check_open()
        deadline = None if timeout is None else time.monotonic() + timeout
        calls = zip(*iterables, strict=False)
        if (first := next(calls, None)) is None:
            return _in_order([], deadline, progress)
        # A limit is a job's, and so are a task's parents, so such tasks must all be in one.
        if self._limited or self._holds_futures(first):
            futures = [self.submit(fn, *args) for args in itertools.chain([first], calls)]
            return _in_order(futures, deadline, progress)
        table = [codec.joined(codec.encode(fn))]
        with self._lock:
            self._check_open()
            handle = self.cluster.handle
            snapshot = self._program.snapshot(handle, imported_by(fn))
            spec = self._program.spec(snapshot, table, label(fn))
            opened = _jm.feed_open(handle, spec, lanes.FLAGS)
            self._own(lane := MapLane(handle, *opened, progress))
        try:
            lane.fill(itertools.chain([first], calls))
        except BaseException:
            lane.abort()
            raise
        return lane.values(deadline)

    def _close(self) -> list[Lane]:
        with self._lock:
            self._closed = True
            return [lane for lane in self._lanes if lane in lanes.live]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        owned = self._close()
        for lane in owned if cancel_futures else ():
            lane.cancel_waiting()
        _finish(owned, wait)

    def abort(self) -> None:
        """Shuts down at once: running tasks are ended too, and their futures are cancelled."""
        _abort(self._close())

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and issubclass(kind, KeyboardInterrupt):
            self.abort()
        self.shutdown()


def _in_order(
    futures: list[concurrent.futures.Future[T]], deadline: float | None, progress: bool
) -> Iterator[T]:
    total = len(futures)
    futures.reverse()
    try:
        with Bar(shown=progress) as bar:
            while futures:
                bar.update(total, total - len(futures), 0)
                futures[-1].exception(None if deadline is None else deadline - time.monotonic())
                yield futures.pop().result()
            bar.update(total, total, 0)
    finally:
        lanes.cancel_all(reversed(futures))

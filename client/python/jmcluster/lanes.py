"""The jobs behind an Executor: one for each map, and one that takes call after call.

Each has a thread that brings its results home and then destroys it.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import enum
import json
import operator
import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

from jmcluster import _jm, codec, graph
from jmcluster.errors import Error, StartupError, TaskError, UnreachableError, patiently
from jmcluster.results import Outcome, Result, Results, show_output, value_of

FLAGS = _jm.FEED_OPEN | _jm.FEED_EPHEMERAL
COLLECTED = _jm.WITH_VALUE | _jm.WITH_OUTPUT | _jm.FETCH
FIRST_FLUSH, LONGEST_FLUSH = 0.001, 0.05
SMALL_ITEM = 1 << 14
NEEDLESS_WAITS = 3

# Those with a job on the manager. A forked child owns none of its parent's.
live: set[Lane] = set()
os.register_at_fork(after_in_child=live.clear)


class Lane:
    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int) -> None:
        self._cluster, self._feed, self.job = cluster, feed, job
        self.failure: BaseException | None = None
        self._collector = threading.Thread(target=self._run, name=f"jm-{job}", daemon=True)
        self._done = threading.Event()

    def _start(self) -> None:
        live.add(self)
        self._collector.start()

    def _run(self) -> None:
        try:
            self._collect()
        except BaseException as error:
            self.failure = self.failure or error
        finally:
            self._conclude()
            self._destroy()
            live.discard(self)
            self._done.set()

    def _collect(self) -> None:
        raise NotImplementedError

    def _conclude(self) -> None:
        """Tells whoever still waits that no more will come."""
        raise NotImplementedError

    def _destroy(self) -> None:
        # Failing that, the manager does it once the client lease is over.
        with contextlib.suppress(Error):
            if not isinstance(self.failure, UnreachableError):
                _jm.control(self._cluster, self.job, _jm.DESTROY)

    def _send(self, items: list[graph.Item], last: bool) -> None:
        before = _jm.feed_count(self._feed)
        patiently(
            lambda: _jm.feed_add(self._feed, tuple(items[_jm.feed_count(self._feed) - before :]))
        )
        patiently(lambda: (_jm.feed_finish if last else _jm.feed_flush)(self._feed))

    def _withdraw(self, first: int, last: int) -> list[tuple[int, int]]:
        try:
            return _jm.withdraw(self._cluster, self.job, first, last)
        except Error:
            return []

    def close(self) -> None:
        """No more tasks will come. Safe in a finalizer."""

    def cancel_waiting(self) -> None:
        self._withdraw(1, _jm.ALL_TASKS)

    def abort(self, reason: BaseException | None = None) -> None:
        """Ends the running tasks too. If the manager is away, the collector sees to that."""
        self.failure = self.failure or reason or concurrent.futures.CancelledError()
        live.discard(self)
        _jm.abandon(self._cluster, self.job)

    def join(self) -> None:
        if self in live and threading.current_thread() is not self._collector:
            self._done.wait()


class MapLane(Lane):
    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int, progress: bool) -> None:
        super().__init__(cluster, feed, job)
        self._progress = progress
        self._batches: queue.SimpleQueue[list[Result] | None] = queue.SimpleQueue()
        self._start()

    def fill(self, calls: Iterable[tuple[object, ...]]) -> None:
        """Tasks start while later arguments are still being made."""
        encode, now = codec.encode, time.monotonic
        items: list[graph.Item] = []
        collectors: list[Any] = []
        pause, due = FIRST_FLUSH, now() + FIRST_FLUSH
        for args in calls:
            items.append(item := encode((0, args, None), 0, collectors))
            # A payload in parts points into the arguments, which the next step may change.
            if now() >= due or type(item) is tuple:
                self._send(items, last=False)
                items, pause = [], min(2 * pause, LONGEST_FLUSH)
                due = now() + pause
        self._send(items, last=True)

    def _stop_if_aborted(self) -> None:
        if self.failure:
            raise self.failure

    def _collect(self) -> None:
        results = Results(self._cluster, self.job, COLLECTED)
        for _, batch in results.batches(progress=self._progress, on_idle=self._stop_if_aborted):
            self._stop_if_aborted()
            if any(type(raw) is not bytes for raw in batch):
                batch = [results.fetch(raw) for raw in batch]
                for result in batch:
                    show_output(result)
            self._batches.put(batch)

    def _conclude(self) -> None:
        self._batches.put(None)

    def _next_batch(self, deadline: float | None) -> list[Result]:
        try:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            batch = self._batches.get(timeout=left)
        except queue.Empty:
            raise TimeoutError from None
        if batch is None and self.failure:
            raise self.failure
        return batch or []

    def values(self, deadline: float | None) -> Iterator[Any]:
        try:
            while batch := self._next_batch(deadline):
                batch.reverse()
                while batch:
                    yield value_of(self.job, batch.pop())
        except KeyboardInterrupt:
            self.abort()
            raise
        except BaseException:
            if self in live:
                self.cancel_waiting()
            raise


def _is_skip(error: BaseException) -> bool:
    return isinstance(error, TaskError) and error.reason == "skipped"


class Future(concurrent.futures.Future[Any]):
    """Only the manager knows whether a task has started, so cancel() and running() ask it."""

    lane: CallLane
    task = 0  # for a call that failed before it became a task
    parents: Iterable[Future] = ()

    def __reduce_ex__(self, protocol: SupportsIndex) -> graph.Reduced:
        """A task of another job cannot wait on the manager, so it waits here."""
        if self.task and (reduced := graph.reduce_as_parent(self, self.lane, self.task)):
            return reduced
        if self._settled_badly():
            error = TaskError(
                "an argument is the future of a call that did not succeed", reason="skipped"
            )
            raise error from self.root_failure()
        return operator.getitem, ((self.result(),), 0)

    def _settled_badly(self) -> bool:
        try:
            return self.exception() is not None
        except concurrent.futures.CancelledError:
            return True

    def root_failure(self) -> BaseException | None:
        """Once it is done: its exception, or that of the ancestor for which it was skipped."""
        if self.cancelled():
            return concurrent.futures.CancelledError(f"task {self.task} was cancelled")
        error = self.exception()
        return error.__cause__ if error and _is_skip(error) else error

    def cancel(self) -> bool:
        if not self.done():
            self.lane.cancel(self.task, self.task)
        return self.done() and super().cancel()

    def running(self) -> bool:
        return not self.done() and self.lane.is_running(self.task)

    def settle_as_cancelled(self) -> None:
        super().cancel()
        self.set_running_or_notify_cancel()


class Order(enum.Enum):
    FLUSH = enum.auto()
    FINISH = enum.auto()


class CallLane(Lane):
    """A second thread sends, so calls made during one commit share the next. A call that is alone
    is sent by its caller, and that thread looks after it only if its result is slow to come."""

    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int) -> None:
        super().__init__(cluster, feed, job)
        self.startup_error: StartupError | None = None
        self._outbox: queue.SimpleQueue[graph.Item | Order] = queue.SimpleQueue()
        self._futures: dict[int, Future] = {}
        self._count = self._stored = self._needless_waits = 0
        self._closed = False
        self._feeding = threading.Lock()
        self._change = threading.Condition()
        self._settling = threading.RLock()
        self._start()
        threading.Thread(target=self._send_all, name=f"jm-{job}-send", daemon=True).start()

    def add(self, item: graph.Item, parents: dict[int, Future]) -> Future:
        """For one thread at a time."""
        future = Future()
        future.lane, future.task = self, self._count + 1
        if parents:
            future.parents = parents.values()
        try:
            self._count += 1
            self._futures[future.task] = future
            if len(self._futures) > 1 or not self._push(item):
                self._outbox.put(item)
        except BaseException:
            self.abort()  # or later tasks would get the wrong futures
            raise
        if self.failure:
            self._conclude()
        return future

    def _push(self, item: graph.Item) -> bool:
        if type(item) is not bytes or len(item) > SMALL_ITEM or not self._feeding.acquire(False):
            return False
        try:
            if not _jm.feed_push(self._feed, item):
                self._outbox.put(Order.FLUSH)
        finally:
            self._feeding.release()
        return True

    def wait_until_stored(self, task: int) -> None:
        if self._stored < task:
            self._outbox.put(Order.FLUSH)
        with self._change:
            self._change.wait_for(lambda: self._stored >= task or self.failure)

    def close(self) -> None:
        self._closed = True
        self._outbox.put(Order.FINISH)

    def _send_all(self) -> None:
        try:
            while not self._send_next():
                pass
        except BaseException as error:
            self.abort(error)

    def _send_next(self) -> bool:
        taken = [self._outbox.get()]
        taken += [self._outbox.get() for _ in range(self._outbox.qsize())]
        items = [item for item in taken if not isinstance(item, Order)]
        last = len(items) < len(taken) and Order.FINISH in taken
        with self._feeding:
            if not self.failure:
                self._send(items, last)
            stored = _jm.feed_count(self._feed)
        with self._change:
            self._stored = stored
            self._change.notify_all()
        return last

    def _collect(self) -> None:
        flags = _jm.AS_COMPLETED | COLLECTED
        results = Results(self._cluster, self.job, flags)
        for numbers, raws in results.batches(on_idle=self._on_idle):
            for number, raw in zip(numbers, raws, strict=True):
                self._settle(number, raw if type(raw) is bytes else results.fetch(raw))

    def _on_idle(self) -> None:
        if self._stored < self._count:
            self._outbox.put(Order.FLUSH)
        # With every result here, an absent manager is no reason to keep the program from ending.
        self._needless_waits += self._closed and not self._futures
        if self._needless_waits == NEEDLESS_WAITS:
            raise UnreachableError("the manager does not answer")

    def _settle(self, number: int, result: Result) -> None:
        if isinstance(result, Outcome):
            show_output(result)
            if result.reason == "cancelled":
                self._settle_as_cancelled(number)
                return
        if (future := self._futures.pop(number, None)) is None:
            return
        parents, future.parents = future.parents, ()
        try:
            value = value_of(self.job, result)
        except BaseException as error:
            if isinstance(error, StartupError):
                self.startup_error = error
            elif _is_skip(error):
                failures = (each.root_failure() for each in parents if each.done())
                error.__cause__ = next(filter(None, failures), None)
            future.set_exception(error.with_traceback(None))
        else:
            future.set_result(value)

    def _settle_as_cancelled(self, number: int) -> None:
        # Whichever thread comes second must find the future cancelled already.
        with self._settling:
            if future := self._futures.pop(number, None):
                future.settle_as_cancelled()

    def _conclude(self) -> None:
        self.failure = self.failure or Error(f"job {self.job} was ended from outside")
        self.close()
        with self._change:
            self._change.notify_all()
        for number in list(self._futures):
            if isinstance(self.failure, concurrent.futures.CancelledError):
                self._settle_as_cancelled(number)
            elif future := self._futures.pop(number, None):
                future.set_exception(self.failure)

    def abort(self, reason: BaseException | None = None) -> None:
        super().abort(reason)
        self._conclude()

    def cancel(self, first: int, last: int) -> None:
        self.wait_until_stored(last)
        for low, high in self._withdraw(first, last):
            for number in range(low, high + 1):
                self._settle_as_cancelled(number)

    def cancel_waiting(self) -> None:
        if self._count:
            self.cancel(1, self._count)

    def is_running(self, task: int) -> bool:
        try:
            return bool(
                json.loads(_jm.report_task(self._cluster, self.job, task))["state"] == "running"
            )
        except Error:
            return False


def cancel_all(futures: Iterable[concurrent.futures.Future[Any]]) -> None:
    """Takes one request for each run of consecutive tasks."""
    runs: list[list[Future]] = []
    for future in futures:
        if not isinstance(future, Future) or future.done():
            continue
        if runs and (runs[-1][1].lane, runs[-1][1].task + 1) == (future.lane, future.task):
            runs[-1][1] = future
        else:
            runs.append([future, future])
    for first, last in runs:
        first.lane.cancel(first.task, last.task)

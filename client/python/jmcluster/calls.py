"""A job that takes an Executor's calls one by one, and their futures.

It is retired when its copies of code or files are out of date, or much of it is no longer needed.
It then goes from the manager as soon as no later call can want its result files, and no
future a large value.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import enum
import json
import operator
import queue
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

from jmcluster import _jm, codec, graph, sharing
from jmcluster.errors import Error, NotFoundError, StartupError, TaskError, UnreachableError
from jmcluster.inside import value_of_upstream
from jmcluster.lazy import StoredValue
from jmcluster.light_future import LightFuture
from jmcluster.pool_jobs import COLLECTED, PoolJob, live
from jmcluster.results import Outcome, Results, first_failure, show_output, value_of

NEEDLESS_WAITS = 3
WORTH_FREEING = 32 << 20
WORTH_A_JOB = 8 << 20  # a smaller value of another job is quicker by way of this program
FOLLOWED_UNTIL = 512 << 20
NEXT_LARGE = 0.002  # seconds for which a large call waits for another to travel with
LULL = 0.02  # seconds without a call, after which the sender waits for the manager's answers
TASK_SIZE = 100  # roughly, on the manager, beside its item and result


class _Order(enum.Enum):
    """For the sender."""

    FLUSH = enum.auto()
    FINISH = enum.auto()


def _is_skip(error: BaseException) -> bool:
    return isinstance(error, TaskError) and error.reason == "skipped"


class Cause:
    """Why a parent did not succeed. Its children keep only this, so that its value can go."""

    failure: BaseException | None = None

    def __init__(self, task: int) -> None:
        self.task = task


class _Pending:
    """A future's large value, which is loaded at most once."""

    def __init__(self, job: int, stored: StoredValue) -> None:
        self._job, self.stored = job, stored
        self._lock = threading.RLock()
        self._loaded: list[Any] = []
        self._error: Exception | None = None

    def get(self) -> Any:
        with self._lock:
            if not self._loaded and not self._error:
                try:
                    self._loaded.append(value_of(self._job, self.stored.result()))
                except Exception as error:
                    self._error = error
                self.stored.drop_bytes()
        if self._error:
            raise self._error
        return self._loaded[0]


class Future(LightFuture):
    """Only the manager knows whether a task has started, so cancel() and running() ask it."""

    pool_job: CallJob
    task = 0  # for a call that failed before it became a task
    size = 0  # on the manager, once it is done
    item_size = 0  # with the blobs that it uses
    has_files = False
    is_for_event_loop = False
    parents: Iterable[Cause] = ()
    cause: Cause | None = None  # once it is a parent

    def __del__(self) -> None:
        if self.size:
            self.pool_job.dropped += self.size

    def __reduce_ex__(self, protocol: SupportsIndex) -> graph.Reduced:
        """A task of another job cannot wait on the manager, so it waits here."""
        if self.task and (reduced := graph.reduce_as_parent(self, self.pool_job, self.task)):
            return reduced
        if self.task and graph.note_foreign(self):
            return value_of_upstream, (self.pool_job.job, self.task)
        if self._settled_badly():
            error = TaskError(
                "an argument is the future of a call that did not succeed", reason="skipped"
            )
            raise error from self.root_failure()
        return operator.getitem, ((self.result(),), 0)

    def result(self, timeout: float | None = None) -> Any:
        value = super().result(timeout)
        return value.get() if type(value) is _Pending else value

    def add_done_callback(self, fn: Callable[[Any], object]) -> None:
        self.is_for_event_loop |= getattr(fn, "__module__", None) == "asyncio.futures"
        super().add_done_callback(fn)

    def unfetched_size(self) -> int:
        value: Any = self._result
        is_unfetched = type(value) is _Pending and not value.stored.is_fetched()
        return int(value.stored.size) if is_unfetched else 0

    def is_worth_following(self) -> bool:
        """Whether a call should join its job for its value, which keeps all of that job stored."""
        return self.unfetched_size() > 0 and self.pool_job.dropped < FOLLOWED_UNTIL

    def is_worth_a_job(self) -> bool:
        """Waits for it. Whether another job's call had better read its value from the cluster."""
        return not self._settled_badly() and self.unfetched_size() >= WORTH_A_JOB

    def as_parent(self) -> Cause:
        cause = self.cause = self.cause or Cause(self.task)
        if self.done():
            cause.failure = self.root_failure()
        return cause

    def fail(self, error: BaseException) -> None:
        self.set_exception(error)
        self._tell_children()

    def _tell_children(self) -> None:
        if self.cause:
            self.cause.failure = self.root_failure()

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
            self.pool_job.cancel(self.task, self.task)
        return self.done() and super().cancel()

    def abort(self) -> bool:
        """Like cancel(), but also ends a call that is running. False if it had ended already."""
        if not self.done():
            self.pool_job.stop(self.task)
        return self.cancelled()

    def running(self) -> bool:
        return not self.done() and self.pool_job.state_of(self.task) == "running"

    def settle_as_cancelled(self) -> None:
        super().cancel()
        self._tell_children()
        self.set_running_or_notify_cancel()


def failed(error: BaseException) -> Future:
    """For a call that cannot become a task."""
    future = Future()
    future.set_exception(error)
    return future


class CallJob(PoolJob):
    """A second thread sends, so calls that closely follow each other share a message."""

    manager: object = None  # tells whether two Executors' jobs are on one cluster

    def __init__(
        self,
        cluster: _jm.Cluster,
        opened: tuple[_jm.Feed, int],
        adding: threading.RLock,
        after: Sequence[Future],
    ) -> None:
        """Whoever adds a call holds `adding`. The job has the result files of those in `after`."""
        super().__init__(cluster, *opened)
        self.is_retired = self.is_closed = False
        self.dropped = self._done_size = 0
        self._adding = adding
        self._with_files: weakref.WeakSet[Future] = weakref.WeakSet()
        self._dependants: list[CallJob] = []
        self._after, self._has_ended = list(after), False
        for parent in after:
            parent.pool_job._dependants.append(self)
        self.startup_error: StartupError | None = None
        self._outbox: queue.SimpleQueue[graph.Item | _Order] = queue.SimpleQueue()
        self._futures: dict[int, Future] = {}
        self._sizes: dict[int, int] = {}
        self._count = self._taken = self._stored = self._needless_waits = 0
        self._pause: float | None = None  # until the sender flushes by itself
        self._change = threading.Condition()
        self._settling = threading.RLock()
        self._start()
        threading.Thread(target=self._send_all, name=f"jm-{self.job}-send", daemon=True).start()

    def add(self, item: graph.Item, parents: dict[int, Future]) -> Future:
        """For one thread at a time."""
        future = Future()
        future.pool_job, future.task = self, self._count + 1
        size = len(item) if type(item) is bytes else graph.size_of(item)
        self._sizes[future.task] = future.item_size = size
        if type(item) is not bytes:
            future.parents = [parent.as_parent() for parent in parents.values()]
            self._take_blobs(uses := graph.uses_of(item))
            future.item_size += sum(use.blob.size for use in uses)
        try:
            self._count += 1
            self._futures[future.task] = future
            self._outbox.put(item)
        except BaseException:
            self.abort()  # or later tasks would get the wrong futures
            raise
        if self.failure:
            self._conclude()
        return future

    def wait_until_stored(self, task: int) -> None:
        self._outbox.put(_Order.FLUSH)
        with self._change:
            self._change.wait_for(lambda: self._stored >= task or self.failure)

    def wait_until_copied(self, payload: codec.Payload, task: int) -> None:
        """Until the caller may change the arguments that it points into."""
        uses = (use for use in sharing.uses_of(payload) if use.blob.name not in self._sent)
        if type(payload) is tuple or any(use.is_borrowed() for use in uses):
            with self._change:
                self._change.wait_for(lambda: self._taken >= task or self.failure)

    def _await_sending(self) -> None:
        self.wait_until_stored(self._count)

    def finish(self) -> None:
        """No more tasks will come."""
        self.is_retired = self.is_closed = True
        self._outbox.put(_Order.FINISH)

    def close(self) -> None:
        super().close()
        self.finish()

    def is_busy(self) -> bool:
        return bool(self._futures)

    def is_worth_freeing(self) -> bool:
        """A call waits at home for a parent in an older job, so a graph is not cut lightly."""
        done = self._done_size - self._stored_values.unfetched_size
        needless = self._needless_blobs + (self.dropped if self._futures else done)
        return self.is_kept or (needless > WORTH_FREEING and not self.is_reusable)

    def keep_for(self, future: Future) -> None:
        """Another job is to come after its task."""
        self._with_files.add(future)

    def has_files(self) -> bool:
        """Whether a new job can still come after its tasks."""
        return self in live and not self._is_released and not self.failure

    def _review(self) -> None:
        if not self.is_closed and not self._futures and self._adding.acquire(False):
            try:
                self.is_retired |= self.is_worth_freeing()
                is_wanted = self._with_files or self._stored_values.unfetched
                if self.is_retired and not self._futures and not is_wanted:
                    self.finish()
            finally:
                self._adding.release()

    def _is_needed(self) -> bool:
        """The manager destroys no job that another still depends on."""
        return (
            any(not each._has_ended for each in self._dependants)
            or (bool(self._with_files) and not self._is_released and not self.failure)
            or super()._is_needed()
        )

    def _linger(self) -> None:
        self._has_ended = True
        for pool_job in {parent.pool_job for parent in self._after}:
            pool_job._wake()
        self._after.clear()
        super()._linger()
        self._dependants.clear()

    def _send_all(self) -> None:
        try:
            while not self._send_next():
                pass
        except BaseException as error:
            self.abort(error)

    def _send_next(self) -> bool:
        try:
            taken = [self._outbox.get(timeout=self._pause)]
        except queue.Empty:
            taken = [_Order.FLUSH]
        taken += [self._outbox.get() for _ in range(self._outbox.qsize())]
        items = [item for item in taken if not isinstance(item, _Order)]
        orders = [item for item in taken if isinstance(item, _Order)]
        has_blobs = not self._unsent.empty()
        if not self.failure:
            self._take(items)
        self._pause = NEXT_LARGE if has_blobs else LULL
        if self.failure or orders or not (has_blobs or _jm.feed_push(self._feed)):
            self._store(last=_Order.FINISH in orders)
        return _Order.FINISH in orders

    def _take(self, items: list[graph.Item]) -> None:
        first = 0
        # Calls whose large arguments are there start while those of later calls travel.
        for index, item in enumerate(() if self._unsent.empty() else items):
            for use in graph.uses_of(item):
                while use.blob.name not in self._sent and not self.failure:
                    self._add_items(items[first:index])
                    first = index
                    self._send_blob()
        self._add_items(items[first:])
        with self._change:
            self._taken = _jm.feed_count(self._feed)
            self._change.notify_all()

    def _store(self, last: bool) -> None:
        self._pause = None
        if not self.failure:
            self._flush(last)
        with self._change:
            self._stored = _jm.feed_count(self._feed)
            self._change.notify_all()

    def _collect(self) -> None:
        flags = _jm.AS_COMPLETED | _jm.LAZY | COLLECTED
        results = Results(self._cluster, self.job, flags, on_lost_files=self._keep)
        for numbers, raws in results.batches(on_idle=self._on_idle):
            for number, raw in zip(numbers, raws, strict=True):
                if type(raw) is bytes:
                    self._settle(number, raw)
                else:
                    self._settle(number, *self._result_of(results, raw))
            self._review()

    def _on_idle(self) -> None:
        self.is_retired |= self._needless_blobs > 0 and not (self._futures or self.is_reusable)
        self._review()
        # With every result here, an absent manager is no reason to keep the program from ending.
        self._needless_waits += self._is_released and not self._futures
        if self._needless_waits == NEEDLESS_WAITS:
            raise UnreachableError("the manager does not answer")

    def _settle(self, number: int, result: Any, is_large: bool = False) -> None:
        size = TASK_SIZE + self._sizes.pop(number, 0)
        size += result.size() if isinstance(result, Outcome) else len(result)
        self._done_size += size
        if isinstance(result, Outcome):
            show_output(result)
            if result.reason == "cancelled":
                self._settle_as_cancelled(number)
                return
        if (future := self._futures.get(number)) is None:
            return
        parents, future.parents, future.size = future.parents, (), size
        if isinstance(result, Outcome) and result.files and result.reason == "succeeded":
            future.has_files = True
            self._with_files.add(future)
        if self._futures.pop(number, None) is None:
            return
        try:
            value = self._pending(future, result) if is_large else value_of(self.job, result)
        except BaseException as error:
            if isinstance(error, StartupError):
                self.startup_error = error
            elif _is_skip(error):
                error.__cause__ = self._failure_among(parents)
            future.fail(error.with_traceback(None))
        else:
            future.set_result(value)

    def _failure_among(self, parents: Iterable[Cause]) -> BaseException | None:
        """A parent whose future has succeeded can still fail, if its value is lost."""
        if known := next(filter(None, (each.failure for each in parents)), None):
            return known
        with contextlib.suppress(Error):
            if tasks := {each.task for each in parents}:
                return first_failure(self._cluster, self.job, tasks)
        return None

    def _pending(self, future: Future, outcome: Outcome) -> _Pending:
        pending = _Pending(self.job, self._stored_values.add(outcome, is_final=not future.cause))
        if future.is_for_event_loop:  # which would stall for it, and has no way to hear of an error
            pending.get()
        return pending

    def _settle_as_cancelled(self, number: int) -> None:
        # Whichever thread comes second must find the future cancelled already.
        with self._settling:
            if future := self._futures.pop(number, None):
                future.settle_as_cancelled()

    def _conclude(self) -> None:
        if self._futures or not self.is_closed:
            self.failure = self.failure or Error(f"job {self.job} was ended from outside")
        self.finish()
        self._wakes.put(None)
        with self._change:
            self._change.notify_all()
        for number in list(self._futures):
            if isinstance(self.failure, concurrent.futures.CancelledError):
                self._settle_as_cancelled(number)
            elif future := self._futures.pop(number, None):
                future.fail(self.failure or Error())

    def abort(self, reason: BaseException | None = None) -> None:
        super().abort(reason)
        self._conclude()

    def cancel(self, first: int, last: int) -> None:
        self.wait_until_stored(last)
        for low, high in self._withdraw(first, last):
            for number in range(low, high + 1):
                self._settle_as_cancelled(number)

    def stop(self, task: int) -> None:
        self.wait_until_stored(task)
        with contextlib.suppress(NotFoundError):  # it has ended meanwhile, and its job is gone
            _jm.cancel_tasks(self._cluster, self.job, task, task)
        if self.state_of(task) in ("waiting", "running", "cancelled"):
            self._settle_as_cancelled(task)

    def cancel_waiting(self) -> None:
        if self._count:
            self.cancel(1, self._count)

    def runs_in_place(self) -> bool:
        try:
            return bool(json.loads(_jm.report_job(self._cluster, self.job))["mode"] == "in-place")
        except Error:
            return False

    def state_of(self, task: int) -> str:
        try:
            return str(json.loads(_jm.report_task(self._cluster, self.job, task))["state"])
        except Error:
            return ""


def cancel_all(futures: Iterable[concurrent.futures.Future[Any]]) -> None:
    """Takes one request for each run of consecutive tasks."""
    runs: list[list[Future]] = []
    for future in futures:
        if not isinstance(future, Future) or future.done():
            continue
        if runs and (runs[-1][1].pool_job, runs[-1][1].task + 1) == (future.pool_job, future.task):
            runs[-1][1] = future
        else:
            runs.append([future, future])
    for first, last in runs:
        first.pool_job.cancel(first.task, last.task)

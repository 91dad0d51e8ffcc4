"""The jobs behind an Executor: one for each map, and others that take call after call (calls.py).

Each has a thread that brings its results home and then destroys it, once nobody can ask for
a large value that has not been fetched.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import functools
import os
import queue
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from jmcluster import _jm, graph, lazy, sharing
from jmcluster.blobs import Blob, Store, Use
from jmcluster.errors import Error, UnreachableError, patiently
from jmcluster.lazy import StoredValue, StoredValues
from jmcluster.results import POLL, Outcome, Result, Results, show_output, value_of

FLAGS = _jm.FEED_OPEN | _jm.FEED_EPHEMERAL
COLLECTED = _jm.WITH_VALUE | _jm.WITH_OUTPUT | _jm.FETCH | _jm.EARLY
FIRST_FLUSH, LONGEST_FLUSH = 0.001, 0.05
READ_AHEAD = 32 << 20

# Those with a job on the manager. A forked child owns none of its parent's.
live: set[PoolJob] = set()
os.register_at_fork(after_in_child=live.clear)


class PoolJob:
    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int) -> None:
        self._cluster, self._feed, self.job = cluster, feed, job
        self.failure: BaseException | None = None
        self._collector = threading.Thread(target=self._run, name=f"jm-{job}", daemon=True)
        self._done = threading.Event()
        self.is_kept = self._is_released = False
        self.is_reusable = False  # so its results stay for later programs
        self.tag: object = job  # how its items name it
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stored_values = StoredValues(cluster, job, self._wake, self._await_sending)
        self._blobs: dict[bytes, weakref.ref[Blob]] = {}
        self._unsent: queue.SimpleQueue[Use] = queue.SimpleQueue()
        self._sent: set[bytes] = set()
        self._needless_blobs = 0  # their size

    def _wake(self) -> None:
        self._wakes.put(None)

    def _await_sending(self) -> None:
        """Until the manager has every task that names a parent."""

    def _take_blobs(self, uses: list[Use]) -> bool:
        """They go before the next items. True if any points into an argument."""
        is_borrowed = False
        for use in uses:
            known = self._blobs.get(use.blob.name)
            if not known:
                self._unsent.put(use)
                is_borrowed |= use.is_borrowed()
            if not known or not known():
                on_gone = functools.partial(self._on_blob_gone, use.blob.size)
                self._blobs[use.blob.name] = weakref.ref(use.blob, on_gone)
        return is_borrowed

    def _on_blob_gone(self, size: int, _reference: object) -> None:
        self._needless_blobs += size

    def _result_of(self, results: Results, raw: Any) -> tuple[Any, bool]:
        """Fetches all but a large value, and says whether it has one."""
        outcome = Outcome(*raw)
        if not lazy.is_large(outcome):
            return results.fetch(outcome), False
        rest: Any = results.fetch(outcome._replace(value=b""))
        return rest._replace(value=outcome.value), True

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

    def _keep(self) -> None:
        """A task's files did not come home, so the job stays for `jm fetch`."""
        self.is_kept = True

    def _conclude(self) -> None:
        """Tells whoever still waits that no more will come."""
        raise NotImplementedError

    def _is_needed(self) -> bool:
        return bool(self._stored_values.unfetched) and not self._is_released and not self.failure

    def _linger(self) -> None:
        while self._is_needed():
            with contextlib.suppress(queue.Empty):
                self._wakes.get(timeout=POLL)
        self._stored_values.fetch_all()
        self._stored_values.close()
        for reference in list(self._blobs.values()):
            if not self.failure and (blob := reference()):
                blob.outlive()
        self._blobs.clear()

    def _destroy(self) -> None:
        self._linger()
        # Failing that, the manager does it once the client lease is over.
        with contextlib.suppress(Error):
            if self.is_reusable and self.failure and not isinstance(self.failure, UnreachableError):
                _jm.control(self._cluster, self.job, _jm.CANCEL)
            if self.is_reusable and isinstance(self.failure, UnreachableError):
                return
            if self.is_kept or self.is_reusable:
                patiently(lambda: _jm.control(self._cluster, self.job, _jm.KEEP))
            elif isinstance(self.failure, UnreachableError):
                _jm.abandon(self._cluster, self.job)
            else:
                _jm.control(self._cluster, self.job, _jm.DESTROY)

    def _send_blob(self) -> None:
        blob, parts = self._unsent.get()
        patiently(functools.partial(_jm.feed_add_blob, self._feed, blob.name, parts))
        self._sent.add(blob.name)

    def _hand_over(self, items: list[graph.Item]) -> None:
        """The arguments may then change. The feed sends these tasks once their blobs are there."""
        while not self._unsent.empty():
            self._send_blob()
        self._add_items(items)

    def _add_items(self, items: list[graph.Item]) -> None:
        before = _jm.feed_count(self._feed)
        patiently(
            lambda: _jm.feed_add(self._feed, tuple(items[_jm.feed_count(self._feed) - before :]))
        )

    def _flush(self, last: bool) -> None:
        patiently(lambda: (_jm.feed_finish if last else _jm.feed_flush)(self._feed))

    def _withdraw(self, first: int, last: int) -> list[tuple[int, int]]:
        try:
            return _jm.withdraw(self._cluster, self.job, first, last)
        except Error:
            return []

    def close(self) -> None:
        """The Executor has shut down. Safe in a finalizer."""
        self._is_released = True
        self._wake()

    def is_busy(self) -> bool:
        """Whether it may still have tasks to run."""
        return self in live

    def cancel_waiting(self) -> None:
        self._withdraw(1, _jm.ALL_TASKS)

    def abort(self, reason: BaseException | None = None) -> None:
        """Ends the running tasks too. If the manager is away, the collector sees to that."""
        self.failure = self.failure or reason or concurrent.futures.CancelledError()
        live.discard(self)
        self._wake()
        if self.is_kept or self.is_reusable or self._stored_values.unfetched:
            with contextlib.suppress(Error):
                _jm.control(self._cluster, self.job, _jm.CANCEL)
        else:
            _jm.abandon(self._cluster, self.job)

    def join(self) -> None:
        if self in live and threading.current_thread() is not self._collector:
            self._done.wait()


class MapJob(PoolJob):
    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int, progress: bool) -> None:
        super().__init__(cluster, feed, job)
        self._progress = progress
        self._batches: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
        self._is_read = self._is_abandoned = self._has_ended = False
        self._untaken = 0  # bytes of large values, fetched or not
        self._start()

    def fill(self, calls: Iterable[tuple[object, ...]], store: Store, uses: list[Use]) -> None:
        """Tasks start while later arguments are still being made. `uses` are the function's."""
        if self._take_blobs(uses):
            self._hand_over([])
        encode, now = sharing.encode, time.monotonic
        items: list[graph.Item] = []
        collectors: list[Any] = []
        pause, due = FIRST_FLUSH, now() + FIRST_FLUSH
        for args in calls:
            items.append(item := encode((0, args, None), store, 0, collectors))
            # A payload in parts points into the arguments, which the next step may change.
            is_borrowed = type(item) is not bytes and (
                type(item) is tuple or self._take_blobs(sharing.uses_of(item))
            )
            is_due = now() >= due
            if is_due or is_borrowed or not self._unsent.empty():
                self._hand_over(items)
                items = []
                if is_due:
                    self._flush(last=False)
                    pause = min(2 * pause, LONGEST_FLUSH)
                due = now() + pause
        self._hand_over(items)
        self._flush(last=True)

    def _stop_if_aborted(self) -> None:
        if self.failure:
            raise self.failure

    def _collect(self) -> None:
        results = Results(self._cluster, self.job, COLLECTED, on_lost_files=self._keep)
        for _, batch in results.batches(progress=self._progress, on_idle=self._stop_if_aborted):
            self._stop_if_aborted()
            large = []
            if any(type(raw) is not bytes for raw in batch):
                batch = [
                    raw if type(raw) is bytes else self._receive(results, raw) for raw in batch
                ]
                large = [weakref.ref(each) for each in batch if type(each) is StoredValue]
            self._batches.put(batch)
            del batch
            self._read_ahead(large)
            if self._is_abandoned:
                self._abandon()

    def _receive(self, results: Results, raw: Any) -> Any:
        result, is_large = self._result_of(results, raw)
        show_output(result)
        if not is_large:
            return result
        self._untaken += result.value
        return self._stored_values.add(result, is_final=True)

    def _read_ahead(self, large: list[weakref.ref[StoredValue]]) -> None:
        for reference in large if self._is_read else ():
            if self._untaken - self._stored_values.unfetched_size >= READ_AHEAD:
                return
            if value := reference():
                value.fetch()

    def _abandon(self) -> None:
        """Nobody can ask for its values any more. Safe in a finalizer."""
        self._is_abandoned = True
        with contextlib.suppress(queue.Empty):
            while True:
                self._batches.get_nowait()

    def is_busy(self) -> bool:
        return self in live and not self._has_ended

    def _conclude(self) -> None:
        self._has_ended = True
        self._batches.put(None)

    def _next_batch(self, deadline: float | None) -> list[Any]:
        try:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            batch = self._batches.get(timeout=left)
        except queue.Empty:
            raise concurrent.futures.TimeoutError from None
        if batch is None and self.failure:
            raise self.failure
        return batch or []

    def values(self, deadline: float | None) -> Iterator[Any]:
        values = self._values(deadline)
        weakref.finalize(values, self._abandon).atexit = False
        return values

    def _take(self, value: StoredValue) -> Result:
        self._untaken -= value.size
        return value.result()

    def _values(self, deadline: float | None) -> Iterator[Any]:
        self._is_read = True
        batch: list[Any] = []
        try:
            try:
                while batch := self._next_batch(deadline):
                    batch.reverse()
                    while batch:
                        if type(batch[-1]) is StoredValue:
                            yield value_of(self.job, self._take(batch.pop()))
                        else:
                            yield value_of(self.job, batch.pop())
            finally:
                batch.clear()
                self._abandon()
        except KeyboardInterrupt:
            self.abort()
            raise
        except BaseException:
            if self in live:
                self.cancel_waiting()
            raise

"""The jobs behind an Executor: one for each map, and others that take call after call (calls.py).

Each has a thread that brings its results home and then destroys it.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from jmcluster import _jm, codec, graph
from jmcluster.errors import Error, UnreachableError, patiently
from jmcluster.results import Result, Results, show_output, value_of

FLAGS = _jm.FEED_OPEN | _jm.FEED_EPHEMERAL
COLLECTED = _jm.WITH_VALUE | _jm.WITH_OUTPUT | _jm.FETCH
FIRST_FLUSH, LONGEST_FLUSH = 0.001, 0.05

# Those with a job on the manager. A forked child owns none of its parent's.
live: set[PoolJob] = set()
os.register_at_fork(after_in_child=live.clear)


class PoolJob:
    def __init__(self, cluster: _jm.Cluster, feed: _jm.Feed, job: int) -> None:
        self._cluster, self._feed, self.job = cluster, feed, job
        self.failure: BaseException | None = None
        self._collector = threading.Thread(target=self._run, name=f"jm-{job}", daemon=True)
        self._done = threading.Event()
        self.is_kept = False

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

    def _destroy(self) -> None:
        # Failing that, the manager does it once the client lease is over.
        with contextlib.suppress(Error):
            if self.is_kept:
                patiently(lambda: _jm.control(self._cluster, self.job, _jm.KEEP))
            elif isinstance(self.failure, UnreachableError):
                _jm.abandon(self._cluster, self.job)
            else:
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
        """The Executor has shut down. Safe in a finalizer."""

    def is_busy(self) -> bool:
        """Whether it may still have tasks to run."""
        return self in live

    def cancel_waiting(self) -> None:
        self._withdraw(1, _jm.ALL_TASKS)

    def abort(self, reason: BaseException | None = None) -> None:
        """Ends the running tasks too. If the manager is away, the collector sees to that."""
        self.failure = self.failure or reason or concurrent.futures.CancelledError()
        live.discard(self)
        if self.is_kept:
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
        results = Results(self._cluster, self.job, COLLECTED, on_lost_files=self._keep)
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

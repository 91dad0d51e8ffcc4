"""What a Pool's calls give back: results to wait for, and iterators."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import itertools
import multiprocessing
import multiprocessing.pool
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from jmcluster.calls import Future
from jmcluster.errors import RemoteTraceback
from jmcluster.results import log

T = TypeVar("T")
Callback = Callable[[Any], object] | None


def _outcome(future: Future) -> tuple[Any, BaseException | None]:
    """Fetches a large value, so Ctrl-C is raised from here and is no outcome."""
    try:
        error = future.exception()
        if error is None:
            return future.result(), None
    except Exception as unfetched:
        return None, unfetched
    if isinstance(cause := error.__cause__, RemoteTraceback):
        error.__cause__ = multiprocessing.pool.RemoteTraceback(str(cause))  # type: ignore[attr-defined]
    return None, error


class Handler:
    """The one thread that fetches a pool's values and runs its callbacks."""

    def __init__(self) -> None:
        self._ended: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="jm-pool", daemon=True)
        self._thread.start()

    def after(self, future: Future, handle: Callable[[Future], None]) -> None:
        # A future keeps its callbacks, which would keep its value for as long as the result lives.
        waiting = [handle]

        def on_done(done: Any) -> None:
            self._ended.put(lambda: waiting.pop()(done))

        future.add_done_callback(on_done)

    def _run(self) -> None:
        while work := self._ended.get():
            work()
            del work

    def stop(self) -> None:
        """Safe in a finalizer."""
        self._ended.put(None)

    def join(self) -> None:
        if threading.current_thread() is not self._thread:
            self._thread.join()


class AsyncResult(Generic[T]):
    """What apply_async, map_async and starmap_async give."""

    def __init__(self, pool: object, callback: Callback, error_callback: Callback) -> None:
        self._pool = pool  # which goes on while a result is awaited
        self._callbacks = callback, error_callback
        self._ready = threading.Event()
        self._value: Any = None
        self._error: BaseException | None = None

    def ready(self) -> bool:
        return self._ready.is_set()

    def successful(self) -> bool:
        if not self.ready():
            raise ValueError(f"{self!r} is not ready")
        return self._error is None

    def wait(self, timeout: float | None = None) -> None:
        self._ready.wait(timeout)

    def get(self, timeout: float | None = None) -> T:
        if not self._ready.wait(timeout):
            raise multiprocessing.TimeoutError
        if self._error is not None:
            raise self._error
        value: T = self._value
        return value

    def take(self, future: Future) -> None:
        self._value, self._error = _outcome(future)
        self._finish(is_terminated=future.cancelled())

    def _finish(self, is_terminated: bool) -> None:
        failed = self._error is not None
        try:
            if (callback := self._callbacks[failed]) and not is_terminated:
                callback(self._error if failed else self._value)
        except BaseException:
            log.exception("a pool's callback failed")
        self._pool, self._callbacks = None, (None, None)
        self._ready.set()


class MapResult(AsyncResult[list[T]]):
    """It is ready once every chunk has ended, and its error is the first that came."""

    def expect(self, count: int) -> None:
        self._chunks: list[Any] = [()] * count
        self._left, self._is_terminated = count, False
        self._finish_if_whole()

    def take_chunk(self, index: int, future: Future) -> None:
        self._is_terminated |= future.cancelled()
        if self._error is None:
            self._chunks[index], self._error = _outcome(future)
        self._left -= 1
        self._finish_if_whole()

    def _finish_if_whole(self) -> None:
        if self._left == 0:
            if self._error is None:
                self._value = list(itertools.chain.from_iterable(self._chunks))
            self._chunks = []
            self._finish(self._is_terminated)


class IMapIterator(Iterator[T]):
    """What imap and imap_unordered give. A chunk that failed raises its error in its turn."""

    def __init__(self, pool: object, futures: queue.SimpleQueue[Future | None]) -> None:
        """None ends the queue."""
        self._pool, self._futures = pool, futures
        self._current: Future | None = None
        self._values: collections.deque[T] = collections.deque()
        self._lock = threading.Lock()

    def next(self, timeout: float | None = None) -> T:
        with self._lock:
            if not self._values:
                self._values.extend(self._next_chunk(timeout))
            return self._values.popleft()

    __next__ = next

    def _next_chunk(self, timeout: float | None) -> list[T]:
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            future = self._current = self._current or self._futures.get(timeout=_left(deadline))
            if future is None:
                self._futures.put(None)
                self._pool = None
                raise StopIteration
            with contextlib.suppress(concurrent.futures.CancelledError):
                future.exception(_left(deadline))
        except (queue.Empty, concurrent.futures.TimeoutError):
            raise multiprocessing.TimeoutError from None
        values, error = _outcome(future)
        self._current = None
        if isinstance(error, StopIteration):  # which would pass for the end
            raise RuntimeError("a call raised StopIteration") from error
        if error is not None:
            raise error
        return list(values)


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0)

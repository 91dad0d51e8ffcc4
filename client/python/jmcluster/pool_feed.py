"""Cuts a Pool's input into chunks, and makes each chunk a task."""

from __future__ import annotations

import concurrent.futures
import itertools
import queue
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jmcluster import _jm, calls, sharing
from jmcluster.calls import failed
from jmcluster.executor import Executor

# How far imap reads ahead of the tasks that have ended. Each slot may have two chunks in any case.
AHEAD_CHUNKS, AHEAD_BYTES = 4096, 64 << 20
WIDTH_LASTS = 2.0
LEAST_SHARED_WIDTH = 16  # workers that come later should find chunks left

Submit = Callable[[Any], calls.Future]


def _can_slice(items: object) -> bool:
    """Whether its slices give what it gives. Those of a range or an array are quick to send."""
    kind = type(items)
    is_array = (kind.__module__, kind.__name__) == ("numpy", "ndarray")
    return kind in (list, tuple, range) or (is_array and getattr(items, "ndim", 0) > 0)


def cut(iterable: Iterable[Any], size: int | None, width: int) -> list[Any]:
    items: Any = iterable if _can_slice(iterable) else list(iterable)
    size = size or -(-len(items) // (4 * width)) or 1
    return [items[start : start + size] for start in range(0, len(items), size)]


class ChunkExecutor(Executor):
    _width, _width_at = 0, 0.0

    def width(self) -> int:
        """How many tasks to reckon with at once."""
        if time.monotonic() >= self._width_at + WIDTH_LASTS or not self._width:
            least = 1 if _jm.is_personal(self.cluster.handle) else LEAST_SHARED_WIDTH
            self._width = self._asked_limit or max(self._max_workers, least)
            self._width_at = time.monotonic()
        return self._width

    def submit_one(self, function: Callable[..., Any], form: int, given: object) -> calls.Future:
        return self._submit(function, given, form)

    def submitter(self, function: Callable[..., Any], form: int) -> Submit:
        """For many chunks. The function is pickled once, as it is now."""
        try:
            pickled = sharing.FunctionHandle(self._store, function).as_call()
        except Exception as error:
            unpickled = error
            return lambda _: failed(unpickled)
        return lambda chunk: self._submit(function, chunk, form, pickled)


class Feeder:
    """Reads an imap's input, which may be endless, while there is room."""

    def __init__(self, width: Callable[[], int], is_ordered: bool) -> None:
        self.futures: queue.SimpleQueue[calls.Future | None] = queue.SimpleQueue()
        self._width, self._is_ordered = width, is_ordered
        self._ended: queue.SimpleQueue[int] = queue.SimpleQueue()  # their sizes
        self._count = self._size = 0
        self.is_stopped = False

    def run(self, submit: Submit, iterable: Iterable[Any], chunksize: int) -> None:
        try:
            items: Iterator[Any] = iter(iterable)
            while not self.is_stopped and (chunk := list(itertools.islice(items, chunksize))):
                self._add(submit(chunk))
                del chunk
                self._await_room()
        except BaseException as error:
            if not self.is_stopped:
                self._add(failed(error))
        if self.is_stopped:  # or the values so far would pass for all
            self._add(failed(concurrent.futures.CancelledError("the pool was terminated")))
        while self._count and not self._is_ordered:
            self._await_one()
        self.futures.put(None)

    def _add(self, future: calls.Future) -> None:
        self._count += 1
        self._size += future.item_size
        if self._is_ordered:
            self.futures.put(future)
        future.add_done_callback(self._on_done)

    def _on_done(self, future: Any) -> None:
        if not self._is_ordered:
            self.futures.put(future)
        self._ended.put(future.item_size)

    def _await_one(self) -> None:
        self._size -= self._ended.get()
        self._count -= 1

    def _await_room(self) -> None:
        while self._count >= AHEAD_CHUNKS or self._size >= AHEAD_BYTES:
            if self._ended.empty() and self._count < 2 * self._width():
                return
            self._await_one()

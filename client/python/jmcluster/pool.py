"""multiprocessing.Pool on a cluster."""

from __future__ import annotations

import atexit
import functools
import multiprocessing
import operator
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from multiprocessing.pool import CLOSE, RUN, TERMINATE
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from jmcluster import _jm, chunks
from jmcluster.cluster import Cluster, Profile
from jmcluster.pool_feed import ChunkExecutor, Feeder, cut
from jmcluster.pool_results import AsyncResult, Callback, Handler, IMapIterator, MapResult

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_pools.clear)


@atexit.register
def _at_exit() -> None:
    """Unlike an Executor, the standard pool waits for nothing. This runs before their handler."""
    for pool in list(_pools):
        pool.terminate()


def _check_chunksize(chunksize: int | None) -> None:
    if chunksize is not None and operator.index(chunksize) < 1:
        raise ValueError(f"chunksize must be at least 1, not {chunksize}")


class Pool:
    """Has the interface of multiprocessing.Pool, and runs each chunk as a task on a cluster.

    `processes` limits its tasks at once; by default it uses every slot. `context` has no effect.
    `profile` and the other options are as for an Executor.
    """

    _state = ""  # until it has been made

    def __init__(
        self,
        processes: int | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        maxtasksperchild: int | None = None,
        context: object = None,
        *,
        profile: Profile = None,
        **options: Any,
    ) -> None:
        if processes is not None and operator.index(processes) < 1:
            raise ValueError("processes must be at least 1")
        if not (maxtasksperchild is None or isinstance(maxtasksperchild, int)):
            raise ValueError("maxtasksperchild must be a positive int or None")
        # It lets tasks use a multiprocessing.Manager, which only this machine can reach. It is new
        # in each run, so no result could be reused with it.
        if _jm.is_personal(Cluster(profile).handle) and not options.get("reuse"):
            options["authkey"] = bytes(multiprocessing.current_process().authkey)
        self._executor = ChunkExecutor(
            processes,
            profile=profile,
            initializer=initializer,
            initargs=initargs,
            max_tasks_per_child=maxtasksperchild,
            **options,
        )
        self._handler = Handler()
        self._feeders: dict[Feeder, threading.Thread] = {}
        self._state = RUN
        _pools.add(self)

    def __del__(self, _warn: Callable[..., None] = warnings.warn) -> None:
        if self._state == RUN:
            _warn(f"unclosed running multiprocessing pool {self!r}", ResourceWarning, source=self)
        if self._state:
            self._handler.stop()

    def __repr__(self) -> str:
        return f"<jmcluster.Pool state={self._state}>"

    def __reduce__(self) -> NoReturn:
        raise NotImplementedError("a pool cannot be pickled, or given to a task")

    @property
    def _processes(self) -> int:
        """Libraries that take a pool ask this of the standard one."""
        return self._executor._max_workers

    def _check_running(self) -> None:
        if self._state != RUN:
            raise ValueError("Pool not running")

    def apply(
        self, func: Callable[..., T], args: Iterable[Any] = (), kwds: Mapping[str, Any] = {}
    ) -> T:
        return self.apply_async(func, args, kwds).get()

    def apply_async(
        self,
        func: Callable[..., T],
        args: Iterable[Any] = (),
        kwds: Mapping[str, Any] = {},
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> AsyncResult[T]:
        self._check_running()
        result: AsyncResult[T] = AsyncResult(self, callback, error_callback)
        future = self._executor.submit_one(func, chunks.APPLY, (args, kwds))
        self._handler.after(future, result.take)
        return result

    def _map_async(
        self,
        func: Callable[..., T],
        form: int,
        iterable: Iterable[Any],
        chunksize: int | None,
        result: MapResult[T],
    ) -> MapResult[T]:
        self._check_running()
        _check_chunksize(chunksize)
        parts = cut(iterable, chunksize, self._executor.width())
        result.expect(len(parts))
        submit = self._executor.submitter(func, form)
        for index, part in enumerate(parts):
            self._handler.after(submit(part), functools.partial(result.take_chunk, index))
        return result

    def map(
        self, func: Callable[[Any], T], iterable: Iterable[Any], chunksize: int | None = None
    ) -> list[T]:
        return self.map_async(func, iterable, chunksize).get()

    def map_async(
        self,
        func: Callable[[Any], T],
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> MapResult[T]:
        result: MapResult[T] = MapResult(self, callback, error_callback)
        return self._map_async(func, chunks.MAP, iterable, chunksize, result)

    def starmap(
        self, func: Callable[..., T], iterable: Iterable[Any], chunksize: int | None = None
    ) -> list[T]:
        return self.starmap_async(func, iterable, chunksize).get()

    def starmap_async(
        self,
        func: Callable[..., T],
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> MapResult[T]:
        result: MapResult[T] = MapResult(self, callback, error_callback)
        return self._map_async(func, chunks.STARMAP, iterable, chunksize, result)

    def _imap(
        self, func: Callable[[Any], T], iterable: Iterable[Any], chunksize: int, is_ordered: bool
    ) -> IMapIterator[T]:
        self._check_running()
        _check_chunksize(chunksize)
        feeder = Feeder(self._executor.width, is_ordered)
        submit = self._executor.submitter(func, chunks.MAP)

        def feed() -> None:
            feeder.run(submit, iterable, chunksize)
            del self._feeders[feeder]

        thread = self._feeders[feeder] = threading.Thread(target=feed, name="jm-imap", daemon=True)
        thread.start()
        return IMapIterator(self, feeder.futures)

    def imap(
        self, func: Callable[[Any], T], iterable: Iterable[Any], chunksize: int = 1
    ) -> IMapIterator[T]:
        """A thread reads the input, a bounded way ahead of the tasks that have ended."""
        return self._imap(func, iterable, chunksize, is_ordered=True)

    def imap_unordered(
        self, func: Callable[[Any], T], iterable: Iterable[Any], chunksize: int = 1
    ) -> IMapIterator[T]:
        return self._imap(func, iterable, chunksize, is_ordered=False)

    def close(self) -> None:
        """Takes no more work. What it has goes on."""
        if self._state == RUN:
            self._state = CLOSE

    def terminate(self) -> None:
        """Ends the tasks that are left. Their results raise CancelledError."""
        self._state = TERMINATE
        for feeder in self._feeders.copy():
            feeder.is_stopped = True
        self._executor.abort()

    def join(self) -> None:
        """After close() or terminate(): waits for the tasks and their callbacks."""
        if self._state == RUN:
            raise ValueError("Pool is still running")
        if self._state == CLOSE:  # after terminate(), an input that blocks is no reason to wait
            for thread in self._feeders.copy().values():
                thread.join()
        self._executor.shutdown()
        self._handler.stop()
        self._handler.join()

    def __enter__(self) -> Self:
        self._check_running()
        return self

    def __exit__(self, *_: object) -> None:
        self.terminate()

"""The standard future with a cheaper condition.

A threading.Condition is a dozen objects, which cost a trivial call more to make and for the garbage
collector to visit than its pickling does. Most futures are never waited for.
"""

import _thread
import concurrent.futures
from concurrent.futures._base import PENDING
from typing import Any


class _Condition(_thread.RLock):  # type: ignore[name-defined,misc]
    """As much of one as a future uses."""

    _sleepers: tuple[_thread.LockType, ...] = ()

    def wait(self, timeout: float | None = None) -> None:
        sleeper = _thread.allocate_lock()
        sleeper.acquire()
        self._sleepers += (sleeper,)
        held = self._release_save()
        try:
            sleeper.acquire(True, -1 if timeout is None else max(timeout, 0))
        finally:
            self._acquire_restore(held)  # which no signal interrupts
            self._sleepers = tuple(each for each in self._sleepers if each is not sleeper)

    def notify_all(self) -> None:
        if sleepers := self._sleepers:
            self._sleepers = ()
            for sleeper in sleepers:
                sleeper.release()


class LightFuture(concurrent.futures.Future[Any]):
    def __init__(self) -> None:
        self._condition = _Condition()
        self._state, self._result, self._exception = PENDING, None, None
        self._waiters: list[Any] = []
        self._done_callbacks: list[Any] = []

"""Large values, which stay on the cluster until they are asked for."""

from __future__ import annotations

import contextlib
import queue
import threading
import weakref
from array import array
from collections.abc import Callable

from jmcluster import _jm
from jmcluster.errors import Error, patiently
from jmcluster.results import Outcome, Result, fetch, read


def is_large(outcome: Outcome) -> bool:
    return type(outcome.value) is int and outcome.reason == "succeeded" and not outcome.unfetched


class StoredValue:
    """It is freed on the cluster when this object goes."""

    def __init__(self, values: StoredValues, outcome: Outcome, is_final: bool) -> None:
        """One that is not final may be only on its worker, and so be computed again."""
        self._values, self._outcome, self._is_final = values, outcome, is_final
        self.task, self.size = outcome.task, int(outcome.value)
        self._result: Result | Error | None = None
        self._lock = threading.Lock()

    def __del__(self) -> None:
        self._values.forget(self.task, self.size)

    def is_fetched(self) -> bool:
        return self._result is not None

    def _read(self) -> Result:
        cluster, job = self._values.cluster, self._values.job
        if self._is_final:
            return fetch(cluster, job, self._outcome, may_load=True)
        return patiently(lambda: read(cluster, job, self.task))

    def fetch(self) -> None:
        with self._lock:
            if self._result is None:
                try:
                    self._result = self._read()
                except Error as error:
                    self._result = error
                self._values.on_fetched(self.task, self.size)

    def result(self) -> Result:
        self.fetch()
        if isinstance(self._result, Error):
            raise self._result
        return self._result or b""

    def drop_bytes(self) -> None:
        self._result = b""


class StoredValues:
    """Those of one job."""

    def __init__(
        self,
        cluster: _jm.Cluster,
        job: int,
        on_none_left: Callable[[], None],
        before_freeing: Callable[[], None],
    ) -> None:
        self.cluster, self.job = cluster, job
        self._on_none_left, self._before_freeing = on_none_left, before_freeing
        self.unfetched: dict[int, weakref.ref[StoredValue]] = {}
        self.unfetched_size = 0
        self._forgotten: queue.SimpleQueue[int] = queue.SimpleQueue()  # 0 ends it
        self._freer: threading.Thread | None = None

    def add(self, outcome: Outcome, is_final: bool) -> StoredValue:
        if not self._freer:
            self._freer = threading.Thread(target=self._free_all, name="jm-free", daemon=True)
            self._freer.start()
        value = StoredValue(self, outcome, is_final)
        self.unfetched[value.task] = weakref.ref(value)
        self.unfetched_size += value.size
        return value

    def on_fetched(self, task: int, size: int) -> None:
        if self.unfetched.pop(task, None) is not None:
            self.unfetched_size -= size
            if not self.unfetched:
                self._on_none_left()

    def forget(self, task: int, size: int) -> None:
        """Safe in a finalizer."""
        self._forgotten.put(task)
        self.on_fetched(task, size)

    def _free_all(self) -> None:
        while True:
            tasks = [self._forgotten.get()]
            tasks += [self._forgotten.get() for _ in range(self._forgotten.qsize())]
            if 0 in tasks:
                return
            self._before_freeing()
            with contextlib.suppress(Error):  # they go with the job in any case
                _jm.free_values(self.cluster, self.job, array("I", sorted(tasks)).tobytes())

    def fetch_all(self) -> None:
        for reference in list(self.unfetched.values()):
            if value := reference():
                value.fetch()

    def close(self) -> None:
        self._forgotten.put(0)
        self._on_none_left = self._before_freeing = lambda: None  # they refer to the job

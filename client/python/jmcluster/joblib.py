"""Importing this registers the joblib backend "jmcluster".

import jmcluster.joblib
with joblib.parallel_backend("jmcluster", retries=2):
    search.fit(x, y)
"""

import contextlib
import copy
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from joblib import register_parallel_backend
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from jmcluster import codec
from jmcluster.cluster import Cluster, Profile
from jmcluster.executor import Executor


def _call(function: bytes, arguments: bytes) -> Any:
    args, kwargs = codec.decode(arguments)
    return codec.decode(function)(*args, **kwargs)


def _call_alone(batch: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    batch.items = [(function, args, kwargs)]
    return batch()


def _is_large(call: object) -> bool:
    with contextlib.suppress(Exception):  # the future will report it
        return codec.size_of(codec.encode(call)) >= codec.SHARED_FROM
    return False


def _separate(batch: Any) -> None:
    """joblib puts quick calls in one task, where they would share their callable and arguments."""
    collectors: list[Any] = []
    functions = {id(function): function for function, _, _ in batch.items}

    def pickled(value: object) -> bytes:
        return codec.joined(codec.encode(value, 0, collectors))

    with contextlib.suppress(Exception):  # the future will report it
        of = {key: pickled(function) for key, function in functions.items()}
        batch.items = [(_call, (of[id(first)], pickled(rest)), {}) for first, *rest in batch.items]


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """Takes an Executor's options. n_jobs=-1, the default, is every slot of the cluster."""

    default_n_jobs = -1
    supports_inner_max_num_threads = True
    supports_timeout = True
    supports_retrieve_callback = True

    def __init__(
        self,
        nesting_level: int | None = None,
        inner_max_num_threads: int | None = None,
        profile: Profile = None,
        **options: Any,
    ) -> None:
        super().__init__(nesting_level=nesting_level, inner_max_num_threads=inner_max_num_threads)
        self._profile, self._options = profile, options
        self._executor: Executor | None = None
        self._has_large_calls: bool | None = None

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if n_jobs is not None and n_jobs > 0:
            return n_jobs
        # With 1, joblib would run everything here.
        return max(Cluster(self._profile).slots() + 1 + (n_jobs or -1), 2)

    def configure(self, n_jobs: int | None = -1, parallel: object = None, **_: object) -> int:
        self.parallel = parallel
        count = self.effective_n_jobs(n_jobs)
        self._limit = None if n_jobs in (None, -1) else count
        return count

    def _job_options(self) -> dict[str, Any]:
        if self.inner_max_num_threads is None:
            return self._options
        limits = dict.fromkeys(self.MAX_NUM_THREADS_VARS, self.inner_max_num_threads)
        return self._options | {"env": [self._options.get("env"), limits]}

    def compute_batch_size(self) -> int:
        """A large argument is sent once for all calls, but not from within a batch."""
        return 1 if self._has_large_calls else int(super().compute_batch_size())

    def _submit_batch(self, executor: Executor, batch: Any) -> Future[Any]:
        items: list[Any] = getattr(batch, "items", [])
        if self._has_large_calls is None:
            self._has_large_calls = _is_large(items[:1])
        if len(items) == 1:
            [(function, args, kwargs)], shell = items, copy.copy(batch)
            shell.items = []
            return executor.submit(_call_alone, shell, function, *args, **kwargs)
        if items:
            _separate(batch)
        return executor.submit(batch)

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        if self._executor is None:
            self._executor = Executor(self._limit, profile=self._profile, **self._job_options())
        future = self._submit_batch(self._executor, func)
        future.get = future.result  # type: ignore[attr-defined]
        if callback:
            future.add_done_callback(callback)
        return future

    apply_async = submit

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        return future.result()

    def terminate(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown()
        self.reset_batch_stats()
        self._has_large_calls = None

    def abort_everything(self, ensure_ready: bool = True) -> None:
        if self._executor:
            self._executor.abort()
        self._executor = None


register_parallel_backend("jmcluster", Backend)

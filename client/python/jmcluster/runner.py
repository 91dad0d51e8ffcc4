"""The worker's end: a warm Python that runs task after task.

A job's data is its snapshot, its hooks, and its table of functions. An item is (function, args,
kwargs), where the function is itself, its pickle, or an index into the table.
"""

import io
import mmap
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from jmcluster import _jm, codec, importer

REMEMBERED = 256
MISSING = object()


class Failure(NamedTuple):
    answer: int
    value: codec.Payload
    note: bytes


def _opened(data: bytes | str) -> codec.Encoded:
    if isinstance(data, bytes):
        return data
    with open(data, "rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


def _scope_of(function: Any) -> dict[str, Any]:
    """The globals of a function that came by value, or of what a partial or method wraps."""
    inner = getattr(function, "func", function)
    scope: dict[str, Any] = getattr(inner, "__globals__", {})
    module = sys.modules.get(scope.get("__name__", ""))
    return {} if module and vars(module) is scope else scope


def _failure(error: BaseException, *, loading: bool, in_startup: bool = False) -> Failure:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    note = trace.replace("\0", "").encode(errors="replace")
    # This worker lacks a package, or has another version of it.
    if loading and isinstance(error, ImportError | AttributeError):
        return Failure(_jm.ANSWER_UNFIT, b"", note)
    try:
        pickled = codec.joined(codec.encode(error))
    except BaseException:
        pickled = b""
    return Failure(_jm.ANSWER_ERROR, codec.encode((trace, summary, pickled, in_startup)), note)


class Runner:
    def __init__(self) -> None:
        self.data: Any = None
        self._process = os.getpid()
        self._installed = self._initialized = False
        self._shared: dict[str, Any] = {}
        self._table: list[memoryview] = []
        self._functions: dict[int | bytes, Callable[..., Any]] = {}
        self._task_startup: Callable[[], object] | None = None
        self._task_finish: Callable[[], object] | None = None
        self._job_failure: Failure | None = None

    def _start_job(self, job_data: codec.Encoded) -> None:
        snapshot, setup, *self._table = codec.unframe(job_data)
        if not self._installed:
            importer.install(*pickle.loads(snapshot))
            self._installed = True
        loading = True
        try:
            initializer, before, after, initargs, self.data = codec.decode(setup)
            loading = False
            if initializer and not self._initialized:
                self._initialize(initializer, initargs)
            self._task_startup, self._task_finish = self._adopt(before), self._adopt(after)
        except BaseException as error:
            self._job_failure = _failure(error, loading=loading, in_startup=True)

    def _initialize(self, initializer: Callable[..., object], initargs: tuple[object, ...]) -> None:
        """Each function that comes by value has globals of its own, so what an initializer sets in
        its globals is kept, to be given to the others."""
        scope = _scope_of(initializer)
        before = dict(scope)
        initializer(*initargs)
        changed = {key: new for key, new in scope.items() if before.get(key, MISSING) is not new}
        used = getattr(getattr(initializer, "__code__", None), "co_names", ())
        self._shared = {key: scope[key] for key in ("__name__", *used) if key in scope} | changed
        self._initialized = True

    def _adopt(self, function: Any) -> Any:
        if (
            self._shared
            and (scope := _scope_of(function)).get("__name__") == self._shared["__name__"]
        ):
            scope.update(self._shared)
        return function

    def _end_job(self) -> None:
        self.data = self._job_failure = self._task_startup = self._task_finish = None
        self._table, self._functions = [], {}

    def _load(self, key: int | bytes) -> Callable[..., Any]:
        if len(self._functions) >= REMEMBERED:
            self._functions.clear()
        encoded = self._table[key] if isinstance(key, int) else key
        self._functions[key] = self._adopt(codec.decode(encoded))
        return self._functions[key]

    def _run(self, item: bytes | str) -> codec.Payload | Failure:
        loading = True
        try:
            function, args, kwargs = codec.decode(_opened(item))
            if type(function) in (int, bytes):
                function = self._functions.get(function) or self._load(function)
            else:
                self._adopt(function)
            loading = False
            try:
                if self._task_startup:
                    self._task_startup()
                value = function(*args, **kwargs) if kwargs else function(*args)
            finally:
                if self._task_finish:
                    self._task_finish()
            return codec.encode(value)
        except BaseException as error:
            if os.getpid() != self._process:  # a child that the task forked is on its way out
                raise
            return _failure(error, loading=loading)

    def _answer(self, result: codec.Payload | Failure) -> None:
        for stream in (sys.stdout, sys.stderr):
            try:  # noqa: SIM105 (suppress() is slower than a whole short task)
                stream.flush()
            except (AttributeError, OSError, ValueError):
                pass
        if isinstance(result, Failure):
            _jm.runner_answer(*result)
        else:
            _jm.runner_answer(_jm.ANSWER_VALUE, result)

    def serve(self) -> None:
        while True:
            event, data = _jm.runner_next()
            if event == _jm.RUNNER_TASK:
                self._answer(self._job_failure or self._run(data))
            elif event == _jm.RUNNER_JOB_START:
                self._start_job(_opened(data))
            elif event == _jm.RUNNER_DONE:
                return
            else:
                self._end_job()


_runner = Runner()


def job_data() -> Any:
    """In a task: the job's `data` option, which each runner gets once."""
    return _runner.data


def main() -> None:
    del sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that lines outlast a crash
        sys.stdout.reconfigure(line_buffering=True)
    _runner.serve()

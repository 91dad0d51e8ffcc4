"""The worker's end: a warm Python that runs task after task.

A job's data is its snapshot, its hooks, and its table of functions. An item is (function, args,
kwargs), where the function is itself, its pickle, a blob's name, or an index into the table.
"""

import contextlib
import functools
import mmap
import os
import pickle
import sys
import traceback
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from jmcluster import _jm, chunks, codec, importer, process, scope, settings, spawning
from jmcluster.errors import UnfetchedError
from jmcluster.functions import can_be_shared
from jmcluster.scope import MISSING

REMEMBERED = 256


class Failure(NamedTuple):
    answer: int
    value: codec.Payload
    note: bytes


def _opener(data: bytes | str) -> Callable[[], codec.Encoded]:
    """A file is mapped anew for each use, so that none sees what another has written."""
    if isinstance(data, bytes):
        return functools.partial(bytes, data)
    descriptor = os.open(data, os.O_RDONLY)

    def opened() -> memoryview:
        return memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))

    weakref.finalize(opened, os.close, descriptor)
    return opened


def _own_globals(function: Any) -> dict[str, Any]:
    """Those of a function, or of what a partial or method wraps, unless they are a module's."""
    inner = getattr(function, "func", function)
    names: dict[str, Any] = getattr(inner, "__globals__", {})
    module = sys.modules.get(names.get("__name__", ""))
    return {} if module and vars(module) is names else names


def _failure(error: BaseException, *, loading: bool, in_startup: bool = False) -> Failure:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename in (__file__, chunks.__file__):
        frames = frames.tb_next
    trace = "".join(traceback.format_exception(type(error), error, frames))
    summary = "".join(traceback.format_exception_only(type(error), error)).strip()
    note = trace.replace("\0", "").encode(errors="replace")
    # This worker lacks a package, or has another version of it, or cannot fetch an argument.
    if loading and isinstance(error, ImportError | AttributeError | UnfetchedError):
        return Failure(_jm.ANSWER_UNFIT, b"", note)
    try:
        pickled = codec.joined(codec.encode(error))
    except BaseException:
        pickled = b""
    return Failure(_jm.ANSWER_ERROR, codec.encode((trace, summary, pickled, in_startup)), note)


class Function(NamedTuple):
    bundle: bytes
    shared: Callable[..., Any] | None  # if no call can change it
    load: Callable[[], Callable[..., Any]]


class Runner:
    def __init__(self) -> None:
        self.data: Any = None
        self.renewed_at = 0  # where newer code begins in the job's data
        self._process = os.getpid()
        self._importer: importer.Importer | None = None
        self._main, self._pool = scope.Scope(), ""
        self._in_place = self._initialized = False
        self._settings = contextlib.ExitStack()
        self._shared: dict[str, Any] = {}
        self._job_data: Callable[[], codec.Encoded] = bytes
        self._table: list[slice] = []
        self._functions: dict[int | bytes, Function] = {}
        self._task_startup: Callable[[], object] | None = None
        self._task_finish: Callable[[], object] | None = None
        self._job_failure: Failure | None = None
        self._task_limit = self._tasks_done = 0

    def _install(self, code: importer.Code, whole: memoryview) -> None:
        """Each pool has a __main__ of its own, as it would have processes of its own."""
        if is_new := not self._importer or code.pool != self._pool:
            self._main, self._pool = scope.adopt_new(), code.pool
        if self.renewed_at:
            from jmcluster import renewal

            code = renewal.renew(code, bytes(whole[self.renewed_at :]), self._main)
        if not self._importer:
            self._importer = importer.Importer(os.environ[spawning.FOLDER])
            self._in_place = os.getcwd() == code.directory
        if is_new:
            self._settings.close()
            settings.apply(code.settings, self._settings, in_place=self._in_place)
        sys.argv[:] = code.argv or sys.argv
        self._importer.install(code, self._main, in_place=self._in_place)
        self._main.module.__spec__ = spawning.MainSpec(code, self._main, self._in_place)
        self._main.offer(dict(code.spare))

    def _start_job(self, job_data: bytes | str) -> None:
        loading = True
        try:
            self._job_data = _opener(job_data)
            whole = memoryview(self._job_data())
            snapshot, setup, *self._table = codec.spans(whole)
            self._install(importer.Code(*pickle.loads(whole[snapshot])), whole)
            bundle, data, large = codec.split(whole[setup])
            self._main.begin_job(bundle)
            initializer, before, after, initargs, self.data, *terms = codec.load(data, large)
            loading = False
            self._task_limit, authkey = terms or (0, b"")  # which 0.1.0 did not store
            process.adopt_key(authkey)
            if initializer and not self._initialized:
                self._initialize(initializer, initargs)
            self._task_startup, self._task_finish = self._adopt(before), self._adopt(after)
        except BaseException as error:
            self._job_failure = _failure(error, loading=loading, in_startup=True)

    def _initialize(self, initializer: Callable[..., object], initargs: tuple[object, ...]) -> None:
        """A function from a namespace that is no module, such as a profiler's, comes with globals
        of its own. So what such an initializer sets is kept, to be given to the others."""
        names, of_main = _own_globals(initializer), self._main.contents()
        before = dict(names)
        initializer(*initargs)
        self._main.pin_changes(of_main)
        changed = {key: new for key, new in names.items() if before.get(key, MISSING) is not new}
        used = getattr(getattr(initializer, "__code__", None), "co_names", ())
        self._shared = {key: names[key] for key in ("__name__", *used) if key in names} | changed
        self._initialized = True

    def _adopt(self, function: Any) -> Any:
        if self._shared:
            names = _own_globals(function)
            if names and names.get("__name__") == self._shared.get("__name__"):
                names.update(self._shared)
        return function

    def _end_job(self) -> None:
        self.data = self._job_failure = self._task_startup = self._task_finish = None
        self._job_data, self._table, self._functions = bytes, [], {}

    def _enlist(self, key: int | bytes) -> Function:
        def parts() -> tuple[bytes, codec.Pickle, list[memoryview]]:
            if isinstance(key, codec.BlobName):
                return codec.split(*codec.map_blobs([key]))
            if isinstance(key, bytes):
                return codec.split(key)
            return codec.split(memoryview(self._job_data())[self._table[key]])

        def load() -> Any:
            return self._adopt(codec.load(data, parts()[2] if large else None))

        bundle, data, large = parts()
        self._main.begin_call(bundle)
        if len(self._functions) >= REMEMBERED:
            self._functions.clear()
        loaded = load()
        self._functions[key] = Function(bundle, loaded if can_be_shared(loaded) else None, load)
        return self._functions[key]

    def _load(self, item: bytes | str) -> tuple[Any, Any, Any]:
        main = self._main
        main.of_call = ()
        if type(item) is bytes and item[0] == codec.PLAIN:
            bundle = b""
            function, args, kwargs = pickle.loads(item)
        else:
            bundle, data, large = codec.split(_opener(item)())
            main.begin_call(bundle)
            function, args, kwargs = codec.load(data, large)
        if type(function) not in (int, bytes, codec.BlobName):
            return self._adopt(function), args, kwargs
        of_function, shared, load = self._functions.get(function) or self._enlist(function)
        if of_function:
            main.begin_call(of_function, also=bundle)
        return load() if shared is None else shared, args, kwargs

    def _run(self, item: bytes | str) -> codec.Payload | Failure:
        loading = True
        try:
            function, args, kwargs = self._load(item)
            loading = False
            try:
                if self._task_startup:
                    self._task_startup()
                if not kwargs:
                    value = function(*args)
                elif type(kwargs) is int:
                    value = chunks.run(kwargs, function, args)
                else:
                    value = function(*args, **kwargs)
            finally:
                if self._task_finish:
                    self._task_finish()
            return chunks.encode(value) if type(kwargs) is int else codec.encode(value)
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
        process.finish_task()
        self._tasks_done += 1
        if self._tasks_done == self._task_limit:
            _jm.runner_retire()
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
                self._start_job(data)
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
    if not os.environ.get("PYTHONUNBUFFERED"):
        spawning.print_whole_lines()
    os.register_at_fork(after_in_child=spawning.print_whole_lines)
    process.start()
    _runner.renewed_at = int(os.environ.pop("JM_RENEWED", "0").partition("-")[0])
    _runner.serve()

"""What a job's runners are started with and told: its options, hooks and functions."""

from __future__ import annotations

import contextlib
import operator
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jmcluster import _jm, codec, rebuild
from jmcluster.errors import InputError
from jmcluster.functions import imported_by
from jmcluster.modules import Snapshot

Function = Callable[..., Any]
Option = tuple[str, bytes]

# The first of these interpreters that the worker has: ours, one of our version, or any.
FIND_PYTHON = """\
for python in "$0" "$1" python3; do
    command -v "$python" >/dev/null && shift && exec "$python" "$@"
done
echo "this worker has no Python, and the job needs $1" >&2; exit 127"""

# Pickled code runs only on the version that made it. Any Python 3 can get as far as saying so.
BOOTSTRAP = """\
import sys
needed, has = sys.argv[1], "%d.%d" % sys.version_info[:2]
try:
    if has != needed:
        raise ImportError("the job needs Python %s, and this worker has Python %s" % (needed, has))
    sys.path[0] = sys.argv[2]
    import jmcluster.runner
except ImportError as error:
    sys.stderr.write("%s: %s\\n" % (sys.executable, error))
    sys.exit(126)
del sys.path[0]
jmcluster.runner.main()"""

UNBUFFERED = b"PYTHONUNBUFFERED=1"  # or half a line would not show, and be lost in a cancel
# The rest describe this machine, or are the worker's to set.
TRAVELS = re.compile(rb"(?!JM_|PYTEST_|(HOME|TMPDIR|PWD|CUDA_VISIBLE_DEVICES)$)[A-Za-z_]\w*")


def _variables_set_here() -> Iterator[bytes]:
    """Those that this program has set since it started, which a local pool would inherit."""
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        inherited = set(file.read().split(b"\0"))
        for name, value in os.environb.items():
            if name + b"=" + value not in inherited and TRAVELS.fullmatch(name):
                yield name + b"=" + value


def _option_values(value: object) -> Iterator[bytes]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield os.fsencode(f"{key}={each}")
    elif isinstance(value, list | tuple | set | frozenset):
        for each in value:
            yield from _option_values(each)
    elif isinstance(value, str | bytes | os.PathLike):
        yield os.fsencode(value)
    elif hasattr(type(value), "id"):  # a job, as for `after`
        yield str(value.id).encode()  # type: ignore[attr-defined]
    elif isinstance(value, float):
        yield f"{value:f}".rstrip("0").rstrip(".").encode()
    elif value is not None:
        yield str(value).encode()


def options_of(options: dict[str, object]) -> list[Option]:
    return [(name, text) for name, value in options.items() for text in _option_values(value)]


def _python_of(environment: object) -> str:
    for folder in _option_values(environment):
        python = os.path.abspath(os.path.join(os.fsdecode(folder), "bin", "python"))
        if folder != b"none" and os.path.exists(python):
            return python
    return sys.executable


def label(function: object) -> str:
    """A job's default name."""
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() and name != "last" and len(name) < 50 else "python"


class Program:
    """All that the jobs of one Executor, or one named job, have in common."""

    def __init__(
        self,
        *,
        initializer: Function | None = None,
        initargs: Iterable[object] = (),
        task_startup: Callable[[], object] | None = None,
        task_finish: Callable[[], object] | None = None,
        data: object = None,
        python: str | os.PathLike[str] | None = None,
        max_tasks_per_child: int | None = None,
        authkey: bytes = b"",
        **options: object,
    ) -> None:
        if max_tasks_per_child is not None and operator.index(max_tasks_per_child) < 1:
            raise ValueError("a runner's limit of tasks must be at least 1")
        hooks = (initializer, task_startup, task_finish)
        if not all(hook is None or callable(hook) for hook in hooks):
            raise TypeError("initializer, task_startup and task_finish must be callable")
        if wrong := options.keys() & {"array", "grid", "shell"}:
            raise InputError(f"'{wrong.pop()}' is for commands, not functions")
        self.options = options_of(options)
        _jm.check_options(self.options)
        self._has_image = bool(options.get("image"))
        if self._has_image:
            python = python or "python3"
        self._python = os.fspath(python) if python else _python_of(options.get("environment"))
        if os.path.isabs(self._python) and os.path.isfile(self._python):
            self.options.insert(0, ("software", os.fsencode(self._python)))
        self._imports = [name for hook in hooks for name in imported_by(hook)]
        terms = (max_tasks_per_child or 0, authkey)
        self._setup = codec.joined(codec.encode((*hooks, tuple(initargs), data, *terms)))
        self._pool = secrets.token_hex(8)
        self._has_own_runners = initializer is not None or max_tasks_per_child is not None
        self.attached = [value for name, value in self.options if name == "attach"]
        self.reuses = bool(options.get("reuse")) and not options.get("in_place")
        self._is_shipped = bool(
            self.attached or self.reuses or options.get("scratch") or self._has_image
        )
        self._authkey = authkey

    def runs_here(self, cluster: _jm.Cluster) -> bool:
        """Whether its tasks are sure to see this machine's files as they are."""
        return _jm.is_personal(cluster) and not self._is_shipped

    def left_out(self, cluster: _jm.Cluster) -> list[bytes]:
        """What `exclude` and .jmignore now keep out of the attached folders."""
        return _jm.left_out(cluster, (self.options, [b"python"], b"", b"")) if self.attached else []

    def snapshot(self, cluster: _jm.Cluster, imports: Iterable[str]) -> Snapshot:
        return Snapshot([*self._imports, *imports], with_data=not self.runs_here(cluster))

    def spec(
        self,
        snapshot: Snapshot,
        table: list[bytes],
        name: str,
        extra: Iterable[Option] = (),
        tag: bytes = b"",
        *,
        lasts: bool = False,
    ) -> _jm._Spec:
        """Of a job whose items can name the pickled functions in `table` by their index. `tag`
        is what they call the job, where they name parents. One that `lasts` can be refreshed."""
        version = "{}.{}".format(*sys.version_info)
        home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        runner = ["/bin/sh", "-c", FIND_PYTHON, self._python, f"python{version}", "-c", BOOTSTRAP]
        words = [os.fsencode(word) for word in (*runner, version, home)]
        # A worker keeps a runner for jobs with the same command and variables. Run times are
        # learnt by command, so what differs from run to run goes in a variable. What an
        # initializer does to a process must not reach other pools' tasks.
        owner = self._pool if self._has_own_runners else rebuild.program()
        options = [("name", name.encode()), ("env", UNBUFFERED)]
        # An image gets this machine's search paths only if the user asks for them.
        options += [
            ("env", entry)
            for entry in _variables_set_here()
            if not (self._has_image and _jm.is_job_variable(entry))
        ]
        options += self.options
        options += [("env", f"JM_PROGRAM={owner}-{snapshot.code_digest}".encode())]
        options += extra
        code, rest = snapshot.complete(), [self._setup, *table]
        pickled = pickle.dumps(tuple(code._replace(pool=self._pool)))
        job_data = codec.joined(codec.frame([pickled, *rest]))
        # Without a table it may run anything, so its run times say nothing of another job's.
        kind = b"".join(table).replace(rebuild.program().encode(), b"")
        kind = kind and kind + snapshot.loaded_digest.encode()
        if not self.reuses and not lasts:
            return options, words, job_data, kind
        from jmcluster.reuse import code_files, runner_inputs

        spec = options, words, job_data, kind, code_files(code) if lasts else []
        if not self.reuses:
            return spec
        noise = [each for each in (rebuild.program().encode(), tag, self._authkey) if each]
        return *spec, runner_inputs(code, rest, snapshot.wanted, noise)

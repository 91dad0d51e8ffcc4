"""What a job's runners are started with and told: its options, hooks and functions."""

from __future__ import annotations

import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from jmcluster import _jm, codec
from jmcluster.errors import InputError
from jmcluster.functions import imported_by
from jmcluster.modules import Snapshot

Function = Callable[..., Any]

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


@cache
def _token_of(_process: int) -> str:
    return secrets.token_hex(8)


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
        initargs: Sequence[object] = (),
        task_startup: Callable[[], object] | None = None,
        task_finish: Callable[[], object] | None = None,
        data: object = None,
        python: str | os.PathLike[str] | None = None,
        **options: object,
    ) -> None:
        hooks = (initializer, task_startup, task_finish)
        if not all(hook is None or callable(hook) for hook in hooks):
            raise TypeError("initializer, task_startup and task_finish must be callable")
        if wrong := options.keys() & {"array", "grid", "shell"}:
            raise InputError(f"'{wrong.pop()}' is for commands, not functions")
        self.options = [
            (name, text) for name, value in options.items() for text in _option_values(value)
        ]
        _jm.check_options(self.options)
        self._python = os.fspath(python) if python else sys.executable
        self._imports = [name for hook in hooks for name in imported_by(hook)]
        self._setup = codec.joined(codec.encode((*hooks, tuple(initargs), data)))
        # What an initializer does to a process must not reach other pools' tasks.
        self._identity = secrets.token_hex(8) if initializer else ""

    def snapshot(self, imports: Iterable[str]) -> Snapshot:
        return Snapshot([*self._imports, *imports])

    def open(
        self, cluster: _jm.Cluster, snapshot: Snapshot, table: list[bytes], name: str, flags: int
    ) -> tuple[_jm.Feed, int]:
        """Makes a job whose items can name the pickled functions in `table` by their index."""
        return _jm.feed_open(cluster, self.spec(snapshot, table, name), flags)

    def spec(self, snapshot: Snapshot, table: list[bytes], name: str) -> _jm._Spec:
        version = "{}.{}".format(*sys.version_info)
        home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        runner = ["/bin/sh", "-c", FIND_PYTHON, self._python, f"python{version}", "-c", BOOTSTRAP]
        runner += [version, home, snapshot.digest]
        job_data = codec.joined(codec.frame([snapshot.pickled, self._setup, *table]))
        # A worker keeps a runner for jobs with the same command and variables. Run times are
        # learnt by command, so what differs from run to run goes in a variable.
        program = f"JM_PROGRAM={_token_of(os.getpid())}{self._identity}"
        options = [("name", name.encode()), *self.options, ("env", program.encode())]
        words = [os.fsencode(word) for word in runner]
        # Without a table it may run anything, so its run times say nothing of another job's.
        return options, words, job_data, b"".join(table)

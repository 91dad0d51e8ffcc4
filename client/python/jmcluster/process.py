"""In a runner: Python's part in giving each task the process that the job's start left.

libjm puts back the directory, the umask and the variables, and ends a task's children. The runner
calls start() before its first event, and finish_task() before each answer.
"""

import os
import sys
from collections.abc import Callable
from types import FrameType

from jmcluster import _jm

# The processes that multiprocessing starts once, and counts on from then on.
HELPERS = (
    ("multiprocessing.resource_tracker", "_resource_tracker", "_pid"),
    ("multiprocessing.forkserver", "_forkserver", "_forkserver_pid"),
)

_before: dict[bytes, bytes | None] = {}  # the variables that this task has changed
_helpers: set[int] = set()


def _is_importing() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != "<frozen importlib._bootstrap>":
        frame = frame.f_back
    return frame is not None


def _noting(change: Callable[..., None]) -> Callable[..., None]:
    def noted(name: str | bytes, /, *value: str | bytes) -> None:
        change(name, *value)
        if not _jm.runner_task():
            return
        key = os.fsencode(name)
        # A module stays imported for later tasks, so what it has set must stay too.
        if _is_importing():
            _before.pop(key, None)
            _jm.runner_keep(key)
        else:
            _before.setdefault(key, os.environb.get(key))

    return noted


def start() -> None:
    """os.environ is a copy, which calls these two before it changes."""
    os.putenv, os.unsetenv = _noting(os.putenv), _noting(os.unsetenv)


def adopt_key(authkey: bytes) -> None:
    """The program's key for multiprocessing's connections, which its child processes would have."""
    if authkey:
        import multiprocessing

        multiprocessing.current_process().authkey = authkey


def _keep_helpers() -> None:
    for module, owner, field in HELPERS:
        pid = getattr(getattr(sys.modules.get(module), owner, None), field, None)
        if pid and pid not in _helpers:
            _helpers.add(pid)
            _jm.runner_keep(pid)


def finish_task() -> None:
    if _before:
        for key, value in _before.copy().items():
            if value is None:
                os.environb.pop(key, None)
            else:
                os.environb[key] = value
        _before.clear()
    if "multiprocessing.util" in sys.modules:
        _keep_helpers()

"""What can go wrong, apart from the exceptions that tasks raise themselves."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from jmcluster import _jm

T = TypeVar("T")


class Error(Exception):
    """The base of this package's errors."""


class InputError(Error, ValueError):
    """A wrong option, or something past a limit."""


class NotFoundError(InputError, LookupError):
    """There is no such job or task."""


class ClusterError(Error):
    """The manager refused, or something failed on this machine."""


class UnreachableError(ClusterError, ConnectionError):
    """The manager does not answer."""


class FetchError(ClusterError):
    """A task's files could not be brought home. Its job stays on the manager, for `jm fetch`."""


class UnfetchedError(ClusterError):
    """In a runner: its worker could not fetch an argument."""


class TaskError(Error):
    """A task gave neither a value nor an exception that can be raised here.

    `reason` is "crashed", "exited", "timed_out", "out_of_memory", "not_started", "worker_lost",
    "skipped", "raised" or another of those that `jm tasks` shows.
    """

    def __init__(self, text: str, job: int = 0, task: int = 0, reason: str = "") -> None:
        super().__init__(text)
        self.job, self.task, self.reason = job, task, reason


class StartupError(Error, BrokenExecutor):
    """The job's initializer raised an exception, so its tasks cannot run."""


class RemoteTraceback(Exception):
    """The `__cause__` of a task's exception: where on the worker it was raised."""


def from_status(status: int, cause: str, text: str) -> Exception:
    if status == _jm.TIMEOUT:
        return TimeoutError(text)
    if status == _jm.INVALID:
        return NotFoundError(text) if cause == "not-found" else InputError(text)
    return {"unreachable": UnreachableError, "unfetched": FetchError}.get(cause, ClusterError)(text)


def patiently(call: Callable[[], T]) -> T:
    """For work under way, which outlasts any absence of the manager. Each try waits a minute."""
    while True:
        try:
            return call()
        except UnreachableError:
            continue

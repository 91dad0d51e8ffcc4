"""What a running task can do, with a credential that is good for its attempt alone.

Messages also work in a Python program that runs as a command.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from jmcluster import _jm, codec, messages
from jmcluster.errors import InputError
from jmcluster.messages import Message
from jmcluster.results import Results, fetch, notice, read, value_of


class Task(NamedTuple):
    """`seed` is the same on every attempt, and differs between tasks. In a job that runs together,
    `rank` counts from 0 to below `size`; elsewhere both are 0."""

    job: int
    number: int
    attempt: int
    seed: int
    rank: int
    size: int


def current_task() -> Task | None:
    """The function task that this process is running, or None."""
    task = _jm.runner_task()
    return Task(*task) if task else None


@lru_cache(1)
def _connection_of(_attempt: object) -> tuple[_jm.Cluster, int]:
    return _jm.connect_as_task(notice)


def _connection() -> tuple[_jm.Cluster, int]:
    return _connection_of(_jm.runner_task())


def send(value: object, *, task: int | None = None, group: str | None = None, tag: int = 0) -> None:
    """Sends to every task and client of this task's job, to one task of it, or to its group."""
    messages.send(*_connection(), value, task, group, tag)


def receive(timeout: float | None = None) -> Message | None:
    """This task's next message, or None if there is none within that many seconds."""
    return messages.receive(*_connection(), timeout, takes=True)


def probe(timeout: float | None = 0) -> Message | None:
    """Like receive(), but the message stays, and by default it does not wait."""
    return messages.receive(*_connection(), timeout, takes=False)


def add_task(function: Callable[..., Any], /, *args: object, **kwargs: object) -> None:
    """Adds the task function(*args, **kwargs) at the end of this task's job."""
    if not current_task():
        raise InputError("only a function's task can add a function to its job")
    feed = _jm.feed_join(_connection()[0])
    _jm.feed_add(feed, (codec.encode((function, args, kwargs)),))
    _jm.feed_flush(feed)


@lru_cache(1)
def _read_ahead(_attempt: object) -> dict[int, Any]:
    """Parents' results, by number; None for one that has been used."""
    return {}


def value_of_upstream(job: int, number: int) -> Any:
    """Of a task of another job, which this one's job comes after."""
    return value_of(job, read(_connection()[0], job, number))


def value_of_parent(number: int, _job: object = 0) -> Any:
    if (encoded := _jm.runner_input(number)) is not None:
        return codec.decode(encoded)
    cluster, job = _connection()
    ahead = _read_ahead(_jm.runner_task())
    if ahead.get(number) is None:
        results = Results(cluster, job, _jm.WITH_VALUE)
        results.only(struct.pack("I", number) if number in ahead else _jm.runner_inputs_elsewhere())
        for numbers, raws in results.batches():
            ahead.update(zip(numbers, raws, strict=True))
    raw, ahead[number] = ahead[number], None
    return value_of(job, fetch(cluster, job, raw))

"""Messages to and from a job's mailbox.

Text goes as UTF-8, which jm and the other languages read and write. Any other value is PICKLED and
then its pickle.
"""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from jmcluster import _jm, codec
from jmcluster.errors import InputError

PICKLED = b"\xffjmpy\0\0\0"  # no UTF-8 starts so
TASKS_LIMIT = 10**9


class Message(NamedTuple):
    """`job` and `task` are the sender's, and 0 from a client."""

    data: bytes
    tag: int
    job: int
    task: int

    @property
    def value(self) -> Any:
        """What Python sent, or else the text."""
        if self.data.startswith(PICKLED):
            return codec.decode(memoryview(self.data)[len(PICKLED) :])
        return self.data.decode(errors="surrogateescape")


def send(
    cluster: _jm.Cluster, job: int, value: object, task: int | None, group: str | None, tag: int
) -> None:
    if task is not None and (group or not 1 <= task <= TASKS_LIMIT):
        raise InputError("a message goes to a group or to a task, and tasks count from 1")
    if not 0 <= tag < 1 << 63:
        raise InputError(f"{tag} cannot be a tag: give a whole number from 0")
    if type(value) is str:
        data = value.encode(errors="surrogateescape")
    else:
        data = PICKLED + codec.joined(codec.encode(value))
    _jm.send(cluster, job, None if group is None else os.fsencode(group), task or 0, tag, data)


def receive(cluster: _jm.Cluster, job: int, timeout: float | None, takes: bool) -> Message | None:
    try:
        got = _jm.receive(cluster, job, timeout, takes)
    except TimeoutError:
        return None
    return Message(*got) if got else None

"""Reading what the manager stores apart."""

import io
import os
import pickle
from typing import Any

from jmcluster import _jm, codec
from jmcluster.errors import patiently

# The cluster, job, task, attempt, stream and size.
Where = tuple["_jm.Cluster", int, int, int, int, int]


class _File(io.FileIO):
    """Pickle reads a large string straight into its new object, whose page faults would cost more
    than the reading."""

    def readinto(self, buffer: Any) -> Any:
        if len(buffer) >= codec.LARGE:
            _jm.prepare(buffer)
        return super().readinto(buffer)


class Loaded:
    """A value that was unpickled as it was read, or what that raised. Its length is as stored."""

    def __init__(self, descriptor: int, size: int) -> None:
        self._size, self._value = size, None
        self._error: Exception | None = None
        try:
            with io.BufferedReader(_File(descriptor, closefd=False)) as file:
                self._value = pickle.load(file)
        except Exception as error:
            self._error = error

    def __len__(self) -> int:
        return self._size

    def value(self) -> Any:
        if self._error:
            raise self._error
        return self._value


def read(where: Where) -> bytearray:
    return patiently(lambda: _jm.read_stream(*where))


def read_value(where: Where) -> bytearray | Loaded:
    """A plain pickle in a file on this machine goes straight into its objects, with one copy.
    The buffers of any other payload become its arrays."""
    descriptor = patiently(lambda: _jm.open_stream(*where))
    if descriptor < 0:
        return read(where)
    try:
        if os.pread(descriptor, 1, 0) == bytes([codec.PLAIN]):
            return Loaded(descriptor, where[-1])
        buffer = _jm.new_buffer(where[-1])
        with open(descriptor, "rb", closefd=False) as file:
            return buffer if file.readinto(buffer) == len(buffer) else read(where)
    finally:
        _jm.close_stream(descriptor)

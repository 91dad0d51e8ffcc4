"""Values to and from bytes.

A payload is a pickle. Large buffers, such as NumPy's, stay outside the pickle so that nothing
copies them: the payload is then FRAMED, their count and sizes, the pickle, and each buffer. One
that is BUNDLED is framed too, and its first section defines what it names in __main__ (scope.py).
One that is SPREAD has a Plan first, which says where its sections lie among blobs (sharing.py).
"""

import io
import pickle
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from jmcluster import _jm, rebuild, scope
from jmcluster.errors import Error, UnfetchedError

Payload = bytes | tuple[bytes | memoryview, ...]
Encoded = bytes | bytearray | memoryview
Pickle = Encoded | list[memoryview]
Place = tuple[int, int]  # a blob, from 1, or else the payload itself; and a section of it

PROTOCOL = 5
FRAMED, BUNDLED, SPREAD, PLAIN = 0, 1, 2, 0x80
LARGE = 1 << 16
SHARED_FROM = 1 << 18
WORTH_PIECES = 1 << 19
ALIGNMENT = 64
# Signs that plain pickle will not do: it has named something of __main__, which a worker lacks, or
# may have copied the generator behind random.random or numpy.random.rand.
MARKS = (b"_main__", b"\x06Random", b"__randomstate_ctor")


class Plan(NamedTuple):
    blobs: list[bytes]
    bundle: Place | None
    stream: list[Place]
    buffers: list[Place]


class BlobName(bytes):
    """As an item's function: the blob that holds its pickle."""


class _Chain(io.RawIOBase):
    """Reads a pickle that lies in several places."""

    def __init__(self, views: list[memoryview]) -> None:
        self._views = views[::-1]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._views:
            return 0
        view = self._views.pop()
        size = min(len(view), len(buffer))
        buffer[:size] = view[:size]
        if size < len(view):
            self._views.append(view[size:])
        return size


class Pieces(list[bytes]):
    """A pickle, as it is written. Its large strings of bytes come as they are, with no copy."""

    write = list.append
    large: Sequence[memoryview] = ()
    has_read_only = False  # which would arrive so

    def stays_inside(self, buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        self.has_read_only |= view.readonly
        if view.nbytes >= LARGE:
            self.large = self.large or []
            self.large.append(view)  # type: ignore[attr-defined]
        return view.nbytes < LARGE


def count_marks(pieces: list[bytes]) -> int:
    return _jm.count(pieces, MARKS)


def _encode_fully(value: object, collectors: list[Any] | None) -> tuple[bytes, Pieces]:
    from jmcluster import definitions, pickler

    pieces = Pieces()
    (used := pickler.Pickler(pieces, pieces.stays_inside)).dump(value)
    return definitions.bundle_for(used, collectors), pieces


def encode(value: object, marks: int = 0, collectors: list[Any] | None = None) -> Payload:
    """`marks` counts the MARKS in bytes within the value, where they mean nothing. Calls that share
    a list as `collectors`, at first empty, take the globals of __main__ only once."""
    pieces = Pieces()
    try:  # this is ten times quicker
        pickle.dump(value, pieces, PROTOCOL, buffer_callback=pieces.stays_inside)
        complete = _jm.count(pieces, MARKS) <= marks and not pieces.has_read_only
    except Exception:
        complete = False
    if not complete:
        bundle, pieces = _encode_fully(value, collectors)
        if bundle:
            parts = frame([bundle, b"".join(pieces), *pieces.large], BUNDLED)
            return parts if pieces.large else joined(parts)
    if pieces.large:
        return frame([b"".join(pieces), *pieces.large])
    if len(pieces) == 1:
        return pieces[0]
    return b"".join(pieces) if sum(map(len, pieces)) < WORTH_PIECES else tuple(pieces)


def frame(sections: Sequence[bytes | memoryview], kind: int = FRAMED) -> Payload:
    head = struct.pack(f"<B3xI{len(sections)}Q", kind, len(sections), *map(len, sections))
    parts: list[bytes | memoryview] = []
    for part in (head, *sections):
        parts += part, bytes(-len(part) % ALIGNMENT)
    return tuple(parts)


def spans(encoded: Encoded) -> list[slice]:
    """Where each section of a framed payload is."""
    (count,) = struct.unpack_from("<I", encoded, 4)
    end, found = 8 + 8 * count, []
    for size in struct.unpack_from(f"<{count}Q", encoded, 8):
        start = end + -end % ALIGNMENT
        end = start + size
        found.append(slice(start, end))
    return found


def size_of(payload: Payload) -> int:
    return len(payload) if isinstance(payload, bytes) else sum(map(len, payload))


def joined(payload: Payload) -> bytes:
    """A copy that later changes to the value cannot reach."""
    return payload if isinstance(payload, bytes) else b"".join(payload)


def map_blobs(names: list[bytes]) -> list[memoryview]:
    try:
        return _jm.map_blobs(names) if names else []
    except Error as error:
        raise UnfetchedError(str(error)) from None


def _gather(own: list[memoryview]) -> tuple[bytes, Pickle, list[memoryview]]:
    plan = Plan(*pickle.loads(own[0]))
    names = list(dict.fromkeys(plan.blobs))
    mapped = dict(zip(names, map_blobs(names), strict=True))
    # Two arguments that are equal must not share their memory.
    blobs = [mapped.pop(name) if name in mapped else map_blobs([name])[0] for name in plan.blobs]
    sections = [own, *([blob[span] for span in spans(blob)] for blob in blobs)]
    bundle = bytes(sections[plan.bundle[0]][plan.bundle[1]]) if plan.bundle else b""
    stream, buffers = ([sections[n][index] for n, index in each] for each in plan[2:])
    return bundle, stream if sum(map(len, stream)) > LARGE else b"".join(stream), buffers


def split(encoded: Encoded) -> tuple[bytes, Pickle, list[memoryview]]:
    """The bundle, the pickle, and writable buffers: parts of `encoded`, if that is writable."""
    if encoded[0] == PLAIN:
        return b"", encoded, []
    view = memoryview(encoded)
    sections = [view[span] for span in spans(view)]
    if view[0] == SPREAD:
        bundle, data, large = _gather(sections)
    else:
        bundle = bytes(sections.pop(0)) if view[0] == BUNDLED else b""
        data, *large = sections
    return bundle, data, [memoryview(bytearray(each)) if each.readonly else each for each in large]


def load(data: Pickle, buffers: list[memoryview] | None) -> Any:
    if isinstance(data, list):
        return pickle.load(io.BufferedReader(_Chain(data)), buffers=buffers)
    return pickle.loads(data, buffers=buffers)


def decode(encoded: Encoded) -> Any:
    if encoded[0] == PLAIN:
        return pickle.loads(encoded)
    bundle, data, large = split(encoded)
    outer = rebuild.main_in_use.set(scope.module_for(bundle) if bundle else None)
    try:
        return load(data, large)
    finally:
        rebuild.main_in_use.reset(outer)

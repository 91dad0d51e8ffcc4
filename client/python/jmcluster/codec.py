"""Values to and from bytes.

A payload is a pickle. Large buffers, such as NumPy's, stay outside the pickle so that nothing
copies them: the payload is then FRAMED, their count and sizes, the pickle, and each buffer. One
that is BUNDLED is framed too, and its first section defines what it names in __main__ (scope.py).
"""

import pickle
import struct
from collections.abc import Sequence
from typing import Any

from jmcluster import _jm, rebuild, scope

Payload = bytes | tuple[bytes | memoryview, ...]
Encoded = bytes | bytearray | memoryview

PROTOCOL = 5
FRAMED, BUNDLED, PLAIN = 0, 1, 0x80
LARGE = 1 << 16
WORTH_PIECES = 1 << 19
ALIGNMENT = 64
# Signs that plain pickle will not do: it has named something of __main__, which a worker lacks, or
# may have copied the generator behind random.random or numpy.random.rand.
MARKS = (b"_main__", b"\x06Random", b"__randomstate_ctor")


class _Pieces(list[bytes]):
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


def _encode_fully(value: object, collectors: list[Any] | None) -> tuple[bytes, _Pieces]:
    from jmcluster import definitions, pickler

    pieces = _Pieces()
    (used := pickler.Pickler(pieces, pieces.stays_inside)).dump(value)
    return definitions.bundle_for(used, collectors), pieces


def encode(value: object, marks: int = 0, collectors: list[Any] | None = None) -> Payload:
    """`marks` counts the MARKS in bytes within the value, where they mean nothing. Calls that share
    a list as `collectors`, at first empty, take the globals of __main__ only once."""
    pieces = _Pieces()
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


def joined(payload: Payload) -> bytes:
    """A copy that later changes to the value cannot reach."""
    return payload if isinstance(payload, bytes) else b"".join(payload)


def split(encoded: Encoded) -> tuple[bytes, Encoded, list[memoryview]]:
    """The bundle, the pickle, and writable buffers: parts of `encoded`, if that is writable."""
    if encoded[0] == PLAIN:
        return b"", encoded, []
    view = memoryview(encoded)
    sections = [view[span] for span in spans(view)]
    bundle = bytes(sections.pop(0)) if view[0] == BUNDLED else b""
    data, *large = sections
    return bundle, data, [memoryview(bytearray(each)) for each in large] if view.readonly else large


def decode(encoded: Encoded) -> Any:
    if encoded[0] == PLAIN:
        return pickle.loads(encoded)
    bundle, data, large = split(encoded)
    outer = rebuild.main_in_use.set(scope.module_for(bundle) if bundle else None)
    try:
        return pickle.loads(data, buffers=large)
    finally:
        rebuild.main_in_use.reset(outer)

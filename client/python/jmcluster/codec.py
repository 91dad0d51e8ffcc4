"""Values to and from bytes.

A payload is a pickle. Large buffers, such as NumPy's, stay outside the pickle so that nothing
copies them: the payload is then FRAMED, their count and sizes, the pickle, and each buffer.
"""

import pickle
import struct
from collections.abc import Sequence
from typing import Any

from jmcluster import _jm

Payload = bytes | tuple[bytes | memoryview, ...]
Encoded = bytes | bytearray | memoryview

PROTOCOL = 5
FRAMED = 0  # a pickle starts with 0x80
LARGE = 1 << 16
WORTH_PIECES = 1 << 19
ALIGNMENT = 64
MAIN = b"__main__"


class _Pieces(list[bytes]):
    """A pickle, as it is written. Its large strings of bytes come as they are, with no copy."""

    __slots__ = ()
    write = list.append


def encode(value: object, mains: int = 0) -> Payload:
    """`mains` is how often MAIN occurs in bytes within the value, where it names nothing."""
    pieces = _Pieces()
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if view.nbytes >= LARGE:
            large.append(view)
        return view.nbytes < LARGE

    # pickle is ten times quicker, but only names a function or class, and a worker has another
    # __main__.
    try:
        pickle.dump(value, pieces, PROTOCOL, buffer_callback=stays_inside)
        complete = _jm.count(pieces, MAIN) <= mains
    except Exception:
        complete = False
    if not complete:
        import cloudpickle

        large.clear()
        pieces.clear()
        cloudpickle.dump(value, pieces, PROTOCOL, buffer_callback=stays_inside)
    if large:
        return frame([b"".join(pieces), *large])
    if len(pieces) == 1:
        return pieces[0]
    return b"".join(pieces) if sum(map(len, pieces)) < WORTH_PIECES else tuple(pieces)


def frame(sections: Sequence[bytes | memoryview]) -> Payload:
    head = struct.pack(f"<B3xI{len(sections)}Q", FRAMED, len(sections), *map(len, sections))
    parts: list[bytes | memoryview] = []
    for part in (head, *sections):
        parts += part, bytes(-len(part) % ALIGNMENT)
    return tuple(parts)


def unframe(encoded: Encoded) -> list[memoryview]:
    """Writable views: of `encoded` itself, if it is writable."""
    view = memoryview(encoded)
    if view.readonly:
        view = memoryview(bytearray(view))
    (count,) = struct.unpack_from("<I", view, 4)
    end, sections = 8 + 8 * count, []
    for size in struct.unpack_from(f"<{count}Q", view, 8):
        start = end + -end % ALIGNMENT
        end = start + size
        sections.append(view[start:end])
    return sections


def joined(payload: Payload) -> bytes:
    """A copy that later changes to the value cannot reach."""
    return payload if isinstance(payload, bytes) else b"".join(payload)


def decode(encoded: Encoded) -> Any:
    if encoded[0] != FRAMED:
        return pickle.loads(encoded)
    data, *large = unframe(encoded)
    return pickle.loads(data, buffers=large)

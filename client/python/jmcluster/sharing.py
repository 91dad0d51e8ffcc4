"""Pickles a call so that what is large in it goes apart, in blobs that other calls can share.

Each large argument is pickled first, by the pickler that then does the whole call. So its bytes do
not depend on the other arguments, and objects that two arguments share are still one.
"""

from __future__ import annotations

import functools
import itertools
import pickle
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, SupportsIndex

from jmcluster import _jm, codec
from jmcluster.blobs import Blob, Store, Use
from jmcluster.codec import SHARED_FROM

SENT_APART_FROM = 1 << 20  # a smaller one is quicker in its item, until it comes again
HANDLE_APART_FROM = 1 << 14
BLOBS_OF_ARGUMENT = 16
FEW = 16  # a container with so many parts may hold a large argument among small ones
SMALL = {type(None), bool, int, float, complex}
CALLS_EXPECTED = 64

Section = bytes | memoryview

# Small calls take a quicker way, where a large one is pickled in vain. So after a large one, this
# many more are expected.
_expected = 0


class _Found(threading.local):
    """The handles in the call that is being pickled."""

    uses: dict[bytes, Use] | None = None


_found = _Found()


class Item(bytes):
    """A payload that names blobs, which its job has to be given first."""

    uses: list[Use]


def _expect_more() -> None:
    global _expected
    _expected = CALLS_EXPECTED


def copied(payload: codec.Payload) -> codec.Payload:
    """Its parts, where later changes to the value cannot reach them."""
    return payload if isinstance(payload, bytes) else tuple(map(bytes, payload))


def _value_of_parts(parts: codec.Payload) -> Any:
    return codec.decode(codec.joined(parts))


def _value_of_blob(name: bytes) -> Any:
    return codec.decode(*codec.map_blobs([name]))


class Handle:
    """Comes from Executor.put, and stands for its value in any call."""

    def __init__(self, store: Store, value: object) -> None:
        outer, _found.uses = _found.uses, None
        try:
            parts = copied(codec.encode(value))
        finally:
            _found.uses = outer
        self._use = Use(blob := store.find(parts), parts)
        blob.uses += 1
        blob.name = blob.name or _jm.blob_name(parts)
        if blob.size >= HANDLE_APART_FROM:
            _expect_more()

    def __repr__(self) -> str:
        return f"<Handle of {self._use.blob.size:,} bytes>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, tuple[Any, ...]]:
        blob, parts = self._use
        if blob.size >= HANDLE_APART_FROM:
            _expect_more()
            if _found.uses is not None:
                _found.uses[blob.name] = self._use
                return _value_of_blob, (blob.name,)
        return _value_of_parts, (parts,)

    def __copy__(self) -> Handle:
        return self

    def __deepcopy__(self, _memo: object) -> Handle:
        return self


class FunctionHandle(Handle):
    """For the function of many calls. A runner fetches and loads it once."""

    def as_call(self) -> tuple[object, int]:
        """What stands for it in an item, and how many marks that has."""
        if self._use.blob.size >= HANDLE_APART_FROM:
            return self, 0
        pickled = codec.joined(self._use.parts)
        return pickled, codec.count_marks([pickled])

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, tuple[Any, ...]]:
        load, what = super().__reduce_ex__(protocol)
        return (codec.BlobName if load is _value_of_blob else codec.joined), what


class _Dump(NamedTuple):
    """What one object has added to a pickle."""

    thing: object
    stream: list[Section]
    buffers: list[memoryview]

    def size(self) -> int:
        return sum(map(len, self.stream)) + sum(map(len, self.buffers))

    def divide(self) -> tuple[list[Section], list[Section]]:
        """The sections that are each worth a blob, and the rest, which would share one."""
        least = max(SHARED_FROM, self.size() // BLOBS_OF_ARGUMENT)
        sections = [*self.stream, *self.buffers]
        return [s for s in sections if len(s) >= least], [s for s in sections if len(s) < least]

    def has_large_pickle(self) -> bool:
        return max(sum(map(len, each)) for each in (self.stream, self.divide()[1])) >= SHARED_FROM


def _is_raw(piece: Section) -> bool:
    """Whether it is a string's own bytes: the frames of a pickle are shorter."""
    return len(piece) >= SHARED_FROM


def _candidates(things: Iterable[Any], depth: int) -> Iterator[object]:
    """It looks into no subclass, which may leave some of its parts out of a pickle."""
    for thing in things:
        kind = type(thing)
        if kind in SMALL or (kind in (str, bytes) and len(thing) < codec.LARGE):
            continue
        if depth and kind is functools.partial:
            yield from _candidates((thing.args, thing.keywords), depth)
        elif depth and kind in (tuple, list, dict) and len(thing) <= FEW:
            yield from _candidates(thing.values() if kind is dict else thing, depth - 1)
        else:
            yield thing


def _dump_each(pickler: Any, pieces: codec.Pieces, things: list[object]) -> tuple[list[_Dump], int]:
    """As one pickle, whose value is the last. Also gives how many marks it has."""
    dumps, marks = [], 0
    for number, thing in enumerate(things, 1):
        pickler.dump(thing)
        if number < len(things):
            pieces[-1] = pieces[-1][:-1] + pickle.POP  # in place of its STOP
        views = [
            each if type(each) is bytes else pickle.PickleBuffer(each).raw() for each in pieces
        ]
        stream: list[Section] = []
        for is_raw, run in itertools.groupby(views, _is_raw):
            if is_raw:
                stream += run
            else:
                stream.append(frames := b"".join(run))
                marks += codec.count_marks([frames])
        dumps.append(_Dump(thing, stream, list(pieces.large)))
        pieces.clear()
        pieces.large = ()
    return dumps, marks


def _dump(things: list[object], marks: int, collectors: list[Any]) -> tuple[bytes, list[_Dump]]:
    pieces = codec.Pieces()
    try:
        plain = pickle.Pickler(pieces, codec.PROTOCOL, buffer_callback=pieces.stays_inside)
        dumps, found = _dump_each(plain, pieces, things)
        if found <= marks and not pieces.has_read_only:
            return b"", dumps
    except Exception:
        pass
    from jmcluster import definitions, pickler

    pieces = codec.Pieces()
    used = pickler.Pickler(pieces, pieces.stays_inside)
    dumps = _dump_each(used, pieces, things)[0]
    return definitions.bundle_for(used, collectors), dumps


def _owner(section: Section) -> object:
    """The object whose memory it is."""
    owner: Any = section.obj if isinstance(section, memoryview) else section
    while type(owner).__module__ == "numpy" and owner.base is not None:
        owner = owner.base
    return owner


class _Layout:
    """Puts each section of a call in a blob, or in the item itself."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.inline: list[Section] = []
        self.uses: list[Use] = []
        self.places: dict[int, codec.Place] = {}

    def _place(self, sections: list[Section], immutable: bytes | None = None) -> list[Blob]:
        blobs = []
        if sum(map(len, sections)) >= SHARED_FROM:
            parts = codec.frame(sections)
            blobs.append(blob := self._store.find(parts, immutable))
            if blob.uses > 1 or blob.size >= SENT_APART_FROM:
                blob.name = blob.name or _jm.blob_name(parts)
                self.uses.append(Use(blob, parts))
                self.places |= {id(each): (len(self.uses), n) for n, each in enumerate(sections)}
                return blobs
        self.places |= {id(each): (0, len(self.inline) + n) for n, each in enumerate(sections, 1)}
        self.inline += sections
        return blobs

    def add(self, dump: _Dump) -> None:
        large, rest = dump.divide()
        blobs = []
        for section in large:
            immutable = section if type(section) is bytes else None
            blobs += (own := self._place([section], immutable))
            self._store.keep(_owner(section), own, is_whole=immutable is not None)
        blobs += self._place(rest)
        if blobs and not any(dump.thing is each for each in large):
            self._store.keep(dump.thing, blobs)

    def payload(self, bundle: bytes, dumps: list[_Dump]) -> codec.Payload:
        plan = codec.Plan(
            [use.blob.name for use in self.uses],
            self.places[id(bundle)] if bundle else None,
            [self.places[id(each)] for dump in dumps for each in dump.stream],
            [self.places[id(each)] for dump in dumps for each in dump.buffers],
        )
        return codec.frame([pickle.dumps(tuple(plan)), *self.inline], codec.SPREAD)


def _dump_large_first(
    call: object, store: Store, marks: int, collectors: list[Any]
) -> tuple[bytes, list[_Dump]]:
    things = {id(each): each for each in _candidates([call], 3) if each is not call}
    first = sorted(things.values(), key=store.knows, reverse=True)
    bundle, dumps = _dump([*first, call], marks, collectors)
    # A pickle numbers its objects, so a large one that came after a small one depends on that.
    new = [dump for dump in dumps[:-1] if not store.knows(dump.thing)]
    if any(
        before.size() < SHARED_FROM and dump.has_large_pickle()
        for before, dump in itertools.pairwise(new)
    ):
        first = [dump.thing for dump in dumps[:-1] if dump.size() >= SHARED_FROM]
        return _dump([*first, call], marks, collectors)
    return bundle, dumps


def _encode_apart(call: Any, store: Store, marks: int, collectors: list[Any]) -> codec.Payload:
    store.prune()
    handles: dict[bytes, Use] = {}
    outer, _found.uses = _found.uses, handles
    try:
        bundle, dumps = _dump_large_first(call, store, marks, collectors)
    finally:
        _found.uses = outer
    layout = _Layout(store)
    for dump in dumps:
        layout.add(dump)
    if bundle:
        layout.add(_Dump(call[0] if type(call) is tuple else call, [bundle], []))
    if len(bundle) + sum(dump.size() for dump in dumps) >= SHARED_FROM:
        _expect_more()
    payload = layout.payload(bundle, dumps)
    if not layout.uses and not handles:
        return codec.joined(payload)
    item = Item(codec.joined(payload))
    item.uses = [*layout.uses, *handles.values()]
    return item


def encode(
    call: object, store: Store, marks: int = 0, collectors: list[Any] | None = None
) -> codec.Payload:
    """Like codec.encode, but only a task of the job that gets its blobs can decode it."""
    global _expected
    if _expected > 0:
        _expected -= 1
    else:
        payload = codec.encode(call, marks, collectors)
        size = len(payload) if type(payload) is bytes else codec.size_of(payload)
        if size < SHARED_FROM and not _expected:
            return payload
    return _encode_apart(call, store, marks, [] if collectors is None else collectors)


def uses_of(payload: object) -> list[Use]:
    return payload.uses if isinstance(payload, Item) else []

"""Large bytes that calls share, and for how long the manager keeps them.

A blob lives as long as the handle or the argument that it was made from. The manager keeps one only
for a job, so a blob that outlives its jobs passes to a holder: a job that never appears.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterable
from typing import NamedTuple

from jmcluster import _jm, codec
from jmcluster.errors import Error

SOURCES_LIMIT = 1024
LATEST = 16  # so many blobs are expected again even if they have been used only once
HOLDER_SIZE = 4 << 20  # smaller blobs share a holder, and go together
PRUNE_INTERVAL = 1.0
HOLDER_SPEC: _jm._Spec = ([("name", b"put")], [b"true"], b"", b"")


class Holder:
    """Its job goes with its feed."""

    def __init__(self, cluster: _jm.Cluster) -> None:
        self._feed, self.job = _jm.feed_open(cluster, HOLDER_SPEC, _jm.FEED_EPHEMERAL)
        self.size = 0


class Blob:
    def __init__(self, store: Store, size: int) -> None:
        self.store, self.size = store, size
        self.name = b""  # until it is first sent apart
        self.uses = self.used_at = 0
        self.holder: Holder | None = None

    def outlive(self) -> None:
        """A job that has it is about to go."""
        self.store.hold(self)


class Use(NamedTuple):
    blob: Blob
    parts: codec.Payload

    def is_borrowed(self) -> bool:
        """Whether it points into an argument, which may be changed."""
        return type(self.parts) is tuple and any(type(part) is not bytes for part in self.parts)


class _Source:
    """An object that blobs were made from. Lists and bytes take no weak reference."""

    def __init__(self, thing: object, blobs: list[Blob], is_whole: bool = False) -> None:
        self.blobs, self.is_whole, self._kept = blobs, is_whole, None
        try:
            self._weak = weakref.ref(thing, lambda _: blobs.clear())
        except TypeError:
            self._kept = thing

    def count(self) -> int:
        return sys.getrefcount(self._kept)

    def is_gone(self) -> bool:
        return not self.blobs if self._kept is None else self.count() <= _KEPT_ONLY_HERE


_KEPT_ONLY_HERE = _Source([], []).count()


class Store:
    """An Executor's blobs, or those of a job that is being made."""

    def __init__(self, cluster: _jm.Cluster | None = None) -> None:
        """Without a cluster it holds nothing."""
        self._cluster, self._process = cluster, os.getpid()
        self._lock, self._holding = threading.RLock(), threading.Lock()
        self._blobs: weakref.WeakValueDictionary[bytes, Blob] = weakref.WeakValueDictionary()
        self._sources: dict[int, _Source] = {}
        self._holder: weakref.ref[Holder] | None = None
        self._uses, self._is_pruning = 0, False

    def knows(self, thing: object) -> bool:
        return id(thing) in self._sources

    def find(self, parts: codec.Payload, immutable: bytes | None = None) -> Blob:
        """Counts a use of the blob with those bytes. `immutable` is all that they come from."""
        known = self._sources.get(id(immutable))
        if known and known.is_whole:
            blob = known.blobs[0]
        else:
            key = _jm.fingerprint(parts)
            with self._lock:
                blob = self._blobs.setdefault(key, Blob(self, codec.size_of(parts)))
        self._uses += 1
        blob.uses, blob.used_at = blob.uses + 1, self._uses
        return blob

    def keep(self, thing: object, blobs: Iterable[Blob], is_whole: bool = False) -> None:
        """For as long as the program has that object, in place of what it was made into before.
        `is_whole` says that it is bytes, and all of the one blob."""
        with self._lock:
            self._sources.pop(id(thing), None)
            self._sources[id(thing)] = _Source(thing, list(blobs), is_whole)
            if len(self._sources) > SOURCES_LIMIT:
                del self._sources[next(iter(self._sources))]
            if not self._is_pruning:
                self._is_pruning = True
                threading.Thread(target=self._prune_all, name="jm-prune", daemon=True).start()

    def prune(self) -> None:
        with self._lock:
            for key in [key for key, source in self._sources.items() if source.is_gone()]:
                self._sources.pop(key, None)

    def _prune_all(self) -> None:
        while True:
            time.sleep(PRUNE_INTERVAL)
            with self._lock:
                self.prune()
                if not self._sources:
                    self._is_pruning = False
                    return

    def hold(self, blob: Blob) -> None:
        """If that fails, the blob is just sent again."""
        is_expected = blob.uses > 1 or self._uses - blob.used_at < LATEST
        with self._holding, contextlib.suppress(Error):
            cluster = self._cluster
            if cluster is None or blob.holder or not is_expected or blob.size <= codec.SHARED_FROM:
                return
            holder = self._holder() if self._holder else None
            if not holder or holder.size + blob.size > HOLDER_SIZE:
                holder = Holder(cluster)
                self._holder = weakref.ref(holder)
            _jm.blob_link(cluster, holder.job, blob.name, blob.size)
            holder.size += blob.size
            blob.holder = holder if self._cluster else None

    def close(self) -> None:
        self._cluster = None
        if self._process == os.getpid():
            with self._lock:
                self._sources.clear()
                for blob in list(self._blobs.values()):
                    blob.holder = None

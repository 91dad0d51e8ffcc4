"""Chooses the files that go with the user's own code, from folders that may hold much else."""

from __future__ import annotations

import contextlib
import enum
import heapq
import os
from collections.abc import Iterable

from jmcluster import source
from jmcluster.loaded import NATIVE, is_own, text_of
from jmcluster.mirror import BYTES_LIMIT, NAMES_LIMIT, OTHER_BYTES_LIMIT, OTHER_NAMES_LIMIT, File

Entry = os.DirEntry[str]

CODE = (".py", *NATIVE)
ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
# Signs that code looks for files beside itself.
LOOKS_BESIDE = (b"__file__", b"__path__", b"__spec__", b"resources", b"pkgutil", b"getfile")


class Rank(enum.IntEnum):
    LOADED = 0  # a folder of the search path, or a package in use
    LIKELY = 1  # another package, or what the source mentions
    OTHER = 2
    HIDDEN = 3


class Tree:
    """`files` has each folder and file that was looked at, whether or not its contents go along."""

    def __init__(self, roots: Iterable[str], packages: set[str], text: bytes, data: bool) -> None:
        self.files: dict[str, File] = {}
        self._packages, self._text, self._data = packages, text, data
        self._loose_data = data and any(word in text for word in LOOKS_BESIDE)
        self._names = {False: NAMES_LIMIT, True: OTHER_NAMES_LIMIT}
        self._seen: set[tuple[int, int]] = set()
        self._found: list[tuple[bool, Rank, int, str, os.stat_result]] = []
        self._folders = sorted((Rank.LOADED, 0, path, path in packages) for path in roots)
        while self._folders:
            with contextlib.suppress(OSError):
                self._visit(*heapq.heappop(self._folders))
        self._read()

    def _rank(self, entry: Entry, outer: Rank, in_package: bool) -> Rank:
        if entry.path in self._packages:
            return Rank.LOADED
        if entry.name.startswith("."):
            is_named = entry.is_file() and os.fsencode(entry.name) in self._text
            return max(outer, Rank.LIKELY) if is_named else Rank.HIDDEN
        if outer > Rank.LOADED or in_package or entry.name.endswith(CODE):
            return max(outer, Rank.LIKELY)
        if os.fsencode(entry.name) in self._text or (
            entry.is_dir() and os.path.exists(f"{entry.path}/__init__.py")
        ):
            return Rank.LIKELY
        return Rank.OTHER

    def _entries(self, folder: str, rank: Rank, with_data: bool) -> tuple[list[Entry], bool]:
        """Those that matter, and whether that is all of them."""
        room, entries = self._names[rank >= Rank.OTHER], []
        if rank is Rank.HIDDEN or (room <= 0 and rank > Rank.LOADED):
            return [], False
        with os.scandir(folder) as listing:
            for count, entry in enumerate(listing):
                if rank > Rank.LOADED and (count >= room or entry.name in ENVIRONMENTS):
                    return [], False
                is_code = entry.name.endswith(CODE) or entry.name.isidentifier()
                if entry.name != "__pycache__" and (with_data or is_code):
                    entries.append(entry)
        is_whole = len(entries) <= room
        if not is_whole:
            entries = [each for each in entries if each.name.endswith(CODE) or each.is_dir()]
            entries = sorted(entries, key=lambda each: each.name)[: max(room, 0)]
        self._names[rank >= Rank.OTHER] -= len(entries)
        return entries, is_whole

    def _visit(self, rank: Rank, depth: int, folder: str, in_package: bool) -> None:
        if folder in self.files or not is_own(folder):
            return
        status = os.stat(folder)
        self.files[folder] = File(None, status.st_mode, 0, status.st_mtime_ns)
        if rank > Rank.LOADED and (status.st_dev, status.st_ino) in self._seen:
            return
        self._seen.add((status.st_dev, status.st_ino))
        in_package = in_package or (depth > 0 and os.path.exists(f"{folder}/__init__.py"))
        with_data = self._loose_data or (self._data and in_package)
        entries, is_whole = self._entries(folder, rank, with_data)
        if is_whole:
            self.files[folder] = File(b"", status.st_mode)
        for entry in entries:
            with contextlib.suppress(OSError):
                inner, is_code = self._rank(entry, rank, in_package), entry.name.endswith(CODE)
                if entry.is_dir():
                    is_package = in_package or entry.path in self._packages
                    heapq.heappush(self._folders, (inner, depth + 1, entry.path, is_package))
                elif entry.is_file() and (with_data or is_code):
                    found = entry.stat()
                    self._found.append((not is_code, inner, found.st_size, entry.path, found))

    def _read(self) -> None:
        """Code first, and small files before large ones."""
        room = {Rank.LIKELY: BYTES_LIMIT, Rank.OTHER: OTHER_BYTES_LIMIT, Rank.HIDDEN: -1}
        for _, rank, size, path, status in sorted(self._found):
            data = None
            if size <= room[rank]:
                with contextlib.suppress(OSError):
                    data = text_of(path) or source.read(path)
                    room[rank] -= size
            self.files[path] = File(data, status.st_mode, size, status.st_mtime_ns)

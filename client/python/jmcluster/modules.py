"""The user's own modules: a snapshot of their source goes with each job, and runners import that.

A module is the user's own unless it is in the standard library or an installed package.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from operator import is_
from types import ModuleType

from jmcluster.importer import Source

IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([^#;\n]+))", re.MULTILINE)
INSTALLED = re.compile(r"/(site|dist)-packages/")
NOT_OWN = (sysconfig.get_path("stdlib") + "/", os.path.dirname(__file__) + "/")


@cache
def _is_own(path: str) -> bool:
    return path.endswith(".py") and not path.startswith(NOT_OWN) and not INSTALLED.search(path)


@lru_cache(4096)
def _read_version(path: str, _version: object) -> tuple[bytes, frozenset[str]]:
    with open(path, "rb") as file:
        text = file.read()
    lists = (after_from or after_import for after_from, after_import in IMPORT.findall(text))
    names = (re.match(rb"\s*(\w*)", each) for listed in lists for each in listed.split(b","))
    return text, frozenset(name[1].decode() for name in names if name and name[1])


def _read(path: str) -> tuple[bytes, frozenset[str]]:
    """A file's text, and the top-level modules that it seems to import."""
    status = os.stat(path)
    return _read_version(path, (status.st_ino, status.st_size, status.st_ctime_ns))


def _package_files(name: str, folder: str) -> Iterator[tuple[str, str]]:
    for entry in sorted(os.listdir(folder)):
        stem, path = entry.removesuffix(".py"), os.path.join(folder, entry)
        if not stem.isidentifier() or stem in ("__init__", "__main__"):
            continue
        if stem != entry:
            yield f"{name}.{stem}", path
        elif not os.path.islink(path) and os.path.exists(start := f"{path}/__init__.py"):
            yield f"{name}.{stem}", start


def _spec_of(name: str) -> object:
    return getattr(sys.modules.get(name), "__spec__", None)


def _file_of(module: object) -> str:
    # Not getattr, which would make a lazy module load.
    scope = (
        object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    )
    path = scope.get("__file__")
    return path if isinstance(path, str) else ""


class Snapshot:
    """The own modules that are loaded, and those that they or `wanted` could import later."""

    def __init__(self, wanted: Iterable[str] = ()) -> None:
        loaded = sys.modules.copy()
        self._sources: dict[str, Source] = {}
        self._sought: set[str] = set()
        self._wanted = [name.partition(".")[0] for name in wanted]
        self._loaded_count = len(loaded)
        main = loaded.pop("__main__", None)
        if _is_own(script := _file_of(main)):
            with contextlib.suppress(OSError):
                self._wanted += _read(script)[1]
        own = [
            name for name, each in loaded.items() if each is not main and _is_own(_file_of(each))
        ]
        for name in own:
            self._add(name, _file_of(loaded[name]))
        while self._wanted:
            self._seek(self._wanted.pop())
        self._own, self._specs = own, [_spec_of(name) for name in own]
        search = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
        self.pickled = pickle.dumps((dict(sorted(self._sources.items())), search, os.getcwd()))
        named = (f"{name} {each.path} {len(each.text)}" for name, each in self._sources.items())
        digest = hashlib.sha256(ascii((sorted(named), search)).encode())
        for name in sorted(self._sources):
            digest.update(self._sources[name].text)
        self.digest = digest.hexdigest()[:32]

    def _add(self, name: str, path: str) -> None:
        if name in self._sources:
            return
        path = os.path.abspath(path)
        is_package = os.path.basename(path) == "__init__.py"
        with contextlib.suppress(OSError):
            text, imports = _read(path)
            self._sources[name] = Source(path, text, is_package)
            self._wanted += imports
            self._add_namespaces(name, os.path.dirname(path) if is_package else path)
            for member in _package_files(name, os.path.dirname(path)) if is_package else ():
                self._add(*member)

    def _add_namespaces(self, name: str, place: str) -> None:
        """Parents that are only folders, which a worker may not have."""
        while "." in name:
            name, place = name.rpartition(".")[0], os.path.dirname(place)
            if name in sys.modules and not _file_of(sys.modules[name]):
                self._sources.setdefault(name, Source(place, b"", True))

    def _seek(self, name: str) -> None:
        if name and name not in self._sought and name not in sys.modules:
            self._sought.add(name)
            found = PathFinder.find_spec(name)
            if found and found.origin and _is_own(found.origin):
                self._add(name, found.origin)

    def covers(self, wanted: tuple[str, ...]) -> bool:
        """Quick: whether a new snapshot has no reason to differ, edits to loaded files aside."""
        if len(sys.modules) != self._loaded_count:
            return False
        if self._own and not all(map(is_, map(_spec_of, self._own), self._specs)):
            return False
        tops = (name.partition(".")[0] for name in wanted)
        return not wanted or all(
            not top or top in self._sought or top in sys.modules for top in tops
        )

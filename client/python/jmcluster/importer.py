"""In a runner: imports the user's own modules as the job's snapshot has them.

In place they keep their own paths. Elsewhere they are in a mirror, with the files beside them.
"""

from __future__ import annotations

import contextlib
import copy
import linecache
import os
import stat
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from jmcluster import computed, rebuild
from jmcluster.mirror import File, Mirror
from jmcluster.scope import MISSING, Definition, Definitions, Scope


class Source(NamedTuple):
    path: str  # on the client; for a namespace package, its folder
    text: bytes
    is_package: bool


class Patch(NamedTuple):
    """An attribute of a module, or of a class in it, that differs from what the source gives."""

    path: tuple[str, ...]
    value: Definition
    in_place: bool  # a container keeps its identity, since others may hold it
    is_computed: bool = False  # by the module, so the two values may well be the same


class Code(NamedTuple):
    sources: dict[str, Source]  # the modules that the client has loaded
    search: list[str]
    directory: str
    files: Mapping[str, File] = {}
    version: str = ""  # of the files
    host: str = ""
    script: Source | None = None
    argv: Sequence[str] = ()
    unmoved: tuple[str, ...] = ()  # packages that are best used where they were built
    patches: Mapping[str, list[Patch]] = {}
    of_patches: Mapping[str, Definition] = {}  # what they need of __main__
    spare: Mapping[str, Definition] = {}
    pool: str = ""
    settings: bytes = b""


def _remember_lines(path: str, text: bytes) -> None:
    # With no time, linecache never swaps these lines for those of a file edited since.
    linecache.cache[path] = (len(text), None, decode_source(text).splitlines(True), path)


class _Loader(SourceFileLoader):
    importer: Importer
    text: bytes

    def get_code(self, _name: str) -> CodeType:
        _remember_lines(self.path, self.text)
        return self.source_to_code(self.text, self.path)

    def exec_module(self, module: ModuleType) -> None:
        self.importer.depth += 1
        try:
            super().exec_module(module)
        finally:
            self.importer.depth -= 1
        self.importer.patch()


def _put(holder: Any, name: str, value: Any, in_place: bool) -> None:
    old = vars(holder).get(name)
    if value is MISSING:
        delattr(holder, name)
    elif in_place and type(old) is type(value) and isinstance(old, dict | list | set):
        old.clear()
        old.extend(value) if isinstance(old, list) else old.update(value)
    else:
        setattr(holder, name, value)


class Importer:
    def __init__(self, folder: str) -> None:
        self.depth = 0
        self._mirror = Mirror(f"{folder}/code")
        self._code = Code({}, [], "")
        self._in_place = False
        self._texts: dict[str, bytes] = {}
        self._scope = Scope()
        self._pending: dict[str, list[Patch]] = {}
        self._undo: list[tuple[Any, str, Any, bool]] = []
        self._settled: dict[tuple[str, ...], object] = {}
        self._outer_path = sys.path.copy()
        self._outer_variable = os.environ.get("PYTHONPATH")

    def local(self, path: str) -> str:
        """Where a path of the client's is here."""
        stays = self._in_place or path.startswith(self._code.unmoved)
        is_there = stays and os.path.exists(os.path.dirname(path) if path[-3:] == ".py" else path)
        return path if is_there else self._mirror.top + path

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self._code.sources.get(name)
        if source and source.path.endswith(".py"):
            spec = spec_from_file_location(name, self.local(source.path))
        elif not (spec := PathFinder.find_spec(name, path)) and source:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [self.local(source.path)]
        text = self._texts.get(str(spec and spec.origin).removeprefix(self._mirror.top))
        if spec and spec.origin and text is not None:
            spec.loader = loader = _Loader(name, spec.origin)
            loader.importer, loader.text = self, text
        return spec

    def _set_search_path(self) -> None:
        code, search = self._code, [] if self._in_place else [os.getcwd()]
        for entry in code.search:
            search += [self.local(entry)] if entry in code.files else []
            search += [entry] if os.path.exists(entry) else []
        home = os.path.dirname(os.path.dirname(__file__))
        sys.path[:] = dict.fromkeys([*search, *self._outer_path, home])

    def _unpack(self, is_own_mirror: bool) -> None:
        code = self._code
        files = dict(code.files)
        for each in filter(None, (*code.sources.values(), code.script)):
            if each.path.endswith(".py") and files.get(each.path, File(None, 0)).data is None:
                files[each.path] = File(each.text, stat.S_IFREG | 0o644)
        self._texts = {
            path: file.data
            for path, file in files.items()
            if path.endswith(".py") and file.data is not None and stat.S_ISREG(file.mode)
        }
        places = {*(entry for entry in code.search if entry in files), *self._texts}
        if is_own_mirror and any(self.local(path) != path for path in places):
            self._mirror.fill(files, code.directory, code.host)
            if any(b"__file__" in text for text in self._texts.values()):
                self._mirror.guard()
        sys.path_importer_cache.clear()

    def install(self, code: Code, scope: Scope, *, in_place: bool, unpack: bool = True) -> None:
        """At the start of each job."""
        old, self._code, self._in_place = self._code, code, in_place
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            self._set_search_path()
        if not old.directory or code.version != old.version:
            self._unpack(unpack)
        if copied := [entry for entry in sys.path if entry.startswith(self._mirror.top)]:
            os.environ["PYTHONPATH"] = ":".join(filter(None, (*copied, self._outer_variable)))
        if code.script:
            scope.module.__file__ = self.local(code.script.path)
            _remember_lines(code.script.path, code.script.text)
        if scope is not self._scope or code.patches != old.patches:
            while self._undo:
                _put(*self._undo.pop())
            self._scope, self._pending = scope, dict(code.patches)
        elif self._undo:
            scope.define(dict(code.of_patches))
        self.patch()

    def patch(self) -> None:
        """Patches what has been imported, once no module is half made."""
        while not self.depth and (name := next(filter(sys.modules.get, self._pending), None)):
            patches = self._pending.pop(name)
            try:
                self._patch_module(name, patches, dict(self._code.of_patches))
            except BaseException:  # or the next task would find it imported, and unpatched
                self._pending[name] = patches
                sys.modules.pop(name, None)
                raise

    def _patch_module(self, name: str, patches: list[Patch], of_main: Definitions) -> None:
        self._scope.define(of_main)
        for (*within, last), definition, in_place, is_computed in patches:
            if is_computed:
                # What cannot be loaded here is left as the module has made it.
                with contextlib.suppress(Exception):
                    self._settle(name, within, last, definition)
                continue
            holder = rebuild.find(name, ".".join(within))
            old, value = vars(holder).get(last, MISSING), self._scope.load(definition)
            if not self._may_stay(old, value):
                self._undo.append((holder, last, copy.copy(old) if in_place else old, in_place))
                _put(holder, last, value, in_place)

    def _settle(self, module: str, within: list[str], name: str, definition: Definition) -> None:
        """Only once for each value, so that what an initializer or a task does to it lasts."""
        holder = rebuild.find(module, ".".join(within))
        of_main = [self._code.of_patches.get(each) for each in definition.parts + definition.uses]
        version = holder, definition, of_main, of_main and self._scope
        if self._settled.get(key := (module, *within, name)) != version:
            self._settled[key] = version
            places = {self._mirror.top: "", os.getcwd(): self._code.directory}
            ours, theirs = vars(holder).get(name), self._scope.load(definition)
            if (value := computed.settle(ours, theirs, places)) is not ours:
                setattr(holder, name, value)

    def _may_stay(self, old: object, value: object) -> bool:
        """A path that a module has made from its __file__ is right only as it is here."""
        if isinstance(old, str | os.PathLike) and str(old) == self._mirror.top + str(value):
            return True
        with contextlib.suppress(Exception):
            return type(old) is type(value) and (old == value) is True
        return False

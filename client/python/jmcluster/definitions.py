"""Pickles the globals of __main__, each on its own, so that a runner can tell which have changed.

Where one holds another it refers to it, so they are still one object on the worker.
"""

from __future__ import annotations

import builtins
import concurrent.futures
import contextlib
import pickle
import sys
import threading
from collections.abc import Iterable
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from jmcluster import loaded, rebuild, scope
from jmcluster.errors import Error
from jmcluster.functions import CONSTANT, is_found_as
from jmcluster.graph import TaskId
from jmcluster.pickler import Pickler
from jmcluster.scope import Bundle, Definition, Definitions
from jmcluster.sharing import Handle

OPTIONAL_LIMIT = 16 << 20
SPARE_LIMIT = 1 << 18
OBJECTS_COMPARED = 10_000
HAS_NO_IDENTITY = {*CONSTANT, tuple, frozenset, BuiltinFunctionType}
LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}
# Each module has its own.
OF_THE_MODULE = {*vars(ModuleType("")), "__file__", "__builtins__", "__cached__"} - {"__doc__"}


class _Cycle(BaseException):
    """Some globals hold each other, so each has to carry the others itself."""


class _TooManyObjects(BaseException):
    pass


class _Output(list[bytes]):
    room: float

    def write(self, piece: Any) -> None:
        self.room -= memoryview(piece).nbytes
        if self.room < 0:
            raise pickle.PicklingError("it is too large")
        self.append(piece.raw() if isinstance(piece, pickle.PickleBuffer) else piece)


class _DefinitionPickler(Pickler):
    def __init__(self, file: _Output, collector: Collector, name: str, whole: set[int]) -> None:
        super().__init__(file)
        self.collector, self.name, self.whole = collector, name, whole
        self.parts: dict[str, None] = {}

    def can_name(self, top: str) -> bool:
        if top == self.name:
            return False
        can = self.collector.define_part(top)
        (self.parts if can else self.uses)[top] = None
        return can

    def goes_by_import(self, thing: object, name: str) -> bool:
        return id(thing) not in self.whole and super().goes_by_import(thing, name)

    def home_of(self, function: FunctionType) -> str | None:
        name = function.__globals__.get("__name__", "")
        module = sys.modules.get(name)
        if getattr(module, "__dict__", None) is not function.__globals__:
            return None
        if module is self.main:
            return "__main__"
        return str(name) if getattr(module, "__spec__", None) else None

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) in LOCKS:
            return LOCKS[type(thing)], ()
        if self.collector.limit and isinstance(thing, concurrent.futures.Future | TaskId | Handle):
            raise pickle.PicklingError("a task does not wait for what it may not need")
        return super().reducer_override(thing)


class _ComparingPickler(_DefinitionPickler):
    """Also finds data that is another global's. That is too slow for a large value."""

    compared = 0

    def persistent_id(self, thing: object) -> str | tuple[str, str] | None:
        self.compared += 1
        if self.compared > OBJECTS_COMPARED:
            raise _TooManyObjects
        if id(thing) in self.collector.of_modules:
            return self.collector.of_modules[id(thing)] if self.name else None
        name = self.collector.names.get(id(thing))
        return name if name and self.can_name(name) else None


def _is_known_by_name(value: object, main: ModuleType) -> bool:
    if not isinstance(value, type | FunctionType):
        return False
    home = sys.modules.get(value.__module__ or "", main)
    return is_found_as(value, home, value.__qualname__)


class Collector:
    """Pickles a global once, so it is for as long as none is expected to change. With a limit in
    bytes, it is for globals that may not be needed at all."""

    def __init__(self, limit: int = 0) -> None:
        self.limit = limit
        self._main = sys.modules["__main__"]
        self._globals = vars(self._main).copy()
        self.of_modules = loaded.shared_objects()
        self.names = {
            id(value): name
            for name, value in reversed(self._globals.items())
            if type(value) not in HAS_NO_IDENTITY
            and name not in OF_THE_MODULE
            and not _is_known_by_name(value, self._main)
        }
        self._made: Definitions = {}
        self._open: list[str] = []
        self._in_cycles: set[str] = set()
        self._finds_globals = False
        self._bundles: dict[tuple[str, ...], bytes] = {}

    def _pickle(self, kind: type[_DefinitionPickler], value: object, *how: Any) -> Definition:
        output = _Output()
        output.room = self.limit or float("inf")
        pickler = kind(output, self, *how)
        pickler.dump(value)
        self._finds_globals |= pickler.finds_globals
        return Definition(b"".join(output), tuple(pickler.parts), tuple(pickler.uses))

    def pickle(self, value: object, name: str = "", whole: Iterable[object] = ()) -> Definition:
        """What is in `whole` goes by value even if it could be imported."""
        kind: type[_DefinitionPickler] = _ComparingPickler
        ids = set(map(id, whole))
        while True:
            self._open.append(name)
            try:
                return self._pickle(kind, value, name, ids)
            except _TooManyObjects:
                kind = _DefinitionPickler
            except _Cycle:
                if len(self._open) > 1:
                    raise
            finally:
                self._open.pop()

    def _define(self, name: str) -> Definition:
        if name not in self._made:
            try:
                present = name in self._globals
                made = self.pickle(self._globals[name], name) if present else Definition()
            except Error:
                raise
            except Exception as error:
                made = Definition(error=f"{type(error).__name__}: {error}")
            self._made[name] = made
        return self._made[name]

    def define_part(self, name: str) -> bool:
        """False if what holds that global has to carry it."""
        if name in self._in_cycles:
            return False
        if name in self._open:
            self._in_cycles.update(self._open[self._open.index(name) :])
            raise _Cycle
        return bool(self._define(name).pickled)

    def collect(self, names: Iterable[str]) -> Definitions:
        found: Definitions = {}
        pending = list(names)
        while pending:
            name = pending.pop()
            is_builtin = name not in self._globals and name in vars(builtins)
            if name not in found and name not in OF_THE_MODULE and not is_builtin:
                found[name] = definition = self._define(name)
                pending += definition.parts + definition.uses
        return found

    def collect_possible(self, names: Iterable[str]) -> Definitions:
        found: Definitions = {}
        for name in names:
            with contextlib.suppress(Error):
                needed = self.collect([name])
                if not any(each.error for each in needed.values()):
                    found |= needed
        return found

    def bundle(self, names: tuple[str, ...], finds_globals: bool) -> bytes:
        if finds_globals or names not in self._bundles:
            needed, optional = self.collect(names), {}
            if finds_globals or self._finds_globals:
                others = [name for name in self._globals if name not in needed]
                optional = Collector(OPTIONAL_LIMIT).collect_possible(others)
            self._bundles[names] = pickle.dumps(Bundle(rebuild.program(), needed, optional))
        return self._bundles[names]


def bundle_for(pickler: Pickler, collectors: list[Collector] | None) -> bytes:
    """Empty if the pickle needs none. `collectors` keeps one from call to call."""
    if not pickler.uses and not pickler.finds_globals:
        return b""
    if scope.adopted:
        known = scope.closure(pickler.uses, scope.adopted.definitions)
        return pickle.dumps(Bundle(scope.adopted.program, known, {}))
    collectors = [] if collectors is None else collectors
    if not collectors:
        collectors.append(Collector())
    return collectors[0].bundle(tuple(pickler.uses), pickler.finds_globals)


def spare(names: Iterable[str]) -> Definitions:
    return Collector(SPARE_LIMIT).collect_possible(names)

"""Where another process's __main__ is put together.

A pickle only names what __main__ defines. Beside it goes a bundle, which has the definition of each
global that it needs. A runner keeps them in its own __main__, and anyone else in a module apart.
"""

from __future__ import annotations

import builtins
import io
import pickle
import sys
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import is_
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from jmcluster import rebuild

MISSING = object()
BUNDLES_REMEMBERED = 8


class Definition(NamedTuple):
    pickled: bytes = b""  # empty where there is no such global, or it could not be pickled
    parts: tuple[str, ...] = ()  # the globals that the pickle holds
    uses: tuple[str, ...] = ()  # those that its code names
    error: str = ""


Definitions = dict[str, Definition]


class Installed(NamedTuple):
    definition: Definition
    value: Any
    parts: list[Any]


class Bundle(NamedTuple):
    program: str
    needed: Definitions
    optional: Definitions  # for code that finds globals by computed names


def closure(names: Iterable[str], known: Mapping[str, Definition]) -> Definitions:
    found: Definitions = {}
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in found and name in known:
            found[name] = known[name]
            pending += known[name].parts + known[name].uses
    return found


def _contents(value: object) -> list[object]:
    """Enough to notice most changes in place."""
    inner = getattr(value, "__dict__", value)
    if isinstance(inner, Mapping):
        return [value, *inner, *inner.values()]
    return [value, *inner] if isinstance(inner, list | set) else [value]


def same(one: Sequence[object], other: Sequence[object]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))


class _Unpickler(pickle.Unpickler):
    installed: dict[str, Installed]

    def persistent_load(self, name: str | tuple[str, str]) -> Any:
        return self.installed[name].value if isinstance(name, str) else rebuild.find(*name)


class Scope:
    """A global is set again only when its definition has changed, so what tasks do to it lasts."""

    def __init__(self) -> None:
        self.module = ModuleType("__main__")
        self.program = ""
        self.definitions: Definitions = {}
        self._installed: dict[str, Installed] = {}
        self._spare: Definitions = {}
        self._pinned: set[str] = set()
        self._in_force: dict[bytes, Definitions] = {}
        self.of_call: Container[str] = ()
        self.renewed: Callable[[Definitions], Definitions] | None = None  # see renewal.py
        self._lock = threading.RLock()
        vars(self.module).update(__builtins__=builtins, __getattr__=self._from_spare)

    def load(self, definition: Definition) -> Any:
        unpickler = _Unpickler(io.BytesIO(definition.pickled))
        unpickler.installed = self._installed
        outer = rebuild.main_in_use.set(self.module)
        try:
            return unpickler.load()
        finally:
            rebuild.main_in_use.reset(outer)

    def _define(self, name: str, definitions: Definitions, done: set[str]) -> None:
        if name in done:
            return
        definition, old = definitions[name], self._installed.get(name)
        for part in definition.parts:
            self._define(part, definitions, done)
        parts = [self._installed[part].value for part in definition.parts]
        if not (old and old.definition == definition and same(old.parts, parts)):
            value = self.load(definition) if definition.pickled else MISSING
            self.definitions[name] = definition
            self._installed[name] = Installed(definition, value, parts)
            self._in_force.clear()
            names = vars(self.module)
            # If it is there and never came from home, code that ran here has set it.
            if name not in self._pinned and (old or name not in names):
                names[name] = value
                if value is MISSING:
                    del names[name]
        done.add(name)

    def define(self, definitions: Definitions, kept: Container[str] = ()) -> None:
        with self._lock:
            definitions = self.renewed(definitions) if self.renewed else definitions
            done = {name for name in self._installed if name in kept}
            for name in definitions:
                self._define(name, definitions, done)

    def _unpack(self, bundle: Bundle, kept: Container[str] = ()) -> None:
        self.program = self.program or bundle.program
        self.define(bundle.needed, kept)
        everything = bundle.optional | bundle.needed
        for name in bundle.optional:
            try:
                self.define(closure([name], everything), bundle.needed)
            except Exception:  # such as a package that only the client has, and no task needs
                continue

    def begin_job(self, bundle: bytes) -> None:
        """A global that could not be sent is no fault yet, since the initializer may set it."""
        self.of_call = ()
        if bundle:
            self._unpack(pickle.loads(bundle))

    def _put_in_force(self, bundle: bytes) -> Definitions:
        unpacked: Bundle = pickle.loads(bundle)
        self._unpack(unpacked)
        for name, definition in unpacked.needed.items():
            if definition.error and name not in self._pinned:
                raise pickle.PicklingError(
                    f"the global '{name}' cannot be sent to a worker, so make it in an "
                    f"initializer: {definition.error}"
                )
        if len(self._in_force) >= BUNDLES_REMEMBERED:
            self._in_force.clear()
        self._in_force[bundle] = unpacked.needed
        return unpacked.needed

    def begin_call(self, bundle: bytes, also: bytes = b"") -> None:
        """Gives the globals the values that they had when the call was submitted."""
        if bundle:
            self.of_call = needed = self._in_force.get(bundle) or self._put_in_force(bundle)
            if also:
                self.of_call = needed | (self._in_force.get(also) or self._put_in_force(also))

    def receive(self, bundle: Bundle) -> None:
        """For a value that a call is given later, which must not undo the call's own globals."""
        self._unpack(bundle, self.of_call)

    def offer(self, spare: Definitions) -> None:
        """Definitions that no code names, such as that of a class in a file of pickles."""
        taken = [name for name in spare if name in self._installed and name in self._spare]
        changed = [name for name in taken if spare[name] != self._spare[name]]
        self._spare = spare
        self.define(closure(changed, spare))

    def _from_spare(self, name: str) -> Any:
        if name in self._spare:
            self.define(closure([name], self._spare), self.of_call)
        if name not in vars(self.module):
            raise AttributeError(f"module '__main__' has no attribute '{name}'")
        return vars(self.module)[name]

    def contents(self) -> dict[str, list[object]]:
        return {name: _contents(value) for name, value in vars(self.module).items()}

    def pin_changes(self, before: dict[str, list[object]]) -> None:
        """What has been set since contents() gave that will never be set from home."""
        now = self.contents()
        self._pinned |= {name for name in now if not same(now[name], before.get(name, []))}

    def has_from_home(self, name: str) -> bool:
        installed = self._installed.get(name)
        return installed is not None and installed.value is vars(self.module).get(name)


# That of __main__, in a runner or a process that its task has started.
adopted: Scope | None = None


def adopt_new() -> Scope:
    global adopted
    rebuild.forget_copies()
    adopted = Scope()
    sys.modules["__main__"] = sys.modules["__mp_main__"] = adopted.module
    return adopted


def _shape(thing: object) -> object:
    if isinstance(thing, FunctionType):
        code = thing.__code__
        constants = [each for each in code.co_consts if not isinstance(each, type(code))]
        return code.co_code, code.co_names, code.co_varnames, constants
    if isinstance(thing, type):
        members = ((name, each) for name, each in vars(thing).items() if name[:1] != "_")
        methods = {name: each for name, each in vars(thing).items() if type(each) is FunctionType}
        return {name for name, _ in members}, {name: _shape(each) for name, each in methods.items()}
    return object()


@lru_cache(BUNDLES_REMEMBERED)
def _scope_apart(_program: str) -> Scope:
    return Scope()


def _is_ours(thing: object, other: object) -> bool:
    return getattr(thing, "__module__", None) == "__main__" and _shape(thing) == _shape(other)


def module_for(pickled: bytes) -> ModuleType | None:
    """What stands for __main__ in the pickle that this bundle came with; None for our own."""
    bundle: Bundle = pickle.loads(pickled)
    if adopted and bundle.program == adopted.program:
        adopted.receive(bundle)
        return None
    own, is_from_here = vars(sys.modules["__main__"]), bundle.program == rebuild.program()
    if is_from_here and all(name in own for name, each in bundle.needed.items() if each.pickled):
        return None
    scope = _scope_apart(bundle.program)
    scope.receive(bundle)
    # Such as the same script, run again to read its results.
    view, theirs = ModuleType("__main__"), vars(scope.module)
    vars(view).update(theirs)
    for name in bundle.needed.keys() & own.keys() & theirs.keys():
        if is_from_here or _is_ours(own[name], theirs[name]):
            vars(view)[name] = own[name]
    return view

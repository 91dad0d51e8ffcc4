"""Finds where the user's own modules, as they are in memory, differ from their source.

That comes of a monkeypatch, a setting that the program has changed, or a file that was edited after
its import. The source does not tell what a computed variable was at first, so it goes along for the
runner to compare. One that is large or describes the machine needs a sign that it has been set.
"""

from __future__ import annotations

import abc
import ast
import contextlib
import gc
import importlib.util
import pickle
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

from jmcluster import _jm, rebuild, source
from jmcluster.functions import CONSTANT
from jmcluster.importer import Patch
from jmcluster.loaded import Own, globals_of
from jmcluster.results import log
from jmcluster.scope import MISSING, Definitions, same
from jmcluster.source import Body, Imported, Literal, Outline, Plain

WATCHED_ITEMS = 1000
COMPUTED_LIMIT = 4 << 20
INNER = ("__wrapped__", "__func__", "fget", "fset", "func")

# A module's spec, which a reload replaces, and its globals when they were first seen.
_first_seen: weakref.WeakKeyDictionary[ModuleType, tuple[object, dict[str, Any]]]
_first_seen = weakref.WeakKeyDictionary()


class Change(NamedTuple):
    module: str
    path: tuple[str, ...]
    value: object
    in_place: bool = False
    is_certain: bool = False  # unlike a connection, say, that the module has opened for itself
    is_computed: bool = False  # and so perhaps no change at all


class _Reference(NamedTuple):
    module: str
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild.find, tuple(self)


def _layers(thing: object, depth: int = 0) -> Iterator[object]:
    """It, and what it wraps."""
    yield thing
    inner: list[object] = []
    if isinstance(thing, classmethod | staticmethod | property):
        inner = [getattr(thing, name, None) for name in INNER]
    elif callable(thing) and not isinstance(thing, type):
        with contextlib.suppress(AttributeError):
            inner = [object.__getattribute__(thing, "__dict__").get(name) for name in INNER]
    for cell in thing.__closure__ or () if type(thing) is FunctionType else ():
        with contextlib.suppress(ValueError):
            inner.append(cell.cell_contents)
    for each in inner if depth < 4 else ():
        if callable(each) and not isinstance(each, type):
            yield from _layers(each, depth + 1)


def _is_equal(value: Any, literal: Any) -> bool:
    if type(value) is not type(literal):
        return False
    if isinstance(value, dict):
        return _is_equal(list(value.items()), list(literal.items()))
    if isinstance(value, list | tuple):
        return len(value) == len(literal) and all(map(_is_equal, value, literal))
    return bool(value == literal)


def _assigned_by(texts: Iterable[str | bytes]) -> tuple[set[tuple[int, str]], set[int]]:
    """Attributes of modules and classes, as (id, name), and the ids of objects stored into."""
    attributes, objects = set(), set()
    main = vars(sys.modules["__main__"])
    for first, *path in (path for text in texts for path in source.stores(text)):
        holder, slot = main.get(first), None
        while path and isinstance(holder, ModuleType | type):
            slot = id(holder), path[0]
            holder = vars(holder).get(path.pop(0))
        if slot:
            attributes.add(slot)
        if not callable(holder) and type(holder) not in CONSTANT:
            objects.add(id(holder))
    return attributes, objects


class _Comparison:
    """Of one module with its source."""

    def __init__(self, own: Own, outline: Outline, patches: Patches) -> None:
        self.own, self.outline, self.patches = own, outline, patches
        self.names = globals_of(own.module)
        first = _first_seen.get(own.module)
        if not first or first[0] is not self.names.get("__spec__"):
            first = _first_seen[own.module] = self.names.get("__spec__"), self.names.copy()
        self.first = first[1]

    def _module(self, name: str) -> str:
        try:
            return importlib.util.resolve_name(name, self.names.get("__package__"))
        except ImportError:
            return ""

    def _has_other_code(self, value: object) -> bool:
        for each in _layers(value):
            if type(each) is FunctionType:
                self.patches.watched.append(each)
                code = each.__code__
                if each.__globals__ is vars(sys.modules["__main__"]) or (
                    code.co_filename == self.names["__file__"] and code not in self.outline.codes
                ):
                    return True
        kind = value if isinstance(value, type) else type(value)
        return kind.__module__ == "__main__"

    def _is_as_defined(self, name: str, value: Any, told: Plain) -> bool:
        function = value.__func__ if isinstance(value, classmethod | staticmethod) else value
        if type(function) is not FunctionType or function.__code__ not in self.outline.codes:
            return False
        defaults = function.__defaults__ or ()
        return (
            function.__code__.co_name == name
            and len(defaults) == len(told.defaults)
            and all(
                _is_equal(default, node.value)
                for default, node in zip(defaults, told.defaults, strict=True)
                if isinstance(node, ast.Constant)
            )
        )

    def _is_as_imported(self, name: str, value: object, told: Imported) -> bool:
        if not told.name:
            return isinstance(value, ModuleType)
        module = self._module(told.module)
        if globals_of(sys.modules.get(module)).get(told.name, value) is not value:
            return isinstance(value, ModuleType)
        self.patches.imports.append((self.own.name, name, _Reference(module, told.name)))
        return True

    def _is_added(self, path: tuple[str, ...], value: object) -> bool:
        """For a name that the source does not bind."""
        name = path[-1]
        if name[:2] == "__" or name == "_abc_impl" or name in self.outline.attributes_set:
            return False
        if isinstance(value, ModuleType | MemberDescriptorType | GetSetDescriptorType):
            return False
        for star in self.outline.stars if len(path) == 1 else ():
            if name in globals_of(sys.modules.get(self._module(star))):
                return not self._is_as_imported(name, value, Imported(star, name))
        return not self.outline.sets_any_name

    def _differs(self, path: tuple[str, ...], value: object, body: Body, is_plain: bool) -> bool:
        """A class is not plain if a decorator or metaclass may have changed what its body made."""
        name = path[-1]
        if name not in body.names:
            return is_plain and self._is_added(path, value)
        told = None if name in self.outline.attributes_set else body.names[name]
        if isinstance(told, Literal):
            self.patches.watch(value)
            comparable = is_plain or type(value) is type(told.value)
            return comparable and not _is_equal(value, told.value)
        if isinstance(told, Plain):
            return is_plain and not self._is_as_defined(name, value, told)
        if isinstance(told, Imported) and len(path) == 1:
            return not self._is_as_imported(name, value, told)
        if isinstance(told, Body):
            return not told.is_decorated
        is_rebound = name in self.outline.set_later or self.first.get(name, value) is not value
        return len(path) == 1 and is_rebound

    def changes(self, holder: Any, body: Body, within: tuple[str, ...] = ()) -> Iterator[Change]:
        names: Mapping[str, Any] = vars(holder) if within else self.names
        is_plain = not within or (not body.is_decorated and type(holder) in (type, abc.ABCMeta))
        is_plain &= not (within and issubclass(holder, tuple))  # as NamedTuple makes them
        # A class shows its dictionary only through a proxy.
        self.patches.watched += [names] if type(names) is dict else gc.get_referents(names)
        for name, value in list(names.items()):
            path, told = (*within, name), body.names.get(name)
            is_class = isinstance(value, type) and value.__qualname__ == ".".join(path)
            if isinstance(told, Body) and is_class and value.__module__ == self.names["__name__"]:
                yield from self.changes(value, told, path)
                continue
            is_certain = self._has_other_code(value) or (id(holder), name) in self.patches.assigned
            is_certain |= id(value) in self.patches.stored_into and not isinstance(told, Imported)
            if self._differs(path, value, body, is_plain) or is_certain:
                in_place = isinstance(told, Literal)
                yield Change(self.own.name, path, value, in_place, is_certain or callable(value))
            elif not told and name in self.outline.portable and _is_data(value):
                self.patches.watch(value)
                yield Change(self.own.name, path, value, is_computed=True)


def _is_data(value: object) -> bool:
    """Not code, nor a marker that is only good for its identity."""
    kind = type(value)
    is_code = issubclass(kind, type | FunctionType | ModuleType) or hasattr(kind, "__get__")
    return not is_code and kind is not object and kind.__module__ not in ("typing", "logging")


@cache
def _warn_once(text: str) -> None:
    log.warning("%s; tasks get the value that its module gives it", text)


class Patches:
    def __init__(self, modules: Iterable[tuple[Own, bytes]], scripts: list[str | bytes]) -> None:
        self.watched: list[object] = []
        self.imports: list[tuple[str, str, _Reference]] = []
        self.by_module: dict[str, list[Patch]] = {}
        self.of_main: Definitions = {}
        changes: list[Change] = []
        modules = list(modules)
        self.assigned, self.stored_into = _assigned_by(scripts if modules else ())
        for own, text in modules:
            # Another loader, such as pytest's, makes other code of the same source.
            is_usual = type(globals_of(own.module).get("__loader__")) is SourceFileLoader
            if is_usual and (outline := source.outline(text)):
                changes += _Comparison(own, outline, self).changes(own.module, outline.body)
        if changes:
            self._pickle(self._with_imports(changes))
        self.watched = list({id(each): each for each in self.watched}.values())
        self._held, self._seen = _jm.contents(self.watched, FunctionType)
        self._seen_of_main = self._now_of_main()

    def _with_imports(self, changes: list[Change]) -> list[Change]:
        """A name that one module has imported from another stays the same object."""
        changed = {(each.module, *each.path): each for each in changes}
        for module, name, reference in self.imports:
            if reference in changed:
                changed[module, name] = Change(module, (name,), reference)
        return list(changed.values())

    def _pickle(self, changes: list[Change]) -> None:
        from jmcluster.definitions import Collector

        collector, limited = Collector(), Collector(COMPUTED_LIMIT)
        # The worker would find its own, unpatched, under these names.
        places = {(each.module, ".".join(each.path)) for each in changes if not each.is_computed}
        layers = (layer for each in changes for layer in _layers(each.value))
        whole = [layer for layer in layers if callable(layer) and _place(layer) in places]
        for module, path, value, in_place, is_certain, is_computed in changes:
            if is_computed:
                with contextlib.suppress(Exception):
                    definition = limited.pickle(value)
                    needed = limited.collect(definition.parts + definition.uses)
                    if not any(each.error for each in needed.values()):
                        patch = Patch(path, definition, in_place, is_computed)
                        self.by_module.setdefault(module, []).append(patch)
                        self.of_main = needed | self.of_main
                continue
            try:
                definition = collector.pickle(value, whole=whole)
            except Exception as error:
                text = f"{module}.{'.'.join(path)} has been changed, and cannot be sent: {error}"
                if is_certain:
                    raise pickle.PicklingError(text) from error
                _warn_once(text)
                continue
            self.by_module.setdefault(module, []).append(Patch(path, definition, in_place))
            self.of_main |= collector.collect(definition.parts + definition.uses)

    def watch(self, value: Any, depth: int = 0) -> None:
        if type(value) not in CONSTANT and not callable(value) and _is_data(value):
            with contextlib.suppress(AttributeError):
                value = object.__getattribute__(value, "__dict__")
        if type(value) in (dict, list, set) and len(value) <= WATCHED_ITEMS and depth < 4:
            self.watched.append(value)
            for each in list(value.values() if type(value) is dict else value):
                self.watch(each, depth + 1)

    def _now_of_main(self) -> list[object]:
        return [vars(sys.modules["__main__"]).get(name, MISSING) for name in self.of_main]

    def are_current(self) -> bool:
        return _jm.has_contents(self.watched, self._held, self._seen) and (
            not self.of_main or same(self._now_of_main(), self._seen_of_main)
        )


def _place(thing: object) -> tuple[object, object]:
    return getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)

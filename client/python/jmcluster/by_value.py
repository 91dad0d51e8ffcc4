"""How to pickle functions and classes that a worker cannot import, and what they often hold."""

import abc
import dataclasses
import enum
import functools
import marshal
import sys
import typing
from collections.abc import Callable, Iterable, Iterator
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from jmcluster import rebuild
from jmcluster.functions import attribute_names, global_names

Reduced = tuple[Any, ...]

FUNCTION_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__"),
    *("__defaults__", "__kwdefaults__", "__dict__"),
)
# What a class needs when it is made, and what it then makes for itself.
IN_BODY = ("__slots__", "__orig_bases__")
NOT_STATE = {*IN_BODY, "_abc_impl", "__slotnames__"}
SAME_EVERY_TIME = 2  # later versions of marshal depend on reference counts
READS_ARGUMENTS = {"argv", "parse_args", "parse_known_args"}
DISPATCHER = typing.cast(FunctionType, functools.singledispatch(abs)).__code__

# Objects of which each process has its own, by their type's name: their module and names.
SINGLETONS = {
    "Random": ("random", ["_inst"]),
    "RandomState": ("numpy.random.mtrand", ["_rand"]),
    "_FIELD_BASE": ("dataclasses", ["_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR"]),
    type(dataclasses.MISSING).__name__: ("dataclasses", ["MISSING"]),
    "_HAS_DEFAULT_FACTORY_CLASS": ("dataclasses", ["_HAS_DEFAULT_FACTORY"]),
}


def _submodules(values: Iterable[object], names: tuple[str, ...]) -> Iterator[str]:
    """Those that code reaches as attributes, which an import elsewhere has put there."""
    for package in values:
        if type(package) is ModuleType and "__path__" in vars(package):
            for name in names:
                if module := sys.modules.get(whole := f"{package.__name__}.{name}"):
                    yield whole
                    yield from _submodules([module], names)


def _contents(cell: CellType) -> dict[str, Any]:
    try:
        return {"cell_contents": cell.cell_contents}
    except ValueError:
        return {}


def function(thing: FunctionType, module: str) -> Reduced:
    """Its globals will be those of that module."""
    code, cells = thing.__code__, thing.__closure__
    if code is DISPATCHER:
        registry = dict(vars(thing)["registry"])
        plain = registry.pop(object)
        return functools.singledispatch, (plain,), registry, None, None, rebuild.fill_dispatcher
    values = [thing.__globals__.get(name) for name in global_names(code)]
    values += [value for cell in cells or () for value in _contents(cell).values()]
    submodules = list(_submodules(values, attribute_names(code)))
    made: Reduced = (marshal.dumps(code, SAME_EVERY_TIME), module, cells, submodules)
    if not READS_ARGUMENTS.isdisjoint(attribute_names(code)):
        made += (tuple(sys.argv),)  # so that they count as an input of its calls, for `reuse`
    state = {name: getattr(thing, name) for name in FUNCTION_ATTRIBUTES}
    return rebuild.function, made, state, None, None, rebuild.fill


def _is_made_with(cls: type, value: object) -> bool:
    return isinstance(value, MemberDescriptorType | GetSetDescriptorType) and (
        value.__objclass__ is cls
    )


def _enum_parts(cls: Any, body: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """Moves the members to the body, and gives the attributes of each."""
    members, kind = cls.__members__, cls._member_type_
    for name, value in list(state.items()):
        is_internal = name[0] == name[-1] == "_" and name[:2] != "__"
        if name in members or name == "__new__" or (is_internal and type(value) is not classmethod):
            del state[name]
    if hasattr(cls, "_boundary_"):
        state["_boundary_"] = cls._boundary_
    new = getattr(cls, "_new_member_", None) or getattr(cls, "__new_member__", None)  # 3.10
    if isinstance(new, FunctionType) and new.__module__ != "enum":
        body["__new__"] = rebuild.new_member
        for name, member in members.items():
            plain = None if kind is object else kind.__getnewargs__(member)[0]
            body[name] = member._value_, plain
    else:
        body |= {name: member._value_ for name, member in members.items()}
    return {
        name: {key: value for key, value in vars(member).items() if key[-1] != "_"}
        for name, member in members.items()
    }


def whole_class(cls: type) -> Reduced:
    own = vars(cls)
    body = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    body |= {name: own[name] for name in IN_BODY if name in own}
    state = {
        name: value
        for name, value in own.items()
        if name not in NOT_STATE and not _is_made_with(cls, value)
    }
    members = _enum_parts(cls, body, state) if issubclass(cls, enum.Enum) else {}
    registered = abc._get_dump(cls)[0] if "_abc_impl" in own else ()  # type: ignore[attr-defined]
    virtual = [subclass for reference in registered if (subclass := reference())]
    bases = () if typing.is_typeddict(cls) else cls.__bases__
    made = (rebuild.key_of(cls), type(cls), cls.__name__, bases, body)
    return rebuild.empty_class, made, (state, virtual, members), None, None, rebuild.fill_class


def _cell(cell: CellType) -> Reduced:
    return rebuild.cell, (), _contents(cell), None, None, rebuild.fill


def _cached_property(thing: Any) -> Reduced:
    return functools.cached_property, (thing.func,), {"attrname": thing.attrname}


def _singledispatchmethod(thing: Any) -> Reduced:
    return functools.singledispatchmethod, (thing.func,), {"dispatcher": thing.dispatcher}


def cached_function(thing: Any) -> Reduced:
    return rebuild.cached, (thing.__wrapped__, thing.cache_parameters())


CACHED_FUNCTION = type(functools.cache(abs))
BY_TYPE: dict[type, Callable[[Any], Reduced]] = {
    CellType: _cell,
    functools.cached_property: _cached_property,
    functools.singledispatchmethod: _singledispatchmethod,
}


def singleton(thing: object) -> Reduced | None:
    module, names = SINGLETONS[type(thing).__name__]
    for name in names:
        if getattr(sys.modules.get(module), name, None) is thing:
            return rebuild.find, (module, name)
    return None

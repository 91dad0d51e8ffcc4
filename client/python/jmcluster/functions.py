"""What a function refers to, and whether any of that can change.

One that cannot is pickled once in the client, and loaded once in a runner.
"""

import dis
import os
import sys
from collections.abc import Iterator
from functools import lru_cache, reduce
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from jmcluster import codec
from jmcluster.scope import MISSING, same

CONSTANT = {type(None), bool, int, float, complex, str, bytes, range, ModuleType}
REMEMBERED = 256


class Frozen(NamedTuple):
    parts: list[object]
    pickled: bytes
    marks: int


_frozen: dict[CodeType, Frozen] = {}


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


@lru_cache(16 * REMEMBERED)
def names_in(code: CodeType, *operations: str) -> tuple[str, ...]:
    steps = (step for each in codes(code) for step in dis.get_instructions(each))
    return tuple({step.argval: None for step in steps if step.opname in operations})


def global_names(code: CodeType) -> tuple[str, ...]:
    return names_in(code, "LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")


def attribute_names(code: CodeType) -> tuple[str, ...]:
    return names_in(code, "LOAD_ATTR", "LOAD_METHOD")


@lru_cache(REMEMBERED)
def finds_globals(code: CodeType) -> bool:
    """Whether it may use globals that it does not name."""
    names = global_names(code)
    return (
        not {"globals", "eval", "exec"}.isdisjoint(names)
        or ("sys" in names and "modules" in attribute_names(code))
        or "__main__" in names_in(code, "IMPORT_NAME")
    )


def imported_by(function: object) -> tuple[str, ...]:
    """The modules that import statements inside it name."""
    code = getattr(function, "__code__", None)
    return names_in(code, "IMPORT_NAME") if isinstance(code, CodeType) else ()


def is_found_as(thing: object, module: object, name: str) -> bool:
    try:
        return "<" not in name and reduce(getattr, name.split("."), module) is thing
    except AttributeError:
        return False


def is_importable(thing: object, name: str) -> bool:
    module = sys.modules.get(getattr(thing, "__module__", None) or "__main__")
    return module is not sys.modules["__main__"] and is_found_as(thing, module, name)


def _held(function: FunctionType) -> list[object] | None:
    """Its defaults and closure. None if it holds more than that."""
    if function.__dict__:
        return None
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    try:
        return values + [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        return None


def _gather(function: FunctionType, parts: list[object], within: tuple[object, ...]) -> bool:
    """Lists all that its pickle holds. False if any of that could change in place."""
    code, scope, values = function.__code__, function.__globals__, _held(function)
    if values is None:
        return False
    parts += function.__name__, code, scope.get(function.__name__) is function
    if names := global_names(code):
        if finds_globals(code):
            return False
        values += [scope.get(name, MISSING) for name in names]
    parts += values
    return not values or all(_is_fixed(each, parts, (*within, function)) for each in values)


def _is_fixed(value: Any, parts: list[object], within: tuple[object, ...]) -> bool:
    kind = type(value)
    if kind in CONSTANT or value is MISSING:
        return value is not sys.modules["__main__"]
    if kind is FunctionType:
        return (
            is_importable(value, value.__qualname__)
            or value in within
            or _gather(value, parts, within)
        )
    if kind is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType)
    return isinstance(value, type) and is_importable(value, value.__qualname__)


def freeze(function: object) -> Frozen | None:
    """None for one that is quick to pickle anyway, or that has to be pickled each time."""
    if type(function) is not FunctionType or is_importable(function, function.__qualname__):
        return None
    parts: list[object] = []
    if not _gather(function, parts, ()):
        return None
    known = _frozen.get(function.__code__)
    if known and same(known.parts, parts):
        return known
    if len(_frozen) >= REMEMBERED:
        _frozen.clear()
    pickled = codec.joined(codec.encode(function))
    marks = codec.count_marks([pickled]) if len(pickled) < codec.SHARED_FROM else 0  # sharing.py
    _frozen[function.__code__] = known = Frozen(parts, pickled, marks)
    return known


def can_be_shared(thing: Any, within: tuple[object, ...] = ()) -> bool:
    """In a runner: whether no call could tell this from a copy of its own."""
    kind, name = type(thing), getattr(thing, "__qualname__", None)
    if kind in CONSTANT or any(thing is each for each in within):
        return True
    if kind is tuple:
        return all(can_be_shared(each, within) for each in thing)
    home = sys.modules.get(getattr(thing, "__module__", None) or "")
    if isinstance(name, str) and is_found_as(thing, home, name):
        return True
    if kind is not FunctionType or (held := _held(thing)) is None:
        return False
    code = thing.__code__
    if not set(code.co_freevars).isdisjoint(names_in(code, "STORE_DEREF", "DELETE_DEREF")):
        return False
    if thing.__globals__ is not vars(sys.modules["__main__"]):  # they are its own
        if names_in(code, "STORE_GLOBAL", "DELETE_GLOBAL"):
            return False
        held += [thing.__globals__.get(each) for each in global_names(code)]
    return all(can_be_shared(each, (*within, thing)) for each in held)


os.register_at_fork(after_in_child=_frozen.clear)  # their pickles name this process

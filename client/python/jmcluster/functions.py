"""Pickles a function once, for as long as nothing that it refers to can have changed."""

import dis
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from jmcluster import codec

CONSTANT = {type(None), bool, int, float, complex, str, bytes, range, ModuleType}
REMEMBERED = 256
MISSING = object()


class Frozen(NamedTuple):
    parts: list[object]
    pickled: bytes
    mains: int


_frozen: dict[CodeType, Frozen] = {}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@lru_cache(REMEMBERED)
def _names(code: CodeType, *operations: str) -> tuple[str, ...]:
    steps = (step for each in _codes(code) for step in dis.get_instructions(each))
    return tuple({step.argval: None for step in steps if step.opname in operations})


def imported_by(function: object) -> tuple[str, ...]:
    """The modules that import statements inside it name."""
    code = getattr(function, "__code__", None)
    return _names(code, "IMPORT_NAME") if isinstance(code, CodeType) else ()


def _goes_by_name(thing: Any) -> bool:
    return thing.__module__ not in ("__main__", None) and "<" not in thing.__qualname__


def _gather(function: FunctionType, parts: list[object], within: tuple[object, ...]) -> bool:
    """Lists all that its pickle holds. False if any of that could change in place."""
    if function.__kwdefaults__ or function.__dict__:
        return False
    code, scope = function.__code__, function.__globals__
    names = _names(code, "LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")
    values = [scope.get(name, MISSING) for name in names] if names else []
    values += function.__defaults__ or ()
    if function.__closure__:
        try:
            values += [cell.cell_contents for cell in function.__closure__]
        except ValueError:
            return False
    parts.append(code)
    parts += values
    return not values or all(_is_fixed(each, parts, (*within, function)) for each in values)


def _is_fixed(value: Any, parts: list[object], within: tuple[object, ...]) -> bool:
    kind = type(value)
    if kind in CONSTANT or value is MISSING:
        return True
    if kind is FunctionType:
        return _goes_by_name(value) or value in within or _gather(value, parts, within)
    if kind is BuiltinFunctionType:
        return isinstance(value.__self__, ModuleType)
    return isinstance(value, type) and _goes_by_name(value)


def freeze(function: Callable[..., Any]) -> Frozen | None:
    """None for one that is quick to pickle anyway, or that has to be pickled each time."""
    if type(function) is not FunctionType or _goes_by_name(function):
        return None
    parts: list[object] = []
    if not _gather(function, parts, ()):
        return None
    known = _frozen.get(function.__code__)
    if known and len(known.parts) == len(parts) and all(map(is_, known.parts, parts)):
        return known
    if len(_frozen) >= REMEMBERED:
        _frozen.clear()
    pickled = codec.joined(codec.encode(function))
    _frozen[function.__code__] = known = Frozen(parts, pickled, pickled.count(codec.MAIN))
    return known

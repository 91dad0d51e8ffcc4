"""Makes functions and classes that came by value. Pickles name what is here, so the names stay."""

import enum
import functools
import importlib
import itertools
import marshal
import os
import secrets
import sys
import types
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# While a pickle loads: the module that stands for its sender's __main__, if not our own.
main_in_use: ContextVar[types.ModuleType | None] = ContextVar("main_in_use", default=None)
# In the runner of a job that has been refreshed: gives a function's code as it is now.
renewed: Callable[[types.CodeType], types.CodeType] | None = None

_classes: weakref.WeakValueDictionary[str, type] = weakref.WeakValueDictionary()
_keys: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()
_copies: weakref.WeakSet[type] = weakref.WeakSet()
_serials = itertools.count()


@functools.cache
def program() -> str:
    """Names this process among all others."""
    return secrets.token_hex(8)


os.register_at_fork(after_in_child=program.cache_clear)


def find(module: str, path: str = "") -> Any:
    if module == "__main__":
        found: Any = main_in_use.get() or sys.modules[module]
    else:
        found = importlib.import_module(module)
    return functools.reduce(getattr, path.split("."), found) if path else found


def function(
    code: bytes, module: str, cells: Any, submodules: list[str], _argv: object = ()
) -> types.FunctionType:
    for name in submodules:
        importlib.import_module(name)
    loaded = marshal.loads(code)
    newest = renewed(loaded) if renewed else loaded
    return types.FunctionType(newest, vars(find(module)), None, None, cells)


def made(statement: bytes, name: str) -> object:
    """What a statement of the script gives that global."""
    names: dict[str, object] = {}
    exec(marshal.loads(statement), vars(find("__main__")), names)
    return names[name]


def cell() -> types.CellType:
    return types.CellType()


def fill(thing: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(thing, name, value)


def cached(wrapped: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(wrapped)


def fill_dispatcher(dispatcher: Any, registry: dict[type, Any]) -> None:
    for kind, implementation in registry.items():
        dispatcher.register(kind, implementation)


def key_of(cls: type) -> str:
    """The same for a class and its copies, so that an instance comes home to its own class."""
    key = _keys.setdefault(cls, f"{program()}-{next(_serials)}")
    _classes[key] = cls
    return key


def forget_copies() -> None:
    for cls in list(_copies):
        _classes.pop(_keys[cls], None)


def _new_class(meta: Any, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
    """The hooks of classes that came by value have run at home, and their effects come along."""
    ancestors = {each for base in bases for each in base.__mro__ if each in _copies}
    hooks = {each: hook for each in ancestors if (hook := vars(each).get("__init_subclass__"))}
    maker: Any = next(each for each in meta.__mro__ if each not in _copies)
    namespace = maker.__prepare__(name, bases)
    for key, value in body.items():
        namespace[key] = value
    for each in hooks:
        type.__delattr__(each, "__init_subclass__")
    try:
        cls: type = maker.__new__(meta, name, bases, namespace)
        maker.__init__(cls, name, bases, namespace)
    finally:
        for each, hook in hooks.items():
            type.__setattr__(each, "__init_subclass__", hook)
    return cls


def empty_class(key: str, meta: type, name: str, bases: Any, body: dict[str, Any]) -> type:
    if (cls := _classes.get(key)) is None:
        cls = _classes[key] = _new_class(meta, name, bases, body)
        _keys[cls] = key
        _copies.add(cls)
    return cls


def new_member(cls: Any, value: object, plain: object) -> enum.Enum:
    """Stands in for an enum's own __new__, whose arguments are not kept."""
    kind = cls._member_type_
    member: enum.Enum = object.__new__(cls) if kind is object else kind.__new__(cls, plain)
    member._value_ = value
    return member


def fill_class(cls: Any, state: tuple[dict[str, Any], list[type], dict[str, Any]]) -> None:
    """A class that was defined in this process stays as it is."""
    if cls not in _copies:
        return
    attributes, virtual_subclasses, members = state
    maker: Any = next(each for each in type(cls).__mro__ if each not in _copies)
    for name, value in attributes.items():
        maker.__setattr__(cls, name, value)
    for subclass in virtual_subclasses:
        cls.register(subclass)
    for name, own in members.items():
        vars(cls[name]).update(own)

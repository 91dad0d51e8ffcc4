"""Which of the loaded modules are the user's own: those that are neither in the standard library
nor in an installed package."""

import os
import re
import sys
import sysconfig
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType
from typing import Any, NamedTuple

from jmcluster import source

INSTALLED = re.compile(r"/(site|dist)-packages/")
NOT_OWN = (sysconfig.get_path("stdlib") + "/", os.path.dirname(__file__) + "/")
NATIVE = tuple(EXTENSION_SUFFIXES)


class Own(NamedTuple):
    name: str
    module: ModuleType
    path: str


@cache
def is_own(path: str) -> bool:
    return not f"{path}/".startswith(NOT_OWN) and not INSTALLED.search(f"{path}/")


def globals_of(module: object) -> dict[str, Any]:
    """Not vars, which would make a lazy module load."""
    is_module = issubclass(type(module), ModuleType)
    names: dict[str, Any] = object.__getattribute__(module, "__dict__") if is_module else {}
    return names


def file_of(module: object) -> str:
    path = globals_of(module).get("__file__")
    return path if isinstance(path, str) else ""


def own_modules() -> list[Own]:
    main = sys.modules.get("__main__")
    return [
        Own(name, module, os.path.abspath(path))
        for name, module in sys.modules.copy().items()
        if (path := file_of(module)).endswith((".py", *NATIVE))
        and is_own(path)
        and module is not main
    ]


@lru_cache(4096)
def _read_version(path: str, _stamp: object) -> bytes:
    return source.read(path)


def text_of(path: str) -> bytes | None:
    try:
        return _read_version(path, source.stamp(os.stat(path))) if path.endswith(".py") else None
    except OSError:
        return None


@lru_cache(1)
def _shared_names(_module_count: int) -> list[tuple[Own, str]]:
    found = []
    for own in own_modules():
        outline = source.outline(text_of(own.path) or b"")
        for name, told in outline.body.names.items() if outline else ():
            kind = type(globals_of(own.module).get(name))
            is_container = isinstance(told, source.Literal) and kind in (dict, list, set)
            if is_container or (kind is object and not told):
                found.append((own, name))
    return found


def shared_objects() -> dict[int, tuple[str, str]]:
    """By id: the objects that a worker's copy of a module has too, and keeps up to date."""
    return {
        id(value): (own.name, name)
        for own, name in _shared_names(len(sys.modules))
        if type(value := globals_of(own.module).get(name)) in (dict, list, set, object)
    }

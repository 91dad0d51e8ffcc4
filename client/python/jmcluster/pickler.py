"""Pickles what plain pickle cannot, or would get wrong, and notes which globals of __main__ that
needs. What has no rule here is left to cloudpickle."""

from __future__ import annotations

import copyreg
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from jmcluster import by_value, rebuild, scope
from jmcluster.codec import PROTOCOL
from jmcluster.functions import finds_globals, global_names, is_found_as, is_importable

HEAP_TYPE = 1 << 9


def _is_asked_by_value(module: object) -> bool:
    asked = cloudpickle.cloudpickle.list_registry_pickle_by_value()
    return any(f"{module}.".startswith(f"{name}.") for name in asked)


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: object, buffer_callback: Callable[[Any], bool] | None = None) -> None:
        super().__init__(file, protocol=PROTOCOL, buffer_callback=buffer_callback)
        self.main = sys.modules["__main__"]
        self.uses: dict[str, None] = {}
        self.finds_globals = False

    def can_name(self, top: str) -> bool:
        """Whether that global may go by its name. If so, it is noted."""
        if scope.adopted and not scope.adopted.has_from_home(top):
            return False
        self.uses[top] = None
        return True

    def goes_by_import(self, thing: object, name: str) -> bool:
        module = getattr(thing, "__module__", None)
        return is_importable(thing, name) and not _is_asked_by_value(module)

    def home_of(self, function: FunctionType) -> str | None:
        """The module whose globals a copy will share. With None it gets copies of its own."""
        is_of_main = function.__globals__ is vars(self.main)
        return "__main__" if is_of_main and not scope.adopted else None

    def _by_name(self, thing: Any, name: str) -> Any:
        """None unless it has to, or can, go by that name."""
        if self.goes_by_import(thing, name):
            return NotImplemented
        if is_found_as(thing, self.main, name) and self.can_name(name.partition(".")[0]):
            return rebuild.find, ("__main__", name)
        return None

    def _function(self, function: FunctionType) -> Any:
        module = self.home_of(function)
        if module is None and function.__code__ is not by_value.DISPATCHER:
            return super().reducer_override(function)
        if module == "__main__":
            self.uses |= dict.fromkeys(global_names(function.__code__))
            self.finds_globals |= finds_globals(function.__code__)
        return by_value.function(function, module or "")

    def _module(self, module: ModuleType) -> Any:
        if module is self.main:
            self.finds_globals = True
            return rebuild.find, ("__main__",)
        if sys.modules.get(module.__name__) is module and not _is_asked_by_value(module.__name__):
            return rebuild.find, (module.__name__,)
        return NotImplemented

    def _instance_from_main(self, thing: Any) -> Any:
        reduced = thing.__reduce_ex__(PROTOCOL)
        if not isinstance(reduced, str):
            return reduced
        make = copyreg.__newobj__  # type: ignore[attr-defined]
        state = getattr(thing, "__getstate__", lambda: getattr(thing, "__dict__", None))  # 3.10
        return self._by_name(thing, reduced) or (make, (type(thing),), state())

    def _named(self, thing: Any, whole: Callable[[Any], Any]) -> Any:
        reduced = self._by_name(thing, getattr(thing, "__qualname__", ""))
        return whole(thing) if reduced is None else reduced

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is FunctionType:
            return self._named(thing, self._function)
        if issubclass(kind, type):
            if thing.__flags__ & HEAP_TYPE:
                return self._named(thing, by_value.whole_class)
            return super().reducer_override(thing)
        if kind is by_value.CACHED_FUNCTION:
            return self._named(thing, by_value.cached_function)
        if kind is ModuleType:
            return self._module(thing)
        if kind in by_value.BY_TYPE:
            return by_value.BY_TYPE[kind](thing)
        if kind.__name__ in by_value.SINGLETONS and (reduced := by_value.singleton(thing)):
            return reduced
        if kind.__name__ == "ndarray" and kind.__module__ == "numpy" and not thing.flags.writeable:
            return thing.copy(order="K").__reduce_ex__(PROTOCOL)
        is_from_main = getattr(thing, "__module__", None) in ("__main__", "__mp_main__")
        if is_from_main and kind not in self.dispatch_table:
            return self._instance_from_main(thing)
        return NotImplemented

"""In a runner: imports the user's own modules from the job's snapshot of them."""

import linecache
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from types import ModuleType
from typing import NamedTuple, cast


class Source(NamedTuple):
    path: str  # on the client; for a namespace package, its folder
    text: bytes
    is_package: bool


class Importer:
    """Both the finder and the loader."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        source = self._sources.get(name)
        if source is None:
            return None
        spec = ModuleSpec(name, cast("None", self), origin=source.path)
        spec.has_location = source.path.endswith(".py")
        if source.is_package:
            folder = os.path.dirname(source.path) if spec.has_location else source.path
            spec.submodule_search_locations = [folder]
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, text, _ = self._sources[module.__name__]
        # With no time, linecache never swaps these lines for those of a file edited since.
        linecache.cache[path] = (len(text), None, decode_source(text).splitlines(True), path)
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))


def install(sources: dict[str, Source], search: list[str], client_directory: str) -> None:
    sys.meta_path.insert(0, Importer(sources))
    shared = [entry for entry in search if os.path.exists(entry)]
    attached = [] if os.getcwd() == client_directory else [os.getcwd()]
    sys.path[:] = dict.fromkeys([*attached, *shared, *sys.path])

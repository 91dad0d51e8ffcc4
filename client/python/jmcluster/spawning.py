"""In a runner: lets a task start processes with multiprocessing's spawn or forkserver.

Such a process makes its __main__ by running the module that its parent's __spec__ names. The user's
script will not do: there may be none, or it may start the whole job again.
"""

import io
import os
import pickle
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from jmcluster import scope
from jmcluster.importer import Code, Importer

FOLDER = "JM_RUNNER_FOLDER"


def _path() -> str:
    return f"{os.environ[FOLDER]}/main.pickle"


class MainSpec(ModuleSpec):
    """Its name is asked for just before such a process starts, so the globals are saved then."""

    def __init__(self, code: Code, main: scope.Scope, in_place: bool) -> None:
        super().__init__("", None)
        self._state = code, main.definitions, in_place
        self._saved: scope.Definitions | None = None

    @property
    def name(self) -> str:
        if self._saved != (definitions := self._state[1]):
            draft = f"{_path()}.{os.getpid()}"
            with open(draft, "wb") as file:
                pickle.dump(self._state, file)
            os.replace(draft, _path())
            self._saved = definitions.copy()
        return "jmcluster.spawned"

    @name.setter
    def name(self, _name: str) -> None:
        pass


def print_whole_lines() -> None:
    """So that those of several processes do not run into each other."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.closed:
        sys.stdout.reconfigure(line_buffering=True, write_through=False)


def make_main() -> ModuleType:
    print_whole_lines()
    with open(_path(), "rb") as file:
        code, definitions, in_place = pickle.load(file)
    main = scope.adopt_new()
    Importer(os.environ[FOLDER]).install(code, main, in_place=in_place, unpack=False)
    main.offer(dict(code.spare) | definitions)
    return main.module

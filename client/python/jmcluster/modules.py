"""A snapshot of the user's own code, which goes with each job: its files, and what has been changed
in memory since they were imported."""

import hashlib
import os
import sys
from collections.abc import Iterable
from itertools import repeat

from jmcluster import scope, settings
from jmcluster.importer import Code, Source
from jmcluster.loaded import NATIVE, Own, file_of, globals_of, is_own, own_modules, text_of
from jmcluster.patches import Patches
from jmcluster.scope import same
from jmcluster.tree import Tree

NAMES_MAIN = (b"import __main__", b"from __main__ import")


def _places(own: Own) -> Iterable[tuple[str, str]]:
    """The name and folder of each package that a module is in, or is."""
    name, place = own.name, os.path.dirname(own.path)
    if os.path.basename(own.path) != "__init__.py":
        name = name.rpartition(".")[0]
    while name and os.path.basename(place) == name.rpartition(".")[2]:
        yield name, place
        name, place = name.rpartition(".")[0], os.path.dirname(place)


def _script() -> Source | None:
    path = file_of(sys.modules["__main__"])
    text = text_of(path) if is_own(path) else None
    return None if text is None else Source(os.path.abspath(path), text, False)


def notebook_cells() -> list[str]:
    cells = globals_of(sys.modules["__main__"]).get("_ih")
    return [cell for cell in cells if isinstance(cell, str)] if isinstance(cells, list) else []


def _spare(sources: Iterable[Source]) -> scope.Definitions:
    """What may be looked for in __main__ by code that is not sent by value."""
    if scope.adopted:
        return scope.adopted.definitions
    wants_all = any(words in each.text for each in sources for words in NAMES_MAIN)
    names = [
        name
        for name, value in globals_of(sys.modules["__main__"]).copy().items()
        if wants_all or (issubclass(type(value), type) and value.__module__ == "__main__")
    ]
    if not names:
        return {}
    from jmcluster import definitions

    return definitions.spare(names)


def digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        digest.update(b"%d " % len(data))
        digest.update(data)
    return digest.hexdigest()[:32]


class Snapshot:
    """`wanted` are modules that functions will import. Data files go along only `with_data`."""

    def __init__(self, wanted: Iterable[str], *, with_data: bool) -> None:
        self._loaded_count, self.wanted = len(sys.modules), set(wanted)
        own = own_modules()
        read = [(each, text) for each in own if (text := text_of(each.path)) is not None]
        packages = dict(place for each in own for place in _places(each))
        sources = {name: Source(place, b"", True) for name, place in packages.items()}
        for each, text in read:
            sources[each.name] = Source(each.path, text, each.name in packages)
        script = _script()
        scripts: list[str | bytes] = [*notebook_cells(), *([script.text] if script else [])]
        search = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
        tops = {name: place for name, place in packages.items() if "." not in name}
        roots = {*search, *tops.values(), *(os.path.dirname(each.path) for each in own)}
        texts = [*(text for _, text in read), *scripts, *sorted(self.wanted)]
        mentions = b"\n".join(os.fsencode(text) for text in texts)
        files = Tree(roots, set(packages.values()), mentions, with_data).files
        self._patches = patches = Patches(read, scripts)
        self._scopes = [globals_of(each.module) for each in own]
        self._specs = self._specs_now()
        built = {each.name.partition(".")[0] for each in own if each.path.endswith(NATIVE)}
        code = {path: file.data for path, file in files.items() if path.endswith((".py", *NATIVE))}
        code |= {each.path: each.text for each in sources.values() if each.text}
        # Runners serve other jobs for as long as this is the same.
        self.code_digest = digest(
            [search, *(part for path in sorted(code) for part in (path, code[path]))]
        )
        self.loaded_digest = digest(sources[name].text for name in sorted(sources))
        stamps = sorted((path, *file[1:]) for path, file in files.items() if file.size)
        self._code = Code(
            sources,
            search,
            os.getcwd(),
            files,
            digest([self.code_digest, stamps]),
            os.uname().nodename,
            script,
            sys.argv,
            tuple(place for name, place in tops.items() if name in built),
            patches.by_module,
            patches.of_main,
        )
        self.paths = list(files)

    def has_same_code(self, other: "Snapshot") -> bool:
        mine, theirs = self._code, other._code
        found = all(
            name in theirs.sources or each.path in theirs.files
            for name, each in mine.sources.items()
        )
        return (
            found
            and mine.version == theirs.version
            and (mine.patches, mine.of_patches) == (theirs.patches, theirs.of_patches)
        )

    def complete(self) -> Code:
        spare = _spare(self._code.sources.values())
        return self._code._replace(spare=spare, settings=settings.capture())

    def _specs_now(self) -> list[object]:
        return list(map(dict.get, self._scopes, repeat("__spec__")))

    def covers(self, wanted: tuple[str, ...]) -> bool:
        """Quick: whether nothing in memory would make a new snapshot differ."""
        return (
            len(sys.modules) == self._loaded_count
            and self.wanted.issuperset(wanted)
            and self._patches.are_current()
            and (not self._specs or same(self._specs_now(), self._specs))
        )

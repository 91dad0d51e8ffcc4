"""In a runner: puts the texts that `jm retry --refresh` has sent in place of the job's own.

Modules are simply imported from them. The script's functions came by value, and get their new
bodies. The script is never run here, but for single statements that define what a task needs.
"""

from __future__ import annotations
import __future__

import ast
import copy
import marshal
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType
from typing import Any, NamedTuple

from jmcluster import rebuild
from jmcluster.by_value import SAME_EVERY_TIME
from jmcluster.errors import InputError
from jmcluster.functions import global_names, names_in
from jmcluster.importer import Code, Source
from jmcluster.scope import Definition, Definitions, Scope

IMPORTS = (ast.Import, ast.ImportFrom)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPUTES = (ast.Call, ast.comprehension, ast.NamedExpr)


def _texts(renewed: bytes) -> Iterator[tuple[str, bytes]]:
    start = 0
    while start < len(renewed):
        end = renewed.index(b"\0", start) + 1
        size, _, path = renewed[start : end - 1].partition(b" ")
        start = end + int(size)
        yield path.decode(errors="surrogateescape"), renewed[end:start]


def renew(code: Code, renewed: bytes, scope: Scope) -> Code:
    """What modules had computed at home came from the older texts."""
    texts = dict(_texts(renewed))

    def newer(source: Source) -> Source:
        return source._replace(text=texts.get(source.path, source.text))

    files = {
        path: file._replace(data=texts.get(path, file.data)) for path, file in code.files.items()
    }
    modules = {name.partition(".")[0] for name in code.sources}
    if not texts.keys() - {code.script and code.script.path}:
        modules.clear()
    else:
        kept = {name: [p for p in some if not p.is_computed] for name, some in code.patches.items()}
        code = code._replace(patches=kept)
    if code.script:
        script = _ScriptRenewal(code.script, newer(code.script), modules, scope)
        scope.renewed, rebuild.renewed = script.definitions, script.function
    sources = {name: newer(each) for name, each in code.sources.items()}
    return code._replace(sources=sources, files=files, script=code.script and newer(code.script))


def _statements(body: list[Any]) -> Iterator[ast.AST]:
    """Those that run at the top level, and the heads of the blocks there."""
    for node in body:
        if isinstance(node, DEFINITIONS) or not hasattr(node, "body"):
            yield node
            continue
        yield from getattr(node, "items", [])
        yield from [node.target] if hasattr(node, "target") else []
        for block in "body", "handlers", "orelse", "finalbody":
            yield from _statements(getattr(node, block, []))


def _altered(node: ast.AST) -> Iterator[str]:
    """The variables that it changes in place, as in `a[0] = 1` and `a.append(1)`."""
    for each in ast.walk(node):
        if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call):
            holder: ast.AST = each.value.func
        elif isinstance(getattr(each, "ctx", None), ast.Store):
            holder = each
        else:
            continue
        inner = holder
        while isinstance(inner, ast.Attribute | ast.Subscript):
            inner = inner.value
        if isinstance(inner, ast.Name) and inner is not holder:
            yield inner.id


def _bound(node: ast.AST) -> list[str]:
    if isinstance(node, DEFINITIONS):
        return [node.name]
    if isinstance(node, IMPORTS):
        return [each.asname or each.name.partition(".")[0] for each in node.names]
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return [each.id for each in names if isinstance(each.ctx, ast.Store)]


def _is_constant(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Assign | ast.AnnAssign)
        and node.value is not None
        and (
            isinstance(node.value, ast.Lambda)
            or not any(isinstance(each, COMPUTES) for each in ast.walk(node.value))
        )
    )


class _Script:
    def __init__(self, source: Source) -> None:
        tree = ast.parse(source.text, source.path)
        self.code = compile(tree, source.path, "exec", dont_inherit=True)
        self.makers: dict[str, list[Any]] = defaultdict(list)
        for node in (top := list(_statements(tree.body))):
            for name in _bound(node):
                self.makers[name].append(node)
        variables = {name for name, some in self.makers.items() if not isinstance(some[0], IMPORTS)}
        for node in top:
            for name in () if isinstance(node, DEFINITIONS) else variables & {*_altered(node)}:
                self.makers[name].append(node)
        self._unsure = variables & {*_altered(tree)} | {*names_in(self.code, "STORE_GLOBAL")}

    def outline(self, name: str) -> list[str]:
        """Its statements, less the bodies of functions."""
        nodes = copy.deepcopy(self.makers.get(name, []))
        for each in (each for node in nodes for each in ast.walk(node)):
            if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef):
                each.body = []
        return list(map(ast.dump, nodes))

    def maker(self, name: str) -> CodeType | None:
        """None unless the text alone gives that global's value."""
        nodes = self.makers.get(name)
        if not nodes or name in self._unsure:
            return None
        is_single = len(nodes) == 1 and (
            isinstance(nodes[0], DEFINITIONS) or _is_constant(nodes[0])
        )
        if not is_single and not all(isinstance(node, IMPORTS) for node in nodes):
            return None
        flags = self.code.co_flags & __future__.annotations.compiler_flag
        code: CodeType = compile(ast.Module(nodes, []), self.code.co_filename, "exec", flags, True)
        return code

    def functions(self) -> dict[tuple[str, ...], list[CodeType]]:
        found: dict[tuple[str, ...], list[CodeType]] = defaultdict(list)
        pending: list[tuple[tuple[str, ...], CodeType]] = [((), self.code)]
        for outer, code in pending:
            found[place := (*outer, code.co_name)].append(code)
            pending += [(place, each) for each in code.co_consts if isinstance(each, CodeType)]
        return found


def _signature(code: CodeType) -> object:
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return names, code.co_freevars, code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)


def _successor(code: CodeType, index: int, old: list[CodeType], new: list[CodeType]) -> Any:
    """Among functions of one name, as lambdas are."""
    if len(old) == len(new):
        return new[index]
    return next(
        (each for each in new if each.replace(co_firstlineno=code.co_firstlineno) == code), None
    )


class _Made(NamedTuple):
    code: CodeType
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild.made, (marshal.dumps(self.code, SAME_EVERY_TIME), self.name)


def _refusal(what: str) -> InputError:
    return InputError(f"{what}, so a refresh cannot take it: submit the job again")


class _ScriptRenewal:
    """What it imports from `modules` may have other values now."""

    def __init__(self, old: Source, new: Source, modules: set[str], scope: Scope) -> None:
        self._old, self._new = _Script(old), _Script(new)
        self._modules, self._scope = modules, scope
        self._outdated: dict[str, bool] = {}
        self._codes: dict[CodeType, CodeType | None] = {}
        newer = self._new.functions()
        for place, codes in self._old.functions().items():
            match = newer.get(place)
            for index, code in enumerate(codes if match else ()):
                self._codes[code] = _successor(code, index, codes, newer[place])

    def _is_edited(self, name: str) -> bool:
        return name in self._new.makers and self._new.outline(name) != self._old.outline(name)

    def _is_outdated(self, name: str) -> bool:
        if name not in self._outdated:
            self._outdated[name] = False  # for one that mentions itself
            maker = self._new.maker(name)
            origins = (getattr(node, "module", None) for node in self._new.makers.get(name, ()))
            self._outdated[name] = (
                self._is_edited(name)
                or any(each and each.partition(".")[0] in self._modules for each in origins)
                or any(map(self._is_outdated, names_in(maker, "LOAD_NAME") if maker else ()))
            )
        return self._outdated[name]

    def definitions(self, given: Definitions, more: Iterable[str] = ()) -> Definitions:
        """Those given as they are now, and all that they have come to need."""
        kept: Definitions = {}
        made: Definitions = {}
        pending = [*given, *more]
        for name in pending:
            if name in kept or name in made:
                continue
            sent = given.get(name) or self._scope.definitions.get(name)
            maker = self._new.maker(name) if not sent or self._is_outdated(name) else None
            if maker:
                needs = tuple(each for each in names_in(maker, "LOAD_NAME") if each != name)
                made[name] = Definition(
                    pickle.dumps(_Made(maker, name)), needs, global_names(maker)
                )
                pending += needs + made[name].uses
            elif sent and sent.pickled and self._is_edited(name):
                raise _refusal(f"the global '{name}' has changed, and the program computes it")
            elif sent:
                kept[name] = sent
                pending += sent.parts
        # A decorator runs as its function is made, and needs its own globals by then.
        for name, each in sorted(made.items(), key=lambda item: len(item[1].parts)):
            parts = (part for part in each.parts if part in made or part in kept)
            kept[name] = each._replace(parts=tuple(parts))
        return kept

    def function(self, code: CodeType) -> CodeType:
        """It keeps its closure and its defaults."""
        if code.co_filename != self._old.code.co_filename or code not in self._codes:
            return code
        newer = self._codes[code]
        if not newer or _signature(newer) != _signature(code):
            place = f"'{code.co_name}' of line {code.co_firstlineno}"
            raise _refusal(f"{place} takes other variables now, or cannot be told from others")
        if more := {*global_names(newer)} - {*global_names(code)}:
            self._scope.define(self.definitions({}, sorted(more)), self._scope.definitions)
        return newer

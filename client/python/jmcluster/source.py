"""What a module's source says of the names that it binds, found without running it."""

from __future__ import annotations

import ast
import contextlib
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from jmcluster.functions import codes

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# What is computed with these describes a machine or a process, or may be a secret.
OF_THE_MACHINE = {
    *("gethostname", "getfqdn", "uname", "platform", "executable", "which", "getpid", "psutil"),
    *("cpu_count", "sched_getaffinity", "cuda", "is_available", "devices", "current_task"),
    *("environ", "getenv", "getpass", "expanduser", "home", "tempfile", "mkdtemp", "gettempdir"),
}


class Literal(NamedTuple):
    value: object


class Imported(NamedTuple):
    module: str  # with its leading dots
    name: str  # empty for the module itself


class Plain(NamedTuple):
    """A function with no decorator. Its defaults are known where they are constants."""

    defaults: list[ast.expr]


class Body(NamedTuple):
    """A module's or a class's. A name has None if its value cannot be told from the source."""

    names: dict[str, Literal | Imported | Plain | Body | None]
    is_decorated: bool = False


class Outline(NamedTuple):
    body: Body
    codes: frozenset[CodeType]
    stars: list[str]  # the modules that it imports everything from
    set_later: set[str]  # what its functions declare global
    attributes_set: set[str]  # while it is imported
    sets_any_name: bool
    portable: set[str]  # the variables, also of classes, whose values mean the same anywhere


def stamp(status: os.stat_result) -> tuple[int, ...]:
    """Changes when the file does."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _run_at_once(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)


def _written(node: ast.AST) -> list[str]:
    """For a store into a.b[1].c, or a call of its method: a, b and c."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        node = node.value.func
        if not isinstance(node, ast.Attribute):
            return []
        node = node.value
    elif not isinstance(node, ast.Attribute | ast.Subscript) or isinstance(node.ctx, ast.Load):
        return []
    path: list[str] = []
    while isinstance(node, ast.Attribute | ast.Subscript):
        path = [node.attr, *path] if isinstance(node, ast.Attribute) else []
        node = node.value
    return [node.id, *path] if isinstance(node, ast.Name) else []


def _bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    return _written(node)[:1] if isinstance(node, ast.Expr | ast.Subscript) else []


def _told(statement: ast.stmt) -> Iterator[tuple[str, Literal | Imported | Plain | Body]]:
    if isinstance(statement, FUNCTIONS) and not statement.decorator_list:
        yield statement.name, Plain(statement.args.defaults)
    elif isinstance(statement, ast.ClassDef):
        names = _names(statement.body)
        private = f"_{statement.name.lstrip('_')}"
        names |= {private + name: None for name in names if name.startswith("__")}
        yield statement.name, Body(names, bool(statement.decorator_list))
    elif isinstance(statement, ast.Import):
        for alias in statement.names:
            yield _bound(alias)[0], Imported(alias.name, "")
    elif isinstance(statement, ast.ImportFrom):
        for alias in statement.names:
            yield _bound(alias)[0], Imported(_module_of(statement), alias.name)
    elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        if len(targets) == 1 and isinstance(targets[0], ast.Name):
            with contextlib.suppress(ValueError, TypeError):
                yield targets[0].id, Literal(ast.literal_eval(statement.value))


def _module_of(statement: ast.ImportFrom) -> str:
    return "." * statement.level + (statement.module or "")


def _names(statements: list[ast.stmt]) -> dict[str, Literal | Imported | Plain | Body | None]:
    times = Counter(name for node in _run_at_once(statements) for name in _bound(node))
    told = {name: what for statement in statements for name, what in _told(statement)}
    return {name: told.get(name) if count == 1 else None for name, count in times.items()}


def _words(node: ast.AST) -> set[str]:
    return {getattr(each, "id", "") or getattr(each, "attr", "") for each in ast.walk(node)}


def _portable(tree: ast.Module) -> set[str]:
    """Variables that are not made from the machine's facts, directly or by way of other names."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    variables: set[str] = set()
    made_from: list[tuple[set[str], set[str]]] = []
    for statement in (*tree.body, *(each for node in classes for each in node.body)):
        nodes = list(_run_at_once([statement]))
        variables.update(name for node in nodes if type(node) is ast.Name for name in _bound(node))
        made_from.append(({name for node in nodes for name in _bound(node)}, _words(statement)))
    local = set(OF_THE_MACHINE)
    while more := {name for names, used in made_from if used & local for name in names} - local:
        local |= more
    return variables - local


def _parse(text: str | bytes) -> tuple[ast.Module, CodeType] | None:
    with warnings.catch_warnings(), contextlib.suppress(SyntaxError, ValueError):
        warnings.simplefilter("ignore")
        tree = ast.parse(text)
        return tree, compile(tree, "", "exec", dont_inherit=True)
    return None


@lru_cache(4096)
def outline(text: bytes) -> Outline | None:
    if not (parsed := _parse(text)):
        return None
    tree, code = parsed
    at_import = list(_run_at_once(tree.body))
    imports = (node for node in at_import if isinstance(node, ast.ImportFrom))
    declared = (node for node in ast.walk(tree) if isinstance(node, ast.Global))
    return Outline(
        Body(_names(tree.body)),
        frozenset(codes(code)),
        [_module_of(node) for node in imports if node.names[0].name == "*"],
        {name for node in declared for name in node.names} if b"global" in text else set(),
        {name for node in at_import for name in _written(node)[1:]},
        any(word in text for word in (b"globals()", b"setattr(", b"exec(", b"global_enum")),
        _portable(tree),
    )


@lru_cache(4096)
def stores(text: str | bytes) -> list[list[str]]:
    """What a script or a notebook's cell assigns to, inside of other things."""
    nodes = ast.walk(parsed[0]) if (parsed := _parse(text)) else ()
    paths = []
    for node in nodes:
        match node:
            case ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(name)), _]):
                paths.append(_written(ast.Attribute(owner, name, ast.Store())))
            case ast.Expr(ast.Call(ast.Attribute(attr=method))):
                if method in ("update", "append", "extend", "insert", "add", "clear", "fill"):
                    paths.append(_written(node))
            case _:
                paths.append(_written(node))
    return [path for path in paths if path]

"""What a program has set for its whole process, which a local pool's processes would inherit:
logging, warning filters, the recursion limit, and decimal's and NumPy's modes."""

import contextlib
import logging
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from types import NoneType
from typing import Any

# A function that makes a setting and arranges its undoing, and the arguments after that.
Setting = tuple[Callable[..., None], tuple[Any, ...]]

USUAL_RECURSION_LIMIT = 1000
USUAL_NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
USUAL_NUMPY_PRINTING = {"precision": 8, "threshold": 1000, "linewidth": 75, "suppress": False}


def _set_recursion_limit(undo: contextlib.ExitStack, limit: int) -> None:
    undo.callback(sys.setrecursionlimit, sys.getrecursionlimit())
    sys.setrecursionlimit(limit)


def _set_decimal(undo: contextlib.ExitStack, context: Any) -> None:
    import decimal

    undo.enter_context(decimal.localcontext(context))


def _set_numpy(undo: contextlib.ExitStack, errors: Any, printing: Any) -> None:
    with contextlib.suppress(ImportError):
        numpy = __import__("numpy")
        undo.enter_context(numpy.errstate(**errors))
        undo.enter_context(numpy.printoptions(**printing))


def _drop_filter(entry: object) -> None:
    with contextlib.suppress(ValueError):
        warnings.filters.remove(entry)  # type: ignore[attr-defined]


def _add_filter(undo: contextlib.ExitStack, *how: Any) -> None:
    before = list(warnings.filters)
    warnings.filterwarnings(*how)
    if warnings.filters[0] not in before:
        undo.callback(_drop_filter, warnings.filters[0])


def _set_logger(undo: contextlib.ExitStack, name: str, level: int, propagate: bool) -> None:
    logger = logging.getLogger(name)
    undo.callback(logger.setLevel, logger.level)
    undo.callback(setattr, logger, "propagate", logger.propagate)
    logger.setLevel(level)
    logger.propagate = propagate


def _place(handler: logging.Handler) -> str | None:
    """Where a plain handler writes: "stdout", "stderr" or a path."""
    if type(handler) is logging.FileHandler:
        return handler.baseFilename
    streams = {id(sys.stdout): "stdout", id(sys.stderr): "stderr"}
    return streams.get(id(handler.stream)) if type(handler) is logging.StreamHandler else None


def _add_handler(
    undo: contextlib.ExitStack, name: str, place: str, level: int, formatter: logging.Formatter
) -> None:
    logger = logging.getLogger(name)
    handler: logging.Handler
    if os.path.isabs(place):
        handler = logging.FileHandler(place, delay=True)
    else:
        handler = logging.StreamHandler(getattr(sys, place))
    handler.setLevel(level)
    handler.setFormatter(formatter)
    # The module that added it at home may do so here too.
    handler.addFilter(lambda _: [_place(each) for each in logger.handlers].count(place) == 1)
    logger.addHandler(handler)
    undo.callback(handler.close)
    undo.callback(logger.removeHandler, handler)


def _of_logging() -> Iterator[Setting]:
    for name, logger in [("", logging.root), *list(logging.root.manager.loggerDict.items())]:
        if not isinstance(logger, logging.Logger):
            continue
        handlers = {
            place: (name, place, each.level, each.formatter)
            for each in logger.handlers
            if (place := _place(each)) and type(each.formatter) in (NoneType, logging.Formatter)
        }
        if logger.level != (logging.NOTSET if name else logging.WARNING) or handlers:
            yield _set_logger, (name, logger.level, logger.propagate)
        yield from ((_add_handler, each) for each in handlers.values())


def _of_warnings() -> Iterator[Setting]:
    for action, message, category, module, line in reversed(warnings.filters):
        if category.__module__ == "builtins":
            texts = [getattr(each, "pattern", each) or "" for each in (message, module)]
            yield _add_filter, (action, texts[0], category, texts[1], line)


def _of_numbers() -> Iterator[Setting]:
    if hasattr(decimal := sys.modules.get("decimal"), "getcontext") and decimal:
        (context := decimal.getcontext().copy()).clear_flags()
        if repr(context) != repr(decimal.Context()):
            yield _set_decimal, (context,)
    if hasattr(numpy := sys.modules.get("numpy"), "get_printoptions") and numpy:
        printing = {name: numpy.get_printoptions()[name] for name in USUAL_NUMPY_PRINTING}
        if (numpy.geterr(), printing) != (USUAL_NUMPY_ERRORS, USUAL_NUMPY_PRINTING):
            yield _set_numpy, (numpy.geterr(), printing)


def capture() -> bytes:
    settings = [*_of_logging(), *_of_warnings(), *_of_numbers()]
    if (limit := sys.getrecursionlimit()) > USUAL_RECURSION_LIMIT:
        settings.append((_set_recursion_limit, (limit,)))
    return pickle.dumps(settings)


def apply(captured: bytes, undo: contextlib.ExitStack, *, in_place: bool) -> None:
    for make, arguments in pickle.loads(captured) if captured else ():  # 0.1.0 stored none
        if make is _add_handler and os.path.isabs(arguments[1]) and not in_place:
            continue  # the log file is at home
        make(undo, *arguments)

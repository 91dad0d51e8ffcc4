"""In a runner: settles between a variable that a module has computed here and the client's."""

import contextlib
import io
import os
import pickle
from collections.abc import Mapping
from typing import Any

DEPTH = 6
# If all runners took the client's state, they would all draw the same numbers.
GENERATORS = {("random", "Random"), ("numpy", "Generator"), ("numpy", "RandomState")}


def _is_of_this_process(value: object) -> bool:
    kind = type(value)
    name = kind.__module__.partition(".")[0], kind.__name__
    return name in GENERATORS or isinstance(value, io.IOBase)


def _at_home(path: object, places: Mapping[str, str]) -> str:
    text = str(path)
    for here, there in places.items():
        text = text.replace(here, there)
    return text


def _with_local_parts(ours: Any, theirs: Any, places: Mapping[str, str], depth: int) -> Any:
    """Changes only `theirs`, since other variables may hold parts of `ours`."""
    if ours is theirs or _is_of_this_process(ours):
        return ours
    if type(ours) is not type(theirs) or depth > DEPTH:
        return theirs
    if isinstance(ours, str | os.PathLike):
        return ours if _at_home(ours, places) == str(theirs) else theirs
    if type(ours) in (list, tuple) and len(ours) == len(theirs):
        pairs = zip(ours, theirs, strict=True)
        return type(ours)(_with_local_parts(*pair, places, depth + 1) for pair in pairs)
    old, new = (
        each if isinstance(each, dict) else getattr(each, "__dict__", None)
        for each in (ours, theirs)
    )
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() & new.keys():
            new[key] = _with_local_parts(old[key], new[key], places, depth + 1)
    return theirs


def _flat_pickle(value: object) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.fast = True  # or equal values would differ in which of their parts are one object
    pickler.dump(value)
    return file.getvalue()


def settle(ours: object, theirs: object, places: Mapping[str, str]) -> object:
    """The client's value, with the paths that are right here. `places` gives the client's name for
    folders here. If it is no different it is `ours`, which other objects may hold."""
    value = _with_local_parts(ours, theirs, places, 0)
    with contextlib.suppress(Exception):
        if value is ours or _flat_pickle(value) == _flat_pickle(ours):
            return ours
    return value

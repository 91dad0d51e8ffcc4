"""How a runner makes a Pool's calls. Such an item has one of these numbers in place of keywords."""

from collections.abc import Callable, Iterable
from typing import Any

from jmcluster import codec

APPLY, MAP, STARMAP = 1, 2, 3


def run(form: int, function: Callable[..., Any], given: Iterable[Any]) -> Any:
    if form == MAP:
        return [function(item) for item in given]
    if form == STARMAP:
        return [function(*item) for item in given]
    args, kwds = given
    return function(*args, **kwds)


def encode(value: object) -> codec.Payload:
    try:
        return codec.encode(value)
    except Exception as error:
        from multiprocessing.pool import MaybeEncodingError  # type: ignore[attr-defined]

        raise MaybeEncodingError(error, value) from error

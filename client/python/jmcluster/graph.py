"""Tasks as other tasks' arguments.

Pickle finds them, however deep they lie. Each becomes a call that gives its value on the worker,
and a parent of the task, so that the manager holds the task back until then.
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from jmcluster import codec, sharing
from jmcluster.blobs import Store, Use
from jmcluster.errors import InputError
from jmcluster.inside import value_of_parent

if TYPE_CHECKING:
    from typing_extensions import Self

PARENTS_LIMIT = 100_000

# A payload, or a list of one and its parents' numbers.
Item = codec.Payload | list[Any]
Reduced = tuple[Any, tuple[Any, ...]]


class _Search(threading.local):
    """While a call is being pickled: the job that it is for, and the parents found so far."""

    current: tuple[object, dict[int, Any], Callable[[Any], bool] | None] | None = None


_search = _Search()


def encode(
    value: object,
    owner: object,
    store: Store,
    marks: int = 0,
    on_foreign: Callable[[Any], bool] | None = None,
) -> tuple[codec.Payload, dict[int, Any]]:
    """Also gives the tasks of `owner` that the value holds, by number. Another job's future goes to
    `on_foreign`, before it is waited for, which says whether the task can read it from that job."""
    parents: dict[int, Any] = {}
    outer, _search.current = _search.current, (owner, parents, on_foreign)
    try:
        return sharing.encode(value, store, marks), parents
    finally:
        _search.current = outer


def item(payload: codec.Payload, parents: dict[int, Any]) -> Item:
    if len(parents) > PARENTS_LIMIT:
        raise InputError(f"a task can take at most {PARENTS_LIMIT:,} others: reduce in stages")
    return [payload, array("I", parents).tobytes()] if parents else payload


def size_of(whole: Item) -> int:
    return codec.size_of(whole[0] if isinstance(whole, list) else whole)


def uses_of(whole: Item) -> list[Use]:
    return sharing.uses_of(whole[0] if isinstance(whole, list) else whole)


def note_foreign(future: object) -> bool:
    on_foreign = _search.current[2] if _search.current else None
    return on_foreign is not None and on_foreign(future)


def reduce_as_parent(task: object, owner: object, number: int) -> Reduced | None:
    """None unless it is being pickled for a task of the same job."""
    current = _search.current
    if not current or current[0] is not owner:
        return None
    current[1][number] = task
    # With its job, or a global that holds it would look the same as another job's task.
    return value_of_parent, (number, getattr(owner, "tag", 0))


class TaskId(int):
    """A task's number. As an argument of a later task of its job, it stands for its value."""

    job: object

    @classmethod
    def of(cls, job: object, number: int) -> Self:
        task = cls(number)
        task.job = job
        return task

    def __reduce_ex__(self, protocol: SupportsIndex) -> Reduced:
        if reduced := reduce_as_parent(self, self.job, int(self)):
            return reduced
        if _search.current:
            raise InputError(
                f"task {self:d} can stand for its value only among the arguments of its own job's "
                "tasks; int() gives its number"
            )
        return int, (int(self),)


class TaskIds(Sequence[TaskId]):
    """Consecutive tasks. As an argument, the list of their values."""

    def __init__(self, job: object, numbers: range) -> None:
        self._job, self._numbers = job, numbers

    def __repr__(self) -> str:
        return f"<Tasks {self._numbers}>"

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[TaskId]:
        return (TaskId.of(self._job, number) for number in self._numbers)

    @overload
    def __getitem__(self, index: int) -> TaskId: ...
    @overload
    def __getitem__(self, index: slice) -> TaskIds: ...
    def __getitem__(self, index: int | slice) -> TaskId | TaskIds:
        if isinstance(index, slice):
            return TaskIds(self._job, self._numbers[index])
        return TaskId.of(self._job, self._numbers[index])

    def __reduce_ex__(self, protocol: SupportsIndex) -> Reduced:
        return list, (list(self),)

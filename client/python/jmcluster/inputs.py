"""Notices when files that a job has taken along are changed at home."""

from __future__ import annotations

import contextlib
import logging
import os
import stat
import sys
import time
import weakref
from collections.abc import Iterable

from jmcluster import _jm
from jmcluster.source import stamp

Stamps = dict[str, tuple[int, ...]]

FOLDER, EMPTY_FOLDER = (0,), (1,)
CLOCK_TICK = 0.011  # two writes within one can leave a file with the same times
WORTH_INOTIFY = 0.005  # about what it takes to close
RESCAN, RESCAN_SHARE = 1.0, 0.05  # inotify does not see what other machines write


def _log_files() -> set[int]:
    """The inodes that this program prints and logs to, which change all the time."""
    loggers = logging.root, *list(logging.root.manager.loggerDict.values())
    handlers = (each for logger in loggers for each in getattr(logger, "handlers", ()))
    inodes = set()
    for stream in (
        sys.__stdout__,
        sys.__stderr__,
        *(vars(each).get("stream") for each in handlers),
    ):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            inodes.add(os.fstat(stream.fileno()).st_ino)
    return inodes


class Inputs:
    """Made just before the job, from the attached paths and the files of the user's code."""

    def __init__(
        self, attached: Iterable[bytes], left_out: Iterable[bytes], code: Iterable[str]
    ) -> None:
        self._attached = [os.path.abspath(os.fsdecode(path)) for path in attached]
        self._left_out = {os.path.abspath(os.fsdecode(path)) for path in left_out}
        self._code = list(code)
        self._to_watch: set[str] = set()
        self._inotify: int | None = None
        self._is_watched = self._changed = False
        self._spent = self._rescan_at = 0.0
        self._stamps = self._scan()
        newest = max((each[-1] for each in self._stamps.values()), default=0) / 1e9
        if self._attached and abs(time.time() - newest) < CLOCK_TICK:
            time.sleep(CLOCK_TICK)

    def _scan(self) -> Stamps:
        found: Stamps = {}
        seen: set[tuple[int, int]] = set()
        self._to_watch = {os.path.dirname(path) for path in (*self._attached, *self._code)}
        self._to_watch.update(self._attached)
        pending = [(path, False) for path in self._code] + [(path, True) for path in self._attached]
        while pending:
            path, is_attached = pending.pop()
            with contextlib.suppress(OSError):
                if stat.S_ISLNK((status := os.lstat(path)).st_mode):
                    status = os.stat(path)
                    self._to_watch.add(path)
                if not stat.S_ISDIR(status.st_mode):
                    found[path] = stamp(status)
                elif is_attached and (status.st_dev, status.st_ino) not in seen:
                    seen.add((status.st_dev, status.st_ino))
                    self._to_watch.add(path)
                    members = self._members(path)
                    found[path] = FOLDER if members else EMPTY_FOLDER
                    pending += ((member, True) for member in members)
        return found

    def _members(self, folder: str) -> list[str]:
        paths = (os.path.join(folder, name) for name in os.listdir(folder) if not _is_litter(name))
        return [path for path in paths if path not in self._left_out]

    def _differs(self, job: int) -> bool:
        """What the job's own tasks have made is for their children, and no input of the rest."""
        old, now = self._stamps, self._scan()
        if now == old:
            return False
        self._stamps, logs = now, _log_files()
        return not old.keys() <= now.keys() or any(
            new != FOLDER and new[0] not in logs and (path in old or not _is_result(path, job))
            for path, new in now.items()
            if new != old.get(path)
        )

    def _watch(self) -> bool:
        """Whether it now hears of all that the latest scan saw."""
        if self._inotify is None:
            self._inotify = _jm.watch_open()
            if self._inotify >= 0:
                weakref.finalize(self, os.close, self._inotify)
        fd = self._inotify
        return fd >= 0 and all(_jm.watch_add(fd, os.fsencode(path)) for path in self._to_watch)

    def have_changed(self, job: int) -> bool:
        start = time.monotonic()
        if self._is_watched and not _jm.watch_take(self._inotify or 0) and start < self._rescan_at:
            return self._changed
        # Watches go on before the scan, so that no change falls between the two.
        watched = self._to_watch if self._spent > WORTH_INOTIFY and self._watch() else set()
        self._changed = self._changed or self._differs(job)
        self._is_watched = bool(watched) and watched >= self._to_watch
        took = time.monotonic() - start
        self._spent += took
        self._rescan_at = start + max(RESCAN, took / RESCAN_SHARE)
        return self._changed


def _is_litter(name: str) -> bool:
    return name == "__pycache__" or (name.startswith(".jm-") and name.endswith(".part"))


def _is_result(path: str, job: int) -> bool:
    return _jm.result_job(os.fsencode(path)) == job

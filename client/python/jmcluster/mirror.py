"""In a runner: a copy of the user's own folders, each at its path on the client below one top."""

import os
import shutil
import stat
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from jmcluster.errors import Error

NAMES_LIMIT, BYTES_LIMIT = 5000, 32 << 20
OTHER_NAMES_LIMIT, OTHER_BYTES_LIMIT = 500, 1 << 20
WRITING = os.O_WRONLY | os.O_RDWR


class File(NamedTuple):
    """Or a folder. Its data is None if it, or some of what it holds, was left at home."""

    data: bytes | None
    mode: int
    size: int = 0
    modified: int = 0


class Mirror:
    def __init__(self, top: str) -> None:
        self.top = top
        self._lacking: set[str] = set()
        self._guarded = self._filling = False

    def fill(self, files: Mapping[str, File], client_directory: str, client_host: str) -> None:
        self._filling = True
        self._lacking.clear()
        shutil.rmtree(self.top, ignore_errors=True)
        for path, file in files.items():
            if file.data is not None:
                self._write(self.top + path, file, file.data)
        for path, file in sorted(files.items(), reverse=True):
            if file.data is None:
                self._stand_in(path, file, _find(path, file, client_directory, client_host))
        self._filling = False
        has_data = any(not path.endswith(".py") for path, file in files.items() if file.size)
        if has_data:
            self.guard()

    def guard(self) -> None:
        if not self._guarded:
            self._guarded = True
            sys.addaudithook(self._check)

    def _write(self, path: str, file: File, data: bytes) -> None:
        os.makedirs(path if stat.S_ISDIR(file.mode) else os.path.dirname(path), exist_ok=True)
        if not stat.S_ISDIR(file.mode):
            with open(path, "wb") as written:
                written.write(data)
            os.chmod(path, stat.S_IMODE(file.mode) & 0o777 | stat.S_IRUSR)
            os.utime(path, ns=(file.modified, file.modified))

    def _stand_in(self, path: str, file: File, found: str | None) -> None:
        """A link to where this machine has it; else something that is there and cannot be read."""
        place = self.top + path
        os.makedirs(os.path.dirname(place), exist_ok=True)
        if found and os.path.isdir(place):
            for name in set(os.listdir(found)) - set(os.listdir(place)):
                os.symlink(f"{found}/{name}", f"{place}/{name}")
        elif found:
            os.symlink(found, place)
        elif stat.S_ISDIR(file.mode):
            os.makedirs(place, exist_ok=True)
            self._lacking.add(place)
        elif not os.path.exists(place):
            os.mknod(place, stat.S_IFSOCK)
            self._lacking.add(place)

    def _is_lacking(self, path: str) -> bool:
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        return path in self._lacking

    def _check(self, event: str, args: tuple[Any, ...]) -> None:
        """Makes an error of what would otherwise give a wrong answer, or lose a file."""
        if event not in ("open", "os.listdir", "os.scandir") or self._filling:
            return
        if not isinstance(args[0], str | bytes | os.PathLike):
            return
        path = os.path.normpath(os.fsdecode(args[0]))
        if not path.startswith(f"{self.top}/") or "/__pycache__/" in path:
            return
        at_home = path.removeprefix(self.top)
        if event == "open" and args[2] & WRITING:
            raise PermissionError(
                f"'{at_home}' is in the worker's copy of your code, from which nothing comes "
                "home: write to the task's directory"
            )
        is_importing = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
        if self._is_lacking(path) and not is_importing:
            raise Error(
                f"'{at_home}' did not travel with your code, which takes at most "
                f"{NAMES_LIMIT:,} files and {BYTES_LIMIT >> 20} MiB that it names, and "
                f"{OTHER_NAMES_LIMIT} others of {OTHER_BYTES_LIMIT >> 20} MiB: attach it"
            )


def _find(path: str, file: File, client_directory: str, client_host: str) -> str | None:
    """Among the attached files, or on a disk that is shared with the client."""
    attached = os.path.abspath(os.path.relpath(path, client_directory))
    for place in (attached, path) if path.startswith(f"{client_directory}/") else (path,):
        try:
            status = os.stat(place)
        except OSError:
            continue
        if stat.S_ISDIR(file.mode):
            is_same_folder = os.uname().nodename == client_host or place == attached
            if is_same_folder or status.st_mtime_ns == file.modified:
                return place
        elif (status.st_size, status.st_mtime_ns) == (file.size, file.modified):
            return place
    return None

"""Ways to spoil stored files, and the calls that write them."""

import os

import pytest
from harness import BUILD, sanitizer


def overwrite(path, offset=None):
    """Changes four bytes: in the middle, or at an offset that may count from the end."""
    with open(path, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(start := size // 2 if offset is None else offset % size)
        changed = bytes(byte ^ 0x55 for byte in file.read(4))
        file.seek(start)
        file.write(changed)


HARMS = {
    "start": lambda path: overwrite(path, 0),
    "middle": overwrite,
    "end": lambda path: overwrite(path, -4),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "removed": os.unlink,
}


class DiskFaults:
    """For programs started with `env`. programs/disk_faults.c says what it does."""

    def __init__(self, lab):
        if sanitizer() == "tsan":
            pytest.skip("the preloaded library hides from ThreadSanitizer who closes a descriptor")
        self.plan = lab.root / "disk-fault"
        self.env = {"LD_PRELOAD": BUILD / "tests/disk_faults.so", "DISK_FAULT": self.plan}

    def set(self, call, part, nth, errno):
        self.plan.write_text(f"{call} {part} {nth} {errno}")

    def calls_left(self):
        """Up to and including the one to spoil; -1 after it."""
        return int(self.plan.read_text().split()[2])

    def clear(self):
        """Returns whether the one call has been spoilt."""
        struck = self.calls_left() == -1
        self.plan.unlink()
        return struck


def remove_cached_files(lab):
    """So that the next task has to get them from the manager."""
    for daemon in lab.daemons:
        for path in daemon.state.glob("cache/*"):
            path.unlink()

"""A progress bar on standard error: redrawn on a terminal or in a notebook, else one last line."""

import sys
import time
from datetime import timedelta

WIDTH = 24
INTERVAL = 0.1


class Bar:
    def __init__(self, shown: bool) -> None:
        self._shown = shown and sys.stderr is not None
        self._live = self._shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._began = self._drawn = time.monotonic()
        self._counts = (0, 0, 0)
        self._ended_before: int | None = None
        self._length = 0
        self._time_left = 0.0

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._draw("\n")

    def update(self, total: int, succeeded: int, failed: int, time_left: float = 0) -> None:
        """Without the manager's `time_left`, the rate so far gives one."""
        self._counts, self._time_left = (total, succeeded, failed), time_left
        if self._ended_before is None:
            self._ended_before, self._began = succeeded + failed, time.monotonic()
        if self._live and time.monotonic() - self._drawn >= INTERVAL:
            self._draw("")

    def _draw(self, end: str) -> None:
        self._drawn = time.monotonic()
        total, succeeded, failed = self._counts
        ended = succeeded + failed
        filled = WIDTH * ended // max(total, 1)
        line = f"[{'#' * filled}{'-' * (WIDTH - filled)}] {ended:,}/{total:,}"
        if failed:
            line += f", {failed:,} failed"
        if recent := ended - (self._ended_before or 0):
            rate = recent / max(self._drawn - self._began, 1e-6)
            line += f", {rate:,.0f}/s" if rate >= 10 else f", {rate:.2g}/s"
            if ended < total:
                left = self._time_left or (total - ended) / rate
                line += f", {timedelta(seconds=round(left))} left"
        sys.stderr.write(("\r" if self._live else "") + line.ljust(self._length) + end)
        sys.stderr.flush()
        self._length = len(line)

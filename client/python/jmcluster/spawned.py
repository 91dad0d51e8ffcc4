"""Runs as __main__ in a process that a task has spawned, which then copies these globals."""

import functools

from jmcluster.spawning import make_main

if __name__ == "__mp_main__":
    __getattr__ = functools.partial(getattr, make_main())

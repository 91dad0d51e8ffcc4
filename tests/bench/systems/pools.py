"""multiprocessing.Pool, and the workloads that jmcluster.Pool shares with it."""

import multiprocessing
import os
import zlib
from functools import cached_property

from systems.base import MIB, System, now

FEW = list(range(10))


class Pools:
    """For a system whose new_pool() gives a Pool of two processes."""

    @cached_property
    def processes(self):
        return self.new_pool()

    def pool_start(self, n):
        with self.new_pool() as pool:
            assert pool.map(abs, FEW) == FEW

    def pool_small(self, n):
        assert self.processes.map(abs, FEW) == FEW

    def pool_map(self, n):
        numbers = list(range(n))
        assert self.processes.map(abs, numbers) == numbers

    def pool_imap(self, n):
        assert list(self.processes.imap(abs, iter(range(n)))) == list(range(n))

    def pool_apply(self, n):
        results = [self.processes.apply_async(abs, [number]) for number in range(n)]
        assert [result.get() for result in results] == list(range(n))

    def pool_busy(self, n):
        assert self.processes.map(sum, [range(500_001)] * n) == [125_000_250_000] * n

    def pool_large(self, n):
        self.pool_small(1)
        inputs = [os.urandom(MIB) for _ in range(n)]
        began = now()
        sums = self.processes.map(zlib.crc32, inputs)
        seconds = now() - began
        assert sums == list(map(zlib.crc32, inputs))
        return n / seconds


class Multiprocessing(System, Pools):
    isolated = False

    def new_pool(self):
        return multiprocessing.Pool(self.slots)

    def map(self, n):
        self.pool_map(n)

    def submit(self, n):
        self.pool_apply(n)

    def roundtrip(self, n):
        assert self.processes.apply(abs, [n]) == n

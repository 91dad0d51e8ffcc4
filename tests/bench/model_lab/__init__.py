"""A lab on one machine: a head, a laptop and one-slot workers, each behind a port of one speed.

The ports are slow enough that they, and not this machine's cores, set the pace. So results are in
link times: seconds, over the time that one port needs for one payload."""

from dataclasses import dataclass

TCP_SHARE = 1448 / 1514  # of an Ethernet frame
SLOW_PORT = 0.1

WORKLOADS = {
    "broadcast": "every worker reads one payload from the laptop",
    "pipeline": "a chain for each worker: make a payload, make another from it, take its checksum",
    "shuffle": "a payload for each worker is made in W parts; W tasks each read one part of all",
    "exchange": "a shuffle whose parts are cut from whole payloads, so that they have to move",
    "wide": "broadcast to four times the workers, on ports of a quarter of the speed",
    "slow_port": "broadcast with one port at a tenth of the speed: the other workers' tasks",
}

# For each way to run a workload: the system in tests/bench/systems that it needs.
SYSTEMS = {"jm": "jm", "jm-executor": "jm", "jm-commands": "jm", "dask": "dask", "ray": "ray"}


def takes_part(system, workload):
    if workload == "exchange":
        return system != "jm-commands"
    return workload not in ("wide", "slow_port") or system in ("jm", "jm-commands")


@dataclass(frozen=True)
class Trial:
    system: str
    workload: str
    workers: int
    mbit: float
    payload: int  # bytes

    @property
    def shape(self):
        return "broadcast" if self.workload in ("wide", "slow_port") else self.workload

    @property
    def link_time(self):
        return self.payload * 8 / (self.mbit * 1e6 * TCP_SHARE)

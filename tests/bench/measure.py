"""measure.py SYSTEM WORKLOAD N RUNS, as launch.py starts it."""

import socket
import statistics
import sys

from systems import SYSTEMS
from workloads import WORKLOADS


def figure(value):
    return f"{value:.{0 if value >= 100 else 3}f}"


def measure(name, workload_name, n, runs):
    system, workload = SYSTEMS[name](), WORKLOADS[workload_name]
    if system.isolated and [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        sys.exit(f"{name} runs only where loopback is the one network interface")
    try:
        system.start(workload.slots)
        values = workload.measure(getattr(system, workload_name), n, runs)
    finally:
        system.stop()
    print(f"# N = {n}:", *map(figure, values))
    print(name, workload_name, figure(statistics.median(values)), workload.unit)


if __name__ == "__main__":
    measure(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))

"""Builds the lab's network, and starts each system's daemons in it."""

import os
import socket
import sys

from harness import BUILD, Lab, until
from network import Network
from systems.frameworks import Ray

START_LIMIT = 300

# `ray start` joins a cluster only with the switch that Ray.keep_local turns off, and then looks for
# a route to a public address to learn its own. So the switch is on in this one process, which is
# told the answer.
RAY_START = """
import sys
from ray._private import ray_constants, services
from ray.scripts.scripts import main
address = sys.argv[sys.argv.index("--node-ip-address") + 1]
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: address
main()
"""


class ModelLab(Lab):
    def __init__(self, workers, mbit):
        if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
            sys.exit("the model lab runs only where loopback is the one network interface")
        super().__init__()
        self.env |= {name: os.environ[name] for name in ("PATH", "TMPDIR")}
        self.env |= {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
        network = Network(self)
        self.head, self.laptop, *self.pcs = (network.host(mbit) for _ in range(workers + 2))
        self.client_prefix = self.laptop.prefix

    def start_jm(self, prefix=()):
        """With 5 ms added to each of the daemons' syncs. `prefix` is for the workers."""
        env = {"LD_PRELOAD": BUILD / "bench/slow_disk"}
        self.manager(address=f"{self.head.address}:27350", prefix=self.head.prefix, env=env)
        for pc in self.pcs:
            self.worker(
                pc.port, slots=1, prefix=[*pc.prefix, *prefix], cwd="/", env=env, wait=False
            )
        ready = ["ready"] * len(self.pcs)
        until(
            lambda: [each["state"] for each in self.workers().values()] == ready,
            "the workers",
            START_LIMIT,
        )

    def start_dask(self):
        worker = ("worker", f"{self.head.address}:8786", "--nthreads", 1, "--no-nanny")
        for host in self.head, *self.pcs:
            own = ("--host", host.address, "--dashboard-address", f"{host.address}:0")
            role = ("scheduler",) if host is self.head else (*worker, "--memory-limit", 0)
            self.spawn("dask", *role, *own, "--no-dashboard", prefix=host.prefix)

    def start_ray(self, payload):
        Ray.keep_local()
        self.env |= os.environ | {"RAY_memory_monitor_refresh_ms": "0"}
        store = ("--object-store-memory", max(100 << 20, payload * 12))
        for host in self.head, self.laptop, *self.pcs:
            joins = ("--address", f"{self.head.address}:6379")
            role = ("--head", "--include-dashboard=false") if host is self.head else joins
            has = (
                "--num-cpus",
                int(host in self.pcs),
                "--num-gpus",
                0,
                "--resources",
                '{"TPU": 0}',
            )
            flags = (*role, "--node-ip-address", host.address, *has, *store)
            start = ("python3", "-c", RAY_START, "start", *flags)
            self.run(*start, prefix=host.prefix, limit=START_LIMIT)

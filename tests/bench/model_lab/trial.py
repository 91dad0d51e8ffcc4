"""Builds the lab, runs one Trial (given as JSON), and prints its link times and the payloads that
crossed the head's port. It runs in namespaces of its own, so all that it starts ends with it."""

import json
import os
import socket
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from harness import BUILD, Lab, until  # noqa: E402
from network import Network  # noqa: E402
from systems.frameworks import Ray  # noqa: E402

from model_lab import SLOW_PORT, SYSTEMS, Trial, commands  # noqa: E402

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


def start_jm(lab, trial, head, laptop, pcs):
    env = {"LD_PRELOAD": BUILD / "bench/slow_disk"} if trial.slow_disk else {}
    lab.manager(address=f"{head.address}:27350", prefix=head.prefix, env=env)
    for pc in pcs:
        lab.worker(pc.port, slots=1, prefix=pc.prefix, cwd="/", wait=False)
    until(
        lambda: [each["state"] for each in lab.workers().values()] == ["ready"] * len(pcs),
        "the workers",
        START_LIMIT,
    )


def start_dask(lab, trial, head, laptop, pcs):
    worker = ("worker", f"{head.address}:8786", "--nthreads", 1, "--no-nanny", "--memory-limit", 0)
    for host in head, *pcs:
        own = ("--host", host.address, "--no-dashboard", "--dashboard-address", f"{host.address}:0")
        role = ("scheduler",) if host is head else worker
        lab.spawn("dask", *role, *own, prefix=host.prefix)


def start_ray(lab, trial, head, laptop, pcs):
    Ray.keep_local()
    lab.env |= os.environ | {"RAY_memory_monitor_refresh_ms": "0"}
    store = ("--object-store-memory", max(100 << 20, trial.payload * 12))
    for host in head, laptop, *pcs:
        joins = ("--address", f"{head.address}:6379")
        role = ("--head", "--include-dashboard=false") if host is head else joins
        has = ("--num-cpus", int(host in pcs), "--num-gpus", 0, "--resources", '{"TPU": 0}')
        flags = (*role, "--node-ip-address", host.address, *has, *store)
        lab.run("python3", "-c", RAY_START, "start", *flags, prefix=host.prefix, limit=START_LIMIT)


def run_functions(lab, trial, head, laptop):
    words = (trial.system, trial.shape, trial.workers, trial.payload, head.address, laptop.address)
    argv = ("python3", HERE / "functions.py", *words)
    return map(float, lab.run(*argv, prefix=laptop.prefix, limit=None).out.split()[-2:])


def measure(trial):
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        sys.exit("the model lab runs only where loopback is the one network interface")
    lab = Lab()
    lab.env |= {name: os.environ[name] for name in ("PATH", "TMPDIR")}
    lab.env |= {"PYTHONPATH": str(BUILD / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    network = Network(lab)
    head, laptop, *pcs = (network.host(trial.mbit) for _ in range(trial.workers + 2))
    slow = pcs[len(pcs) // 2] if trial.workload == "slow_port" else None
    if slow:
        slow.limit(trial.mbit * SLOW_PORT)
    lab.client_prefix = laptop.prefix
    start = {"jm": start_jm, "dask": start_dask, "ray": start_ray}[SYSTEMS[trial.system]]
    start(lab, trial, head, laptop, pcs)

    if trial.system == "jm-commands":
        began, ended = commands.run(lab, trial)
    else:
        began, ended = run_functions(lab, trial, head, laptop)
    through_head = sum(head.carried().values()) / trial.payload
    if slow:
        ended = max(task["ended"] for task in lab.tasks("last") if task["worker"] != slow.port)
    print((ended - began) / trial.link_time, through_head)


if __name__ == "__main__":
    measure(Trial(**json.loads(sys.argv[1])))

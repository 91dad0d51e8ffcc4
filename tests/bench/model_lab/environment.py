"""Makes an environment on the laptop, gets it to workers that cannot see it, and prints the times.
It runs in namespaces of its own, so all that it starts ends with it."""

import os
import random
import shutil
import socket
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from harness import Lab  # noqa: E402
from network import Network  # noqa: E402
from software import SITE, apart, copies, package_install, program_write, stored_bytes  # noqa: E402

from model_lab import ssh  # noqa: E402

MIB = 1 << 20
LARGE_FILES, LARGE_SHARE = 20, 0.6  # as the libraries of a scientific environment
SMALL_PACKAGE = 100_000
SETTLED = 3  # seconds, after which the client trusts a file's times


def environment_make(path, files, mib):
    """Its bytes compress to about a third, as those of real ones do."""
    chance = random.Random(1)
    large = int(mib * MIB * LARGE_SHARE / LARGE_FILES)
    small = int(mib * MIB * (1 - LARGE_SHARE) / files)
    sizes = [large] * LARGE_FILES + [chance.randrange(2 * small + 1) for _ in range(files)]
    for number, size in enumerate(sizes):
        file = path / SITE / f"package{number // 200}/part{number // 20}/file{number}.bin"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"".join(chance.randbytes(80) * 3 for _ in range(size // 240)))
    (path / "conda-meta").mkdir()
    (path / "conda-meta/history").touch()  # conda-pack takes its time from there
    program_write(path / "bin/count", '#!/bin/sh\nls "${0%/*}"/../lib/*/site-packages | wc -l\n')
    os.sync()
    time.sleep(SETTLED)


def timed(call, *words, **options):
    began = time.monotonic()
    call(*words, **options)
    return time.monotonic() - began


def show(name, value, unit="s"):
    print(f"  {name:58}{value:10.2f} {unit}", flush=True)


def pack_time(lab, environment):
    """To a manager of its own, with no port in the way."""
    manager = lab.manager()
    seconds = timed(lab.jm, "submit", "--hold", "--", environment / "bin/count", limit=None)
    size = stored_bytes(manager)
    manager.stop()
    shutil.rmtree(manager.state)
    return seconds, size


def measure_jm(lab, environment, head, laptop, pcs):
    packing, size = pack_time(lab, environment)
    lab.client_prefix = laptop.prefix
    manager = lab.manager(address=f"{head.address}:27350", prefix=head.prefix)
    hidden = apart(environment.parent)
    workers = [lab.worker(pc.port, slots=1, prefix=[*pc.prefix, *hidden], cwd="/") for pc in pcs]

    def on_each(*words):
        tasks = ("--together", len(pcs))
        return timed(lab.jm, "run", "--scratch", *tasks, *words, limit=None)

    on_each("--", "true")
    (lab.work / "payload").write_bytes(os.urandom(size))
    broadcast = on_each("--attach", "payload", "--", "true")
    program = ("--", environment / "bin/count")
    first = on_each(*program)
    assert all(copies(worker) for worker in workers), "a worker did not get it"
    os.sync()  # or writing out all the copies would take the cores that the workers share
    plain, second = (min(on_each(*words) for _ in range(3)) for words in (("--", "true"), program))
    before = stored_bytes(manager)
    package_install(environment / SITE, "added", data=SMALL_PACKAGE)
    changed = on_each(*program)

    show("jm: compressed", size / MIB, "MiB")
    show("jm: packing", packing)
    show("jm: a broadcast of as many bytes", broadcast)
    show("jm: the first job, to the last worker's result", first)
    show("jm: that, less packing, over the broadcast", (first - packing) / broadcast, "times")
    show("jm: what it adds to a second job", second - plain)
    show("jm: a job after adding a small package", changed)
    show(
        "jm: sent for it, over its size", (stored_bytes(manager) - before) / SMALL_PACKAGE, "times"
    )


def measure_conda_pack(lab, environment, head, laptop, pcs):
    """With all cores, and to all workers at once."""
    ssh.start(lab, pcs)
    flags = ssh.FLAGS

    def deliver(pc):
        there = lab.folder(pc.port)
        unpack = f"cd {there} && tar xzf env.tar.gz && bin/count"
        script = (
            f"scp {flags} env.tar.gz {pc.address}:{there} && ssh {flags} {pc.address} '{unpack}'"
        )
        return lab.spawn("sh", "-c", script, prefix=laptop.prefix)

    began = time.monotonic()
    lab.run("conda-pack", "-q", "-j", "-1", "-p", environment, "-o", "env.tar.gz", limit=None)
    show("conda-pack: packing", time.monotonic() - began)
    for delivery in [deliver(pc) for pc in pcs]:
        delivery.finish(limit=None)
    show("conda-pack: with scp and tar, to the last worker's result", time.monotonic() - began)


def measure(system, workers, mbit, files, mib):
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        sys.exit("the model lab runs only where loopback is the one network interface")
    lab = Lab()
    lab.env |= {"PATH": f"{lab.env['PATH']}:{os.environ['PATH']}", "TMPDIR": os.environ["TMPDIR"]}
    environment = lab.folder("own") / "environment"
    environment_make(environment, int(files), float(mib))
    network = Network(lab)
    head, laptop, *pcs = (network.host(float(mbit)) for _ in range(int(workers) + 2))
    {"jm": measure_jm, "conda-pack": measure_conda_pack}[system](
        lab, environment, head, laptop, pcs
    )


if __name__ == "__main__":
    measure(*sys.argv[1:])

"""Prints the figures of tests/bench/tunnels. It runs in namespaces of its own, so all that it
starts ends with it."""

import os
import socket
import statistics
import sys
import time
import tty
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from harness import BUILD, Lab, until  # noqa: E402
from network import Network  # noqa: E402

from model_lab import TCP_SHARE, ssh  # noqa: E402

SLOW_DISK = {"LD_PRELOAD": BUILD / "bench/slow_disk"}
KEYSTROKES, RUNS = 500, 3
DOWNLOAD = """
import sys, time, urllib.request
began = time.monotonic()
size = len(urllib.request.urlopen(f"http://127.0.0.1:{sys.argv[1]}/payload").read())
print(size, time.monotonic() - began)
"""


def show(name, value, unit):
    print(f"{name:48}{value:10.2f} {unit}", flush=True)


def measure_echo(lab):
    lab.manager(env=SLOW_DISK)
    lab.worker()
    ours, its = os.openpty()
    tty.setraw(its)
    shell = lab.jm_spawn("shell", stdin=its, stdout=its, env={"TERM": "dumb"})
    os.write(ours, b"PS1=$((6 * 7))\r")
    seen, times = b"", []
    while not seen.endswith(b"\n42"):
        seen += os.read(ours, 4096)
    for number in range(KEYSTROKES):
        time.sleep(0.01)
        began = time.monotonic()
        os.write(ours, b"\x7f" if number % 2 else b"x")
        assert os.read(ours, 4096)
        times.append((time.monotonic() - began) * 1000)
    os.write(ours, b"exit\r")
    shell.finish()
    show("a keystroke's echo, median", statistics.median(times), "ms")
    show("a keystroke's echo, 99th percentile", statistics.quantiles(times, n=100)[-1], "ms")


def measure_download(lab, mbit, size, with_ssh):
    network = Network(lab)
    head, laptop, pc = (network.host(mbit) for _ in range(3))
    lab.client_prefix = laptop.prefix
    lab.manager(address=f"{head.address}:27350", prefix=head.prefix, env=SLOW_DISK)
    lab.worker("pc", prefix=pc.prefix)
    (lab.work / "payload").write_bytes(os.urandom(size))
    job = lab.submit(f"{sys.executable} -m http.server --bind 127.0.0.1 8000")
    until(lambda: lab.output(job, "1"))
    forward = lab.jm_spawn("forward", job, 1, "8001:8000")
    until(lambda: forward.out)
    ports = {"jm forward": 8001}
    if with_ssh:
        ssh.start(lab, [pc])
        words = ("-L", "8002:127.0.0.1:8000", pc.address, "echo up; sleep 1000")
        other = lab.spawn("ssh", *ssh.FLAGS.split(), *words, prefix=laptop.prefix)
        until(lambda: other.out)
        ports["ssh -L"] = 8002

    def share_of_port(port):
        done = lab.run(sys.executable, "-c", DOWNLOAD, port, prefix=laptop.prefix, limit=None)
        got, seconds = done.out.split()
        assert int(got) == size
        return 100 * size * 8 / float(seconds) / (mbit * 1e6 * TCP_SHARE)

    runs = [[share_of_port(port) for port in ports.values()] for _ in range(RUNS)]
    for name, shares in zip(ports, zip(*runs, strict=True), strict=True):
        show(f"a download through {name}", statistics.median(shares), "% of the port")


if __name__ == "__main__":
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        sys.exit("the model lab runs only where loopback is the one network interface")
    measure_echo(Lab())
    measure_download(Lab(), float(sys.argv[1]), int(sys.argv[2]) << 20, sys.argv[3] == "1")

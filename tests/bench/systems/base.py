"""What the drivers share. A driver runs in a scratch folder, which is also its HOME."""

import os
import random
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import MappingProxyType

from workloads import SLOTS

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("JM_BUILD", "build")
LOOPBACK = "127.0.0.1"
MIB = 1 << 20
now = time.perf_counter


class System:
    isolated = True  # runs where there is only loopback, since some peers call out by default
    service = None  # a daemon that it needs, which is also a purpose in scripts/packages.txt
    requirement = None  # from PyPI
    targets = ()  # what `make` builds for it, in the build folder
    slowness = 1  # `make bench` divides its N by this where the result is a rate
    sizes = MappingProxyType({})  # its own N for a workload, in place of that
    only = ()  # the workloads that it is kept to

    def __init__(self):
        self.daemons = []

    def start(self, slots):
        self.slots = slots

    def spawn(self, *argv, prefix=()):
        with open(f"{Path(argv[0]).name}.log", "ab") as log:
            words = list(map(str, (*prefix, *argv)))
            self.daemons.append(subprocess.Popen(words, stdout=log, stderr=log))
        return self.daemons[-1]

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()


class Results:
    """For a system whose gather_calls(function, arguments) gives the result for each argument."""

    def results(self, n, size):
        began = now()
        results = self.gather_calls(lambda _: b"x" * size, range(n))
        assert [len(result) for result in results] == [size] * n
        return n * size / MIB / (now() - began)

    def mixed(self, n):
        """Log-normal sleeps: half are under 0.3 ms, and one in a thousand is over 0.1 s."""
        draw = random.Random(n)
        lengths = [min(draw.lognormvariate(-8, 2), 0.5) for _ in range(n)]
        self.gather_calls(lambda _: None, range(20))
        seconds = timed(self.gather_calls, lambda length: time.sleep(length), lengths)
        return 100 * sum(lengths) / SLOTS / seconds

    def results_1k(self, n):
        return self.results(n, 1024)

    def results_1m(self, n):
        return self.results(n, MIB)

    def results_100m(self, n):
        return self.results(n, 100 * MIB)


def output(*argv, input=None):
    with open("commands.log", "ab") as log:
        return subprocess.check_output(list(map(str, argv)), input=input, stderr=log, text=True)


def octave(code):
    """Runs code that prints the seconds that it took."""
    flags = ("--norc", "--no-history", "--quiet", "--path", BUILD / "octave")
    return float(output("octave-cli", *flags, "--eval", code))


def octave_map(call, n, setup=""):
    """Times an expression that maps an identity function over `inputs`, after a small one."""
    return octave(
        f"{setup} inputs = num2cell((1:20)'); {call}; inputs = num2cell((1:{n})');"
        f"tic; results = {call}; seconds = toc; assert(isequal(results, inputs)); disp(seconds)"
    )


def timed(function, *arguments):
    began = now()
    function(*arguments)
    return now() - began


def until(condition, pause=0.005, limit=300):
    deadline = now() + limit
    while not condition():
        if now() > deadline:
            sys.exit(f"gave up after {limit} s at {condition.__code__}")
        time.sleep(pause)


def listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


def memory_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def tail_seconds(n):
    """The arguments of sleep in the `tail` workload, a line each."""
    return "0\n" * n + "2\n" * 4


def tree(n):
    """Each task's parents, by index. Every task but the last is the parent of one."""
    leaves = (n + 1) // 2
    return [()] * leaves + [
        tuple(range(2 * inner, min(2 * inner + 2, n - 1))) for inner in range(n - leaves)
    ]


def layers(n):
    """The same for a hundred layers, and a last task that takes the last layer."""
    width = max(n // 100, 2)
    inner = [(i - width, i // width * width - width + (i + 1) % width) for i in range(width, n - 1)]
    return ([()] * width + inner)[: n - 1] + [tuple(range(max(n - 1 - width, 0), n - 1))]


class Graphs:
    """For a system whose graph(parents) runs a task for each, and gives the last one's value.
    A task returns one more than its deepest parent, so a wrong order would show."""

    def timed_graph(self, parents):
        depths = []
        for each in parents:
            depths.append(1 + max((depths[index] for index in each), default=0))
        began = now()
        assert self.graph(lambda *values: 1 + max(values, default=0), parents) == depths[-1]
        return now() - began

    def tree(self, n):
        return self.timed_graph(tree(n))

    def layers(self, n):
        return self.timed_graph(layers(n))

    def chain(self, n):
        return self.timed_graph([(), *((index,) for index in range(n - 1))])

    def fan_in(self, n):
        return self.timed_graph([()] * (n - 1) + [tuple(range(n - 1))])


def make_large_file(mib):
    """With new random bytes each time, on the disk, so that no cache or compression helps."""
    with open("large", "wb") as file:
        for _ in range(mib):
            file.write(os.urandom(MIB))
    os.sync()
    return "large"


def make_small_files(count, size=1024):
    top = Path(f"small-{time.monotonic_ns()}")
    for number in range(count):
        folder = top / str(number // 100)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_bytes(os.urandom(size))
    os.sync()
    return top

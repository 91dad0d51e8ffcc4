"""Bare work queues, each with a client and workers in C."""

from pathlib import Path

from systems.base import BUILD, LOOPBACK, System, listening, memory_mib, output, until


class Queue(System):
    flags = ()

    def start(self, slots):
        self.server = self.spawn(*self.server_command())
        until(lambda: listening(self.PORT))
        for _ in range(slots):
            self.spawn(BUILD / self.targets[0], "work", 0, *self.flags)

    def drive(self, action, n):
        return float(output(BUILD / self.targets[0], action, n, *self.flags))

    def commands(self, n):
        return self.drive("commands", n)

    def functions(self, n):
        return self.drive("functions", n)

    def queue(self, n):
        print(f"# submitted in {self.drive('queue', n):.3f} s")
        return memory_mib(self.server.pid)


class Gearman(Queue):
    """In memory: a crash loses every task."""

    PORT = 4730
    service = "gearmand"
    targets = ("bench/gearman",)
    slowness = 5
    store = ()

    def server_command(self):
        address = ("--listen", LOOPBACK, "--port", self.PORT)
        tuning = ("--threads", 1, "--hashtable-buckets", 100003)
        return "gearmand", *address, *tuning, "-l", "stderr", "-P", "pid", *self.store


class DurableGearman(Gearman):
    flags = ("stored",)
    slowness = 1000
    store = ("-q", "libsqlite3", "--libsqlite3-db", "queue.db")
    queue = None  # its memory is that of the other, and it would take minutes


class Beanstalkd(Queue):
    """With a log, synced at each write."""

    PORT = 11300
    service = "beanstalkd"
    targets = ("bench/beanstalkd",)
    slowness = 200

    def server_command(self):
        Path("binlog").mkdir()
        return "beanstalkd", "-l", LOOPBACK, "-p", self.PORT, "-b", "binlog", "-f0"

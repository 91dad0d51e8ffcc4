"""This project at scale: long queues and histories, huge jobs, many clients, many workers."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from systems.base import BUILD, listening, memory_mib, now, output, timed, until
from systems.jobmanager import Cluster, jm

STATUS_SAMPLES = 30
FILES_A_TASK = 20
FLEET_SETTLING = 2
FLEET_WINDOW = 10


def status_ms():
    return statistics.median(timed(jm, "status", "last") for _ in range(STATUS_SAMPLES)) * 1e3


def cpu_seconds(pid):
    """Of its threads, and of its children's."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    children = [child for thread in threads for child in (thread / "children").read_text().split()]
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    return own + sum(map(cpu_seconds, children))


def disk_mib(folder):
    return int(subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()[0]) / 1024


class Scale(Cluster):
    def crash(self):
        self.manager.kill()
        self.manager.wait()

    # ------------------------------------------------------------ a long queue

    def status(self, n):
        jm("run", "--", "/bin/true")
        idle = status_ms()
        self.queue(n)
        loaded = status_ms()
        print(f"# jm status: {idle:.2f} ms idle, {loaded:.2f} ms while the queue is worked on")
        print(f"# the manager's peak: {memory_mib(self.manager.pid, 'VmHWM'):.1f} MiB")
        return loaded / idle

    def recovery(self, n):
        self.queue(n)
        self.crash()
        began = now()
        self.manager_start(self.address)
        until(lambda: listening(int(self.address.split(":")[1])), 0.001)
        assert json.loads(jm("status", "last", "--json"))["tasks"]["total"] == n
        seconds = now() - began
        print(f"# after the restart: {memory_mib(self.manager.pid, 'VmHWM'):.1f} MiB")
        return seconds

    def history(self, n):
        self.functions(n)
        print(f"# {disk_mib('manager'):.0f} MiB on disk")
        return self.recovery(max(n // 10, 1))

    def idle(self, n):
        jm("run", "--array", "1-10", "--", "/bin/true")
        time.sleep(1)
        pids = (self.manager.pid, self.workers[0].pid)
        before = [cpu_seconds(pid) for pid in pids]
        time.sleep(n)
        shares = [(cpu_seconds(pid) - was) / n * 100 for pid, was in zip(pids, before, strict=True)]
        print("# manager {:.4f} %, worker {:.4f} %".format(*shares))
        return sum(shares)

    # ------------------------------------------------------------ many jobs

    def small_jobs(self, manner, n):
        seconds = float(output(BUILD / "bench/jobs", manner, n))
        print(f"# jm jobs then takes {timed(jm, 'jobs'):.3f} s; ", end="")
        print(f"the manager's peak: {memory_mib(self.manager.pid, 'VmHWM'):.1f} MiB")
        return n / seconds

    def jobs(self, n):
        return self.small_jobs("jobs", n)

    def clients(self, n):
        return self.small_jobs("clients", n)

    def requests(self, n):
        return self.small_jobs("requests", n)

    # ------------------------------------------------------------ one huge job

    def read_huge_job(self, n, *command):
        output(BUILD / "bench/functions", n, "print")
        began = now()
        with subprocess.Popen([BUILD / "bin/jm", *command], stdout=subprocess.PIPE) as reader:
            lines = sum(data.count(b"\n") for data in iter(reader.stdout.read1, b""))
        assert reader.returncode == 0 and lines >= n
        return n / (now() - began)

    def listing(self, n):
        return self.read_huge_job(n, "tasks", "last")

    def output(self, n):
        return self.read_huge_job(n, "output", "last")

    def fetch_results(self, tasks, *command):
        """The seconds that it takes, and the sizes of the files that came."""
        jm("submit", "--scratch", "--array", f"1-{tasks}", "--", *command)
        jm("wait", "last")
        os.sync()
        began, peak = now(), 0
        command = [BUILD / "bin/jm", "fetch", "last", "--into", "home"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as fetch:
            while fetch.poll() is None:
                with contextlib.suppress(TypeError):  # it has just ended
                    peak = memory_mib(fetch.pid, "VmHWM")
                time.sleep(0.005)
        seconds = now() - began
        assert fetch.returncode == 0
        print(f"# {seconds:.3f} s, in {peak:.1f} MiB")
        return seconds, [path.stat().st_size for path in Path("home").iterdir()]

    def fetch(self, n):
        tasks, each = max(n // FILES_A_TASK, 1), min(n, FILES_A_TASK)
        script = f"head -c {each}K /dev/urandom | split -b 1K - $JM_TASK-"
        seconds, sizes = self.fetch_results(tasks, "sh", "-c", script)
        assert sizes == [1024] * (tasks * each)
        return len(sizes) / seconds

    def fetch_large(self, n):
        script = f"head -c {n * 256}K /dev/urandom >$JM_TASK"
        seconds, sizes = self.fetch_results(4, "sh", "-c", script)
        assert sizes == [n << 18] * 4
        return n / seconds

    def destroy(self, n):
        empty = disk_mib("manager")
        self.functions(n)
        full, began = disk_mib("manager"), now()
        print(
            f"# jm destroy returns in {timed(jm, 'destroy', 'last'):.3f} s; {full:.0f} MiB before"
        )
        # The write-ahead log keeps some MiB.
        until(lambda: disk_mib("manager") < empty + (full - empty) / 10 + 16, 0.02)
        return now() - began

    # ------------------------------------------------------------ many workers

    def fleet_start(self, n):
        flags = ("--state", "fleet", "--profile", "manager/admin.profile", "--join-only")
        output(BUILD / "bin/workerd", *flags)
        (profile,) = Path("fleet").glob("*.profile")
        command = [BUILD / "bench/fleet", profile, str(n)]
        self.generator = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.daemons.append(self.generator)
        print(f"# all joined in {timed(self.fleet_sample, 0, n):.2f} s")
        jm("submit", "--array", f"1-{n * 1000}", "--", "sleep", "1")

    def fleet_sample(self, delay, welcomed=None):
        """The time and the work done, after that delay and once that many have a session."""
        earliest = time.monotonic() + delay
        for line in self.generator.stdout:
            at, sessions, worked = map(float, line.split())
            if at >= earliest and welcomed in (None, sessions):
                return at, worked
            assert at < earliest + 120, f"{sessions:.0f} workers have a session, not {welcomed}"
        raise AssertionError("the load generator has ended")

    def fleet(self, n):
        self.fleet_start(n)
        began, before = self.fleet_sample(FLEET_SETTLING)
        pids = (self.manager.pid, self.generator.pid)
        used = [cpu_seconds(pid) for pid in pids]
        ended, after = self.fleet_sample(FLEET_WINDOW)
        cores = [
            (cpu_seconds(p) - was) / (ended - began) for p, was in zip(pids, used, strict=True)
        ]
        print("# cores in use: manager {:.2f}, load generator {:.2f}; ".format(*cores), end="")
        print(f"the manager's peak: {memory_mib(self.manager.pid, 'VmHWM'):.0f} MiB")
        return (after - before) / (ended - began) / n * 100

    def adoption(self, n):
        self.fleet_start(n)
        self.fleet_sample(FLEET_SETTLING)
        self.crash()
        self.fleet_sample(0, welcomed=0)
        began = time.monotonic()
        self.manager_start(self.address)
        seconds = self.fleet_sample(0, welcomed=n)[0] - began
        assert "was lost" not in Path("jobmanagerd.log").read_text()
        return seconds

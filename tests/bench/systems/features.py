"""This project's clients on large inputs: tables, flows, DCR, and watching a long queue."""

import json
import os
import pty
import statistics
import subprocess
import time
import urllib.request
from functools import cached_property
from pathlib import Path

from systems.base import BUILD, memory_mib, now, octave, output, timed
from systems.jobmanager import jm
from systems.scale import Scale

WARM_POOL = "warning('error', 'jobmanager:serial'); parpool(); parfor i = 1:8, pause(0.1); end;"

VIEW_SAMPLES = 10
VIEW_PAUSE = 1


def jm_measured(*argv):
    """The seconds that a command takes, and its peak memory in MiB."""
    began = now()
    output("time", "-f", "%M", "-o", "peak", BUILD / "bin/jm", *argv)
    return now() - began, int(Path("peak").read_text()) / 1024


def note(*argv):
    seconds, peak = jm_measured(*argv)
    print(f"# jm {' '.join(map(str, argv))}: {seconds:.3f} s, {peak:.0f} MiB")
    return seconds


def flow_write(parents):
    """Step I waits for the steps parents[I]."""
    steps = (
        f's{step} = {{ command = ["/bin/true"]; after = {json.dumps([f"s{p}" for p in each])}; }};'
        for step, each in enumerate(parents)
    )
    Path("bench.flow").write_text("\n".join(["steps = {", *steps, "};"]))
    return "bench.flow"


class Features(Scale):
    targets = (*Scale.targets, "bench/dcr")

    # ------------------------------------------------------------ tables

    def table(self, n):
        with open("table.csv", "w") as table:
            print("sample,reads,rate,note", file=table)
            for row in range(n):
                print(f's{row},/data/{row}.fq,0.{row % 997},"a, b"', file=table)
        command = ("--", "echo", "{sample}", "{reads}", "{rate}", "{note}")
        seconds = note("submit", "--hold", "--table", "table.csv", *command)
        assert json.loads(jm("status", "last", "--json"))["tasks"]["total"] == n
        note("tasks", "last", "--csv")
        return n / seconds

    # ------------------------------------------------------------ flows and DCR

    def flow(self, parents):
        path = flow_write(parents)
        note("flow", "check", path)
        began = now()
        name = jm("flow", "submit", path)
        print(f"# submitted in {now() - began:.3f} s")
        jm("flow", "wait", name)
        return len(parents) / (now() - began)

    def flow_deep(self, n):
        return self.flow([[], *([step] for step in range(n - 1))])

    def flow_wide(self, n):
        return self.flow([[], *[[0]] * (n - 2), range(1, n - 1)])

    def dcr(self, n):
        stages = ("--decompose", f"seq {n}", "--compute", "echo {}", "--reduce", "wc -l")
        assert jm("dcr", "--scratch", *stages) == str(n)

    def dcr_c(self, n):
        assert int(output(BUILD / "bench/dcr", n)) == n * (n + 1) // 2

    # ------------------------------------------------------------ Octave

    def parfeval(self, n):
        return octave(
            "fetchOutputs(parfeval(@plus, 1, 0, 1)); tic;"
            f"for i = 1:{n}, futures(i) = parfeval(@plus, 1, i, 1); end;"
            f"assert(fetchOutputs(futures), (2:{n + 1})'); disp(toc)"
        )

    def parfor(self, n):
        return octave(
            f"{WARM_POOL} x = 1:{n}; tic; parfor i = 1:{n}, y(i) = x(i); end;"
            "seconds = toc; assert(isequal(y, x)); disp(seconds)"
        )

    def parfor_busy(self, n):
        step = "t = i; for j = 1:steps, t = sin(t) + j; end; y(i) = t;"
        return octave(
            f"{WARM_POOL} steps = 1e5; tic; for i = 1:5, {step} end;"
            f"steps = ceil(steps * 5 * {n} / toc / 500); y = [];"
            f"tic; for i = 1:500, {step} end; serial = toc; [expected, y] = deal(y, []);"
            f"tic; parfor i = 1:500, {step} end; seconds = toc;"
            "assert(isequal(y, expected)); disp(serial / seconds)"
        )

    def parfor_empty(self, n):
        return octave(
            f"{WARM_POOL} for k = 1:{n}, tic; parfor i = 1:100, end; seconds(k) = toc; end;"
            "disp(median(seconds) * 1e3)"
        )

    def gplus(self, n):
        return octave(
            f"parpool(4); spmd, for k = 1:{n}, tic; total = gplus(labindex); seconds(k) = toc;"
            "assert(total == 10); end; end; disp(median(seconds{1}) * 1e3)"
        )

    def spmd_empty(self, n):
        return octave(
            f"parpool(4); for k = 1:{n}, tic; spmd, end; seconds(k) = toc; end;"
            "disp(median(seconds) * 1e3)"
        )

    def findJob(self, n):
        self.jobs_hold(n)
        return n / octave(f"c = parcluster(); tic; assert(numel(findJob(c)), {n}); disp(toc)")

    # ------------------------------------------------------------ watching

    def jobs_hold(self, n):
        output(BUILD / "bench/jobs", "held", n)

    def job_list(self, n):
        self.jobs_hold(n)
        seconds = note("jobs")
        for command in ("jobs --json", "metrics", "status last", "why last", "usage", "workers"):
            note(*command.split())
        print(f"# jm top draws its first screen in {timed(self.top_draw):.3f} s")
        return n / seconds

    def top_draw(self):
        master, slave = pty.openpty()
        ends = {"stdin": slave, "stdout": slave, "env": os.environ | {"TERM": "xterm"}}
        with subprocess.Popen([BUILD / "bin/jm", "top"], **ends):
            os.close(slave)
            screen = b""
            while b"WORKER" not in screen:
                screen += os.read(master, 1 << 16)
            os.write(master, b"q")
        os.close(master)

    @cached_property
    def server(self):
        ends = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        server = subprocess.Popen([BUILD / "bin/jm", "dashboard"], **ends)
        self.daemons.append(server)
        return server.pid, server.stdout.readline().strip()

    def view(self, path):
        with urllib.request.urlopen(f"{self.server[1]}view/{path}") as answer:
            return json.load(answer)

    def dashboard(self, n):
        self.jobs_hold(n)
        self.view("usage")
        times = []
        for _ in range(VIEW_SAMPLES):
            times.append(timed(self.view, "queue") * 1e3)
            time.sleep(VIEW_PAUSE * min(n / 10_000, 1))
        print(f"# first {times[0]:.0f} ms, slowest {max(times):.0f} ms; ", end="")
        print(f"the server's peak: {memory_mib(self.server[0], 'VmHWM'):.0f} MiB")
        return statistics.mean(times)

    def dashboard_tasks(self, n):
        items = "".join(f"{number * 7919 % n}\n" for number in range(n))
        job = jm("submit", "--hold", "--each-line", "-", "--", "echo", "{}", input=items)
        jm("cancel", job)
        page, began = f"tasks?id={job}", now()
        while self.view(page)["table"]["behind"]:
            pass
        print(f"# the first read takes {now() - began:.2f} s; ", end="")
        queries = ("state=failed", "find=4242", "sort=0", "sort=0&order=down", "sort=time")
        times = [timed(self.view, f"{page}&{query}") * 1e3 for query in queries]
        print(f"the server's peak: {memory_mib(self.server[0], 'VmHWM'):.0f} MiB")
        return max(times)

    def dashboard_job(self, n):
        self.functions(n)
        page = f"job?id={json.loads(jm('status', 'last', '--json'))['id']}"
        self.view("usage")
        began = now()
        while self.view(page)["tally"]["read"] < n:
            pass
        seconds = now() - began
        print(f"# an update then takes {timed(self.view, page) * 1e3:.0f} ms; ", end="")
        print(f"the server's peak: {memory_mib(self.server[0], 'VmHWM'):.0f} MiB")
        return n / seconds

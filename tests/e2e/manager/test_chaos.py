"""A long job while daemons are killed and hosts are cut off. JM_CHAOS_SEED picks the faults."""

import os
import random
import time

import pytest
from harness import lines, needs_root, until

SEED = int(os.environ.get("JM_CHAOS_SEED", "1"))
SCRIPT = "echo $JM_TASK >>started; echo $JM_TASK $((JM_TASK * JM_TASK))"
LEASE = 3

pytestmark = [needs_root, pytest.mark.timeout(3600)]


def sizes(quick):
    full = pytest.param(100_000, 100, marks=pytest.mark.chaos)
    return pytest.mark.parametrize(("tasks", "kills"), [quick, full])


class Storm:
    def __init__(self, lab, network, tasks):
        self.lab, self.tasks, self.chance = lab, tasks, random.Random(SEED)
        self.manager = network.manager("--worker-lease", f"{LEASE}s")
        self.hosts = [network.host() for _ in range(3)]
        self.workers = [
            lab.worker(f"w{n}", slots=1, prefix=host.prefix) for n, host in enumerate(self.hosts)
        ]
        self.mend_at, self.partitions = {}, 0
        self.started = lab.work / "started"
        self.started.touch()
        flags = ("--in-place", "--array", f"1-{tasks}")
        self.last_task = lab.latch()  # or a quick job could end before the last fault
        script = f"[ $JM_TASK != {tasks} ] || {self.last_task.wait}; {SCRIPT}"
        self.run = lab.jm_spawn("run", *flags, "--", "sh", "-c", script)

    def cut_a_host(self):
        host = self.chance.choice(self.hosts)
        if host not in self.mend_at and len(self.mend_at) < len(self.hosts) - 1:
            host.cut()
            self.mend_at[host] = time.monotonic() + self.chance.uniform(0.1, 2 * LEASE)
            self.partitions += 1

    def mend_hosts(self):
        for host in [host for host, at in self.mend_at.items() if at < time.monotonic()]:
            host.mend()
            del self.mend_at[host]

    def moments(self, count):
        """Yields that many times, at random points in the first nine tenths of the job."""
        points = sorted(self.chance.randrange(1, self.tasks * 9 // 10) for _ in range(count))
        for point in points:
            size = sum(len(str(task)) + 1 for task in range(1, point + 1))
            until(lambda size=size: self.mend_hosts() or self.started.stat().st_size >= size)
            assert self.run.status is None, self.run.err
            yield
        self.last_task.open()

    def check_results(self):
        """Gives how many times a task started, beyond each one's first."""
        until(lambda: self.mend_hosts() or not self.mend_at)
        numbers = range(1, self.tasks + 1)
        wanted = [f"{number} {number * number}" for number in numbers]
        assert self.run.finish(limit=600).out.splitlines() == wanted
        assert self.lab.output("last").splitlines() == wanted
        assert self.lab.status("last")["tasks"]["succeeded"] == self.tasks
        starts = lines(self.started)
        assert set(map(int, starts)) == set(numbers)
        return len(starts) - self.tasks


@sizes(quick=(4000, 10))
def test_each_task_has_one_right_result(lab, network, tasks, kills):
    storm, managers = Storm(lab, network, tasks), 0
    for _ in storm.moments(kills):
        victim = storm.chance.choice([storm.manager, storm.chance.choice(storm.workers)])
        victim.kill()
        victim.start(wait=victim is storm.manager)
        managers += victim is storm.manager
        if storm.chance.random() < 0.4:
            storm.cut_a_host()
    reruns = storm.check_results()
    print(f"seed {SEED}: {tasks} tasks, {kills} kills ({managers} of the manager), ", end="")
    print(f"{storm.partitions} partitions, {reruns} reruns")


@sizes(quick=(3000, 10))
def test_no_task_starts_twice_when_only_the_manager_is_killed(lab, network, tasks, kills):
    storm = Storm(lab, network, tasks)
    for _ in storm.moments(kills):
        storm.manager.kill()
        storm.manager.start()
    assert storm.check_results() == 0
    print(f"seed {SEED}: {tasks} tasks, {kills} kills of the manager, no rerun")

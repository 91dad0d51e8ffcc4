"""On a slow link nothing is given up and sent again, however long one message takes.

Each test counts the bytes on the wire, which a busy machine cannot change.
"""

import pytest
from harness import until
from python import needs_python, spawn_script
from trees import large_file

slow = pytest.mark.slow
OVERHEAD = 1.15  # of Ethernet, TCP and encryption


class SlowHost:
    """One on a port of 1 Mbit/s each way. `options` run a program there."""

    def __init__(self, lab, network):
        self.lab, self.host = lab, network.host()
        self.options = {"prefix": self.host.prefix}
        self.host.limit(1, "burst 16k latency 100ms")

    def jm(self, *argv, **options):
        return self.lab.jm(*argv, limit=300, **self.options, **options)

    def carried_once(self, end, size):
        assert size < self.host.carried()[end] < size * OVERHEAD + 50_000


@pytest.fixture
def far(lab, network):
    network.manager("--worker-lease", "6s")
    return SlowHost(lab, network)


def near_worker(lab):
    return lab.worker(prefix=lab.client_prefix)


# Even the smaller outlasts the 8 s after which a silent link is made anew.
@pytest.mark.parametrize("size", [1_200_000, pytest.param(12_000_000, marks=slow)])
def test_many_short_outputs(lab, far, size):
    near_worker(lab)
    job = lab.submit("head -c 60000 /dev/zero", tasks=size // 60_000)
    lab.wait(job)
    assert far.jm("output", job).stdout == bytes(size // 60_000 * 60_000)
    far.carried_once("down", size // 60_000 * 60_000)


@slow
def test_a_long_list(lab, far):
    size = 5_000_000
    items = "".join(f"{number:099}\n" for number in range(size // 100))
    job = int(far.jm("submit", "--hold", "--", "echo", "{}", "::::", "-", input=items).out)
    assert lab.status(job)["tasks"]["total"] == size // 100
    far.carried_once("up", size * 0.99)


@slow
def test_a_workers_reports_keep_its_lease(lab, far):
    tasks, latch = 40, lab.latch()
    manager = lab.daemons[0]
    lab.worker(slots=tasks, **far.options)
    job = lab.submit(f"echo >>started; {latch.wait}; head -c 60000 /dev/zero", tasks=tasks)
    lab.until_lines("started", tasks)
    manager.stop()  # so that the results gather into one report
    latch.open()
    until_idle(lab)
    manager.start()
    lab.wait(job, limit=300)
    assert {task["attempts"] for task in lab.tasks(job)} == {1} and "lost" not in manager.log
    far.carried_once("up", tasks * 60_000)


def until_idle(lab):
    until(lambda: not lab.descendants("flock", "head", "sh"))


@slow
def test_an_attachment_up_and_its_copy_down(lab, far):
    near_worker(lab)
    large_file(lab.work / "large", 5)
    far.jm("run", "--", "cp", "large", "copy")
    assert (lab.work / "copy").read_bytes() == (lab.work / "large").read_bytes()
    for end in "up", "down":
        far.carried_once(end, 5 << 20)


@slow
def test_a_worker_gets_an_attachment_and_sends_output(lab, far):
    lab.worker(**far.options)
    large_file(lab.work / "large", 5)
    assert (
        lab.jm("run", "--", "cat", "large", limit=300).stdout == (lab.work / "large").read_bytes()
    )
    assert lab.tasks("last")[0]["attempts"] == 1
    for end in "up", "down":
        far.carried_once(end, 5 << 20)


@slow
@needs_python
@pytest.mark.parametrize("distant", ["client", "worker"])
def test_arguments_and_values(lab, far, distant):
    near = {"prefix": lab.client_prefix}
    lab.worker(**(far.options if distant == "worker" else near))
    text = """
        items = [os.urandom(size) for size in [50_000] * 40 + [1_000_000]]
        with jm.Executor() as pool:
            assert list(pool.map(bytes, items)) == items
        """
    spawn_script(lab, text, **(far.options if distant == "client" else near)).finish(limit=300)
    for end in "up", "down":
        far.carried_once(end, 3_000_000)


@slow
def test_a_backup(lab, far):
    large_file(lab.work / "large", 5)
    lab.jm("submit", "--", "cksum", "large")
    far.jm("backup", "lab.tar")
    far.carried_once("down", (lab.work / "lab.tar").stat().st_size)

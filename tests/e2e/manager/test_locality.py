"""Tasks go to the workers that have their inputs."""

import os

import pytest

WORKERS = ["w1", "w2", "w3"]


@pytest.fixture
def manager(lab):
    """On a busy machine the workers' speeds seem to differ, which would rightly count too."""
    return lab.manager("--placement", "first-free")


def test_each_step_runs_where_the_one_before_made_its_file(lab, manager):
    for name in WORKERS:
        lab.worker(name, slots=1)
    latches = [lab.latch() for _ in WORKERS]
    waits = "".join(f"{n}) {latch.wait};; " for n, latch in enumerate(latches, 1))
    make = f"case $JM_TASK in {waits}esac; head -c 4M /dev/urandom >a; echo $JM_WORKER"
    jobs = [lab.submit(make, "--scratch", tasks=3)]
    for script in (
        "tr a b <a >b; echo $JM_WORKER",
        "test $(wc -c <b) = 4194304 && echo $JM_WORKER",
    ):
        jobs.append(lab.submit(script, "--scratch", "--after-each", jobs[-1], tasks=3))
    lab.until_count(jobs[0], "running", 3)
    for ended, chain in enumerate((1, 2, 0), 1):  # the later chains end beside idle workers
        latches[chain].open()
        lab.until_count(jobs[-1], "succeeded", ended)
    makers = lab.output(jobs[0]).split()
    assert sorted(makers) == WORKERS
    assert [lab.output(job).split() for job in jobs[1:]] == [makers, makers]


def test_a_job_goes_to_the_free_worker_that_has_its_large_file(lab, manager):
    for name in WORKERS:
        lab.worker(name, slots=1)
        (lab.work / name).write_bytes(os.urandom(4 << 20))
        lab.wait(lab.submit("true", "--attach", name, "--on", name))
    for name in WORKERS:
        job = lab.submit("echo $JM_WORKER", "--attach", name)
        lab.wait(job)
        assert lab.output(job) == f"{name}\n"

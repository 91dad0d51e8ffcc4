"""Small jobs that are on disk start without waiting for it again, and a crash does not show it."""

import pytest
from harness import BUILD, lines, until

JOBS = 6


@pytest.fixture
def disk(lab):
    latch = lab.latch()
    latch.open()
    return latch


@pytest.fixture
def manager(lab, disk):
    return lab.manager(env={"LD_PRELOAD": BUILD / "tests/stall.so", "STALL": disk.path})


def queue_behind_a_task(lab, disk, *flags):
    """The first job ends once the manager can no longer sync."""
    first, log = lab.latch(), lab.work / "ran"
    lab.worker(slots=1)
    lab.until_count(lab.submit(first.wait), "running", 1)
    jobs = [lab.submit(f"echo {n} >> {log}; echo {n}", *flags) for n in range(JOBS)]
    lab.status(jobs[-1])
    disk.shut()
    first.open()
    return jobs


def test_they_start_in_order_and_none_twice(lab, disk, manager):
    jobs = queue_behind_a_task(lab, disk)
    lab.until_lines("ran", JOBS)
    manager.kill()
    disk.open()
    manager.start()
    for number, job in enumerate(jobs):
        lab.wait(job)
        assert lab.output(job) == f"{number}\n"
    assert lines(lab.work / "ran") == [str(number) for number in range(JOBS)]


def test_a_job_that_is_not_on_disk_does_not_start(lab, disk, manager):
    queue_behind_a_task(lab, disk)
    late = lab.jm_spawn("submit", "--in-place", "--", "touch", "late")
    lab.until_lines("ran", JOBS)
    assert late.status is None and not (lab.work / "late").exists()
    disk.open()
    late.finish()
    until((lab.work / "late").exists)

"""A runner writes a large value straight into the worker's file for it."""

import os

import psutil
import pytest
from harness import needs_root, until
from python import needs_python, script
from runners import call, submit, values


@pytest.fixture
def worker(lab, manager):
    return lab.worker(slots=1)


def test_the_worker_does_not_write_a_large_value_itself(lab, worker):
    items = ["#262144", "#262145", "#900000"] * 5
    assert values(lab, submit(lab, items)) == items
    before = psutil.Process(worker.pid).io_counters().write_chars
    assert values(lab, submit(lab, ["data"] * 20, "data=#1000000")) == ["#1000000"] * 20
    assert psutil.Process(worker.pid).io_counters().write_chars - before < 10_000_000


@needs_python
def test_values_of_many_parts_and_under_a_lowered_file_size_limit(lab, worker):
    script(
        lab,
        """
        import random, resource
        def parts(count, size):
            draw = random.Random(count)
            return [draw.randbytes(size + i) for i in range(count)]
        def limited():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
            return parts(3, 400_000)
        with jm.Executor() as pool:
            for shape in (1, 3 << 20), (150, 65_536), (5000, 100):
                assert pool.submit(parts, *shape).result() == parts(*shape)
            assert pool.submit(limited).result() == parts(3, 400_000)
        """,
    )


@needs_root
def test_a_value_that_does_not_fit_is_the_workers_fault(lab, manager):
    small = lab.worker("small", slots=1, state=lab.small_disk("disk", "700k") / "state")
    job = submit(lab, ["data"], "data=#1000000")
    assert values(lab, job)[0].startswith("host_fault")
    assert "No space left" in lab.jm("status", job, status=None).out
    assert call(lab, "#300000") == "#300000"
    until(lambda: not os.listdir(small.state / "spool"))


OPEN = r"\27\0\0\0\0\0\0\0"
WRITTEN = r"\30\0\0\0\20\0\0\0\0\0\20\0\0\0\0\0\0\0\0\0\0\0\0\0"  # 1 MiB, with no hashes


@needs_python
@pytest.mark.parametrize("frames", [OPEN + OPEN, WRITTEN, OPEN + WRITTEN])
def test_a_runner_that_misuses_the_file_fails_its_own_task(lab, worker, frames):
    script(
        lab,
        f"""
        def misuse():
            os.write(4, b"{frames}")
            time.sleep(600)
        with jm.Executor() as pool:
            assert "broke its protocol" in str(pool.submit(misuse).exception())
        """,
    )
    assert call(lab, "#100000") == "#100000"
    until(lambda: not os.listdir(worker.state / "spool"))

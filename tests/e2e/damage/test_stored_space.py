"""A transfer that is refused, abandoned or cancelled gives its room back."""

import shutil
import signal

import pytest
from harness import needs_root, numbered, until
from trees import MIB, large_file


@pytest.fixture
def disk(lab):
    return lab.small_disk("disk", "48m")


def used(folder):
    """In MiB, less the ballast and a fresh database."""
    return shutil.disk_usage(folder).used / MIB - 5


@needs_root
@pytest.mark.parametrize("sizes", [[60], [10] * 6])
def test_files_that_do_not_fit_leave_nothing(lab, disk, sizes):
    lab.manager(state=disk / "state")
    lab.worker()
    for number, size in enumerate(sizes):
        large_file(lab.folder("work/data") / str(number), size)
    assert "disk is full" in lab.jm("submit", "--attach", "data", "--", "true", status=3).err
    until(lambda: used(disk) < 1)
    digest = large_file(lab.work / "fits", 30)
    assert lab.jm("run", "--", "sha256sum", "fits").out.split()[0] == digest


@needs_root
@pytest.mark.parametrize("restart", [False, True])
def test_an_abandoned_submit_makes_way_for_the_next(lab, disk, restart):
    manager = lab.manager(state=disk / "state")
    large_file(lab.folder("work/data") / "a", 30)
    with open(lab.work / "data/b", "wb") as file:
        file.truncate(200 << 30)  # it is still being hashed when its client is killed
    submit = lab.jm_spawn("submit", "--attach", "data", "--", "true")
    until(lambda: list(manager.state.glob("files/*/*")))
    submit.signal(signal.SIGKILL)
    if restart:
        manager.kill()
        manager.start()
    large_file(lab.work / "next", 30)
    until(lambda: lab.jm("submit", "--", "cksum", "next", status=None).status == 0)


def test_what_a_running_task_showed_goes_with_its_attempt(lab, manager, worker):
    latch = lab.latch()
    job = lab.submit(f"echo short; {latch.wait}")
    until(lambda: list(manager.state.glob("parts/*")))
    latch.open()
    until(lambda: not list(manager.state.glob("parts/*")))
    assert lab.output(job) == "short\n"


START, END = 16 << 10, 47 << 10
DROPPED = "\n[jm: {} bytes of this attempt's output were dropped here]\n"


def cut(text, seen=START):
    return text[:seen] + DROPPED.format(len(text) - seen - END) + text[-END:]


@needs_root
@pytest.mark.parametrize(("size", "then"), [(20, "sleep 600"), (60, "sleep 600"), (60, "true")])
def test_a_cancel_frees_a_runaways_output(lab, disk, size, then):
    lab.manager(state=disk / "state")
    worker = lab.worker()
    job = lab.submit(f"yes | head -c {size}M; echo >>written; {then}")
    lab.until_lines("written", 1)
    if size > 48:  # it never fits, so it holds no room meanwhile
        until(lambda: "task 1 wrote does not fit" in lab.jm("why", job, status=None).out)
        until(lambda: used(disk) < 1)
    else:
        until(lambda: used(disk) > size - 2)
    lab.jm("cancel", job)
    assert lab.wait(job, status=1)["tasks"]["cancelled"] == 1
    until(lambda: used(disk) < 1 and not list(worker.state.glob("spool/*")))
    assert then == "true" or lab.output(job) == cut("y\n" * (size * MIB // 2))


def test_a_cancel_keeps_an_ordinary_log(lab, worker):
    job = lab.submit("yes | head -c 16M; echo >>written; sleep 600")
    lab.until_lines("written", 1)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    assert lab.output(job) == "y\n" * (8 * MIB)


@pytest.mark.parametrize("seen", [100, 300_000, 2_499_990, 2_500_000])
def test_a_cancel_keeps_a_long_logs_start_and_end(lab, worker, seen):
    latch = lab.latch()
    job = lab.submit(f"seq {seen}; {latch.wait}; seq {seen + 1} 2500000; echo >>written; sleep 600")
    start, whole = numbered(seen), numbered(2_500_000)
    follow = lab.jm_spawn("output", job, "--follow")
    until(lambda: follow.out == start)
    follow.signal(signal.SIGSTOP)
    latch.open()
    lab.until_lines("written", 1)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    follow.signal(signal.SIGCONT)
    assert lab.output(job) == cut(whole)
    followed = follow.finish(status=None).out
    shown = followed.find("\n[jm: ")  # a request may have been under way when it was stopped
    if shown < 0:
        assert followed == whole
    else:
        assert shown >= len(start) and followed == cut(whole, shown)

"""Large items and job data come through the worker's cache, and runners get links to them."""

import ctypes
import os
import stat
import struct
import tempfile
import time

import pytest
from harness import numbered, until
from runners import RUNNER, submit, values

MIB = 1 << 20


def test_job_data_is_one_cache_entry_that_stays_for_later_jobs(lab, manager):
    worker = lab.worker(slots=2)
    latch = lab.latch()
    cache, mapped = worker.state / "cache", worker.state / "mapped"
    jobs = [submit(lab, [f"shell {latch.wait}"], f"data=#{2 * MIB}") for _ in range(2)]
    until(lambda: [stat.S_IMODE(link.stat().st_mode) for link in mapped.iterdir()] == [0o444] * 2)
    (entry,) = cache.iterdir()
    assert all(link.samefile(entry) for link in mapped.iterdir())
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    latch.open()
    for job in jobs:
        lab.wait(job)
    until(lambda: not os.listdir(mapped))
    assert list(cache.iterdir()) == [entry]


def test_a_cache_that_is_overfull_with_entries_in_use_is_not_listed_for_each_task(lab, manager):
    worker, latch = lab.worker("w1", "--cache-size", "1M"), lab.latch()
    cache = worker.state / "cache"
    holder = submit(lab, [f"shell {latch.wait}"], f"data=#{2 * MIB}")
    until(lambda: os.listdir(worker.state / "mapped"))
    (lab.root / "linked").touch()
    others = [cache / f"in-use-{n}" for n in range(5000)]  # which make the pause half a second
    for path in others:
        path.hardlink_to(lab.root / "linked")
    libc, in_open, in_close = ctypes.CDLL(None), 0x20, 0x10
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        libc.inotify_add_watch(events.fileno(), bytes(cache), in_open | in_close)  # or opens merge
        began = time.monotonic()
        values(lab, submit(lab, [f"#{2 * MIB + n}" for n in range(12)]))
        # An event of the folder itself has no name.
        nameless = (events.read(MIB) or b"").count(struct.pack("III", 0x40000000 | in_open, 0, 0))
        assert nameless <= 2 * (time.monotonic() - began) + 2
    for path in others:
        path.unlink()
    latch.open()
    lab.wait(holder)
    until(lambda: not os.listdir(cache))


def test_slots_that_share_an_item_each_get_it_whole(lab, manager):
    lab.worker("w1", "--cache-size", "1M", slots=4)
    items = [f"#{3 * MIB}", f"#{3 * MIB}", f"#{2 * MIB}"] * 8
    assert values(lab, submit(lab, items)) == items


def test_a_task_whose_item_is_lost_leaves_its_output_to_no_other(lab, manager):
    latch = lab.latch()
    runner = f"runner=echo starting >&2; {latch.wait}; exec {RUNNER}"
    job = submit(lab, [f"#{2 * MIB}", "shell seq 50000 >&2"], runner, "retries=0")
    manager.stop()
    for folder in "files", "blobs":
        (path,) = manager.state.glob(f"{folder}/*/{'?' * 64}")
        path.unlink()
    manager.start()
    lab.worker(slots=1)
    until(lambda: "starting" in lab.output(job, "--stderr"))
    latch.open()
    lab.wait(job, status=1)
    assert lab.tasks(job)[1]["reason"] == "succeeded"
    assert lab.output(job, 2, "--stderr") == numbered(50000)


def test_the_cache_may_be_on_another_file_system(lab, manager):
    worker = lab.worker(slots=1)
    if os.stat("/dev/shm").st_dev == worker.state.stat().st_dev:
        pytest.skip("/dev/shm is not a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        until(lambda: replace_by_link(worker.state / "cache", other))
        assert values(lab, submit(lab, [f"#{2 * MIB}"])) == [f"#{2 * MIB}"]


def replace_by_link(folder, target):
    """False if the worker has made the folder again in between."""
    folder.rmdir()
    try:
        folder.symlink_to(target)
    except FileExistsError:
        return False
    return True

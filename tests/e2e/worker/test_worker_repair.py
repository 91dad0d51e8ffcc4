"""A worker whose own files are damaged, removed, full or slow."""

import os
import shutil
import subprocess
import time

import pytest
from harness import lines, needs_root, require, until
from runners import submit, values
from trees import read

MIB = 1 << 20


def spoil(path, offset=10):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"XXXX")


def only_attempt(lab, job):
    lab.wait(job)
    (task,) = lab.tasks(job)
    return task["attempts"] == 1


@pytest.mark.parametrize("harm", [spoil, lambda path: os.truncate(path, 5), os.unlink])
def test_a_damaged_cache_is_fetched_again(lab, manager, harm):
    worker = lab.worker(slots=1)
    (lab.work / "large").write_bytes(os.urandom(MIB))
    (lab.work / "small").write_text("a small file, which shares a pack\n")
    earlier = lab.submit("seq 50000 >made", "--scratch")
    options = "--attach", "large", "--attach", "small", "--after", earlier, "--at-most-once"
    first = lab.submit("md5sum *", *options)
    lab.wait(first)
    for _ in range(2):  # a slot keeps two scratch folders
        lab.wait(lab.submit("true", "--scratch", "--after", earlier))
    cached = list((worker.state / "cache").iterdir())
    assert len(cached) >= 5
    for path in cached:
        harm(path)
    second = lab.submit("md5sum *", *options)
    assert only_attempt(lab, second)
    assert lab.output(second) == lab.output(first)
    assert lab.run("md5sum", "large").out in lab.output(second)


def test_damaged_job_data_is_fetched_again(lab, manager):
    worker = lab.worker(slots=1)
    latch = lab.latch()
    items = ["data", f"shell echo >>started; {latch.wait}", "exit 1", "data"]
    job = submit(lab, items, f"data=#{2 * MIB}")
    lab.until_lines("started", 1)
    (blob,) = (worker.state / "mapped").iterdir()
    blob.chmod(0o600)
    spoil(blob)
    until(lambda: blob.stat().st_mtime + 0.3 < time.time())
    latch.open()
    first, _, _, last = values(lab, job)
    assert first == last == f"#{2 * MIB}"


@pytest.mark.parametrize("name", ["spool", "cache", "scratch", "mapped", "."])
def test_what_is_removed_is_made_again(lab, manager, name):
    worker = lab.worker(slots=1)
    (lab.work / "data").write_text("attached\n")
    script = "cat data; seq 50000"
    expected = lab.run("sh", "-c", script).out
    lab.wait(lab.submit(script, "--attach", "data"))
    (worker.state / name).resolve().rename(lab.root / "gone")
    shutil.rmtree(lab.root / "gone")
    assert lab.jm("run", "--attach", "data", "--", "sh", "-c", script).out == expected
    assert values(lab, submit(lab, [f"#{2 * MIB}"])) == [f"#{2 * MIB}"]
    needed = {"cache", "lock", "mapped", "scratch", "spool", "worker.profile"}
    until(lambda: needed <= set(os.listdir(worker.state)))


def test_a_task_holds_the_lock_that_the_next_workerd_waits_for_though_it_was_removed(lab, manager):
    worker = lab.worker(slots=1)
    lab.wait(lab.submit("true"))
    lock = worker.state / "tasks.lock"
    lock.unlink()
    job = lab.submit(f"flock --nonblock {lock} echo free || echo held")
    lab.wait(job)
    assert lab.output(job) == "held\n"


def test_a_task_whose_scratch_folder_is_removed_runs_again(lab, manager):
    worker = lab.worker(slots=1)
    latch = lab.latch()
    (lab.work / "data").write_text("attached\n")
    job = lab.submit(f"cp data copy; echo >>{lab.root}/starts; {latch.wait}", "--attach", "data")
    until(lambda: lines(lab.root / "starts"))
    shutil.rmtree(worker.state / "scratch")
    latch.open()
    lab.wait(job)
    lab.jm("fetch", job)
    assert read(lab.work) == {"data": "attached\n", "copy": "attached\n"}


@needs_root
@pytest.mark.parametrize("need", ["attachment", "output", "file"])
def test_the_cache_makes_room(lab, manager, need):
    state = lab.small_disk("small", "40m") / "state"
    lab.worker(slots=1, state=state)
    for number in range(6):
        (lab.work / f"old{number}").write_bytes(os.urandom(4 * MIB))
        lab.wait(lab.submit("true", "--attach", f"old{number}"))
    (lab.work / "new").write_bytes(os.urandom(14 * MIB))
    script = {"attachment": "true", "output": "head -c 25M /dev/zero"}.get(
        need, "head -c 25M /dev/zero >big; status=$?; rm big; exit $status"
    )
    lab.wait(lab.submit(script, *(["--attach", "new"] if need == "attachment" else ["--scratch"])))


@needs_root
def test_a_task_that_can_never_fit_ends(lab, manager):
    lab.worker(slots=1, state=lab.small_disk("small", "8m") / "state")
    (lab.work / "large").write_bytes(os.urandom(6 * MIB))
    job = lab.submit("true", "--attach", "large")
    assert "No space left" in lab.wait(job, status=1)["causes"][0]["example"]


@needs_root
def test_a_worker_that_cannot_write_is_not_ready(lab, manager):
    disk = lab.small_disk("scratch", "8m")
    lab.worker("w1", "--scratch", disk)
    require("mount", "-o", "remount,ro", disk)
    job = lab.submit("echo ran", "--scratch", "--at-most-once")
    until(lambda: lab.workers()["w1"]["state"] == "paused")
    assert "Read-only" in lab.workers()["w1"]["why"]
    require("mount", "-o", "remount,rw", disk)
    lab.wait(job)
    assert lab.output(job) == "ran\n"


@needs_root
def test_tasks_outlast_a_stalled_disk(lab):
    lab.manager("--worker-lease", "4s")
    image, disk = lab.root / "image", lab.folder("disk")
    require("mkfs.ext4", "-q", image, "32M")
    require("mount", "-o", "loop", image, disk)
    lab.cleanups.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
    lab.worker(state=disk / "state")
    latch = lab.latch()
    patient = lab.submit(f"echo >>started; {latch.wait}", "--at-most-once")
    lab.until_lines("started", 1)
    require("fsfreeze", "--freeze", disk)
    try:
        fetching = lab.submit("true", "--attach", "started")
        began = until(lambda: (w1 := lab.workers()["w1"])["state"] == "paused" and w1["heard_at"])
        until(lambda: lab.workers()["w1"]["heard_at"] > began + 5)
    finally:
        require("fsfreeze", "--unfreeze", disk)
    latch.open()
    assert only_attempt(lab, patient)
    assert only_attempt(lab, fetching)

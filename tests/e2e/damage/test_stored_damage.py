"""Stored output, values, result files and backups are checked before anyone gets them."""

import errno
import os
import shutil
import sqlite3
import tarfile

import pytest
from damage import HARMS, DiskFaults, overwrite, remove_cached_files
from harness import Manager, numbered, until
from python import needs_python, script
from trees import large_file, read, shell
from wire import Peer

LONG = numbered(200_000)


def stored(manager, name):
    (path,) = manager.state.glob(f"files/*/{name}")
    return path


def names_task(run, job, task):
    return f"job {job} " in run.err and f"task {task}" in run.err and "damaged" in run.err


@pytest.mark.parametrize("harm", HARMS)
def test_damaged_output_is_an_error_and_a_retry_mends_it(lab, manager, worker, harm):
    job = lab.submit("echo $JM_TASK >>runs; seq 200000", tasks=3)
    lab.wait(job)
    HARMS[harm](stored(manager, "2.1.0"))
    run = lab.jm("output", job, status=3)
    assert names_task(run, job, 2)
    assert run.out.startswith(LONG) and (LONG * 2).startswith(run.out)
    assert lab.output(job, 3) == LONG
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.jm("output", job).out == LONG * 3
    assert sorted((lab.work / "runs").read_text().split()) == ["1", "2", "2", "3"]
    lab.jm("backup", "whole.tar")


def test_a_file_in_anothers_place_is_not_taken_for_it(lab, manager, worker):
    job = lab.submit("yes $JM_TASK | head -c 100000", tasks=2)
    lab.wait(job)
    shutil.copy(stored(manager, "2.1.0"), stored(manager, "1.1.0"))
    run = lab.jm("output", job, status=3)
    assert run.out == "" and names_task(run, job, 1)


@needs_python
def test_a_damaged_value_raises(lab, manager, worker):
    submit = (
        "job = jm.connect().create_job(); job.add(lambda: b'a' * 1_000_000); job.submit().wait()"
    )
    script(lab, submit)
    overwrite(stored(manager, "1.1.2"))
    assert names_task(script(lab, "jm.connect().job(1).results()", status=1), 1, 1)
    lab.jm("retry", 1)
    script(lab, "assert jm.connect().job(1).results() == [b'a' * 1_000_000]")


def test_a_damaged_file_name_is_neither_fetched_nor_inherited(lab, manager, worker):
    job = lab.submit("seq 200000 >result", "--scratch")
    lab.wait(job)
    path = stored(manager, "1.1.3")
    path.write_bytes(path.read_bytes().replace(b"result", b"insult", 1))
    remove_cached_files(lab)
    heir = shell(lab, "cat result", "--after", job, status=1)
    assert heir.out == "" and names_task(heir, job, 1)
    assert names_task(lab.jm("fetch", job, status=3), job, 1)
    assert read(lab.work) == {}
    lab.jm("retry", job)
    assert shell(lab, "cat result", "--after", job).out == LONG


@pytest.mark.parametrize("restart", [False, True])
def test_a_running_tasks_damaged_output_is_sent_again(lab, manager, worker, restart):
    latch = lab.latch()
    job = lab.submit(f"seq 200000; {latch.wait}; echo end")
    (part,) = until(lambda: list(manager.state.glob("parts/*")))
    until(lambda: part.stat().st_size == len(LONG))
    overwrite(part)
    if restart:
        manager.kill()
        manager.start()
    follow = lab.jm_spawn("output", job, "--follow")
    until(lambda: "sent again" in manager.log)
    if restart:
        until(lambda: follow.out == LONG)
    latch.open()
    assert follow.finish().out == LONG + "end\n"


def test_output_that_is_damaged_on_its_worker_fails_the_attempt(lab, manager, worker):
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}; seq 200000", "--retries", 1)
    lab.until_lines("started", 1)
    manager.stop()
    latch.open()
    (spooled,) = until(lambda: list(worker.state.glob("spool/*")))
    until(lambda: spooled.stat().st_size == len(LONG))
    overwrite(spooled)
    manager.start()
    lab.wait(job)
    assert lab.output(job) == LONG and "does not match its digest" in worker.log


@pytest.mark.parametrize("call", ["write", "sync", "close", "link", "rename"])
def test_each_failed_call_costs_only_the_sending(lab, call):
    faults = DiskFaults(lab)
    lab.manager(env=faults.env)
    lab.worker()
    for part in "parts/", "files":
        for nth in range(1, 100):
            name = f"{part[0]}{nth}"
            digest = large_file(lab.work / name, 1)
            faults.set(call, part, nth, (errno.EDQUOT, errno.EIO)[nth % 2])
            run = shell(lab, f"sha256sum <{name}; seq 50000", "--attach", name)
            assert run.out == f"{digest}  -\n" + numbered(50_000)
            if not faults.clear():
                break
    lab.jm("backup", "whole.tar")


def test_a_disk_that_keeps_failing_stores_nothing_and_says_so(lab):
    faults = DiskFaults(lab)
    manager = lab.manager(env=faults.env)
    lab.worker()
    faults.set("sync", "parts/", 0, errno.EIO)
    large_file(lab.work / "large", 1)
    assert "Input/output error" in lab.jm("submit", "--", "cat", "large", status=3).err
    job = lab.submit("seq 200000")
    assert "Input/output error" in lab.jm("wait", job, status=1).err
    assert lab.output(job) == "" and not list(manager.state.glob("files/*/*"))


@pytest.mark.parametrize("call", ["write", "close"])
def test_a_download_that_a_worker_could_not_write_reaches_no_task(lab, manager, call):
    faults = DiskFaults(lab)
    lab.worker(env=faults.env)
    digest = large_file(lab.work / "large", 1)
    faults.set(call, "cache/", 2, errno.EDQUOT)
    assert lab.jm("run", "--retries", 1, "--", "sha256sum", "large").out.split()[0] == digest
    assert faults.clear()


@pytest.mark.parametrize("call", ["write", "sync", "close"])
def test_a_backup_that_cannot_be_written_at_home_leaves_nothing(lab, manager, call):
    faults = DiskFaults(lab)
    faults.set(call, "/work/", 1, errno.EDQUOT)
    assert "quota" in lab.jm("backup", "lab.tar", env=faults.env, status=1).err
    faults.set(call, "/work/", 1, 0)
    if call != "close":  # by when it is whole
        lab.jm("backup", "lab.tar", env=faults.env, status=-9)
    assert os.listdir(lab.work) == []


def two_jobs_run(lab):
    large_file(lab.work / "large", 1)
    lab.wait(lab.submit("seq 200000", "--attach", "large"))
    lab.wait(lab.submit("seq 200000", tasks=2))


def test_a_backup_names_the_damage_that_it_leaves_out(lab, manager, worker):
    two_jobs_run(lab)
    overwrite(stored(manager, "2.1.0"))
    overwrite(max(manager.state.glob("blobs/*/*"), key=os.path.getsize))
    run = lab.jm("backup", "lab.tar", status=1)
    assert "what task 2 of job 2 wrote" in run.err and "an input of job 1" in run.err
    lab.jm("retry", 2)
    lab.jm("submit", "--hold", "--", "cat", "large")
    lab.wait(2)
    lab.jm("backup", "mended.tar")
    manager.stop()
    lab.manager("--restore", "lab.tar")
    assert lab.output(1) == LONG and names_task(lab.jm("output", 2, status=3), 2, 2)
    assert "damaged" in lab.jm("replay", 1, 1, status=3).err
    lab.jm("submit", "--hold", "--", "cat", "large")
    assert lab.jm("replay", 1, 1).out == LONG


@pytest.mark.parametrize(
    "change",
    [
        "tasks SET stdout = x'58' WHERE id >> 32 = 2",
        "items SET items = x'58' WHERE id >> 32 = 2",
        "submissions SET spec = x'58' WHERE id = 2",
    ],
)
def test_a_backup_names_the_job_of_a_bad_row(lab, manager, worker, change):
    for _ in range(2):
        lab.jm("run", "--", "echo", "{}", "::::", "-", input="a\nb\n")
    lab.jm("backup", "sound.tar")
    with sqlite3.connect(manager.state / "jobmanager.db") as database:
        assert database.execute(f"UPDATE {change}").rowcount
    database.close()
    assert "rows of job 2" in lab.jm("backup", "lab.tar", status=1).err
    lab.jm("destroy", 2)
    lab.jm("backup", "sound.tar")


def test_damage_to_a_backup_harms_only_what_it_hits(lab, manager, worker):
    two_jobs_run(lab)
    lab.jm("backup", "lab.tar")
    manager.stop()
    with tarfile.open(lab.work / "lab.tar") as archive:
        members = {os.path.basename(member.name): member for member in archive}

    def restore(name, harm):
        harm(shutil.copy(lab.work / "lab.tar", lab.work / name))
        return Manager(lab, lab.root / name, manager.address, ["--restore", name]).start(False)

    def inside(name):
        return lambda path: overwrite(path, members[name].offset_data + members[name].size // 2)

    for name, harm in {
        "database": inside("copy.db"),
        "digest": inside("copy.db.digest"),
        "header": lambda path: overwrite(path, members["2.1.0"].offset + 148),
        "cut": lambda path: os.truncate(path, members["2.1.0"].offset),
    }.items():
        assert "cannot restore" in restore(name, harm).command.finish(2).err
    restored = restore("output", inside("2.1.0"))
    until(restored.is_ready)
    assert "damaged in 1 of its stored files" in restored.log
    run = lab.jm("output", 2, profile=restored.profile, status=3)
    assert run.out.startswith(LONG) and (LONG * 2).startswith(run.out) and names_task(run, 2, 2)


def blob_names(manager, folder):
    """The names there of the one large blob."""
    paths = manager.state.glob(f"{folder}/*/{'?' * 64}")
    return [path for path in paths if path.stat().st_size >= 1 << 20]


@pytest.mark.parametrize("left", ["blobs", "files", "nowhere"])
def test_a_missing_blob_is_put_back_or_fails_its_task_at_once(lab, manager, left):
    digest = large_file(lab.work / "large", 1)
    job = lab.submit("sha256sum <large", "--attach", "large")
    lost = blob_names(manager, "files") + blob_names(manager, "blobs") * (left != "blobs")
    if left == "files":
        lab.submit("true", "--attach", "large", "--hold")
    manager.stop()
    for path in lost:
        path.unlink()
    manager.start()
    lab.worker()
    if left == "nowhere":
        assert "damaged" in (err := lab.jm("wait", job, status=1).err) and "task 1" in err
        lab.submit("true", "--attach", "large", "--hold")
        lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job) == f"{digest}  -\n"


def test_a_job_is_given_no_blob_that_it_never_had(lab, manager):
    large_file(lab.work / "large", 1)
    holder, other = lab.submit("true", "--attach", "large"), lab.submit("true")
    digest = bytes.fromhex(blob_names(manager, "files")[0].name)
    peer = Peer(lab, manager.profile)
    for job, body in (holder, "chunk"), (other, "refusal"):
        assert peer.ask(get={"file": {"job": job, "digest": digest}, "length": 1}).HasField(body)


@pytest.mark.parametrize("size", [1, 40])
def test_a_submit_mends_damage_that_nobody_has_noticed(lab, manager, size):
    digest = large_file(lab.work / "large", size)
    jobs = [lab.submit("sha256sum <large", "--attach", "large")]
    (blob,) = blob_names(manager, "blobs")
    sound = blob.stat().st_ino
    manager.stop()
    manager.start()
    lab.submit("true", "--attach", "large", "--hold")
    assert blob.stat().st_ino == sound
    overwrite(blob, -4)
    jobs.append(lab.submit("sha256sum <large", "--attach", "large"))
    lab.worker()
    for job in jobs:
        lab.wait(job)
        assert lab.output(job) == f"{digest}  -\n"


def test_a_backup_names_what_is_missing_and_a_restart_does_not_forget(lab, manager, worker):
    two_jobs_run(lab)
    blob_names(manager, "files")[0].unlink()
    lab.jm("backup", "mended.tar")
    for path in (
        stored(manager, "2.1.0"),
        *blob_names(manager, "files"),
        *blob_names(manager, "blobs"),
    ):
        path.unlink()
    run = lab.jm("backup", "lab.tar", status=1)
    assert "what task 2 of job 2 wrote" in run.err and "an input of job 1" in run.err
    manager.stop()
    manager.start()
    worker.stop()
    lab.jm("retry", 2)
    lab.submit("true", "--attach", "large", "--hold")
    lab.jm("backup", "mended.tar")
    worker.start()
    lab.wait(2)
    assert lab.jm("output", 2).out == LONG * 2
    until(lambda: not list(manager.state.glob("damaged/*")))

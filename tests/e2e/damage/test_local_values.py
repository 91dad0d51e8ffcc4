"""Large values pass as files between the processes of one machine and account."""

import errno
import os
import signal
from pathlib import Path

import psutil
import pytest
from damage import HARMS, DiskFaults, overwrite
from harness import needs_root, require, until
from python import needs_python, script
from runners import RUNNER, submit, values
from wire import Peer, pb

VALUE = "#1000000"


def start(lab, **options):
    return lab.manager(address=str(lab.root / "socket"), **options)


def written(daemon):
    return psutil.Process(daemon.pid).io_counters().write_chars


def stored(manager):
    return sorted(manager.state.glob("files/*/*.2"))


def make_values(lab, count):
    return submit(lab, ["data"] * count, f"data={VALUE}")


def test_the_manager_keeps_the_very_file_that_the_runner_wrote(lab):
    manager, worker = start(lab), lab.worker()
    before = written(manager)
    assert values(lab, make_values(lab, 40)) == [VALUE] * 40
    assert written(manager) - before < 20_000_000
    until(lambda: not os.listdir(worker.state / "spool"))
    assert [path.stat().st_nlink for path in stored(manager)] == [1] * 40
    lab.jm("backup", lab.root / "backup")  # which checks each file


def read(process):
    """Bytes from files, which leaves out those from ZeroMQ's sockets."""
    return psutil.Process(process.pid).io_counters().read_chars


def test_large_items_and_data_reach_the_manager_and_the_worker_through_files(lab):
    manager, worker = start(lab), lab.worker()
    before = read(manager), read(worker)
    job = submit(lab, ["pid", "#20000001"], "data=#9000000")
    assert values(lab, job)[1] == "#20000001"
    assert read(manager) - before[0] > 29_000_000 + 20_000_000  # it checks the value too
    assert read(worker) - before[1] > 29_000_000


@needs_root
def test_a_client_whose_files_the_manager_cannot_find_sends_the_bytes(lab):
    start(lab), lab.worker()
    require(*(apart := ("unshare", "--pid", "--fork")), "true")
    assert values(lab, submit(lab, ["#9000001"], prefix=apart)) == ["#9000001"]


def test_a_worker_takes_no_damaged_blob_from_the_managers_file(lab):
    manager = start(lab)
    job = submit(lab, ["#3000000"])
    overwrite(*manager.state.glob("blobs/*/*"))
    lab.worker()
    lab.wait(job, status=1)
    assert "damaged" in lab.jm("status", job, status=None).out


@needs_root
def test_a_file_on_another_disk_is_copied(lab):
    manager = start(lab)
    lab.worker(state=lab.small_disk("disk", "20m") / "state")
    job = make_values(lab, 3)
    assert values(lab, job) == [VALUE] * 3
    file = {"job": job, "task": 1, "attempt": 1, "stream": pb.VALUE}
    key = Path(f"{manager.address}.local-key").read_bytes()
    shown = Peer(lab, manager.profile).ask(get={"file": file, "local_key": key}).chunk
    assert shown.local.checksum  # which only a file that was handed over has


@needs_python
def test_the_personal_clusters_client_reads_the_file_and_owns_its_arrays(lab):
    script(
        lab,
        """
        import numpy, re
        def read():
            return int(re.search(r"rchar: (\\d+)", open("/proc/self/io").read())[1])
        with jm.Executor() as pool:
            list(pool.map(abs, [1]))
            before = read()
            arrays = list(pool.map(numpy.arange, [10_000, 2_500_000]))
            assert read() - before >= 20_000_000
        for array in arrays:
            array += 1
            assert (array == numpy.arange(1, len(array) + 1)).all()
        assert "/files/" not in open("/proc/self/maps").read()
        """,
    )


@needs_python
def test_a_large_pickle_is_checked_before_it_is_loaded_and_fails_alone(lab):
    script(
        lab,
        """
        import glob, random
        class Unloadable:
            def __reduce__(self):
                return int, ("x" * 100_000,)
        def make(kind):
            return Unloadable() if kind == "bad" else [random.Random(1).randbytes(300_000), kind]
        job = jm.connect().create_job()
        for kind in "good", "bad", "spoilt":
            job.add(make, kind)
        job.submit()
        good, bad, spoilt = job.results(return_exceptions=True)
        assert (good, type(bad), spoilt) == (make("good"), ValueError, make("spoilt"))
        (path,) = glob.glob(os.environ["JM_HOME"] + "/**/files/*/3.1.2", recursive=True)
        with open(path, "r+b") as file:
            file.seek(200_000)
            file.write(b"harm")
        try:
            job.result(3)
        except jm.Error as error:
            assert "damaged" in str(error)
        else:
            assert False
        """,
    )


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_file_is_an_error_and_a_retry_mends_it(lab, harm):
    manager, _ = start(lab), lab.worker()
    lab.wait(job := make_values(lab, 1))
    HARMS[harm](*stored(manager))
    assert "damaged" in lab.run(RUNNER, "values", job, status=3).err
    lab.jm("retry", job)
    assert values(lab, job) == [VALUE]


def test_a_file_that_was_damaged_on_the_worker_is_not_stored(lab):
    manager, worker, latch = start(lab), lab.worker(slots=1), lab.latch()
    wait = f"runner=echo >>started; {latch.wait}; exec {RUNNER}"
    job = submit(lab, ["data"], f"data={VALUE}", wait)
    lab.until_lines("started", 1)
    manager.command.signal(signal.SIGSTOP)
    latch.open()
    spool = worker.state / "spool"
    (path,) = until(lambda: [each for each in spool.iterdir() if each.stat().st_size == 1_000_000])
    overwrite(path)
    manager.command.signal(signal.SIGCONT)
    assert values(lab, job)[0].startswith("host_fault")
    assert not stored(manager)


@pytest.mark.parametrize("part", ["spool", "files/"])
@pytest.mark.parametrize("how", [errno.EIO, 0])
def test_no_wrong_value_is_shown_after_a_failed_sync_or_a_crash_in_one(lab, part, how):
    faults = DiskFaults(lab)
    manager, _ = start(lab, env=faults.env), lab.worker()
    faults.set("sync", part, 1, how)
    job = make_values(lab, 1)
    if not how:
        manager.command.finish(None)
        manager.start()
    (value,) = values(lab, job)
    assert faults.clear()
    may_be_lost = how and part == "spool"  # the worker's pages are the same ones
    assert value == VALUE or (may_be_lost and value.startswith("host_fault"))


def test_without_the_key_nobody_learns_of_a_path_or_names_one(lab):
    manager, worker = start(lab), lab.worker()
    key_file = Path(f"{manager.address}.local-key")
    assert key_file.stat().st_mode & 0o777 == 0o600
    lab.wait(job := make_values(lab, 1))
    peer, file = Peer(lab, manager.profile), {"job": job, "task": 1, "attempt": 1, "stream": 2}
    shown = peer.ask(get={"file": file, "local_key": key_file.read_bytes()}).chunk
    assert [Path(shown.local.path)] == stored(manager)
    for key in bytes(32), key_file.read_bytes()[:31]:
        assert not peer.ask(get={"file": file, "local_key": key}).chunk.HasField("local")

    key_file.write_bytes(bytes(32))  # so the worker and the client show a wrong one
    worker.stop()
    before = read(manager)
    job = submit(lab, ["#5000000"])
    assert read(manager) - before < 2_000_000
    worker.start()
    assert values(lab, job) == ["#5000000"]
    before = written(manager)
    assert values(lab, make_values(lab, 5)) == [VALUE] * 5
    assert written(manager) - before > 5_000_000
    manager.stop()
    assert not key_file.exists()

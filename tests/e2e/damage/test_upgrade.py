"""What version 0.1.0 stored opens whole. released/make.py made it."""

import json
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from damage import DiskFaults, overwrite
from harness import BUILD, ROOT, sanitized, until
from python import needs_python, script
from trees import read, write
from wire import Peer, pb

pytestmark = needs_python

RUNNER = BUILD / "tests/runner"
ATTACHED_BYTES = "2500006\n"


@pytest.fixture
def old(lab):
    """The folder that holds it, with the manager's address moved to a free port."""
    folder = lab.folder("old")
    archive = ROOT / "tests/e2e/released/0.1.0.tar.xz"
    subprocess.run(["tar", "-xJf", archive, "--no-same-owner", "-C", folder], check=True)
    lab.address = f"127.0.0.1:{lab.port()}"
    for path in folder.rglob("*.profile"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"address": lab.address}))
    return folder


def manager_start(lab, old, *flags, state="manager", **options):
    return lab.manager("--name", "lab", *flags, state=old / state, address=lab.address, **options)


def worker_start(lab, old):
    (lab.home / "runner").symlink_to(RUNNER)
    write(lab.home, {".local/lib/python3.11/site-packages/jm.pth": str(BUILD / "python")})
    lab.worker(state=old / "worker")
    lab.jm("queue", "resume")


def file_of_size(folder, pattern, low):
    (found,) = (path for path in folder.glob(pattern) if low <= path.stat().st_size < low + 1000)
    return found


def finished_jobs_check(lab):
    assert lab.output("attached") == ATTACHED_BYTES
    run = lab.jm("output", "output")
    assert (run.out, run.err) == ("y\n" * 450_000, "")
    assert lab.output("output", "--stderr") == "inline\n" * 2
    assert lab.output("failed") == "y\n" * 35_000
    lab.jm("fetch", "files")
    assert read(lab.work) == {"a1": "1\n", "a2": "2\n", "big": "y\n" * 750_000}
    assert lab.jm("replay", "attached", 1).out == ATTACHED_BYTES


def waiting_jobs_check(lab, old):
    ann = {"env": {"JM_HOME": old / "home-ann", "JM_PROFILE": ""}}
    assert lab.jm("replay", "anns", 1, **ann).out == ATTACHED_BYTES
    lab.jm("release", "held")
    lab.jm("retry", "failed")
    wanted = {"held": ATTACHED_BYTES, "heir": "1\n2\n1500000\n", "running": "y\n" * 50_000}
    for job, output in (wanted | {"failed": "y\n" * 35_000}).items():
        lab.wait(job)
        assert lab.output(job) == output
    assert lab.jm("template", "run", "count").out == ATTACHED_BYTES
    values = lab.run(RUNNER, "values", lab.status("items")["id"]).out
    assert values == "succeeded small\nsucceeded #1100000\nsucceeded #1200000\n"
    script(lab, 'assert jm.connect().job("values").results() == ["small", b"ab" * 300_000]')
    if sys.version_info[:2] == (3, 11) and not sanitized():  # it names its interpreter
        script(lab, 'assert jm.connect().job("calls").results() == [5, 1_400_000]')


def test_a_state_folder_a_workers_folder_and_profiles(lab, old):
    manager = manager_start(lab, old)
    finished_jobs_check(lab)
    copy = file_of_size(old, "worker/cache/*", 2_500_000).stat().st_ino
    worker_start(lab, old)
    waiting_jobs_check(lab, old)
    used = file_of_size(old, "worker/cache/*", 2_500_000)
    assert used.stat().st_ino == copy and used.suffix != ".part"
    lab.jm("backup", "new.tar")  # which fails if any file is not as its name or seal says
    assert "damaged" not in manager.log


def test_a_backup(lab, old):
    manager_start(lab, old, "--restore", old / "backup.tar", state="restored")
    finished_jobs_check(lab)
    worker_start(lab, old)
    waiting_jobs_check(lab, old)


def test_no_damage_is_taken_for_sound(lab, old):
    state = old / "manager"
    overwrite(file_of_size(state, "blobs/1/*", 2_500_000))
    overwrite(file_of_size(state, "files/*/2.1.3", 1_500_000))
    with open(file_of_size(state, "files/*/2.1.0", 600_000), "r+b") as file:
        file.truncate(500_000)
    with sqlite3.connect(state / "jobmanager.db") as database:
        ((row, files),) = database.execute(
            "SELECT id, files FROM tasks WHERE typeof(files) = 'blob'"
        )
        files = files[:-34] + b"7" + files[-33:]
        database.execute("UPDATE tasks SET files = ? WHERE id = ?", (files, row))
    database.close()
    assert "damaged" in manager_start(lab, old).log
    assert "damaged" in lab.jm("replay", "attached", 1, status=3).err
    run = lab.jm("output", "output", status=3)
    assert run.out == "y\n" * 150_000 and "damaged" in run.err
    assert "damaged" in lab.jm("fetch", "files", status=3).err
    assert read(lab.work) == {}
    assert lab.output("attached") == ATTACHED_BYTES


def stored_files(state):
    paths = (*state.glob("files/*/*"), *state.glob("blobs/*/*"))
    return {path.relative_to(state): path.read_bytes() for path in paths}


@pytest.mark.parametrize("stride", [11, pytest.param(1, marks=pytest.mark.slow)])
def test_a_crash_at_any_point_only_delays_it(lab, old, stride):
    subprocess.run(["cp", "-a", old / "manager", old / "untouched"], check=True)
    manager_start(lab, old).stop()
    wanted, faults = stored_files(old / "manager"), DiskFaults(lab)
    for nth in range(stride, 10_000, stride):
        state = Path(f"crashed-{nth}")
        subprocess.run(["cp", "-a", old / "untouched", old / state], check=True)
        faults.set("any", "s/", nth, 0)
        manager = manager_start(lab, old, state=state, env=faults.env, wait=False)
        until(lambda: not manager.running or "listening" in manager.log)  # noqa: B023
        if not faults.clear():
            break
        manager.command.finish(-signal.SIGKILL)
        manager.start().stop()
        assert stored_files(old / state) == wanted and "damaged" not in manager.log
        subprocess.run(["rm", "-r", old / state], check=True)
    assert nth > 40
    finished_jobs_check(lab)


def test_a_client_or_worker_of_protocol_1_is_told_both_versions(lab, manager):
    client = Peer(lab, manager.profile)
    hello = {"node": {"kind": "worker", "name": "old", "slots": 1}, "incarnation": 1}
    for reply in (
        client.ask(version=1, list_jobs={}),
        client.ask(version=1, put={"file": {"job_key": bytes(16), "digest": bytes(16)}}),
        client.enrol_worker().ask(version=1, request=0, session=1, sequence=1, hello=hello),
    ):
        assert reply.refusal.cause == pb.Refusal.VERSION
        assert "version 1" in reply.refusal.text and "version 2" in reply.refusal.text
    assert [worker["state"] for worker in lab.json("workers")] == ["failed"]
    assert "upgrade the worker" in lab.jm("workers").out

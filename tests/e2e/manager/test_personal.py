"""The cluster that jm starts by itself."""

import os
import pwd
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from harness import BUILD, alive, lines, needs_root, numbered, until


def daemons(lab, name):
    """A daemon's own forks carry its name too."""
    named = lab.descendants(name)
    return [process for process in named if process.parent() not in named]


def test_clients_that_start_together_share_one_cluster(lab):
    runs = [lab.jm_spawn("run", "--", "echo", number) for number in range(1, 7)]
    assert "".join(run.finish().out for run in runs) == numbered(6)
    assert len(lab.json("jobs")) == 6
    assert len(daemons(lab, "jobmanagerd")) == len(daemons(lab, "workerd")) == 1


def test_it_keeps_jobs_between_starts(lab):
    job = lab.submit("echo $JM_TASK", tasks=3)
    lab.wait(job)
    lab.jm("local", "stop")
    until(lambda: not lab.descendants())
    assert lab.output(job) == numbered(3)


def test_it_has_the_slots_asked_for(lab):
    lab.jm("local", "start", "--slots", "5")
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", tasks=5)
    lab.until_lines("started", 5)
    latch.open()
    lab.wait(job)
    assert [worker["slots"] for worker in lab.json("workers")] == [5]


def test_its_default_slots_are_the_cores_that_it_may_use(lab):
    core = min(os.sched_getaffinity(0))
    lab.jm("local", "start", prefix=("taskset", "--cpu-list", core))
    assert [worker["slots"] for worker in lab.json("workers")] == [1]


def test_only_its_owner_can_reach_it(lab):
    lab.jm("local", "start")
    for process in lab.descendants():
        assert process.connections("inet") == []
    assert Path(lab.json("local", "status")["folder"]).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("victim", ["manager_pid", "worker_pid"])
def test_a_waiting_run_brings_back_a_killed_daemon(lab, victim):
    lab.jm("local", "start", "--slots", "2")
    latch = lab.latch()
    script = f"echo $JM_TASK >>started; {latch.wait}; echo $JM_TASK"
    run = lab.jm_spawn("run", "--array", "1-6", "--", "sh", "-c", script)
    lab.until_lines("started", 2)
    pid = lab.json("local", "status")[victim]
    os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid))
    latch.open()
    assert run.finish().out == numbered(6)
    assert victim == "worker_pid" or len(lines(lab.work / "started")) == 6


def test_it_holds_nothing_of_the_command_that_started_it(lab):
    assert lab.run("sh", "-c", "jm run -- echo hello 2>&1 7>&1 | cat").out == "hello\n"
    for name in "jobmanagerd", "workerd":
        (daemon,) = daemons(lab, name)
        assert daemon.cwd() != str(lab.work)


def test_a_home_too_deep_for_a_socket_address_works(lab):
    lab.env["JM_HOME"] = str(lab.home / ("deep folder " * 12) / "jm")
    assert lab.jm("run", "--", "echo", "hello").out == "hello\n"


def test_an_idle_manager_exits_and_a_busy_one_does_not(lab):
    manager = lab.manager("--personal", "--idle-exit", "3s")
    worker = lab.worker()
    assert lab.wait(lab.submit("sleep 4"))["state"] == "finished"
    manager.command.finish()
    worker.command.finish()


@needs_root
def test_it_needs_no_root(lab):
    nobody = pwd.getpwnam("nobody")
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, lab.root / folder)
    for folder in lab.home, lab.work:
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    jm = lab.root / "bin" / "jm"
    assert lab.run(jm, "run", "--", "id", "-un", **account).out == "nobody\n"
    assert {psutil.Process(each.pid).username() for each in lab.descendants()} == {"nobody"}
    lab.run(jm, "local", "stop", **account)
    shutil.rmtree(lab.home / "jm")

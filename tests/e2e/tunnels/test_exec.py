"""jm exec and jm run --stdin."""

import hashlib
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest
from harness import alive, lines, needs_root, until
from python import needs_python, spawn_python


@pytest.fixture
def latch(lab):
    return lab.latch()


@pytest.fixture
def job(lab, worker, latch):
    (lab.work / "given").write_text("given\n")
    script = f"echo made >made; echo started; {latch.wait}"
    job = lab.submit(script, "--attach", "given", "--env", "COLOUR=red")
    until(lambda: lab.output(job, "1") == "started\n")
    return job


def test_it_shares_the_tasks_folder_and_variables(lab, manager, worker, job, latch):
    script = 'cat given made /dev/stdin; echo "$COLOUR $JM_TASK" >&2; echo new >new; exit 7'
    done = lab.jm("exec", job, 1, "--", "sh", "-c", script, input="typed\n", status=7)
    assert (done.out, done.err) == ("given\nmade\ntyped\n", "red 1\n")
    lab.jm("exec", job, 1, "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    assert "cannot run 'absent'" in lab.jm("exec", job, 1, "absent", status=127).err
    assert "too long" in lab.jm("exec", job, 1, "echo", "x" * 70000, status=1).err
    assert "has no task 2" in lab.jm("exec", job, 2, "true", status=2).err
    assert f"runs 'sh' in task 1 of job {job} on w1" in manager.log
    assert f"runs 'sh' in task 1 of job {job}" in worker.log

    latch.open()
    lab.wait(job)
    assert lab.output(job) == "started\n"
    assert "has ended" in lab.jm("exec", job, 1, "true", status=2).err


def test_it_ends_with_its_task_and_with_its_client(lab, job, latch):
    first, second = (
        lab.jm_spawn("exec", job, 1, "--", "sh", "-c", "echo $$; exec sleep 1000") for _ in "12"
    )
    pids = [int(until(lambda command=command: command.out)) for command in (first, second)]
    first.signal(signal.SIGINT)
    first.finish(None)
    until(lambda: not alive(pids[0]))
    assert alive(pids[1])

    latch.open()
    assert "the task has ended" in second.finish(1).err
    lab.wait(job)
    assert not alive(pids[1])


def test_it_waits_for_a_task_that_has_not_started(lab, manager, latch):
    job = lab.submit(latch.wait)
    command = lab.jm_spawn("exec", job, 1, "echo", "in")
    until(lambda: "waiting for task 1" in command.err)
    lab.worker()
    assert command.finish().out == "in\n"
    latch.open()


@needs_python
def test_it_enters_a_function(lab, worker, latch):
    program = f"""
import jmcluster, os
with jmcluster.Executor() as pool:
    pool.submit(os.system, "touch {lab.work}/begun; {latch.wait}").result()
"""
    client = spawn_python(lab, "-c", program)
    until((lab.work / "begun").exists)
    assert lab.jm("exec", "last", 1, "printenv", "JM_WORKER").out == "w1\n"
    latch.open()
    client.finish()


def test_bytes_ride_through_a_restart_of_the_manager(lab, manager, job, latch):
    data = random.Random(1).randbytes(24 << 20)
    command = lab.jm_spawn("exec", job, 1, "cat", stdin=subprocess.PIPE)
    for start in range(0, len(data), 8 << 20):
        command.process.stdin.write(data[start : start + (8 << 20)])
        manager.kill()
        manager.start()
    command.process.stdin.close()
    assert hashlib.sha256(command.finish().stdout).digest() == hashlib.sha256(data).digest()
    assert not any(data[:64] in path.read_bytes() for path in manager.state.glob("*.db*"))
    latch.open()


def test_a_reader_that_pauses_holds_the_writer_back(lab, manager, worker, job, latch):
    script = f"echo $$ >{lab.work}/pid; exec head -c 300M /dev/zero"
    command = lab.jm_spawn("exec", job, 1, "--", "sh", "-c", script, stdout=subprocess.PIPE)
    pid = int(until(lambda: lines(lab.work / "pid"))[0])

    def written():
        return int(lines(Path(f"/proc/{pid}/io"))[1].split()[1])

    until(lambda: written() > 1 << 20)
    for _ in range(5):
        assert lab.jm("exec", job, 1, "echo", "beside").out == "beside\n"
    assert written() < 4 << 20

    command.process.stdout.close()
    command.finish(1)
    until(lambda: not alive(pid))
    latch.open()


@needs_root
def test_only_its_owner_and_admins_may_and_they_get_its_account(lab, manager, latch):
    lab.worker(token=lab.invite("pool", "--worker"))
    ann, bob = lab.user("ann"), lab.user("bob")
    job = lab.submit("id -u; touch /tmp/own; sleep 1000", "--scratch", **ann)
    uid = until(lambda: lab.output(job, "1"))
    assert int(uid) != os.getuid()

    script = "id -u >/dev/stdout; ls /tmp/own"
    for user in (ann, {}):
        assert lab.jm("exec", job, 1, "--", "sh", "-c", script, **user).out == f"{uid}/tmp/own\n"
    for argv in (("exec", job, 1, "true"), ("shell", job, 1), ("forward", job, 1, "0:80")):
        assert "only its owner and admins" in lab.jm(*argv, status=3, **bob).err

    held = lab.jm_spawn("exec", job, 1, "--", "sh", "-c", "echo in; sleep 1000", **ann)
    until(lambda: held.out)
    lab.jm("revoke", "ann")
    assert "revoked" in held.finish(3).err


def test_a_worker_can_forbid_it(lab, manager, latch):
    lab.worker("closed", "--no-tunnels")
    job = lab.submit(latch.wait)
    assert "no_tunnels" in lab.jm("exec", job, 1, "true", status=1).err

    run = lab.jm_spawn("run", "--stdin", "--", "cat", input="typed")
    until(lambda: "allow no shell" in lab.jm("why", "last", status=None).out)
    lab.worker("open")
    assert run.finish().out == "typed"
    latch.open()


@pytest.mark.parametrize("size", [0, 5 << 20])
def test_stdin_goes_to_the_task(lab, size):
    data = random.Random(2).randbytes(size)
    done = lab.jm("run", "--stdin", "--", "sha256sum", input=data)
    assert done.out.split()[0] == hashlib.sha256(data).hexdigest()
    assert lab.output("last") == done.out


def test_a_task_may_leave_its_input_unread(lab, worker):
    assert lab.run("sh", "-c", "yes | jm run --stdin -- head -n 2").out == "y\ny\n"


def test_input_that_is_cut_off_never_looks_complete(lab, worker):
    script = "cat >/dev/null; touch complete"
    folder = os.open(lab.work, os.O_RDONLY)
    done = lab.jm("run", "--stdin", "--in-place", "--shell", script, stdin=folder, status=1)
    os.close(folder)
    assert "cannot read the input" in done.err
    assert "input was cut off" in done.err
    assert not (lab.work / "complete").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--array", "1-2"], "one command"), (["--retries", "1"], "exactly once")],
)
def test_stdin_is_for_one_attempt(lab, manager, flags, words):
    assert words in lab.jm("run", "--stdin", *flags, "--", "cat", status=2).err

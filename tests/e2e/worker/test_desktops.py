"""Workers on people's own machines. tests/systemd/run covers graphical sessions."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import zmq
from harness import BIN, PATIENCE, alive, needs_root, require, until
from python import needs_python, spawn_script
from wire import PROTOCOL_VERSION, pb
from zmq.utils import z85

# A worker that sees none of this machine's terminals or logins.
HIDE = "mount -t devpts -o ptmxmode=666 none /dev/pts && mount -t tmpfs none /run"
UNWATCHED = ("unshare", "--mount", "sh", "-c", f'{HIDE} && exec "$@"', "sh")


def hours_from_now(first, last):
    hour = time.gmtime().tm_hour
    return f"{(hour + first) % 24:02}:00-{(hour + last) % 24:02}:00"


def is_stopped(pid):
    return psutil.Process(int(pid)).status() == psutil.STATUS_STOPPED


def gated_job(lab, *flags):
    latch = lab.latch()
    job = lab.submit(f"echo $$ >>pids; {latch.wait}; echo $JM_WORKER", "--retries", 0, *flags)
    return job, latch, lab.until_lines("pids", 1)[0]


@pytest.fixture
def desktop(lab, manager):
    require(*UNWATCHED, "true")
    return lambda *flags: lab.worker("pc", "--yield", *flags, prefix=UNWATCHED, cwd=lab.work)


class Owner:
    """Has a terminal open on the worker's machine."""

    def __init__(self, lab, worker):
        enter = ("nsenter", "--mount", "--target", worker.pid)
        self.shell = lab.spawn("script", "-qc", "cat", "/dev/null", prefix=enter, stdin=-1)
        self.terminal = Path(f"/proc/{worker.pid}/root/dev/pts/0")
        lab.cleanups.callback(self.shell.process.stdin.close)
        until(self.terminal.exists)

    def type(self):
        """As the kernel notes it, but more often."""
        os.utime(self.terminal)
        return True


def test_tasks_leave_when_the_hours_end_and_use_no_retry(lab, manager):
    config = lab.root / "workerd.conf"
    config.write_text(f'hours = "{hours_from_now(-1, 2)}";\n')
    worker = lab.worker("pc", "--config", config, env={"TZ": "UTC"})
    assert lab.jm("run", "--", "sh", "-c", "nice; ionice").out == "19\nidle\n"
    job, latch, pid = gated_job(lab)

    config.write_text(f'hours = "{hours_from_now(3, 4)}";\n')
    worker.command.signal(signal.SIGHUP)
    lab.until_count(job, "waiting", 1)
    assert not alive(pid)
    assert "its hours begin on" in lab.jm("workers").out

    config.write_text("")
    worker.command.signal(signal.SIGHUP)
    latch.open()
    assert lab.wait(job)["state"] == "finished"


def test_a_worker_started_out_of_hours_takes_nothing(lab, manager):
    job = lab.submit("echo $JM_WORKER >>ran")
    lab.worker("pc", "--hours", hours_from_now(3, 4), env={"TZ": "UTC"}, wait=False)
    until(lambda: lab.workers().get("pc", {}).get("state") == "paused")
    lab.worker("server")
    lab.wait(job)
    assert (lab.work / "ran").read_text() == "server\n"
    assert lab.jm("run", "--", "nice").out == subprocess.getoutput("nice") + "\n"


def test_a_worker_reports_how_long_its_hours_last(lab):
    public, secret = (z85.decode(key) for key in zmq.curve_keypair())
    manager = lab.cleanups.enter_context(zmq.Context.instance().socket(zmq.ROUTER))
    manager.curve_server, manager.curve_secretkey = True, secret
    manager.rcvtimeo, manager.linger = PATIENCE * 1000, 0
    address = f"127.0.0.1:{lab.port()}"
    manager.bind(f"tcp://{address}")
    profile = lab.root / "profile"
    keys = {"manager_key": public.hex(), "secret_key": os.urandom(32).hex()}
    profile.write_text(json.dumps({"manager": "lab", "address": address, "user": "ann"} | keys))
    closes_at = (time.time() // 3600 + 2) * 3600
    hours = f"{time.gmtime(closes_at - 13 * 3600).tm_hour:02}-{time.gmtime(closes_at).tm_hour:02}"
    lab.worker("pc", "--profile", profile, "--hours", hours, env={"TZ": "UTC"}, wait=False)

    for kind, answer in (("join", "joined"), ("hello", "welcome"), ("report", "ack")):
        asked = pb.Message()
        while not asked.HasField(kind):
            peer, frame = manager.recv_multipart()
            asked.ParseFromString(frame)
        reply = pb.Message(version=PROTOCOL_VERSION, request=asked.request, session=asked.session)
        reply.database, reply.sequence = 1, int(kind == "hello")
        getattr(reply, answer).SetInParent()
        manager.send_multipart([peer, reply.SerializeToString()])
    assert asked.report.closes_in / 1e6 == pytest.approx(closes_at - time.time(), abs=PATIENCE)


def test_unclear_hours_name_their_line(lab):
    config = lab.root / "workerd.conf"
    config.write_text('slots = 1;\nhours = "6-8pm";\n')
    error = lab.run(BIN / "workerd", "--config", config, "--check-config", status=2).err
    assert f"{config}:2" in error and "am or pm" in error


@needs_root
def test_tasks_are_suspended_while_the_owner_types_and_then_go_on(lab, desktop):
    worker = desktop("--yield-load", 0, "--yield-resume", "3s")
    job, latch, pid = gated_job(lab)
    owner = Owner(lab, worker)
    until(lambda: owner.type() and is_stopped(pid) and "typing" in lab.jm("workers").out)
    until(lambda: not is_stopped(pid))
    latch.open()
    lab.wait(job)
    assert lab.until_lines("pids", 1) == [pid]


@needs_root
def test_commands_given_up_on_a_suspended_task_neither_pile_up_nor_run(lab, desktop):
    config = lab.root / "workerd.conf"
    config.write_text('yield_resume = "1h";\n')
    worker = desktop("--yield-load", 0, "--config", config)
    job, latch, pid = gated_job(lab)
    guardian, owner = psutil.Process(int(pid)).parent(), Owner(lab, worker)
    until(lambda: owner.type() and is_stopped(pid))

    def sockets():
        return set(subprocess.getoutput(f"readlink /proc/{guardian.pid}/fd/* | grep sock").split())

    def give_up(*argv):
        before, command = sockets(), lab.jm_spawn("exec", job, 1, "--", *argv)
        held = until(lambda: sockets() - before)
        command.signal(signal.SIGINT)
        command.finish(None)
        return held

    first = give_up("touch", "ran")
    until(lambda: give_up("true") and not first & sockets())
    config.write_text('yield_resume = "1s";\n')
    worker.command.signal(signal.SIGHUP)
    lab.jm("exec", job, 1, "--", "test", "!", "-e", "ran")
    latch.open()
    lab.wait(job)


@needs_root
def test_tasks_move_if_the_owner_stays_and_use_no_retry(lab, desktop):
    worker = desktop("--yield-load", 0, "--yield-move", "1s")
    job, latch, pid = gated_job(lab)
    lab.worker("server")
    owner = Owner(lab, worker)
    until(lambda: owner.type() and not alive(pid))
    latch.open()
    lab.wait(job)
    assert lab.output(job) == "server\n"


@needs_root
@needs_python
def test_a_warm_runner_is_suspended_and_its_function_moves(lab, desktop):
    worker, latch = desktop("--yield-load", 0, "--yield-move", "3s"), lab.latch()
    client = spawn_script(
        lab,
        f"""
        def work():
            os.system("echo $PPID >>pids; {latch.wait}")
            return os.environ["JM_WORKER"]
        with jm.Executor(retries=0, in_place=True) as pool:
            print(pool.submit(work).result())
        """,
    )
    runner = lab.until_lines("pids", 1)[0]
    lab.worker("server")
    owner = Owner(lab, worker)
    until(lambda: owner.type() and is_stopped(runner))
    until(lambda: owner.type() and not alive(runner))
    latch.open()
    assert client.finish().out == "server\n"


@needs_root
def test_a_tasks_own_terminal_is_not_the_owners(lab, desktop):
    worker = desktop("--yield-load", 0)
    lab.jm("run", "--", "script", "-qc", "sleep 2.5", "/dev/null")
    assert "taking no tasks" not in worker.log


@needs_root
def test_load_from_outside_is_a_sign_of_the_owner(lab, desktop):
    lab.spawn("sh", "-c", "while :; do :; done")
    worker = lab.worker("pc", "--yield", "--yield-load", 5, prefix=UNWATCHED, wait=False)
    until(lambda: "other programs are keeping it busy" in worker.log)

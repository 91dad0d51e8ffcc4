"""workerd and its host: memory kills, cgroups, the service manager, and its own log."""

import os
import signal
import socket
from pathlib import Path

import psutil
import pytest
from harness import alive, lines, needs_root, require, until


@needs_root
def test_a_kill_for_memory_is_told_from_another_sigkill(lab, manager):
    """The kernel's count of such kills is a file here, which a task raises before it dies."""
    counter = lab.work / "vmstat"
    counter.write_text("pgfault 9\noom_kill 4\n")
    prefix = ("unshare", "-m", "sh", "-c", f'mount --bind {counter} /proc/vmstat && exec "$@"', "-")
    require(*prefix, "true")
    lab.worker(slots=1, prefix=prefix)
    script = """case $JM_TASK in
        1|3) kill -KILL $$;;
        2) echo oom_kill 5 >vmstat; kill -KILL $$;;
        4) echo oom_kill 6 >vmstat; sh -c 'kill -KILL $$'; exit $?;;
        5) echo oom_kill 7 >vmstat; exit 1;;
    esac"""
    job = lab.submit(script, tasks=5)
    lab.wait(job, status=1)
    reasons = [task["reason"] for task in lab.tasks(job)]
    assert reasons == ["crashed", "out_of_memory", "crashed", "out_of_memory", "exited"]


@pytest.fixture
def cgroup(lab):
    """A new cgroup, marked as systemd marks one that it has delegated."""
    mounts = [row.split() for row in lines(Path("/proc/self/mounts"))]
    roots = [row[1] for row in mounts if row[2] == "cgroup2"]
    own = [row[3:] for row in lines(Path("/proc/self/cgroup")) if row.startswith("0::")]
    if not (roots and own):
        pytest.skip("needs cgroup version 2")
    path = Path(roots[0] + own[0]) / lab.root.name
    require("mkdir", path)

    def remove():
        until(lambda: "populated 0" in (path / "cgroup.events").read_text())
        for folder in sorted((file.parent for file in path.rglob("cgroup.procs")), reverse=True):
            folder.rmdir()

    lab.cleanups.callback(remove)
    os.setxattr(path, "trusted.delegate", b"1")
    return path


@needs_root
def test_a_delegated_cgroup_holds_what_escaped_both_daemon_and_guardian(lab, manager, cgroup):
    prefix = ("sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "-")
    worker = lab.worker("w1", "--own-cgroup", slots=1, prefix=prefix)
    job = lab.submit("[ $JM_ATTEMPT != 1 ] || { setsid sleep 600 & echo $! >pid; wait; }")
    (pid,) = lab.until_lines("pid", 1)
    assert pid in lines(cgroup / "tasks" / "slot-1" / "cgroup.procs")
    assert lines(cgroup / "daemon" / "cgroup.procs") == [str(worker.pid)]
    (guardian,) = psutil.Process(worker.pid).children()
    worker.command.signal(signal.SIGSTOP)
    guardian.kill()
    worker.kill()
    assert alive(pid)
    worker.argv.remove("--own-cgroup")
    worker.start()
    lab.wait(job)
    until(lambda: not alive(pid))


def test_it_keeps_its_service_manager_informed_and_reloads(lab, manager):
    settings = lab.root / "workerd.conf"
    settings.write_text('grace = "1h";\n')
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(lab.root / "notify"))
        systemd.settimeout(60)

        def hear(word):
            while word not in systemd.recv(200).decode().split():
                pass

        env = {"NOTIFY_SOCKET": lab.root / "notify", "WATCHDOG_USEC": 3_000_000}
        worker = lab.worker("w1", "--config", settings, env=env)
        hear("READY=1")
        hear("WATCHDOG=1")
        job = lab.submit("trap '' TERM; echo ${NOTIFY_SOCKET-unset} >>started; sleep 600")
        assert lab.until_lines("started", 1) == ["unset"]
        for text in 'grace = "soon";\n', 'grace = "100ms";\n':
            settings.write_text(text)
            worker.command.signal(signal.SIGHUP)
            hear("RELOADING=1")
            hear("READY=1")
        assert f"{settings}:1" in worker.log
        lab.jm("cancel", job)
        lab.wait(job, status=1)
        worker.stop()
        hear("STOPPING=1")


def test_an_outage_is_logged_once(lab, manager, worker):
    manager.stop()
    until(lambda: "cannot reach" in worker.log)
    with socket.create_server(("127.0.0.1", int(manager.address.split(":")[1]))) as stranger:
        stranger.settimeout(60)
        for _ in range(3):
            stranger.accept()[0].close()
    manager.start()
    until(worker.is_ready)
    assert worker.log.count("cannot reach") == 1


@pytest.mark.parametrize(("stream", "start"), [("/proc/$$/fd/2", "<"), ("/dev/null", "2")])
def test_only_the_journal_gets_priorities_in_place_of_times(lab, manager, stream, start):
    script = f'JOURNAL_STREAM=$(stat -L -c %d:%i {stream}) exec "$@"'
    worker = lab.worker(prefix=("sh", "-c", script, "-"))
    assert until(lambda: worker.log).startswith(start)

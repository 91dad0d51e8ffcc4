"""Many tasks, from submission to output."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BIN, alive, memory_mib, numbered, sanitized, until


@pytest.fixture(scope="module")
def real_files():
    files = sorted(str(path) for path in Path("/usr/include").rglob("*") if path.is_file())[:2500]
    assert len(files) > 1000
    return files, subprocess.check_output(["sha256sum", *files])


def test_sha256sum_with_no_set_up(lab, real_files):
    files, sums = real_files
    run = lab.jm("run", "--", "sha256sum", "{}", ":::", *files)
    assert run.stdout == sums
    assert run.err == ""


def test_sha256sum_on_two_workers(lab, manager, real_files):
    files, sums = real_files
    lab.worker("w1", slots=1)
    lab.worker("w2", slots=1)
    assert lab.jm("run", "--", "sha256sum", "{}", ":::", *files).stdout == sums
    assert {task["worker"] for task in lab.tasks("last")} == {"w1", "w2"}


@pytest.mark.parametrize("count", [10_000_000, 100_000_000])
def test_a_huge_array_costs_no_memory(lab, manager, count):
    before = memory_mib(manager.pid)
    job = lab.submit("true", tasks=count)
    assert lab.status(job)["tasks"]["waiting"] == count
    assert sanitized() or memory_mib(manager.pid, "VmHWM") - before < 5
    lab.jm("cancel", job)
    assert lab.wait(job, status=1)["tasks"]["cancelled"] == count


def test_prefetch_leaves_no_slot_idle(lab, manager):
    lab.worker("w1", slots=2)
    lab.worker("w2", slots=2)
    latch = lab.latch()
    job = lab.submit(f"[ $JM_TASK -le 200 ] || {{ echo >>long; {latch.wait}; }}", tasks=204)
    lab.until_lines("long", 4)
    latch.open()
    assert lab.wait(job)["tasks"]["succeeded"] == 204
    assert {task["attempts"] for task in lab.tasks(job)} == {1}


def test_a_worker_runs_no_more_tasks_than_slots(lab, manager):
    lab.worker(slots=3)
    lab.wait(lab.submit("echo 1 >>steps; sleep 0.01; echo -1 >>steps", tasks=90))
    running = most = 0
    for step in lab.until_lines("steps", 180):
        running += int(step)
        most = max(most, running)
    assert most <= 3


def test_output_comes_in_task_order(lab, worker):
    latch = lab.latch()
    script = f"[ $JM_TASK != 1 ] || {latch.wait}; echo $JM_TASK; echo $JM_TASK >&2; echo >>done"
    run = lab.jm_spawn("run", "--in-place", "--array", "1-20", "--", "sh", "-c", script)
    lab.until_lines("done", 19)
    latch.open()
    assert run.finish().out == run.err == numbered(20)


def test_a_result_has_status_times_and_worker(lab, worker):
    job = lab.submit("sleep 0.1; exit $((JM_TASK - 1))", tasks=3)
    status = lab.wait(job, status=1)
    assert status["state"] == "failed"
    assert (status["tasks"]["succeeded"], status["tasks"]["failed"]) == (1, 2)
    tasks = lab.tasks(job)
    assert [task["exit_code"] for task in tasks] == [0, 1, 2]
    assert all(task["worker"] == "w1" and task["ended"] - task["started"] >= 0.1 for task in tasks)


def test_a_task_sees_its_variables_and_no_secret(lab, worker):
    env = {"SECRET": "kept", "SENT": "given", "TZ": "Asia/Tokyo"}
    run = lab.jm("run", "--env", "SENT", "--array", "7", "--", "env", env=env)
    seen = dict(line.split("=", 1) for line in run.out.splitlines())
    wanted = {"JM_TASK": "1", "JM_ITEM": "7", "JM_ATTEMPT": "1", "JM_WORKER": "w1"}
    wanted |= {"SENT": "given", "TZ": "Asia/Tokyo", "OMP_NUM_THREADS": "1"}
    assert {name: seen.get(name) for name in wanted} == wanted
    assert "SECRET" not in seen


def test_a_task_inherits_no_descriptor_or_signal_setting(lab, worker):
    assert lab.jm("run", "--", "ls", "/proc/self/fd").out.split() == ["0", "1", "2", "3"]
    masks = lab.jm("run", "--", "grep", "-E", "Sig(Blk|Ign)", "/proc/self/status").out.split()
    glibcs_own = 3 << 31  # signals 32 and 33, which its posix_spawn leaves ignored
    assert [int(mask, 16) & ~glibcs_own for mask in masks[1::2]] == [0, 0]
    assert lab.jm("run", "--", "cat", input="for jm alone").out == ""


def test_ctrl_c_cancels(lab, worker):
    script = "echo $$ >>pids; exec sleep 600"
    run = lab.jm_spawn("run", "--in-place", "--array", "1-9", "--", "sh", "-c", script)
    pids = lab.until_lines("pids", 2)
    run.signal(signal.SIGINT)
    assert run.finish(None).status != 0
    assert lab.wait("last", status=1)["tasks"]["cancelled"] == 9
    assert not any(map(alive, pids))


def test_an_unreachable_cluster_is_not_replaced_by_the_personal_one(lab, manager):
    manager.stop()
    assert manager.address in lab.jm("run", "--", "touch", "ran", status=3).err
    assert not (lab.work / "ran").exists()


def test_nodestatus_sees_live_daemons_only_and_needs_no_manager(lab, manager):
    worker = lab.worker(f"node-{os.getpid()}")

    def seen():
        return lab.run(BIN / "nodestatus", status=None).out

    until(lambda: worker.name in seen())
    for level in "123":
        assert json.loads(lab.run(BIN / "nodestatus", "-infolevel", level, "-json").out)
    manager.kill()
    assert worker.name in seen()
    worker.kill()
    assert worker.name not in seen()

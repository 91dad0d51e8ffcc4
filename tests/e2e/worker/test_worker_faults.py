"""A worker starts early, dies, freezes, is cut off, or sits on a bad host."""

import re
import signal
import subprocess
import time
from collections import Counter

import pytest
from harness import WallClock, alive, fill_disk, lines, needs_root, numbered, require, until

SHORT_LEASE = ("--worker-lease", "3s")


def test_started_before_the_manager(lab, manager):
    manager.stop()
    worker = lab.worker(wait=False)
    until(lambda: manager.address in worker.log)
    manager.start()
    assert lab.jm("run", "--", "printenv", "JM_WORKER").out == "w1\n"


def test_restarted_50_times(lab, worker):
    for number in range(50):
        (worker.kill if number % 2 else worker.stop)()
        worker.start(wait=False)
        assert lab.jm("run", "--", "echo", number).out == f"{number}\n"
    assert list(lab.workers()) == ["w1"]


def test_a_second_worker_with_the_name_is_told_why_not(lab, worker):
    second = lab.worker("w1", slots=7, wait=False)
    until(lambda: re.search(r"w1.*(already|taken|another)|(already|another).*w1", second.log))
    assert [each["slots"] for each in lab.json("workers")] == [2]
    assert lab.jm("run", "--", "echo", "fine").out == "fine\n"


def test_a_second_worker_on_the_same_state_is_refused(lab, worker):
    second = lab.worker("w2", state=worker.state, wait=False)
    assert second.command.finish(None).status > 0
    assert str(worker.state) in second.log


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_frozen_past_its_lease(lab, ends_meanwhile):
    lab.manager(*SHORT_LEASE)
    frozen = lab.worker("frozen", slots=1)
    stale, fresh = lab.latch(), lab.latch()
    waits = f"if [ $JM_WORKER = frozen ]; then {stale.wait}; else {fresh.wait}; fi"
    job = lab.submit(f"echo $$ >>pids; {waits}; echo $JM_WORKER")
    (first,) = lab.until_lines("pids", 1)
    frozen.command.signal(signal.SIGSTOP)
    lab.worker("other", slots=1)
    lab.until_lines("pids", 2)
    if ends_meanwhile:
        stale.open()
        until(lambda: not alive(first))
    frozen.command.signal(signal.SIGCONT)
    until(lambda: frozen.is_ready() and not alive(first))
    assert lab.jm("run", "--", "printenv", "JM_WORKER").out == "frozen\n"
    fresh.open()
    assert lab.wait(job)["tasks"]["succeeded"] == 1
    assert lab.output(job) == "other\n"


def test_killed_its_process_trees_are_gone_before_the_rerun(lab, worker):
    (lab.work / "task").write_text("""
        if [ $JM_ATTEMPT = 1 ]; then
            trap 'sleep 1; exit' TERM
            (setsid sh -c 'echo $$ >>pids$JM_TASK; echo >>up; exec sleep 600' &)
            echo $$ >>pids$JM_TASK; echo >>up
            sleep 600 & wait
        fi
        for pid in $(cat pids$JM_TASK); do
            grep -s '^State:.[^Z]' /proc/$pid/status
        done
        echo checked""")
    job = lab.submit("exec sh task", tasks=2)
    lab.until_lines("up", 4)
    worker.kill()
    worker.start()
    lab.wait(job)
    assert lab.output(job) == "checked\n" * 2


def test_killed_and_never_restarted_its_tasks_end_all_the_same(lab, worker):
    lab.submit("setsid sh -c 'echo $$ >>pids; exec sleep 600' & wait", tasks=2)
    pids = lab.until_lines("pids", 2)
    worker.kill()
    until(lambda: not any(map(alive, pids)))


def test_killed_part_way_through_a_long_output(lab, worker):
    job = lab.submit("seq $JM_ATTEMPT 500000; [ $JM_ATTEMPT != 1 ] || sleep 600")
    until(lambda: lab.output(job, 1).endswith("500000\n"))
    worker.kill()
    worker.start()
    lab.wait(job)
    assert lab.output(job) == numbered(500_000)[2:]


@needs_root
def test_a_short_partition_costs_nothing(lab, network):
    network.manager()
    host = network.host()
    lab.worker(prefix=host.prefix)
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}; echo $JM_TASK | tee -a ended", tasks=6)
    lab.until_lines("started", 2)
    host.cut()
    latch.open()
    lab.until_lines("ended", 2)
    host.mend()
    lab.wait(job)
    assert lab.output(job) == numbered(6)
    assert len(lines(lab.work / "started")) == 6


@needs_root
def test_a_long_partition_moves_the_work_and_the_worker_comes_back(lab, network):
    network.manager(*SHORT_LEASE)
    host = network.host()
    cut_off = lab.worker("cut-off", prefix=host.prefix)
    job = lab.submit(
        "[ $JM_WORKER = other ] || { echo $$ >>pids; sleep 600; }; echo $JM_TASK", tasks=4
    )
    pids = lab.until_lines("pids", 2)
    host.cut()
    lab.worker("other", prefix=network.host().prefix)
    lab.wait(job)
    assert lab.workers()["cut-off"]["state"] != "ready"
    host.mend()
    until(lambda: cut_off.is_ready() and not any(map(alive, pids)))
    assert lab.output(job) == numbered(4)


def assert_bad_host_is_harmless(lab, job, count):
    assert lab.wait(job)["tasks"]["succeeded"] == count
    assert lab.output(job) == numbered(count)
    assert {task["worker"] for task in lab.tasks(job)} == {"good"}
    assert [entry["worker"] for entry in lab.status(job)["set_aside"]] == ["faulty"]
    assert "faulty" in lab.jm("status", job).out


@needs_root
def test_it_lacks_the_program(lab, manager):
    tools = lab.folder("tools")
    (tools / "program").symlink_to("/bin/echo")
    hidden = ("unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {tools} && exec "$@"', "-")
    require(*hidden, "true")
    lab.worker("faulty", prefix=hidden)
    lab.worker("good")
    run = lab.jm("run", "--max-fails", "1", "--array", "1-60", "--", tools / "program", "{}")
    assert run.out == numbered(60)
    assert_bad_host_is_harmless(lab, "last", 60)


@pytest.mark.parametrize("status", [1, 126, 127], ids=["module", "126", "127"])
def test_it_fails_every_task_that_others_pass(lab, manager, status):
    lab.worker("faulty")
    lab.worker("good")
    latch = lab.latch()
    failure = f"echo >>failures; echo 'No module named numpy' >&2; exit {status}"
    script = f"[ $JM_WORKER = good ] || {{ {failure}; }}; {latch.wait}; echo $JM_TASK"
    flags = ("--in-place", "--max-fails", "3", "--array", "1-60")
    run = lab.jm_spawn("run", *flags, "--", "sh", "-c", script)
    lab.until_lines("failures", 10 if status == 1 else 1)
    latch.open()
    assert run.finish().out == numbered(60)
    assert_bad_host_is_harmless(lab, "last", 60)


@needs_root
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_its_scratch_folder_is_unusable(lab, manager, fault):
    disk = lab.small_disk("disk", "8m")
    lab.worker("faulty", "--scratch", disk)
    lab.worker("good")
    if fault == "full":
        fill_disk(disk)
    else:
        subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    latch = lab.latch()
    script = f"echo $JM_TASK >file && {latch.wait} && cat file && rm file"
    job = lab.submit(script, "--scratch", "--max-fails", "1", tasks=60)
    lab.jm("wait", job, "--timeout", "1s", status=4)
    latch.open()
    lab.wait(job)
    assert lab.output(job) == numbered(60)
    assert lab.workers()["faulty"]["state"] == "paused"
    assert str(disk) in lab.jm("workers").out


@needs_root
def test_its_disk_fills_with_a_tasks_output(lab, manager):
    disk = lab.small_disk("disk", "2m")
    lab.worker("faulty", state=disk / "state")
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}; seq 1000000")
    lab.until_lines("started", 1)
    lab.worker("good")
    latch.open()
    lab.wait(job)
    assert lab.output(job) == numbered(1_000_000)
    assert lab.tasks(job)[0]["worker"] == "good"


@pytest.mark.parametrize("status", [1, 127])
def test_a_job_that_fails_everywhere_blames_nobody(lab, manager, status):
    names = {"w1", "w2", "w3"}
    for name in names:
        lab.worker(name, slots=1)
    job = lab.submit(f"echo $JM_TASK >>started; exit {status}", tasks=100)
    report = lab.wait(job, status=1)
    assert report["tasks"]["failed"] == 100
    assert report["set_aside"] == []
    starts = Counter(lines(lab.work / "started"))
    assert max(starts.values()) <= len(names) + 1
    assert status != 1 or starts.total() <= 100 + 2 * len(names)
    latch = lab.latch()
    lab.submit(f"echo $JM_WORKER >>used; {latch.wait}", tasks=3)
    assert set(lab.until_lines("used", 3)) == names


def test_its_clock_is_off_and_steps(lab):
    lab.manager(*SHORT_LEASE)
    clock = WallClock(lab, "+10m")
    lab.worker(env=clock.env)
    for step in "+3h", "-10m":
        latch, began = lab.latch(), time.time()
        job = lab.submit(f"echo >>started{step}; {latch.wait}; sleep 1", "--timeout", "2m")
        lab.until_lines(f"started{step}", 1)
        clock.set(step)
        latch.open()
        lab.wait(job)
        (task,) = lab.tasks(job)
        assert task["attempts"] == 1
        assert began - 1 < task["started"] <= task["ended"] - 1 < time.time()


def test_400_slots_under_a_low_soft_descriptor_limit(lab, manager):
    lab.worker(slots=400, prefix=("prlimit", "--nofile=256:"))
    latch = lab.latch()
    job = lab.submit(f"ulimit -n >>started; exec {latch.wait}", tasks=400)
    assert set(lab.until_lines("started", 400)) == {"256"}
    latch.open()
    assert lab.wait(job)["tasks"]["succeeded"] == 400


def test_400_slots_under_a_low_hard_limit_says_what_to_raise(lab, manager):
    worker = lab.worker(slots=400, prefix=("prlimit", "--nofile=256:256"), wait=False)
    assert worker.command.finish(None).status > 0
    assert "ulimit -n" in worker.log and "LimitNOFILE" in worker.log

"""Function tasks on warm runners. programs/runner.c says what each item does."""

import os
import shutil

import pytest
from harness import BUILD, alive, lines, memory_mib, needs_root, sanitized, until
from runners import RUNNER, call, submit, values


def install(lab):
    """A new copy of the runner, always at one path that every account can reach."""
    if not (lab.root / "lib").exists():
        shutil.copytree(BUILD / "lib", lab.root / "lib")
    return shutil.move(shutil.copy(RUNNER, lab.root / "draft"), lab.folder("bin") / "runner")


def fillers(count, start=0):
    return [f"item{number}" for number in range(start, start + count)]


@pytest.fixture
def one_slot(lab, manager):
    return lab.worker(slots=1)


def test_each_task_has_its_own_result(lab, worker):
    items = ["", *fillers(50_000)]
    assert values(lab, submit(lab, items)) == items


def test_each_task_has_its_own_output(lab, worker):
    items = [f"print {number}" if number % 7 == 0 else "quiet" for number in range(1, 3001)]
    items[1999] = "shell echo child; echo aside >/dev/stderr; seq 100000"
    job = submit(lab, items)
    lab.wait(job)
    for task in 7, 1400, 2996:
        assert lab.output(job, task) == f"{task}\n"
        assert lab.output(job, task + 1) == ""
    long = "child\n" + "".join(f"{number}\n" for number in range(1, 100_001))
    expected = [item[6:] + "\n" if item.startswith("print") else "" for item in items]
    expected[1999] = long
    assert lab.output(job) == "".join(expected)
    assert lab.output(job, 2000, "--stderr") == "aside\n"


@pytest.mark.parametrize(
    ("culprit", "reason"),
    [
        ("crash last words", "crashed"),
        ("exit 0", "exited"),
        ("exit 3", "exited"),
        ("hang", "timed_out"),
        ("scribble", "exited"),
        ("raise no such sample", "raised"),
    ],
)
def test_one_bad_function_in_a_batch_fails_alone(lab, worker, culprit, reason):
    before, after = fillers(5000), fillers(5000, 5000)
    job = submit(lab, [*before, culprit, *after], "timeout=2s")
    got = values(lab, job)
    assert got.pop(5000).split()[0] == reason
    assert got == before + after
    assert {task["attempts"] for task in lab.tasks(job)} == {1}
    if reason in ("crashed", "raised"):
        assert culprit.split(maxsplit=1)[1] in lab.jm("status", job, status=None).out


@pytest.mark.parametrize("slots", [1, 2])
def test_nothing_waits_behind_a_slow_task(lab, manager, slots):
    lab.worker(slots=slots)
    if slots == 1:
        lab.worker("w2", slots=1)
    latch = lab.latch()
    job = submit(lab, [*fillers(5000), f"latch {latch.wait.split()[2]}", *fillers(5000)])
    lab.until_count(job, "succeeded", 10_000)
    latch.open()
    lab.wait(job)


def test_tasks_taken_back_from_a_slow_one_run_once(lab, worker):
    items = ["shell sleep 0.04" if number % 400 == 399 else "quick" for number in range(8000)]
    lab.wait(submit(lab, items, f"env=TRACE={lab.work}/trace"))
    starts = [line for line in lines(lab.work / "trace") if line.startswith("task_start")]
    assert sorted(starts) == sorted(f"task_start {task}" for task in range(1, 8001))


def test_a_runner_stays_warm_until_it_is_asked_to_restart(lab, one_slot):
    first = call(lab, "pid")
    assert call(lab, "pid", "data=other", "timeout=1h") == first
    fresh = set(values(lab, submit(lab, ["pid"] * 100, "restart-worker")))
    assert len(fresh) == 1 and first not in fresh
    assert not alive(first)
    lab.jm("worker", "restart", "w1")
    until(lambda: not any(map(alive, fresh)))
    assert call(lab, "pid") not in fresh


def test_a_restart_lets_the_current_task_end_unless_it_is_now(lab, one_slot):
    for flags, attempts in ((), 1), (("--now",), 2):
        latch, old = lab.latch(), call(lab, "pid")
        job = submit(lab, [f"shell echo >>started{attempts}; {latch.wait}", "pid"])
        lab.until_lines(f"started{attempts}", 1)
        lab.jm("worker", "restart", "w1", *flags)
        lab.until_lines(f"started{attempts}", attempts)
        latch.open()
        assert values(lab, job)[1] != old
        assert len(lines(lab.work / f"started{attempts}")) == attempts


def test_a_runner_is_not_reused_with_other_code_or_settings(lab, one_slot):
    pids = [call(lab, "pid"), call(lab, "pid", "env=MODE=2"), call(lab, "pid", cwd=lab.home)]
    pids += [call(lab, "pid", program=install(lab)) for _ in range(2)]
    assert len(set(pids)) == 5


@needs_root
def test_a_runner_is_never_shared_between_users(lab, manager):
    lab.worker(slots=1, token=lab.invite("pcs", "--worker"))
    program = install(lab)
    seen = set()
    for user in lab.user("ann"), lab.user("bob"):
        job = submit(
            lab, ["pid", "#3000000", "data"], "scratch", "data=#2000000", program=program, **user
        )
        pid, item, data = values(lab, job, **user)
        assert (item, data) == ("#3000000", "#2000000")
        seen.add(pid)
    assert len(seen) == 2


def test_a_command_ends_the_runner_in_its_slot(lab, one_slot):
    pid = call(lab, "pid")
    assert lab.jm("run", "--", "sh", "-c", f"test -e /proc/{pid} || echo gone").out == "gone\n"
    assert call(lab, "again") == "again"


def test_an_idle_runner_is_ended(lab, manager):
    lab.worker("w1", "--runner-idle", "200ms")
    pid = call(lab, "pid")
    until(lambda: not alive(pid))


def test_hooks_run_in_order(lab, one_slot):
    lab.wait(submit(lab, ["one", "raise two"], f"env=TRACE={lab.work}/trace"), status=1)
    assert lab.until_lines("trace", 6) == [
        "job_start 0",
        "task_start 1",
        "task_finish 1",
        "task_start 2",
        "task_finish 2",
        "job_end 0",
    ]
    assert call(lab, "one", "data=fail") == "raised the set-up failed"
    assert call(lab, "data", "data=small") == "small"


def test_seeds_follow_the_job_and_task(lab, worker):
    seeds = values(lab, submit(lab, ["seed"] * 3, "seed=5"))
    command = lab.jm("run", "--seed", "5", "--array", "1-3", "--", "printenv", "JM_SEED")
    assert seeds == command.out.split()


def test_large_items_values_and_data_pass_in_flat_memory(lab, worker):
    items = ["#65536", "#65537", "a", "#1048577", "#80000000", "data", "b", "data"]
    got = values(lab, submit(lab, items, "data=#5000000"))
    assert got == ["#5000000" if item == "data" else item for item in items]
    assert sanitized() or memory_mib(worker.pid, "VmHWM") < 60
    until(lambda: not any(os.listdir(worker.state / name) for name in ("mapped", "spool")))
    blobs = (each for each in (worker.state / "cache").iterdir() if f".{0:016}" not in each.name)
    assert [each.stat().st_size for each in blobs] == [5000000], "only the job's data stays"


def test_cancel_ends_a_function_and_what_it_started(lab, worker):
    job = submit(lab, ["shell setsid sleep 600 & echo $! >pid; echo working; wait"])
    (pid,) = lab.until_lines("pid", 1)
    follower = lab.jm_spawn("output", job, "--follow")
    until(lambda: follower.out == "working\n")
    lab.jm("cancel", job)
    assert lab.wait(job, status=1)["tasks"]["cancelled"] == 1
    assert not alive(pid)
    assert call(lab, "next") == "next"


def test_a_killed_worker_leaves_no_runner(lab, one_slot):
    pid = call(lab, "pid")
    job = submit(lab, ["shell echo >>started; [ $(wc -l <started) = 2 ] || sleep 600"])
    lab.until_lines("started", 1)
    one_slot.kill()
    until(lambda: not alive(pid))
    one_slot.start()
    assert values(lab, job) == ["0"]


def test_functions_ride_through_a_manager_crash(lab, manager, worker):
    latch = lab.latch()
    items = [*fillers(3000), *[f"shell echo >>started; {latch.wait}"] * 2, *fillers(3000)]
    job = submit(lab, items, f"env=TRACE={lab.work}/trace")
    lab.until_lines("started", 2)
    manager.kill()
    latch.open()
    manager.start()
    assert values(lab, job) == [*fillers(3000), "0", "0", *fillers(3000)]
    assert sum(line.startswith("task_start") for line in lines(lab.work / "trace")) == 6002


def test_an_unfit_host_passes_its_tasks_on(lab, manager):
    lab.worker("old")
    lab.worker("new")
    job = submit(lab, fillers(200), "data=old", "max-fails=1")
    assert values(lab, job) == fillers(200)
    assert {task["worker"] for task in lab.tasks(job)} == {"new"}


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'No module named jmcluster' >&2; exit 1", "No module named jmcluster"),
        ("true", "without becoming a task runner"),
        ("echo nonsense, at length >&4; exec sleep 600", "runner protocol"),
    ],
)
def test_a_runner_that_cannot_start_says_why(lab, worker, script, words):
    job = submit(lab, ["one"], f"runner={script}")
    assert values(lab, job) == ["not_started "]
    assert words in lab.jm("status", job, status=None).out


def test_a_runner_started_by_hand_says_what_it_is(lab):
    assert "task runner" in lab.run(RUNNER, status=2).err

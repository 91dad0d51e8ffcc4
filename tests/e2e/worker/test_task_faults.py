"""Tasks that leave children, resist signals, or end in different ways."""

import pytest
from harness import alive, lines, sanitizer

CHILDREN = """
    setsid sh -c 'echo $$ >>pids; exec sleep 600' &
    (sh -c 'echo $$ >>pids; exec sleep 600' &)
    (setsid env -i sh -c 'echo $$ >>pids; exec sleep 600' </dev/null >/dev/null 2>&1 &)
    sh -c 'echo $$ >>pids; kill -STOP $$' &
    echo $$ >>pids
"""


@pytest.mark.parametrize("how", ["cancel", "timeout"])
def test_no_child_remains(lab, worker, how):
    job = lab.submit(CHILDREN + "wait", *(["--timeout", "3s"] if how == "timeout" else []))
    pids = lab.until_lines("pids", 5)
    if how == "cancel":
        lab.jm("cancel", job)
    lab.wait(job, status=1)
    assert not any(map(alive, pids))


def test_a_task_that_forks_while_it_is_ended(lab, manager):
    lab.worker("w1", "--grace", "1s")
    loop = "trap '' TERM; while :; do (setsid sleep 600 & echo $! >>pids); sleep 0.01; done"
    job = lab.submit(loop)
    lab.until_lines("pids", 5)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    assert not any(map(alive, lines(lab.work / "pids")))


def test_it_exits_while_a_child_holds_its_stdout(lab, manager):
    lab.worker(slots=1)
    job = lab.submit(
        """
        if [ $JM_TASK = 1 ]; then
            setsid sh -c 'trap "sleep 0.5; exit" TERM; echo $$ >pid; sleep 600 & wait' &
            until [ -s pid ]; do sleep 0.01; done
        else
            grep -s '^State:.[^Z]' /proc/$(cat pid)/status
        fi
        echo $JM_TASK""",
        tasks=2,
    )
    lab.wait(job)
    assert lab.output(job) == "1\n2\n"


@pytest.mark.parametrize("where", ["task", "child"])
def test_it_gets_three_seconds_to_save(lab, worker, where):
    (lab.work / "saver").write_text(
        "trap 'sleep 3 && echo saved | tee saved; exit' TERM; echo >>started; sleep 600 & wait"
    )
    job = lab.submit("exec sh saver" if where == "task" else "sh saver; true")
    lab.until_lines("started", 1)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    assert lines(lab.work / "saved") == ["saved"]
    assert lab.output(job) == "saved\n"


def test_a_task_that_ignores_sigterm_is_killed_after_the_grace(lab, manager):
    lab.worker("w1", "--grace", "1s")
    job = lab.submit("trap '' TERM; echo $$ >pid; sleep 600", "--timeout", "1s")
    lab.wait(job, status=1)
    (task,) = lab.tasks(job)
    assert task["reason"] == "timed_out"
    assert task["ended"] - task["started"] > 1.9
    assert not alive((lab.work / "pid").read_text())


def test_signalling_its_own_group_harms_no_other_task(lab, worker):
    latch = lab.latch()
    witness = lab.submit(f"echo >>started; {latch.wait}")
    lab.until_lines("started", 1)
    job = lab.submit("kill -KILL 0", tasks=3)
    assert lab.wait(job, status=1)["tasks"]["failed"] == 3
    assert {(task["reason"], task["attempts"]) for task in lab.tasks(job)} == {("crashed", 1)}
    latch.open()
    lab.wait(witness)


def test_ways_to_fail_are_counted_apart(lab, manager):
    worker = lab.worker(slots=1)
    job = lab.submit(
        """case $JM_TASK in
            1) sleep 600;;
            2) ulimit -c 0; kill -SEGV $$;;
            3|4) echo "bad input" >&2; exit 1;;
            5) echo >>last; sleep 600;;
        esac""",
        "--at-most-once",
        "--timeout",
        "3s",
        tasks=5,
    )
    lab.until_lines("last", 1)
    lab.until_count(job, "failed", 4)
    worker.kill()
    worker.start()
    causes = {cause["reason"]: cause["count"] for cause in lab.wait(job, status=1)["causes"]}
    assert causes == {"timed_out": 1, "crashed": 1, "exited": 2, "worker_lost": 1}
    text = lab.jm("status", job, status=None).out
    assert "SIGSEGV" in text and "bad input" in text


def test_short_commands_behind_a_slow_one_move_on_and_run_once(lab, worker):
    latch = lab.latch()
    script = f"echo $JM_TASK >>started; case $JM_TASK in 300) {latch.wait};; *00) sleep 0.04; esac"
    job = lab.submit(script, tasks=1000)
    lab.until_count(job, "succeeded", 999)
    latch.open()
    lab.wait(job)
    assert sorted(map(int, lines(lab.work / "started"))) == list(range(1, 1001))


@pytest.mark.skipif(sanitizer() == "tsan", reason="memory figures mean nothing under it")
def test_a_tiny_command_is_not_charged_its_guardians_memory(lab, worker):
    lab.jm("run", "--array", "1-6", "--", "true")
    assert all((task["peak_memory"] or 0) < 3 << 20 for task in lab.tasks("last"))

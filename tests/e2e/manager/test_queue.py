"""The order of jobs, and the controls on the queue and on workers."""

import pytest
from harness import alive, lines, until


def submit_marks(lab, names, *flags, tasks=3):
    return [
        lab.submit(f"echo {name} >>order", "--name", name, *flags, tasks=tasks) for name in names
    ]


def run_order(lab, jobs):
    lab.worker(slots=1)
    lab.jm("wait", *jobs)
    return "".join(lines(lab.work / "order"))


def test_jobs_run_oldest_first(lab, manager):
    assert run_order(lab, submit_marks(lab, "abc", tasks=50)) == "a" * 50 + "b" * 50 + "c" * 50


def test_a_new_job_waits_for_an_older_one_that_runs(lab, manager):
    lab.worker(slots=1)
    latch = lab.latch()
    first = lab.submit(f"{latch.wait}; echo a >>order", tasks=40)
    lab.until_count(first, "running", 1)
    second = submit_marks(lab, "b")[0]
    assert lab.status(second)["state"] == "queued"
    latch.open()
    lab.jm("wait", first, second)
    assert "".join(lines(lab.work / "order")) == "a" * 40 + "bbb"


def test_promote_and_demote_survive_a_crash(lab, manager):
    jobs = submit_marks(lab, "abcd", tasks=1)
    lab.jm("promote", "b")
    lab.jm("demote", "c")
    manager.kill()
    manager.start()
    assert [job["name"] for job in lab.json("jobs")] == list("badc")
    assert run_order(lab, jobs) == "badc"


def test_active_jobs_are_listed_in_order_as_they_end_move_and_run_again(lab, manager):
    def active():
        return "".join(job["name"] for job in lab.json("jobs", "--active"))

    submit_marks(lab, "abcd", tasks=1)
    lab.jm("cancel", "b")
    lab.jm("promote", "d")
    assert active() == "adc"
    manager.kill()
    manager.start()
    lab.jm("retry", "b")
    lab.jm("destroy", "a")
    assert active() == "bdc"


def test_a_held_job_blocks_nobody_and_runs_when_released(lab, manager):
    submit_marks(lab, "a", "--hold")
    jobs = submit_marks(lab, "bc")
    lab.jm("hold", "b")
    assert run_order(lab, jobs[1:]) == "ccc"
    assert [job["state"] for job in lab.json("jobs") if job["name"] != "c"] == ["pending"] * 2
    lab.jm("release", "a")
    lab.jm("release", "b")
    lab.jm("wait", "a", "b")
    assert "".join(lines(lab.work / "order")) == "cccaaabbb"


def test_holding_a_running_job_lets_its_tasks_end(lab, worker):
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", tasks=6)
    lab.until_lines("started", 2)
    lab.jm("hold", job)
    latch.open()
    lab.until_count(job, "succeeded", 2)
    lab.jm("run", "--", "true")
    assert lab.status(job)["tasks"]["waiting"] == 4
    lab.jm("release", job)
    lab.wait(job)


def test_a_paused_queue_stays_paused_across_a_crash(lab, manager, worker):
    lab.jm("queue", "pause")
    job = submit_marks(lab, "a")[0]
    manager.kill()
    manager.start()
    until(worker.is_ready)
    lab.jm("wait", job, "--timeout", "0.5s", status=4)
    assert "pause" in lab.jm("why", job).out
    assert not lines(lab.work / "order")
    lab.jm("queue", "resume")
    lab.wait(job)


def test_a_drained_worker_ends_its_tasks_and_takes_no_more(lab, worker):
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", tasks=6)
    lab.until_lines("started", 2)
    lab.jm("worker", "drain", "w1")
    latch.open()
    lab.worker("w2")
    lab.wait(job)
    assert [task["worker"] for task in lab.tasks(job)] == ["w1"] * 2 + ["w2"] * 4
    assert lab.workers()["w1"]["state"] == "drained"
    lab.jm("worker", "resume", "w1")
    assert lab.jm("run", "--on", "w1", "--", "printenv", "JM_WORKER").out == "w1\n"


@pytest.mark.parametrize("how", ["command", "signal"])
def test_a_stopped_worker_returns_its_tasks(lab, worker, how):
    job = lab.submit("[ $JM_WORKER = w2 ] || { echo $$ >>pids; exec sleep 600; }", tasks=4)
    pids = lab.until_lines("pids", 2)
    if how == "command":
        lab.jm("worker", "stop", "w1")
        worker.command.finish()
    else:
        worker.stop()
    assert not any(map(alive, pids))
    lab.until_count(job, "waiting", 4)
    lab.worker("w2")
    assert lab.wait(job)["tasks"]["succeeded"] == 4


def test_a_job_at_its_cap_or_without_a_worker_blocks_nobody(lab, worker):
    latch = lab.latch()
    nowhere = lab.jm("submit", "--on", "absent", "--", "true")
    assert "absent" in nowhere.err
    capped = lab.submit(f"echo >>started; {latch.wait}", "--max-workers", "1", tasks=5)
    lab.until_lines("started", 1)
    assert lab.jm("run", "--", "echo", "past").out == "past\n"
    assert len(lines(lab.work / "started")) == 1
    latch.open()
    lab.wait(capped)


def test_cancel_keeps_results_and_destroy_forgets_them(lab, manager, worker):
    job = lab.submit("echo $JM_TASK; [ $JM_TASK -le 2 ] || { echo $$ >>pids; sleep 600; }", tasks=9)
    pids = lab.until_lines("pids", 2)
    lab.until_count(job, "succeeded", 2)
    lab.jm("cancel", job)
    status = lab.wait(job, status=1)
    assert status["state"] == "cancelled"
    assert (status["tasks"]["succeeded"], status["tasks"]["cancelled"]) == (2, 7)
    assert not any(map(alive, pids))
    assert lab.output(job, 2) == "2\n"
    lab.jm("destroy", job)
    manager.kill()
    manager.start()
    lab.jm("status", job, status=2)
    assert lab.submit("true") != job


def test_destroying_a_running_job_frees_its_slots(lab, worker):
    job = lab.submit("echo $$ >>pids; exec sleep 600", tasks=9)
    pids = lab.until_lines("pids", 2)
    lab.jm("destroy", job)
    assert lab.jm("run", "--", "echo", "next").out == "next\n"
    until(lambda: not any(map(alive, pids)))


def test_an_order_for_many_jobs_reaches_each_despite_a_refusal(lab, manager):
    first = lab.submit("true")
    second = lab.submit("true", "--after", first)
    third = lab.submit("true", "--after", second)
    said = lab.jm("cancel", second, 99, third, first, status=2).err
    assert "99" in said and said.count("is cancelled") == 3
    assert [lab.status(job)["tasks"]["cancelled"] for job in (first, second, third)] == [1, 1, 1]
    assert lab.jm("cancel", first, second).err.count("had already been cancelled") == 2
    assert lab.jm("retry", first, second, third).err.count("has 1 task queued again") == 3
    lab.jm("destroy", second, first, third)
    assert lab.json("jobs") == []

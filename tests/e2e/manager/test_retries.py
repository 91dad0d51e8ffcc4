"""What runs again, how often, and what stops a job."""

import itertools
import time

from harness import alive, lines, numbered, until
from wire import Peer


def test_a_failure_is_not_retried_unasked(lab, manager):
    lab.worker("w1")
    lab.worker("w2")
    job = lab.submit("echo $JM_TASK >>started; [ $JM_TASK != 3 ]", tasks=8)
    assert lab.wait(job, status=1)["tasks"]["failed"] == 1
    assert len(lines(lab.work / "started")) == 8


def test_retries_back_off_keep_the_seed_and_end(lab, worker):
    script = "echo $(date +%s.%N) $JM_SEED >>tries; echo try $JM_ATTEMPT >&2; exit $JM_ATTEMPT"
    job = lab.submit(script, "--retries", "2")
    lab.wait(job, status=1)
    times, seeds = zip(*map(str.split, lines(lab.work / "tries")), strict=True)
    assert len(times) == 3 and len(set(seeds)) == 1
    assert all(float(b) - float(a) > 0.1 for a, b in itertools.pairwise(times))
    assert [(task["attempts"], task["exit_code"]) for task in lab.tasks(job)] == [(3, 3)]
    why = lab.jm("why", job, "1", status=None).out
    assert all(f"try {attempt}" in why for attempt in (1, 2, 3)) and "w1" in why


def test_a_retry_goes_to_another_worker_and_gives_only_its_own_output(lab, manager):
    lab.worker("w1", slots=4)
    lab.worker("w2", slots=1)
    script = "echo $JM_WORKER >>workers; echo try $JM_ATTEMPT; [ $JM_ATTEMPT = 2 ]"
    run = lab.jm("run", "--in-place", "--retries", "1", "--", "sh", "-c", script)
    assert run.out == "try 2\n"
    assert sorted(lines(lab.work / "workers")) == ["w1", "w2"]


def test_retries_are_counted_across_a_manager_crash(lab, manager, worker):
    job = lab.submit("echo >>started; exit 1", "--retries", "2")
    for count in 1, 2:
        lab.until_lines("started", count)
        manager.kill()
        manager.start()
    lab.wait(job, status=1)
    assert len(lines(lab.work / "started")) == 3


def test_a_lost_worker_uses_no_retry(lab, worker):
    script = "echo >>started; case $JM_ATTEMPT in 1|2) sleep 600;; 3) exit 1;; esac"
    job = lab.submit(script, "--retries", "1")
    for count in 1, 2:
        lab.until_lines("started", count)
        worker.kill()
        worker.start()
    lab.wait(job)
    assert lab.tasks(job)[0]["attempts"] == 4


def test_a_task_that_keeps_killing_workers_fails_with_that_reason(lab, manager):
    worker = lab.worker(slots=1)
    job = lab.submit("[ $JM_TASK != 20 ] || { echo >>started; sleep 600; }", tasks=40)
    for count in range(1, 7):
        lab.until_lines("started", count)
        worker.kill()
        worker.start()
    assert lab.wait(job, status=1)["tasks"]["succeeded"] == 39
    assert lab.tasks(job)[19]["reason"] == "worker_lost"
    assert len(lines(lab.work / "started")) == 6


def test_at_most_once_never_reruns(lab, worker):
    script = "echo $JM_TASK >>started; case $JM_TASK in 21|22) sleep 600;; esac"
    job = lab.submit(script, "--at-most-once", tasks=40)
    lab.until_lines("started", 22)
    lab.until_count(job, "succeeded", 20)
    worker.kill()
    worker.start()
    assert lab.wait(job, status=1)["tasks"]["succeeded"] == 38
    assert sorted(map(int, lines(lab.work / "started"))) == list(range(1, 41))
    assert [task["reason"] for task in lab.tasks(job)[20:22]] == ["worker_lost"] * 2


def test_at_most_once_holds_when_the_worker_is_stopped(lab, worker):
    job = lab.submit("echo >>started; sleep 600", "--at-most-once")
    lab.until_lines("started", 1)
    worker.stop()
    worker.start()
    assert lab.wait(job, status=1)["tasks"]["failed"] == 1
    assert len(lines(lab.work / "started")) == 1


def test_max_fails_stops_the_job(lab, worker):
    job = lab.submit("sleep 0.05; [ $JM_TASK -le 2 ]", "--max-fails", "3", tasks=1000)
    status = lab.wait(job, status=1)
    assert status["state"] == "failed" and "max-fails" in status["stopped_by"]
    assert status["tasks"]["failed"] >= 3 and status["tasks"]["cancelled"] > 900


def test_max_fails_stops_a_job_that_never_passes(lab, manager):
    lab.worker("w1")
    lab.worker("w2")
    job = lab.submit("sleep 0.02; false", "--max-fails", "3", tasks=100_000)
    assert lab.wait(job, status=1)["tasks"]["cancelled"] > 99_000


def test_a_timeout_counts_from_the_tasks_own_start(lab, manager):
    lab.worker(slots=1)
    job = lab.submit("[ $JM_TASK = 2 ] || exec sleep 600", "--timeout", "2s", tasks=2)
    lab.wait(job, status=1)
    first, second = lab.tasks(job)
    assert (first["reason"], second["state"]) == ("timed_out", "succeeded")
    assert first["ended"] - first["started"] > 1.99


def test_a_job_timeout_ends_all_of_it_even_across_a_crash(lab, manager, worker):
    began = time.monotonic()
    job = lab.submit("echo $$ >>pids; exec sleep 600", "--job-timeout", "3s", tasks=50)
    pids = lab.until_lines("pids", 2)
    manager.kill()
    manager.start()
    status = lab.wait(job, status=1)
    assert time.monotonic() - began > 3
    assert "timeout" in status["stopped_by"] and status["tasks"]["waiting"] == 0
    until(lambda: not any(map(alive, pids)))


def test_jm_retry_reruns_only_what_failed(lab, manager, worker):
    script = "echo $JM_TASK >>started; [ -e mended -o $((JM_TASK % 5)) != 0 ] && echo $JM_TASK"
    job = lab.submit(script, tasks=20)
    lab.wait(job, status=1)
    (lab.work / "mended").touch()
    (lab.work / "started").unlink()
    lab.jm("retry", job)
    manager.kill()
    manager.start()
    status = lab.wait(job)
    assert (status["state"], status["causes"]) == ("finished", [])
    assert sorted(map(int, lines(lab.work / "started"))) == [5, 10, 15, 20]
    assert lab.output(job) == numbered(20)


def test_jm_retry_takes_up_a_cancelled_job(lab, worker):
    latch = lab.latch()
    job = lab.submit(f"{latch.wait}; echo $JM_TASK", tasks=30)
    lab.until_count(job, "running", 2)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    latch.open()
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job) == numbered(30)


def test_replay_runs_a_task_as_it_ran(lab, worker):
    job = lab.submit("echo $JM_ITEM $JM_SEED $X $PWD; exit 3", "--array", "5-7", "--env", "X=y")
    lab.wait(job, status=1)
    replay = lab.jm("replay", job, "2", cwd=lab.root, status=None)
    assert replay.status != 0
    assert replay.out == lab.output(job, 2)
    assert replay.out.startswith("6 ")


def test_a_job_cancelled_while_it_was_being_submitted_is_not_retried(lab, manager):
    items = {"sizes": [1, 1], "data": b"ab"}
    submit = {"key": bytes(16), "spec": {"argv": ["true"]}, "options": {"name": "half"}}
    job = Peer(lab, manager.profile).ask(submit=submit | {"items": items, "staged": True}).job.id
    lab.jm("cancel", job)
    for _ in range(2):
        assert "before it was fully submitted" in lab.jm("retry", job, status=2).err
        status = lab.status(job)
        assert (status["state"], status["tasks"]["cancelled"]) == ("cancelled", 2)
        manager.kill()
        manager.start()

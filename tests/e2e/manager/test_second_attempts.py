"""What a retry or a speculative attempt must not bring about."""

import pytest
from harness import until
from wire import Peer


def test_a_job_stopped_while_open_does_not_finish_by_a_retry(lab, manager, worker):
    items = {"sizes": [1, 1], "data": b"ab"}
    submit = {
        "key": bytes(16),
        "spec": {"argv": ["true"], "directory": "/"},
        "options": {"name": "half"},
    }
    submit |= {"items": items, "open": True, "hold": True}
    job = Peer(lab, manager.profile).ask(submit=submit).job.id
    dependant = lab.submit("touch ran", "--after", job)
    lab.jm("cancel", job)
    manager.kill()
    manager.start()
    lab.jm("retry", job)
    status = lab.wait(job, status=1)
    assert status["state"] == "failed" and status["tasks"]["cancelled"] == 0
    assert "may lack some" in lab.jm("status", job, status=None).out
    assert lab.wait(dependant, status=1)["tasks"]["skipped"] == 1


def test_a_worker_that_fails_every_task_still_shows_that_they_start(lab, manager):
    latch = lab.latch()
    lab.worker("w1", slots=1)
    script = "[ $JM_WORKER = w1 ] || { echo >>unstarted; exit 127; }; "
    job = lab.submit(f"{script}[ $JM_TASK -le 12 ] || {latch.wait}; exit 3", tasks=20)
    lab.until_count(job, "failed", 12)
    lab.worker("w2", slots=1)
    lab.until_lines("unstarted", 2)
    latch.open()
    lab.wait(job, status=1)
    assert [task["exit_code"] for task in lab.tasks(job)] == [3] * 20


@pytest.mark.parametrize("limit", ["user", "group"])
def test_a_speculative_attempt_counts_against_a_limit_on_slots(lab, limit):
    lab.manager(*(("--user-slots", "*=2") if limit == "user" else ()))
    group = ("--group", "g", "--group-slots", "2") if limit == "group" else ()
    for name in ("w1", "w2", "w3"):
        lab.worker(name, slots=1)
    latch = lab.latch()
    slow = lab.submit(f"echo >>started; {latch.wait}", "--speculate", "--expect", "0.1s", *group)
    lab.until_lines("started", 2)
    later = lab.submit("touch later", *group)
    assert lab.status(later)["state"] == "queued"
    assert "slots" in lab.jm("why", later, status=None).out
    latch.open()
    lab.wait(slow)
    until((lab.work / "later").exists)

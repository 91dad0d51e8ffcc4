"""Jobs that wait for others."""

from harness import lines, manual_blocks, until


def states(lab, job):
    return [task["state"] for task in lab.tasks(job)]


def test_a_job_waits_for_all_that_it_comes_after_through_a_crash(lab, manager, worker):
    latch = lab.latch()
    slow = lab.submit(f"{latch.wait}; echo slow >>order", "--name", "slow")
    quick = lab.submit("echo quick >>order")
    last = lab.submit("echo last >>order", "--after", "slow", "--after", f"{quick},{slow}")
    lab.wait(quick)
    assert lab.status(last)["after"] == [slow, quick]
    assert f"job {slow}" in lab.jm("why", last).out
    manager.kill()
    manager.start()
    lab.wait(lab.submit("true"))
    assert states(lab, last) == ["waiting"]
    latch.open()
    lab.wait(last)
    assert lines(lab.work / "order") == ["quick", "slow", "last"]


def test_a_failure_skips_only_descendants_and_retry_resumes_them(lab, worker):
    first = lab.submit("[ $JM_TASK != 2 ] || test -e mended", tasks=3)
    each = lab.submit("echo $JM_TASK >>ran", "--after-each", first, tasks=3)
    whole = lab.submit("true", "--after", each, tasks=2)
    lab.wait(lab.submit("true", "--after-end", whole))
    assert states(lab, each) == ["succeeded", "skipped", "succeeded"]
    assert lab.wait(whole, status=1)["tasks"]["skipped"] == 2
    assert [task["task"] for task in lab.json("tasks", each, "--state", "skipped")] == [2]
    assert "was skipped" in lab.jm("why", each, 2).out
    assert f"after job {first}" in lab.jm("why", each).out
    (lab.work / "mended").touch()
    lab.jm("retry", first)
    until(lambda: states(lab, whole) == ["succeeded"] * 2)
    assert sorted(lines(lab.work / "ran")) == ["1", "2", "3"]


def test_a_task_starts_as_soon_as_its_own_match_has_succeeded(lab, worker):
    latch = lab.latch()
    first = lab.submit(f"[ $JM_TASK != 1 ] || {latch.wait}", tasks=3)
    second = lab.submit("true", "--after-each", first, tasks=3)
    until(lambda: states(lab, second) == ["waiting", "succeeded", "succeeded"])
    latch.open()
    lab.wait(second)


def test_run_says_why_its_tasks_were_skipped(lab, worker):
    first = lab.submit("true", "--hold")
    run = lab.jm_spawn("run", "--after", "last", "--", "echo", "ran")
    until(lambda: lab.status("last")["id"] != first)
    assert f"job {first + 1}" in lab.jm("destroy", first, status=2).err
    lab.jm("cancel", first)
    assert run.finish(1).out == ""
    assert "1 skipped" in run.err and f"after job {first}" in run.err


def test_a_wrong_dependency_is_named_and_makes_no_job(lab, manager):
    three = lab.submit("true", tasks=3)
    for flags, words in [
        (("--after", "absent"), "absent"),
        (("--after", 99), "99"),
        (("--after", "1,,2"), "1,,2"),
        (("--after-each", three, "--array", "1-4"), f"job {three}"),
        (("--weight", 2), "--group"),
    ]:
        assert words in lab.jm("submit", *flags, "--", "true", status=2).err
    refused = lab.jm("submit", "--after", three, "--", "true", status=None, **lab.user("ann"))
    assert refused.status in (2, 3)
    assert len(lab.json("jobs")) == 1


def test_the_manuals_stages_pass_files_with_no_shared_folder(lab, worker):
    (lab.work / "simulate").write_text("#!/bin/sh\nseq $1\n")
    (lab.work / "simulate").chmod(0o755)
    lab.run("sh", "-ec", manual_blocks("scheduling.md", "Dependencies", "sh")[0])
    assert sorted(map(int, lines(lab.work / "counts"))) == list(range(1, 21))


def test_notify_runs_however_the_job_ends_and_with_every_slot_taken(lab, worker):
    latch = lab.latch()
    tell = "jm status $JM_ENDED_JOB --json | grep state >>told"
    lab.wait(lab.submit("false", "--notify", tell), status=1)
    assert "failed" in lab.until_lines("told", 1)[0]
    lab.until_count(lab.submit(latch.wait, tasks=3), "running", 2)
    job = lab.submit("true", "--notify", tell)
    assert lab.status("last")["id"] == job
    lab.jm("cancel", job)
    assert "cancelled" in lab.until_lines("told", 2)[1]


def test_a_held_job_that_was_skipped_is_still_held_after_a_retry(lab, manager, worker):
    first = lab.submit("test -e mended", "--in-place")
    second = lab.submit("true", "--hold", "--after", first)
    lab.jm("wait", second, status=1)
    (lab.work / "mended").touch()
    lab.jm("retry", first)
    lab.wait(first)
    assert lab.status(second)["state"] == "pending"
    lab.jm("release", second)
    lab.wait(second)

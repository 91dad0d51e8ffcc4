"""Whose task starts next."""

import json
import time
from collections import Counter

import pytest
from harness import lines, needs_root, until


def running(lab, *jobs):
    return [lab.status(job)["tasks"]["running"] for job in jobs]


def note(word):
    return f"echo {word} >>order"


def test_priority_goes_before_age(lab, manager):
    for word, priority in ("low", -1), ("old", 0), ("high", 5), ("new", 0):
        lab.submit(note(word), "--priority", priority)
    lab.worker(slots=1)
    assert lab.until_lines("order", 4) == ["high", "old", "new", "low"]


def test_a_user_raises_priority_only_as_far_as_the_admin_allows(lab):
    lab.manager("--user-priority", 3)
    ann = lab.user("ann")
    lab.submit("true", "--priority", 3, **ann)
    assert "user_priority" in lab.jm("submit", "--priority", 4, "--", "true", status=3, **ann).err


def shared_worker(lab, slots):
    lab.work.chmod(0o1777)
    (lab.work / "order").touch()
    (lab.work / "order").chmod(0o666)
    return lab.worker(slots=slots, token=lab.invite("pool", "--worker"))


@needs_root
@pytest.mark.parametrize(
    ("flags", "shares"),
    [
        ([], [6, 0]),
        (["--scheduling", "fair"], [3, 3]),
        (["--scheduling", "fair", "--share", "bob=2"], [2, 4]),
        (["--user-slots", "*=2", "--user-slots", "bob=3"], [2, 3]),
    ],
)
def test_users_divide_the_slots(lab, flags, shares):
    lab.manager(*flags)
    latch = lab.latch()
    jobs = [lab.submit(latch.wait, tasks=8, **lab.user(name)) for name in ("ann", "bob")]
    shared_worker(lab, 6)
    until(lambda: running(lab, *jobs) == shares)
    held = {each["user"]: each["slots"] for each in lab.json("usage")["users"]}
    assert [held["ann"], held["bob"]] == shares
    latch.open()
    lab.jm("wait", *jobs)


@needs_root
def test_fair_scheduling_remembers_past_use_through_a_restart(lab):
    manager = lab.manager("--scheduling", "fair")
    ann, bob = lab.user("ann"), lab.user("bob")
    shared_worker(lab, 1)
    lab.wait(lab.submit("sleep 1", **ann))
    lab.jm("queue", "pause")
    manager.stop()
    manager.start()
    lab.submit(note("ann"), **ann)
    lab.submit(note("bob"), **bob)
    lab.jm("queue", "resume")
    assert lab.until_lines("order", 2) == ["bob", "ann"]


def test_usage_and_each_tasks_figures_are_reported(lab, worker):
    hog = "head -c 40000000 /dev/zero | sort >/dev/null; sleep 0.2"
    job = lab.submit(hog, "--cpus", 2, tasks=2)
    lab.wait(job)
    tasks = lab.tasks(job)
    assert all(task["peak_memory"] > 40e6 and task["cpu_time"] > 0 for task in tasks)
    [used] = lab.json("usage")["users"]
    assert used["tasks"] == 2
    assert used["cpu_time"] == pytest.approx(sum(task["cpu_time"] for task in tasks))
    spent = sum(task["ended"] - task["started"] for task in tasks)
    assert used["slot_time"] == pytest.approx(2 * spent, abs=1e-3)
    assert used["user"] in lab.jm("usage").out


@pytest.mark.parametrize("preempts", [False, True])
def test_preemption_is_the_admins_choice_and_uses_no_retry(lab, preempts):
    lab.manager(*["--preemption"] * preempts)
    lab.worker(slots=1)
    latch = lab.latch()
    victim = lab.submit(f"{note('victim')}; {latch.wait}")
    lab.until_lines("order", 1)
    urgent = lab.submit(note("urgent"), "--priority", 1)
    lab.jm("wait", urgent, "--timeout", 30 if preempts else 2, status=0 if preempts else 4)
    latch.open()
    lab.jm("wait", victim, urgent)
    assert lines(lab.work / "order") == ["victim", "urgent"] + ["victim"] * preempts


def test_only_the_slots_that_members_lack_are_preempted(lab):
    manager = lab.manager("--preemption")
    lab.worker("full", slots=3)
    latch = lab.latch()
    lab.until_count(lab.submit(latch.wait, tasks=3), "running", 3)
    lab.worker("free", slots=2)
    lab.wait(lab.submit("true", "--together", 3, "--priority", 1))
    assert manager.log.count("gives way") == 1


def test_members_that_their_own_limit_holds_back_keep_no_slot_from_others(lab, manager):
    lab.worker(slots=4)
    latch, group = lab.latch(), ("--group", "g", "--group-slots", 2)
    lab.until_count(lab.submit(latch.wait, *group), "running", 1)
    for_now, for_ever = (lab.submit("true", "--together", size, *group) for size in (2, 3))
    lab.wait(lab.submit("true"))
    latch.open()
    lab.wait(for_now)
    assert "3 slots together, which is more than its limits" in lab.status(for_ever)["warning"]


def test_a_task_that_must_not_run_twice_is_not_preempted(lab):
    lab.manager("--preemption")
    lab.worker(slots=2)
    latch = lab.latch()
    other, once = lab.submit(latch.wait), lab.submit(latch.wait, "--at-most-once")
    until(lambda: running(lab, other, once) == [1, 1])
    lab.wait(lab.submit("true", "--priority", 1, tasks=2))
    latch.open()
    lab.jm("wait", other, once)
    assert lab.tasks(once)[0]["attempts"] == 1


@needs_root
def test_preemption_gives_a_user_their_fair_share(lab):
    lab.manager("--scheduling", "fair", "--preemption")
    shared_worker(lab, 4)
    latch = lab.latch()
    first = lab.submit(latch.wait, tasks=6, **lab.user("ann"))
    lab.until_count(first, "running", 4)
    second = lab.submit(latch.wait, tasks=6, **lab.user("bob"))
    until(lambda: running(lab, first, second) == [2, 2])
    latch.open()
    lab.jm("wait", first, second)


@needs_root
def test_no_task_is_preempted_for_a_user_who_would_not_get_its_slot(lab):
    manager = lab.manager("--scheduling", "fair", "--preemption")
    shared_worker(lab, 4)
    latch, ann, bob = lab.latch(), lab.user("ann"), lab.user("bob")
    first = lab.submit(latch.wait, "--expect", "1s", tasks=4, **ann)
    lab.until_count(first, "running", 4)
    second = lab.submit(latch.wait, "--expect", "1h", tasks=4, **bob)
    until(lambda: running(lab, first, second) == [3, 1])
    lab.jm("wait", second, "--timeout", 2, status=4)
    assert manager.log.count("gives way") == 1


def test_licence_seats_are_counted_over_all_workers_and_through_a_crash(lab):
    manager = lab.manager("--resource", "seats=3")
    lab.worker("w1", slots=3)
    lab.worker("w2", slots=3)
    latch = lab.latch()
    job = lab.submit(f"{note('seat')}; {latch.wait}", "--resource", "seats=1", tasks=8)
    lab.until_lines("order", 3)
    manager.kill()
    manager.start()
    lab.wait(lab.submit("true", tasks=12))
    assert len(lines(lab.work / "order")) == 3
    assert "3 of the cluster's 3 seats" in lab.jm("why", job).out
    assert "seats than the 3" in lab.jm("submit", "--resource", "seats=4", "--", "true").err
    latch.open()
    lab.wait(job)


def test_a_large_task_keeps_its_place_while_others_use_what_it_cannot(lab, manager):
    lab.worker("large", slots=3)
    latch = lab.latch()
    lab.until_count(lab.submit(latch.wait), "running", 1)
    large = lab.submit("true", "--cpus", 3)
    small = lab.submit("echo $JM_WORKER", tasks=6)
    lab.worker("small", slots=1)
    lab.wait(small)
    assert lab.output(small) == "small\n" * 6
    latch.open()
    lab.wait(large)


def test_a_request_that_no_worker_meets_waits_for_one_that_does(lab, worker):
    queued = lab.jm("submit", "--on", "room-12", "--resource", "camera=1", "--", "true")
    assert "waits" in queued.err
    assert "room-12" in lab.jm("why", "last").out
    lab.worker("w2", "--label", "room-12", "--resource", "camera=2", "--resource", "gpus=[0]")
    assert "camera=1" in lab.jm("status", lab.wait("last")["id"]).out
    seen = lab.workers()["w2"]
    assert (seen["labels"], seen["resources"]) == (["room-12"], {"camera": 2})
    assert [(gpu["id"], gpu["used"]) for gpu in seen["gpus"]] == [("0", 0)]


def test_a_groups_jobs_divide_its_slots_by_weight_and_again_when_one_ends(lab, manager):
    latchs, group = [lab.latch(), lab.latch()], ("--group", "g", "--group-slots", 6)
    light = lab.submit(latchs[0].wait, *group, tasks=8)
    heavy = lab.submit(latchs[1].wait, *group, "--weight", 2, tasks=8)
    outsider = lab.submit(latchs[0].wait, tasks=8)
    lab.worker(slots=7)
    until(lambda: running(lab, light, heavy, outsider) == [2, 4, 1])
    assert [job["id"] for job in lab.json("jobs", "--group", "g")] == [light, heavy]
    latchs[1].open()
    until(lambda: running(lab, light, heavy, outsider) == [6, 0, 1])


def test_a_flows_ready_steps_divide_its_slots_by_weight(lab, manager):
    latchs = {"light": lab.latch(), "heavy": lab.latch()}
    steps = [
        f'{name} = {{ command = {json.dumps(latch.wait)}; array = "1-9"; weight = {weight}; }};'
        for (name, latch), weight in zip(latchs.items(), (1, 3), strict=True)
    ]
    (lab.work / "f.flow").write_text(f"scratch = true; steps = {{ {' '.join(steps)} }};")
    lab.jm("flow", "submit", "f.flow")
    lab.worker(slots=8)
    until(lambda: running(lab, "f.light", "f.heavy") == [2, 6])
    latchs["heavy"].open()
    until(lambda: running(lab, "f.light", "f.heavy") == [8, 0])


def test_dcr_jobs_divide_their_groups_slots_by_weight(lab, manager):
    lab.worker(slots=8)
    first, second = lab.latch(), lab.latch()
    blocker = lab.submit(first.wait, tasks=8)
    lab.until_count(blocker, "running", 8)
    for name, weight in ("light", 1), ("heavy", 3):
        stages = ("--decompose", "seq 9", "--compute", second.wait, "--reduce", "cat")
        lab.jm_spawn(
            "dcr", "--in-place", *stages, "--name", name, "--group", "g", "--weight", weight
        )
    until(lambda: [job["tasks"]["total"] for job in lab.json("jobs")].count(9) == 2)
    first.open()
    until(lambda: running(lab, "light.compute", "heavy.compute") == [2, 6])
    second.open()
    lab.jm("wait", "light.compute", "heavy.compute")


def test_small_jobs_keep_their_order(lab, manager):
    latch = lab.latch()
    jobs = [lab.submit(note(number)) for number in range(40)]
    slow = lab.submit(latch.wait)
    behind = [lab.submit(note(number)) for number in range(40, 44)]
    lab.worker(slots=1)
    lab.until_count(slow, "running", 1)
    assert lines(lab.work / "order") == [str(number) for number in range(len(jobs))]
    assert {lab.status(job)["state"] for job in behind} == {"queued"}
    assert not any(lab.status(job)["started_at"] for job in behind)
    until(lambda: all(lab.status(job)["waits_for"] for job in behind))
    lab.submit(note("urgent"), "--priority", 1)
    latch.open()
    assert lab.until_lines("order", 45)[40:] == ["urgent", "40", "41", "42", "43"]


@pytest.mark.parametrize("joins_late", [False, True])
def test_long_jobs_behind_short_ones_start_in_order_on_two_workers(lab, manager, joins_late):
    latch = lab.latch()
    script = f"[ $JM_JOB -le 60 ] || {{ {note('$JM_JOB')}; {latch.wait}; }}"
    lab.jm("queue", "pause")
    for _ in range(76):
        lab.submit(script)
    lab.worker("w1", slots=2)
    if not joins_late:
        lab.worker("w2", slots=2)
    lab.jm("queue", "resume")
    if joins_late:
        lab.until_lines("order", 2)
        lab.worker("w2", slots=2)
    assert sorted(lab.until_lines("order", 4)) == ["61", "62", "63", "64"]


def test_why_names_a_higher_priority(lab, manager):
    lab.worker(slots=1)
    low = lab.submit("true", "--hold")
    high = lab.submit(lab.latch().wait, "--priority", 5, tasks=2)
    lab.jm("release", low)
    assert f"job {high} has a higher --priority" in lab.jm("why", low).out


def test_short_tasks_keep_to_max_workers_and_leave_the_other_slots_free(lab, worker):
    job = lab.submit("mkdir lock && echo >>ran && rmdir lock", "--max-workers", 1, tasks=10**6)
    until(lambda: len(lines(lab.work / "ran")) > 200)
    lab.wait(lab.submit("true", tasks=20))
    assert lab.status(job)["tasks"]["failed"] == 0
    lab.jm("cancel", job)


def test_a_job_passes_those_that_ask_for_a_little_more_than_there_is(lab, manager):
    jobs = [
        lab.submit(note(size), "--memory", f"{size}M") for size in (1101, 1102, 1100, 1103, 1099)
    ]
    lab.worker("w1", "--memory", "1100M")
    lab.jm("wait", jobs[2], jobs[4])
    assert lines(lab.work / "order") == ["1100", "1099"]


def test_commands_start_together_or_not_at_all(lab, worker):
    ring = "jm send --task $((JM_TASK % JM_SIZE + 1)) $JM_RANK; jm receive"
    job = lab.submit(ring, "--together", 3)
    assert lab.status(job)["warning"]
    assert running(lab, job) == [0]
    lab.worker("w2", slots=2)
    lab.wait(job)
    assert lab.output(job) == "2\n0\n1\n"

    job = lab.submit("echo $JM_SIZE", "--together", "2-")
    lab.wait(job)
    assert lab.output(job) == "4\n" * 4
    lab.jm("submit", "--together", "3-2", "--", "true", status=2)


def test_small_tasks_do_not_starve_those_that_start_together(lab, worker):
    latch = lab.latch()
    lab.until_count(lab.submit(latch.wait), "running", 1)
    lab.submit(note("together"), "--together", 2)
    lab.submit(note("small"), tasks=4)
    latch.open()
    assert "together" in lab.until_lines("order", 6)[0]


def test_all_start_again_when_one_member_is_lost(lab, manager):
    victim, latch = lab.worker("w1", slots=1), lab.latch()
    lab.worker("w2", slots=1)
    job = lab.submit(f"{note('$JM_RANK')}; {latch.wait}", "--together", 2)
    lab.until_lines("order", 2)
    victim.kill()
    victim.start()
    assert Counter(lab.until_lines("order", 4)) == {"0": 2, "1": 2}
    latch.open()
    lab.wait(job)


def test_one_members_failure_ends_the_others(lab, worker):
    job = lab.submit(f"[ $JM_RANK = 0 ] && {lab.latch().wait}", "--together", 2)
    assert lab.wait(job, status=1)["state"] == "failed"


def test_the_personal_cluster_runs_more_members_than_it_has_slots(lab):
    lab.jm("local", "start", "--slots", 1)
    barrier = "jm send here; jm receive --count $JM_SIZE | wc -l"
    assert lab.jm("run", "--together", 3, "--shell", barrier).out == "3\n" * 3


def test_a_straggler_is_also_started_elsewhere_and_counts_once(lab, manager):
    lab.worker("stuck", slots=1)
    script = f"[ $JM_WORKER = well ] || {lab.latch().wait}; sleep 0.05; echo $JM_TASK"
    job = lab.submit(script, "--speculate", tasks=8)
    lab.until_count(job, "running", 1)
    lab.worker("well", slots=1)
    lab.wait(job)
    assert lab.output(job).split() == list("12345678")
    until(lambda: lab.workers()["stuck"]["busy"] == 0)


def test_a_preferred_worker_is_used_while_it_has_room(lab, manager):
    for name in "a", "b", "c":
        lab.worker(name, slots=1)
    for name in "cab":
        assert lab.jm("run", "--prefer", name, "--", "printenv", "JM_WORKER").out == f"{name}\n"


def test_no_task_starts_on_a_worker_that_closes_before_it_would_end(lab, manager):
    lab.worker("closing", "--wall-time", "1h")
    until(lambda: lab.workers()["closing"]["closes_in"])
    long = lab.submit("echo $JM_WORKER", "--expect", "1000h")
    lab.wait(lab.submit("true", "--expect", "1s"))
    assert "closes before" in lab.jm("why", long).out
    lab.worker("staying")
    lab.wait(long)
    assert lab.output(long) == "staying\n"


def test_a_slow_worker_is_found_out_and_left_without_a_last_task(lab, manager):
    lab.worker("slow", slots=1)
    lab.worker("fast", slots=1)
    script = "echo $JM_WORKER; [ $JM_WORKER = fast ] && sleep 0.03 || sleep 0.4"

    def speeds_differ():
        lab.wait(lab.submit(script, tasks=40))
        return lab.workers()["fast"]["speed"] > 3 * lab.workers()["slow"]["speed"]

    until(speeds_differ)
    last = lab.submit(script)
    lab.wait(last)
    assert lab.output(last) == "fast\n"


def test_time_left_follows_the_running_tasks_when_a_namesake_was_quicker(lab, worker):
    script = f"sleep 0.05; [ -e quick ] || {lab.latch().wait}"
    (lab.work / "quick").touch()
    lab.wait(lab.submit(script, tasks=2))
    (lab.work / "quick").unlink()
    job = lab.submit(script, tasks=20)

    def allows_for_ten_rounds():
        status = lab.status(job)
        age = time.time() - (status["started_at"] or time.time())
        return age > 1 and (status["time_left"] or 0) > 5 * age

    until(allows_for_ten_rounds)


def test_time_left_comes_from_what_was_declared_or_learnt_before_a_restart(lab, manager, worker):
    latch = lab.latch()
    job = lab.submit(latch.wait, "--expect", "1h", tasks=20)
    lab.until_count(job, "running", 2)
    hours = lab.status(job)["time_left"] / 3600 * lab.workers()["w1"]["speed"]
    assert 9 <= hours <= 100  # load from outside makes it more than 10
    assert "Time left" in lab.jm("status", job).out
    lab.jm("destroy", job)

    script = f"sleep 0.1; [ -e quick ] || {latch.wait}"
    (lab.work / "quick").touch()
    lab.wait(lab.submit(script, tasks=2))
    (lab.work / "quick").unlink()
    manager.stop()
    manager.start()
    job = lab.submit(script, tasks=100)
    lab.until_count(job, "running", 2)
    assert lab.status(job)["time_left"] > 0

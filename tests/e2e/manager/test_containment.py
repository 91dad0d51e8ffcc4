"""One user's job, worker or mistake neither holds up others nor tells them anything."""

import pytest
from harness import lines, needs_root, numbered, profile_of, until
from wire import Peer, pb
from zmq import curve_keypair
from zmq.utils import z85

BILLION = 10**9


def shared_worker_peer(lab, manager):
    def peer_with(public, secret):
        return Peer(lab, manager.profile, public_key=public.hex(), secret_key=secret.hex())

    token, key = ([z85.decode(half) for half in curve_keypair()] for _ in range(2))
    invite = {"name": "pcs", "role": pb.WORKER, "key": token[0], "uses": 1, "lifetime": BILLION}
    Peer(lab, manager.profile).ask(invite=invite)
    peer_with(*token).ask(join={"key": key[0], "expect": pb.WORKER})
    return peer_with(*key)


def test_a_cancelled_job_of_a_billion_tasks_is_read_and_retried_at_once(lab, worker):
    latch = lab.latch()
    job = lab.submit(f"[ {{}} -le 3 ] || {latch.wait}; echo {{}}", "--scratch", tasks=BILLION)
    lab.until_count(job, "succeeded", 3)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    quick = {"limit": 10}
    assert lab.jm("output", job, **quick).out == numbered(3)
    assert lab.jm("output", job, "--follow", status=1, **quick).out == numbered(3)
    lab.jm("fetch", job, status=None, **quick)
    for state, count in ("succeeded", 3), ("failed", 0), ("waiting", 0):
        assert len(lab.json("tasks", job, "--state", state, status=None, **quick)) == count
    lab.jm("queue", "pause")
    lab.jm("retry", job, **quick)
    assert lab.status(job)["tasks"]["waiting"] == BILLION - 3


def test_a_retry_of_scattered_tasks_takes_several_slices_and_misses_none(lab, manager):
    admin, total = Peer(lab, manager.profile), 40_000
    job = lab.submit("true", tasks=total)
    odd = [task for task in range(1, total, 2) for _ in range(2)]
    admin.ask(control={"job": job, "action": pb.Control.CANCEL, "tasks": {"bounds": odd}})
    retried = admin.ask(control={"job": job, "action": pb.Control.RETRY}).job
    assert list(retried.affected.bounds) == odd
    manager.kill()
    manager.start()
    assert lab.status(job)["tasks"]["waiting"] == total and "damaged" not in manager.log


@needs_root
def test_a_users_worker_does_not_take_the_name_of_the_shared_one(lab, manager):
    ann, bob = lab.user("ann"), lab.user("bob")
    shared = lab.worker("pc07", token=lab.invite("pcs", "--worker"))
    shared.stop()

    def states():
        return {worker["user"]: worker["state"] for worker in lab.json("workers")}

    for user in ann, bob:
        lab.worker("pc07", "--profile", profile_of(user), wait=False)
    until(lambda: list(states().values()).count("ready") == 2)
    shared.start(wait=False)
    until(lambda: list(states().values()) == ["ready"] * 3)
    lab.jm("worker", "drain", "pc07", **ann)
    assert states() == {"": "ready", "ann": "drained", "bob": "ready"}
    lab.jm("worker", "drain", "pc07")
    lab.jm("revoke", "bob/pc07")
    assert states() == {"": "drained", "ann": "drained", "bob": "revoked"}
    lab.daemons[-1].command.finish(3)


def test_one_users_waiting_tasks_leave_places_for_another(lab, manager):
    ann, bob = (Peer(lab, profile_of(lab.user(name))) for name in ("ann", "bob"))
    worker = shared_worker_peer(lab, manager)
    worker.send(hello={"node": {"name": "w", "slots": 1}, "incarnation": 1}, session=1, sequence=1)

    def submit(user, count):
        spec = {"argv": ["true"], "axes": [{"numbers": [{"first": 1, "step": 1, "count": count}]}]}
        options = {"name": "waits", "needs": {"slotless": True}}
        return user.ask(submit={"key": bytes(16), "spec": spec, "options": options}).job.id

    def handed_out(user, job):
        read = {"job": job, "wanted": {"bounds": [1, 500]}, "underway": True}
        return sum(part.count for part in user.ask(read_results=read).results.underway)

    until(lambda: lab.workers())
    first, second = submit(ann, 500), submit(bob, 500)
    until(lambda: (handed_out(ann, first), handed_out(bob, second)) == (64, 32))


def test_others_see_only_a_jobs_name_owner_state_counts_and_times(lab, worker, manager):
    ann, bob = lab.user("ann"), Peer(lab, profile_of(lab.user("bob")))
    first = lab.submit("true", **ann)
    flags = ["--on", "PRIVATE", "--group", "PRIVATE", "--resource", "PRIVATE=1", "--after", first]
    job = lab.submit("echo PRIVATE", "--name", "public", "--retries", 3, *flags, **ann)
    described = [bob.ask(describe={"job": job, "details": True, "wait": wait}) for wait in (0, 1)]
    allowed = {"id", "user", "state", "total", "waiting", "submitted_at", "rank", "options"}
    for info in *(reply.job for reply in described), bob.ask(list_jobs={}).jobs.jobs[1]:
        assert {field.name for field, _ in info.ListFields()} <= allowed
        assert info.options == pb.JobOptions(name="public")
    seen = bob.ask(list_workers={"details": True}).cluster.workers[0]
    assert not seen.peer_address and not seen.node.settings
    assert "PRIVATE" in lab.jm("status", job, "--json", **ann).out


FAILS_ON_BROKEN = "echo $JM_WORKER >>ran; [ $JM_WORKER = good ] && {}"


@pytest.mark.parametrize("tasks", [3, 8])
def test_a_small_jobs_failures_on_one_worker_are_tried_on_the_other(lab, manager, tasks):
    latch = lab.latch()
    for name in "good", "broken":
        lab.worker(name, slots=1)
    job = lab.submit(FAILS_ON_BROKEN.format(latch.wait), tasks=tasks)
    lab.until_lines("ran", tasks)
    latch.open()
    assert [aside["worker"] for aside in lab.wait(job)["set_aside"]] == ["broken"]


@pytest.mark.parametrize("flags", [["--array", "1-2"], ["--array", "1-5", "--at-most-once"]])
def test_a_worker_is_named_where_no_task_may_show_its_fault(lab, manager, flags):
    latch = lab.latch()
    for name in "good", "broken":
        lab.worker(name, slots=1)
    job, tasks = lab.submit(FAILS_ON_BROKEN.format(latch.wait), *flags), int(flags[1][2:])
    lab.until_count(job, "failed", tasks - 1)
    latch.open()
    assert "worker broken may be at fault" in lab.jm("wait", job, status=1).err
    assert len(lines(lab.work / "ran")) == tasks

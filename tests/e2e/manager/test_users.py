"""What one user may do to another's job; tokens; revocation."""

import json
import time

import pytest
from harness import alive, profile_of, until
from wire import Peer, pb


def join(lab, token, home, **options):
    env = {"JM_HOME": lab.folder(home), "JM_PROFILE": ""}
    return lab.jm("join", token, env=env, **options)


@pytest.fixture
def ann(lab, manager):
    return lab.user("ann")


@pytest.fixture
def bob(lab, manager):
    return lab.user("bob")


@pytest.fixture
def anns_job(lab, ann):
    """Its command, environment and output all hold the word 'private'."""
    lab.worker("anns", "--profile", profile_of(ann))
    script = "echo private; seq 100000; echo private >&2; exit 1"
    job = lab.submit(script, "--env", "KEY=private", "--name", "sweep", **ann)
    lab.wait(job, status=1, **ann)
    return job


def test_another_user_cannot_control_a_job(lab, ann, bob):
    jobs = [lab.submit("true", **ann) for _ in range(3)]
    before = lab.json("jobs")
    for command in "cancel", "destroy", "hold", "release", "promote", "demote", "retry":
        assert "ann" in lab.jm(command, jobs[1], status=3, **bob).err
    assert lab.json("jobs") == before
    lab.jm("hold", jobs[0], **ann)
    lab.jm("cancel", jobs[1])
    assert [lab.status(job)["state"] for job in jobs] == ["pending", "cancelled", "queued"]


def test_a_user_cannot_promote_past_another(lab, ann, bob):
    jobs = [lab.submit("true", **ann), lab.submit("true", **bob)]
    lab.jm("promote", jobs[1], status=None, **bob)
    assert [job["id"] for job in lab.json("jobs")] == jobs


def test_another_user_sees_the_queue_and_nothing_inside(lab, anns_job, bob):
    assert [(job["user"], job["state"]) for job in lab.json("jobs", **bob)] == [("ann", "failed")]
    for command in ["output"], ["output", "--stderr"], ["fetch"], ["tasks", "--csv"]:
        assert lab.jm(*command, anns_job, status=3, **bob).out == ""
    lab.jm("replay", anns_job, "1", status=3, **bob)
    for command in ["status", anns_job], ["why", anns_job], ["why", anns_job, 1], ["workers"]:
        answer = lab.jm(*command, "--json", status=None, **bob)
        assert "private" not in answer.out + answer.err
    lab.jm("status", "sweep", status=2, **bob)
    assert lab.output(anns_job).startswith("private\n")


def test_the_manager_itself_refuses_another_user(lab, anns_job, bob):
    peer = Peer(lab, profile_of(bob))
    for request in (
        {"read_results": {"job": anns_job, "wanted": {"bounds": [1, 1]}, "streams": 31}},
        {"read_items": {"job": anns_job, "first": 1, "count": 1}},
        {"read_attempts": {"job": anns_job, "task": 1}},
        {"append": {"job": anns_job, "first": 2, "close": True}},
        {"get": {"file": {"job": anns_job, "task": 1, "attempt": 1}, "length": 100}},
    ):
        assert peer.ask(**request).refusal.cause == pb.Refusal.FORBIDDEN, request
    described = peer.ask(describe={"job": anns_job, "details": True, "spec": True})
    assert b"private" not in described.SerializeToString() and not described.job.key


def test_only_an_admin_administers(lab, worker, ann):
    commands = [["queue", "pause"], ["worker", "drain", "w1"], ["worker", "stop", "w1"]]
    commands += [["invite", "eve"], ["revoke", "w1"], ["backup", "all.backup"]]
    for command in commands:
        assert lab.jm(*command, status=3, **ann).out == ""
    assert not (lab.work / "all.backup").exists()
    assert lab.jm("run", "--", "echo", "fine").out == "fine\n"
    lab.jm("queue", "pause", **lab.user("second", "--admin"))


def test_a_users_own_worker_runs_nobody_elses_tasks(lab, ann, bob):
    lab.worker("anns", "--profile", profile_of(ann))
    others = [lab.submit("true", **bob), lab.submit("true")]
    lab.wait(lab.submit("true", **ann), **ann)
    assert [lab.status(job)["state"] for job in others] == ["queued"] * 2


def test_a_token_has_a_use_count_that_survives_a_crash(lab, manager):
    token = lab.invite("ann", "--uses", "2")
    join(lab, token, "first")
    manager.kill()
    manager.start()
    join(lab, "-", "second", input=f"{token}\r\n")
    assert "token" in join(lab, token, "third", status=3).err
    assert not list((lab.root / "third").rglob("*.profile"))


def test_a_token_for_one_use_admits_one_of_many_at_once(lab, manager):
    token = lab.invite("ann")
    homes = [{"JM_HOME": lab.folder(f"home{n}"), "JM_PROFILE": ""} for n in range(5)]
    joins = [lab.jm_spawn("join", token, env=env) for env in homes]
    assert sorted(each.finish(None).status for each in joins) == [0, 3, 3, 3, 3]


def test_a_token_expires(lab, manager):
    token = lab.invite("ann", "--expires", "1s")
    expired = time.monotonic() + 1.1
    until(lambda: time.monotonic() > expired)
    assert "token" in join(lab, token, "late", status=3).err


def test_a_damaged_token_is_refused_without_being_used(lab, manager):
    token = lab.invite("ann")
    assert "token" in join(lab, token[:-5], "cut", status=2).err
    join(lab, token, "whole")


def test_a_token_of_the_other_kind_is_refused(lab, manager):
    assert "worker" in join(lab, lab.invite("pcs", "--worker"), "user", status=None).err
    assert not list((lab.root / "user").rglob("*.profile"))


def test_the_manager_stores_no_token_or_secret_key(lab, manager, ann):
    token = lab.invite("bob")
    secret = json.loads(profile_of(ann).read_text())["secret_key"]
    assert profile_of(ann).stat().st_mode & 0o777 == 0o600
    stored = b"".join(path.read_bytes() for path in manager.state.rglob("*") if path.is_file())
    for hidden in token[-24:].encode(), secret.encode(), bytes.fromhex(secret):
        assert hidden not in stored + manager.log.encode()


def test_revoking_cuts_a_live_connection_for_good(lab, manager, ann):
    spare = lab.invite("ann")
    latch = lab.latch()
    lab.worker("anns", "--profile", profile_of(ann))
    job = lab.submit(f"echo begun; {latch.wait}; echo later", **ann)
    follow = lab.jm_spawn("output", job, "--follow", **ann)
    until(lambda: follow.out)
    lab.jm("revoke", "ann")
    latch.open()
    assert follow.finish(None).status != 0 and follow.out == "begun\n"
    manager.kill()
    manager.start()
    assert "revoked" in lab.jm("jobs", status=3, **ann).err
    join(lab, spare, "again", status=3)
    assert {user["name"]: user["revoked"] for user in lab.json("users")}["ann"]


def test_a_revoked_workers_tasks_move(lab, worker):
    job = lab.submit("[ $JM_WORKER = w2 ] || { echo $$ >>pids; exec sleep 600; }")
    (pid,) = lab.until_lines("pids", 1)
    lab.jm("revoke", "w1")
    lab.worker("w2")
    lab.wait(job)
    until(lambda: "revoked" in worker.log and not alive(pid))


def test_the_last_admin_cannot_be_revoked(lab, manager):
    (admin,) = lab.json("users")
    assert lab.jm("revoke", admin["name"], status=None).status in (2, 3)
    assert lab.json("jobs") == []


def test_another_user_gets_the_public_part_of_a_job(lab, anns_job, bob):
    status = lab.json("status", anns_job, **bob)
    assert (status["user"], status["state"]) == ("ann", "failed")
    assert not {"command", "causes", "directory"} & set(status)
    assert "Only its owner, ann" in lab.jm("why", anns_job, **bob).out
    lab.jm("wait", anns_job, status=1, **bob)

"""A job that lasts as long as its program is destroyed only once that program has really ended."""

import signal
import time

from harness import fill_disk, lines, needs_root, until
from wire import Peer, Relay, pb


def ephemeral_job(program, script="true", tasks=1):
    axis = {"numbers": [{"first": 1, "step": 1, "count": tasks}]}
    spec = {"argv": ["sh", "-c", script], "axes": [axis], "shipped": True}
    options = {"name": "mine", "ephemeral": True}
    key = time.monotonic_ns().to_bytes(16, "big")
    return program.ask(submit={"key": key, "spec": spec, "options": options}).job.id


def states(lab):
    """Listing names no job, so it renews no lease."""
    return {job["id"]: job["state"] for job in lab.json("jobs")}


def until_a_lease_has_passed(lab, manager):
    """Which shows in the end of a job whose program has closed its connection."""
    relay = Relay(lab, manager)
    job = ephemeral_job(Peer(lab, relay.profile))
    relay.cut()
    until(lambda: job not in states(lab))


def test_a_silent_programs_job_starts_nothing_and_goes_on_when_it_is_back(lab):
    manager = lab.manager("--client-lease", "1s")
    program = Peer(lab, manager.profile)
    job = ephemeral_job(program, f"echo >>{lab.work}/ran", tasks=3)
    until(lambda: states(lab)[job] == "pending")
    lab.worker()
    until_a_lease_has_passed(lab, manager)
    assert states(lab)[job] == "pending" and not lines(lab.work / "ran")
    until(lambda: program.ask(describe={"job": job}).job.succeeded == 3)


def test_an_onlooker_who_leaves_is_not_taken_for_the_program(lab):
    manager = lab.manager("--client-lease", "1s")
    job = ephemeral_job(Peer(lab, manager.profile))
    manager.kill()
    manager.start()
    lab.status(job)
    until_a_lease_has_passed(lab, manager)
    assert job in states(lab)


def test_the_end_of_a_program_that_only_kept_its_job_alive_shows(lab):
    manager = lab.manager("--client-lease", "1s")
    job = ephemeral_job(Peer(lab, manager.profile))
    manager.kill()
    manager.start()
    relay = Relay(lab, manager)
    Peer(lab, relay.profile).ask(describe={"job": job, "keepalive": True})
    relay.cut()
    until(lambda: not states(lab))


def test_a_silent_programs_job_is_not_kept_for_ever(lab):
    manager = lab.manager("--client-lease", "1s", "--keep-silent", "2s")
    ephemeral_job(Peer(lab, manager.profile))
    until(lambda: not states(lab))


@needs_root
def test_a_silent_programs_job_makes_way_on_a_full_disk(lab):
    disk = lab.small_disk("disk", "32m")
    manager = lab.manager("--client-lease", "1s", state=disk / "state")
    job = ephemeral_job(Peer(lab, manager.profile))
    until(lambda: states(lab)[job] == "pending")
    fill_disk(disk)
    until(lambda: not states(lab))


def test_time_for_which_the_manager_was_frozen_does_not_count(lab):
    manager = lab.manager("--client-lease", "4s", "--keep-silent", "4s")
    program = Peer(lab, manager.profile)
    job = ephemeral_job(program)
    manager.command.signal(signal.SIGSTOP)
    time.sleep(4.5)
    manager.command.signal(signal.SIGCONT)
    assert program.ask(describe={"job": job}).job.id == job


def test_a_kept_job_is_an_ordinary_one_also_after_a_restart(lab):
    manager = lab.manager("--client-lease", "1s", "--keep-silent", "1s")
    program = Peer(lab, manager.profile)
    job = ephemeral_job(program)
    assert not program.ask(control={"job": job, "action": pb.Control.KEEP}).job.options.ephemeral
    manager.kill()
    manager.start()
    until_a_lease_has_passed(lab, manager)
    assert states(lab) == {job: "queued"}

"""The manager is killed, upgraded, out of disk, or started twice."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from harness import (
    BIN,
    BUILD,
    Manager,
    WallClock,
    fill_disk,
    lines,
    memory_mib,
    needs_root,
    numbered,
    sanitized,
    until,
)
from wire import InstantWorker, Peer, Relay, pb

PULSE_INTERVAL = 2


def disk_mib(folder):
    """du passes over a file that vanishes as it looks."""
    return int(subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()[0]) / 1024


def test_killed_just_after_acknowledging(lab, manager):
    jobs = []
    for _ in range(5):
        jobs.append(lab.submit("echo $JM_ITEM", "--each-line", "-", input=numbered(20)))
        manager.kill()
        manager.start()
    lab.worker()
    lab.jm("wait", *jobs)
    assert [lab.output(job) for job in jobs] == [numbered(20)] * 5


@pytest.mark.parametrize("kills", [20, pytest.param(100, marks=pytest.mark.slow)])
def test_killed_at_random_moments(lab, manager, worker, kills):
    chance, jobs, size = random.Random(1), [], 100
    started = lab.work / "started"
    for _ in range(kills):
        if len(lines(started)) > size * len(jobs) - size // 2:
            script = "echo $JM_JOB.$JM_TASK >>started; sleep 0.01; echo $JM_TASK"
            jobs.append(lab.submit(script, tasks=size))
        if chance.random() < 0.3:
            lab.until_lines("started", min(len(lines(started)) + 2, size * len(jobs)))
        time.sleep(chance.uniform(0, 0.05))
        manager.kill()
        if chance.random() < 0.2:  # this time, part-way through its recovery
            manager.start(wait=False)
            time.sleep(chance.uniform(0, 0.02))
            manager.kill()
        manager.start()
    lab.jm("wait", *jobs)
    assert [lab.output(job) for job in jobs] == [numbered(size)] * len(jobs)
    assert len(lines(started)) == len(set(lines(started))) == size * len(jobs)


@pytest.mark.parametrize("how", ["killed", "upgraded"])
def test_tasks_end_or_go_on_while_it_is_down(lab, manager, worker, how):
    early, late = lab.latch(), lab.latch()
    waits = f"if [ $JM_TASK = 1 ]; then {late.wait}; else {early.wait}; fi"
    job = lab.submit(f"echo $JM_TASK >>started; {waits}; echo $JM_TASK | tee -a ended", tasks=6)
    lab.until_lines("started", 2)
    if how == "killed":
        manager.kill()
    else:
        manager.stop()
        manager.argv[0] = shutil.copy(BIN / "jobmanagerd", lab.root)
    early.open()
    lab.until_lines("ended", 1)
    manager.start()
    lab.until_count(job, "succeeded", 5)
    until(lambda: lab.tasks(job)[0]["state"] == "running")
    late.open()
    lab.wait(job)
    assert lab.output(job) == numbered(6)
    assert sorted(lines(lab.work / "started")) == list("123456")
    until(lambda: lab.workers()["w1"]["busy"] == 0)


def test_being_down_for_longer_than_the_lease_loses_no_worker(lab):
    manager = lab.manager("--worker-lease", "3s")
    lab.worker()
    job = lab.submit("echo >>started; sleep 4; echo >>ended")
    lab.until_lines("started", 1)
    manager.kill()
    lab.until_lines("ended", 1)
    manager.start()
    lab.wait(job)
    assert len(lines(lab.work / "started")) == 1


def test_being_frozen_for_longer_than_the_lease_loses_no_worker(lab):
    manager = lab.manager("--worker-lease", "3s")
    lab.worker()
    latch = lab.latch()
    job = lab.submit(f"echo >>started; sleep 5; echo >>slept; {latch.wait}")
    lab.until_lines("started", 1)
    manager.command.signal(signal.SIGSTOP)
    lab.until_lines("slept", 1)
    manager.command.signal(signal.SIGCONT)
    lab.jm("run", "--", "true")
    latch.open()
    lab.wait(job)
    assert len(lines(lab.work / "started")) == 1


def test_a_step_of_its_clock_loses_no_worker_and_ends_no_job(lab):
    clock = WallClock(lab, "-10m")
    lab.manager(env=clock.env)
    lab.worker()
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", "--job-timeout", "1h")
    lab.until_lines("started", 1)
    for step in "+3h", "-3h":
        clock.set(step)
        lab.jm("run", "--", "sleep", "1")
    latch.open()
    status = lab.wait(job)
    assert status["started_at"] <= status["ended_at"]
    assert lab.tasks(job)[0]["attempts"] == 1


def test_killed_again_and_again_while_long_outputs_move(lab, manager, worker):
    script, empty = "echo >>started; seq $JM_TASK 3000000", disk_mib(manager.state)
    run = lab.jm_spawn("run", "--in-place", "--array", "1-4", "--", "sh", "-c", script)
    for stored in 5, 20, 35, 50, 65:
        until(lambda stored=stored: disk_mib(manager.state) > empty + stored)
        manager.kill()
        manager.start()
    whole = numbered(3_000_000)
    assert run.finish().out == "".join(whole[2 * task :] for task in range(4))
    assert len(lines(lab.work / "started")) == 4


def test_waiting_clients_ride_through_restarts(lab, manager, worker):
    latchs = [lab.latch() for _ in range(3)]
    script = "; ".join(f"echo $JM_TASK.{step}; {latch.wait}" for step, latch in enumerate(latchs))
    run = lab.jm_spawn("run", "--in-place", "--array", "1-4", "--", "sh", "-c", script)
    until(lambda: lab.json("jobs"))
    wait = lab.jm_spawn("wait", "last")
    follow = lab.jm_spawn("output", "last", "--follow")
    lab.jm("wait", "last", "--timeout", "1s", status=4)
    for step, latch in enumerate(latchs):
        until(lambda step=step: f"1.{step}\n" in follow.out)
        manager.kill()
        latch.open()
        manager.start()
    wanted = "".join(f"{task}.{step}\n" for task in range(1, 5) for step in range(3))
    assert run.finish().out == follow.finish().out == wanted
    wait.finish()


def test_a_submit_whose_reply_was_lost_makes_one_job(lab, manager):
    relay = Relay(lab, manager, mute_after=50_000)
    submit = lab.jm_spawn("submit", "--", "echo", "x" * 60_000, profile=relay.profile)
    until(lambda: lab.json("jobs"))
    assert submit.status is None
    manager.kill()
    manager.start()
    relay.mute_after = None
    relay.cut()
    job = int(submit.finish().out)
    assert [each["id"] for each in lab.json("jobs")] == [job]


def test_a_silent_manager_is_not_taken_for_a_job_without_tasks(lab, manager):
    job = lab.submit("true", "--hold")
    relay = Relay(lab, manager, mute_after=600)  # past the handshake, within the first request
    cancel = lab.jm_spawn("cancel", job, "--task", 9, profile=relay.profile)
    until(lambda: relay.clients)
    since = time.monotonic()
    until(lambda: time.monotonic() > since + 2.5, "the look at the job to time out")
    relay.mute_after = None
    relay.cut()
    assert "has no task 9: it has 1" in cancel.finish(2).err


def test_a_client_killed_part_way_through_a_long_list_leaves_no_job(lab, manager):
    relay = Relay(lab, manager, mute_after=1_000_000)
    items = ("x" * 1000 + "\n") * 60_000
    before = disk_mib(manager.state)
    submit = lab.jm_spawn(
        "submit", "--each-line", "-", "--", "true", input=items, profile=relay.profile
    )
    until(lambda: disk_mib(manager.state) > before + 0.5)
    submit.signal(signal.SIGKILL)
    assert lab.json("jobs") == []


@needs_root
def test_its_disk_fills(lab):
    disk = lab.small_disk("disk", "200m")
    manager = lab.manager(state=disk / "state")
    lab.worker()
    latch = lab.latch()
    running = lab.submit(f"echo >>started; {latch.wait}; seq $((JM_TASK * 20000))", tasks=2)
    lab.until_lines("started", 2)
    items = "".join(os.urandom(500).hex() + "\n" for _ in range(1000))

    def submit():
        return lab.jm(
            "submit", "--hold", "--each-line", "-", "--", "true", input=items, status=None
        )

    accepted = [int(submit().out)]
    filler = fill_disk(disk)
    while (answer := submit()).status == 0:
        accepted.append(int(answer.out))
        assert len(accepted) < 200
    assert answer.status == 3 and "disk" in answer.err and answer.out == ""

    latch.open()
    lab.jm("destroy", accepted.pop(0))
    manager.kill()
    manager.start()
    assert [job["id"] for job in lab.json("jobs")] == [running, *accepted]

    filler.unlink()
    until(lambda: submit().status == 0)
    lab.wait(running)
    assert lab.output(running) == numbered(20000) + numbered(40000)
    assert len(lines(lab.work / "started")) == 2


@needs_root
def test_a_tasks_output_fills_its_disk(lab):
    disk = lab.small_disk("disk", "200m")
    room = disk / "room"
    room.write_bytes(bytes(100 << 20))
    lab.manager(state=disk / "state")
    lab.worker()
    job = lab.submit("echo >>started; head -c 110M /dev/zero")
    until(lambda: "disk" in lab.jm("why", job, status=None).out)
    room.unlink()
    lab.wait(job)
    assert lab.run("sh", "-c", f"jm output {job} | wc -c").out == f"{110 << 20}\n"
    assert len(lines(lab.work / "started")) == 1


def finished_job(lab, instant, tasks):
    job = lab.submit("true", "--on", instant.NAME, tasks=tasks)
    instant.finish(tasks)
    assert lab.wait(job)["tasks"]["succeeded"] == tasks
    return job


def test_destroying_a_million_tasks_misses_no_heartbeat(lab):
    manager = lab.manager("--worker-lease", "4s")
    empty = disk_mib(manager.state)
    job = finished_job(lab, InstantWorker(lab, manager), 1_000_000)
    full = disk_mib(manager.state)
    lab.worker()
    latch = lab.latch()
    witness = lab.submit(f"echo >>started; {latch.wait}", "--on", "w1")
    lab.until_lines("started", 1)
    peer, delays = Peer(lab, manager.profile), []

    def space_is_back():
        asked = time.monotonic()
        peer.ask(list_workers={})
        delays.append(time.monotonic() - asked)
        return disk_mib(manager.state) - empty < (full - empty) / 2

    destroy = lab.jm_spawn("destroy", job)
    until(space_is_back)
    destroy.finish()
    assert max(delays) < PULSE_INTERVAL
    latch.open()
    lab.wait(witness)
    assert lab.tasks(witness)[0]["attempts"] == 1


def test_a_sync_that_hangs_holds_back_replies_but_no_heartbeat(lab):
    disk = lab.latch()
    disk.open()
    manager = lab.manager(env={"LD_PRELOAD": BUILD / "tests/stall.so", "STALL": disk.path})
    peer = Peer(lab, manager.profile)
    peer.ask(queue_control={"paused": False})
    disk.shut()
    request = peer.send(queue_control={"paused": True})
    assert pb.Message.FromString(peer.socket.recv()).HasField("pulse")
    disk.open()
    while (reply := pb.Message.FromString(peer.socket.recv())).HasField("pulse"):
        pass
    assert reply.request == request and reply.HasField("done")


def test_memory_and_disk_level_off_over_ten_rounds(lab, manager):
    instant, memory, disk = InstantWorker(lab, manager), [], []
    for _ in range(10):
        job = finished_job(lab, instant, 100_000)
        memory.append(memory_mib(manager.pid))
        disk.append(disk_mib(manager.state))
        lab.jm("destroy", job)
    assert sanitized() or memory[-1] < max(memory[:4]) + 8, memory
    assert min(disk[-3:]) < max(disk[:4]) + 4, disk


def test_a_second_manager_on_the_same_state_is_refused(lab, manager):
    profile = manager.profile.read_bytes()
    second = Manager(lab, manager.state, f"127.0.0.1:{lab.port()}", []).start(wait=False)
    assert second.command.finish(None).status > 0
    assert str(manager.state) in second.log and str(manager.pid) in second.log
    assert manager.profile.read_bytes() == profile
    assert lab.json("jobs") == []


def test_a_stale_lock_does_not_stop_it(lab, manager):
    job = lab.submit("true")
    manager.kill()
    (manager.state / "lock").write_text(f"{os.getpid()}\n")  # as when a reboot has reused the pid
    manager.start()
    assert lab.status(job)["state"] == "queued"


def test_a_damaged_database_is_named_and_left_as_it_is(lab, manager):
    lab.submit("true")
    manager.stop()
    (database,) = manager.state.glob("*.db")
    damaged = b"damaged!" + database.read_bytes()[8:]
    database.write_bytes(damaged)
    assert manager.start(wait=False).command.finish(None).status > 0
    assert database.name in manager.log
    assert database.read_bytes() == damaged

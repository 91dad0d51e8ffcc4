"""Looking after workers from the manager's machine."""

import signal

from harness import BIN, require, until

ROOMS = {f"{room}-{n}": room for room in ("north", "south") for n in range(1, 21)}


def named(lab, state):
    return {name for name, worker in lab.workers().items() if worker["state"] == state}


def test_forty_workers_by_pattern_label_and_all(lab, manager):
    workers = {
        name: lab.worker(name, "--label", f"in-{room}", slots=1, wait=False)
        for name, room in ROOMS.items()
    }
    until(lambda: len(named(lab, "ready")) == 40)
    north = {name for name in ROOMS if ROOMS[name] == "north"}
    version = lab.jm("--version").out.split()[-1]
    assert lab.jm("workers").out.count(f" {version}") == 40

    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", "--on", "north-7")
    lab.until_lines("started", 1)
    late = lab.jm("worker", "drain", "north-*", "--wait", "--timeout", "100ms", status=4)
    assert "worker north-7 takes no more tasks, and is finishing" in late.err
    waiting = lab.jm_spawn("worker", "drain", "north-*", "--wait")
    until(lambda: "waiting for north-7" in waiting.err)
    latch.open()
    assert waiting.finish().err.count(" is drained") == 20
    assert lab.status(job)["state"] == "finished" and named(lab, "drained") == north

    assert lab.jm("worker", "resume", "--all").err.count("takes tasks again") == 40
    assert lab.jm("worker", "restart", "--all", "--wait").err.count("has replaced") == 40
    lab.jm("worker", "stop", "--label", "in-north", "--wait")
    for name in north:
        workers[name].command.finish(0)
    assert named(lab, "stopped") == north and "stopping" not in lab.jm("workers").out
    assert "until workerd is started" in lab.jm("worker", "resume", "north-1").err

    lab.jm("worker", "forget", "--older-than", "1d")
    assert "is ready, and cannot" in lab.jm("worker", "forget", "south-1", status=3).err
    assert len(lab.workers()) == 40
    lab.jm("worker", "forget", "--all")
    manager.stop()
    manager.start()
    assert set(lab.workers()) == set(ROOMS) - north
    workers["north-3"].start()
    assert "no worker matches 'west*'" in lab.jm("worker", "drain", "west*", status=2).err


def test_a_worker_that_is_gone_is_forgotten_by_age(lab):
    lab.manager("--keep-workers", "1s")
    staying, leaving = lab.worker("staying"), lab.worker("leaving")
    job = lab.submit("true", "--on", "leaving")
    lab.wait(job)
    leaving.stop()
    until(lambda: set(lab.workers()) == {staying.name})
    assert lab.tasks(job)[0]["worker"] == "leaving"


def test_a_user_orders_only_their_own(lab, manager, worker):
    ann = lab.user("ann")
    assert "no worker of your own" in lab.jm("worker", "drain", "--all", status=2, **ann).err
    for verb in "drain", "logs":
        assert "only an admin" in lab.jm("worker", verb, "w1", status=None, **ann).err
    assert named(lab, "ready") == {"w1"}


def test_the_log_is_read_from_the_head_and_outlasts_its_worker(lab, manager, worker):
    def log():
        return lab.jm("worker", "logs", "w1").out

    worker.command.signal(signal.SIGHUP)
    until(lambda: "reloaded" in log())
    manager.stop()
    manager.start()
    until(lambda: log().count("is taking tasks") == 2)
    worker.kill()
    assert log().count("reloaded") == 1
    assert len(lab.jm("worker", "logs", "--all", "--tail", 1).out.splitlines()) == 1


def test_why_a_worker_failed_to_start(lab, manager, worker):
    def start_badly(setting):
        (lab.root / "bad.conf").write_text(setting)
        lab.run(*worker.argv, "--config", lab.root / "bad.conf", status=2)

    worker.stop()
    start_badly('hours = "9-5";')
    assert named(lab, "failed") == {"w1"} and "9-5" in lab.jm("workers").out
    assert "has failed" in lab.jm("worker", "resume", "w1", "--wait", status=1).err

    manager.stop()
    start_badly("slotz = 3;")
    manager.start()
    worker.start()
    assert "slotz" in lab.jm("worker", "logs", "w1").out.split("it last failed to run")[1]

    lab.run(*worker.argv, status=None)  # a second one, by mistake
    assert named(lab, "ready") == {"w1"}


def test_resuming_outside_its_hours_promises_nothing(lab, manager):
    day = lab.run("date", "-d", "3 days", "+%a").out.strip()
    lab.worker("w1", "--hours", f"{day} 01:00-02:00", wait=False)
    until(lambda: "its hours begin" in lab.jm("workers").out)
    assert "takes no tasks: it is paused (its hours begin" in lab.jm("worker", "resume", "w1").err


def test_a_user_with_no_profile_on_a_labs_machine_is_told_so(lab):
    units = lab.folder("units/multi-user.target.wants")
    (units / "workerd.service").touch()
    script = f'mount --bind {units.parent} /etc/systemd/system && exec "$@"'
    prefix = "unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"
    require(*prefix, "true")

    def jm(*words, status=0):
        return lab.run("env", "-u", "JM_HOME", BIN / "jm", *words, prefix=prefix, status=status)

    refusal = jm("jobs", status=2).err
    assert "this machine belongs to a lab" in refusal and "'sudo jm' on the manager's" in refusal
    doctor = jm("doctor", status=None)
    assert doctor.status and "this machine belongs to a lab" in doctor.out + doctor.err
    assert "stopped" in jm("local", "status").out
    jm("profiles", "use", "local")
    assert jm("run", "--", "echo", "mine").out == "mine\n"
    jm("local", "stop")

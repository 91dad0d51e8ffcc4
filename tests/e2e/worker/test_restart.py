"""SIGUSR2, which an upgrade sends: workerd exits to be started again, and ends no task."""

import signal

from harness import lines, until

RESTART = 75


def test_a_restart_waits_for_the_running_task_and_starts_no_other(lab, manager):
    worker, latch = lab.worker(), lab.latch()
    first = lab.submit(f"echo >>started; {latch.wait}; echo done", "--retries", "0")
    lab.until_lines("started", 1)
    worker.command.signal(signal.SIGUSR2)
    until(lambda: lab.workers()["w1"]["state"] == "paused")
    assert "it restarts when its tasks have ended" in lab.jm("workers").out
    second = lab.submit("echo next")

    # The result must outlast an upgrade of the manager, too.
    manager.stop()
    latch.open()
    manager.start()
    worker.command.finish(RESTART)
    assert lab.output(first) == "done\n"
    assert len(lines(lab.work / "started")) == 1
    assert lab.status(second)["tasks"]["waiting"] == 1
    worker.start()
    lab.wait(second)


def test_a_long_task_leaves_no_slot_idle_before_a_restart(lab, manager):
    worker, latch = lab.worker("w1", "--restart-drain", "500ms"), lab.latch()
    long = lab.submit(f"echo >>started; {latch.wait}")
    lab.until_lines("started", 1)
    worker.command.signal(signal.SIGUSR2)
    until(lambda: "it will restart" in worker.log)
    lab.wait(lab.submit("true", tasks=3))
    latch.open()
    worker.command.finish(RESTART)
    lab.wait(long)
    assert len(lines(lab.work / "started")) == 1


def test_an_idle_worker_restarts_with_its_manager_away(lab, manager, worker):
    manager.stop()
    worker.command.signal(signal.SIGUSR2)
    worker.command.finish(RESTART)


def test_a_stop_overrides_a_restart(lab, manager, worker):
    lab.submit(f"echo >>started; {lab.latch().wait}")
    lab.until_lines("started", 1)
    worker.command.signal(signal.SIGUSR2)
    until(lambda: "it will restart" in worker.log)
    worker.stop()

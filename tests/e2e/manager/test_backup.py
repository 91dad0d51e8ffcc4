"""jm backup, and jobmanagerd --restore."""

from harness import Manager, alive, lines, numbered, until


def restore(lab, old, archive):
    """In a new folder, at the old manager's address."""
    return lab.manager("--restore", archive, address=old.address)


def test_a_backup_of_a_running_manager_has_jobs_output_and_users(lab, manager, worker):
    ann = lab.user("ann")
    done = lab.submit("seq $((JM_TASK * 50000))", tasks=2)
    lab.wait(done)
    latch = lab.latch()
    running = lab.submit(f"echo >>started; {latch.wait}; echo $JM_TASK", tasks=4)
    lab.until_lines("started", 2)
    lab.jm("backup", "lab.backup")
    assert (lab.work / "lab.backup").stat().st_mode & 0o077 == 0
    manager.kill()
    restore(lab, manager, "lab.backup")
    latch.open()
    assert lab.output(done) == numbered(50000) + numbered(100000)
    lab.wait(running)
    assert lab.output(running) == numbered(4)
    assert len(lab.json("jobs", **ann)) == 2


def test_no_old_result_fits_a_job_made_after_a_restore(lab, manager, worker):
    lab.jm("backup", "lab.backup")
    latch = lab.latch()
    script = f"echo $$ >>pids; {latch.wait}; echo old; echo >>ended; [ $JM_TASK = 1 ] || sleep 600"
    old = lab.submit(script, tasks=2)
    pids = lab.until_lines("pids", 2)
    waiting = lab.jm_spawn("output", old, "--follow")
    lab.jm("wait", old, "--timeout", "1s", status=4)
    manager.kill()
    latch.open()
    lab.until_lines("ended", 2)
    restore(lab, manager, "lab.backup")
    new = lab.submit("echo new", tasks=2)
    lab.wait(new)
    assert lab.output(new) == "new\nnew\n"
    assert waiting.finish(None).status != 0 and "new" not in waiting.out
    until(lambda: not any(map(alive, pids)))
    assert len(lines(lab.work / "pids")) == 2


def test_a_users_worker_that_joined_after_the_backup_joins_again(lab, manager):
    lab.jm("backup", "lab.backup")
    lab.worker()
    manager.kill()
    restore(lab, manager, "lab.backup")
    assert lab.jm("run", "--", "echo", "again").out == "again\n"


def test_a_restore_never_overwrites_a_state(lab, manager):
    lab.jm("backup", "lab.backup")
    job = lab.submit("true")
    manager.stop()
    over = Manager(lab, manager.state, manager.address, ["--restore", "lab.backup"])
    assert over.start(wait=False).command.finish(None).status > 0
    manager.start()
    assert lab.status(job)["state"] == "queued"


def test_a_damaged_backup_is_refused_and_can_be_replaced(lab, manager):
    job = lab.submit("true")
    lab.jm("backup", "lab.backup")
    manager.stop()
    whole = (lab.work / "lab.backup").read_bytes()
    state = lab.root / "restored"
    for damaged in b"", b"not an archive", whole[: len(whole) // 2]:
        (lab.work / "damaged").write_bytes(damaged)
        attempt = Manager(lab, state, manager.address, ["--restore", "damaged"]).start(wait=False)
        assert attempt.command.finish(None).status > 0
        assert "damaged" in attempt.log
    lab.manager("--restore", "lab.backup", state=state)
    assert lab.status(job)["state"] == "queued"

"""The output of every attempt, its last lines, and following it."""

from harness import numbered, until


def test_what_failed_evicted_and_lost_attempts_wrote_is_one_log(lab, manager, worker):
    script = """echo err $JM_ATTEMPT >&2; case $JM_ATTEMPT in
        1) echo failed; exit 1;;
        2) seq 30000; trap 'echo evicted; exit 1' TERM; sleep 600 & wait;;
        3) echo lost; sleep 600;;
        4) echo one; printf two;;
    esac"""
    job = lab.submit(script, "--retries", "1")
    follower = lab.jm_spawn("output", job, "--attempt", "all", "--follow")
    log = f"failed\n{numbered(30000)}evicted\nlost\none\ntwo"

    def whole(*flags):
        return lab.output(job, "--attempt", "all", *flags)

    until(lambda: lab.output(job, "--tail", "1") == "30000\n")
    worker.stop()
    assert lab.output(job) == "" and whole() == log.partition("lost")[0]
    worker.start()
    until(lambda: whole("--tail", "1") == "lost\n" and "err 3" in whole("--stderr"))
    worker.kill()
    worker.start()
    lab.wait(job)
    assert follower.finish().out == log
    assert lab.output(job) == "one\ntwo" and whole() == log

    until(lambda: not any((manager.state / "parts").iterdir()))
    lab.jm("backup", lab.root / "backup.tar")
    manager.stop()
    lab.manager("--restore", lab.root / "backup.tar")
    assert whole() == log
    assert whole("--stderr") == "err 1\nerr 2\nerr 3\nerr 4\n"
    assert lab.output(job, "1", "--attempt", "3") == "lost\n"
    for count in 0, 1, 2, 3, 5, 30004, 40000:
        last = log.splitlines(keepends=True)[-count:] if count else []
        assert whole("--tail", str(count)) == "".join(last)
    assert "has had 4" in lab.jm("output", job, "1", "--attempt", "5", status=2).err
    assert "all or last" in lab.jm("output", job, "--attempt", "0", status=2).err


def test_a_job_that_resumes_gives_its_whole_log_unasked(lab, manager, worker):
    flags = ("--scratch", "--checkpoint", "state", "--retries", "1")
    run = lab.jm("run", *flags, "--", "sh", "-c", "echo run $JM_ATTEMPT; [ $JM_ATTEMPT = 2 ]")
    assert run.out == lab.output("last") == "run 1\nrun 2\n"
    assert lab.output("last", "--attempt", "last") == "run 2\n"


def test_the_oldest_output_gives_way(lab, manager, worker):
    script = """case $JM_ATTEMPT in
        1) seq 30000;; 2) head -c 256M /dev/zero >&2;; 3) echo third;; 4) echo fourth; exit;;
    esac; exit 1"""
    job = lab.submit(script, "--retries", "3")
    lab.wait(job)
    shown = lab.jm("output", job, "--attempt", "all")
    assert shown.out == "third\nfourth\n" and "up to attempt 2 is no longer kept" in shown.err
    until(lambda: not list(manager.state.glob("files/*/1.*")))


def test_a_lost_attempt_with_much_output_keeps_its_start_and_end(lab, manager, worker):
    job = lab.submit("[ $JM_ATTEMPT = 2 ] && exit; seq 3000000; sleep 600")
    until(lambda: lab.output(job, "--tail", "1") == "3000000\n")
    worker.kill()
    worker.start()
    lab.wait(job)
    kept = lab.output(job, "--attempt", "1")
    assert kept.startswith("1\n2\n") and kept.endswith("\n3000000\n")
    assert len(kept) < 65536 and "were dropped here" in kept


def test_tagged_lines_come_whole_from_all_running_tasks(lab, manager, worker):
    latch = lab.latch()
    job = lab.submit(f"seq 3; printf half; {latch.wait}; echo ' line'; printf end", tasks=2)
    until(lambda: lab.output(job, "--tag", "--tail", "1") == "1\thalf\n2\thalf\n")
    follower = lab.jm_spawn("output", job, "--tag", "--tail", "2", "--follow")
    until(lambda: sorted(follower.out.splitlines()) == ["1\t3", "2\t3"])
    latch.open()
    shown = follower.finish().out.splitlines()
    for task in "12":
        own = [line for line in shown if line.startswith(task)]
        assert own == [f"{task}\t3", f"{task}\thalf line", f"{task}\tend"]


def test_a_follower_moves_to_a_new_attempt_that_has_written_less(lab, manager, worker):
    job = lab.submit("echo attempt $JM_ATTEMPT; [ $JM_ATTEMPT = 1 ] && seq 100; sleep 600")
    follower = lab.jm_spawn("output", job, "--follow")
    until(lambda: follower.out.endswith("100\n"))
    manager.kill()
    worker.kill()
    manager.start()
    worker.start()
    until(lambda: follower.out.endswith("100\nattempt 2\n"))
    assert lab.output(job, "--attempt", "1") == f"attempt 1\n{numbered(100)}"
    lab.jm("cancel", job)
    assert "starts over" in follower.finish(status=1).err

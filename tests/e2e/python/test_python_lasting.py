"""An Executor that is used for long: its jobs last while they are needed, and no longer."""

import signal

import pytest
from harness import until
from python import needs_python, script, spawn_script

pytestmark = needs_python


@pytest.mark.parametrize("calls_before", [0, 1000])
def test_a_call_gets_the_attached_files_as_they_are_at_its_submit(lab, worker, calls_before):
    """After many calls, inotify has taken the place of stat."""
    script(
        lab,
        f"""
        from pathlib import Path
        def read(): return {{each.name: each.read_text() for each in Path("data").iterdir()}}
        os.mkdir("data")
        Path("data/a").write_text("0")
        with jm.Executor(attach=["data"]) as pool:
            for change in (
                lambda: Path("data/a").write_text("1"),
                lambda: Path("data/b").write_text("2"),
                lambda: os.replace("data/b", "data/a"),
            ):
                for _ in range({calls_before}):
                    pool.submit(abs, 1)
                before, old = pool.submit(read), read()
                change()
                assert (before.result(), pool.submit(read).result()) == (old, read())
        """,
    )
    assert lab.json("jobs") == []


def test_a_parents_files_reach_a_later_job_and_its_own_results_start_none(lab, worker):
    script(
        lab,
        """
        from pathlib import Path
        def make(name): return Path("data", name).write_text(name) and jm.current_task().job
        def look(*_): return sorted(os.listdir("data")), Path("data/in").read_text()
        os.mkdir("data")
        Path("data/in").write_text("old")
        with jm.Executor(attach=["data"]) as pool:
            assert len({pool.submit(make, name).result() for name in "abc"}) == 1
            made = pool.submit(Path("model").write_text, "fitted")
            made.result()
            Path("data/in").write_text("new")
            assert pool.submit(look).result() == (["a", "b", "c", "in"], "new")
            child = pool.submit(lambda _: Path("copy").write_text(Path("model").read_text()), made)
            grandchild = pool.submit(lambda _: sorted(os.listdir()), child)
            assert grandchild.result() == ["copy", "data"]
        """,
    )
    assert lab.json("jobs") == []


def test_max_workers_holds_across_jobs(lab, worker):
    script(
        lab,
        """
        def work():
            start = time.time()
            time.sleep(0.2)
            return start, time.time()
        futures = []
        open("input", "w").close()
        with jm.Executor(1, attach=["input"]) as pool:
            for n in range(3):
                futures.append(pool.submit(work))
                print(n, file=open("input", "w"), flush=True)
        times = [moment for span in sorted(each.result() for each in futures) for moment in span]
        assert times == sorted(times)
        """,
    )


def test_what_is_no_longer_needed_is_freed_and_a_graph_goes_on(lab, worker):
    script(
        lab,
        """
        from pathlib import Path
        def jobs(): return [job["id"] for job in pool.cluster.jobs()]
        def until(holds):
            while not holds():
                time.sleep(0.02)
        def fill():
            for _ in range(5):
                pool.submit(bytes, 8 << 20).result()
            return pool.submit(lambda: jm.current_task().job).result()
        with jm.Executor(scratch=True) as pool:
            assert fill() == 2
            until(lambda: jobs() == [2])
            made = pool.submit(Path("model").write_text, "fitted")
            assert fill() == 3 and jobs() == [2, 3]
            assert pool.submit(lambda _: Path("model").read_text(), made).result() == "fitted"
            del made
            until(lambda: jobs() == [3])
        """,
    )


@pytest.mark.parametrize("call", ["pool.submit(save).result()", "list(pool.map(save, [1]))"])
def test_files_that_cannot_come_home_raise_and_stay_for_a_fetch(lab, worker, call):
    done = script(
        lab,
        f"""
        import resource
        def save(size=1): return open("model", "wb").write(bytes(size << 20))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))
        with jm.Executor(scratch=True) as pool:
            try:
                {call}
            finally:
                assert pool.submit(abs, -1).result() == 1
        """,
        status=1,
    )
    assert "FetchError: the files of task 1 did not come home, so job 1 is kept" in done.err
    assert [job["id"] for job in lab.json("jobs")] == [1]
    lab.jm("fetch", 1)
    assert (lab.work / "model").read_bytes() == bytes(1 << 20)


def test_tasks_go_on_while_the_client_holds_the_interpreters_lock(lab):
    lab.manager("--client-lease", "2s")
    lab.worker(slots=1)
    script(
        lab,
        """
        import ctypes
        with jm.Executor(1, in_place=True) as pool:
            pool.submit(time.sleep, 4.5)
            last = pool.submit(os.mkdir, "reached")
            last.pool_job.wait_until_stored(last.task)
            ctypes.PyDLL(None).system(b"until [ -d reached ]; do sleep 0.05; done")
            assert last.result() is None
        """,
    )


def test_a_client_that_slept_past_its_lease_goes_on(lab):
    manager = lab.manager("--client-lease", "1s")
    lab.worker()
    latch = lab.latch()
    run = spawn_script(
        lab,
        f"""
        with jm.Executor(in_place=True) as pool:
            future = pool.submit(os.system, "echo >started; {latch.wait}")
            assert future.result() == 0 and pool.submit(abs, future).result() == 0
        """,
    )
    lab.until_lines("started", 1)
    run.signal(signal.SIGSTOP)
    until(lambda: "is silent" in manager.command.err)
    latch.open()
    run.signal(signal.SIGCONT)
    run.finish()

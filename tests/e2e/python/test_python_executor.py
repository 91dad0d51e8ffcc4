"""jmcluster.Executor: its life, and its place among threads, signals and failures."""

import signal
import sysconfig
from pathlib import Path

import pytest
from harness import lines, until
from python import needs_python, script, spawn_python, spawn_script

pytestmark = needs_python

STUCK = """
    def stuck(n):
        print(os.getpid(), file=open("started", "a"), flush=True)
        time.sleep(600)
"""


def test_threads_asyncio_and_a_forked_child_share_a_cluster(lab, worker):
    script(
        lab,
        """
        import asyncio, concurrent.futures
        async def gather(pool):
            run = asyncio.get_running_loop().run_in_executor
            return await asyncio.gather(*(run(pool, abs, -n) for n in range(100)))
        def burst(base):
            futures = [pool.submit(abs, -n) for n in range(base, base + 500)]
            mapped = pool.map(abs, range(base + 500, base + 1000))
            return [*(future.result() for future in futures), *mapped]
        with jm.Executor() as pool, concurrent.futures.ThreadPoolExecutor(6) as threads:
            assert asyncio.run(gather(pool)) == list(range(100))
            assert sum(threads.map(burst, range(0, 6000, 1000)), []) == list(range(6000))
            if (child := os.fork()) == 0:
                os._exit(pool.submit(abs, -7).result() + pool.cluster.slots())
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
            assert pool.submit(abs, -1).result() == 1
        """,
    )


def test_only_a_task_that_waits_can_be_cancelled(lab, worker):
    latch = lab.latch()
    run = spawn_script(
        lab,
        f"""
        with jm.Executor(1) as pool:
            first, second, third = (pool.submit(os.system, "{latch.wait}") for _ in range(3))
            while not first.running():
                time.sleep(0.01)
            assert not first.cancel() and not second.running()
            assert second.cancel() and second.cancelled() and second.cancel()
            print("cancelled", flush=True)
        assert (first.result(), third.result()) == (0, 0)
        """,
    )
    until(lambda: run.out or run.status is not None)
    latch.open()
    run.finish()


@pytest.mark.parametrize(
    "waiting",
    [
        "with jm.Executor(in_place=True) as pool: list(pool.map(stuck, range(9)))",
        "with jm.Executor(in_place=True) as pool: pool.submit(stuck, 1)",
        "jm.Executor(in_place=True).submit(stuck, 1).result()",
    ],
)
def test_ctrl_c_ends_the_tasks_and_leaves_nothing(lab, worker, waiting):
    run = spawn_script(lab, f"{STUCK}    {waiting}")
    runner = lab.until_lines("started", 1)[0]
    run.signal(signal.SIGINT)
    assert "KeyboardInterrupt" in run.finish(-signal.SIGINT).err
    assert lab.json("jobs") == []
    until(lambda: not Path("/proc", runner).exists())


def test_ctrl_c_leaves_a_named_job_running(lab, worker):
    waiting = (
        "job = jm.connect().create_job(in_place=True); job.add(stuck, 1); job.submit().results()"
    )
    run = spawn_script(lab, f"{STUCK}    {waiting}")
    lab.until_lines("started", 1)
    run.signal(signal.SIGINT)
    run.finish(-signal.SIGINT)
    lab.until_count("stuck", "running", 1)
    lab.jm("cancel", "stuck")


def test_a_killed_clients_job_goes_once_its_lease_is_over(lab):
    lab.manager("--client-lease", "3s")
    lab.worker()
    run = spawn_script(lab, f"{STUCK}    jm.Executor(in_place=True).submit(stuck, 1).result()")
    lab.until_lines("started", 1)
    assert len(lab.json("jobs")) == 1
    run.signal(signal.SIGKILL)
    until(lambda: lab.json("jobs") == [])


def test_it_rides_through_a_crash_of_the_manager(lab, manager, worker):
    latch = lab.latch()
    run = spawn_script(
        lab,
        f"""
        def work(n):
            os.system("echo %d >> ran; {latch.wait}" % n)
            return n
        with jm.Executor(in_place=True) as pool:
            futures = [pool.submit(work, n) for n in range(10)]
            mapped = pool.map(work, range(10, 20))
            open("submitted", "w").close()
            os.system("{latch.wait}")
            futures.append(pool.submit(work, 20))
            assert [future.result() for future in futures] == [*range(10), 20]
            assert list(mapped) == list(range(10, 20))
        """,
    )
    until((lab.work / "submitted").exists)
    lab.until_lines("ran", 2)
    manager.kill()
    latch.open()
    manager.start()
    run.finish()
    assert sorted(map(int, lines(lab.work / "ran"))) == list(range(21))


def test_a_lone_call_that_a_dying_manager_swallowed_is_sent_again(lab, manager, worker):
    latch = lab.latch()
    run = spawn_script(
        lab,
        f"""
        with jm.Executor() as pool:
            assert [pool.submit(abs, -n).result() for n in range(20)] == list(range(20))
            open("warm", "w").close()
            os.system("{latch.wait}")
            future = pool.submit(abs, -20)
            open("submitted", "w").close()
            assert future.result() == 20
        """,
    )
    until((lab.work / "warm").exists)
    manager.command.signal(signal.SIGSTOP)
    latch.open()
    until((lab.work / "submitted").exists)
    manager.kill()
    manager.start()
    run.finish()


def test_a_program_with_all_its_results_ends_without_the_manager(lab, manager, worker):
    latch = lab.latch()
    run = spawn_script(
        lab,
        f"""
        pool = jm.Executor()
        assert pool.submit(abs, -1).result() == 1
        open("finished", "w").close()
        os.system("{latch.wait}")
        """,
    )
    until((lab.work / "finished").exists)
    manager.kill()
    latch.open()
    run.finish()


@pytest.mark.parametrize("wait", ["pool.submit(stuck, 1).result()", "list(pool.map(stuck, [1]))"])
def test_ctrl_c_does_not_wait_for_an_absent_manager(lab, manager, worker, wait):
    run = spawn_script(lab, f"{STUCK}\n    with jm.Executor(in_place=True) as pool: {wait}")
    lab.until_lines("started", 1)
    manager.kill()
    until(lambda: "waiting for it to come back" in run.err)
    run.signal(signal.SIGINT)
    run.finish(-signal.SIGINT, limit=30)


def test_a_job_destroyed_from_outside_fails_its_futures_and_no_later_ones(lab, worker):
    script(
        lab,
        """
        with jm.Executor() as pool:
            future = pool.submit(time.sleep, 600)
            pool.cluster.job("last").destroy()
            assert type(future.exception()) is jm.NotFoundError, future.exception()
            assert pool.submit(abs, -1).result() == 1
        """,
    )


@pytest.mark.parametrize("group", ["Executor", "Shutdown", "Wait", "AsCompleted", "Initializer"])
def test_cpythons_own_executor_tests(lab, manager, group):
    if not Path(sysconfig.get_path("stdlib"), "test/test_concurrent_futures.py").exists():
        pytest.skip("CPython 3.11's test suite is not installed")
    lab.worker(slots=5)
    done = spawn_python(lab, Path(__file__).with_name("cpython_executor.py"), group).finish()
    assert done.err.endswith("\nOK\n") and "Ran 0 tests" not in done.err

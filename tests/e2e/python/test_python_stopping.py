"""Stopping single tasks from Python, and what other libraries ask of an Executor."""

import pytest
from python import needs_python, script

pytestmark = needs_python


def test_single_tasks_and_running_futures_are_stopped(lab, worker):
    script(
        lab,
        """
        import concurrent.futures as cf, itertools
        def until(condition):
            while not condition():
                time.sleep(0.01)
        def trial(n):
            time.sleep(1000 * (n in (2, 3, 5)))
            return n

        job = jm.connect().create_job()
        tasks = job.map(trial, range(1, 7))
        job.submit()
        until(lambda: job.task(2)["state"] == "running")
        job.cancel(tasks=[])
        for wrong in (0, [1, 7], range(1, 1 << 40)):
            try:
                job.cancel(tasks=wrong)
                assert False
            except jm.NotFoundError as error:
                assert "it has 1 to 6" in str(error)
        job.cancel(tasks=tasks[4])
        job.cancel(tasks=(3, 2))
        values = job.results(return_exceptions=True)
        assert [v for v in values if not isinstance(v, cf.CancelledError)] == [1, 4, 6]
        assert job.wait() and job.state == "finished"

        with jm.Executor() as pool:
            slow = pool.submit(trial, 2)
            child = pool.submit(abs, slow)
            until(slow.running)
            assert not slow.cancel() and slow.abort() and slow.cancelled()
            assert cf.wait([slow]).done == {slow} and child.exception().reason == "skipped"
            quick = pool.submit(trial, 1)
            assert quick.result() == 1 and not quick.abort()

            endless = itertools.count()
            values = pool.map(abs, endless, buffersize=3)
            assert [next(values), next(values)] == [0, 1] and next(endless) == 5
            assert list(pool.map(abs, range(9), buffersize=2)) == list(range(9))
            assert pool._max_workers == 2 and jm.Executor(7)._max_workers == 7
        """,
    )


def test_joblib_limits_the_threads_of_its_tasks(lab, worker):
    pytest.importorskip("joblib")
    script(
        lab,
        """
        import joblib, jmcluster.joblib
        with joblib.parallel_backend("jmcluster", inner_max_num_threads=3, env={"MODE": "a"}):
            names = ("OMP_NUM_THREADS", "MODE")
            assert joblib.Parallel()(map(joblib.delayed(os.getenv), names)) == ["3", "a"]
        """,
    )

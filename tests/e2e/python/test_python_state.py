"""What a call can see of other calls and programs: no more than under ProcessPoolExecutor."""

import pytest
from harness import until
from python import needs_python, script

pytestmark = needs_python


def test_a_runner_stays_warm_within_a_program_and_serves_no_other(lab, manager):
    lab.worker(slots=1)
    program = """
        def count():
            sys.calls = getattr(sys, "calls", 0) + 1
            return sys.calls
        def in_pool():
            with jm.Executor() as pool:
                return [pool.submit(count).result(), *pool.map(lambda _: count(), [0])]
        job = jm.connect().create_job()
        job.add(count)
        print(in_pool(), in_pool(), job.submit().results(), flush=True)
        if os.fork() == 0:
            print(in_pool(), flush=True)
            os._exit(0)
        os.wait()
        """
    for _ in range(2):
        assert script(lab, program).out == "[1, 2] [3, 4] [5]\n[1, 2]\n"


def test_no_call_shares_a_closure_or_a_default_with_another(lab, manager):
    lab.worker(slots=1)
    script(
        lab,
        """
        import operator
        def counter():
            calls = 0
            def count(_):
                nonlocal calls
                calls += 1
                return calls
            return count
        def collector(seen): return lambda n: seen.append(n) or len(seen)
        for function in counter(), collector([]), lambda n, seen=[]: seen.append(n) or len(seen):
            with jm.Executor() as pool:
                assert list(pool.map(function, "abc")) == [1, 1, 1]
                assert [pool.submit(function, n).result() for n in "abc"] == [1, 1, 1]
            job = jm.connect().create_job()
            job.map(function, "ab"), job.add(function, "c")
            assert job.submit().results() == [1, 1, 1]
            assert jm.connect().dcr(range, function, operator.add, 3).result() == 3
        """,
    )


def test_a_redefinition_arrives_and_leaves_the_rest_as_tasks_made_it(lab, manager):
    lab.worker(slots=1)
    script(
        lab,
        """
        import random, sqlite3
        seen, database = [], sqlite3.connect(":memory:")
        class Model:
            def score(self): return 1
        model = Model()
        def work():
            seen.append(model.score())
            return seen
        def query(): return database.execute("select 4").fetchone()[0]
        def connect():
            global database
            database = sqlite3.connect(":memory:")
        with jm.Executor() as pool:
            assert pool.submit(work).result() == [1]
            Model.score = lambda self: 2
            assert pool.submit(work).result() == [1, 2]
            class Model:
                def score(self): return 3
            model = Model()
            assert pool.submit(work).result() == [1, 2, 3]
            seen = [0]
            assert pool.submit(work).result() == [0, 3]
            del model
            assert type(pool.submit(work).exception()) is NameError
            assert "global 'database' cannot be sent" in str(pool.submit(query).exception())
            assert len({pool.submit(random.random).result() for _ in range(5)}) == 5
        with jm.Executor(initializer=connect) as pool:
            assert pool.submit(query).result() == 4
        """,
    )


def test_values_of_mains_classes_reach_children_and_other_programs(lab, worker):
    point = """
        import dataclasses
        UNIT = 10
        @dataclasses.dataclass
        class Point:
            x: int
            def scaled(self): return self.x * UNIT
        """
    submit = """
        job = jm.connect().create_job(name="points")
        first = job.add(Point, 2)
        job.add(lambda point: point.scaled(), first)
        job.add(lambda: lambda: Point(UNIT))
        job.submit().wait()
        """
    script(lab, point + submit)
    read = """
        point, scaled, make = jm.connect().job("points").results()
        assert (point.scaled(), scaled, make().x) == (20, 20, 10)
        """
    script(lab, point + read + "assert point == Point(2)")
    other = """
        UNIT = 0
        class Point: pass
        """
    script(lab, other + read + "assert UNIT == 0 and not hasattr(Point, 'scaled')")


def test_what_a_function_prints_shows_at_once_and_survives_a_cancel(lab, worker):
    script(
        lab,
        """
        def train():
            print("epoch 1")
            print("epoch 2...", end="")
            time.sleep(600)
        job = jm.connect().create_job()
        job.add(train)
        job.submit()
        """,
    )
    follower = lab.jm_spawn("output", "train", "--follow")
    until(lambda: follower.out == "epoch 1\nepoch 2...")
    lab.jm("cancel", "train")
    until(lambda: follower.status is not None)
    assert lab.jm("output", "train", status=None).out == "epoch 1\nepoch 2..."


def test_calls_in_one_of_joblibs_batches_share_nothing(lab, worker):
    pytest.importorskip("joblib")
    script(
        lab,
        """
        import joblib, jmcluster.joblib
        class Sim:
            steps = 0
            def run(self, seen):
                self.steps += 1
                seen.append(1)
                return self.steps, len(seen)
        call = joblib.delayed(Sim().run)([])
        with joblib.parallel_backend("jmcluster"):
            assert joblib.Parallel(batch_size=3)([call] * 6) == [(1, 1)] * 6
        """,
    )

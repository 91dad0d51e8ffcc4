"""Tasks as other tasks' arguments."""

from harness import until
from python import needs_python, script, spawn_script

pytestmark = needs_python


def test_a_future_stands_for_its_value_wherever_it_is(lab, worker):
    script(
        lab,
        """
        import dataclasses, operator
        @dataclasses.dataclass
        class Box:
            inside: object
        with jm.Executor() as pool:
            two, big = pool.submit(int, 2), pool.submit(bytes, 3 << 20)
            nested = pool.submit(lambda a, k: (a, k.inside), [two, {1: (two,)}], k=Box(two))
            assert nested.result() == ([2, {1: (2,)}], 2)
            assert pool.submit(len, big).result() == 3 << 20
            assert pool.submit(lambda: two + 1).result() == 3
            squares = [pool.submit(pow, n, two) for n in range(3000)]
            assert pool.submit(sum, squares).result() == sum(n * n for n in range(3000))
            assert list(pool.map(operator.neg, squares[:3])) == [0, -1, -4]
            assert list(pool.map(operator.neg, [1, two])) == [-1, -2]
            chain = two
            for _ in range(100):
                chain = pool.submit(operator.add, chain, 1)
            with jm.Executor() as other:
                assert other.submit(str, chain).result() == "102"
        """,
    )


def test_submit_does_not_wait_for_a_parent_and_a_failure_skips_only_descendants(lab, worker):
    script(
        lab,
        """
        def fail_when_told():
            while not os.path.exists("go"):
                time.sleep(0.01)
            raise KeyError("root")
        with jm.Executor(in_place=True) as pool:
            good, bad = pool.submit(int, 1), pool.submit(fail_when_told)
            child = pool.submit(max, good, bad)
            grandchild, cousin = pool.submit(str, [child]), pool.submit(str, good)
            dropped = pool.submit(str, bad)
            after_dropped = pool.submit(str, dropped)
            assert cousin.result() == "1" and dropped.cancel()
            assert after_dropped.exception().reason == "skipped"
            open("go", "w").close()
            bad.exception()
            for future in child, grandchild, pool.submit(str, bad):
                error = future.exception()
                assert error.reason == "skipped" and error.__cause__ is bad.exception(), error
            unsent = pool.submit(id, sys.stdin)
            assert pool.submit(str, unsent).exception().__cause__ is unsent.exception()
        """,
    )


def test_a_future_outlasts_a_change_of_the_users_modules(lab, worker):
    (lab.work / "mine.py").write_text("def double(x): return 2 * x\n")
    script(
        lab,
        """
        with jm.Executor() as pool:
            before = pool.submit(int, 4)
            import mine
            assert pool.submit(mine.double, before).result() == 8
        """,
    )


def test_a_named_jobs_graph_resumes_from_its_failure(lab, worker):
    script(
        lab,
        """
        def step(n):
            print(n, file=open("ran", "a"))
            assert n != 2 or os.path.exists("mended")
            return n
        cluster = jm.connect()
        job = cluster.create_job(in_place=True)
        parts = job.map(step, [1, 2, 3])
        total, ends = job.add(sum, parts), job.add(list, parts[::2])
        number = job.add(str, int(total))
        for wrong in lambda: job.add(lambda: total), lambda: cluster.create_job().add(str, total):
            try:
                wrong()
            except jm.InputError as error:
                assert "task 4" in str(error)
            else:
                assert False
        results = job.submit().results(return_exceptions=True)
        assert results[total - 1].reason == "skipped"
        assert (job.result(ends), job.result(number)) == ([1, 3], "4")
        open("mended", "w").close()
        job.retry()
        assert job.result(total) == 6
        assert sorted(open("ran").read().split()) == ["1", "2", "2", "3"]

        later = cluster.create_job(after=job)
        later.add(int)
        assert later.submit().status()["after"] == [job.id]
        """,
    )


def test_parents_too_many_or_too_large_to_come_along_arrive_in_any_order(lab, worker):
    script(
        lab,
        """
        import random
        def value(n):
            return bytes([n % 256]) * (100_000 if n % 1000 == 0 else 500)
        job = jm.connect().create_job()
        parents = job.map(value, range(4000))
        chosen = random.Random(1).choices(range(4000), k=3000)
        last = job.add(list, [parents[n] for n in chosen])
        assert job.submit().result(last) == [value(n) for n in chosen]
        """,
    )


def test_a_large_tree_is_right_through_crashes(lab, manager, worker):
    running = spawn_script(
        lab,
        """
        job = jm.connect().create_job(name="tree")
        level = job.map(int, range(30_000))
        while len(level) > 1:
            level = job.map(sum, (level[at : at + 3] for at in range(0, len(level), 3)))
        assert job.submit().result(level[0]) == sum(range(30_000))
        """,
    )
    until(lambda: (jobs := lab.json("jobs")) and jobs[0]["tasks"]["succeeded"] > 1000)
    manager.kill()
    manager.start()
    until(lambda: lab.status("tree")["tasks"]["succeeded"] > 20_000)
    worker.kill()
    worker.start()
    running.finish()

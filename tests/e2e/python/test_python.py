"""The jmcluster package: values, errors, modules and named jobs."""

import re
import sys

import pytest
from harness import ROOT, sanitized
from python import needs_python, script

pytestmark = needs_python


def test_the_manuals_examples(lab):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    printed = [script(lab, example).out for example in examples]
    assert printed == [
        "333328333350000 1024\n",
        "[100000, 100000, 100000]\n",
        "[1.0, 10.0, 4]\n",
        "328350\n" * 2,
        "[0, 1, 2, 3]\n",
    ]
    assert lab.json("jobs") == []


def test_functions_and_arguments_are_taken_as_they_are_at_submit(lab, worker):
    script(
        lab,
        """
        import dataclasses, functools
        @dataclasses.dataclass
        class Point:
            x: int
        def helper(): return scale
        def scaled(n): return n * helper()
        def adder(n): return lambda m: n + m
        with jm.Executor() as pool:
            futures, seen = [], []
            for scale in 1, 2, 3:
                seen.append(scale)
                futures += pool.submit(scaled, 10), pool.submit(adder(scale), 100)
                futures += pool.submit(lambda: sum(seen)), pool.submit(len, seen)
            got = [future.result() for future in futures]
            assert got == [10, 101, 1, 1, 20, 102, 3, 2, 30, 103, 6, 3], got
            assert pool.submit(lambda p: Point(p.x + 1), Point(1)).result() == Point(2)
            assert pool.submit(adder, 1).result()(2) == 3
            assert list(pool.map(functools.partial(pow, mod=5), [2, 3], [3, 3, 3])) == [3, 2]
            assert list(pool.map(abs, [])) == []
        """,
    )


def test_an_exception_comes_with_its_traceback_and_a_crash_fails_one_task(lab, worker):
    done = script(
        lab,
        """
        import signal, threading
        class Odd(Exception):
            def __init__(self, a, b): super().__init__(a)
        def work(n):
            if n == 1: raise KeyError("one")
            if n == 2: os.kill(os.getpid(), signal.SIGKILL)
            if n == 3: os._exit(7)
            if n == 4: raise Odd("odd", 2)
            if n == 5: return threading.Lock()
            print("out", n); print("err", n, file=sys.stderr)
            return n
        with jm.Executor() as pool:
            futures = [pool.submit(work, n) for n in range(7)]
            unsent = pool.submit(id, threading.Lock())
        errors = [future.exception() for future in futures]
        assert [futures[0].result(), futures[6].result()] == [0, 6]
        assert type(errors[1]) is KeyError and "in work" in str(errors[1].__cause__)
        assert errors[2].reason == "crashed" and "SIGKILL" in str(errors[2]), errors[2]
        assert errors[3].reason == "exited" and "status 7" in str(errors[3]), errors[3]
        assert type(errors[4]) is jm.TaskError and "Odd: odd" in str(errors[4]), errors[4]
        assert "pickle" in str(errors[5]) and "pickle" in str(unsent.exception())
        """,
    )
    assert sorted(done.out.splitlines()) == ["out 0", "out 6"]
    assert sorted(done.err.splitlines()) == ["err 0", "err 6"]


def test_own_modules_travel_and_each_job_keeps_its_snapshot(lab, worker):
    script(
        lab,
        """
        import importlib, pathlib, shutil
        own = pathlib.Path("own").absolute()
        (own / "kit/deep").mkdir(parents=True)
        (own / "kit/__init__.py").write_text("")
        (own / "kit/deep/__init__.py").write_text("from .. import unit")
        (own / "kit/unit.py").write_text("SIZE = 10")
        model = "def f(n):\\n    import kit.deep\\n    return n * kit.deep.unit.SIZE + %d\\n"
        (own / "model.py").write_text(model % 1)
        sys.path.insert(0, str(own))
        import model as loaded
        old = jm.connect().create_job(hold=True)
        old.add(loaded.f, 1)
        old.submit()
        with jm.Executor() as pool:
            assert pool.submit(loaded.f, 1).result() == 11
            (own / "model.py").write_text(model % 200)
            importlib.reload(loaded)
            assert pool.submit(loaded.f, 1).result() == 210
            assert list(pool.map(loaded.f, [2])) == [220]
        shutil.rmtree(own)
        old.release()
        assert old.results() == [11]
        """,
    )


def test_hooks_and_job_data(lab, worker):
    script(
        lab,
        """
        model = None
        def load(name):
            global model
            model = [name, os.getpid()]
        def before(): os.environ["STEP"] = str(jm.current_task().number)
        def after(): print("finished", jm.current_task().number)
        def work(key): return model[0], os.environ["STEP"], jm.job_data()[key]
        options = dict(initializer=load, initargs=["m"], task_startup=before, task_finish=after)
        job = jm.connect().create_job(data={"a": 1, "b": bytes(3 << 20)}, **options)
        job.map(work, "ab")
        assert job.submit().results() == [("m", "1", 1), ("m", "2", bytes(3 << 20))]
        assert job.output(2) == (b"finished 2\\n", b"")
        assert jm.current_task() is None
        with jm.Executor(initializer=lambda: 1 / 0) as pool:
            error = pool.submit(abs, 1).exception()
            assert type(error) is jm.StartupError and "ZeroDivisionError" in str(error), error
        """,
    )


def test_a_named_job_is_found_again_by_its_owner_alone(lab, manager):
    ann = lab.user("ann")
    lab.worker("w1", "--profile", next(ann["env"]["JM_HOME"].rglob("*.profile")))
    submit = """
        job = jm.connect().create_job(name="sweep", seed=5)
        job.map(lambda n: 6 // n if os.getpid() else jm, [3, 0, 1])
        job.submit()
        """
    script(lab, submit, **ann)
    read = """
        job = jm.connect().job("sweep")
        assert job.wait() and job.state == "failed"
        two, error, six = job.results(return_exceptions=True, progress=True)
        assert (two, type(error), six) == (2, ZeroDivisionError, 6)
        assert sorted(dict(job.as_completed(return_exceptions=True))) == [1, 2, 3]
        assert job.retry() == 1
        job.results()
        """
    done = script(lab, read, status=1, **ann)
    assert "3/3, 1 failed" in done.err
    assert done.err.endswith("ZeroDivisionError: integer division or modulo by zero\n")
    assert "is ann's" in script(lab, "jm.connect().job(1).results()", status=1).err


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("jm.Executor(retrys=2)", "InputError: there is no job option 'retrys'"),
        ("jm.connect().create_job(timeout='soon')", "InputError: --timeout"),
        ("jm.connect().create_job().submit()", "InputError: the job has no tasks"),
        ("jm.connect().job('absent')", "NotFoundError"),
        ("jm.connect('absent')", "InputError: there is no profile"),
    ],
)
def test_wrong_input_is_named(lab, manager, call, words):
    assert words in script(lab, call, status=1).err
    assert lab.json("jobs") == []


def test_a_task_number_never_stands_for_another(lab, worker):
    script(
        lab,
        """
        job = jm.connect().create_job()
        job.add(abs, -5)
        job.submit()
        for call in job.result, job.task, job.output, job.log:
            for number, kind in (2**32 + 1, jm.InputError), (-1, jm.InputError), (1.5, TypeError):
                try:
                    sys.exit(f"{call} gave {call(number)}")
                except kind as error:
                    assert kind is TypeError or f"no task {number}:" in str(error), error
        """,
    )


def test_a_worker_with_another_python_says_both_versions(lab, worker):
    older = lab.work / "python3.8"
    pretend = "import sys; sys.version_info = (3, 8); del sys.argv[1]; exec(sys.argv.pop(1))"
    older.write_text(f'#!/bin/sh\nexec {sys.executable} -c "{pretend}" "$@"\n')
    older.chmod(0o755)
    call = f"jm.Executor(python='{older}').submit(abs, 1).result()"
    needed = "{}.{}".format(*sys.version_info)
    assert f"needs Python {needed}, and this worker has Python 3.8" in script(lab, call, 1).err


def test_large_bytes_travel_as_they_were_beside_a_class_of_main(lab, worker):
    script(
        lab,
        """
        import os
        class Tail: pass
        def refilled(buffer):
            for n in range(3):
                buffer[0] = n
                yield buffer
        with jm.Executor() as pool:
            for size in 70_000, 600_000, 5_000_000:
                data = os.urandom(size)
                value = [data, bytearray(data), data.hex(), Tail()]
                *back, tail = pool.submit(lambda x: x, value).result()
                assert back == value[:3] and type(tail).__name__ == "Tail"
                assert list(pool.map(lambda x: x[0], refilled(bytearray(size)))) == [0, 1, 2]
        """,
    )


def test_large_arrays_come_back_exact_and_are_not_copied(lab, worker):
    pytest.importorskip("numpy")
    done = script(
        lab,
        """
        import numpy, resource
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        def double(array):
            array *= 2
            return array
        array = numpy.arange(8 << 20, dtype=float)
        with jm.Executor() as pool:
            before = peak()
            future = pool.submit(double, array)
            array[0] = -1
            result = future.result()
            print((peak() - before) / 64)
            assert result[0] == 0 and (result[1:] == 2 * array[1:]).all()
            assert result.flags.writeable and result.flags.aligned
            for odd in numpy.asfortranarray(array[:90000].reshape(300, 300)), array[:90000:3]:
                assert (pool.submit(double, odd).result() == 2 * odd).all()
            def refilled(row):
                for n in range(4):
                    row[:] = n
                    yield row
            assert list(pool.map(numpy.mean, refilled(numpy.empty(20000)))) == [0, 1, 2, 3]
        """,
    )
    assert sanitized() or float(done.out) < 1.5, "only the result should take memory"


def test_grid_search_gives_the_same_result_through_joblib(lab, worker):
    pytest.importorskip("sklearn")
    script(
        lab,
        """
        import joblib, jmcluster.joblib
        from sklearn import datasets, model_selection, svm
        def scores():
            grid = {"C": [0.01, 0.1, 1, 10], "kernel": ["linear", "rbf"]}
            search = model_selection.GridSearchCV(svm.SVC(), grid)
            search.fit(*datasets.load_iris(return_X_y=True))
            return search.best_params_, list(search.cv_results_["mean_test_score"])
        alone = scores()
        with joblib.parallel_backend("jmcluster"):
            assert scores() == alone
            assert all(joblib.Parallel()(joblib.delayed(jm.current_task)() for _ in range(50)))
            try:
                joblib.Parallel()(joblib.delayed(divmod)(1, n) for n in range(50))
            except ZeroDivisionError:
                sys.exit(5)
        """,
        status=5,
    )
    assert lab.json("jobs") == []


def test_joblib_sends_a_large_argument_of_quick_calls_once(lab, worker):
    pytest.importorskip("joblib")
    script(
        lab,
        """
        import joblib, jmcluster.joblib, jmcluster.pool_jobs
        data, sent, put = os.urandom(1 << 20), [], jm._jm.feed_add_blob
        jm._jm.feed_add_blob = lambda *given: sent.append(given) or put(*given)
        with joblib.parallel_backend("jmcluster"):
            calls = (joblib.delayed(bytes.count)(data, n % 256) for n in range(300))
            assert joblib.Parallel()(calls) == [data.count(n % 256) for n in range(300)]
        assert len(sent) == 1
        """,
    )


def test_a_module_that_no_worker_has_is_named(lab, worker):
    done = script(
        lab,
        """
        import pathlib, shutil
        installed = pathlib.Path("site-packages").absolute()
        installed.mkdir()
        (installed / "rare.py").write_text("def f(): return 1")
        sys.path.append(str(installed))
        import rare
        shutil.rmtree(installed)
        jm.Executor().submit(rare.f).result()
        """,
        status=1,
    )
    assert re.search(r"on w1 could not start: .*No module named 'rare'", done.err, re.S)


def test_a_shipped_task_imports_from_its_scratch_folder_first(lab, worker):
    (lab.work / "extra.py").write_text("WHERE = 'client'")
    script(
        lab,
        """
        def work(name):
            print("WHERE = 'scratch'", file=open(name + ".py", "w"), flush=True)
            __import__("importlib").invalidate_caches()
            return __import__(name).WHERE
        with jm.Executor(scratch=True) as pool:
            assert pool.submit(work, "extra").result() == "scratch"
        """,
    )


def test_what_a_shipped_task_writes_comes_home_with_its_value(lab, manager):
    lab.worker(slots=1)
    (lab.work / "notes").write_text("old")
    script(
        lab,
        """
        from pathlib import Path
        def start():
            Path("cache").write_text("kept")
        def work(n):
            os.makedirs(f"runs/{n}")
            Path(f"runs/{n}/model").write_bytes(bytes([n]) * 3_000_000)
            Path("draft").write_text(str(n))
            os.rename("draft", f"runs/score{n}")
            with open("log", "a") as log:
                log.write(str(n))
            return Path("cache").read_text()
        job = jm.connect().create_job(attach=["notes"], initializer=start)
        job.map(work, range(1, 5))
        job.add(abs, 0)
        assert job.submit().results() == ["kept"] * 4 + [0]
        for n in range(1, 5):
            assert Path(f"runs/{n}/model").read_bytes() == bytes([n]) * 3_000_000
            assert Path(f"runs/score{n}").read_text() == str(n)
        assert [Path(f"jm-1/{n}/log").read_text() for n in range(1, 5)] == ["1", "2", "3", "4"]
        assert not {"cache", "draft", "log"} & set(os.listdir())

        with jm.Executor(attach=["notes"]) as pool:
            pool.submit(Path("made").write_text, "here").result()
            assert Path("made").read_text() == "here"
            list(pool.map(Path("notes").write_text, ["new"]))
        assert Path("notes").read_text() == "new"
        """,
    )


def test_more_result_files_than_the_kernel_reports_all_come_home(lab, worker):
    script(
        lab,
        """
        from pathlib import Path
        def work(events):
            for n in range(events):
                Path(f"busy{n % 2}").write_text("")
            Path("last").write_text("seen")
        with jm.Executor(scratch=True) as pool:
            limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
            pool.submit(work, min(limit, 20_000) + 1).result()
        assert Path("last").read_text() == "seen"
        """,
    )


def test_status_leaves_out_the_script_that_starts_a_runner(lab):
    script(lab, "job = jm.connect().create_job(); job.add(abs, 1); job.submit()")
    assert re.search(r"^Command +\(functions, in a runner\)$", lab.jm("status", "last").out, re.M)
    assert "jmcluster.runner" in " ".join(lab.json("status", "last")["command"])
    lab.jm("submit", "--scratch", "--shell", "--", "echo one\necho two")
    assert "echo two" in lab.jm("status", "last").out

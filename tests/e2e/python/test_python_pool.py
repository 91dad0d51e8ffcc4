"""jmcluster.Pool, against multiprocessing's documentation and CPython's own tests."""

import sysconfig
import textwrap
from pathlib import Path

import pytest
from harness import until
from python import needs_python, script, spawn_python

pytestmark = needs_python

PRELUDE = """
import concurrent.futures as cf, functools, itertools, multiprocessing, threading
def raised(kind, call, *args):
    try:
        call(*args)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")
def await_file(path):
    while not os.path.exists(path):
        time.sleep(0.01)
    return path
"""


def pool_script(lab, text, **options):
    __tracebackhide__ = True
    return script(lab, PRELUDE + textwrap.dedent(text), **options)


def test_cpythons_own_pool_tests(lab, worker):
    if not Path(sysconfig.get_path("stdlib"), "test/_test_multiprocessing.py").exists():
        pytest.skip("CPython's test suite is not installed")
    done = spawn_python(lab, Path(__file__).with_name("cpython_pool.py")).finish(limit=170)
    assert done.err.endswith("\nOK\n") and "Ran 0 tests" not in done.err


def test_a_program_gives_the_same_with_either_import(lab, worker):
    text = """
        from MODULE import Pool, TimeoutError
        import numpy
        table = {n: str(n) for n in range(9000)}  # large enough to travel apart
        def start(value):
            global offset
            offset = value
        def look(n, scale=1):
            return table[n * scale + offset]
        def invert(n):
            return 1 / n
        with Pool(2, start, [5]) as pool:
            print(pool.map(look, range(50)), pool.starmap(look, {(1, 2): 0, (3, 4): 0}))
            print(pool.apply(look, [1], {"scale": 7}), list(pool.imap(look, iter([3, 2, 1]), 2)))
            print(sorted(pool.imap_unordered(functools.partial(look, 2), range(9))))
            print(pool.map(sum, numpy.arange(24).reshape(4, 6).T), pool.map(str.upper, "abc"))
            print([len(each) for each in pool.imap(bytes, [1 << 17, 0, 1 << 20])])
            values = pool.imap(invert, [1, 0, 2])
            print(next(values), raised(ZeroDivisionError, next, values), values.next(60))
            print(raised(ZeroDivisionError, pool.map, invert, range(-9, 9)))

            gate = os.path.abspath("gate-MODULE")
            late, values = pool.apply_async(await_file, [gate]), pool.imap(await_file, [gate])
            raised(TimeoutError, late.get, 0.01), raised(TimeoutError, values.next, 0.01)
            print(late.ready(), type(raised(ValueError, late.successful)), late.wait(0))
            raised(ValueError, pool.join), raised(ValueError, pool.imap, abs, [1], 0)
            seen = []
            pool.starmap_async(pow, [(2, 3)], callback=seen.append)
            pool.apply_async(invert, [0], error_callback=lambda error: seen.append([type(error)]))
            many = pool.imap(abs, range(5000))
            pool.close()
            raised(ValueError, pool.apply, abs, [1])
            open(gate, "w").close()
            pool.join()
            print(late.successful(), len(list(values)), sum(many), sorted(seen, key=str))
        """
    pytest.importorskip("numpy")
    ours, theirs = (
        pool_script(lab, text.replace("MODULE", name)).out
        for name in ("jmcluster", "multiprocessing")
    )
    assert ours == theirs and lab.json("jobs") == []


def test_limits_endless_input_and_terminate(lab, manager):
    lab.worker(slots=3)
    pool_script(
        lab,
        """
        from jmcluster import pool_feed
        for wrong in ({"processes": 0}, {"maxtasksperchild": 0}, {"retries": "x"}):
            raised(ValueError, lambda: jm.Pool(**wrong))
        raised(TypeError, jm.Pool, 1, 1)
        assert jm.cpu_count() == 3

        def span(_):
            start = time.monotonic()
            time.sleep(0.01)
            return start, time.monotonic(), os.getpid(), prepared
        def prepare():
            global prepared
            prepared = os.getpid()
        with jm.Pool(1, prepare, maxtasksperchild=2) as pool:
            spans = sorted(pool.map(span, range(8), 2))
            assert all(one[1] <= other[0] for one, other in itertools.pairwise(spans))
            pids = [each[2] for each in spans]
            assert pids == [each[3] for each in spans] and max(map(pids.count, pids)) <= 4

        with jm.Pool() as pool:
            assert raised(jm.TaskError, pool.apply, os._exit, [3]).reason == "exited"
            raised(RuntimeError, list, pool.imap(next, [iter(())]))
            assert pool.apply_async(abs, [-1], callback=lambda _: 1 / 0).get() == 1

            read, calls = [], []
            def endless():
                while True:
                    read.append(0)
                    yield "never"
            values = pool.imap_unordered(await_file, endless())
            left = pool.map_async(await_file, ["never"], None, calls.append, calls.append)
            while len(read) < pool_feed.AHEAD_CHUNKS:
                time.sleep(0.01)
            raised(jm.TimeoutError, values.next, 0.1)
            assert len(read) == pool_feed.AHEAD_CHUNKS
        pool.join()
        raised(cf.CancelledError, left.get), raised(cf.CancelledError, next, values)
        assert calls == []

        forgotten = jm.Pool()
        forgotten.apply_async(await_file, ["never"])
        assert next(forgotten.imap(abs, itertools.count(7))) == 7
        """,
    )
    until(lambda: lab.json("jobs") == [])


def test_a_managers_objects_work_on_the_personal_cluster(lab):
    pool_script(
        lab,
        """
        def note(shared, n):
            shared[n] = n * n
        with jm.Pool() as pool, multiprocessing.Manager() as manager:
            shared = manager.dict()
            pool.starmap(note, [(shared, n) for n in range(4)])
            assert dict(shared) == {0: 0, 1: 1, 2: 4, 3: 9}
        """,
    )

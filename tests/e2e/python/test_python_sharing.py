"""What is large travels once, and comes home only when it is asked for."""

import pytest
from harness import BUILD
from python import needs_python, script

pytestmark = needs_python

# `sent` has the size of each blob that the manager did not have when a job was given it.
SPY = """
        import functools, gc, glob, itertools, random, zlib
        from jmcluster import _jm
        def blobs():
            return glob.glob(os.environ["STATE"] + "/blobs/*/*")
        def until(condition):
            while not condition():
                time.sleep(0.01)
        sent, fetched, put, read = [], [], _jm.feed_add_blob, _jm.read_stream
        def spy_put(feed, name, parts):
            if name.hex() not in map(os.path.basename, blobs()):
                sent.append(len(parts) if type(parts) is bytes else sum(map(len, parts)))
            put(feed, name, parts)
        def spy_read(*where):
            fetched.append(where[2])
            return read(*where)
        _jm.feed_add_blob, _jm.read_stream = spy_put, spy_read
        MIB = 1 << 20
"""


@pytest.fixture
def run(lab, manager, worker):
    return lambda text: script(lab, SPY + text, env={"STATE": manager.state})


def test_a_handle_stands_for_its_value_is_sent_once_and_goes_with_its_last_reference(run):
    run("""
        def main():
            value = bytearray(random.randbytes(2 * MIB))
            with jm.Executor() as pool:
                crc, handle, small = zlib.crc32(value), pool.put(value), pool.put([1])
                value[0] ^= 1
                def spoil(data, _=None):
                    before = zlib.crc32(data)
                    data[5] ^= 1
                    return before
                for _ in range(2):
                    assert set(pool.map(spoil, [handle] * 8, range(8))) == {crc}
                    until(lambda: not pool.cluster.jobs())
                assert set(pool.map(functools.partial(spoil, handle), range(4))) == {crc}
                nested = pool.submit(lambda a, k: (spoil(a[0][1]), k), [{1: handle}], k=small)
                assert nested.result() == (crc, [1])
                job = jm.connect().create_job()
                job.map(spoil, [handle] * 2)
                job.add(spoil, data=handle)
                assert job.submit().results() == [crc] * 3
                job.destroy()
                assert len(sent) == len(blobs()) == 1
                del handle
                until(lambda: not blobs())
                late = pool.put(value)
            with jm.Executor() as other:
                assert other.submit(zlib.crc32, late).result() == zlib.crc32(value)
            until(lambda: not blobs())
        main()
    """)


@pytest.mark.parametrize(
    "make",
    [
        "random.randbytes(2 * MIB)",
        "[str(n % 50_000) for n in range(200_000)] * 2",
        "__import__('numpy').arange(300_000)",
        "{n: __import__('numpy').full(10_000, n) for n in range(30)}",
    ],
)
def test_the_same_large_argument_travels_once(run, make):
    if "numpy" in make:
        pytest.importorskip("numpy")
    run(f"""
        big = {make}
        def size(_, data):
            return len(data[0] if type(data) is tuple else data)
        with jm.Executor() as pool:
            others = [[str(n) for n in range(count)] for count in range(20, 24)]
            assert {{pool.submit(size, each, big).result() for each in others}} == {{len(big)}}
            assert set(pool.map(size, others, [(big, n) for n in range(4)])) == {{len(big)}}
            job = jm.connect().create_job()
            job.map(size, others, itertools.repeat(big))
            assert job.submit().results() == [len(big)] * 4
            job.destroy()
            assert len(sent) == len(blobs()) == 1, sent
            del big
            until(lambda: not blobs())
    """)


def test_each_call_gets_its_own_copy_of_an_argument_as_it_was(run):
    pytest.importorskip("numpy")
    run("""
        import numpy
        def spoil(one, same, equal, holder):
            seen = one[7], one is same, holder[0] is one
            one[7] = 99
            return *seen, equal[7]
        with jm.Executor() as pool:
            for big in numpy.zeros(200_000), bytearray(2 * MIB), [0] * MIB, numpy.zeros(50_000):
                futures = []
                for n in 1, 1, 2, 1, 1:
                    big[7] = n
                    futures.append(pool.submit(spoil, big, big, big.copy(), [big]))
                big[7] = 3
                assert [each.result() for each in futures] == [
                    (n, True, True, n) for n in (1, 1, 2, 1, 1)
                ]
            def changing(big=numpy.zeros(200_000)):
                for n in range(5):
                    big[7] = n
                    yield big
            assert list(pool.map(lambda array: array[7], changing())) == list(range(5))
    """)


def test_a_large_value_is_fetched_only_when_it_is_asked_for(run):
    run("""
        import asyncio, concurrent.futures as cf
        with jm.Executor() as pool:
            kept, dropped, asked = (pool.submit(bytes, MIB + n) for n in range(3))
            cf.wait([kept, dropped, asked], return_when=cf.FIRST_EXCEPTION)
            assert pool.submit(len, dropped).result() == MIB + 1
            assert pool.submit(len, pool.submit(bytes, MIB)).result() == MIB
            assert kept.done() and kept.exception() is None and not fetched
            assert asked.result() is asked.result() and fetched == [asked.task]
            del dropped
        assert len(kept.result()) == MIB and fetched == [asked.task, kept.task]
        assert not pool.cluster.jobs()
        async def in_a_loop(pool):
            return await asyncio.get_running_loop().run_in_executor(pool, bytes, MIB)
        with jm.Executor() as pool:
            assert asyncio.run(in_a_loop(pool)) == bytes(MIB)
            done = pool.submit(bytes, MIB)
            done.exception()
            pool.abort()
        assert done.result() == bytes(MIB)
    """)


def test_a_map_fetches_only_for_an_iterator_that_is_still_there(run):
    run("""
        with jm.Executor() as pool:
            pool.map(bytes, [MIB] * 3)
            until(lambda: not pool.cluster.jobs())
            assert not fetched
            later = pool.map(bytes, range(MIB, MIB + 3))
        assert not pool.cluster.jobs()
        assert list(map(len, later)) == [MIB, MIB + 1, MIB + 2]
    """)


def test_another_executors_large_value_does_not_pass_through_this_program(run):
    run("""
        with jm.Executor() as one, jm.Executor() as other:
            big, small = one.submit(bytes, 9 * MIB), one.submit(bytes, 100_000)
            assert other.submit(lambda a, b: len(a + b), big, small).result() == 9 * MIB + 100_000
            assert fetched == [small.task]
            del big
    """)


def test_a_long_map_frees_its_values_as_it_goes_and_a_backup_misses_none(run):
    done = run(f"""
        import subprocess
        def make(n):
            if n == 3:
                until(lambda: os.path.exists("go"))
            return bytes([n]) * MIB
        def stored():
            return [each for each in glob.glob(os.environ["STATE"] + "/files/*/*.*.*")]
        with jm.Executor(in_place=True) as pool:
            values = pool.map(make, range(4))
            until(lambda: len(stored()) == 3)
            assert [next(values)[0] for _ in range(2)] == [0, 1]
            until(lambda: len(stored()) == 1)
            subprocess.run([{str(BUILD / "bin/jm")!r}, "backup", "../backup.tar"], check=True)
            open("go", "w").close()
            assert [each[0] for each in values] == [2, 3]
    """)
    assert "damaged" not in done.err


def test_a_value_that_only_calls_used_never_comes_home(run):
    run("""
        def make():
            until(lambda: os.path.exists("go"))
            return bytes(MIB)
        with jm.Executor(in_place=True) as pool:
            end = pool.submit(len, pool.submit(bytes.upper, pool.submit(make)))
            open("go", "w").close()
            assert end.result() == MIB
        assert not fetched
    """)


def test_a_damaged_copy_of_a_handles_value_is_fetched_again(run, worker):
    run(f"""
        value = random.randbytes(MIB)
        with jm.Executor() as pool:
            handle = pool.put(value)
            assert pool.submit(zlib.crc32, handle).result() == zlib.crc32(value)
            cached = glob.glob("{worker.state}/cache/*")
            (path,) = (each for each in cached if os.path.getsize(each) > MIB)
            time.sleep(0.02)  # two changes within a tick of the clock leave the same times
            os.chmod(path, 0o600)
            with open(path, "r+b") as file:
                file.seek(5000)
                file.write(bytes(100))
            assert pool.submit(zlib.crc32, handle).result() == zlib.crc32(value)
    """)


def test_a_large_argument_may_be_changed_as_soon_as_its_call_is_made(run):
    pytest.importorskip("numpy")
    run("""
        import numpy as np
        def main():
            for size in 300_000, 2 * MIB, 9 * MIB:
                buffer = np.zeros(size, np.uint8)
                def changing():
                    for number in range(12):
                        buffer[:] = number + 1
                        yield buffer
                    buffer[:] = 0
                expected = [size * (number + 1) for number in range(12)]
                with jm.Executor() as pool:
                    assert list(pool.map(np.sum, changing())) == expected
                with jm.Executor() as pool:
                    futures = [pool.submit(np.sum, each) for each in changing()]
                    assert [future.result() for future in futures] == expected
        main()
    """)


@pytest.mark.parametrize("size", [1, 9])
def test_a_task_is_sent_while_later_blobs_travel(run, size):
    run(f"""
        from jmcluster.blobs import HOLDER_SPEC
        cluster = jm.connect()
        feed, job = _jm.feed_open(cluster.handle, HOLDER_SPEC, _jm.FEED_OPEN)
        while not cluster.job(job).status()["tasks"]["total"]:
            blob = random.randbytes({size} * MIB)
            _jm.feed_add_blob(feed, _jm.blob_name(blob), blob)
            _jm.feed_add(feed, (b"item",))
            assert _jm.feed_count(feed) < 100
    """)

"""Large values reach tasks through their workers' caches."""

import pytest
from python import needs_python, script

pytestmark = needs_python


def test_a_parents_large_value_is_a_private_mapping_of_the_workers_file(lab, worker):
    script(
        lab,
        """
        import pickle
        class Buffer:
            def __init__(self, data):
                self.data = data
            def __reduce_ex__(self, protocol):
                return Buffer, (pickle.PickleBuffer(self.data),)
        def spoil(*buffers):
            firsts = []
            for each in buffers:
                firsts.append(each.data[0])
                each.data[0] = 99
            return firsts, open("/proc/self/maps").read().count("/mapped/")
        job = jm.connect().create_job()
        parts = job.map(lambda n: Buffer(bytearray([n]) * 100_000), range(70))
        ends = [job.add(spoil, *parts, parts[5]) for _ in range(3)]
        job.submit()
        assert [job.result(end) for end in ends] == [([*range(70), 5], 71)] * 3
        """,
    )


def test_short_tasks_that_were_sent_together_each_get_their_parent(lab, worker):
    script(
        lab,
        """
        job = jm.connect().create_job()
        parents = job.map(lambda n: bytes([n]) * 70_000, range(3))
        job.map(lambda data, n: (data[-1], n), [parents[n % 3] for n in range(600)], range(600))
        assert job.submit().results()[3:] == [(n % 3, n) for n in range(600)]
        """,
    )


def test_reduce_reads_large_results_through_its_workers_cache(lab, manager):
    worker = lab.worker(slots=1)
    script(
        lab,
        """
        run = jm.connect().dcr(range, lambda n: bytes([n]) * 100_000, max, 4)
        assert run.result() == bytes([3]) * 100_000
        """,
    )
    assert (
        len([each for each in (worker.state / "cache").iterdir() if each.stat().st_mode & 4]) >= 4
    )


def test_a_task_cannot_have_its_worker_fetch_an_unrelated_jobs_value(lab, worker):
    script(
        lab,
        """
        import ctypes, struct
        def fetch(job):
            library = ctypes.CDLL(jm._jm.__file__)
            library.jm_error.restype = ctypes.c_char_p
            stored = struct.pack("QII32x", job or jm.current_task().job, 1, 1)
            mapping = (ctypes.c_size_t * 2)()
            failed = library.jm_map_stored(stored, ctypes.c_size_t(1), mapping)
            return library.jm_error().decode() if failed else mapping[1] > 100_000
        first = jm.connect().create_job()
        first.add(bytes, 100_000)
        first.submit().wait()
        for options, answer in ({}, "another job's data"), ({"after": first}, "True"):
            job = jm.connect().create_job(**options)
            job.add(fetch, first.id)
            assert answer in str(job.submit().result(1))
        """,
    )


@pytest.mark.parametrize("is_on_manager", [True, False])
def test_a_parents_value_that_is_damaged_in_the_cache_is_never_used(lab, manager, is_on_manager):
    worker = lab.worker(slots=1)
    script(
        lab,
        f"""
        import glob, zlib
        def make():
            while not os.path.exists("go"):
                time.sleep(0.01)
            return bytes(range(256)) * 4096
        def damage(_):
            cached = glob.glob("{worker.state}/cache/*")
            (path,) = (each for each in cached if os.path.getsize(each) > 1 << 20)
            time.sleep(0.02)  # two changes within a tick of the clock leave the same times
            os.chmod(path, 0o600)
            with open(path, "r+b") as file:
                file.seek(5000)
                file.write(bytes(100))
        with jm.Executor(in_place=True) as pool:
            parent = pool.submit(make)
            damaged = pool.submit(damage, parent)
            if {is_on_manager}:
                open("go", "w").close()
                damaged.result()
            end = pool.submit(lambda data, _: zlib.crc32(data), parent, damaged)
            del parent
            open("go", "w").close()
            assert end.result() == zlib.crc32(make())
        """,
    )

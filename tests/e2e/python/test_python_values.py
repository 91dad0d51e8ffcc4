"""Large values reach tasks through their workers' caches."""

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

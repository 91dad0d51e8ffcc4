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

"""Which ports a program's large values pass through, with each worker on a host of its own."""

import pytest
from python import needs_python, script

pytestmark = needs_python

MIB = 1 << 20


@pytest.fixture
def head(network):
    """The manager's host. The program runs there too, so its own bytes pass no port."""
    network.manager("--worker-lease", "1h")
    return network.hosts[0]


def worker_host(network, name, mbit=None):
    host = network.host(mbit)
    network.lab.worker(name, slots=1, prefix=host.prefix)
    return host


def test_another_executors_value_comes_from_the_worker_that_made_it(lab, network, head):
    worker_host(network, "maker")
    worker_host(network, "user")
    script(
        lab,
        f"""
        import zlib
        with jm.Executor(on="maker") as one, jm.Executor(on="user") as other:
            value = one.submit(os.urandom, {9 * MIB})
            assert other.submit(zlib.crc32, value).result() == zlib.crc32(value.result())
        """,
        prefix=head.prefix,
    )
    assert head.carried()["up"] < 8 * MIB


def test_copies_that_give_way_to_each_read_are_sent_once(lab, network, head):
    worker_host(network, "maker", mbit=30)
    script(
        lab,
        f"""
        import zlib
        def until(condition):
            while not condition():
                time.sleep(0.01)
        def received():
            return int(open("/proc/net/dev").read().partition("eth0:")[2].split()[0])
        with jm.Executor() as pool:
            start = pool.submit(until, lambda: os.path.exists("{lab.work}/go"))
            values = [pool.submit(lambda _: os.urandom({MIB // 2}), start) for _ in range(16)]
            sums = pool.submit(lambda all: list(map(zlib.crc32, all)), values)
            sums.pool_job.wait_until_stored(sums.task)
            open("go", "w").close()
            for value, expected in zip(values, sums.result()):
                copying = min(received() + {MIB // 4}, {8 * MIB})
                until(lambda: received() >= copying)
                assert zlib.crc32(value.result()) == expected
        """,
        prefix=head.prefix,
    )
    assert head.carried()["down"] < 8 * MIB * 1.5

"""functions.py SYSTEM SHAPE WORKERS PAYLOAD HEAD LAPTOP: a shape as Python functions.

It runs on the laptop, checks the answer, and prints when the work began and ended. Each on_* is
ready at its first yield, and gives the answer at its second."""

import os
import random
import sys
import time
import zlib

SYSTEM, SHAPE, HEAD, LAPTOP = *sys.argv[1:3], *sys.argv[5:7]
WORKERS, PAYLOAD = map(int, sys.argv[3:5])
TURN = bytes((byte * 7 + 1) % 256 for byte in range(256))
PAUSE = 0.3  # so that no worker takes two tasks


def make(seed, size):
    return random.Random(seed).randbytes(size)


def turn(data):
    return data.translate(TURN)


def cut(data, n):
    return data[n * len(data) // WORKERS : (n + 1) * len(data) // WORKERS]


def checksum(*parts):
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total


def read(data, _):
    time.sleep(PAUSE)
    return checksum(data)


def graph(add):
    each = range(WORKERS)
    if SHAPE == "pipeline":
        return [add(checksum, add(turn, add(make, n, PAYLOAD))) for n in each]
    if SHAPE == "exchange":
        parts = [
            [add(cut, whole, n) for n in each] for whole in [add(make, m, PAYLOAD) for m in each]
        ]
    else:
        parts = [[add(make, m * WORKERS + n, PAYLOAD // WORKERS) for n in each] for m in each]
    return [add(checksum, *column) for column in zip(*parts, strict=True)]


def on_jm(data):
    import jmcluster as jm

    with jm.Executor() as pool:
        list(pool.map(time.sleep, [PAUSE] * WORKERS))
    yield
    if data:
        job = jm.connect().create_job(data=data)
        ends = job.map(lambda n: read(jm.job_data(), n), range(WORKERS))
    else:
        job = jm.connect().create_job()
        ends = graph(job.add)
    job.submit()
    yield [job.result(end) for end in ends]


def on_jm_executor(data):
    import jmcluster as jm

    pool = jm.Executor()
    list(pool.map(time.sleep, [PAUSE] * WORKERS))
    yield
    if data:
        shared = pool.put(data)
        ends = [pool.submit(read, shared, n) for n in range(WORKERS)]
    else:
        ends = graph(pool.submit)
    yield [end.result() for end in ends]


def on_dask(data):
    from distributed import Client

    client = Client(f"{HEAD}:8786", direct_to_workers=True, timeout=120)
    client.wait_for_workers(WORKERS)
    yield
    if data:
        shared = client.scatter(data)
        ends = [client.submit(read, shared, name, workers=[name]) for name in client.nthreads()]
    else:
        ends = graph(client.submit)
    yield client.gather(ends)


def on_ray(data):
    import ray

    ray.init(f"{HEAD}:6379", _node_ip_address=LAPTOP, log_to_driver=False)
    while ray.cluster_resources().get("CPU", 0) < WORKERS:
        time.sleep(0.2)
    remote = {each: ray.remote(each) for each in (turn, cut, checksum)}
    remote |= {each: ray.remote(scheduling_strategy="SPREAD")(each) for each in (make, read)}
    for _ in range(3):
        ray.get([remote[read].remote(b"", n) for n in range(WORKERS)])
    yield
    if data:
        shared = ray.put(data)
        yield ray.get([remote[read].remote(shared, n) for n in range(WORKERS)])
    else:
        yield ray.get(graph(lambda function, *arguments: remote[function].remote(*arguments)))


def main():
    data = make(0, PAYLOAD) if SHAPE == "broadcast" else None
    expected = [checksum(data)] * WORKERS if data else graph(lambda call, *given: call(*given))
    runs = {"jm": on_jm, "jm-executor": on_jm_executor, "dask": on_dask, "ray": on_ray}
    steps = runs[SYSTEM](data)
    next(steps)
    began = time.time()
    answer = next(steps)
    ended = time.time()
    assert answer == expected, "wrong answer"
    print(began, ended, flush=True)
    os._exit(0)  # some clients take long to shut down


if __name__ == "__main__":
    main()

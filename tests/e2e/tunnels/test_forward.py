"""jm forward."""

import random
import signal
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE, until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
COUNTER = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("up")
while True:
    with server.accept()[0] as connection:
        connection.sendall(b"%d" % len(connection.makefile("rb").read()))
"""


def serve(lab, *argv):
    job = lab.jm("submit", "--in-place", "--", "/usr/bin/python3", *argv).out.strip()
    until(lambda: lab.output(job, "1"))
    return job


def forward(lab, job, port):
    command = lab.jm_spawn("forward", job, 1, f"0:{port}")
    host, local = until(lambda: command.out).split(":")
    return command, (host, int(local))


def test_an_http_server_answers_many_at_once_until_its_task_ends(lab, worker):
    data, port = random.Random(3).randbytes(5 << 20), lab.port()
    (lab.work / "data").write_bytes(data)
    job = serve(lab, "-m", "http.server", "--bind", "127.0.0.1", port)
    command, (host, local) = forward(lab, job, port)

    def get(_):
        with DIRECT.open(f"http://{host}:{local}/data", timeout=PATIENCE) as reply:
            return reply.read() == data

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(get, range(8)))
    lab.jm("cancel", job)
    assert "the task has ended" in command.finish().err


def test_one_direction_may_close_first(lab, worker):
    port = lab.port()
    job = serve(lab, "-c", COUNTER, port)
    command, address = forward(lab, job, port)
    with socket.create_connection(address, PATIENCE) as connection:
        connection.sendall(bytes(3_000_000))
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == b"3000000"
    command.signal(signal.SIGINT)
    command.finish()
    lab.jm("cancel", job)


def test_a_closed_port_is_named_and_its_connection_reset(lab, worker):
    latch, port = lab.latch(), lab.port()
    job = lab.submit(latch.wait)
    command, address = forward(lab, job, port)
    with pytest.raises(ConnectionResetError), socket.create_connection(address, PATIENCE) as one:
        one.recv(1)
    until(lambda: f"cannot reach port {port}" in command.err)

    assert "choose another" in lab.jm("forward", job, 1, f"{address[1]}:80", status=1).err
    assert "not a port" in lab.jm("forward", job, 1, "http", status=2).err
    latch.open()
    command.finish()

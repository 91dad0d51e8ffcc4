"""Machines for jobs that run together."""

from harness import until
from hosts import shared_worker


def machine(lab, network, name, slots):
    """A shared worker with a network, a host name and a /dev/shm of its own."""
    script = f'hostname {name} && mount -t tmpfs tmpfs /dev/shm && exec "$@"'
    prefix = *network.host().prefix, "unshare", "--uts", "--mount", "sh", "-c", script, "-"
    return shared_worker(lab, name=name, slots=slots, prefix=prefix)


def two_machines(lab, network, slots):
    network.manager()
    return [machine(lab, network, name, slots) for name in ("ash", "elm")]


def restarts_whole(lab, job, victim, gate, expected):
    """The job's tasks print `expected` between them, and then talk until the file `gate` exists."""
    until(lambda: lab.output(job) == expected, "the first start's output")
    victim.kill()
    victim.start()
    gate.touch()
    lab.wait(job)
    assert lab.output(job) == expected
    assert {task["attempts"] for task in lab.tasks(job)} == {2}

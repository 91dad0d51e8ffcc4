"""Keeping a PC awake, and waking it."""

import signal
import sys

import pytest
from harness import lines, needs_root, until
from logind import Logind

# A network card that is asleep.
CARD = """import socket
card = socket.socket(type=socket.SOCK_DGRAM)
card.bind(("", 9))
print("listening", flush=True)
while True:
    print(card.recv(200).hex(), flush=True)
"""


@pytest.fixture
def make_logind(lab):
    made = []
    yield lambda *address: made.append(Logind(lab, *address)) or made[-1]
    for logind in made:
        logind.close()


def test_a_pc_stays_awake_only_while_it_has_tasks(lab, manager, make_logind):
    logind, latch = make_logind(), lab.latch()
    lab.worker(env=logind.env)
    until(lambda: logind.locks() == ["sleep delay"])
    lab.submit(latch.wait)
    until(lambda: logind.locks() == ["sleep block", "sleep delay"])
    latch.open()
    until(lambda: logind.locks() == ["sleep delay"])


def test_the_locks_are_taken_again_after_the_bus_restarts(lab, manager, make_logind):
    first = Logind(lab)
    worker = lab.worker(env=first.env)
    until(first.locks)
    worker.command.signal(signal.SIGSTOP)
    first.close()
    second = make_logind(first.env["DBUS_SYSTEM_BUS_ADDRESS"])
    worker.command.signal(signal.SIGCONT)
    until(lambda: second.locks() == ["sleep delay"])
    second.announce(True)
    until(lambda: not second.locks())


def test_a_refused_lock_is_logged_once_and_not_asked_for_at_every_look(lab, manager, make_logind):
    logind, latch = make_logind(), lab.latch()
    logind.refuses = ["block"]
    worker = lab.worker(env=logind.env)
    lab.submit(latch.wait)
    until(lambda: "block" in logind.asked)

    def wakes_without_asking():
        logind.announce(True)
        until(lambda: not logind.locks())
        before = len(logind.asked)
        logind.announce(False)
        until(logind.locks)
        return "block" not in logind.asked[before:]

    until(wakes_without_asking)
    assert worker.log.count("does not let it block sleep: Permission denied") == 1
    latch.open()


def suspend(worker, logind):
    until(logind.locks)
    logind.announce(True)
    until(lambda: not logind.locks())
    worker.command.signal(signal.SIGSTOP)


def magic_packet(lab, host):
    mac = lab.run(*host.prefix, "ip", "-brief", "link", "show", "eth0").out.split()[2]
    return "ff" * 6 + mac.replace(":", "") * 16


@needs_root
@pytest.mark.parametrize("network_of_pcs", ["the manager's", "another"])
def test_waiting_tasks_wake_the_pcs_that_suit_within_their_hours(
    lab, network, make_logind, network_of_pcs
):
    flags = "--wake-on-lan", "--worker-lease", "3s", "--on-event", f"cat >>{lab.work}/events"
    manager = network.manager(*flags, "--disk-low", "0")
    today, later = (lab.run("date", "-d", f"{n} days", "+%a").out.strip() for n in (0, 3))
    settings = {
        "wanted": ["--label=big", f"--hours={today} 00:00 - {later} 00:00"],
        "closed": ["--label=big", f"--hours={later} 01:00-02:00"],
        "small": [],
    }
    hosts = {name: network.host() for name in (*settings, "neighbour")}
    for number, host in enumerate(hosts.values() if network_of_pcs == "another" else (), 2):
        host.set_address(f"10.78.0.{number}")
        host.ip("route add 10.77.0.0/24 dev eth0")
        network.hosts[0].ip(f"route add {host.address} dev eth0")
    if network_of_pcs == "another":
        lab.worker("up", token=lab.invite("up", "--worker"), prefix=hosts["neighbour"].prefix)
    card = lab.spawn(sys.executable, "-c", CARD, prefix=hosts["wanted"].prefix)
    pcs = {}
    for name, own in settings.items():
        logind = make_logind()
        worker = lab.worker(name, *own, env=logind.env, prefix=hosts[name].prefix, wait=False)
        until(lambda name=name: name in lab.workers())
        suspend(worker, logind)
        pcs[name] = worker, logind
    until(lambda: manager.log.count("has gone to sleep") == 3 and card.out)
    assert {lab.workers()[name]["state"] for name in pcs} == {"asleep"}

    job = lab.submit("true", "--on", "big", tasks=10)
    until(lambda: len(card.out.split()) > 1)
    worker, logind = pcs["wanted"]
    worker.command.signal(signal.SIGCONT)
    logind.announce(False)
    lab.wait(job)
    assert set(card.out.split()) == {"listening", magic_packet(lab, hosts["wanted"])}
    assert manager.log.count("waking") == 1 and not lines(lab.work / "events")
    until(lambda: "sleep delay" in logind.locks())
    card.process.kill()
    card.finish(None)

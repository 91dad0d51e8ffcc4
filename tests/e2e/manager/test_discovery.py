"""Broadcasts stay inside network namespaces: every program here runs in one."""

import json
import sys
from pathlib import Path

import pytest
from harness import needs_root, until

pytestmark = needs_root
DATAGRAM = 384

# Sends questions of the given sizes, from one address to another, and prints the answers' sizes.
# A second socket asks properly and last, so its answer shows that the others have been handled.
ASK = """
import socket, sys
own, source, manager, *sizes = sys.argv[1:]
probe, last = (socket.socket(type=socket.SOCK_DGRAM) for _ in "ab")
probe.bind((source, 0)), last.bind((own, 0))
for size in sizes:
    probe.sendto(b"jm?1".ljust(int(size), b"\\0"), (manager, 27350))
last.sendto(b"jm?1".ljust(384, b"\\0"), (manager, 27350))
last.recv(9999)
probe.setblocking(False)
try:
    while True:
        print(len(probe.recv(9999)))
except BlockingIOError:
    pass
"""

# Answers every question with the given fingerprint, and a name that would clear a terminal.
ANSWER = """
import socket, struct, sys
port = socket.socket(type=socket.SOCK_DGRAM)
port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
port.bind(("", 27350))
answer = b"jm!1" + struct.pack("!HH", 27350, 1) + bytes.fromhex(sys.argv[1]) + b"\\x1b[2J"
print("ready", flush=True)
while True:
    port.sendto(answer.ljust(384, b"\\xff"), port.recvfrom(9999)[1])
"""


def open_manager(lab, host, name="lab", port=27350):
    lab.client_prefix = host.prefix
    return lab.manager("--name", name, address=f"0.0.0.0:{port}", prefix=host.prefix)


def discovered(lab, host, **options):
    found = lab.json("discover", prefix=host.prefix, **options)
    return [(manager["name"], manager["address"], manager["profile"]) for manager in found]


def joined(lab, host, *invite_flags):
    options = {"env": {"JM_HOME": lab.folder("ann"), "JM_PROFILE": ""}, "prefix": host.prefix}
    lab.jm("join", lab.invite("ann", *invite_flags), **options)
    return options


def saved_address(lab, user):
    return next(one["address"] for one in lab.json("profiles", **user) if one["default"])


def datagrams_sent(host):
    table = Path(f"/proc/{host.pid}/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in table if line.startswith("Udp:"))
    return int(counts[names.index("OutDatagrams")])


def test_managers_are_found_on_every_interface(lab, network):
    head, laptop, other = network.host(), network.host(), network.host()
    laptop.ip(
        f"link add eth1 up type veth peer name eth1 netns {other.pid}",
        "address add 10.78.0.1/24 dev eth1",
    )
    other.ip("address flush dev eth0", "address add 10.78.0.2/24 dev eth1", "link set eth1 up")
    open_manager(lab, other, "physics")
    open_manager(lab, head, "second", 27351)
    open_manager(lab, head, "biology")
    ann = joined(lab, laptop)
    assert discovered(lab, laptop, env=ann["env"]) == [
        ("biology", "10.77.0.1:27350", "biology"),
        ("physics", "10.78.0.2:27350", None),
        ("second", "10.77.0.1:27351", None),
    ]


def test_personal_and_loopback_managers_have_no_udp_port(lab, network):
    host = network.host()
    lab.client_prefix = host.prefix
    lab.jm("run", "--", "true")
    lab.manager(address="127.0.0.1:27350", prefix=host.prefix)
    lab.manager("--personal", address=f"{host.address}:27351", prefix=host.prefix)
    assert lab.run("ss", "-Huan", prefix=host.prefix).out == ""
    assert "no manager answered" in lab.jm("discover", "--wait", "200ms").err


def test_only_a_neighbours_full_question_is_answered(lab, network):
    head, asker = network.host(), network.host()
    open_manager(lab, head)
    asker.ip("address add 10.99.0.1/32 dev eth0")
    head.ip(f"route add default via {asker.address}")

    def answers(source, *sizes):
        argv = (sys.executable, "-c", ASK, asker.address, source, head.address, *sizes)
        return lab.run(*argv, prefix=asker.prefix).out.split()

    assert answers(asker.address, 4, DATAGRAM - 1) == []
    assert answers(asker.address, DATAGRAM, 1400) == [str(DATAGRAM)] * 2
    assert answers("10.99.0.1", DATAGRAM) == []


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "[::1]", "LocalHost", None, "10.77.0.1"])
def test_only_a_manager_elsewhere_is_sought(lab, network, host):
    manager = network.manager()
    manager.stop()
    laptop = network.host()
    profile = json.loads(manager.profile.read_text())
    manager.profile.write_text(json.dumps(profile | {"address": f"{host}:1" if host else "/none"}))
    lab.jm("jobs", prefix=laptop.prefix, status=3)
    assert (datagrams_sent(laptop) > 0) == (host == "10.77.0.1")


def test_workers_and_clients_follow_a_manager_that_moves(lab, network):
    head, pc, laptop = network.host(), network.host(), network.host()
    open_manager(lab, head)
    ann = joined(lab, laptop)
    worker = lab.worker(token=lab.invite("pcs", "--worker"), prefix=pc.prefix)
    long_output = ("run", "--", "head", "-c", "1000000", "/dev/zero")
    lab.jm(*long_output, **ann)

    head.set_address("10.77.0.200")
    assert len(lab.jm(*long_output, **ann).stdout) == 1000000
    assert saved_address(lab, ann) == "10.77.0.200:27350"
    assert "10.77.0.200:27350" in (worker.state / "shared.profile").read_text()


def test_the_name_in_a_token_need_not_resolve(lab, network):
    head, pc = network.host(), network.host()
    open_manager(lab, head)
    lab.worker(token=lab.invite("pcs", "--worker", "--address", "head.invalid"), prefix=pc.prefix)
    ann = joined(lab, pc, "--address", "head.invalid")
    assert lab.jm("run", "--", "echo", "found", **ann).out == "found\n"


def test_a_false_answer_gains_nothing(lab, network):
    head, laptop, other = network.host(), network.host(), network.host()
    manager = open_manager(lab, head)
    ann = joined(lab, laptop)
    fingerprint = lab.json("discover")[0]["fingerprint"]
    manager.stop()
    liar = lab.spawn(sys.executable, "-c", ANSWER, fingerprint, prefix=other.prefix)
    until(lambda: liar.out)
    lab.manager("--personal", address=f"{other.address}:27350", prefix=other.prefix)

    listing = lab.jm("discover", **ann).out
    assert other.address in listing and "\x1b" not in listing
    lab.jm("submit", "--", "true", status=3, **ann)
    assert lab.json("jobs") == []
    assert saved_address(lab, ann) == f"{head.address}:27350"

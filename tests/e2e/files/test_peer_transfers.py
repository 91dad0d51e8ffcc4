"""Real workers that fetch from each other, each behind a port of its own."""

import hashlib
import os
import random
import re
from types import SimpleNamespace

import pytest
import zmq
from harness import until
from network import Network
from wire import Peer, pb
from zmq.utils import z85

SIZE = 6 << 20


def cluster(lab, *names):
    network = Network(lab)
    network.manager("--worker-lease", "1h")
    hosts = {name: network.host() for name in names}
    workers = {name: lab.worker(name, slots=1, prefix=hosts[name].prefix) for name in names}
    data = random.Random(1).randbytes(SIZE)
    (lab.work / "data").write_bytes(data)
    answer = f"{hashlib.sha256(data).hexdigest()}  -\n"
    return SimpleNamespace(head=network.hosts[0], hosts=hosts, workers=workers, answer=answer)


def read_on(lab, name):
    return lab.submit("sha256sum <data", "--attach", "data", "--on", name)


def output_of(lab, job):
    lab.wait(job)
    return lab.output(job)


def cached_copy(worker):
    (copy,) = (path for path in (worker.state / "cache").iterdir() if path.stat().st_size == SIZE)
    return copy


def test_pieces_are_passed_on_before_anyone_has_the_whole_file(lab):
    site = cluster(lab, "a", "b", "c")
    site.head.limit(1)  # at which the file would take most of a minute
    jobs = [read_on(lab, name) for name in site.hosts]
    until(lambda: max(host.carried()["up"] for host in site.hosts.values()) > 256 << 10, "a piece")
    assert site.head.carried()["up"] < SIZE
    site.head.limit(1000)
    assert [output_of(lab, job) for job in jobs] == [site.answer] * 3


def test_a_file_that_a_worker_has_is_not_sent_by_the_manager_again(lab):
    site = cluster(lab, "first", "second")
    assert output_of(lab, read_on(lab, "first")) == site.answer
    assert output_of(lab, read_on(lab, "second")) == site.answer
    assert site.head.carried()["up"] < SIZE * 1.5
    assert site.hosts["first"].carried()["up"] > SIZE / 2


def test_why_shows_how_far_the_files_have_come(lab):
    site = cluster(lab, "far")
    site.hosts["far"].limit(1)
    job = read_on(lab, "far")
    words = r"files are on their way to far: [1-9][\d.]* [KM]iB of 6 MiB"
    until(lambda: re.search(words, lab.jm("why", job).out), "jm why to show the transfer")
    site.hosts["far"].limit(1000)
    assert output_of(lab, job) == site.answer


def test_text_crosses_slow_links_between_workers_compressed(lab):
    site = cluster(lab, "first", "second")
    (lab.work / "data").write_text("".join(f"{n:063}\n" for n in range(4 * SIZE // 64)))
    answer = output_of(lab, read_on(lab, "first"))
    site.hosts["second"].limit(50)
    assert output_of(lab, read_on(lab, "second")) == answer
    assert 0 < site.hosts["second"].carried()["down"] < 2 * SIZE


@pytest.mark.parametrize("mishap", ["killed", "cut off"])
def test_a_source_that_goes_part_way_costs_only_time(lab, mishap):
    site = cluster(lab, "first", "second")
    source = site.hosts["first"]
    assert output_of(lab, read_on(lab, "first")) == site.answer
    source.limit(2)
    before = source.carried()["up"]
    job = read_on(lab, "second")
    until(lambda: source.carried()["up"] > before + (600 << 10), "some pieces")
    site.workers["first"].kill() if mishap == "killed" else source.cut()
    assert output_of(lab, job) == site.answer
    assert [task["attempts"] for task in lab.tasks(job)] == [1]
    source.mend()


@pytest.mark.parametrize("harm", ["changed", "cut short", "removed"])
def test_a_source_whose_copy_is_harmed_costs_only_time(lab, harm):
    site = cluster(lab, "first", "second")
    assert output_of(lab, read_on(lab, "first")) == site.answer
    copy = cached_copy(site.workers["first"])
    if harm == "changed":
        with copy.open("r+b") as file:
            file.seek(SIZE // 4)
            file.write(b"harm")
    elif harm == "cut short":
        os.truncate(copy, SIZE * 3 // 4 + 5)
    else:
        copy.unlink()
    job = read_on(lab, "second")
    assert output_of(lab, job) == site.answer
    assert [task["attempts"] for task in lab.tasks(job)] == [1]


def peer_of_a_worker(lab):
    """A connection to a worker that has two files, with the manager's word for one of them."""
    manager = lab.manager("--worker-lease", "1h")
    worker = lab.worker("first")
    (lab.work / "data").write_bytes(os.urandom(SIZE))
    mine = lab.submit("sha256sum <data", "--attach", "data", "--on", "first")
    lab.wait(mine)
    (lab.work / "other").write_bytes(os.urandom(SIZE // 2))
    lab.wait(lab.submit("sha256sum <other", "--attach", "other", "--on", "first"))
    blobs = {
        path.stat().st_size: bytes.fromhex(path.name) for path in manager.state.glob("blobs/*/*")
    }

    public, secret = (z85.decode(key) for key in zmq.curve_keypair())
    control = Peer(lab, manager.profile).enrol_worker()
    node = {"kind": "worker", "name": "second", "host": "second", "slots": 1}
    hello = {"node": node, "incarnation": 1, "peer_key": public}
    control.send(request=0, session=1, sequence=1, hello=hello)
    job = lab.submit("true", "--attach", "data", "--on", "second")

    def hear(kind):
        while not (message := pb.Message.FromString(control.socket.recv())).HasField(kind):
            pass
        return getattr(message, kind)

    hear("assign")
    wanted = {"job": job, "digest": blobs[SIZE]}

    def locate():
        control.send(request=0, session=1, locate={"file": wanted, "size": SIZE})

    locate()
    source = hear("sources").stripes[0]

    def connect(**keys):
        return Peer(
            lab, manager.profile, address=source.address, manager_key=source.key.hex(), **keys
        )

    def admitted():
        peer = connect(public_key=public.hex(), secret_key=secret.hex())
        peer.send(get={"file": wanted, "length": 1 << 18})
        return peer.socket.poll(2000) and peer

    named = until(admitted, "the manager's word to reach the source")
    other = {"job": job, "digest": blobs[SIZE // 2]}
    return SimpleNamespace(
        worker=worker, peer=named, wanted=wanted, other=other, connect=connect, locate=locate
    )


def test_a_copy_that_was_fetched_again_is_served_with_its_own_leaves(lab):
    site = peer_of_a_worker(lab)

    def leaves():
        site.locate()  # the manager's word lapses unless it is renewed
        return site.peer.ask(
            get={"file": site.wanted, "leaves": True, "length": 1 << 18}
        ).chunk.data

    with cached_copy(site.worker).open("r+b") as file:
        file.write(b"harm")
    harmed = until(leaves)
    for _ in range(2):  # a slot keeps two scratch folders
        lab.wait(lab.submit("true", "--scratch", "--on", "first"))
    lab.wait(read_on(lab, "first"))
    assert cached_copy(site.worker).read_bytes() == (lab.work / "data").read_bytes()
    mended = until(leaves)
    assert len(mended) == len(harmed) and mended != harmed


def test_a_worker_admits_no_key_that_the_manager_has_not_named(lab):
    site = peer_of_a_worker(lab)
    piece = site.peer.ask(get={"file": site.wanted, "length": 1 << 18}).chunk.data
    assert piece == (lab.work / "data").read_bytes()[: 1 << 18]
    named, unnamed = site.peer, {"file": site.other, "length": 1 << 18}
    assert named.ask(get=unnamed).refusal.cause == pb.Refusal.FORBIDDEN

    def is_called_back():
        """Otherwise it would wait a second for the manager's word, and then be forbidden."""
        named.send(request=77, get=unnamed)
        named.send(request=78, get={"withdrawn": [77]})
        while (reply := pb.Message.FromString(named.socket.recv())).request != 77:
            pass
        return reply.refusal.cause == pb.Refusal.FAILED

    until(is_called_back)
    site.connect().until_event(zmq.EVENT_HANDSHAKE_FAILED_AUTH)  # the admin's own key

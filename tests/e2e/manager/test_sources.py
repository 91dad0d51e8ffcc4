"""Who is told to fetch what from whom, and what `jm doctor` says about it."""

import itertools
import os

from harness import until
from network import Network
from wire import Peer, pb

SIZE = 64 << 20
BLOB = b"b" * 32


class Fetcher:
    """A worker that keeps the task it gets, and only talks about files."""

    def __init__(self, lab, name, port, profile, flags):
        self.key = os.urandom(32)
        self.peer = Peer(lab, profile).enrol_worker()
        self.sequence = itertools.count(1)
        node = {"kind": "worker", "name": name, "host": name, "slots": 1}
        self.say(hello={"node": node, "incarnation": 1, "peer_key": self.key, "peer_port": port})
        self.hear("welcome")
        self.job = lab.submit("true", "--on", name, *flags, profile=profile)
        self.hear("assign")

    def say(self, **body):
        self.peer.send(request=0, session=1, sequence=next(self.sequence), **body)

    def hear(self, kind):
        while not (message := pb.Message.FromString(self.peer.socket.recv())).HasField(kind):
            if message.HasField("pulse"):
                self.say(report={})
        return getattr(message, kind)

    def locate(self, file=None, **fields):
        file = file or {"job": self.job, "digest": BLOB}
        self.peer.send(request=0, session=1, locate={"file": file, "size": SIZE} | fields)

    def sources(self, file=None, **fields):
        self.locate(file, **fields)
        return self.hear("sources")

    def addresses(self, **fields):
        return [source.address for source in self.sources(**fields).stripes]

    def have(self, **fields):
        self.locate(state=pb.Locate.WHOLE, **fields)
        self.say(report={})
        self.hear("ack")
        return self


def fetcher(lab, manager, name, *flags, port=4000, profile=None):
    return Fetcher(lab, name, port, profile or manager.profile, flags)


def test_a_whole_copy_is_named_and_its_worker_is_told_whom_to_serve(lab):
    manager = lab.manager("--worker-lease", "1h")
    first = fetcher(lab, manager, "first", port=4001).have()
    second = fetcher(lab, manager, "second")
    stripes = second.sources().stripes
    assert [(one.address, one.key) for one in stripes] == [("127.0.0.1:4001", first.key)] * 2
    serve = first.hear("serve")
    assert (serve.key, serve.file.job, serve.file.digest) == (second.key, second.job, BLOB)
    failure = {"worker": stripes[0].worker, "cause": pb.SourceFailure.LACKS}
    assert second.addresses(failures=[failure]) == ["", ""]


def test_only_a_worker_with_an_entitled_task_gets_sources(lab):
    manager = lab.manager("--worker-lease", "1h")
    first = fetcher(lab, manager, "first").have()
    other = fetcher(lab, manager, "other")
    stream = {"job": first.job, "task": 1, "attempt": 1, "stream": pb.VALUE}
    for file in stream, {"job": first.job, "digest": BLOB}:
        answer = other.sources(file)
        assert "not yours" in answer.refusal and not answer.stripes
    assert "no longer exists" in other.sources({"job": 99, "digest": BLOB}).refusal


def test_results_are_open_to_the_workers_of_dependants_and_of_the_group(lab):
    manager = lab.manager("--worker-lease", "1h")
    parent = lab.submit("true", "--group", "g", "--on", "nowhere")
    lab.jm("cancel", parent)
    stream = {"job": parent, "task": 1, "attempt": 1, "stream": pb.VALUE}
    first = fetcher(lab, manager, "dependant", "--after-end", parent).have(file=stream)
    member = fetcher(lab, manager, "member", "--group", "g")
    assert [source.key for source in member.sources(stream).stripes] == [first.key] * 2
    assert member.sources({"job": parent, "digest": BLOB}).refusal


def test_a_dependant_that_takes_over_an_older_id_closes_no_result_to_the_others(lab):
    manager = lab.manager("--worker-lease", "1h")
    parent = lab.submit("true", "--on", "nowhere")
    lab.jm("cancel", parent)
    client = Peer(lab, manager.profile)
    submit = {"spec": {"argv": ["true"]}, "options": {"name": "late"}, "hold": True}
    older = client.ask(submit=submit | {"key": b"a" * 16, "open": True}).job.id
    dependant = fetcher(lab, manager, "dependant", "--after-end", parent)
    submit["options"]["after_end"] = [parent]
    assert client.ask(submit=submit | {"key": b"b" * 16, "replaces": older}).job.id == older
    stream = {"job": parent, "task": 1, "attempt": 1, "stream": pb.VALUE}
    assert not dependant.sources(stream).refusal


def test_a_blob_is_not_shared_between_owners(lab):
    manager = lab.manager("--worker-lease", "1h")
    fetcher(lab, manager, "first").have()
    (ann,) = lab.user("ann")["env"]["JM_HOME"].rglob("*.profile")
    assert fetcher(lab, manager, "anns", profile=ann).addresses() == ["", ""]


def test_small_files_and_those_of_a_worker_that_serves_none_come_from_the_manager(lab):
    manager = lab.manager("--worker-lease", "1h")
    fetcher(lab, manager, "closed", port=0).have()
    first, second = fetcher(lab, manager, "first"), fetcher(lab, manager, "second")
    assert second.addresses() == ["", ""]
    small = {"digest": b"s" * 32}
    first.have(file=small | {"job": first.job}, size=100)
    third = fetcher(lab, manager, "third")
    assert third.addresses(file=small | {"job": third.job}, size=0) == ["", ""]
    assert "closed serves no other worker" in lab.jm("doctor").out


def test_the_admin_turns_direct_transfers_off(lab):
    manager = lab.manager("--no-direct-transfers", "--worker-lease", "1h")
    fetcher(lab, manager, "first").have()
    assert fetcher(lab, manager, "second").addresses() == ["", ""]
    assert "direct_transfers is off" in lab.jm("doctor").out


def attach_on(lab, worker):
    out = lab.jm("run", "--on", worker, "--attach", "data", "--", "wc", "-c", "data").out
    assert str(1 << 20) in out


def test_workers_that_cannot_reach_each_other_use_the_manager_and_doctor_names_them(lab):
    network = Network(lab)
    network.manager()
    near, far = network.host(), network.host()
    far.ip(f"route add unreachable {near.address}")
    lab.worker("near", prefix=near.prefix)
    lab.worker("far", prefix=far.prefix)
    assert "none has failed to" in lab.jm("doctor").out
    (lab.work / "data").write_bytes(os.urandom(1 << 20))
    attach_on(lab, "near")
    attach_on(lab, "far")
    until(lambda: "far could not reach near" in lab.jm("doctor").out, "the doctor's warning")


def pass_result(lab, maker, taker):
    gate = lab.latch()
    script = f"{gate.wait}; head -c 3000000 /dev/urandom >made"
    first = lab.submit(f"{script}; sha256sum <made", "--scratch", "--on", maker)
    second = lab.submit("sha256sum <made", "--scratch", "--on", taker, "--after", first)
    gate.open()
    lab.wait(second)
    assert lab.output(second) == lab.output(first) != ""


def test_a_held_result_that_is_out_of_reach_comes_through_the_manager(lab):
    network = Network(lab)
    network.manager()
    near, far = network.host(), network.host()
    far.ip(f"route add unreachable {near.address}")
    lab.worker("near", prefix=near.prefix)
    lab.worker("far", prefix=far.prefix)
    pass_result(lab, "near", "far")
    assert "far could not reach near" in lab.jm("doctor").out


def test_a_worker_on_loopback_is_not_offered_to_other_hosts(lab):
    network = Network(lab)
    head = network.host()
    lab.client_prefix = head.prefix
    lab.manager(address="0.0.0.0:27350", prefix=head.prefix)
    lab.worker("local", prefix=head.prefix)
    token = lab.invite("pool", "--worker", "--address", f"{head.address}:27350")
    lab.worker("remote", token=token, prefix=network.host().prefix)
    pass_result(lab, "local", "remote")
    out = lab.jm("doctor").out
    assert "local joined over loopback" in out and "could not reach" not in out

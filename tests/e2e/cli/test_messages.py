"""A malformed or oversized message harms only its sender, and limits are refused at once."""

import contextlib
import json
import os
import random
import socket

import pytest
import zmq
from harness import lines, memory_mib, numbered, sanitized
from wire import Peer, pb

MIB = 1 << 20


@pytest.fixture
def bystander(lab, manager, worker):
    """A job that runs through the whole test, and must not notice."""
    latch = lab.latch()
    script = f"echo >>started; {latch.wait}; echo $JM_TASK"
    run = lab.jm_spawn("run", "--in-place", "--array", "1-4", "--", "sh", "-c", script)
    lab.until_lines("started", 2)
    yield
    latch.open()
    assert run.finish().out == numbered(4)
    assert len(lines(lab.work / "started")) == 4
    assert manager.running


def is_refused(reply, cause=pb.Refusal.INVALID):
    return reply.WhichOneof("body") == "refusal" and reply.refusal.cause == cause


def submission(**fields):
    usual = {"key": os.urandom(16), "spec": {"argv": ["true"]}, "options": {"name": "true"}}
    return pb.Submit(**usual | fields)


def test_bytes_that_are_not_zeromq(manager, bystander):
    host, port = manager.address.split(":")
    greeting = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"CURVE".ljust(52, b"\0")
    huge_frame = b"\x06" + (1 << 40).to_bytes(8, "big")
    for data in b"", b"GET / HTTP/1.0\r\n\r\n", greeting + huge_frame, greeting + b"\x04\x02no":
        with socket.create_connection((host, int(port))) as client, contextlib.suppress(OSError):
            client.sendall(data)


def test_random_cut_and_many_part_messages(lab, manager, bystander):
    chance = random.Random(1)
    peer = Peer(lab, manager.profile)
    whole = pb.Message(version=2, request=1, submit=submission(hold=True)).SerializeToString()
    for size in range(len(whole)):
        peer.socket.send(whole[:size])
        peer.socket.send(chance.randbytes(size * 7))
    peer.socket.send_multipart([b"", whole, b"more"])
    assert Peer(lab, manager.profile).ask(list_jobs={}).jobs.jobs


def test_every_kind_of_message_with_nothing_in_it(lab, manager, bystander):
    for field in pb.Message.DESCRIPTOR.oneofs_by_name["body"].fields:
        peer = Peer(lab, manager.profile)
        peer.send(**{field.name: {}})
        assert len(peer.ask(list_jobs={}).jobs.jobs) == 1, field.name


def test_an_oversized_message_ends_its_connection(lab, manager, bystander):
    peer = Peer(lab, manager.profile)
    before = memory_mib(manager.pid, "VmHWM")
    peer.socket.send(bytes(64 * MIB))
    peer.until_event(zmq.EVENT_DISCONNECTED)
    assert sanitized() or memory_mib(manager.pid, "VmHWM") - before < 16


def test_a_client_that_never_reads_its_replies(lab, manager, bystander):
    peer = Peer(lab, manager.profile)
    peer.socket.rcvhwm = 1
    for _ in range(20_000):
        peer.send(list_workers={"details": True})
    assert len(lab.json("jobs")) == 1


def test_submissions_that_make_no_sense(lab, manager):
    def counting(*counts):
        axes = [
            {"name": f"a{i}", "numbers": [{"step": 1, "count": n}]} for i, n in enumerate(counts)
        ]
        return pb.JobSpec(argv=["true"], axes=axes)

    listed = pb.JobSpec(argv=["true"], columns=[""])
    peer = Peer(lab, manager.profile)
    for wrong in (
        submission(key=b"short"),
        submission(spec=None),
        submission(options=None),
        submission(spec=pb.JobSpec()),
        submission(spec=counting(2_000_000_000)),
        submission(spec=counting(1 << 16, 1 << 16, 1 << 16, 1 << 16)),
        submission(spec=pb.JobSpec(argv=["x" * 100_000] * 50)),
        submission(spec=listed, items={"sizes": [5, 5], "data": b"short"}),
        submission(spec=listed, items={"sizes": [0xFFFFFFFF, 2], "data": b"x"}),
        submission(options={"name": "n" * 5000}),
    ):
        assert is_refused(peer.ask(submit=wrong)), str(wrong)[:300]
    assert lab.json("jobs") == []
    assert peer.ask(submit=submission(spec=counting(3, 4))).job.total == 12


def test_a_repeated_submission_makes_one_job(lab, manager):
    submit = submission()
    first = Peer(lab, manager.profile).ask(submit=submit).job.id
    manager.kill()
    manager.start()
    assert Peer(lab, manager.profile).ask(submit=submit).job.id == first
    assert [job["id"] for job in lab.json("jobs")] == [first]


def test_another_protocol_version_is_told_both(lab, manager):
    reply = Peer(lab, manager.profile).ask(version=999, list_jobs={})
    assert is_refused(reply, pb.Refusal.VERSION)
    assert "999" in reply.refusal.text and "version 2" in reply.refusal.text


def test_a_workers_key_cannot_submit_or_read(lab, manager):
    job = lab.submit("true")
    peer = Peer(lab, manager.profile).enrol_worker()
    for request in {"submit": submission()}, {"describe": {"job": job, "spec": True}}:
        assert is_refused(peer.ask(**request), pb.Refusal.FORBIDDEN)
    assert len(lab.json("jobs")) == 1


@pytest.mark.parametrize(
    ("field", "words"), [("secret_key", "your key"), ("manager_key", "key")], ids=["ours", "its"]
)
def test_a_wrong_key_is_named(lab, manager, field, words):
    profile = lab.root / "wrong.profile"
    profile.touch(0o600)
    profile.write_text(json.dumps(json.loads(manager.profile.read_text()) | {field: "17" * 32}))
    assert words in lab.jm("submit", "--", "true", profile=profile, status=3).err
    assert lab.json("jobs") == []


@pytest.mark.parametrize(
    ("flags", "items"),
    [
        (["--array", "1-5000000000"], ""),
        (["--grid", "a=1-100000", "--grid", "b=1-100000"], ""),
        (["--each-line", "-"], "fine\n" + "x" * 2 * MIB),
        (["--retries", "1000000"], ""),
        (["--name", "n" * 1000], ""),
    ],
    ids=["array", "grid", "item", "retries", "name"],
)
def test_past_a_limit_nothing_is_submitted(lab, manager, flags, items):
    assert lab.jm("submit", *flags, "--", "echo", input=items, status=2).err
    assert lab.json("jobs") == []


def test_the_longest_argument_arrives(lab, worker):
    argument = "x" * (128 * 1024 - 1)
    assert lab.jm("run", "--", "printf", "%s", argument).out == argument


def test_a_list_larger_than_a_message_arrives_whole(lab, worker):
    items = [f"{number:08}" + "x" * 60_000 for number in range(400)]
    run = lab.jm("run", "--each-line", "-", "--", "printf", "%.8s\\n", "{}", input="\n".join(items))
    assert run.out.split() == [item[:8] for item in items]

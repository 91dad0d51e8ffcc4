"""Messages, and what else a task can do with its own credential."""

import hashlib
import json
import random
import struct

from harness import lines, manual_blocks, until
from python import needs_python, script
from wire import Peer


def test_a_client_and_tasks_exchange_messages(lab, worker):
    job = lab.submit('jm send "$JM_TASK got $(jm receive --count 2 | xargs)"', "--hold", tasks=1)
    lab.jm("send", job, "--task", 1, "first")
    lab.jm("send", job, "-", input="second")
    assert lab.jm("receive", job).out == "second\n"
    assert lab.jm("receive", job, "--timeout", 0, status=4).out == ""
    lab.jm("release", job)
    assert lab.jm("receive", job, "--follow").out == "1 got first second\n"
    assert "has ended" in lab.jm("receive", job, status=1).err


def test_messages_outlast_the_manager_in_order_and_exactly(lab, manager):
    job = lab.submit("true")
    every_byte = bytes(range(256)) * 4096
    for message in (b"1", every_byte, b"3"):
        lab.jm("send", job, "-", input=message)
    assert lab.jm("receive", job).out == "1\n"
    manager.kill()
    manager.start()
    assert lab.jm("receive", job, "--count", 2, "--raw").stdout == every_byte + b"3"


def test_only_a_task_has_a_job_of_its_own(lab, manager):
    assert "name a job" in lab.jm("send", "hello", status=2).err


def test_a_long_message_arrives_whole(lab, manager):
    job, data = lab.submit("true"), random.Random(1).randbytes(9_000_000)
    for message in (data, data[: 2**20 + 1], b""):
        lab.jm("send", job, "-", input=message)
    for message in (data, data[: 2**20 + 1], b""):
        assert lab.jm("receive", job, "--raw").stdout == message


def test_long_messages_that_alternate_or_break_off_are_not_mixed(lab, manager):
    def piece(message, index, count, text):
        return {"more": True, "data": struct.pack("<QII", message, index, count) + text}

    notes = [piece(1, 0, 2, b"a1 "), piece(2, 0, 3, b"b1 "), piece(3, 0, 2, b"dead")]
    notes += [{"data": b"short"}, piece(2, 1, 3, b"b2 "), piece(1, 1, 2, b"a2")]
    notes += [piece(2, 2, 3, b"b3"), {"data": b"end"}]
    for counts in [4], [1, 1, 1, 1]:
        job = lab.submit("true")
        send = {"job": job, "sender": job, "sequence": 1, "notes": notes}
        assert Peer(lab, manager.profile).ask(send=send).HasField("done")
        got = "".join(lab.jm("receive", job, "--count", count).out for count in counts)
        assert got == "short\na1 a2\nb1 b2 b3\nend\n"
        lab.jm("receive", job, "--timeout", 0, status=4)


def test_a_peek_leaves_the_message_and_json_names_its_sender(lab, worker):
    job = lab.submit("jm send --tag 7 $JM_TASK", tasks=1)
    sent = {"from_job": job, "from_task": 1, "to_task": 0, "tag": 7, "text": "1"}
    assert lab.json("receive", job, "--peek") == sent
    assert lab.jm("receive", job).out == "1\n"


def test_each_senders_order_holds_through_crashes_of_the_manager(lab, manager, worker):
    job = lab.submit("for n in $(seq 40); do jm send $n && echo >>sent; done", tasks=2)
    listener = lab.jm_spawn("receive", job, "--follow", "--json")
    for count in 10, 40:
        lab.until_lines("sent", count)
        manager.kill()
        manager.start()
    got = [json.loads(line) for line in listener.finish().out.splitlines()]
    for task in 1, 2:
        assert [int(m["text"]) for m in got if m["from_task"] == task] == list(range(1, 41))


def test_a_message_to_a_group_reaches_its_jobs_and_no_others(lab, worker):
    members = [lab.submit("jm receive", "--group", "g", "--hold") for _ in range(2)]
    other = lab.submit("jm receive --timeout 0", "--group", "h", "--hold")
    lab.wait(lab.submit("jm send --group g hello", "--group", "g"))
    lab.jm("release", *members, other)
    lab.jm("wait", *members)
    assert [lab.output(job) for job in members] == ["hello\n"] * 2
    lab.wait(other, status=1)
    assert lab.tasks(other)[0]["exit_code"] == 4


def test_a_credential_reaches_only_its_own_job_and_ends_with_its_attempt(lab, worker):
    stranger, latch = lab.submit("echo secret"), lab.latch()
    lab.wait(stranger)
    job = lab.submit(f"echo $JM_CREDENTIAL >>credential; {latch.wait}; false")
    task = {"env": {"JM_CREDENTIAL": lab.until_lines("credential", 1)[0], "JM_PROFILE": ""}}
    lab.jm("send", "mine", **task)
    until(lambda: lab.status(job, **task)["tasks"]["running"] == 1)
    for command in ("output", stranger), ("send", stranger, "x"), ("cancel", job), ("users",):
        assert lab.jm(*command, status=3, **task).out == ""
    assert "name a profile" in lab.jm("submit", "--", "true", status=2, **task).err
    latch.open()
    lab.wait(job, status=1)
    for command in ("send", "late"), ("receive", "--timeout", 0), ("status", job):
        lab.jm(*command, status=3, **task)
    assert lab.jm("receive", job, "--follow").out == "mine\n"


def test_an_earlier_attempts_credential_is_refused_while_a_later_one_runs(lab, worker):
    latch = lab.latch()
    lab.submit(f"echo $JM_CREDENTIAL >>seen; [ $JM_ATTEMPT = 2 ] && {latch.wait}", "--retries", 1)
    first, second = lab.until_lines("seen", 2)
    lab.jm("send", "x", env={"JM_CREDENTIAL": first}, status=3)
    lab.jm("send", "x", env={"JM_CREDENTIAL": second})


def test_tasks_add_tasks_once_however_often_they_run(lab, worker):
    walk = (
        "echo $JM_ITEM; [ ${#JM_ITEM} = 3 ] || jm add ${JM_ITEM}0 ${JM_ITEM}1; [ $JM_ATTEMPT = 2 ]"
    )
    done = lab.jm("run", "--in-place", "--retries", 1, "--", "sh", "-c", walk, ":::", "r")
    assert sorted(done.out.split()) == ["r", "r0", "r00", "r01", "r1", "r10", "r11"]


def test_a_task_adds_rows_lines_and_the_same_item_twice(lab, worker):
    (lab.work / "t.csv").write_text("a,b\n1,x\n")
    grow = "echo {a}{b}; [ {a} = 2 ] || jm add b='y z' a=2"
    assert lab.jm("run", "--in-place", "--table", "t.csv", "--shell", grow).out == "1x\n2y z\n"
    grow = (
        "echo {}; [ {} != top ] || { jm add p; jm add p; printf 'q\\r\\n' | jm add --each-line -; }"
    )
    assert lab.jm("run", "--in-place", "--shell", grow, ":::", "top").out == "top\np\np\nq\n"


def test_what_cannot_take_tasks_says_why(lab, worker):
    refused = lab.jm("run", "--in-place", "--array", "1-1", "--", "jm", "add", "x", status=1)
    assert "takes no items" in refused.err
    assert "--job" in lab.jm("add", "x", status=2).err
    lab.jm("run", "--", "true", "{}", ":::", "a")
    lab.jm("add", "--job", "last", "x", status=2)


def test_the_manuals_search_stops_once_one_task_has_the_answer(lab, worker):
    (lab.work / "try").write_text(f'#!/bin/sh\necho $1 >>{lab.work}/tried\n[ "$1/$2" = 2/3 ]\n')
    (lab.work / "try").chmod(0o755)
    [example] = manual_blocks("messages.md", "A search that stops early", "sh")
    assert lab.run("sh", "-ec", example).out.splitlines()[-1] == "found in 2/3"
    assert lab.wait("search")["tasks"]["succeeded"] == 100
    assert set(lines(lab.work / "tried")) <= {"1", "2"}


@needs_python
def test_the_manuals_search_in_python(lab, worker):
    [example] = manual_blocks("messages.md", "A search that stops early", "python")
    found, hashed = map(int, script(lab, example).out.split())
    assert hashlib.sha256(b"%d" % found).hexdigest().startswith("0000")
    assert hashed < 10**7


@needs_python
def test_python_exchanges_values_and_text(lab, worker):
    script(
        lab,
        """
        import subprocess
        def ring():
            me = jm.current_task()
            jm.send({"rank": me.rank, "big": bytes(3 << 20)}, task=me.number % me.size + 1, tag=5)
            assert jm.probe(None).tag == 5
            got = jm.receive()
            assert len(got.value["big"]) == 3 << 20 and jm.receive(0) is None
            return got.value["rank"], got.task
        cluster = jm.connect()
        job = cluster.create_job(together=2)
        job.add(ring)
        assert job.submit().results() == [(1, 2), (0, 1)]

        job = cluster.create_job(group="g")
        job.add(lambda: jm.send([jm.receive().value for _ in range(3)]))
        job.submit()
        subprocess.run(["jm", "send", str(job.id), "--task", "1", "d\\xe9j\\xe0"], check=True)
        job.send(b"bytes", task=1)
        cluster.send("all", group="g")
        assert job.probe(None).value == job.receive().value == "all"
        assert job.receive().value == ["d\\xe9j\\xe0", b"bytes", "all"]
        assert job.receive() is None
        """,
    )


@needs_python
def test_a_python_task_adds_tasks_but_not_to_an_executors_job(lab, worker):
    script(
        lab,
        """
        def halve(data):
            if len(data) > 1 << 20:
                jm.add_task(halve, data[: len(data) // 2])
            return len(data) >> 20
        job = jm.connect().create_job()
        job.add(halve, bytes(4 << 20))
        assert job.submit().results() == [4, 2, 1]
        with jm.Executor() as pool:
            assert "still being fed" in str(pool.submit(halve, bytes(2 << 20)).exception())
        """,
    )

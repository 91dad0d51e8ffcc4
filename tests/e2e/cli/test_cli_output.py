"""What jm prints: to files, pipes and terminals."""

import contextlib
import csv
import io
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import BIN, until


class Terminal:
    def __init__(self, lab):
        self.master, self.fd = os.openpty()
        os.set_blocking(self.master, False)
        lab.cleanups.callback(os.close, self.master)
        lab.cleanups.callback(os.close, self.fd)
        self.seen = b""

    def text(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.seen += os.read(self.master, 65536)
        return self.seen.decode()


def test_values_stay_text_in_tables_json_and_csv(lab):
    items = ["=1+1", "-2.5", 'a,"b"\nc', "\x1b[2J", "数据", " @x", b"\xff"]
    job = lab.jm("submit", "--name", "数据", "--", "true", "{}", ":::", *items).out.strip()
    lab.jm("wait", job)

    table = lab.jm("tasks", job).stdout.decode()
    assert len(table.splitlines()) == 1 + len(items)
    assert "\x1b" not in table
    assert "\\x1b[2J" in table

    tasks = lab.json("tasks", job)
    assert [task["values"]["item"] for task in tasks] == [*items[:-1], "\ufffd"]
    assert all(task["exit_code"] == 0 and task["started"] <= task["ended"] for task in tasks)

    rows = list(csv.DictReader(io.StringIO(lab.jm("tasks", job, "--csv").out)))
    assert [row["item"] for row in rows[:-1]] == ["'=1+1", *items[1:5], "' @x"]
    assert {row["state"] for row in rows} == {"succeeded"}


def test_a_parameter_never_hides_a_column_of_the_outcome(lab, manager):
    lab.jm("submit", "--grid", "state=ohio", "--", "echo", "{state}")
    (row,) = csv.DictReader(io.StringIO(lab.jm("tasks", "last", "--csv").out))
    assert (row["{state}"], row["state"], row["exit_code"]) == ("ohio", "waiting", "")
    assert lab.json("tasks", "last", "--state", "failed") == []


def test_failures_are_summed_up_explained_replayed_and_retried(lab):
    script = 'echo $JM_SEED; [ -e mended -o {} = 2 ] || { echo "no luck" >&2; exit 7; }'
    done = lab.jm("run", "--array", "1-3", "--shell", "--", script, status=1)
    assert "1 succeeded, 2 failed" in done.err
    cause = re.compile(r"2 tasks like task [13], which exited with status 7: no luck")
    for text in (done.err, lab.jm("status", "last").out, lab.jm("why", "last").out):
        assert cause.search(text)
    assert "| no luck" in lab.jm("why", "last", 3).out
    assert [task["task"] for task in lab.json("tasks", "last", "--state", "failed")] == [1, 3]
    assert lab.jm("output", "last", "--stderr").out == "no luck\n" * 2
    assert "no task 4" in lab.jm("output", "last", 4, status=2).err

    replayed = lab.jm("replay", "last", 3, status=1, cwd=lab.home)
    assert replayed.out.strip() == done.out.split()[2]
    assert "exited with status 7" in replayed.err
    printed = lab.jm("replay", "last", 3, "--print").out
    assert lab.run("sh", "-c", printed, status=7).out == replayed.out

    (lab.work / "mended").touch()
    assert "2 tasks" in lab.jm("retry", "last").err
    lab.jm("wait", "last")


def test_a_terminal_gets_live_output_and_a_bar_that_leaves_no_trace(lab):
    latch, terminal = lab.latch(), Terminal(lab)
    script = f"echo start {{}}; [ {{}} = 1 ] || {latch.wait}"
    run = lab.jm_spawn(
        "run", "--array", "1-2", "--shell", "--", script, stdout=terminal.fd, stderr=terminal.fd
    )
    until(lambda: "start 2" in terminal.text() and "1/2" in terminal.text())
    latch.open()
    run.finish()
    shown = [line.rsplit("\r\x1b[K", 1)[-1] for line in terminal.text().split("\r\n")]
    assert shown == ["start 1", "start 2", ""]


def test_a_file_gets_the_last_attempt_alone(lab):
    script = "echo attempt $JM_ATTEMPT; [ $JM_ATTEMPT = 2 ]"
    assert lab.jm("run", "--retries", 1, "--shell", "--", script).out == "attempt 2\n"


def test_ctrl_c_cancels(lab):
    run = lab.jm_spawn("run", "--shell", "--", f"echo > started; {lab.latch().wait}")
    lab.until_lines("started", 1)
    run.signal(signal.SIGINT)
    assert "is cancelled" in run.finish(1).err
    assert lab.status("last")["tasks"]["cancelled"] == 1


def test_ctrl_c_says_that_it_waits_for_a_manager_that_is_away(lab, manager, worker):
    run = lab.jm_spawn("run", "--in-place", "--shell", "--", f"echo > started; {lab.latch().wait}")
    lab.until_lines("started", 1)
    manager.kill()
    run.signal(signal.SIGINT)
    until(lambda: "Ctrl-C leaves job 1 running" in run.err)
    manager.start()
    assert "is cancelled" in run.finish(1).err


def test_ctrl_c_of_a_held_job_does_not_blame_the_manager(lab, manager):
    run = lab.jm_spawn("run", "--hold", "--", "true")
    until(lambda: lab.json("jobs"))
    run.signal(signal.SIGINT)
    assert "is cancelled" in run.finish(1).err
    assert "for the manager" not in run.err


def test_a_closed_pipe_cancels(lab):
    run = lab.jm_spawn("run", "--array", "1-1000000", "--", "echo", "{}", stdout=subprocess.PIPE)
    assert run.process.stdout.readline() == b"1\n"
    run.process.stdout.close()
    run.finish(1)
    assert lab.status("last")["state"] == "cancelled"


def test_a_full_disk_on_stdout_is_an_error_and_loses_nothing(lab):
    with open("/dev/full", "wb") as full:
        done = lab.jm("run", "--", "echo", "kept", stdout=full, status=1)
        assert "No space left" in done.err
        assert lab.jm("output", "last", "--follow").out == "kept\n"
        for argv in (["output", "last"], ["tasks", "last", "--csv"], ["jobs"], ["submit", "true"]):
            assert "No space left" in lab.jm(*argv, stdout=full, status=1).err


def test_wait_times_out_and_says_why_a_job_waits(lab, manager):
    done = lab.jm("submit", "--", "true")
    assert done.out.strip().isdigit()
    assert done.err.count("worker") >= 1
    assert "still queued" in lab.jm("wait", "last", "--timeout", "0.1", status=4).err
    assert "worker" in lab.jm("why", "last").out


def test_nodestatus_adds_to_each_level(lab, manager, worker):
    def node(level):
        report = json.loads(lab.run(BIN / "nodestatus", "-infolevel", level, "-json").out)
        return next(node for node in report["workers"] if node["pid"] == worker.pid)

    job = lab.submit(lab.latch().wait)
    until(lambda: node(2)["running"])
    assert node(1)["state"] == "ready"
    assert "running" not in node(1)
    assert "settings" not in node(2)
    assert "slots = 2" in node(3)["settings"]
    assert f"job {job} task 1" in lab.run(BIN / "nodestatus", "-infolevel", 2).out
    assert "no host" in lab.run(BIN / "nodestatus", "-remotehost", "absent", status=2).err
    lab.run(BIN / "nodestatus", "-infolevel", 4, status=2)
    by_address = lab.run(BIN / "nodestatus", "-remotehost", manager.address, "-json").out
    assert [each["pid"] for each in json.loads(by_address)["managers"]] == [manager.pid]

    manager.kill()  # the worker answers for itself
    until(lambda: [task["job"] for task in node(2)["running"]] == [int(job)])
    assert "load" in node(2)


def test_doctor_finds_programs_and_names_what_is_wrong(lab, manager, worker):
    assert re.search(r"w1 has /\S*/env", lab.jm("doctor", "env").out)
    assert "w1 lacks no-such-program" in lab.jm("doctor", "no-such-program", status=1).out
    assert lab.json("jobs") == []
    ann = lab.user("ann")
    lab.jm("revoke", "ann")
    assert "revoked: " in lab.jm("doctor", status=3, **ann).out
    worker.stop()
    manager.stop()
    assert "unreachable: " in lab.jm("doctor", status=3).out
    lab.manager(address=manager.address)
    assert "wrong key: " in lab.jm("doctor", profile=manager.profile, status=3).out


def test_a_profile_gives_default_options(lab):
    lab.jm("profiles", "set", "env", "COLOUR=red")
    assert "COLOUR=red" in lab.jm("profiles").out
    assert lab.jm("run", "--", "printenv", "COLOUR").out == "red\n"
    lab.jm("profiles", "unset", "env")
    lab.jm("run", "--", "printenv", "COLOUR", status=1)
    assert "retries" in lab.jm("profiles", "set", "retrys", "2", status=2).err


def test_local_start_says_how_many_slots_there_are(lab):
    done = lab.jm("local", "start")
    (worker,) = lab.json("workers")
    assert f"with {worker['slots']} slot" in done.err
    assert lab.json("local", "status")["slots"] == worker["slots"]


def test_following_a_job_gives_its_verdict(lab, worker):
    job = lab.submit("echo $JM_TASK; [ $JM_TASK = 1 ]", tasks=2)
    followed = lab.jm("output", job, "--follow", status=1)
    assert followed.out == "1\n2\n" and "task 2 exited with status 1" in followed.err
    assert lab.jm("output", job, 1, "--follow").out == "1\n"
    assert "exited with status 1" in lab.jm("output", job, 2, "--follow", status=1).err
    assert lab.jm("output", job).out == "1\n2\n"


def test_doctor_needs_no_slot_and_none_of_the_profiles_resources(lab, manager):
    lab.worker(slots=1)
    lab.until_count(lab.submit(lab.latch().wait), "running", 1)
    lab.jm("profiles", "set", "gpus", 1)
    assert "w1 has" in lab.jm("doctor", "env").out


def test_odd_names_in_the_list_of_jobs(lab, manager):
    lab.submit("true", "--name", b'"\\\xff\xc3\xa9', "--group", "g")
    lab.submit("true", "--after", 1, "--priority", -3)
    first, second = sorted(lab.json("jobs"), key=lambda job: job["id"])
    assert (first["name"], first["group"], second["group"]) == ('"\\\ufffd\xe9', "g", None)
    assert (second["after"], second["priority"]) == ([1], -3)
    assert second.items() <= (lab.status(2) | {"warning": ""}).items()


def test_a_long_list_attaches_the_files_that_it_names(lab, worker):
    (lab.work / "Data").mkdir()
    for name in ("Data/a", "data-b", "z"):
        (lab.work / name).write_text(name)
    items = "".join(f"{item}\n" for item in [*range(3000), "Data/a", "./data-b", "z", "Z", "Dat"])
    job = lab.jm("submit", "--hold", "--each-line", "-", "--", "cat", "{}", input=items).out.strip()
    shown = [lab.jm("replay", job, task, status=None).out for task in range(3001, 3006)]
    assert shown == ["Data/a", "data-b", "z", "", ""]


def test_defaults_in_the_wrong_shape_are_not_ignored(lab, manager):
    profile = json.loads(manager.profile.read_text()) | {"defaults": ["retries", 2]}
    (lab.work / "edited").write_text(json.dumps(profile))
    assert '"defaults"' in lab.jm("submit", "--profile", "./edited", "--", "true", status=2).err


def test_nodestatus_knows_the_manager_by_a_saved_profiles_address(lab, manager):
    profile = Path(lab.env["JM_PROFILE"]).read_text().replace(manager.address, "head.invalid:1")
    saved = Path(lab.json("profiles")[0]["path"]).with_stem("outside")
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.touch(0o600)
    saved.write_text(profile)
    report = json.loads(lab.run(BIN / "nodestatus", "-remotehost", "head.invalid", "-json").out)
    assert [each["pid"] for each in report["managers"]] == [manager.pid]


def test_a_printed_replay_sends_no_control_characters_to_a_terminal(lab, manager):
    job = lab.submit("echo '\x1b]2;taken\x07'", "--in-place")
    terminal = Terminal(lab)
    lab.jm("replay", job, 1, "--print", stdout=terminal.fd)
    until(lambda: "\\x1b]2;taken\\x07" in terminal.text())
    assert "\x1b]2;taken\x07" in lab.jm("replay", job, 1, "--print").out

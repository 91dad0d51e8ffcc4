"""A retry with other files, variables, limits and resources, and more memory after running out."""

import sys

import pytest
from harness import until
from python import needs_python, script
from software import SITE, apart, package_install, venv_make
from wire import Peer, pb


def script_write(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_a_retry_names_what_has_changed_and_refresh_takes_it(lab, manager, worker):
    program, data = lab.work / "run.sh", lab.folder("work/data")
    fails = "echo half >$1.out; [ $1 = a.txt ] && echo old $MODE $FIXED && echo 1 >>notes.txt"
    script_write(program, fails)
    for name in "a.txt", "b.txt", "notes.txt", "data/same", "data/left.tmp":
        (lab.work / name).write_text(f"{name}\n")
    flags = ("--attach", ".", "--exclude", "*.tmp", "--env", "MODE", "--env", "FIXED={}")
    command = ("--", "./run.sh", "{}", ":::", "a.txt", "b.txt")
    first = {"env": {"MODE": "first"}}
    job = int(lab.jm("submit", *flags, *command, **first).out)
    lab.wait(job, status=1)
    lab.jm("fetch", job, "--task", "2", status=None)
    assert (lab.work / "b.txt.out").exists()
    (data / "same").write_text("data/same\n")
    assert "changed" not in lab.jm("retry", job, **first).err
    lab.wait(job, status=1)

    script_write(program, "echo new $MODE $FIXED $MORE data/* *.out")
    (data / "added").write_text("")
    (lab.work / "notes.txt").write_text("edited\n")
    later = {"env": {"MODE": "later"}, "cwd": lab.root}
    said = lab.jm("retry", job, **later).err
    assert "'./data/added', './notes.txt', './run.sh' and 1 more" in said and "--refresh" in said
    lab.wait(job, status=1)

    lab.jm("queue", "pause")
    lab.jm("retry", job, "--env", "MORE=more", **later)
    lab.jm("retry", job, "--refresh", **later)
    manager.kill()
    manager.start()
    lab.jm("queue", "resume")
    lab.wait(job)
    expected = "old first a.txt\nnew later b.txt more data/added data/same *.out\n"
    assert lab.output(job) == expected
    lab.jm("fetch", job, status=None)
    assert (lab.work / "notes.txt").read_text() == "edited\n"

    lab.jm("backup", lab.root / "backup.tar")
    manager.stop()
    lab.manager("--restore", lab.root / "backup.tar")
    assert lab.jm("replay", job, "2").out == expected.partition("\n")[2]


def test_a_refresh_takes_a_new_package_and_needs_the_variables(lab, manager):
    own = lab.folder("own")
    venv = venv_make(own / "venv")
    lab.worker(prefix=apart(own))
    program = "import os, thing; print(thing.VERSION, os.environ['MODE'])"
    command = ("--env", "MODE", "--", venv / "bin/python", "-c", program)
    job = int(lab.jm("submit", *command, env={"MODE": "a"}).out)
    lab.wait(job, status=1)
    assert "changed" not in lab.jm("retry", job, env={"MODE": "a"}).err
    lab.wait(job, status=1)
    package_install(venv / SITE, "thing", "2.1")
    assert "MODE is not set here" in lab.jm("retry", job, "--refresh", status=2).err
    said = lab.jm("retry", job, "--refresh", "--env", "MODE=b").err
    assert f"the software in '{venv}'" in said
    lab.wait(job)
    assert lab.output(job) == "2.1 b\n"


def test_a_worker_that_runs_the_old_job_gets_the_new_one_beside_it(lab, manager, worker):
    latch = lab.latch()
    program = lab.work / "run.sh"
    script_write(program, f"[ $JM_TASK = 1 ] || exit 1; {latch.wait}")
    job = lab.submit("./run.sh", "--attach", "run.sh", "--memory", "64M", tasks=2)
    lab.until_count(job, "failed", 1)
    lab.until_count(job, "running", 1)
    refused = lab.jm("retry", job, "--memory", "32M", status=2).err
    assert "--memory cannot be lowered while tasks" in refused

    script_write(program, "sleep 600")
    lab.jm("retry", job, "--refresh", "--memory", "128M", "--timeout", "0.2s")
    until(lambda: lab.tasks(job)[1]["reason"] == "timed_out")
    assert lab.tasks(job)[0]["state"] == "running"
    lab.jm("cancel", job)
    options = lab.wait(job, status=1)["options"]
    assert (options["memory"], options["timeout"]) == (128 << 20, 0.2)
    assert lab.workers()["w1"]["memory_used"] == 0


def test_limits_and_resources_change_and_the_rest_is_refused_by_name(lab, manager, worker):
    (lab.work / "job.sh").write_text(
        "#!/bin/sh\n#SBATCH -c 64\necho $SLURM_CPUS_PER_TASK; [ $JM_ATTEMPT = 2 ]\n"
    )
    job = int(lab.jm("submit", "--in-place", "--", "sh", "job.sh").out)
    for flags, words in (
        (("--array", "1-2"), "--array cannot change"),
        (("--name", "x"), "--name cannot change"),
        (("--attach", "job.sh"), "--attach goes with --refresh"),
        (("--refresh", "--attach", "job.sh"), "runs in place"),
        (("--memory", "12"), "give a unit"),
    ):
        assert words in lab.jm("retry", job, *flags, status=2).err
    lab.jm("retry", job, "--cpus", "2", "--retries", "1")
    lab.wait(job)
    assert lab.output(job) == "2\n"

    ann = lab.user("ann")
    own = lab.submit("true", **ann)
    assert "only an admin" in lab.jm("retry", own, "--priority", "5", status=None, **ann).err
    assert "only its owner" in lab.jm("retry", job, "--cpus", "1", status=None, **ann).err
    assert "ann" in lab.jm("retry", own, "--refresh", status=2).err


def test_a_flow_is_refreshed_in_the_steps_that_were_skipped_too(lab, manager, worker):
    (lab.work / "f.flow").write_text(
        'steps = { one = { command = ["./one.sh"]; };'
        ' two = { command = ["./two.sh"]; after = ["one"]; }; };\n'
    )
    script_write(lab.work / "one.sh", "exit 1")
    script_write(lab.work / "two.sh", "echo old")
    flow = lab.jm("flow", "submit", "f.flow").out.strip()
    lab.jm("flow", "wait", flow, status=1)
    script_write(lab.work / "one.sh", "true")
    script_write(lab.work / "two.sh", "echo new")
    assert "'./one.sh'" in lab.jm("flow", "retry", flow, status=1).err
    assert "is for 'retry'" in lab.jm("flow", "wait", flow, "--refresh", status=2).err
    assert lab.jm("flow", "retry", flow, "--refresh", "--timeout", "1h").out == "new\n"


@needs_python
def test_python_retries_with_changes_and_reads_each_attempt(lab, manager, worker):
    script(
        lab,
        """
        def halve():
            text = open("n").read()
            print("read", text)
            return 10 // int(text)
        with open("n", "w") as file: file.write("0")
        job = jm.connect().create_job(attach=["n"])
        job.add(halve)
        job.submit().wait()
        with open("n", "w") as file: file.write("2")
        try:
            job.retry(name="other")
            raise AssertionError
        except jm.InputError as error:
            assert "--name cannot change" in str(error)
        assert job.retry(refresh=True, memory="500M") == 1
        assert job.results() == [5] and job.status()["options"]["memory"] == 500 << 20
        assert job.log(1)[0] == b"read 0\\nread 2\\n"
        assert job.log(1, attempt=2) == job.output(1) == (b"read 2\\n", b"")
        """,
    )


def test_a_task_that_runs_out_of_memory_gets_more_up_to_what_a_worker_has(lab, manager):
    lab.worker("small", "--memory", "100M", slots=1)
    large = lab.worker("large", "--memory", "180M", slots=1)
    latch = lab.latch()
    holder = lab.submit(latch.wait, "--on", "large", "--memory", "10M")
    lab.until_count(holder, "running", 1)
    program = (
        "import os, time; held = b'x' * (120 << 20);"
        "time.sleep(600 * (os.environ['JM_WORKER'] == 'small'))"
    )
    flags = ("--in-place", "--memory", "100M", "--retries", "1")
    job = int(lab.jm("submit", *flags, "--", sys.executable, "-c", program).out)
    until(lambda: "waits for a worker that has 180" in lab.jm("why", job).out)
    manager.kill()
    manager.start()
    latch.open()
    lab.wait(job)
    [task] = lab.tasks(job)
    assert (task["attempts"], task["worker"], task["raised_memory"]) == (2, "large", 180 << 20)
    assert "memory raised to 180" in lab.jm("tasks", job).out
    assert "memory was raised to 180" in lab.jm("why", job, "1").out

    # With nowhere to get more, it uses its retries up and does not wait.
    large.stop()
    job = int(lab.jm("submit", *flags, "--", sys.executable, "-c", program).out)
    lab.wait(job, status=1)
    [task] = lab.tasks(job)
    assert (task["attempts"], task["reason"], task["raised_memory"]) == (2, "out_of_memory", None)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [({"count": 2, "width": 1 << 30}, "malformed range"), ({"count": 3}, "number of tasks")],
)
def test_a_revision_has_ranges_that_fit_the_job(lab, manager, numbers, cause):
    job = lab.submit("true", tasks=2)
    spec = {"argv": ["true"], "axes": [{"numbers": [numbers]}]}
    control = {"job": job, "action": pb.Control.REVISE, "spec": spec, "options": {}}
    assert cause in Peer(lab, manager.profile).ask(control=control).refusal.text

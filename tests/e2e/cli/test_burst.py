"""jm burst, against a stand-in scheduler. batch.py has the real ones."""

import contextlib
import shutil
import signal
import time

import psutil
import pytest
from harness import BIN, WallClock, needs_root, numbered, until
from scheduler import DIALECTS, Scheduler

ONE = ("--max-allocations", 1)
ASKED = {
    "slurm": "--cpus-per-task=2 --time=90 --mem=3072M --gres=gpu:1 -q a b",
    "pbs": "-l select=1:ncpus=2:ngpus=1:mem=3072mb -l walltime=01:30:00 -q a b",
    "torque": "-l nodes=1:ppn=2:gpus=1,walltime=01:30:00,mem=3072mb -q a b",
    "sge": "-l h_rt=01:30:00 -pe smp 2 -l mem_free=1536M -l gpu=0.5 -q a b",
    "lsf": "-n 2 -R span[hosts=1] -W 90 -R rusage[mem=3072MB/host] -M 3072MB -gpu num=1 -q a b",
}


@pytest.fixture
def slurm(lab, manager):
    return Scheduler(lab)


@pytest.mark.parametrize("name", DIALECTS)
def test_an_allocation_runs_the_tasks_and_leaves(lab, manager, name):
    scheduler = Scheduler(lab, name)
    job = lab.submit("echo $JM_TASK", "--gpus", 1, "--on", name, tasks=6)
    shape = ("--cpus", 2, "--memory", "3G", "--gpus", 1, "--time", "90m", "--idle-exit", "2s")
    burst = scheduler.burst(*ONE, *shape, "--", "-q", "a b")
    scheduler.until_submitted(1)
    assert ASKED[name] in " ".join(scheduler.read("1.argv"))
    assert "a b" in scheduler.read("1.argv")
    node = scheduler.start(1, env={"TMPDIR": lab.folder("node")})
    lab.wait(job)
    assert lab.output(job) == numbered(6)
    node.finish()
    until(lambda: "has ended" in burst.err)
    assert scheduler.read("ids") == ["1"]
    assert list(lab.folder("node").iterdir()) == []
    assert list(scheduler.log(1).parent.iterdir()) == [scheduler.log(1)]


@pytest.mark.parametrize("tasks_first", [False, True])
def test_a_cancelled_allocation_fails_no_task_whichever_is_signalled_first(lab, slurm, tasks_first):
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait} && echo $JM_TASK", tasks=2)
    slurm.burst(*ONE, "--idle-exit", "2s")
    slurm.until_submitted(1)
    node = slurm.start(1)
    lab.until_lines("started", 2)
    processes = psutil.Process(node.pid).children(recursive=True)
    for process in sorted(processes, key=lambda each: len(each.parents()), reverse=tasks_first):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
        time.sleep(0.002)  # a scheduler goes through them one by one
    node.finish()
    latch.open()
    slurm.until_submitted(2)
    node = slurm.start(2)
    lab.wait(job)
    assert lab.output(job) == numbered(2)
    node.finish()


def test_the_queue_follows_the_demand(lab, slurm):
    burst = slurm.burst("--cpus", 4, "--max-allocations", 5)
    large = lab.submit("true", "--cpus", 2, tasks=4)
    slurm.until_submitted(2)
    lab.submit("true", "--hold", tasks=100)
    lab.submit("true", "--after", large, tasks=100)
    lab.submit("true", "--after-each", large, tasks=4)
    slurm.until_asked()
    assert slurm.read("ids") == ["1", "2"]
    huge = lab.submit("true", tasks=1000)
    slurm.until_submitted(5)
    lab.jm("cancel", huge)
    until(lambda: slurm.read("cancelled") == ["3", "4", "5"])
    burst.signal(signal.SIGHUP)
    burst.finish()
    assert sorted(slurm.read("cancelled")) == slurm.read("ids") == list("12345")
    assert not slurm.log(1).parent.exists()


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (("--cpus", 5), "asks for more"),
        (("--memory", "2G"), "asks for more"),
        (("--gpus", 1), "asks for more"),
        (("--on", "pc07"), "other workers"),
        (("--expect", "2h"), "takes longer"),
    ],
)
def test_nothing_is_borrowed_for_tasks_that_would_not_fit(lab, slurm, flags, why):
    lab.submit("true", *flags)
    assert why in slurm.burst("--memory", "1G", "--until-done").finish().err
    assert slurm.read("ids") == []


def test_a_job_that_is_changed_to_fit_is_borrowed_for(lab, slurm):
    job = lab.submit("true", "--memory", "2G")
    burst = slurm.burst("--memory", "1G")
    until(lambda: "asks for more" in burst.err)
    lab.jm("retry", job, "--memory", "500M")
    slurm.until_submitted(1)


def test_a_job_that_an_idle_worker_cannot_run_gets_no_more(lab, slurm):
    lab.submit("true", "--resource", "cameras=1")
    burst = slurm.burst("--idle-exit", "8s")
    slurm.until_submitted(1)
    slurm.start(1).finish()
    until(lambda: "has ended" in burst.err)
    assert "an idle worker was given none" in burst.err
    assert slurm.read("ids") == ["1"]


def test_a_borrowed_worker_serves_its_user_alone_and_its_token_is_private(lab, slurm):
    ann = lab.user("ann")
    others = lab.submit("true", tasks=100)
    own = lab.submit("true", **ann)
    burst = slurm.burst("--until-done", "--idle-exit", "2s", **ann)
    slurm.until_submitted(1)
    token = slurm.log(1).with_suffix(".token")
    assert (token.stat().st_mode & 0o777, token.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    copy = shutil.copy(token, lab.root)
    node = slurm.start(1)
    lab.wait(own, **ann)
    burst.finish()
    node.finish()
    assert lab.status(others)["tasks"]["waiting"] == 100
    assert slurm.read("ids") == ["1"]
    assert "used up" in lab.run(BIN / "workerd", "--profile", copy, status=3).err
    lab.jm("jobs", profile=copy, status=3)


def test_a_borrowed_workers_key_ends_with_its_token(lab):
    clock = WallClock(lab, "+10m")
    lab.manager(env=clock.env)
    slurm = Scheduler(lab)
    job = lab.submit("true")
    slurm.burst("--queue-time", "1h", "--time", "1h", "--idle-exit", "1h")
    slurm.until_submitted(1)
    node = slurm.start(1)
    lab.wait(job)
    clock.set("+3h")
    node.finish(3)


@needs_root
def test_the_worker_needs_no_root(lab, slurm):
    job = lab.submit("id -un", "--scratch")
    workerd = shutil.copy(BIN / "workerd", lab.root)
    slurm.burst("--workerd", workerd, "--folder", lab.folder("shared"), "--idle-exit", "2s")
    slurm.until_submitted(1)
    lab.run("chown", "-R", "nobody", lab.folder("shared"), slurm.folder)
    node = slurm.start(1, user="nobody")
    lab.wait(job)
    assert lab.output(job) == "nobody\n"
    node.finish()


def test_repeated_refusals_stop_it_with_the_schedulers_message(lab, slurm):
    lab.submit("true")
    slurm.refuse("sbatch", "sbatch: error: invalid partition\nspecified: \x1b[2Jgpu")
    said = slurm.burst().finish(1).err
    assert said.count("invalid partition specified") == 3 and "\x1b" not in said
    assert not list(lab.home.rglob("*.token"))


def test_a_limit_on_the_number_of_allocations_does_not_stop_it(lab, slurm):
    lab.submit("true")
    burst = slurm.burst()
    slurm.until_submitted(1)
    slurm.refuse("sbatch", "QOSMaxSubmitJobPerUserLimit")
    lab.submit("true", tasks=100)
    until(lambda: burst.err.count("QOSMax") > 4)
    assert burst.status is None and slurm.read("cancelled") == []


def test_allocations_that_never_join_stop_it_with_their_log(lab, slurm):
    lab.submit("true")
    burst = slurm.burst("--workerd", "/no/such/workerd")
    for job in 1, 2, 3:
        slurm.until_submitted(job)
        slurm.start(job).finish(127)
    assert burst.finish(1).err.count("/no/such/workerd: not found") == 3


@pytest.mark.parametrize("name", DIALECTS)
def test_an_allocation_that_has_ended_is_replaced(lab, manager, name):
    scheduler = Scheduler(lab, name)
    lab.submit("true")
    burst = scheduler.burst(*ONE)
    scheduler.until_submitted(1)
    scheduler.show(1, scheduler.ended)
    scheduler.until_submitted(2)
    assert "ended before its worker joined" in burst.err


def test_an_allocation_in_an_error_state_is_cancelled_with_the_reason(lab, manager):
    sge = Scheduler(lab, "sge")
    lab.submit("true")
    burst = sge.burst(*ONE)
    sge.until_submitted(1)
    sge.show(1, "  ID 0.5 jm-x ann Eqw 01/02/2020 10:00:00 4")
    sge.until_submitted(2)
    assert sge.read("cancelled") == ["1"] and "no such folder" in burst.err


def test_neither_a_failing_nor_a_long_listing_means_that_it_has_gone(lab, slurm):
    slurm.show(0, "\n".join(f"{other} R" for other in range(100000, 120000)))
    lab.submit("true")
    burst = slurm.burst()
    slurm.until_submitted(1)
    slurm.until_asked()
    slurm.refuse("squeue", "Socket timed out")
    slurm.until_asked()
    assert slurm.read("ids") == ["1"] and burst.err.count("Socket timed out") == 1


def test_an_allocation_is_replaced_before_its_token_is_too_old(lab, slurm):
    lab.submit("true")
    slurm.burst(*ONE, "--queue-time", "1s")
    slurm.until_submitted(2)
    assert slurm.read("cancelled")[0] == "1"


def test_it_rides_through_a_restart_of_the_manager(lab, manager, slurm):
    job = lab.submit("true")
    burst = slurm.burst("--until-done", "--idle-exit", "2s")
    slurm.until_submitted(1)
    manager.kill()
    manager.start()
    node = slurm.start(1)
    lab.wait(job)
    burst.finish()
    node.finish()


def test_wrong_use_is_refused(lab):
    slurm = Scheduler(lab)
    assert "personal cluster" in slurm.burst().finish(2).err
    lab.manager()
    assert "go after --" in slurm.burst("short").finish(2).err
    assert "--time must be" in slurm.burst("--time", "30").finish(2).err
    assert "needs a unit" in slurm.burst("--memory", "16").finish(2).err
    assert "misread" in slurm.burst("--folder", "a b").finish(2).err
    slurm.refuse("squeue", "Unable to contact slurm controller")
    assert "Unable to contact" in slurm.burst().finish(1).err


def test_tasks_get_what_the_setup_sets_and_no_other_variable_of_the_allocation(lab, slurm):
    job = lab.submit('echo "$MODULE_ROOT ${SLURM_JOB_ID-none}"')
    slurm.burst(*ONE, "--idle-exit", "1s", "--setup", "export MODULE_ROOT='/opt/a b'")
    slurm.until_submitted(1)
    node = slurm.start(1, env={"SLURM_JOB_ID": 1})
    lab.wait(job)
    assert lab.output(job) == "/opt/a b none\n"
    node.finish()

"""What a worker offers and measures besides GPUs, and workers that stop by themselves."""

import pytest
from harness import BIN, lines, until
from runners import submit, values
from wire import Peer


def info(lab, manager):
    (worker,) = Peer(lab, manager.profile).ask(list_workers={"details": True}).cluster.workers
    return worker


def outcomes(lab, manager, job):
    lab.wait(job)
    request = {"job": job, "wanted": {"bounds": [1, 1]}}
    return Peer(lab, manager.profile).ask(read_results=request).results.outcomes


def test_it_reports_what_it_has(lab, manager):
    flags = ("--memory", "3G", "--label", "room-12", "--resource", "seats=5")
    lab.worker("w1", *flags, "--resource", "cameras=[a, b]")
    node = info(lab, manager).node
    assert (node.memory, node.labels) == (3 << 30, ["room-12"])
    assert {each.name: each.count for each in node.resources} == {"seats": 5, "cameras": 2}
    assert node.scratch > 0 and node.calibration > 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seats", "NAME=N"),
        ("seats=many", "many"),
        ("cameras=[a,a]", "twice"),
        ("cameras=[a,b", "closing"),
        ("two words=1", "no name"),
        ("memory=8G", "--memory"),
    ],
)
def test_a_wrong_resource_is_refused(lab, text, words):
    run = lab.run(BIN / "workerd", "--state", "s", "--resource", text, "--check-config", status=2)
    assert words in run.err


def test_each_id_goes_to_one_task_at_a_time(lab, manager):
    lab.worker("w1", "--resource", "usb-cam=[a,b,c]", slots=4)
    script = (
        "ids=$(echo $JM_RESOURCE_USB_CAM | tee -a given | tr , ' '); "
        "mkdir $ids && sleep 0.02 && rmdir $ids"
    )
    jobs = [
        submit(lab, [f"shell {script}"] * 8, "resource=usb-cam=1"),
        lab.submit(script, "--resource", "usb-cam=2", tasks=8),
        lab.submit(script, "--resource", "usb-cam=1", tasks=8),
    ]
    for job in jobs:
        lab.wait(job)
    assert values(lab, jobs[0]) == ["0"] * 8
    given = [row.split(",") for row in lines(lab.work / "given")]
    assert sorted(map(len, given)) == [1] * 16 + [2] * 8
    assert {name for row in given for name in row} <= set("abc")


def test_thread_counts_follow_cpus(lab, worker):
    assert lab.jm("run", "--cpus", "2", "--", "printenv", "OMP_NUM_THREADS").out == "2\n"


def test_tasks_that_run_together_know_their_places(lab, worker):
    run = lab.jm("run", "--together", "2", "--", "sh", "-c", "echo $JM_RANK/$JM_SIZE")
    assert run.out == "0/2\n1/2\n"


@pytest.mark.parametrize("kind", ["command", "function"])
def test_cpu_time_and_peak_memory_are_recorded(lab, manager, worker, kind):
    work = "import time; kept = b'x' * 100_000_000\nwhile time.process_time() < 0.3: pass"
    (lab.work / "work.py").write_text(work)
    script = "python3 work.py; sleep 0.5"
    job = lab.submit(script) if kind == "command" else submit(lab, [f"shell {script}"])
    measured = outcomes(lab, manager, job)
    assert 300_000 <= measured.cpu_times[0] < measured.durations[0] - 300_000
    assert 100_000_000 < measured.peak_memories[0] < 200_000_000


def test_load_from_outside_is_noticed(lab, manager):
    lab.worker(slots=4096)
    lab.spawn("sh", "-c", "while :; do :; done")
    until(lambda: info(lab, manager).outside_load > 0.4)


def test_it_stops_when_idle_and_not_while_it_works(lab, manager):
    job = lab.submit("sleep 3")
    worker = lab.worker("w1", "--idle-exit", "2s", wait=False)
    worker.command.finish()
    assert lab.wait(job)["tasks"]["succeeded"] == 1


def test_it_stops_when_its_time_is_up_and_its_task_moves(lab, manager):
    job = lab.submit("echo $JM_WORKER >>started; [ $JM_WORKER = lasting ] || sleep 600")
    brief = lab.worker("brief", "--wall-time", "4s", wait=False)
    lab.until_lines("started", 1)
    assert 0 < until(lambda: info(lab, manager).closes_in) <= 4_000_000
    brief.command.finish()
    lab.worker("lasting")
    lab.wait(job)
    assert lines(lab.work / "started") == ["brief", "lasting"]


@pytest.mark.parametrize(
    ("flag", "text", "words"),
    [
        ("--gpus", "1.5", "part of one"),
        ("--gpus", "0,1", "number of cards"),
        ("--gpus", "0.0001", "number of cards"),
        ("--gpus", "9" * 30, "up to 64"),
        ("--memory", "4000", "give a unit"),
        ("--cpus", "0", "--cpus"),
        ("--resource", "=2", "NAME=N"),
        ("--priority", "high", "whole number"),
    ],
)
def test_a_wrong_request_is_refused(lab, manager, flag, text, words):
    assert words in lab.jm("submit", flag, text, "--", "true", status=2).err
    assert lab.json("jobs") == []

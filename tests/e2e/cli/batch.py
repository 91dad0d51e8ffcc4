"""jm burst on real schedulers: `make test-batch`."""

import re
import time

import pytest
from batch_systems import CPUS, start_sge, start_slurm, start_torque
from harness import numbered, until

pytestmark = pytest.mark.timeout(600)

TASKS, ARRAY_TASKS = 10_000, 100
SYSTEMS = {
    "slurm": (start_slurm, "scancel"),
    "torque": (start_torque, "qdel"),
    "sge": (start_sge, "qdel"),
}


@pytest.fixture(params=SYSTEMS)
def system(request, lab, manager):
    SYSTEMS[request.param][0](lab)
    yield request.param
    queue = ("qstat",) if request.param == "sge" else ("squeue", "-h")
    until(lambda: not lab.run(*queue).out, "every allocation to end")


def burst(lab, system, *flags):
    quick = ("--poll", "200ms", "--idle-exit", "2s")
    return lab.jm_spawn("burst", system, "--cpus", CPUS, "--memory", "512M", *quick, *flags)


def slurm_array_rate(lab):
    folder, started = lab.folder("array"), time.monotonic()
    echo = "--wrap=echo $SLURM_ARRAY_TASK_ID"
    lab.run("sbatch", f"--array=1-{ARRAY_TASKS}", f"--output={folder}/%a", echo)
    until(lambda: not lab.run("squeue", "-h").out, "the job array", limit=300)
    rate = ARRAY_TASKS / (time.monotonic() - started)
    output = "".join((folder / str(task + 1)).read_text() for task in range(ARRAY_TASKS))
    assert output == numbered(ARRAY_TASKS)
    return rate


def test_every_result_arrives_though_an_allocation_is_cancelled(lab, system):
    started = time.monotonic()
    job = int(lab.jm("submit", "--array", f"1-{TASKS}", "--", "echo", "{}").out)
    borrower = burst(lab, system, "--max-allocations", 1, "--until-done")
    until(lambda: lab.status(job)["tasks"]["succeeded"] >= TASKS / 2, "half-way", limit=200)
    lab.run(SYSTEMS[system][1], re.search(r"allocation (\S+) has started", borrower.err)[1])
    lab.wait(job, limit=200)
    rate = TASKS / (time.monotonic() - started)
    assert lab.output(job) == numbered(TASKS)
    assert len({task["worker"] for task in lab.tasks(job)}) >= 2
    until(lambda: "ready" not in {each["state"] for each in lab.workers().values()}, "idle exit")
    print(borrower.finish().err)
    print(f"jm burst {system}: {rate:.0f} tasks/s, with the wait for both allocations")
    if system == "slurm":
        until(lambda: not lab.run("squeue", "-h").out, "the allocation to end")
        array = slurm_array_rate(lab)
        print(f"Slurm's job array: {array:.1f} tasks/s; jm burst is {rate / array:.1f} times that")


def test_running_tasks_move_and_a_queued_allocation_is_cancelled(lab, system):
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}; echo $JM_TASK", tasks=2 * CPUS)
    borrower = burst(lab, system, "--max-allocations", 2)
    lab.until_lines("started", CPUS)
    first = until(lambda: re.search(r"allocation (\S+) has started", borrower.err))[1]
    lab.run(SYSTEMS[system][1], first)
    # Grid Engine and qdel kill outright, so the tasks wait for their worker's lease to end.
    until(lambda: lab.status(job)["tasks"]["running"] == CPUS and "has ended" in borrower.err)
    until(lambda: borrower.err.count("submitted") == 3)
    latch.open()
    lab.wait(job)
    assert lab.output(job) == numbered(2 * CPUS)
    until(lambda: "no longer needed" in borrower.err)
    assert "before its worker joined" not in borrower.err


def test_a_refusal_is_given_in_the_schedulers_words(lab, system):
    lab.submit("true")
    option = "--partition" if system == "slurm" else "-q"
    said = burst(lab, system, "--", option, "nowhere").finish(1).err
    assert ("unknown queue" if system == "sge" else "invalid partition") in said


def test_another_parallel_environment_can_be_named(lab, manager):
    start_sge(lab)
    (lab.work / "pe").write_text(lab.run("qconf", "-sp", "smp").out.replace("smp", "threads"))
    lab.run("qconf", "-Ap", "pe")
    lab.run("qconf", "-rattr", "queue", "pe_list", "threads", "all.q")
    lab.run("qconf", "-dp", "smp")
    job = lab.submit("true")
    burst(lab, "sge", "--until-done", "--", "-pe", "threads", CPUS).finish()
    lab.wait(job)
    until(lambda: not lab.run("qstat").out, "the allocation to end")


@pytest.mark.parametrize("charged", ["YES", "JOB"])
def test_grid_engine_books_the_gpus_of_an_allocation_once(lab, manager, charged):
    start_sge(lab)
    (lab.work / "complex").write_text(
        f"{lab.run('qconf', '-sc').out}gpu gpu INT <= YES {charged} 0 0\n"
    )
    lab.run("qconf", "-Mc", "complex")
    lab.run("qconf", "-mattr", "queue", "complex_values", "gpu=3", "all.q")
    latch = lab.latch()
    job = lab.submit(f"echo >>started; {latch.wait}", "--gpus", 1)
    borrower = burst(lab, "sge", "--gpus", 1, "--until-done")
    lab.until_lines("started", 1)
    assert re.search(r"gpu=2(\.0*)?\n", lab.run("qstat", "-F", "gpu").out)
    latch.open()
    lab.wait(job)
    borrower.finish()
    until(lambda: not lab.run("qstat").out, "the allocation to end")

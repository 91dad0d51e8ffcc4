"""--mpi with the system's MPICH and Open MPI."""

import subprocess
from pathlib import Path

import pytest
from harness import needs_root, until
from members import restarts_whole, two_machines

LIBRARIES = "mpich", "openmpi"
SOURCE = Path(__file__).with_name("all_reduce.c")


@pytest.fixture(params=LIBRARIES)
def program(request, lab):
    subprocess.run([f"mpicc.{request.param}", SOURCE, "-o", lab.work / "all_reduce"], check=True)
    return "./all_reduce"


def printed(*here):
    """What ranks print that each share memory with so many."""
    size = len(here)
    total = size * (size - 1) + size * 99999
    return "".join(f"rank {r} of {size}, {n} here, sum {total}\n" for r, n in enumerate(here))


def test_ranks_on_the_personal_cluster_and_the_notice_without_mpi(lab, program):
    lab.jm("local", "start", "--slots", 1)
    run = lab.jm("run", "--together", 3, "--mpi", "--", program)
    assert (run.out, run.err) == (printed(3, 3, 3), "")

    def notice(*words):
        return lab.jm("submit", "--dry-run", *words).err

    told = "'./all_reduce' is an MPI program, and without --mpi each"
    assert told in notice("--together", 2, "--", program)
    assert told in notice("--together", 2, "--shell", f"cd . && time {program} >log")
    assert "without --together N --mpi" in notice("--cpus", 2, "--", program)
    assert "MPI" not in notice("--cpus", 2, "--", "mpirun", program)


@needs_root
def test_ranks_on_two_machines_restart_whole_when_a_worker_is_killed(lab, network, program):
    workers, gate = two_machines(lab, network, slots=2), lab.root / "gate"
    ann = lab.user("ann")
    job = int(lab.jm("submit", "--together", 3, "--mpi", "--", program, "until", gate, **ann).out)
    restarts_whole(lab, job, workers[1], gate, printed(2, 2, 1))


def test_ranks_on_two_workers_of_one_machine(lab, manager, program):
    for name in "w1", "w2":
        lab.worker(name, slots=1)
    assert lab.jm("run", "--together", 2, "--mpi", "--", program).out == printed(1, 1)


def test_a_rank_that_aborts_or_leaves_early_fails_the_job(lab, worker, program):
    def run(*words):
        return lab.jm("run", "--together", 2, "--mpi", "--", *words, status=None)

    assert "exited with status 7" in run(program, "abort").err
    unfinished = run(program, "unfinished")
    assert unfinished.status and "ended without calling MPI_Finalize" in unfinished.err
    absent = run("sh", "-c", "[ $JM_RANK = 1 ] || $0", program)
    assert absent.status and "ended without calling MPI_Init" in absent.err


def test_a_rank_that_is_killed_leaves_nothing_in_shared_memory(lab, worker):
    record = "echo $OMPI_MCA_btl_vader_backing_directory >folder; touch $(cat folder)/segment"
    script = f"[ $JM_RANK = 1 ] || {{ {record} && echo >made; kill -KILL $PPID; }}; sleep 600"
    job = lab.submit(script, "--together", 2, "--mpi", "--retries", 0)
    lab.wait(job, status=1)
    assert (lab.work / "made").exists()
    until(lambda: not Path((lab.work / "folder").read_text().strip()).exists())


def test_what_cannot_go_with_mpi(lab, worker):
    def refusal(*words):
        return lab.jm("submit", *words, status=2).err

    assert "--mpi goes with --together N" in refusal("--mpi", "--", "true")
    assert "--per-machine goes with --together N" in refusal("--per-machine", 1, "--", "true")
    assert "leave out 'mpirun'" in refusal("--together", 2, "--mpi", "--", "mpirun", "true")
    missing = lab.jm("run", "--together", 2, "--mpi", "--", "no-such-program", status=1)
    assert "command not found" in missing.err
    (lab.work / "hello.py").write_text("from mpi4py import MPI\n")
    told = lab.jm("submit", "--dry-run", "--together", 2, "--", "python3", "hello.py").err
    assert "'hello.py' is an MPI program" in told

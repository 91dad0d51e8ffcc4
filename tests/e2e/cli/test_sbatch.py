"""Scripts that were written for sbatch."""

import pytest
from harness import until

SHOW_ARRAY = "echo $SLURM_ARRAY_TASK_ID:$SLURM_ARRAY_TASK_{MIN,MAX,COUNT,STEP}"


def script(lab, *lines, body="true", name="job.sh"):
    path = lab.work / name
    path.write_text("#!/bin/bash\n" + "".join(f"#SBATCH {line}\n" for line in lines) + body + "\n")
    path.chmod(0o755)
    return f"./{name}"


def variables(lab, *argv):
    """The SLURM_ variables of a job's first task. It is held, so no worker need have the room."""
    lab.jm("submit", "--hold", *argv)
    pairs = (line.split("=", 1) for line in lab.jm("replay", "last", 1).out.splitlines())
    return {name.removeprefix("SLURM_"): value for name, value in pairs}


def test_an_array_makes_the_tasks(lab):
    for line, expected in (
        ("--array=1-3", "1:1 1:3 1:3 1:1|2:1 2:3 2:3 2:1|3:1 3:3 3:3 3:1"),
        ("-a 00-05:4%1 # two", "0:0 0:4 0:2 0:4|4:0 4:4 4:2 4:4"),
        ('--arr "7,2,7"', "2:2 2:7 2:2 2:1|7:2 7:7 7:2 7:1"),
    ):
        done = lab.jm("run", script(lab, line, body=SHOW_ARRAY))
        assert (done.out.splitlines(), done.err) == (expected.split("|"), "")


def test_every_way_to_run_the_script_reads_it(lab):
    job = script(lab, "-a1-2%1", body="echo $SLURM_ARRAY_TASK_ID")
    path = {"PATH": f"{lab.work}:{lab.env['PATH']}"}
    for argv in (
        ("bash", "job.sh"),
        ("bash", "-eo", "pipefail", job),
        ("--shell", job),
        ("job.sh",),
    ):
        assert lab.jm("run", *argv, env=path).out == "1\n2\n"
    assert lab.status("last")["options"]["max_workers"] == 1
    flow = 'steps = { a = { command = "./job.sh"; }; };'
    assert lab.jm("flow", "check", "-", input=flow).out == "1 step, 2 tasks\n"
    assert lab.jm("run", "--array", "5", job).out == "5\n"
    assert lab.jm("run", "--no-directives", job).out == "\n"
    assert lab.jm("run", "cat", job).out.count("SBATCH") == 1
    assert "not the whole command" in lab.jm("run", "--shell", f"{job} | cat").err
    listed = lab.jm("run", job, "{}", ":::", "a", "b", "c")
    assert listed.out == "1\n2\n3\n" and "--array of ./job.sh is not used" in listed.err


def test_resources_become_options_and_variables(lab):
    def asked(*lines, flags=()):
        found = variables(lab, *flags, script(lab, *lines, body="env | grep ^SLURM_"))
        job = lab.status("last")
        return found, job | job["options"]

    found, job = asked("-c 4 --mem=2000 -J 'my job'", "--gres=gpu:2", "--time 90")
    assert (job["name"], job["cpus"], job["memory"]) == ("my job", 4, 2000 << 20)
    assert (job["gpus"], job["timeout"]) == (2, 5400)
    assert (found["CPUS_PER_TASK"], found["MEM_PER_NODE"]) == ("4", "2000")
    assert (found["JOB_NAME"], found["JOB_ID"]) == ("my job", str(job["id"]))
    assert found["SUBMIT_DIR"] == str(lab.work) and "ARRAY_TASK_ID" not in found

    found, job = asked("-n2", "--cpus-per-task=3", "--mem-per-cpu=1G", "-G a100:1")
    assert (job["cpus"], job["memory"], job["gpus"]) == (6, 6 << 30, 1)
    assert (found["NTASKS"], found["CPUS_PER_TASK"], found["MEM_PER_CPU"]) == ("2", "3", "1024")

    flags = ("--cpus", 2, "--name", "own", "--timeout", 7)
    found, job = asked("-c8 -J theirs -t 1", "--mem-per-cpu 100", flags=flags)
    assert (job["name"], job["cpus"], job["memory"], job["timeout"]) == ("own", 2, 200 << 20, 7)
    assert (found["CPUS_PER_TASK"], found["JOB_NAME"]) == ("2", "own")

    for time, seconds in (
        ("1:30", 90),
        ("2:00:05", 7205),
        ("1-2", 93600),
        ("1-0:30", 88200),
        ("0-0:1:1", 61),
    ):
        assert asked(f"-t {time}")[1]["timeout"] == seconds
    assert not asked("-t 5", "-t UNLIMITED")[1]["timeout"]


@pytest.mark.parametrize("mode", ["--in-place", "--scratch"])
def test_output_goes_to_the_files_that_sbatch_would_write(lab, mode):
    body = (
        'cd "$SLURM_SUBMIT_DIR"; echo out $SLURM_ARRAY_JOB_ID; echo err >&2; touch id-$SLURM_JOB_ID'
    )
    done = lab.jm("run", mode, script(lab, "-a 3-4 -J fit", "-o logs/%x-%A_%2a.out", body=body))
    assert done.out == ""
    for index in ("03", "04"):
        assert (lab.work / f"logs/fit-1_{index}.out").read_text() == "out 1\nerr\n"
    assert len(list(lab.work.glob("id-*"))) == 2

    lab.jm("run", mode, script(lab, f"--output={lab.work}/%j.out", "--error=100%%.err", body=body))
    assert (lab.work / "2.out").read_text() == "out\n"
    assert (lab.work / "100%.err").read_text() == "err\n"


def test_an_output_file_is_replaced_or_added_to_and_shows_at_once(lab):
    log, latch = lab.work / "log", lab.latch()
    log.write_text("old\n")
    job = int(lab.jm("submit", script(lab, "-o log", body=f"echo one; {latch.wait}")).out)
    until(lambda: log.read_text() == "one\n")
    latch.open()
    lab.wait(job)
    lab.jm("run", script(lab, "-o log --open-mode=append", body="echo two"))
    assert lab.jm("replay", "last", 1).out == "two\n"
    assert log.read_text() == "one\ntwo\n"
    assert "cannot write 'log/x'" in lab.jm("run", script(lab, "-o log/x"), status=1).err


def test_lines_without_a_meaning_are_named(lab):
    (lab.work / "job.sh").write_bytes(
        b"\xef\xbb\xbf#!/bin/sh\r\n\r\n# a note\r\n##SBATCH -a 1-9\r\n"
        b"#SBATCH --partition short -a 1-2 --exclusive -N 2\r\n  #SBATCH -c 99\r\n"
        b"#PBS -l walltime=1\r\n#$ -cwd\r\n#BSUB -n 4\r\ntrue\r\n#SBATCH -a 1-7\r\n"
    )
    done = lab.jm("run", "--dry-run", "sh", "job.sh")
    assert done.out == "SLURM_ARRAY_TASK_ID=1 sh job.sh\nSLURM_ARRAY_TASK_ID=2 sh job.sh\n"
    for named in (
        "5: '--partition short' has no meaning",
        "5: '--exclusive' has no meaning",
        "5: '-N 2' has no meaning",
        "6: '#SBATCH -c 99' is indented",
        "7: '#PBS -l walltime=1'",
        "8: '#$ -cwd'",
        "9: '#BSUB -n 4'",
        "11: '#SBATCH -a 1-7' is after the first command",
    ):
        assert f"job.sh line {named}" in done.err


def test_a_wrong_line_is_refused_with_its_place(lab):
    for line in ("-a 3-1", "-a $N", "--mem=lots", "-t 1:2:3:4", "-t 1h", "-c 0", "-J 'x", "--time"):
        assert "./job.sh line 2: " in lab.jm("run", script(lab, line), status=2).err
    assert not list(lab.home.rglob("lock"))


def test_the_lines_are_those_of_the_script_that_the_jobs_path_finds(lab, manager):
    (lab.folder("first") / "count").mkdir()
    script = lab.folder("second") / "count"
    script.write_text("#!/bin/sh\n#SBATCH --array=1-3\n")
    script.chmod(0o755)
    path = f"PATH={lab.root}/first:{lab.root}/second"
    assert "3 tasks" in lab.jm("submit", "--dry-run", "--env", path, "--", "count").err

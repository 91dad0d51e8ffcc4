"""Real Snakemake, 7 and 9, with the profile in docs/snakemake: `make test-snakemake`."""

import os
import signal
from pathlib import Path

import pytest
from harness import ROOT, needs_root, until
from hosts import shared_worker

pytestmark = [needs_root, pytest.mark.timeout(600)]

# The last job has so many inputs that Snakemake lists them in a file.
SNAKEFILE = """
configfile: "config.json"
envvars: "SECRET"
rule all:
    input: "total"
rule square:
    output: temp("parts/square-{n}")
    shell: "echo $(({wildcards.n} * {wildcards.n})) >{output}"
rule add:
    input: expand("parts/square-{n}", n=config["numbers"]), expand("zeros/{n}", n=range(21))
    output: "total"
    threads: 2
    shell: "echo $(awk '{{sum += $1}} END {{print sum}}' {input}) $JM_WORKER $SECRET >{output}"
rule broken:
    output: "never"
    log: "broken.log"
    shell: "echo the disk is on fire | tee {log} >&2; exit 7"
rule endless:
    output: "late"
    shell: "echo begun; sleep 1000"
"""


@pytest.fixture(params=["7", "9"])
def program(request):
    return Path(os.environ["JM_SNAKEMAKES"], request.param, "bin/snakemake")


@pytest.fixture(params=["own worker, in place", "private uid, in place", "private uid, shipped"])
def snakemake(request, lab, manager, program):
    """Gives a function that starts it."""
    (lab.work / "Snakefile").write_text(SNAKEFILE)
    (lab.work / "config.json").write_text('{"numbers": [1, 2, 3]}')
    (lab.work / "zeros").mkdir()
    for number in range(21):
        (lab.work / f"zeros/{number}").write_text("0\n")
    # With CI set, Snakemake looks at its jobs every second and not every ten.
    env = {"CI": "true", "SECRET": "hush", "XDG_CACHE_HOME": lab.folder("cache")}
    if request.param.endswith("in place"):
        env["SNAKEMAKE_JM_OPTIONS"] = "--in-place"
    is_open = request.param == "private uid, in place"
    lab.work.chmod(0o777 if is_open else 0o700)
    (lab.worker if request.param.startswith("own") else lambda: shared_worker(lab))()
    profile = ("--profile", ROOT / "docs/snakemake")
    return lambda *words: lab.spawn(
        program, *words, *profile, env=env, umask=0 if is_open else 0o77
    )


def test_a_workflow_completes_and_a_failure_is_reported(lab, snakemake):
    snakemake("all").finish(limit=300)
    assert (lab.work / "total").read_text() == "14 w1 hush\n"
    jobs = [(job["name"], job["state"]) for job in lab.json("jobs")]
    assert sorted(jobs) == [("snakemake-add", "finished")] + [("snakemake-square", "finished")] * 3
    assert not [*lab.work.glob("jm-*"), *lab.work.glob("parts/*")]
    assert "hush" not in str(lab.status("last")["command"])
    assert "Nothing to be done" in snakemake("all").finish(limit=300).err

    assert "Error in rule broken" in snakemake("never").finish(1, limit=300).err
    assert lab.status("snakemake-broken")["state"] == "failed"
    assert (lab.work / "broken.log").read_text() == "the disk is on fire\n"


def test_ctrl_c_cancels_its_jobs(lab, snakemake):
    run = snakemake("late")
    until(lambda: "external jobid" in run.err, limit=300)
    until(lambda: "begun" in lab.jm("output", "last", 1, status=None).out, limit=300)
    run.signal(signal.SIGINT)
    run.finish(None, limit=300)
    assert lab.wait("last", 1)["state"] == "cancelled"

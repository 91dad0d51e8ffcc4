"""What a command's process takes from its submitter, beside its arguments."""

import resource

import pytest
from harness import until

SHOW = "umask; ulimit -S -s"


def under(settings):
    return {"prefix": ("sh", "-c", f'{settings}; exec "$@"', "sh")}


@pytest.mark.skipif(
    resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY,
    reason="the stack has a hard limit here",
)
def test_the_submitters_umask_and_stack_limit_apply_and_are_replayed(lab):
    lab.jm("run", "true", **under("umask 022; ulimit -S -s 8192"))
    for mask, stack, mode in (("0077", "65536", "--in-place"), ("0002", "4096", "--scratch")):
        settings = under(f"umask {mask}; ulimit -S -s {stack}")
        expected = f"{mask}\n{stack}\n"
        assert lab.jm("run", mode, "sh", "-c", SHOW, **settings).out == expected
        assert lab.jm("replay", "last", 1).out == expected
        printed = lab.jm("replay", "last", 1, "--print", env={"TMPDIR": lab.root}).out
        assert lab.run("sh", "-c", printed).out == expected


def test_a_stack_limit_above_the_workers_is_capped_and_said(lab, manager):
    lab.worker(**under("ulimit -s 4096"))
    done = lab.jm("run", "sh", "-c", "ulimit -S -s", **under("ulimit -S -s 8192"))
    assert done.out == "4096\n"
    assert "smaller stack" in done.err


def test_what_python_prints_shows_at_once_and_survives_a_cancel(lab):
    (lab.work / "p.py").write_text("import signal\nprint('epoch 1')\nsignal.pause()\n")
    job = int(lab.jm("submit", "python3", "p.py").out)
    until(lambda: lab.output(job) == "epoch 1\n")
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    assert lab.output(job) == "epoch 1\n"
    assert lab.jm("run", "--env", "PYTHONUNBUFFERED=", "printenv", "PYTHONUNBUFFERED").out == "\n"


def test_a_variable_that_the_script_reads_and_would_lack_is_named(lab):
    env = {"DATA": "d", "OUT": "o", "OWN": "x"}
    done = lab.jm("run", "--env", "OUT", "--shell", "OWN=1; echo ${DATA}$OUT$OWN $HOME", env=env)
    assert done.err == "jm: $DATA is set here, but tasks get it only with --env DATA\n"

"""The tutorial and the recipes, as typed."""

import python
from harness import lines, manual_blocks, needs_root
from software import apart


def steps(page, heading):
    return "".join(manual_blocks(page, heading, "sh"))


def shell(lab, script, status=0):
    __tracebackhide__ = True
    return lab.run("sh", "-ec", script, status=status)


@needs_root
def test_the_tutorial(lab):
    def follow(heading, status=0, **replaced):
        script = steps("tutorial.md", heading)
        for word, value in replaced.items():
            script = script.replace(word, value)
        return shell(lab, f". .venv/bin/activate\n{script}", status)

    [program] = manual_blocks("tutorial.md", "A program to run", "python")
    (lab.work / "walk.py").write_text(program)
    alone = shell(
        lab, steps("tutorial.md", "A program to run").replace("-m venv", "-m venv --without-pip")
    ).out
    assert alone.startswith("0.5 1 ")

    swept = follow("Many runs on this machine").out.splitlines(keepends=True)
    assert len(swept) == 9 and swept[0] == swept[3] == alone

    failed = follow("When a task fails", **{"\njm why": " || test $? = 1\njm why"})
    assert "could not convert string to float: '0,6'" in failed.out

    lab.manager()
    lab.worker(prefix=apart(lab.work), cwd="/", token=lab.invite("pcs", "--worker"))
    token = lab.invite("ann")
    lab.env.pop("JM_PROFILE", None)
    assert "w1" in follow("Joining the lab", TOKEN=token).out
    assert ".venv" in follow("A sweep on the lab").err
    assert "walks" in follow("Watching it").out

    assert alone in follow("Getting the results").out
    assert len(list(lab.work.glob("results/0.[456]-*.txt"))) == 30
    assert lines(lab.work / "results/0.5-1.txt") == alone.split()[2:]
    assert lab.json("jobs") == []


def test_from_slurm(lab, worker):
    assert shell(lab, steps("recipes.md", "From Slurm")).out == "16\n"


def test_from_gnu_parallel(lab, worker):
    (lab.work / "a.txt").write_text("one\ntwo\n")
    assert shell(lab, steps("recipes.md", "From GNU parallel")).out == "a1\na2\nb1\nb2\n"
    assert (lab.work / "a.txt.gz").exists() and lines(lab.work / "a.count") == ["2"]


@python.needs_python
def test_from_multiprocessing(lab, worker):
    examples = manual_blocks("recipes.md", "From multiprocessing", "python")
    assert [python.script(lab, each).out for each in examples] == ["[1, 2, 3]\n", "1024\n"]

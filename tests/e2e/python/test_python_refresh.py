"""`jm retry --refresh` after a Python job's code has been edited."""

import pytest
from harness import BUILD
from python import needs_python, script, spawn_python
from trees import write

pytestmark = needs_python

MODEL = "SCALE = int('{}')\ndef scaled(x):\n    return {} * x\n"
PROGRAM = """
import dataclasses, functools, os, sys
import jmcluster as jm
from model import SCALE, scaled
N = 1
TWICE = 2 * N
TABLE = dict(a=len(sys.argv))
def traced(function):
    return functools.wraps(function)(lambda *args: function(*args))
@dataclasses.dataclass
class Point:
    x: int
    def norm(self):
        return self.x
@traced
def work(point):
    assert os.path.exists(sys.argv[1])
    return [point.norm(), TWICE, SCALE, scaled(1), TABLE["a"]]
def main(base):
    job = jm.connect().create_job(scratch=len(sys.argv) > 2)
    job.add(work, Point(3))
    job.add(lambda: os.stat(sys.argv[1]) and base + 1)
    job.submit().wait()
main(10)
"""


def edit(lab, *changes):
    text = (lab.work / "program.py").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    write(lab.work, {"program.py": text})


def submit(lab, *words):
    lab.env["PYTHONPATH"] = str(BUILD / "python")  # as in a user's shell, `jm` has it too
    write(lab.work, {"program.py": PROGRAM, "model.py": MODEL.format(5, 7)})
    spawn_python(lab, "program.py", lab.root / "ready", *words).finish()


@pytest.mark.parametrize("words", [(), ("shipped",)])
def test_tasks_get_the_modules_and_the_script_as_they_are_now(lab, worker, words):
    submit(lab, *words)
    write(lab.work, {"model.py": MODEL.format(6, 8)})
    assert "since it was sent: 'model.py'. A retry with --refresh" in lab.jm("retry", 1).err
    lab.wait(1, status=1)
    assert "gets what has changed: 'model.py'" in lab.jm("retry", 1, "--refresh").err
    lab.wait(1, status=1)

    edit(
        lab,
        ("N = 1", "import math\nN = 2\ndef root(x):\n    return math.isqrt(x)"),
        ("return self.x", "return root(self.x + 13)"),
        ("    x: int\n", "    x: int\n    y: int = 9\n"),
        ("work(point)", "work(point, more=N)"),
        ('TABLE["a"]]', 'TABLE["a"], more, point]'),
        ("base + 1", "base + N"),
    )
    (lab.root / "ready").touch()
    assert "gets what has changed: 'program.py'\n" in lab.jm("retry", 1, "--refresh").err
    script(
        lab,
        f"""
        (*values, point), other = jm.connect().job(1).results()
        assert values == [4, 4, 6, 8, {2 + len(words)}, 2], values
        assert (point.x, point.y, other) == (3, 9, 12)
        """,
    )


def test_what_cannot_be_taken_fails_until_it_is_undone(lab, worker):
    submit(lab)
    (lab.root / "ready").touch()
    changes = [("dict(a=len", "dict(a=1 + len"), ("base + 1", "job.id")]
    edit(lab, *changes)
    lab.jm("retry", 1, "--refresh")
    lab.wait(1, status=1)
    assert "the global 'TABLE' has changed" in lab.jm("why", 1, 1).out
    assert "'<lambda>' of line 22 takes other variables" in lab.jm("why", 1, 2).out
    edit(lab, *map(reversed, changes))
    lab.jm("retry", 1, "--refresh")
    script(lab, "assert jm.connect().job(1).results() == [[3, 2, 5, 7, 2], 11]")

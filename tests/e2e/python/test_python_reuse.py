"""Calls that take the results of an earlier program's."""

from harness import lines, until
from python import needs_python, spawn_python
from trees import write

pytestmark = needs_python

PROGRAM = """
import dataclasses, random, sys
import jmcluster as jm
import helper

FACTOR = {factor}

@dataclasses.dataclass
class Box:
    inside: int

def note(text):
    with open({runs!r}, "a") as file:
        print(text, file=file)

def pack(n):
    note(f"pack{{n}}")
    return Box(n * FACTOR + helper.OFFSET + jm.job_data())

def parity(n):
    note(f"parity{{n}}")
    return bytes([n % 2]) * 100_000

def join(box, parities):
    note("join")
    return isinstance(box, Box), box.inside, [each[0] for each in parities]

def word():
    return sys.argv[1]

helper.OFFSET += {patch}
with jm.Executor(reuse=True, data={data}) as pool:
    boxes = list(pool.map(pack, {numbers}))
    assert all(type(box) is Box for box in boxes)
    parities = [pool.submit(parity, n) for n in {numbers}[:2]]
    print([box.inside for box in boxes], pool.submit(join, pool.submit(pack, 0), parities).result())
    print(pool.submit(word).result(), len(set(pool.map(lambda _: random.random(), [0] * 3))))
"""


def test_a_later_program_runs_only_the_calls_whose_inputs_changed(lab, worker):
    runs = lab.root / "runs"
    values = {"factor": 10, "patch": 0, "data": 0, "numbers": [1, 2], "runs": str(runs)}

    def run(word="word", **changes):
        values.update(changes)
        write(lab.work, {"pack.py": PROGRAM.format(**values)})
        runs.unlink(missing_ok=True)
        results, rest = spawn_python(lab, "pack.py", word).finish().out.splitlines()
        assert rest == f"{word} 3"
        return results, " ".join(sorted(lines(runs)))

    write(lab.work, {"helper.py": "OFFSET = 0"})
    assert run() == ("[10, 20] (True, 0, [1, 0])", "join pack0 pack1 pack2 parity1 parity2")
    write(lab.work, {"plot.py": "print('no call imports this')"})
    assert run("other") == ("[10, 20] (True, 0, [1, 0])", "")
    assert run(numbers=[3, 2, 1]) == ("[30, 20, 10] (True, 0, [1, 0])", "pack3 parity3")
    assert run(numbers=[2, 1]) == ("[20, 10] (True, 0, [0, 1])", "join")
    assert run(factor=11)[0] == "[22, 11] (True, 0, [0, 1])"
    assert run(data=100)[0] == "[122, 111] (True, 100, [0, 1])"
    assert run(patch=1000)[0] == "[1122, 1111] (True, 1100, [0, 1])"
    write(lab.work, {"helper.py": "OFFSET = 2"})
    assert run()[0] == "[1124, 1113] (True, 1102, [0, 1])"


def test_the_results_of_a_program_that_was_killed_are_there_for_the_next(lab):
    lab.manager("--client-lease", "1s")
    lab.worker()
    latch = lab.latch()
    text = f"""import os, sys, jmcluster as jm
def work(n):
    os.system(f"echo {{n}} >>{lab.work}/runs; [ {{n}} = 1 ] || {{{{ " + {latch.wait!r} + "; }}")
    return n, jm.current_task().number
with jm.Executor(reuse=True) as pool:
    print(list(pool.map(work, map(int, sys.argv[1:]))))"""
    write(lab.work, {"program.py": text})
    program = spawn_python(lab, "program.py", 1, 2)
    lab.until_lines("runs", 2)
    lab.until_count(1, "succeeded", 1)
    program.signal(9)
    until(lambda: lab.json("jobs")[0]["ended"])  # a status would renew its lease
    latch.open()
    assert spawn_python(lab, "program.py", 1, 2).finish().out == "[(1, 1), (2, 2)]\n"
    assert sorted(lines(lab.work / "runs")) == ["1", "2", "2"]
    assert spawn_python(lab, "program.py", 2, 1).finish().out == "[(2, 1), (1, 2)]\n"

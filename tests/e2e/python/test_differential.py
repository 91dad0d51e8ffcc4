"""Seeded programs give on the cluster the answers and files that they give here.

JM_DIFFERENTIAL_SEEDS=100 runs more of them.
"""

import os
import random
import shutil

import pytest
from harness import ROOT
from python import needs_python, spawn_python
from trees import write

PROGRAM = ROOT / "tests/e2e/programs/differential.py"
SEEDS = range(1, 1 + int(os.environ.get("JM_DIFFERENTIAL_SEEDS", "2")))
INPUTS = {"in.txt": "top", "sub/in.txt": "sub"} | {f"logs/call{n}.log": "0\n" for n in range(12)}
SHELL_STEPS = [
    "cat in.txt",
    "test -d sub && cd sub",
    "echo $n >$n.out",
    'echo more >>"$top/logs/$n.log"; cat "$top/logs/$n.log"',
    'chmod 600 "$top/logs/$n.log"',
    'mkdir -p $n.d/deep; ln -sfn "$top/in.txt" $n.d/deep/link; cat $n.d/deep/link',
    "umask 027; touch $n.private",
    'echo "[$SCALE]"; export SCALE=$n',
    "umask",
]

pytestmark = pytest.mark.parametrize("slots", [1, 3])


def files(folder):
    """A link counts as what it leads to."""
    return {
        str(path.relative_to(folder)): (
            oct(path.stat().st_mode),
            path.is_file() and path.read_text(),
        )
        for path in folder.rglob("*")
    }


def observe(lab, name, run):
    folder = lab.folder(name)
    write(folder, INPUTS)
    return run(folder).out.splitlines(), files(folder)


@needs_python
def test_python_programs(lab, manager, slots):
    lab.worker(slots=slots)
    program = shutil.copy(PROGRAM, lab.folder("source"))

    def python(seed, *places):
        def run(folder):
            for where in places:
                done = spawn_python(lab, program, seed, where, cwd=folder).finish()
            return done

        return observe(lab, f"{seed}-{places[-1]}", run)

    for seed in SEEDS:
        seed += 1000 * slots
        expected = python(seed, "local")
        assert len(expected[0]) == 13
        for where in "in-place", "shipped":
            assert python(seed, f"unrelated-{where}", where) == expected, (seed, where)


def test_shell_programs(lab, manager, slots):
    lab.worker(slots=slots)
    for seed in SEEDS:
        chance = random.Random(seed + 1000 * slots)
        scripts = [
            "; ".join([f"n=call{n} top=$PWD", *chance.choices(SHELL_STEPS, k=5), "true"])
            for n in range(12)
        ]

        def local(folder, scripts=scripts):
            each = 'for script; do sh -c "$script"; done'
            return lab.run("sh", "-c", each, "-", *scripts, cwd=folder)

        expected = observe(lab, f"{seed}-local", local)
        assert expected[0]
        for mode in ["--in-place"], ["--attach", "."]:

            def cluster(folder, mode=mode, scripts=scripts):
                return lab.jm("run", *mode, "--", "sh", "-c", "{}", ":::", *scripts, cwd=folder)

            assert observe(lab, f"{seed}{mode[0]}", cluster) == expected, (seed, mode)

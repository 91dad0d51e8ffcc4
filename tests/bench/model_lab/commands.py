"""The shapes as commands with files. Whoever writes or reads a file prints its cksum."""

import os
import time
from collections import defaultdict

TURN = r"tr '\000-\377' '\001-\377\000'"


def step(lab, trial, verb, script, *flags):
    tasks = ("--scratch", "--array", f"1-{trial.workers}")
    return lab.jm(verb, *tasks, *flags, "--shell", "--", script, limit=None).out


def middle_step(lab, trial, script, *flags):
    return int(step(lab, trial, "submit", script, "--temporary", *flags))


def broadcast(lab, trial):
    return [], step(lab, trial, "run", "sleep 0.3; cksum payload", "--attach", "payload")


def pipeline(lab, trial):
    made = middle_step(lab, trial, f"head -c {trial.payload} /dev/urandom >a{{}}; cksum a{{}}")
    turned = middle_step(lab, trial, TURN + " <a{} >b{}; cksum a{} b{}", "--after-each", made)
    return [made, turned], step(lab, trial, "run", "cksum b{}", "--after-each", turned)


def shuffle(lab, trial):
    script = f"head -c {trial.payload // trial.workers} /dev/urandom >NAME; cksum NAME"
    names = (f"part{number}-{{}}" for number in range(trial.workers))
    jobs = [middle_step(lab, trial, script.replace("NAME", name)) for name in names]
    return jobs, step(lab, trial, "run", "cksum part*", "--after-each", ",".join(map(str, jobs)))


def check(trial, lines):
    """Each file was the same to its writer and to all its readers, and none is missing."""
    workers, seen = trial.workers, defaultdict(list)
    files, readers, size = {
        "broadcast": (1, workers, trial.payload),
        "pipeline": (2 * workers, 1, trial.payload),
        "shuffle": (workers * workers, 1, trial.payload // workers),
    }[trial.shape]
    for line in lines:
        total, length, name = line.split()
        seen[name].append((total, int(length)))
    assert len(seen) == files, "wrong files"
    for name, sums in seen.items():
        assert sums == [(sums[0][0], size)] * (1 + readers), f"wrong bytes in {name}"


def run(lab, trial):
    """Gives when the work began and ended."""
    written = ""
    if trial.shape == "broadcast":
        (lab.work / "payload").write_bytes(os.urandom(trial.payload))
        written = lab.run("cksum", "payload").out
    step(lab, trial, "run", "sleep 0.3")
    shape = {"broadcast": broadcast, "pipeline": pipeline, "shuffle": shuffle}[trial.shape]
    began = time.time()
    jobs, read = shape(lab, trial)
    ended = time.time()
    written += "".join(lab.output(job) for job in jobs)
    check(trial, (written + read).splitlines())
    return began, ended

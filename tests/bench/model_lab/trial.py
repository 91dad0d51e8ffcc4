"""Builds the lab, runs one Trial (given as JSON), and prints its link times and the payloads that
crossed the head's port. It runs in namespaces of its own, so all that it starts ends with it."""

import json
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from model_lab import SLOW_PORT, SYSTEMS, Trial, commands  # noqa: E402
from model_lab.clusters import ModelLab  # noqa: E402


def run_functions(lab, trial, head, laptop):
    words = (trial.system, trial.shape, trial.workers, trial.payload, head.address, laptop.address)
    argv = ("python3", HERE / "functions.py", *words)
    return map(float, lab.run(*argv, prefix=laptop.prefix, limit=None).out.split()[-2:])


def measure(trial):
    lab = ModelLab(trial.workers, trial.mbit)
    head, laptop, pcs = lab.head, lab.laptop, lab.pcs
    slow = pcs[len(pcs) // 2] if trial.workload == "slow_port" else None
    if slow:
        slow.limit(trial.mbit * SLOW_PORT)
    if SYSTEMS[trial.system] == "ray":
        lab.start_ray(trial.payload)
    else:
        (lab.start_dask if trial.system == "dask" else lab.start_jm)()

    if trial.system == "jm-commands":
        began, ended = commands.run(lab, trial)
    else:
        began, ended = run_functions(lab, trial, head, laptop)
    through_head = sum(head.carried().values()) / trial.payload
    if slow:
        ended = max(task["ended"] for task in lab.tasks("last") if task["worker"] != slow.port)
    print((ended - began) / trial.link_time, through_head)


if __name__ == "__main__":
    measure(Trial(**json.loads(sys.argv[1])))

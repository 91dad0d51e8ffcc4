"""Data-parallel training on two machines, with the system's PyTorch: `make test-pytorch`."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import needs_root
from members import restarts_whole, two_machines

PYTHON = os.environ.get("JM_PYTORCH", sys.executable)

# On Python 3.11, the torchrun of PyTorch 1.13 fails on its own defaults for these two options.
LAUNCHERS = {"plain": [], "torchrun": ["-m", "torch.distributed.run", "--redirects=2", "--tee=2"]}


@needs_root
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_training_restarts_whole_when_a_worker_is_killed(lab, network, launcher):
    workers, gate = two_machines(lab, network, slots=2), lab.root / "gate"
    shutil.copy(Path(__file__).with_name("train_gloo.py"), lab.work)
    command = PYTHON, *LAUNCHERS[launcher], "train_gloo.py", gate
    options = "--together", 2, "--per-machine", 1, "--attach", "train_gloo.py"
    job = int(lab.jm("submit", *options, "--", *command, **lab.user("ann")).out)
    learnt = "rank 0 of 2, slope 2.000\nrank 1 of 2, slope 2.000\n"
    restarts_whole(lab, job, workers[1], gate, learnt)

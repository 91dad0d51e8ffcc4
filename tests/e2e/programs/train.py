"""A training script that knows nothing of jobmanager. It overwrites its checkpoint in place,
slowly, and has no signal handler. Usage: train.py JOURNAL GOAL PACE [apart]

It trains until it has done as many epochs as the file GOAL says. With `apart`, it closes its first
file before it opens the second."""

import hashlib
import os
import sys
import time
from pathlib import Path

journal, goal, pace = Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])
weights_path, state_path = Path("ckpt/weights"), Path("ckpt/state")
LAYER = 32 << 10


def digest():
    return hashlib.sha256(weights).hexdigest()


def note(what, epoch):
    with journal.open("a") as file:
        print(what, epoch, os.environ.get("JM_WORKER"), time.time(), digest(), file=file)


def save(epoch, weights):
    with weights_path.open("wb", buffering=0) as file:
        file.write(weights[:LAYER])
        time.sleep(pace / 2)
        file.write(weights[LAYER:])
        if "apart" in sys.argv:
            file.close()
            time.sleep(pace / 10)
        state_path.write_text(f"{epoch}\n")


epoch, weights = 0, hashlib.shake_128().digest(8 * LAYER)
if weights_path.exists():
    epoch, weights = int(state_path.read_text()), weights_path.read_bytes()
weights_path.parent.mkdir(exist_ok=True)
note("start", epoch)
while epoch < int(goal.read_text()):
    time.sleep(pace)
    at = epoch % 8 * LAYER
    weights = weights[:at] + hashlib.shake_128(weights).digest(LAYER) + weights[at + LAYER :]
    epoch += 1
    save(epoch, weights)
    note("done", epoch)
print(epoch, digest())

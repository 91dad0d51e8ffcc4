"""grid_search.py SYSTEM WORKERS MBIT MIB: times search.py twice on a cluster that has run nothing.
The peers' workers have the environment already. Ours cannot see it, so it has to travel."""

import shutil
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from software import apart  # noqa: E402
from systems.base import MIB  # noqa: E402

from model_lab.clusters import ModelLab  # noqa: E402

LIMIT = 60


def measure(system, workers, mbit, mib):
    lab, size = ModelLab(int(workers), float(mbit)), round(float(mib) * MIB)
    lab.env |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")  # a core each
    script = shutil.copy(HERE / "search.py", lab.work)

    def search(on):
        began = time.monotonic()
        words = (on, size, lab.head.address, lab.laptop.address)
        done = lab.run("python3", script, *words, prefix=lab.laptop.prefix, limit=LIMIT)
        return done.out.splitlines()[-1], time.monotonic() - began

    expected, alone = search("alone")
    if system == "jm":
        lab.start_jm(apart(Path(shutil.which("python3")).parents[1]))
    elif system == "dask":
        lab.start_dask()
        ready = "import distributed as d; d.Client('{}:8786', timeout=120).wait_for_workers({})"
        code = ready.format(lab.head.address, len(lab.pcs))
        lab.run("python3", "-c", code, prefix=lab.laptop.prefix, limit=None)
    else:
        lab.start_ray(size)
    scores, seconds = zip(search(system), search(system), strict=True)
    assert set(scores) == {expected}, "wrong answer"
    sent = lab.laptop.carried()["up"] / MIB
    print(f"  {system:8}first run {seconds[0]:6.1f} s, second {seconds[1]:6.1f} s;", end=" ")
    print(f"the laptop sent {sent:.0f} MiB, and alone it takes {alone:.1f} s")


if __name__ == "__main__":
    measure(*sys.argv[1:])

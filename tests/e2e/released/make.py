"""Writes 0.1.0.tar.xz: the folders, profiles and backup of a small cluster of that version.

    sudo python3 tests/e2e/released/make.py CHECKOUT     # of commit 68763d1, after `make`

test_upgrade.py opens it, and says what each job holds. Its keys are good for nothing else.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# In namespaces of its own, so that it records no path or name of this machine.
ENTER = """hostname lab && ip link set lo up && mount -t tmpfs none /opt && mkdir /opt/jobmanager &&
mount --bind "$1" /opt/jobmanager && JM_BUILD=/opt/jobmanager/build TMPDIR=/opt exec "$2" "$3" """

PYTHON_JOBS = """
import sys; sys.path.insert(0, "/opt/jobmanager/build/python")
import jmcluster as jm
def job_of(name, *calls):
    job = jm.connect().create_job(name=name, scratch=True)
    for call in calls:
        job.add(*call)
    return job.submit()
if sys.argv[1] == "finished":
    job_of("values", (lambda: "small",), (lambda: b"ab" * 300_000,)).wait()
else:
    job_of("calls", (len, "small"), (len, b"ab" * 700_000))
"""


def fill(lab):
    from harness import BUILD, until
    from trees import write

    runner = lab.home / "runner"
    source = "/opt/jobmanager/tests/e2e/programs/runner.c"
    libjm = [f"-L{BUILD}/lib", "-ljm", f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.run(["gcc", "-I/opt/jobmanager", source, "-o", runner, *libjm], check=True)
    manager = lab.manager("--name", "lab", state=lab.root / "manager", address="127.0.0.1:27350")
    worker = lab.worker(state=lab.root / "worker")
    ann = lab.user("ann")

    def submit(name, script, *flags, **options):
        return lab.submit(script, "--name", name, "--scratch", *flags, **options)

    write(lab.work, {"in/large": "0123456789" * 250_000, "in/small": "small\n", "in/empty": ""})
    attach = ("--attach", "in")
    count = "cat in/* | wc -c"
    lab.wait(submit("attached", count, *attach))
    lab.wait(submit("output", "echo inline >&2; yes | head -c $((JM_TASK * 300000))", tasks=2))
    write_files = "echo $JM_TASK >a$JM_TASK; [ $JM_TASK = 1 ] || yes | head -c 1500000 >big"
    lab.wait(submit("files", write_files, tasks=2))
    lab.wait(submit("failed", "yes | head -c 70000; [ $JM_ATTEMPT != 1 ]"), status=1)
    lab.run(sys.executable, "-c", PYTHON_JOBS, "finished")
    submit("held", count, "--hold", *attach)
    submit("anns", count, "--hold", *attach, **ann)
    stages = ("--decompose", "echo in", "--compute", "cat {}/*", "--reduce", "wc -c")
    lab.jm("template", "save", "count", *attach, *stages)
    submit("running", "yes | head -c 100000; [ $JM_ATTEMPT != 1 ] || sleep 600")
    until(lambda: any(p.stat().st_size == 100_000 for p in manager.state.glob("files/*/*")))
    lab.jm("queue", "pause")
    submit("heir", "cat a1 a2; wc -c <big", "--after", "files")
    options = ("scratch", "name=items", "data=#1200000", "runner=exec $HOME/runner")
    lab.run(runner, "submit", *options, input="small\n#1100000\ndata\n")
    lab.run(sys.executable, "-c", PYTHON_JOBS, "queued")
    lab.jm("backup", lab.root / "backup.tar")
    manager.kill()
    worker.kill()
    kept = ["manager", "worker", "home-ann", "backup.tar"]
    pack = ["tar", "-cJf", HERE / "0.1.0.tar.xz", "--exclude=ballast", "--exclude=*-shm"]
    subprocess.run([*pack, "-C", lab.root, *kept], check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        inside = ["sh", "-c", ENTER, "sh", sys.argv[1], sys.executable, __file__]
        os.execvp("unshare", ["unshare", "--uts", "--net", "--mount", *inside])
    sys.path.insert(0, str(HERE.parent))
    from harness import Lab

    cluster = Lab()
    try:
        fill(cluster)
    finally:
        cluster.close()

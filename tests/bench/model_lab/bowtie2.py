"""bowtie2.py jm WORKERS MBIT MIB: indexes a genome, aligns MIB of reads in pieces, and merges them.
It compares the flow's time with the least that this machine's cores and the ports allow."""

import gzip
import os
import resource
import shutil
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:1] = [str(HERE.parent), str(HERE.parents[1] / "e2e/support")]

from systems.base import MIB  # noqa: E402

from model_lab import TCP_SHARE  # noqa: E402
from model_lab.clusters import ModelLab  # noqa: E402

EXAMPLES = Path("/usr/share/doc/bowtie2/examples")
PIECES = 32
INDEX = "bowtie2-build --quiet lambda.fa.gz lambda"
ALIGN = """#!/bin/sh -e
bowtie2 --quiet -x lambda -U "$1" | samtools sort --no-PG -o "${1%.fq}.bam"
"""
MERGE = "samtools merge --no-PG -c -p -o all.bam piece*.bam && samtools index all.bam"
FLOW = """steps = {{
  index = {{ command = "{index}"; attach = "lambda.fa.gz"; temporary = true; }};
  align = {{ command = ["./align", "{{}}"]; each_line = "pieces";
            after = "index"; temporary = true; }};
  merge = {{ command = "{merge}"; after = "align"; scratch = true; }};
}};"""


def project_make(folder, size):
    """The reads are Bowtie 2's own examples over and over, under new names. Gives the pieces."""
    shutil.copy(EXAMPLES / "reference/lambda_virus.fa.gz", folder / "lambda.fa.gz")
    lines = gzip.decompress((EXAMPLES / "reads/reads_1.fq.gz").read_bytes()).splitlines(True)
    reads = [b"".join(lines[first + 1 : first + 4]) for first in range(0, len(lines), 4)]
    pieces, number = [f"piece{n:02}.fq" for n in range(PIECES)], 0
    for piece in pieces:
        with open(folder / piece, "wb") as file:
            while file.tell() < size / PIECES:
                file.write(b"@r%d\n" % number + reads[number % len(reads)])
                number += 1
    (folder / "pieces").write_text("".join(f"{piece}\n" for piece in pieces))
    (folder / "align").write_text(ALIGN)
    (folder / "align").chmod(0o755)
    (folder / "align.flow").write_text(FLOW.format(index=INDEX, merge=MERGE))
    return pieces


def cost(lab, script):
    """The seconds that it takes here, and those of the cores that it uses."""
    before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    lab.run("sh", "-ec", script, limit=None)
    return time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(workers, mbit, mib):
    lab, size = ModelLab(int(workers), float(mbit)), float(mib) * MIB
    pieces = project_make(lab.work, size)
    alone = shutil.copytree(lab.work, lab.work.parent / "alone")
    index, _ = cost(lab, f"cd {alone}; {INDEX}")
    _, align = cost(lab, f"cd {alone}; for piece in {' '.join(pieces)}; do ./align $piece; done")
    merge, _ = cost(lab, f"cd {alone}; {MERGE}")

    def on_port(count):
        return count * 8 / (float(mbit) * 1e6 * TCP_SHARE)

    # Reads can arrive while others are aligned. The merged file leaves only when it is whole.
    cores = min(len(os.sched_getaffinity(0)), len(lab.pcs))
    merged = (alone / "all.bam").read_bytes()
    least = max(index + align / cores, on_port(size)) + merge + on_port(len(merged))

    lab.start_jm()
    began = time.monotonic()
    lab.jm("flow", "run", "align.flow", limit=None)
    seconds = time.monotonic() - began
    assert (lab.work / "all.bam").read_bytes() == merged, "wrong answer"
    print(f"  jm      {seconds:.1f} s, {seconds / least:.2f} times the least, {least:.1f} s")
    print(
        f"  index {index:.1f} s, aligning {align:.1f} s over {cores} cores, merge {merge:.1f} s;",
        end=" ",
    )
    print(f"on a port the reads {on_port(size):.1f} s, the result {on_port(len(merged)):.1f} s")


if __name__ == "__main__":
    measure(*sys.argv[2:])

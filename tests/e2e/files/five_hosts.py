"""Aligns Bowtie 2's example reads on five hosts, from a sixth. Run by `make test-five-hosts`."""

import gzip
import shutil
from pathlib import Path

from harness import needs_root, require
from trees import write

EXAMPLES = Path("/usr/share/doc/bowtie2/examples")
PIECES = 20
INDEX = ("bowtie2-build", "--quiet", "lambda.fa.gz", "lambda")
ALIGN = """#!/bin/sh -e
mkdir -p aligned
bowtie2 --quiet -x lambda -1 "$1" -2 "$2" | samtools sort --no-PG -o "aligned/$3.bam"
"""
MERGE = """samtools merge --no-PG -c -p -o all.bam aligned/*.bam && samtools index all.bam &&
samtools flagstat all.bam"""


def project_make(folder):
    """Gives the rows: two files of paired reads, and a name."""
    shutil.copy(EXAMPLES / "reference/lambda_virus.fa.gz", folder / "lambda.fa.gz")
    for mate in 1, 2:
        lines = gzip.decompress((EXAMPLES / f"reads/reads_{mate}.fq.gz").read_bytes())
        lines = lines.splitlines(keepends=True)
        each = len(lines) // PIECES
        pieces = (b"".join(lines[n * each : (n + 1) * each]) for n in range(PIECES))
        write(folder, {f"reads/{n}_{mate}.fq": piece for n, piece in enumerate(pieces)})
    rows = [(f"reads/{n}_1.fq", f"reads/{n}_2.fq", f"{n:02}") for n in range(PIECES)]
    table = "".join(f"{','.join(row)}\n" for row in [("left", "right", "name"), *rows])
    write(folder, {"align": ALIGN, "samples.csv": table})
    (folder / "align").chmod(0o755)
    return rows


def private_disk(lab, host):
    """Runs a program on the host, with empty folders in place of the client's and the others'."""
    mounts = " && ".join(f"mount -t tmpfs tmpfs {lab.folder(name)}" for name in ("work", "disk"))
    prefix = (*host.prefix, "unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "-")
    require(*prefix, "true")
    return prefix


@needs_root
def test_the_results_equal_a_local_run(lab, network):
    local = lab.folder("local")
    rows = project_make(local)
    lab.run(*INDEX, cwd=local)
    for row in rows:
        lab.run("./align", *row, cwd=local)
    summary = lab.run("sh", "-c", MERGE, cwd=local).out
    assert "20000 + 0 in total" in summary

    network.manager()
    token = lab.invite("pcs", "--worker", "--uses", "5")
    for name in (f"pc{number}" for number in range(1, 6)):
        prefix = private_disk(lab, network.host())
        lab.worker(
            name, slots=1, token=token, prefix=prefix, state=lab.root / "disk/state", cwd="/"
        )
    student = lab.user("student")
    project_make(lab.work)
    lab.jm("run", "--", "test", "!", "-e", lab.work / "align", **student)

    index = int(lab.jm("submit", "--", *INDEX, **student).out)
    align = ("--table", "samples.csv", "--", "./align", "{left}", "{right}", "{name}")
    aligned = int(lab.jm("submit", "--after", index, *align, **student).out)
    merged = lab.jm("run", "--after", aligned, "--scratch", "--shell", "--", MERGE, **student)
    for job in index, aligned:
        lab.jm("fetch", job, **student)

    print(merged.out)
    assert merged.out == summary
    assert len({task["worker"] for task in lab.tasks(aligned, **student)}) == 5
    lab.run("diff", "--recursive", local, lab.work)

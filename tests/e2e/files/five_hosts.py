"""Aligns Bowtie 2's example reads on five hosts, from a sixth. Run by `make test-five-hosts`."""

import gzip
import json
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
FLOW = f"""reuse = true; scratch = true;
steps = {{
  index = {{ command = {json.dumps(INDEX)}; }};
  align = {{ command = ["./align", "{{left}}", "{{right}}", "{{name}}"];
            table = "samples.csv"; after = "index"; }};
  merge = {{ command = {json.dumps(MERGE)}; after = "align"; }};
}};"""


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


def hosts_start(lab, network):
    """Gives the options of a user of theirs."""
    network.manager()
    token = lab.invite("pcs", "--worker", "--uses", "5")
    for name in (f"pc{number}" for number in range(1, 6)):
        prefix = private_disk(lab, network.host())
        lab.worker(
            name, slots=1, token=token, prefix=prefix, state=lab.root / "disk/state", cwd="/"
        )
    return lab.user("student")


def run_locally(lab, folder, rows):
    lab.run(*INDEX, cwd=folder)
    for row in rows:
        lab.run("./align", *row, cwd=folder)
    return lab.run("sh", "-c", MERGE, cwd=folder).out


@needs_root
def test_the_results_equal_a_local_run(lab, network):
    local = lab.folder("local")
    summary = run_locally(lab, local, project_make(local))
    assert "20000 + 0 in total" in summary

    student = hosts_start(lab, network)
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


def sample_shorten(folder):
    for path in folder.glob("reads/7_?.fq"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:400]))


@needs_root
def test_a_changed_sample_runs_only_its_task_and_the_merge(lab, network):
    student = hosts_start(lab, network)
    write(lab.root, {"align.flow": FLOW})

    def flow_run():
        """Gives its output, and the tasks that ran."""
        output = lab.jm("flow", "run", lab.root / "align.flow", **student).out
        return output, [
            (job["name"], task["task"])
            for job in lab.json("jobs", **student)[-3:]
            for task in lab.tasks(job["id"], **student)
            if task["worker"]
        ]

    project_make(lab.work)
    summary, ran = flow_run()
    assert len(ran) == PIECES + 2
    assert flow_run() == (summary, [])

    rows = project_make(local := lab.folder("local"))
    for folder in local, lab.work:
        sample_shorten(folder)
    print(lab.jm("flow", "run", lab.root / "align.flow", "--dry-run", **student).err[-700:])
    assert flow_run() == (run_locally(lab, local, rows), [("align.align", 8), ("align.merge", 1)])
    lab.run("diff", "--recursive", local, lab.work)

"""A stand-in batch system: its commands are links to one script, and its queue is a folder."""

import os
import signal
from pathlib import Path

from harness import lines, until

COMMANDS = (
    "sbatch",
    "squeue",
    "scancel",
    "qsub",
    "qstat",
    "qdel",
    "bsub",
    "bjobs",
    "bkill",
    "qconf",
)

# A job is the files N.argv, N.script and, while it is listed, N.line. A file called
# refuse-COMMAND makes that command fail with the file's text.
PROGRAM = r"""#!/bin/bash
cd "$(dirname "$0")" && me=${0##*/}
echo "$me" >>calls
[[ -e refuse-$me ]] && { cat "refuse-$me" >&2; exit 1; }
case $me in
*sub | sbatch)
    id=$(($(wc -l <ids) + 1))
    printf '%s\n' "$@" >$id.argv
    if [[ $me == bsub ]]; then cat; else cat "${!#}"; fi >$id.script
    sed "s/ID/$id/" queued >$id.line
    echo $id >>ids
    echo "$me: 3 projects are over their quota" >&2
    sed "s/ID/$id/" answer ;;
qconf)
    printf "#name shortcut type relop requestable consumable\ngpu g INT <= YES YES 0 0\n" ;;
squeue | qstat | bjobs)
    [[ $1 == -j ]] && { printf 'owner: ann\nerror reason 1: no such folder\n'; exit; }
    shopt -s nullglob
    set -- *.line
    [[ $me == bjobs && $# == 0 ]] && { echo "No unfinished job found" >&2; exit 255; }
    cat /dev/null "$@" ;;
*)
    rm "${1%%.*}.line" && echo "$1" >>cancelled ;;
esac
"""

# The answer to a submission, and a job's line while it is queued and after its end.
DIALECTS = {
    "slurm": ("ID", "ID PD", "ID CA"),
    "pbs": (
        "ID.head",
        "ID.head ann workq jm-x -- 1 4 -- 01:00 Q --",
        "ID.head ann workq jm-x 771 1 4 -- 01:00 F 00:01",
    ),
    "torque": (
        "ID.head.example.org",
        "ID.head.exampl ann batch jm-x -- 1 4 -- 01:00 Q --",
        "ID.head.exampl ann batch jm-x 771 1 4 -- 01:00 C 00:01",
    ),
    "sge": ("ID", "     ID 0.00000 jm-x ann qw 01/02/2020 10:00:00 4", ""),
    "lsf": (
        "Job <ID> is submitted to default queue <normal>.",
        "ID ann PEND normal login1 - jm-x Jan 2 10:00",
        "ID ann EXIT normal login1 n1 jm-x Jan 2 10:00",
    ),
}


class Scheduler:
    """Nothing starts until the test says so."""

    def __init__(self, lab, name="slurm"):
        self.lab, self.name, self.folder = lab, name, lab.folder("scheduler")
        answer, queued, self.ended = DIALECTS[name]
        for file, text in ("answer", f"{answer}\n"), ("queued", f"{queued}\n"), ("ids", ""):
            (self.folder / file).write_text(text)
        (self.folder / "program").write_text(PROGRAM)
        (self.folder / "program").chmod(0o755)
        for command in COMMANDS:
            (self.folder / command).symlink_to("program")
        lab.env["PATH"] = f"{self.folder}:{lab.env['PATH']}"

    def burst(self, *flags, **options):
        return self.lab.jm_spawn("burst", self.name, "--poll", "100ms", *flags, **options)

    def read(self, file):
        return lines(self.folder / file)

    def until_submitted(self, count):
        until(lambda: len(self.read("ids")) >= count, f"{count} allocations")

    def until_asked(self, times=5):
        """Lets jm burst look at the queue that many times more. It needs an allocation."""
        wanted = self.read("calls").count("squeue") + times
        until(lambda: self.read("calls").count("squeue") >= wanted, "the queue to be read")

    def log(self, job):
        [word] = [word for word in self.read(f"{job}.argv") if word.endswith(".log")]
        return Path(word.removeprefix("--output="))

    def start(self, job, **options):
        script = 'sh "$1" >"$2" 2>&1; status=$?; rm -f "$3"; exit $status'
        files = self.folder / f"{job}.script", self.log(job), self.folder / f"{job}.line"
        node = self.lab.spawn("sh", "-c", f"trap : TERM; {script}", "-", *files, **options)
        self.lab.cleanups.callback(self.stop, node)
        return node

    def stop(self, node):
        if node.status is None:
            os.killpg(node.pid, signal.SIGTERM)
            node.finish(None)

    def show(self, job, line):
        (self.folder / "draft").write_text(line.replace("ID", str(job)) + "\n")
        (self.folder / "draft").rename(self.folder / f"{job}.line")

    def refuse(self, command, text):
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").rename(self.folder / f"refuse-{command}")

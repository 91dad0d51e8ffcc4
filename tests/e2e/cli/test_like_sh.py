"""Ordinary commands, shipped, against what they do here."""

import pytest
from harness import until
from trees import listing, read, write

pytestmark = pytest.mark.usefixtures("worker")


@pytest.mark.parametrize(
    "command",
    [
        "ln -sfn v2 current",
        "mv latest renamed",
        "sed -i s/1/3/ latest",
        "cp -r current copy",
        "cp v2/a latest",
        "cp v2/a current",
        "sort -ov2/sorted v1/a",
        "grep -fv1/a -q v1/a",
    ],
)
def test_links_and_joined_options_mean_what_they_do_here(lab, command):
    local = lab.folder("local")
    for folder in local, lab.work:
        write(folder, {"v1/a": "1\n", "v2/a": "2\n"})
        (folder / "current").symlink_to("v1")
        (folder / "latest").symlink_to("v1/a")
    lab.run(*command.split(), cwd=local)
    lab.jm("run", "--", *command.split())
    assert [item for item in listing(lab.work) if not item[0].startswith(b"jm-")] == listing(local)


def test_a_cancelled_script_gives_its_output_files_and_no_other(lab):
    script = f"""#SBATCH -o logs/%a.out -e %a.err -a 7
echo out; echo err >&2; echo half >result; rm input; touch {lab.root}/began; {lab.latch().wait}
"""
    write(lab.work, {"job.sh": script, "input": "kept"})
    job = int(lab.jm("submit", "--", "sh", "job.sh", "input").out)
    until((lab.root / "began").exists)
    lab.jm("cancel", job)
    lab.wait(job, status=1)
    lab.jm("fetch", job, status=None)
    logs = {"logs/7.out": "out\n", "7.err": "err\n"}
    assert read(lab.work) == {"job.sh": script, "input": "kept"} | logs
    assert lab.jm("run", "--array", "1-4", "--", "ls").out == ""


def test_directives_are_read_where_lines_end_in_cr(lab):
    write(lab.work, {"job.py": "#!/usr/bin/python3\r#SBATCH -a 1-3\rprint('ran')\r"})
    assert lab.jm("run", "--", "python3", "job.py").out == "ran\n" * 3


def test_a_dot_that_is_not_sent_is_named(lab):
    write(lab.work, {"a": ""})
    assert "--attach ." in lab.jm("run", "--", "find", ".").err
    whole = lab.jm("run", "--attach", ".", "--", "find", ".")
    assert (whole.out.split(), whole.err) == ([".", "./a"], "")

"""A shipped task starts with what the steps before it would have left, had they run in turn."""

import pytest
from trees import shell, write

pytestmark = pytest.mark.usefixtures("worker")
SHOW = "find . -mindepth 1 | sort; find . -type f | sort | xargs -r grep -H ''"
FILES = {"a": "a\n", "d/b": "b\n", "d/e/c": "c\n"}


@pytest.mark.parametrize(
    "steps",
    [
        ["rm a; mv d/e f"],
        ["echo 1 >new; echo 1 >>a", "echo 2 >>new; echo 2 >>a", "echo 3 >>new"],
        ["echo 1 >new", "echo 2 >new", "echo 1 >new"],
        ["mkdir -p x/y; echo 1 >x/y/z; echo 1 >d/new; echo 1 >>a", "rm -r x d a"],
        ["rm -r a d", "mkdir d; echo 2 >a; echo 2 >d/new"],
        ["mkdir x; echo 1 >x/z; echo 1 >y", "rm -r x y; echo 2 >x; mkdir y; echo 2 >y/z"],
    ],
)
def test_later_steps_change_and_remove_the_files_of_earlier_ones(lab, steps):
    local = lab.folder("local")
    write(local, FILES)
    write(lab.work, FILES)
    flags = ["--attach", "."]
    for step in steps:
        lab.run("sh", "-ec", step, cwd=local)
        flags += ["--after", lab.submit(step, *flags)]
    expected = lab.run("sh", "-c", SHOW, cwd=local).out
    assert shell(lab, SHOW, *flags).out == expected
    assert lab.jm("replay", "last", 1).out == expected


def test_a_removal_leaves_what_another_task_made_or_never_saw(lab):
    write(lab.work, {"a": "a\n", "d/b": "b\n"})
    text = "if [ $JM_TASK = 1 ]; then echo 1 >>a; else rm -r a d; fi"
    first = lab.submit(text, "--attach", ".", tasks=2)
    write(lab.work, {"d/late": "late\n"})
    run = shell(lab, "grep -r '' . | sort", "--attach", ".", "--after", first)
    assert run.out.split() == ["./a:1", "./a:a", "./d/late:late"]


def test_results_above_the_directory_pass_on_under_their_names(lab):
    write(lab.root, {"out/old": "stale\n", "out/gone": "gone\n"})
    first = lab.submit("cd ../out; echo 1 >old; echo 2 >new; rm gone", "--attach", "../out")
    deeper = ("--attach", "../out", "--attach", f"../../{lab.root.name}/out", "--after", first)
    assert shell(lab, "cd ../out; grep '' *", *deeper).out.split() == ["new:2", "old:1"]
    assert shell(lab, "cat ../out/*", "--after", first).out == "2\n1\n"


def test_a_folder_keeps_its_mode_when_results_are_laid_in_it(lab):
    write(lab.work, {"private/a": ""})
    (lab.work / "private").chmod(0o700)
    first = lab.submit("touch private/b; mkdir -m 750 made", "--attach", ".")
    second = lab.submit("touch made/c", "--scratch", "--after", first)
    after = ("--attach", ".", "--after", second, "--after", first)
    assert shell(lab, "stat -c %a private made", *after).out.split() == ["700", "750"]

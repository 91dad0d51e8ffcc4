"""Result files that pass to dependent jobs, and binaries that choose their workers."""

import platform
import shutil

import pytest
from damage import remove_cached_files
from runners import submit
from trees import large_file, read, shell, write

pytestmark = pytest.mark.usefixtures("worker")
EVERY_FILE = "find . -type f | sort | xargs grep -H ''"


def test_a_job_finds_the_results_of_those_that_it_comes_after(lab):
    write(lab.work, {"out/1": "stale\n", "given": "given\n"})
    text = "echo $JM_TASK | tee out/$JM_TASK >clash; echo same >same; echo up >../up$JM_TASK"
    first = lab.submit(text, "--attach", "out", tasks=2)
    second = lab.submit("mkdir new; echo b >new/b", "--scratch")
    after = ("--after", first, "--after", second, "--attach", ".", "--array", "1-4")
    run = shell(lab, f"{EVERY_FILE}; echo + >>same; rm -r new", *after)
    expected = ["given:given", "jm-1/1/clash:1", "jm-1/2/clash:2"]
    expected += ["new/b:b", "out/1:1", "out/2:2", "same:same"]
    assert run.out.split() == [f"./{line}" for line in expected] * 4
    assert read(lab.work) == {"out/1": "stale\n", "given": "given\n", "same": "same\n+\n"}
    assert lab.jm("replay", "last", 2).out.split() == [f"./{line}" for line in expected]


def test_jobs_after_one_job_share_its_files_only_while_those_stay_the_same(lab):
    text = f"[ $JM_TASK = 1 -o -e {lab.root}/mended ] && echo $JM_TASK >out$JM_TASK"
    first = lab.submit(text, "--scratch", tasks=2)

    def look():
        return shell(
            lab, "cat *; echo spoilt >>out1; echo own >own", "--after-end", first, "--temporary"
        ).out.split()

    assert [look(), look(), look()] == [["1"]] * 3
    (lab.root / "mended").touch()
    lab.jm("retry", first)
    assert [look(), look()] == [["1", "2"]] * 2


def test_each_task_finds_those_of_the_task_with_its_number(lab, worker):
    first = lab.submit(
        "mkdir d$JM_TASK; echo $JM_TASK | tee out >d$JM_TASK/x", "--scratch", tasks=30
    )
    run = shell(lab, EVERY_FILE, "--after-each", first, "--array", "1-30")
    assert run.out == "".join(f"./d{n}/x:{n}\n./out:{n}\n" for n in range(1, 31))
    assert lab.jm("replay", "last", 7).out == "./d7/x:7\n./out:7\n"
    assert len(list((worker.state / "cache").iterdir())) <= 2


def test_large_and_many_results_pass_on(lab):
    digest = large_file(lab.root / "large", 9)
    text = f"head -c 60000 /dev/zero >z$JM_TASK; [ $JM_TASK != 50 ] || cp {lab.root}/large ."
    first = lab.submit(text, "--scratch", tasks=100)
    run = shell(lab, "cat z* | wc -c; sha256sum large", "--after", first)
    assert run.out.split() == ["6000000", digest, "large"]


def test_a_damaged_result_is_not_passed_on(lab, manager):
    first = lab.submit("head -c 200000 /dev/zero >out", "--scratch")
    lab.wait(first)
    (stored,) = manager.state.glob("files/*/1.1.*")
    with open(stored, "r+b") as file:
        file.seek(100000)
        file.write(b"rot")
    remove_cached_files(lab)
    run = shell(lab, "echo ran", "--after", first, status=1)
    assert run.out == "" and f"the result files of job {first} are damaged" in run.err
    assert "damaged" in lab.jm("fetch", first, status=3).err
    assert read(lab.work) == {}


def test_a_warm_runner_has_those_of_its_own_job(lab):
    for word in "one", "two":
        first = lab.submit(f"echo {word} >out", "--scratch")
        job = submit(lab, ["shell cat out"] * 4, "scratch", f"after={first}")
        lab.wait(job)
        assert lab.output(job) == f"{word}\n" * 4


def test_a_function_has_those_of_the_task_with_its_number(lab):
    first = lab.submit("echo $JM_TASK | tee out >only$JM_TASK", "--scratch", tasks=12)
    items = ["shell cat out only*"] * 12
    lab.wait(submit(lab, ["shell true"] * 4, "scratch"))
    job = submit(lab, items, "scratch", f"after-each={first}")
    lab.wait(job)
    assert lab.output(job) == "".join(f"{n}\n{n}\n" for n in range(1, 13))
    later = submit(lab, ["shell ls"] * 4, "scratch")
    lab.wait(later)
    assert lab.output(later) == ""


def test_an_attached_binary_goes_only_to_its_architecture(lab):
    shutil.copy("/bin/echo", lab.work / "native")
    assert lab.jm("run", "--", "./native", "ran").out == "ran\n"
    machine = 183 if platform.machine() == "x86_64" else 62  # EM_AARCH64, EM_X86_64
    with open(shutil.copy("/bin/echo", lab.work / "foreign"), "r+b") as file:
        file.seek(18)
        file.write(machine.to_bytes(2, "little"))
    assert "architecture" in lab.jm("submit", "--", "./foreign").err
    lab.jm("run", "--", "cksum", "./foreign")
    assert lab.status(2)["state"] == "queued"

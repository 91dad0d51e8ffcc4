"""Result files on their way home."""

import contextlib
import os
import signal
import struct

import pytest
from harness import needs_root, until
from odd_disk import odd_disk
from trees import awkward_tree, large_file, listing, read, shell, write

pytestmark = pytest.mark.usefixtures("worker")


def test_names_modes_links_and_empty_folders_come_home_as_they_were(lab):
    source = lab.folder("source")
    awkward_tree(source)
    assert lab.jm("run", "--", "cp", "-a", f"{source}/.", ".").err == ""
    assert listing(lab.work) == listing(source)
    assert "fetched 13 files" in lab.jm("fetch", "last", "--into", "../new/place").err
    assert listing(lab.root / "new/place") == listing(source)


def test_only_what_was_made_or_changed_comes_home(lab):
    write(lab.work, {"kept": "k", "touched": "t", "removed": "r", "changed": "c"})
    job = lab.submit("touch touched; rm removed; echo + >>changed; echo n >new", "--attach", ".")
    lab.wait(job)
    lab.jm("fetch", job, "--into", "../into")
    assert read(lab.root / "into") == {"changed": "c+\n", "new": "n\n", "touched": "t"}
    for _ in range(2):
        lab.jm("fetch", job)
        expected = {"kept": "k", "touched": "t", "changed": "c+\n", "new": "n\n"}
        assert read(lab.work) == expected | {"jm-1/before/removed": "r"}
        assert sorted(os.listdir(lab.work)) == sorted([*expected, "jm-1"])


def test_tasks_that_disagree_on_a_name_lose_nothing(lab):
    write(lab.work, {"log": "original "})
    text = "echo $JM_TASK >own$JM_TASK; echo same >same; [ $JM_TASK = 4 ] && exit; "
    text += "echo $JM_TASK >>log; echo $((JM_TASK / 3)) >out"
    run = shell(lab, text, "--attach", "log", "--array", "1-4")
    expected = {"log": "original ", "same": "same\n", "own4": "4\n"}
    for task in 1, 2, 3:
        expected[f"own{task}"] = f"{task}\n"
        expected[f"jm-1/{task}/log"] = f"original {task}\n"
        expected[f"jm-1/{task}/out"] = f"{task // 3}\n"
    assert read(lab.work) == expected
    assert "comes from several tasks: 6 such files are in jm-1/TASK/" in run.err
    lab.jm("fetch", 1)
    assert read(lab.work) == expected


def test_a_disagreement_gives_back_what_the_first_task_displaced(lab):
    shell(lab, "echo earlier >result", "--scratch")
    write(lab.work, {"mine": "mine"})
    run = shell(lab, "echo $JM_TASK | tee result >mine", "--scratch", "--array", "1-2")
    aside = {f"jm-2/{n}/{name}": f"{n}\n" for n in (1, 2) for name in ("result", "mine")}
    assert read(lab.work) == {"result": "earlier\n", "mine": "mine"} | aside
    assert sorted(os.listdir(lab.work)) == ["jm-2", "mine", "result"]
    assert sorted(os.listdir(lab.work / "jm-2")) == ["1", "2"]
    assert "made way" not in run.err


@pytest.mark.parametrize("first", [1, 2])
def test_a_disagreement_that_only_a_second_fetch_sees(lab, first):
    latch = lab.latch()
    text = f"echo $JM_TASK >log; [ $JM_TASK = {first} ] || {latch.wait}"
    job = lab.submit(text, "--scratch", tasks=2)
    lab.until_count(job, "succeeded", 1)
    lab.jm("fetch", job)
    latch.open()
    lab.wait(job)
    lab.jm("fetch", job)
    assert read(lab.work) == {"jm-1/1/log": "1\n", "jm-1/2/log": "2\n"}


def test_what_is_in_the_way_stays(lab):
    write(lab.work, {"edited": "1"})
    text = "for f in edited mine folder; do echo task >$f; done; mkdir file; echo task >file/x"
    job = lab.submit(text, "--attach", "edited")
    lab.wait(job)
    mine = {"edited": "2", "mine": "m", "folder/x": "f", "file": "f", "jm-1/1/mine": "older"}
    write(lab.work, mine)
    assert "would replace" in lab.jm("fetch", job).err
    aside = [f"jm-1.2/1/{name}" for name in ("edited", "mine", "folder", "file/x")]
    assert read(lab.work) == mine | dict.fromkeys(aside, "task\n")


def test_nothing_is_written_outside_the_target(lab):
    outside = lab.folder("outside")
    write(outside, {"file": "safe"})
    (lab.work / "door").symlink_to(outside)
    (lab.work / "window").symlink_to(outside / "file")
    first = f"ln -s {outside} made; mkdir door; echo 1 | tee door/file window >../above"
    text = f"if [ $JM_TASK = 1 ]; then {first}; else mkdir made; echo 2 >made/file; fi"
    assert "above the task's directory" in shell(lab, text, "--array", "1-2").err
    assert read(outside) == {"file": "safe"}
    assert not (lab.root / "above").exists()
    aside = {
        "1/door/file": "1\n",
        "1/window": "1\n",
        "1/outside/above": "1\n",
        "2/made/file": "2\n",
    }
    assert read(lab.work / "jm-1") == aside


def test_a_job_that_still_runs(lab):
    latch = lab.latch()
    text = f"echo $JM_TASK >out$JM_TASK; [ $JM_TASK = 2 ] || {latch.wait}"
    job = lab.submit(text, "--scratch", tasks=2)
    lab.until_count(job, "succeeded", 1)
    assert "1 of its 2 tasks had not ended" in lab.jm("fetch", job).err
    assert read(lab.work) == {"out2": "2\n"}
    latch.open()
    lab.wait(job)
    lab.jm("fetch", job)
    assert read(lab.work) == {"out1": "1\n", "out2": "2\n"}


def test_only_the_last_attempt_counts_even_if_it_failed(lab):
    shell(lab, "ls; touch try$JM_ATTEMPT; exit 1", "--retries", "1", status=1)
    assert read(lab.work) == {"try2": ""}


def test_a_failed_tasks_files_replace_nothing(lab):
    shell(lab, "echo whole >result", "--scratch")
    write(lab.work, {"data": "original", "kept": "kept"})
    shell(lab, "echo part | tee new >result; exit 1", "--scratch", status=1)
    shell(lab, "echo part >data; exit 1", "--attach", "data", status=1)
    shell(lab, "rm kept; echo part >copy; exit 1", "--attach", "kept", status=1)
    aside = dict.fromkeys(["jm-2/1/new", "jm-2/1/result", "jm-3/1/data", "jm-4/1/copy"], "part\n")
    assert read(lab.work) == {"result": "whole\n", "data": "original", "kept": "kept"} | aside


@pytest.mark.parametrize("disk", ["", "plain"])
def test_a_failed_tasks_files_make_way_for_those_of_its_retry(lab, disk):
    text = "echo $JM_ATTEMPT | tee out >index; [ $JM_ATTEMPT = 2 ]"
    shell(lab, text, "--scratch", status=1, env=odd_disk(disk))
    assert read(lab.work) == {"out": "1\n", "index": "1\n"}
    lab.jm("retry", 1)
    lab.wait(1)
    assert "has made way: 2 such files" in lab.jm("fetch", 1, env=odd_disk(disk)).err
    aside = {"jm-1/1/out": "1\n", "jm-1/1/index": "1\n"}
    assert read(lab.work) == {"out": "2\n", "index": "2\n"} | aside


def test_a_failed_tasks_files_make_way_for_a_later_job_until_one_confirms_them(lab):
    shell(lab, "echo part >out; echo whole >log; exit 1", "--scratch", status=1)
    shell(lab, "echo whole | tee out >log", "--scratch")
    shell(lab, "echo other | tee out >log", "--scratch")
    assert read(lab.work) == {"out": "other\n", "log": "other\n", "jm-1/1/out": "part\n"}


def test_a_failed_tasks_file_from_version_0_1_makes_way(lab):
    lab.wait(lab.submit("echo whole >out", "--scratch"))
    write(lab.work, {"out": "part"})
    os.setxattr(lab.work / "out", "user.jobmanager.failed", struct.pack("=3Q32x", 7, 3, 4))
    lab.jm("fetch", 1)
    assert read(lab.work) == {"out": "whole\n", "jm-7/3/out": "part"}


def test_a_worker_that_dies_during_an_upload_leaves_no_partial_file(lab, manager, worker):
    large_file(lab.root / "large", 200)
    text = f"[ $JM_ATTEMPT != 1 ] || exec cp {lab.root}/large out; echo whole >out"
    job = lab.submit(text, "--scratch")
    until(lambda: list(manager.state.glob("parts/*.1.1.3")))
    worker.kill()
    assert "no result files yet" in lab.jm("fetch", job).err
    worker.start()
    lab.wait(job)
    lab.jm("fetch", job)
    assert read(lab.work) == {"out": "whole\n"}


def test_results_past_the_limit_fail_their_task_at_once(lab):
    run = lab.jm("run", "--", "truncate", "-s", "257G", "vast", status=1)
    assert "with 'vast' the task's result files are over 256 GiB" in run.err
    assert lab.tasks(1)[0]["reason"] == "output_limit"


def test_a_damaged_result_is_refused(lab, manager):
    lab.wait(lab.submit("seq 100000 >out; touch a m z", "--scratch"))
    (stored,) = manager.state.glob("files/*/1.1.3")
    with open(stored, "r+b") as file:
        file.seek(9000)
        file.write(b"rot")
    assert "job 1" in (said := lab.jm("fetch", 1, status=3).err)
    assert "task 1" in said and "damaged" in said
    assert os.listdir(lab.work) == []


def is_writing_in(command, folder):
    with contextlib.suppress(OSError):
        fds = (f"/proc/{command.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{command.pid}/fd"))
        return any(os.readlink(fd).startswith(f"{folder}/") and os.stat(fd).st_size for fd in fds)


@pytest.mark.parametrize(
    ("number", "disk"), [(signal.SIGINT, "plain"), (signal.SIGKILL, ""), (signal.SIGKILL, "plain")]
)
def test_a_fetch_that_is_cut_short_leaves_no_partial_file(lab, manager, number, disk):
    job = lab.submit("head -c 200M /dev/zero >out; touch index", "--scratch")
    lab.wait(job)
    fetch = lab.jm_spawn("fetch", job, env=odd_disk(disk))
    until(lambda: is_writing_in(fetch, lab.work))
    manager.command.signal(signal.SIGSTOP)
    fetch.signal(number)
    fetch.finish(None)
    manager.command.signal(signal.SIGCONT)
    assert len(os.listdir(lab.work)) == (number == signal.SIGKILL and disk == "plain")
    shell(lab, "touch other", "--scratch")
    assert os.listdir(lab.work) == ["other"]


@pytest.mark.parametrize("disk", ["close", "plain close", "sync"])
def test_a_failed_close_or_sync_stores_nothing(lab, disk):
    write(lab.work, {"data": "original"})
    lab.wait(lab.submit("echo new | tee a data >z", "--attach", "data"))
    assert "cannot write" in lab.jm("fetch", 1, status=1, env=odd_disk(disk)).err
    assert os.listdir(lab.work) == ["data"]
    assert read(lab.work) == {"data": "original"}


@needs_root
def test_a_full_disk_at_home_loses_nothing(lab):
    disk = lab.small_disk("disk", "1m")
    run = shell(lab, "head -c 3000000 /dev/zero >big; echo said", cwd=disk, status=1)
    assert run.out == "said\n"
    assert "No space left" in run.err
    assert "jm fetch 1" in run.err
    assert os.listdir(disk) == []
    lab.jm("fetch", 1)
    assert (lab.work / "big").stat().st_size == 3000000

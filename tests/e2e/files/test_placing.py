"""The folder ends as a local run would leave it, and nothing is lost."""

import os
import shutil
import time

import pytest
from harness import WallClock, until
from odd_disk import AS_PLAIN_USER, odd_disk
from python import needs_python, script
from trees import listing, read, shell, write

with_worker = pytest.mark.usefixtures("worker")
both_disks = pytest.mark.parametrize("disk", ["", "plain"])

# Each runs on what those before it left.
STEPS = [
    "echo 1 | tee bam >bai; ln -s bam latest; mkdir -p d/e; echo 1 >d/e/f",
    "echo 2 | tee bam >bai; ln -sfn bai latest",
    "chmod 755 data; chmod 666 bai; chmod 701 d; mkdir -m 777 open",
    "mkdir -p ro/in; echo 1 >ro/in/f; chmod 444 ro/in/f; chmod 555 ro/in ro",
    "chmod u+w ro/in/f; echo 2 >ro/in/f; chmod 400 ro/in/f",
    "chmod u+w ro/in; touch ro/in/g; chmod 500 ro/in",
    "rm -r d; echo file >d; rm bai; mkdir bai; touch bai/x; rm latest; echo file >latest",
    "rm d; ln -s open d; rm -r bai; ln -s bam bai",
    "rm d; mkdir d; echo 3 >d/f",
    "gzip -n data; mv d moved; rmdir open",
    "mkdir many; cd many; seq 80 | xargs touch",
    "chmod -R u+w ro; rm -r ro many",
]


def folder_modes(top):
    return {str(path.relative_to(top)): path.lstat().st_mode for path in top.rglob("*")}


def after_a_tick(lab):
    """Files are stamped by a clock that lags by some milliseconds."""
    now, probe = time.time_ns(), lab.root / "tick"
    until(lambda: probe.touch() or probe.stat().st_ctime_ns > now)


@with_worker
@both_disks
def test_each_step_leaves_what_it_does_locally(lab, disk):
    local = lab.folder("local")
    for folder in local, lab.work:
        write(folder, {"data": "data"})
    for job, step in enumerate(STEPS, 1):
        lab.run("sh", "-ec", step, cwd=local, prefix=AS_PLAIN_USER)
        lab.wait(lab.submit(f"set -e; {step}", "--attach", "."))
        for _ in range(2):
            lab.jm("fetch", job, umask=0o77, prefix=AS_PLAIN_USER, env=odd_disk(disk))
            assert not list(lab.work.glob("jm-*/1")), step
            lab.run("sh", "-c", "mv jm-* .. 2>/dev/null; true")
            assert listing(lab.work) == listing(local), step
            assert folder_modes(lab.work) == folder_modes(local), step
    assert sorted(path.name for path in lab.root.glob("jm-*")) == ["jm-10", "jm-12"]
    assert read(lab.root / "jm-10") == {"before/data": "data", "before/d/f": "3\n"}


@with_worker
@both_disks
def test_a_rerun_replaces_unchanged_results_in_silence(lab, disk):
    text = "mkdir ro; echo $JM_JOB | tee bam ro/x unreadable >bai; ln -s $JM_JOB link; "
    text += "chmod 200 unreadable; chmod 444 bam; chmod 555 ro"
    for _ in range(2):
        assert shell(lab, text, "--scratch", prefix=AS_PLAIN_USER, env=odd_disk(disk)).err == ""
    assert (lab.work / "unreadable").stat().st_mode & 0o777 == 0o200
    (lab.work / "unreadable").chmod(0o600)
    assert read(lab.work) == dict.fromkeys(["bam", "bai", "ro/x", "unreadable"], "2\n")
    assert os.readlink(lab.work / "link") == "2"
    assert len(os.listdir(lab.work)) == 5


@with_worker
def test_a_file_stays_the_users_own_though_a_job_gave_the_same_bytes(lab):
    write(lab.work, {"out": "mine\n"})
    after_a_tick(lab)
    for text in "mine", "other":
        lab.jm("run", "--scratch", "--shell", f"echo {text} >out")
    assert read(lab.work) == {"out": "other\n", "jm-2/before/out": "mine\n"}


@with_worker
def test_what_else_was_there_before_the_submit_is_kept(lab):
    shell(lab, "echo result | tee edited >copied", "--scratch")
    mine = {"edited": "edit", "mine": "m", "folder/x": "x", "file": "f", "touched": "t"}
    write(lab.work, mine)
    shutil.copy2(lab.work / "copied", lab.work / "copy")
    shell(lab, "touch touched", "--attach", "touched")
    text = "mkdir file; echo new | tee edited mine folder file/y touched >copy"
    assert "is at 'jm-3/before/copy', as are 5 more" in shell(lab, text, "--scratch").err
    kept = {f"jm-3/before/{name}": text for name, text in (mine | {"copy": "result\n"}).items()}
    new = dict.fromkeys(["edited", "mine", "folder", "file/y", "touched", "copy"], "new\n")
    assert read(lab.work) == kept | new | {"copied": "result\n"}


@with_worker
@pytest.mark.parametrize("changed", ["bai", "data", "new", "removed"])
def test_a_change_after_the_submit_stays_and_all_of_the_task_goes_aside(lab, changed):
    shell(lab, "echo old | tee bam >bai", "--scratch")
    write(lab.work, {"data": "data", "removed": "removed"})
    before = read(lab.work)
    text = "echo new | tee bam bai data >new; rm removed"
    job = lab.submit(text, "--attach", "data", "--attach", "removed")
    after_a_tick(lab)
    write(lab.work, {changed: "mine"})
    os.utime(lab.work / changed, (1, 1))
    lab.wait(job)
    assert f"'{changed}' would replace something" in lab.jm("fetch", job).err
    aside = {f"jm-2/1/{name}": "new\n" for name in ("bam", "bai", "data", "new")}
    assert read(lab.work) == before | {changed: "mine"} | aside


@with_worker
@both_disks
def test_the_later_job_wins_in_whatever_order_they_are_fetched(lab, disk):
    for text in "echo 1 | tee bam >bai", "echo 2 >bam":
        lab.wait(lab.submit(text, "--scratch"))
    for job in 1, 2:
        lab.jm("fetch", job, "--into", "../rising", env=odd_disk(disk))
    assert read(lab.root / "rising") == {"bam": "2\n", "bai": "1\n"}
    lab.jm("fetch", 2, env=odd_disk(disk))
    assert "a later job's result" in lab.jm("fetch", 1, env=odd_disk(disk)).err
    assert read(lab.work) == {"bam": "2\n", "jm-1/1/bam": "1\n", "jm-1/1/bai": "1\n"}


@with_worker
def test_times_are_the_tasks_own(lab):
    text = "mkdir d; echo same >f; ln -s f l; touch -d 2001-02-03 old;"
    text += "touch -d 2090-01-01 ahead; stat -c '%n %y' ahead d f l old"
    for _ in range(2):
        said = shell(lab, text, "--scratch").out
        assert lab.run("stat", "-c", "%n %y", "ahead", "d", "f", "l", "old").out == said
        (lab.work / "d").rmdir()
    os.utime(lab.work / "f", (5, 5))
    lab.jm("fetch", 2)
    assert (lab.work / "f").stat().st_mtime == 5


@pytest.mark.parametrize("step", ["-10m", "+10m"])
@pytest.mark.parametrize("wrong", ["worker", "manager", "client"])
def test_a_wrong_clock_misleads_neither_make_nor_the_fetch(lab, wrong, step):
    """Only for the worker do files seem to be stamped by that clock too."""
    env = {wrong: WallClock(lab, step).env | {"FAKE_UTIME": 0}}
    env[wrong] |= {} if wrong == "worker" else {"NO_FAKE_STAT": 1}
    lab.manager(env=env.get("manager"))
    lab.worker(env=env.get("worker"))
    write(lab.work, {"in": "in", "out": "before"})
    text = "cp in out; sleep 0.05; cp in index"
    lab.wait(lab.submit(text, "--attach", "in", env=env.get("client")))
    lab.jm("fetch", 1, env=env.get("client"))
    assert read(lab.work) == {"in": "in", "out": "in", "index": "in", "jm-1/before/out": "before"}
    source, out, index = ((lab.work / name).stat().st_mtime for name in ("in", "out", "index"))
    assert source <= out < index <= time.time()
    lab.wait(lab.submit("echo task >late", "--scratch", env=env.get("client")))
    after_a_tick(lab)
    write(lab.work, {"late": "mine"})
    lab.jm("fetch", 2, env=env.get("client"))
    assert (lab.work / "late").read_text() == "mine"


@with_worker
def test_a_later_step_rewrites_an_earlier_ones_file(lab):
    one = lab.submit("echo 1 | tee a b >c", "--scratch")
    two = lab.submit("echo 2 >>a; mv c d", "--scratch", "--after", one)
    three = lab.submit("echo 3 >b", "--scratch", "--after", two)
    lab.wait(three)
    for job in one, two, three:
        lab.jm("fetch", job)
    assert read(lab.work) == {"a": "1\n2\n", "b": "3\n", "d": "1\n", "jm-2/before/c": "1\n"}


@with_worker
def test_an_earlier_step_that_is_fetched_later_adds_only_what_is_missing(lab):
    one = lab.submit("echo 1 | tee a >b", "--scratch")
    shell(lab, "echo 2 >>a", "--scratch", "--after", one)
    lab.jm("fetch", one)
    assert read(lab.work) == {"a": "1\n2\n", "b": "1\n"}


@with_worker
def test_what_the_user_named_above_the_directory_comes_home(lab):
    here = lab.folder("work/deep")
    write(lab.work, {"lib/a": "a", "out/old": "old"})
    command = ("sh", "-c", 'echo + | tee -a ../lib/a ../stray "$@"', "-", "../out/b", "../c{}")
    lab.jm("run", "--attach", "../lib", "--", *command, ":::", "1", cwd=here)
    files = {"lib/a": "a+\n", "out/old": "old", "out/b": "+\n", "c1": "+\n"}
    assert read(lab.work) == files | {"deep/jm-1/1/outside/stray": "+\n"}
    lab.jm("fetch", 1, "--into", "../other/place")
    assert os.listdir(lab.root / "other") == ["place"]


@needs_python
@with_worker
def test_a_futures_files_are_in_place_with_its_value(lab):
    write(lab.work, {"data": "original"})
    script(
        lab,
        """
        from pathlib import Path
        def put(name, text): Path(name).write_text(text)
        with jm.Executor(attach=["data"]) as pool:
            pool.submit(put, "data", "changed").result()
            assert Path("data").read_text() == "changed"
            list(pool.map(put, ["out"], ["from the map"]))
            pool.submit(put, "out", "later").result()
            assert Path("out").read_text() == "later"
            put("mine", "between two calls")
            pool.submit(put, "mine", "task").result()
            assert Path("mine").read_text() == "task"
        (aside,) = Path().glob("jm-*")
        names = sorted(str(path) for path in Path().rglob("*") if path.is_file())
        assert names[:-1] == ["data", f"{aside}/before/mine", "mine", "out"], names
        """,
    )


@needs_python
@with_worker
def test_a_child_rewrites_its_parents_file(lab):
    script(
        lab,
        """
        from pathlib import Path
        def add(name, text, *_): print(text, end="", file=open(name, "a"), flush=True)
        with jm.Executor(scratch=True) as pool:
            last = None
            for text in "123":
                last = pool.submit(add, "chain", text, last)
            last.result()
            assert Path("chain").read_text() == "123"
            root = pool.submit(add, "fork", "root")
            for child in [pool.submit(add, "fork", text, root) for text in "ab"]:
                child.result()
        assert Path("fork").read_text() == "root"
        assert sorted(path.read_text() for path in Path().glob("jm-*/*/*")) == ["roota", "rootb"]
        """,
    )

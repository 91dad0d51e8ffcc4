"""One copy of a large input for all of a worker's slots, which each task may still change."""

import contextlib
import functools
import itertools
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import hosts
import pytest
from harness import BUILD, needs_root, sanitizer, until
from hosts import UID, unit_limits
from runners import RUNNER, submit
from trees import MIB, cached, large_file, read, shell, write

pytestmark = needs_root
SIZE = 16  # MiB, which is enough to be shared
SLOTS = 4
KINDS = "root", "shared", "rootless"


@functools.cache
def overlays_need_no_root():
    """TSan starts a thread in each process, which then cannot enter a user namespace."""
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    trial = subprocess.run(["unshare", "-Urm", "true"], user=UID, group=UID, check=False)
    return release >= (6, 16) and trial.returncode == 0 and sanitizer() != "tsan"


def rootless_worker(lab, slots, prefix=()):
    if not overlays_need_no_root():
        pytest.skip("needs overlays in a user namespace")
    return hosts.rootless_worker(lab, slots=slots, prefix=prefix)


def start(lab, kind, slots=SLOTS):
    lab.folder("marks").chmod(0o1777)
    if kind == "rootless":
        return rootless_worker(lab, slots)
    if kind == "shared":
        return lab.worker(slots=slots, token=lab.invite("pcs", "--worker"), prefix=unit_limits())
    return lab.worker(slots=slots)


def runner(lab):
    """Where every account can reach it."""
    shutil.copytree(BUILD / "lib", lab.root / "lib")
    return shutil.copy(RUNNER, lab.folder("bin"))


def copies(worker):
    """How many times the input's size the worker's files take on the disk."""
    blocks = {}
    for folder, _, names in os.walk(worker.state):
        for status in (os.lstat(Path(folder, name)) for name in names):
            blocks[status.st_ino] = status.st_blocks
    return round(sum(blocks.values()) * 512 / (SIZE * MIB))


def meeting(lab):
    """Gives a latch, and shell text by which a task says that it has come to it, and waits."""
    latch = lab.latch()
    return latch, f"mktemp -p {lab.root}/marks >/dev/null; {latch.wait}"


def until_met(lab, count):
    until(lambda: len(os.listdir(lab.root / "marks")) == count, f"{count} tasks to start")


def bytes_moved(worker, counter="rchar"):
    """By its guardians, and by those of their tasks that have ended."""
    children = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
    texts = (Path(f"/proc/{pid}/io").read_text() for pid in children)
    return sum(int(re.search(rf"{counter}: (\d+)", text)[1]) for text in texts)


def starts_with(path, start):
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read(len(start)) == start


def spoil(worker):
    (blob,) = (path for path in cached(worker) if path.stat().st_size == SIZE * MIB)
    before = blob.stat()
    with open(blob, "r+b") as file:
        file.seek(MIB)
        file.write(b"rot")
    os.utime(blob, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["commands", "functions"])
def test_one_copy_serves_all_slots_and_a_later_job(lab, manager, kind, how):
    worker = start(lab, kind)
    digest = large_file(lab.folder("work/data") / "large", SIZE)
    latch, wait = meeting(lab)
    text = f"{wait}; sha256sum <data/large"
    if how == "commands":
        job = lab.submit(text, "--attach", "data", tasks=SLOTS)
    else:
        job = submit(lab, [f"shell {text}"] * SLOTS, "attach=data", program=runner(lab))
    until_met(lab, SLOTS)
    assert copies(worker) == 1
    assert bytes_moved(worker) < SIZE * MIB / 2
    assert str(worker.state) not in Path("/proc/self/mountinfo").read_text()
    latch.open()
    lab.wait(job)
    assert lab.output(job).split()[::2] == [digest] * SLOTS

    os.utime(lab.work / "data/large", (5, 7))
    (lab.work / "data/large").chmod(0o750)
    before = bytes_moved(worker)
    run = shell(lab, "stat -c '%h %Y %a' data/large; test -O data/large", "--attach", "data")
    assert run.out == "1 7 750\n"
    assert copies(worker) == 1
    if how == "commands":  # a runner's own reading counts whenever it ends
        assert bytes_moved(worker) - before < SIZE * MIB / 2


@pytest.mark.parametrize("kind", KINDS)
def test_one_copy_of_a_parents_file_serves_all_slots(lab, manager, kind):
    worker = start(lab, kind)
    digest = large_file(lab.root / "large", SIZE)
    parent = lab.submit(f"cp {lab.root}/large made", "--scratch")
    latch, wait = meeting(lab)
    job = lab.submit(f"{wait}; sha256sum <made", "--scratch", "--after", parent, tasks=SLOTS)
    until_met(lab, SLOTS)
    assert copies(worker) == 2  # with the stream that it came in
    latch.open()
    lab.wait(job)
    assert lab.output(job).split()[::2] == [digest] * SLOTS


@pytest.mark.parametrize("kind", KINDS)
def test_a_chain_copies_each_file_once_and_keeps_none_that_nobody_uses(lab, manager, kind):
    worker = start(lab, kind, slots=1)
    size = SIZE * MIB
    seeds = itertools.count()

    def copies_in_a_chain():
        before, latch, seed = bytes_moved(worker, "wchar"), lab.latch(), next(seeds)
        Path(latch.path).chmod(0o666)
        job = lab.submit(f"{latch.wait}; echo {seed} >1; truncate -s {size} 1", "--scratch")
        for step in 2, 3:
            text = (
                f"(head -n 1 {step - 1}; echo {step}) | paste -s >{step}; truncate -s {size} {step}"
            )
            job = lab.submit(f"{text}; head -n 1 {step}", "--scratch", "--after", job)
        latch.open()
        lab.wait(job)
        assert lab.output(job).split() == [str(seed), "2", "3"]
        return (bytes_moved(worker, "wchar") - before) // size

    until(lambda: copies_in_a_chain() == 3)  # more, if a step waited for seconds
    until(lambda: not any(starts_with(path, b"0\t2\t3\n") for path in cached(worker)))


def test_files_from_packs_are_shared_too(lab, manager):
    worker = start(lab, "root")
    write(lab.work, {f"set/{n % 7}/{n}": os.urandom(MIB // 8) for n in range(8 * SIZE)})
    text = "cat set/*/* | sha256sum"
    latch, wait = meeting(lab)
    job = lab.submit(f"{wait}; {text}", "--attach", "set", tasks=SLOTS)
    until_met(lab, SLOTS)
    assert copies(worker) == 2  # with the packs
    latch.open()
    lab.wait(job)
    assert lab.output(job) == lab.run("sh", "-c", text).out * SLOTS


MAPPED = (
    "import mmap; f = open('data/large', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[9:12] = b'new'"
)
CHANGES = [
    "echo more >>data/large",
    "truncate -s 5 data/large",
    "chmod 600 data/large",
    "mv data/large moved",
    "rm -r data",
    "gzip -1 -n data/large",
    "ln data/large twin; ln -s $PWD/twin link",
    f'/usr/bin/python3 -c "{MAPPED}"',
    "/usr/bin/python3 -c \"import os; os.rename('data', 'other')\"",
    "/usr/bin/python3 -c \"import os; os.rename(os.getcwd() + '/data/in/', 'in')\"",
]
SURVEY = "find . ! -type d | sort | xargs -r stat -Lc '%n %a %s'; cat */large twin moved | cksum"


@pytest.mark.parametrize("kind", KINDS)
def test_a_task_changes_only_its_own_inputs(lab, manager, kind):
    start(lab, kind, slots=1)
    write(
        lab.work,
        {"data/large": bytes(SIZE * MIB), "data/small": "small", "data/in/a/b": bytes(MIB)},
    )
    cases = " ".join(f"{n}) {change};;" for n, change in enumerate(CHANGES, 1))
    text = f"{SURVEY}; case $JM_TASK in {cases} esac || exit; {SURVEY}"
    job = lab.submit(text, "--attach", "data", tasks=len(CHANGES))
    lab.wait(job)
    for task in range(1, len(CHANGES) + 1):
        local = shutil.copytree(lab.work, lab.root / "local")
        assert (
            lab.output(job, task) == lab.run("sh", "-c", text, cwd=local, env={"JM_TASK": task}).out
        )
        shutil.rmtree(local)


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_changed_input_is_a_result(lab, manager, kind):
    start(lab, kind, slots=1)
    for name in "kept", "opened", "cut", "closed", "gone":
        write(lab.work, {f"d/{name}": "x" * (SIZE * MIB // 4)})
    text = "cat d/kept >/dev/null; : >>d/opened; truncate -s 3 d/cut; chmod 600 d/closed; rm d/gone"
    alias = lab.root / "marks/alias"
    job = lab.submit(
        f"{text}; ln -s $PWD/.. {alias}; ln -s {alias}/work/d/cut link", "--attach", "d"
    )
    lab.wait(job)
    into = lab.root / "into"
    lab.jm("fetch", job, "--into", into)
    assert read(into) == {"d/cut": "xxx", "d/closed": "x" * (SIZE * MIB // 4)}
    assert (into / "d/closed").stat().st_mode & 0o777 == 0o600
    assert os.readlink(into / "link") == "d/cut"


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_runner_gets_back_what_a_task_changed(lab, manager, kind):
    start(lab, kind, slots=1)
    digest = large_file(lab.folder("work/data") / "large", SIZE)
    changes = "true", "echo >>data/large", "mv data other", "true"
    items = [f"shell echo $PPID; sha256sum <data/large; {change}" for change in changes]
    job = submit(lab, items, "attach=data", program=runner(lab))
    lab.wait(job)
    words = lab.output(job).split()
    assert len(set(words[::3])) == 1 and words[1::3] == [digest] * len(changes)


def test_a_damaged_input_is_read_through_once_and_fetched_again(lab, manager):
    worker = start(lab, "root")
    digest = large_file(lab.work / "large", SIZE)
    shell(lab, "true", "--attach", "large")
    spoil(worker)
    latch, wait = meeting(lab)
    options = "--attach", "large", "--at-most-once"
    job = lab.submit(f"{wait}; sha256sum <large", *options, tasks=SLOTS)
    until_met(lab, SLOTS)
    assert SIZE * MIB <= bytes_moved(worker) < 3 * SIZE * MIB
    latch.open()
    lab.wait(job)
    assert lab.output(job).split()[::2] == [digest] * SLOTS


@pytest.mark.parametrize("how", ["commands", "functions"])
def test_a_task_whose_input_is_damaged_under_it_runs_again(lab, manager, how):
    worker = start(lab, "root", slots=1)
    digest = large_file(lab.work / "large", SIZE)
    latch, wait = meeting(lab)
    text = f"{wait}; sha256sum <large"
    if how == "commands":
        job = lab.submit(text, "--attach", "large")
    else:
        job = submit(lab, [f"shell {text}"], "attach=large")
    until_met(lab, 1)
    spoil(worker)
    latch.open()
    lab.wait(job)
    assert lab.output(job).split()[0] == digest


def test_an_input_in_use_outlasts_the_caches_limit_and_then_goes(lab, manager):
    worker = lab.worker("w1", "--cache-size", "1M", slots=2)
    lab.folder("marks")
    large_file(lab.root / "large", SIZE)
    parent = lab.submit(f"cp {lab.root}/large made", "--scratch")
    latch, wait = meeting(lab)
    job = lab.submit(f"{wait}; cmp made {lab.root}/large", "--scratch", "--after", parent)
    until_met(lab, 1)
    write(lab.work, {"other": os.urandom(2 * MIB)})
    shell(lab, "true", "--attach", "other")
    latch.open()
    lab.wait(job)
    until(lambda: sum(path.stat().st_size for path in cached(worker)) < SIZE * MIB)


def test_users_share_nothing(lab, manager):
    worker = start(lab, "shared")
    ann, bob = lab.user("ann"), lab.user("bob")
    large_file(lab.work / "large", SIZE)
    latch, wait = meeting(lab)
    job = lab.submit(wait, "--attach", "large", **ann)
    until_met(lab, 1)
    paths = [path for path in worker.state.rglob("*") if path.stat().st_size == SIZE * MIB]
    assert len(paths) == 3  # the blob, its link and its stub
    reads = "; ".join(f"head -c 1 {path}" for path in paths)
    assert shell(lab, f"{reads}; ls", "--attach", "large", **bob).out == "large\n"
    assert copies(worker) == 2
    latch.open()
    lab.wait(job, **ann)


@pytest.mark.skipif(not os.path.isdir("/etc/ssh/ssh_config.d"), reason="needs ssh")
def test_without_root_a_task_keeps_its_ids_and_the_settings_of_ssh(lab, manager):
    write(lab.root, {"ssh/lab.conf": "Port 2222\n"})
    cover = f'mount --bind {lab.root}/ssh /etc/ssh/ssh_config.d && exec "$@"'
    rootless_worker(lab, 1, prefix=("unshare", "--mount", "sh", "-c", cover, "sh"))
    large_file(lab.work / "large", SIZE)
    text = (
        "id -u; id -g; grep CapEff /proc/self/status; cd /etc/ssh/ssh_config.d; cat *; stat -c %u *"
    )
    run = shell(lab, text, "--attach", "large")
    assert run.out.split() == f"{UID} {UID} CapEff: {0:016} Port 2222 {UID}".split()


def test_a_worker_that_cannot_mount_copies_and_says_so_once(lab, manager):
    worker = lab.worker(slots=2, prefix=unit_limits("CAP_SYS_ADMIN"))
    digest = large_file(lab.work / "large", SIZE)
    run = shell(lab, "sha256sum <large; rm large", "--attach", "large", "--array", "1-4")
    assert run.out.split()[::2] == [digest] * 4
    assert worker.log.count("each slot gets its own copy of large inputs") == 1


def test_a_killed_worker_leaves_no_mount_and_the_next_clears_up(lab, manager):
    worker = start(lab, "root", slots=1)
    large_file(lab.work / "large", SIZE)
    _, wait = meeting(lab)
    job = lab.submit(f"readlink /proc/self/ns/mnt >{lab.root}/space; {wait}", "--attach", "large")
    until_met(lab, 1)
    assert (lab.root / "space").read_text().strip() != os.readlink("/proc/self/ns/mnt")
    worker.kill()
    lab.jm("cancel", job)
    worker.start()
    assert str(worker.state) not in Path("/proc/self/mountinfo").read_text()
    assert os.listdir(worker.state / "scratch") == []
    assert [path.stat().st_nlink for path in cached(worker)] == [1, 1]

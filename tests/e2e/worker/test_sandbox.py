"""What tasks see of a worker's machine, and how much of it they may take."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, needs_root, until
from hosts import in_place_of, rootless_worker, shared_worker
from python import needs_python, script

pytestmark = [needs_root, pytest.mark.usefixtures("manager")]
TEMPORARY = "/tmp", "/var/tmp", "/dev/shm"


def shell(lab, text, *flags, mode="--scratch", status=0, **options):
    return lab.jm("run", mode, *flags, "--", "sh", "-c", text, status=status, **options)


def private_worker(lab, kind, *flags, slots=1):
    if kind == "rootless":
        return rootless_worker(lab, "--private-tmp", *flags, slots=slots)
    return shared_worker(lab, *flags, slots=slots, hides_lab=True)


def on_host(name):
    return [folder for folder in TEMPORARY if Path(folder, name).exists()]


@pytest.mark.parametrize("kind", ["shared", "rootless"])
def test_temporary_files_reach_neither_the_host_nor_the_next_task(lab, kind):
    worker, name = private_worker(lab, kind), f"{lab.root.name}-left"
    text = f"""set -e; readlink /proc/self/ns/mnt; test ! -e {lab.work}
    for folder in {" ".join(TEMPORARY)}; do
        mkdir $folder/{name}; seq 999 >$folder/{name}/file; chmod 0 $folder/{name}
    done"""
    namespaces = shell(lab, text, "--array", "1-20", "--retries", "0").out.split()
    assert len(namespaces) == 20 and os.readlink("/proc/self/ns/mnt") not in namespaces
    assert on_host(name) == []
    until(lambda: not list((worker.state / "scratch").glob("task-*")))


@pytest.mark.parametrize("case", ["own worker", "in place"])
def test_some_tasks_keep_the_machines_temporary_folders(lab, case):
    if case == "in place":
        shared_worker(lab, hides_lab=True)
    else:
        lab.worker()
    (lab.root / "note").write_text("real\n")
    mode = "--in-place" if case == "in place" else "--scratch"
    assert shell(lab, f"cat {lab.root}/note", mode=mode).out == "real\n"


def test_only_members_of_one_group_share_their_shared_memory(lab):
    private_worker(lab, "shared", slots=3)
    text = """touch /dev/shm/$JM_RANK /tmp/rank-$JM_RANK
    until [ -e /dev/shm/0 -a -e /dev/shm/1 ]; do sleep 0.02; done; echo /dev/shm/* /tmp/rank-*"""
    before = set(Path("/dev/shm").glob("jobmanager-*-1-*"))
    assert shell(lab, text, "--together", "2").out.splitlines() == [
        f"/dev/shm/0 /dev/shm/1 /tmp/rank-{rank}" for rank in range(2)
    ]
    assert shell(lab, "ls /dev/shm").out == ""
    until(lambda: set(Path("/dev/shm").glob("jobmanager-*-1-*")) <= before)


@needs_python
def test_a_runner_keeps_what_it_started_with_and_nothing_of_a_task(lab):
    shared_worker(lab, slots=1)
    script(
        lab,
        """
        def start():
            open("/tmp/left-by-start", "w").close()

        def task(path):
            folders = "/tmp", "/var/tmp", "/dev/shm"
            found = [name for at in folders for name in os.listdir(at) if name.startswith("left")]
            os.makedirs(os.path.dirname(path), exist_ok=True)
            open(path, "w").close()
            return os.getpid(), found

        paths = "/tmp/left", "/var/tmp/left", "/dev/shm/left", "/tmp/left/in", "/tmp/left"
        with jm.Executor(initializer=start, scratch=True) as pool:
            pids, found = zip(*(pool.submit(task, path).result() for path in paths))
        assert list(found) == [["left-by-start"]] * len(paths), found
        assert pids[0] == pids[1] == pids[2] != pids[3] != pids[4], pids
        """,
    )


@pytest.fixture
def homes(lab):
    if any(path.is_relative_to("/home") for path in (ROOT, BUILD, Path(sys.executable))):
        pytest.skip("needs a /home that it can replace")
    for name in "owner", "data", "ann/project":
        (lab.folder(f"homes/{name}") / "file").write_text(f"{name}\n")
    return in_place_of(home=lab.root / "homes")


def test_a_private_uid_sees_only_the_homes_that_are_shown(lab, homes):
    flags = "--show", "/home/data", "--show", "/home/absent"
    worker = shared_worker(lab, *flags, prefix=homes, hides_lab=True)
    text = f"ls /home; cat /home/data/file; ls {'../' * 20}home"
    assert shell(lab, text).out.split() == ["data", "data", "data"]
    assert shell(lab, "ls /home", mode="--in-place").out.split() == ["data"]
    at_home = *homes, "env", "--chdir=/home/ann/project"
    run = shell(lab, "ls /home; cat file", mode="--in-place", prefix=at_home)
    assert run.out.split() == ["ann", "data", "ann/project"]
    assert len(os.listdir(f"/proc/{worker.pid}/root/home")) == 3


def test_the_jm_of_a_worker_that_is_installed_in_a_home_is_shown(lab, homes):
    top = "/home/ann/installed"
    script = f'mkdir -p {top} && mount --bind {BUILD} {top} && exec "$@"'
    worker = shared_worker(lab, prefix=(*homes, "sh", "-c", script, "-"), hides_lab=True)
    worker.stop()
    worker.argv[0] = f"{top}/bin/workerd"
    worker.start()
    listing, version = shell(
        lab, f"echo $(ls /home/ann {top}/bin); {top}/bin/jm --version"
    ).out.splitlines()
    assert listing.split() == ["/home/ann:", "installed", f"{top}/bin:", "jm"]
    assert version + "\n" == lab.jm("--version").out


def test_a_private_uid_has_a_name_and_a_home(lab):
    before = [Path("/etc", name).read_text() for name in ("passwd", "group")]
    private_worker(lab, "shared")
    text = (
        "whoami; id -gn; getent passwd $(id -u) | cut -d: -f6; echo $HOME; id -un 0; touch ~/file"
    )
    user, group, home, variable, root = shell(lab, text, **lab.user("ann")).out.split()
    assert (user, group, home, root) == ("jm-ann", "jm-ann", variable, "root")
    assert Path(home, "file").exists()
    assert [Path("/etc", name).read_text() for name in ("passwd", "group")] == before


def test_a_worker_says_what_it_cannot_do_without_namespaces(lab):
    worker = shared_worker(lab, without=["CAP_SYS_ADMIN"])
    assert "own /tmp" in worker.log and "cannot make a mount namespace" in worker.log
    assert shell(lab, "echo ran").out == "ran\n"


def test_a_folder_to_show_has_an_absolute_path(lab):
    assert "absolute path" in lab.run("workerd", "--show", "data", status=2).err


def largest_is_ended(lab, takes, sizes, reason, **other_user):
    """Each task fits by itself. The first takes its part, and outlives the second."""
    latch = lab.latch()
    lab.folder("marks").chmod(0o1777)
    flags = "--scratch", "--retries", "0"
    texts = [takes(size, f"touch {lab.root}/marks/{size}; {latch.wait}") for size in sizes]
    small = lab.submit(texts[0], *flags, **other_user)
    until((lab.root / "marks" / str(sizes[0])).exists)
    large = lab.submit(texts[1], *flags)
    lab.wait(large, status=1)
    assert lab.tasks(large)[0]["reason"] == reason
    latch.open()
    lab.wait(small, **other_user)
    return lab.jm("status", large).out


@pytest.mark.parametrize(
    "writes",
    ["exec 3>file", "exec 3>/tmp/file", "exec 3>~/file", "exec 3>/var/tmp/f; rm /var/tmp/f"],
)
def test_tasks_together_stay_within_the_scratch_size(lab, writes):
    shared_worker(lab, "--scratch-size", "5M")

    def takes(size, then):
        return (
            f"{writes if size == 4 else 'exec 3>/dev/shm/f'}; head -c {size}M /dev/zero >&3; {then}"
        )

    assert "scratch_size" in largest_is_ended(lab, takes, (2, 4), "host_fault", **lab.user("ann"))


@pytest.mark.parametrize("limit", ["--scratch-size", "--memory"])
def test_the_shared_memory_of_a_group_counts_once(lab, limit):
    shared_worker(lab, limit, "40M", slots=3)

    def group(size, then):
        text = f"[ $JM_RANK = 1 ] || head -c {size}M /dev/zero >/dev/shm/f; {then}"
        return lab.submit(text, "--together", 2, "--scratch", "--retries", "0")

    lab.wait(group(25, "sleep 1"))
    lab.wait(job := group(50, "sleep 600"), status=1)
    reason = "out_of_memory" if limit == "--memory" else "host_fault"
    assert reason in {task["reason"] for task in lab.tasks(job)}


def test_a_task_cannot_take_the_last_of_a_shared_workers_disk(lab):
    disk = lab.small_disk("disk", "100M")
    shared_worker(lab, "--scratch", disk)
    job = lab.submit("head -c 97M /dev/zero >/tmp/file; sleep 600", "--scratch", "--retries", "0")
    lab.wait(job, status=1)
    assert "kept for its owner" in lab.jm("status", job).out
    assert shutil.disk_usage(disk).free > 90 << 20


def test_tasks_that_ask_for_no_memory_stay_within_the_workers(lab):
    lab.worker("w1", "--memory", "100M")

    def takes(size, then):
        program = f"import os; held = b'x' * ({size} << 20); os.system('{then}')"
        return f'{sys.executable} -c "{program}"'

    largest_is_ended(lab, takes, (30, 80), "out_of_memory")

"""What a shipped task finds in its scratch folder, and how it gets there."""

import contextlib
import hashlib
import os
import random
import shutil
import stat
import sys
from pathlib import Path

import pytest
from harness import BUILD, memory_mib, needs_root, sanitized, until
from python import needs_python, script
from trees import LISTING, MIB, awkward_tree, cached, large_file, listing, shell, write
from wire import Peer


def test_names_modes_links_and_empty_folders_arrive_as_they_were(lab, worker):
    awkward_tree(lab.work)
    run = lab.jm("run", "--attach", ".", "--", sys.executable, "-c", LISTING)
    assert run.out.strip() == repr(listing(lab.work))
    assert run.err == ""


def test_the_submit_directory_need_not_exist_on_the_worker(lab, manager):
    here = lab.folder("project")
    write(here, {"in": "text\n"})
    job = lab.submit("cat in; tr a-z A-Z <in >out", "--attach", "in", cwd=here)
    shutil.rmtree(here)
    lab.worker()
    lab.wait(job)
    lab.jm("fetch", job)
    assert (lab.output(job), (lab.work / "out").read_text()) == ("text\n", "TEXT\n")


def test_the_default_mode(lab):
    assert lab.jm("run", "--", "pwd").out == f"{lab.work}\n"
    assert lab.jm("run", "--scratch", "--", "pwd").out != f"{lab.work}\n"
    lab.manager()
    lab.worker()
    write(lab.work, {"unnamed": ""})
    assert lab.jm("run", "--", "ls", "-A", ".").out == ""
    assert lab.jm("run", "--in-place", "--", "ls").out == "unnamed\n"
    assert "--attach" in lab.jm("run", "--shell", "--", "cat unnamed", status=2).err
    assert lab.jm("run", "--shell", "--scratch", "--", "ls").out == ""


def test_a_job_keeps_its_snapshot_and_the_next_gets_the_new_code(lab, worker):
    jobs = []
    for version in "old", "new":
        write(lab.work, {"prog": f"#!/bin/sh\necho {version}\n"})
        (lab.work / "prog").chmod(0o755)
        os.utime(lab.work / "prog", (1, 1))
        jobs.append(int(lab.jm("submit", "--hold", "--", "./prog").out))
    for job in reversed(jobs):
        lab.jm("release", job)
        lab.wait(job)
    assert [lab.output(job) for job in jobs] == ["old\n", "new\n"]


def test_paths_above_keep_their_layout(lab, worker):
    write(lab.root, {"lib/a": "a", "deep/er/b": "b", "deep/c": "c", "elsewhere/d": "d"})
    attach = ["../../lib", "../er/b", "..", lab.root / "elsewhere/d", lab.root / "deep/er/b"]
    flags = [word for path in attach for word in ("--attach", path)]
    run = shell(lab, "cat ../../lib/a b ../er/b ../c d; ls ../..", *flags, cwd=lab.root / "deep/er")
    assert run.out == "abbcddeep\nlib\n"


def test_what_a_command_names_is_attached_with_one_line(lab, worker):
    files = {"a b": "1", "../up": "2", "conf": "3", "folder/x": "4", "out/old": "", "other": ""}
    write(lab.work, files | {"prog": '#!/bin/sh\ncat "$1" $2 ${3#*=} $4/x >$5; ls . out\n'})
    (lab.work / "prog").chmod(0o755)
    run = lab.jm("run", "--", "./prog", "a b", "../up", "--config=conf", "folder", "out/new", ".")
    assert run.out == ".:\na b\nconf\nfolder\nout\nprog\n\nout:\nnew\n"
    assert (lab.work / "out/new").read_text() == "1234"
    (line,) = run.err.splitlines()
    assert "attached './prog', 'a b', '../up' and 2 more" in line


def test_a_path_may_take_a_detour(lab, worker):
    write(lab.work, {"bin/other": "", "data": "found"})
    assert lab.jm("run", "--", "cat", "bin/../data").out == "found"


def test_a_script_whose_module_was_not_attached(lab, worker):
    write(lab.work, {"main.py": "import own", "own.py": "print('ran')"})
    command = ("--array", "1-2", "--", sys.executable, "main.py")
    assert "--attach PATH sends more" in lab.jm("run", *command, status=1).err
    assert lab.jm("run", "--attach", ".", *command).out == "ran\nran\n"
    assert sorted(os.listdir(lab.work)) == ["main.py", "own.py"]


def test_an_absolute_path_is_the_workers_own(lab, worker):
    write(lab.work, {"file": "before"})
    job = int(lab.jm("submit", "--hold", "--", "cat", lab.work / "file").out)
    write(lab.work, {"file": "after"})
    lab.jm("release", job)
    lab.wait(job)
    assert lab.output(job) == "after"


def test_each_task_gets_only_its_own_item(lab, worker):
    names = [f"data/{number % 7}/{number}" for number in range(600)]
    write(lab.work, {name: f"{name}\n" for name in names})
    run = lab.jm("run", "--each-line", "-", "--", "grep", "-rh", "", input="\n".join(names))
    assert run.out.split() == names
    assert run.err.count("attached") == 1


@pytest.mark.parametrize("last", [3, 1_000_000_000])
def test_placeholders_name_files(lab, worker, last):
    write(lab.work, {"in-a-1": "a1 ", "in-a-2": "a2 ", "in-a-3": "a3 ", "in-a-x": "no", "3.t": "t"})
    if last == 3:
        command = ("sh", "-c", "cat *", "-", "in-{k}-{n}", "{#}.t")
        run = lab.jm("run", "--grid", "k=a", "--grid", "n=1-3", "--", *command)
        assert run.out == "a1 a2 ta3 "
    else:
        assert (
            lab.jm("submit", "--hold", "--array", f"1-{last}", "--", "cat", "{}", "in{}").err == ""
        )
        run = lab.jm("submit", "--hold", "--array", "2-5000", "--", "cat", "in-a-{}")
        assert "attached 'in-a-2', 'in-a-3' (" in run.err


SPOILERS = [
    "echo junk >>small",
    "printf SAME >t && touch -r small t && cp -p t small && rm t",
    "printf X | dd of=large conv=notrunc status=none",
    "rm -r folder small",
    "mv folder gone && ln -s /etc folder",
    "chmod 0 small folder .",
    "rm small && mkdir -p small/x && touch ../stray",
    "rm link && ln -s large link",
    "mkfifo pipe && cd .. && mv work moved",
    "true",
]


def test_a_task_spoils_nothing_for_the_next(lab, manager):
    lab.worker(slots=1, **({"token": lab.invite("pcs", "--worker")} if os.geteuid() == 0 else {}))
    write(lab.work, {"small": "same", "folder/inner": "inner"})
    large_file(lab.work / "large", 5)
    (lab.work / "link").symlink_to("small")
    look = "find .. -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat small large folder/* | cksum"
    text = f'({look}) | cksum; eval "$JM_ITEM"'
    job = lab.submit(text, "--attach", ".", "--each-line", "-", input="\n".join(SPOILERS))
    lab.wait(job)
    views = lab.output(job).splitlines()
    assert len(views) == len(SPOILERS)
    assert len(set(views)) == 1


def test_an_untouched_attachment_is_not_copied_for_each_task(lab, manager):
    worker = lab.worker(slots=1)
    large_file(lab.work / "large", 5)
    run = shell(
        lab, "stat -c '%i %z' large; touch out$JM_TASK", "--attach", "large", "--array", "1-5"
    )
    assert len(set(run.out.splitlines())) == 1
    until(lambda: not list((worker.state / "scratch").iterdir()), "the scratch folder to go")


def test_nothing_is_sent_twice_and_an_edit_sends_little(lab, manager, worker):
    def blobs():
        return {(path, path.stat().st_ino) for path in manager.state.glob("blobs/*/*")} | {
            (path, path.stat().st_ino) for path in cached(worker)
        }

    write(lab.work, {f"many/{n}": hashlib.shake_128(b"%d" % n).digest(50_000) for n in range(400)})
    large_file(lab.work / "large", 3)
    shell(lab, "true", "--attach", ".", "--array", "1-4")
    first = blobs()
    shell(lab, "true", "--attach", ".")
    assert blobs() == first
    write(lab.work, {"many/7": "edited"})
    assert shell(lab, "cat many/7", "--attach", ".").out == "edited"
    assert 0 < len(blobs() - first) <= 6 < len(first) / 2


def largest(paths):
    return max(paths, key=lambda path: path.stat().st_size)


def holds_large_file(folder):
    with contextlib.suppress(FileNotFoundError):
        return any(path.stat().st_size > MIB for path in folder.rglob("*"))


def test_the_cache_keeps_to_its_size(lab, manager):
    worker = lab.worker("w1", "--cache-size", "5M")

    def fits():
        try:
            return sum(path.stat().st_size for path in cached(worker)) <= 5 * MIB
        except FileNotFoundError:
            return False

    for number, size in enumerate([2, 2, 2, 8, 2]):
        digest = large_file(lab.work / f"f{number}", size)
        assert lab.jm("run", "--", "sha256sum", f"f{number}").out.split()[0] == digest
        until(fits)
    assert (lab.work / "f4").read_bytes() in map(Path.read_bytes, cached(worker))


@pytest.mark.parametrize("damage", ["none", "cut short", "changed"])
def test_the_cache_is_checked_and_resumed_after_a_restart(lab, manager, worker, damage):
    digest = large_file(lab.work / "large", 20)
    lab.jm("run", "--", "cksum", "large")
    worker.stop()
    copy, stored = largest(cached(worker)), largest(manager.state.glob("blobs/*/*"))
    with open(stored if damage != "changed" else copy, "r+b") as file:
        file.write(b"a worker that resumes never asks the manager for these bytes")
    if damage == "cut short":
        os.truncate(copy, 6 * MIB + 1)
    worker.start()
    assert lab.jm("run", "--", "sha256sum", "large").out.split()[0] == digest


@pytest.mark.parametrize(("size", "finder"), [(2, "worker"), (40, "worker"), (2, "replay")])
def test_a_damaged_copy_reaches_no_task_and_the_next_submit_mends_it(lab, manager, size, finder):
    digest = large_file(lab.work / "large", size)
    command = ("--", "sha256sum", "large")
    job = int(lab.jm("submit", *command).out)
    with open(largest(manager.state.glob("blobs/*/*")), "r+b") as file:
        file.write(b"rot")
    if finder == "worker":
        lab.worker()
        assert "damaged" in lab.jm("wait", job, status=1).err
        assert lab.output(job) == ""
    else:
        assert "damaged" in lab.jm("replay", job, 1, status=3).err
    lab.jm("submit", "--hold", *command)
    if finder == "worker":
        lab.jm("retry", job)
    else:
        lab.worker()
    lab.wait(job)
    assert lab.output(job).split()[0] == digest
    assert not list(manager.state.glob("blobs/*/*.*"))


def test_what_comes_by_a_jobs_id_must_match_all_of_its_digest(lab, manager):
    content = b"x" * MIB
    write(lab.work, {"large": content})
    job = int(lab.jm("submit", "--", "cksum", "large").out)
    digest = bytes.fromhex(largest(manager.state.glob("blobs/*/*")).name)
    peer = Peer(lab, manager.profile)
    for file, data in [
        ({"job": job, "digest": bytes(8) + digest[8:]}, content),
        ({"job_key": bytes(16), "digest": bytes(8) + digest[8:]}, content + b"y"),
    ]:
        reply = peer.ask(put={"file": file, "data": data, "size": len(data), "finish": True})
        assert "does not match its digest" in reply.refusal.text


def test_an_upload_and_a_download_ride_through_a_restart_of_the_manager(lab, manager, worker):
    digest = large_file(lab.work / "large", 150)
    run = lab.jm_spawn("run", "--", "sha256sum", "large")
    for folder in manager.state / "parts", worker.state / "cache":
        until(lambda: holds_large_file(folder))  # noqa: B023
        manager.kill()
        manager.start()
    assert run.finish().out.split()[0] == digest


def test_files_keep_coming_while_others_are_synced_and_all_ride_through_a_crash(lab):
    disk = lab.latch()
    disk.open()
    manager = lab.manager(env={"LD_PRELOAD": BUILD / "tests/stall.so", "STALL": disk.path})
    lab.worker()
    size, draw = 600_000, random.Random(1)
    contents = [draw.randbytes(size) for _ in range(40)]
    for number, content in enumerate(contents + contents[:2]):
        (lab.folder("work/data") / f"{number:02}").write_bytes(content)
    disk.shut()
    run = lab.jm_spawn("run", "--attach", "data", "--shell", "cat data/* | sha256sum")
    until(lambda: sum(part.stat().st_size == size for part in manager.state.glob("parts/*")) > 1)
    manager.kill()
    disk.open()
    manager.start()
    expected = hashlib.sha256(b"".join(contents + contents[:2])).hexdigest()
    assert run.finish().out.split()[0] == expected


def test_a_huge_file_moves_in_flat_memory_beside_small_jobs(lab, manager, worker):
    digest = large_file(lab.work / "huge", 300)
    run = lab.jm_spawn("run", "--attach", ".", "--", "sha256sum", "huge")
    until(lambda: list(manager.state.glob("parts/*")))
    assert lab.jm("run", "--", "echo", "small").out == "small\n"
    assert sanitized() or memory_mib(run.pid, "VmHWM") < 60
    assert run.finish().out.split()[0] == digest
    assert sanitized() or max(memory_mib(each.pid, "VmHWM") for each in (manager, worker)) < 80


def test_a_task_that_waits_for_its_files_can_be_cancelled(lab, manager, worker):
    digest = large_file(lab.work / "large", 1)
    job = int(lab.jm("submit", "--hold", "--array", "1-2", "--", "cksum", "large").out)
    (stored := largest(manager.state.glob("files/*/*"))).unlink()
    os.mkfifo(stored)  # reading it stalls
    lab.jm("release", job)
    lab.until_count(job, "running", 2)
    lab.jm("cancel", job)
    assert lab.wait(job, status=1, limit=20)["tasks"]["cancelled"] == 2
    with open(stored, "r+b", buffering=0):
        stored.unlink()
    assert lab.jm("run", "--", "sha256sum", "large").out.split()[0] == digest


def test_what_cannot_be_attached_is_named(lab, manager):
    write(lab.root, {"one/same": "1", "two/same": "2"})
    os.mkfifo(lab.work / "pipe")
    with open(lab.folder("work/data") / "vast", "wb") as file:
        file.truncate(257 << 30)
    for paths, words in [
        (["data/ref.fa"], "cannot attach 'data/ref.fa': no such file"),
        (["pipe"], "not a file"),
        (["."], "'./data/vast': a file can have at most 256 GiB"),
        ([lab.root / "one/same", lab.root / "two/same"], "one name"),
    ]:
        flags = [word for path in paths for word in ("--attach", path)]
        assert words in lab.jm("submit", *flags, "--", "true", status=2).err
    assert lab.json("jobs") == []
    (lab.work / "data/vast").unlink()
    assert "left out './pipe'" in lab.jm("submit", "--attach", ".", "--", "true").err


@needs_root
def test_a_worker_with_no_room_for_them_leaves_the_task_to_another(lab, manager):
    disk = lab.small_disk("disk", "4m")
    lab.worker("small", state=disk / "state")
    lab.worker("good", slots=1)
    digest = large_file(lab.work / "large", 6)
    run = lab.jm("run", "--max-fails", "1", "--array", "1-6", "--", "sha256sum", "large")
    assert run.out.split()[::2] == [digest] * 6
    assert {task["worker"] for task in lab.tasks("last")} == {"good"}


@needs_root
def test_attached_files_are_as_private_as_their_job(lab, manager):
    worker = lab.worker(token=lab.invite("pcs", "--worker"))
    ann, bob = lab.user("ann"), lab.user("bob")
    write(lab.work, {"secret": "ann's"})
    job = lab.submit("cp secret result", "--attach", "secret", **ann)
    lab.wait(job, **ann)
    assert stat.S_IMODE((worker.state / "cache").stat().st_mode) == 0o700
    reads = "; ".join(f"cat {path}" for path in cached(worker))
    assert shell(lab, reads, "--scratch", status=1, **bob).out == ""
    lab.jm("fetch", job, status=3, **bob)
    lab.jm("replay", job, 1, status=3, **bob)
    assert not (lab.work / "result").exists()


def test_path_adds_folders_of_the_worker_and_tolerates_absent_ones(lab, worker):
    write(lab.root, {"tools/tool": "#!/bin/sh\necho $PYTHONPATH\n"})
    (lab.root / "tools/tool").chmod(0o755)
    run = lab.jm("run", "--path", "/absent", "--path", lab.root / "tools", "--", "tool")
    assert run.out == f"/absent:{lab.root}/tools\n"


def test_replay_has_the_files_of_that_task_as_they_were(lab, worker):
    write(lab.work, {"a": "a", "b": "b", "../lib/c": "c"})
    command = ("sh", "-c", "cat * ../lib/c; touch made", "-", "{}", ":::", "a", "b")
    job = int(lab.jm("submit", "--attach", "../lib", "--", *command).out)
    lab.wait(job)
    write(lab.work, {"b": "edited"})
    temporary = lab.folder("tmp")
    assert lab.jm("replay", job, 2, env={"TMPDIR": temporary}).out == "bc"
    assert not list(temporary.iterdir())
    assert not (lab.work / "made").exists()
    assert lab.jm("replay", job, 1, "--into", "kept").out == "ac"
    assert (lab.work / "kept/work/made").exists()
    printed = lab.jm("replay", job, 2, "--print", env={"TMPDIR": temporary}).out
    assert lab.run("sh", "-c", printed).out == "bc"


@needs_python
def test_a_warm_runner_has_its_jobs_files_and_never_stale_ones(lab, manager):
    lab.worker(slots=1)
    script(
        lab,
        """
        def look(_): return open("data/text").read(), os.getpid()
        def run():
            with jm.Executor(attach=["data"]) as pool:
                (seen,) = set(pool.map(look, range(20)))
                return seen
        os.mkdir("data")
        print("old", end="", file=open("data/text", "w"), flush=True)
        first = run()
        assert first[0] == "old" and run() == first
        print("new", end="", file=open("data/text", "w"), flush=True)
        assert run()[0] == "new"
        """,
    )

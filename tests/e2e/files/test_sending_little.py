"""What a submission reads and sends, in bytes. A busy machine cannot change those."""

import contextlib
import hashlib
import mmap
import os
import pty
import random
import re
import signal
import subprocess
import time

import pytest
from harness import BIN, needs_root, until
from python import needs_python, script
from trees import MIB, write

SIZE = 6 * MIB
LITTLE = 400_000


@pytest.fixture
def true_ctimes(lab):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", lab.work], text=True).strip()
    if kind not in ("ext2/ext3", "xfs", "btrfs", "overlayfs"):
        pytest.skip(f"digests are not kept for files on {kind}")


def noise(seed, size):
    return random.Random(seed).randbytes(size)


def age(folder):
    """The digest of a file that has only just changed is not kept."""
    latest = max(path.stat().st_ctime for path in folder.rglob("*"))
    until(lambda: time.time() > latest + 0.05)


def check(lab, *names, **options):
    """Runs a job with all of the work folder, and compares what its task finds."""
    found = lab.jm("run", "--attach", ".", "--", "sha256sum", *names, **options).out.split()[::2]
    assert found == [hashlib.sha256((lab.work / name).read_bytes()).hexdigest() for name in names]


def bytes_read(lab):
    """By one submission: a shell's count takes in those of the children that have ended."""
    text = f"{BIN}/jm submit --hold --attach . -- true && cat /proc/$$/io"
    return int(re.search(r"rchar: (\d+)", lab.run("sh", "-c", text).out)[1])


def memos(lab):
    return list(lab.home.glob("jm/sent/*/*"))


class Carried:
    """What one end of a port carries inside a `with`."""

    def __init__(self, host, end):
        self.count = lambda: host.carried()[end]

    def __enter__(self):
        self.before = self.count()
        return self

    def __exit__(self, *_):
        self.bytes = self.count() - self.before


def test_unchanged_files_are_not_read_again(lab, manager, true_ctimes):
    bare = bytes_read(lab)
    write(lab.work, {"large": noise(0, SIZE)} | {f"a/{n}": noise(n, 30_000) for n in range(200)})
    age(lab.work)
    assert bytes_read(lab) - bare > SIZE + 200 * 30_000
    assert bytes_read(lab) - bare < LITTLE


@pytest.mark.parametrize("size", [4096, MIB])
def test_a_change_that_hides_is_seen(lab, worker, true_ctimes, size):
    path = lab.work / "data"
    path.write_bytes(noise(1, size))
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    age(lab.work)
    check(lab, "data")
    path.write_bytes(noise(2, size))
    os.utime(path, ns=times)
    check(lab, "data")
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        for byte in 1, 2:  # the second is to a page that the first left dirty
            mapping[0] = byte
            age(lab.work)
            check(lab, "data")


def test_memos_that_are_damaged_or_cannot_be_written_do_no_harm(lab, worker):
    write(lab.work, {"large": noise(0, MIB), "small": "text"})
    age(lab.work)
    check(lab, "large", "small")
    assert memos(lab)
    for memo in memos(lab):
        memo.write_bytes(bytes(byte ^ (at == 20) for at, byte in enumerate(memo.read_bytes())))
    check(lab, "large", "small")
    (lab.home / "jm/sent").rename(lab.home / "gone")
    (lab.home / "jm/sent").touch()
    check(lab, "large", "small")


def test_known_files_go_to_a_manager_that_lacks_them(lab, worker):
    write(lab.work, {"large": noise(0, MIB), "a": "one", "b": "two"})
    age(lab.work)
    check(lab, "large", "a", "b")
    lab.manager()
    lab.worker("w2")
    check(lab, "large", "a", "b")


EDITS = {
    "overwritten": lambda data: data[:MIB] + noise(1, 5000) + data[MIB + 5000 :],
    "appended": lambda data: data + noise(2, 70_001),
    "inserted": lambda data: b"first" + data[: 3 * MIB] + noise(3, 777) + data[3 * MIB :],
    "deleted": lambda data: data[:1234] + data[MIB:-5],
    "moved": lambda data: data[2 * MIB + 1 :] + data[: 2 * MIB + 1],
}


def test_an_edit_sends_about_itself(lab, network):
    network.manager()
    client, host = network.host(), network.host()
    lab.worker(prefix=host.prefix)
    data = noise(0, SIZE)
    write(lab.work, {"large": data})
    check(lab, "large", prefix=client.prefix)
    for name, edit in EDITS.items():
        write(lab.work, {"large": (data := edit(data))})
        with Carried(client, "up") as sent, Carried(host, "down") as fetched:
            check(lab, "large", prefix=client.prefix)
        assert sent.bytes < LITTLE, name
        assert fetched.bytes < LITTLE, name


def test_one_small_file_among_many_sends_about_itself(lab, network):
    network.manager()
    client = network.host()
    lab.worker(prefix=lab.client_prefix)
    write(lab.work, {f"a/{n}": noise(n, 20_000) for n in range(400)})
    check(lab, "a/7", prefix=client.prefix)
    for name in "a/7", "a/200.new":
        write(lab.work, {name: "edited"})
        with Carried(client, "up") as sent:
            check(lab, name, "a/8", "a/201", prefix=client.prefix)
        assert sent.bytes < LITTLE / 2


@pytest.mark.parametrize("fate", ["destroyed", "damaged"])
def test_without_a_sound_original_all_is_sent(lab, manager, worker, fate):
    data = noise(0, MIB)
    write(lab.work, {"large": data})
    check(lab, "large")
    if fate == "destroyed":
        lab.jm("destroy", "last")
        until(lambda: not list(manager.state.glob("blobs/*/*")))
    else:
        with open(max(manager.state.glob("blobs/*/*"), key=os.path.getsize), "r+b") as file:
            file.write(b"damage")
    write(lab.work, {"large": data + b"more"})
    check(lab, "large")


def test_a_worker_without_a_sound_original_fetches_all(lab, worker):
    data = noise(0, MIB)
    write(lab.work, {"large": data})
    check(lab, "large")
    files = (path for path in (worker.state / "cache").rglob("*") if path.is_file())
    original = max(files, key=os.path.getsize)
    original.chmod(0o600)
    with open(original, "r+b") as file:
        file.write(b"damage")
    write(lab.work, {"large": data + b"more"})
    check(lab, "large")
    worker.stop()
    lab.worker("w2")
    check(lab, "large")


def test_a_slow_link_carries_compressed_pieces_every_way(lab, network):
    network.manager()
    client, host = network.host(100), network.host(100)
    lab.worker(prefix=host.prefix)
    text = b"".join(b"%d%s\n" % (number, b"." * 1000) for number in range(24_000))
    write(lab.work, {"text": text})
    lab.jm("run", "--", "cp", "text", "copy", prefix=client.prefix)
    assert (lab.work / "copy").read_bytes() == text
    for count in *client.carried().values(), *host.carried().values():
        assert count < len(text) / 2


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_upload_shows_progress(lab, network, on_terminal):
    network.manager()
    write(lab.work, {"large": noise(0, 40 * MIB)})
    terminal, end = pty.openpty()
    os.set_blocking(terminal, False)
    options = {"prefix": network.host(4).prefix, "env": {"TERM": "xterm"}}
    submit = lab.jm_spawn(
        "submit", "--", "wc", "large", **options, **{"stderr": end} if on_terminal else {}
    )
    shown = bytearray()

    def has_shown():
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(terminal, 4096))
        line = r"sending 'large': [\d.]+ \w+ of 40 MiB"
        return re.search(f"\r{line}", shown.decode()) or re.search(f"jm: {line}", submit.err)

    until(has_shown)
    submit.signal(signal.SIGINT)
    submit.finish(None)
    os.close(end)
    os.close(terminal)


def executor_run(lab, **options):
    text = """
        with jm.Executor(attach=["large"]) as pool:
            assert pool.submit(os.path.getsize, "large").result() == os.path.getsize("large")
        """
    script(lab, text, **options)
    until(lambda: not lab.json("jobs"))


@needs_python
def test_a_programs_next_run_finds_its_files_on_the_manager(lab, network):
    manager, client = network.manager(), network.host()
    lab.worker(prefix=lab.client_prefix)
    write(lab.work, {"large": noise(0, SIZE)})
    executor_run(lab, prefix=client.prefix)
    until(lambda: not list(manager.state.glob("files/*")))
    write(lab.work, {"large": noise(0, SIZE) + b"more"})
    with Carried(client, "up") as sent:
        executor_run(lab, prefix=client.prefix)
    assert sent.bytes < LITTLE


@needs_python
@needs_root
def test_files_of_a_program_that_has_ended_make_room(lab):
    manager = lab.manager(state=lab.small_disk("disk", "48m") / "state")
    lab.worker()
    write(lab.work, {"large": noise(0, 24 * MIB)})
    executor_run(lab)
    until(lambda: not list(manager.state.glob("files/*")))
    write(lab.work, {"large": noise(1, 24 * MIB)})
    check(lab, "large")

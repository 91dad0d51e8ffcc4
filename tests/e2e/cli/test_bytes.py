"""Arguments go in and output comes out byte for byte."""

import hashlib
import subprocess

import pytest
from harness import memory_mib, sanitized, until

ALL_BYTES = bytes(range(256))
GBK = "任务完成，没有错误\n".encode("gbk")  # noqa: RUF001
AWKWARD = [
    "",
    " ",
    "a  b",
    "'",
    '"',
    "$HOME",
    "`id`",
    "*",
    "\\",
    "-n",
    "a\nb",
    '{"k": [1, {"x": 2}]}',
]
AWKWARD += ["{unknown}", "{{", "}", "%s", "数据", b"\xff\xfe"]


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


@pytest.mark.parametrize("size", [150_000_000, pytest.param(1 << 30, marks=pytest.mark.slow)])
def test_a_large_stdout_passes_in_flat_memory(lab, manager, worker, size):
    script = f"seq 1000000000 | head -c {size}"
    wanted = lab.run("sh", "-c", f"{script} | md5sum").out.split()[0]
    run = lab.jm_spawn("run", "--in-place", "--", "sh", "-c", script, stdout=subprocess.PIPE)
    digest, left, peaks = hashlib.md5(), size, []
    with run.process.stdout as pipe:
        while left and (data := pipe.read(min(left, 1 << 20))):
            digest.update(data)
            left -= len(data)
            if 4 << 20 < left <= 5 << 20:
                peaks = [memory_mib(each.pid, "VmHWM") for each in (run, manager, worker)]
        assert pipe.read() == b""
    run.finish()
    assert digest.hexdigest() == wanted
    assert sanitized() or max(peaks) < 64, peaks


@pytest.mark.parametrize("size", [1, 65535, 65536, 65537, 262144, 5_000_001])
def test_every_byte_value_at_each_size(lab, worker, size):
    data = (ALL_BYTES * (size // 256 + 1))[:size]
    (lab.work / "data").write_bytes(data)
    run = lab.jm("run", "--in-place", "--array", "1-2", "--", "sh", "-c", "cat data; cat data >&2")
    assert run.stdout == run.err_path.read_bytes() == data * 2
    assert lab.jm("output", "last", "2").stdout == data
    assert lab.jm("output", "last", "--stderr").stdout == data * 2


def test_opening_dev_stdout_again_loses_nothing(lab, worker):
    script = "echo a; echo b >/dev/stdout; echo c; echo d >&2; echo e >/dev/stderr"
    run = lab.jm("run", "--", "sh", "-c", script)
    assert (run.out, run.err) == ("a\nb\nc\n", "d\ne\n")


@pytest.mark.parametrize("data", [ALL_BYTES, GBK, "é".encode()[:1]], ids=["all", "gbk", "half"])
def test_json_stays_valid(lab, worker, data):
    (lab.work / "data").write_bytes(data)
    job = lab.submit(b"cat data; cat data >&2; exit 1 # " + data.replace(b"\0", b""))
    assert lab.wait(job, status=1)["causes"][0]["count"] == 1
    assert lab.jm("output", job, status=None).stdout == data
    assert lab.tasks(job)[0]["exit_code"] == 1
    assert lab.json("why", job, "1", status=None)
    assert b"\x1b" not in lab.jm("why", job, "1", status=None).stdout


def test_follow_goes_on_after_half_a_character(lab, worker):
    latch = lab.latch()
    job = lab.submit(f"printf 'a\\346\\225'; {latch.wait}; printf '\\260b'")
    follow = lab.jm_spawn("output", job, "--follow")
    until(lambda: follow.stdout == b"a\xe6\x95")
    latch.open()
    assert follow.finish().out == "a数b"


def test_awkward_arguments_arrive_exact(lab, worker):
    run = lab.jm("run", "--in-place", "--", "printf", "%s\\0", *AWKWARD)
    assert run.stdout.split(b"\0")[:-1] == [as_bytes(each) for each in AWKWARD]


@pytest.mark.parametrize(
    "command",
    [
        ["--", "printf", "%s\\0", "{}"],
        ["--shell", "--", "printf '%s\\0' {}"],
        ["--shell", "--", "printf '%s\\0' \"{}\""],
        ["--shell", "--", "printf '%s\\0' '{}'"],
    ],
    ids=["argument", "bare", "double", "single"],
)
def test_awkward_items_arrive_exact(lab, worker, command):
    items = [*AWKWARD, "{}", "{#}"]
    run = lab.jm("run", "--in-place", *command, ":::", *items)
    assert run.stdout.split(b"\0")[:-1] == [as_bytes(each) for each in items]


@pytest.mark.parametrize(
    "command", [["echo hello"], ["cat data | wc -l"], ["cat", "data", ">", "x"], ["ls", "|", "wc"]]
)
def test_shell_syntax_without_shell_suggests_it(lab, worker, command):
    run = lab.jm("run", "--in-place", "--", *command, status=None)
    assert run.status in (1, 2)
    assert "--shell" in run.err


def test_output_that_cannot_be_written_is_an_error_and_is_kept(lab, worker):
    with open("/dev/full", "wb") as full:
        run = lab.jm("run", "--", "echo", "precious", stdout=full, status=None)
    assert run.status > 0 and "No space" in run.err
    assert lab.output("last") == "precious\n"

"""libjm as a C programmer gets it."""

import json
import re

import pytest
from harness import BUILD, ROOT, sanitized, until

EXAMPLES = re.findall(
    r"```c\n(.*?)```\n\n```text\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.S
)
LIBRARY = BUILD / "lib/libjm.so"


@pytest.mark.parametrize("index", [0, 1, 2])
def test_the_manuals_examples_print_what_it_says(lab, index):
    source, printed = EXAMPLES[index]
    (lab.work / "example.c").write_text(source)
    env = {"PKG_CONFIG_PATH": BUILD / "lib/pkgconfig", "LD_LIBRARY_PATH": BUILD / "lib"}
    flags = lab.run("pkg-config", "--cflags", "--libs", "jm", env=env).out.split()
    flags += ["-fsanitize=address,undefined"] if sanitized() else []
    lab.run("gcc", "-std=c99", "-Wall", "-Werror", "-o", "example", "example.c", *flags)
    assert lab.run("./example", env=env).out == printed


def test_parents_overrides_feeders_estimates_and_templates(lab, worker):
    templates = json.loads(lab.run(BUILD / "tests/feeds").out)
    lab.wait(1, status=1)
    ends = [(task["reason"], task["attempts"]) for task in lab.tasks(1)]
    assert ends == [("timed_out", 1), ("succeeded", 2), ("succeeded", 1), ("skipped", 0)]
    lab.wait(2)
    assert lab.output(2) == "a\nb\nc\n"
    assert [each["id"] for each in templates] == [5]
    assert [each["id"] for each in lab.json("jobs")] == [1, 2, 3, 4]


def symbols(lab, kind):
    listed = lab.run("nm", "--dynamic", f"--{kind}-only", LIBRARY).out.splitlines()
    return {line.split()[-1].partition("@")[0] for line in listed}


def test_it_exports_just_what_its_header_declares(lab):
    text = "".join(path.read_text() for path in (BUILD / "include").glob("*.h"))
    header = re.sub(r"/\*.*?\*/", "", text, flags=re.S)
    declared = {name for name in re.findall(r"\b(jm_\w+)\(", header) if not name.endswith("_t")}
    assert symbols(lab, "defined") - {"JM_0"} == declared
    assert "libjm.so.0" in lab.run("readelf", "--dynamic", LIBRARY).out


def test_it_neither_exits_nor_prints_nor_handles_signals(lab):
    barred = {"exit", "atexit", "sigaction", "printf", "__printf_chk", "puts", "perror"}
    assert not symbols(lab, "undefined") & barred


def test_a_long_list_is_submitted_once_through_a_crash_of_the_manager(lab, manager):
    count = 1_000_000
    (lab.work / "items").write_text("".join(f"item-{n:030}\n" for n in range(1, count + 1)))
    before = sum(path.stat().st_size for path in manager.state.glob("*.db*"))
    submit = lab.jm_spawn("submit", "--in-place", "--each-line", "items", "--", "echo", "{}")
    until(
        lambda: sum(path.stat().st_size for path in manager.state.glob("*.db*"))
        > before + (2 << 20)
    )
    manager.kill()
    manager.start()
    job = int(submit.finish().out)
    assert [each["tasks"]["total"] for each in lab.json("jobs")] == [count]
    for task in 1, 16385, count // 2, count:
        assert lab.jm("replay", job, task).out == f"item-{task:030}\n"

"""libjm as a C programmer gets it."""

import re

import pytest
from harness import BUILD, ROOT, sanitized

EXAMPLES = re.findall(
    r"```c\n(.*?)```\n\n```text\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.S
)
LIBRARY = BUILD / "lib/libjm.so"


@pytest.mark.parametrize("index", [0, 1])
def test_the_manuals_examples_print_what_it_says(lab, index):
    source, printed = EXAMPLES[index]
    (lab.work / "example.c").write_text(source)
    env = {"PKG_CONFIG_PATH": BUILD / "lib/pkgconfig", "LD_LIBRARY_PATH": BUILD / "lib"}
    flags = lab.run("pkg-config", "--cflags", "--libs", "jm", env=env).out.split()
    flags += ["-fsanitize=address,undefined"] if sanitized() else []
    lab.run("gcc", "-std=c99", "-Wall", "-Werror", "-o", "example", "example.c", *flags)
    assert lab.run("./example", env=env).out == printed


def symbols(lab, kind):
    listed = lab.run("nm", "--dynamic", f"--{kind}-only", LIBRARY).out.splitlines()
    return {line.split()[-1].partition("@")[0] for line in listed}


def test_it_exports_just_what_its_header_declares(lab):
    header = re.sub(r"/\*.*?\*/", "", (BUILD / "include/jm.h").read_text(), flags=re.S)
    declared = {name for name in re.findall(r"\b(jm_\w+)\(", header) if not name.endswith("_t")}
    assert symbols(lab, "defined") - {"JM_0"} == declared
    assert "libjm.so.0" in lab.run("readelf", "--dynamic", LIBRARY).out


def test_it_neither_exits_nor_prints_nor_handles_signals(lab):
    barred = {"exit", "atexit", "sigaction", "printf", "__printf_chk", "puts", "perror"}
    assert not symbols(lab, "undefined") & barred

"""The checks that every other test leans on can fail."""

import subprocess

import pytest
from harness import ROOT, Lab, alive


def compile_c(lab, source, *flags):
    lab.run("cc", "-x", "c", "-", "-o", "made", *flags, input=source)
    return lab.work / "made"


@pytest.mark.parametrize(
    "fault",
    ["return *(char *)malloc(1) + ((char *)malloc(1))[count];", "return count + 2147483647;"],
)
def test_a_sanitizer_report_fails_a_test_that_ignores_it(lab, fault):
    source = f"#include <stdlib.h>\nint main(int count, char **words) {{ {fault} }}"
    program = compile_c(lab, source, "-fsanitize=address,undefined")
    inner = Lab()
    inner.run(program, status=None)
    with pytest.raises(AssertionError, match=r"AddressSanitizer|runtime error"):
        inner.close()


def test_a_stray_process_fails_a_test_and_is_ended(lab):
    inner = Lab()
    pid = inner.run("sh", "-c", "setsid sleep 600 & echo $!").out
    with pytest.raises(AssertionError, match="left behind"):
        inner.close(limit=0.2)
    assert not alive(pid)


@pytest.mark.parametrize("call", ["socket", "fopen", "clock_gettime", "random", "sqlite3_step"])
def test_a_core_that_does_io_is_caught(lab, call):
    source = f"void {call}(void); void core(void) {{ {call}(); }}"
    check = [ROOT / "scripts/check-no-io", compile_c(lab, source, "-c", "-fno-builtin")]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 1 and call in done.stderr

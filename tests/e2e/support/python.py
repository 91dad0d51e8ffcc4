"""Runs a user's Python script against the lab's cluster."""

import re
import subprocess
import sys
import textwrap

import pytest
from harness import BUILD, ROOT, sanitized, sanitizer

needs_python = pytest.mark.skipif(
    not (BUILD / "python/jmcluster").exists(), reason="the Python package was not built"
)


def interpreter(lab):
    """Python needs the sanitizer loaded first, in runners too, and leaks by design."""
    if not sanitized():
        return sys.executable
    wrapper = lab.root / "python"
    if not wrapper.exists():
        find = ["gcc", f"-print-file-name=lib{sanitizer()}.so"]
        library = subprocess.check_output(find, text=True).strip()
        # A preloaded sanitizer does not look for its suppressions in the libraries.
        linked = (ROOT / "tests/e2e/programs/tsan_suppressions.c").read_text()
        suppressions = lab.root / "tsan.supp"
        suppressions.write_text("\n".join(re.findall(r"called_from_lib:[\w.]+", linked)) + "\n")
        wrapper.write_text(
            f"#!/bin/sh\nexport LD_PRELOAD='{library} libstdc++.so.6 '\"$LD_PRELOAD\"\n"
            "export PYTHONEXECUTABLE=$0\n"
            f"export ASAN_OPTIONS={lab.env['ASAN_OPTIONS']} LSAN_OPTIONS=detect_leaks=0\n"
            f"export TSAN_OPTIONS={lab.env['TSAN_OPTIONS']}:suppressions={suppressions}\n"
            f'exec {sys.executable} "$@"\n'
        )
        wrapper.chmod(0o755)
    return wrapper


def spawn_python(lab, *argv, env=None, **options):
    path = {"PYTHONPATH": BUILD / "python", "PYTHONDONTWRITEBYTECODE": 1}
    return lab.spawn(interpreter(lab), *argv, env=path | (env or {}), **options)


def spawn_script(lab, text, **options):
    script = lab.work / f"script{len(lab.commands)}.py"
    script.write_text("import jmcluster as jm, os, sys, time\n" + textwrap.dedent(text))
    return spawn_python(lab, script, **options)


def script(lab, text, status=0, **options):
    """The script asserts for itself. It starts with jm, os, sys and time imported."""
    __tracebackhide__ = True
    return spawn_script(lab, text, **options).finish(status)

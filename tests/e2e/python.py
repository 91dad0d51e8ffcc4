"""Runs a user's Python script against the lab's cluster."""

import subprocess
import sys
import textwrap
from functools import cache

import pytest
from harness import BUILD, sanitized

needs_python = pytest.mark.skipif(
    not (BUILD / "python/jmcluster").exists(), reason="the Python package was not built"
)


@cache
def interpreter_env():
    """An interpreter that was built without ASan needs it loaded first, and leaks by design."""
    if not sanitized():
        return {}
    found = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    return {"LD_PRELOAD": f"{found} libstdc++.so.6", "LSAN_OPTIONS": "detect_leaks=0"}


def spawn_python(lab, *argv, env=None, **options):
    path = {"PYTHONPATH": BUILD / "python", "PYTHONDONTWRITEBYTECODE": 1}
    return lab.spawn(sys.executable, *argv, env=path | interpreter_env() | (env or {}), **options)


def spawn_script(lab, text, **options):
    script = lab.work / f"script{len(lab.commands)}.py"
    script.write_text("import jmcluster as jm, os, sys, time\n" + textwrap.dedent(text))
    return spawn_python(lab, script, **options)


def script(lab, text, status=0, **options):
    """The script asserts for itself. It starts with jm, os, sys and time imported."""
    __tracebackhide__ = True
    return spawn_script(lab, text, **options).finish(status)

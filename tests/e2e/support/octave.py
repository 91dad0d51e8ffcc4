"""Runs Octave against the lab's cluster."""

import textwrap

import pytest
from harness import BUILD, PATIENCE, ROOT, sanitized

CHECKS = ROOT / "tests/e2e/octave"

needs_octave = pytest.mark.skipif(
    not (BUILD / "octave/__jm__.mex").exists() or sanitized(),
    reason="the Octave package was not built, or a runner's Octave would need ASan loaded first",
)


def spawn_octave(lab, *argv, package=BUILD / "octave", **options):
    paths = [word for folder in (package, CHECKS) if folder for word in ("--path", folder)]
    flags = ("--norc", "--no-history", "--quiet", *paths)
    options.setdefault("prefix", lab.client_prefix)
    return lab.spawn("octave-cli", *flags, *argv, **options)


def spawn_script(lab, text, **options):
    path = lab.work / f"script{len(lab.commands)}.m"
    path.write_text("1;\n" + textwrap.dedent(text))
    return spawn_octave(lab, path, **options)


def script(lab, text, status=0, **options):
    """The script asserts for itself."""
    __tracebackhide__ = True
    return spawn_script(lab, text, **options).finish(status)


def checks(lab, name, **options):
    """Runs each check_* function of tests/e2e/octave/NAME.m, all in one Octave."""
    __tracebackhide__ = True
    done = spawn_octave(lab, "--eval", f"run_checks({name}())", **options)
    try:
        done.finish(None, limit=2 * PATIENCE)
    finally:
        print(done.out)
    assert done.status == 0, done.out + done.err[-3000:]
    assert done.out.count("passed check_") == (CHECKS / f"{name}.m").read_text().count(
        "function check_"
    )
    return done

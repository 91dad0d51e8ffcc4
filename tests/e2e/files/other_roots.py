"""Real environments run on shared workers, under the real unit, in other releases that have no
Python. `make test-roots` runs it, and JM_CASES is a pattern for the names of the cases to run.
What it downloads is kept in ~/.cache/jobmanager/roots."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import BIN, BUILD, ROOT, needs_root, until, words
from software import compile_c

pytestmark = [needs_root, pytest.mark.timeout(0)]

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "jobmanager/roots"
RELEASES = os.environ.get("JM_RELEASES", "bookworm").split()
TOOLS = CACHE / "tools/bin"
PREFIXES = {
    "conda": CACHE / "conda",
    "venv": CACHE / "venv",
    "uv": CACHE / "uv/.venv",
    "pixi": CACHE / "pixi/.pixi/envs/default",
}
LIMIT = 3600  # seconds


def call(*argv, **options):
    subprocess.run(words(argv), check=True, **options)


def conda_create(prefix, *packages):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    call("micromamba", "create", "-qyp", prefix, "-c", "conda-forge", *packages)


def tools_make():
    conda_create(TOOLS.parent, "uv", "pixi")


def conda_make():
    conda_create(PREFIXES["conda"], "python=3.12", "scikit-learn", "pytorch-cpu")


def venv_make():
    """From the system's Python. PyPI's PyTorch brings CUDA, and later ones bring twice as much."""
    call(sys.executable, "-m", "venv", "--without-pip", PREFIXES["venv"])
    packages = "scikit-learn", "torch==2.0.1", "numpy<2"
    call(TOOLS / "uv", "pip", "install", "-qp", PREFIXES["venv"], "--compile-bytecode", *packages)


def uv_make():
    """A project, on a Python that is not the system's."""
    call(TOOLS / "uv", "init", "-q", "--bare", "-p", PREFIXES["pixi"] / "bin/python", CACHE / "uv")
    call(TOOLS / "uv", "venv", "-qp", PREFIXES["pixi"] / "bin/python", cwd=CACHE / "uv")
    call(TOOLS / "uv", "add", "-q", "--compile-bytecode", "scikit-learn", cwd=CACHE / "uv")


def pixi_make():
    call(TOOLS / "pixi", "init", "-c", "conda-forge", CACHE / "pixi")
    call(TOOLS / "pixi", "add", "python=3.13", "scikit-learn", cwd=CACHE / "pixi")


def environments_make():
    for make in tools_make, conda_make, venv_make, pixi_make, uv_make:
        name = make.__name__.removesuffix("_make")
        if not (CACHE / name / ".made").exists():
            shutil.rmtree(CACHE / name, ignore_errors=True)
            make()
            (CACHE / name / ".made").touch()
    [wheel] = BUILD.glob("jmcluster-*.whl")
    for prefix in PREFIXES.values():
        install = "pip", "install", "-qp", prefix / "bin/python", "--reinstall-package", "jmcluster"
        call(TOOLS / "uv", *install, wheel)


def installation_make(folder):
    """This build serves every release, with the libraries that one may lack."""
    targets = "install-programs", "install-library", "install-services"
    call(
        "make", "-sC", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", f"DESTDIR={folder}", *targets
    )
    local = folder / "usr/local"
    programs = [*(local / "bin").iterdir(), local / "lib/libjm.so.0"]
    (local / "lib/borrowed").mkdir()
    needs = subprocess.check_output(["ldd", *programs], text=True)
    for name, path in set(re.findall(r"(\S+) => (/(?:usr/)?lib/\S+)", needs)):
        shutil.copy(path, local / "lib/borrowed" / name)
    search = "/usr/local/lib:/usr/local/lib/borrowed"
    call("patchelf", "--force-rpath", "--set-rpath", search, *programs)
    shutil.copy(ROOT / "tests/systemd/worker", folder / "run")


def worker_boot(lab, folder, host, release):
    (folder / "name").write_text(release)
    (folder / "token").write_text(lab.invite(release, "--worker"))
    settings = {"RELEASE": release, "PACKAGES": "bubblewrap"}
    env = {f"BOOT_{name}": value for name, value in settings.items()} | {"XDG_CACHE_HOME": CACHE}
    boot = ROOT / "tests/systemd/boot"
    if not (CACHE / "jobmanager" / release / "made").exists():
        (lab.folder("nothing") / "run").symlink_to("/bin/true")  # made here, where mirrors answer
        lab.run(boot, lab.root / "nothing", env=dict(os.environ) | env, limit=LIMIT)
        shutil.rmtree(lab.root / "nothing")
    env |= {"BOOT_KEEPS_NETWORK": 1, "BOOT_TIME_LIMIT": 4 * LIMIT}
    system = lab.spawn(boot, folder, env=env, prefix=host.prefix)
    until(lambda: system.status is not None or release in lab.workers(), release, LIMIT)
    assert system.status is None, system.out + system.err
    return system


def image_make(lab):
    """The first root, with an environment at its own path."""
    root = lab.root / "image"
    call("cp", "-a", CACHE / "jobmanager" / RELEASES[0] / "base", root)
    shutil.rmtree(root / "var/cache/apt")
    shutil.rmtree(root / "var/lib/apt")
    shutil.copytree(PREFIXES["pixi"], f"{root}{PREFIXES['pixi']}", symlinks=True)
    return root


def cases(lab):
    """Each one's name, its command through the cluster, and one that prints the same here."""
    for script in (ROOT / "tests/e2e/files/training").glob("*.py"):
        shutil.copy(script, lab.work)
    run = BIN / "jm", "run", "--attach", "."
    for name in "conda", "venv":
        bin = PREFIXES[name] / "bin"
        active = "env", f"PATH={bin}:{lab.env['PATH']}"
        for script in "forest.py", "net.py":
            here = (*active, "python", script)
            yield f"{name} {script}", (*active, *run, "--", "python", script), here
            yield f"{name} {script} --pool", (*here, "--pool"), here
        torchrun = "torchrun", "--master_addr=127.0.0.1", "net.py"
        yield f"{name} torchrun", (*active, *run, "--", *torchrun), here

    uv = TOOLS / "uv", "run", "--no-sync", "--project", CACHE / "uv"
    pixi = TOOLS / "pixi", "run", "--as-is", "--manifest-path", CACHE / "pixi"
    for name, active in ("uv", uv), ("pixi", pixi):
        here = (*active, "python", "forest.py")
        yield name, (*active, *run, "--", "python", "forest.py"), here
        yield f"{name} --pool", (*here, "--pool"), here

    yield "compiled", (*run, "--", program_make(lab)), ["./sim"]

    image, python = image_make(lab), PREFIXES["pixi"] / "bin/python"
    yield "image", (*run, "--image", image, "--", python, "forest.py"), (python, "forest.py")
    (lab.work / "inside.py").write_text(IN_IMAGE)
    release = "cat", image / "etc/os-release"
    yield "image --pool", (python, "inside.py", image), release


IN_IMAGE = """
import jmcluster, pathlib, sys
with jmcluster.Executor(image=sys.argv[1], python=sys.executable) as pool:
    print(pool.submit(pathlib.Path("/etc/os-release").read_text).result(), end="")
"""
LIBRARY = "#include <math.h>\ndouble side(double area) { return sqrt(area); }"
PROGRAM = """#include <stdio.h>
double side(double); const char *MHD_get_version(void);
int main(void) { printf("%g %s\\n", side(2), MHD_get_version()); }"""


def program_make(lab):
    """It needs one library of the user's, and one of the system's that a small root lacks."""
    lib = lab.home / "lib"
    compile_c(lib / "libside.so", LIBRARY, "-shared", "-fPIC", "-lm")
    compile_c(lab.work / "sim", PROGRAM, f"-L{lib}", f"-Wl,-rpath,{lib}", "-lside", "-lmicrohttpd")
    return "./sim"


def case_passes(lab, name, command, expected):
    began = time.monotonic()
    ran = lab.spawn(*command, prefix=lab.client_prefix)
    until(lambda: ran.status is not None or "no worker can" in ran.err, name, LIMIT)
    if ran.status is None:
        ran.signal(signal.SIGINT)
        ran.finish(None)
    passes = (ran.status, ran.out) == (0, expected)
    print(f"{name:36} {'passed' if passes else 'FAILED'} in {time.monotonic() - began:.0f} s")
    if not passes:
        print(f"expected:\n{expected}got:\n{ran.out}{ran.err[-3000:]}")
    return passes


def test_real_software_runs_unchanged(lab, network):
    environments_make()
    installation_make(folder := lab.folder("installation"))
    network.manager()
    wanted, answers, failed, all_cases = os.environ.get("JM_CASES", ""), {}, [], None
    for release in RELEASES:
        system = worker_boot(lab, folder, host := network.host(), release)
        all_cases = all_cases or [case for case in cases(lab) if re.search(wanted, case[0])]
        for name, command, here in all_cases:
            if (here := tuple(here)) not in answers:
                answers[here] = lab.run(*here, limit=LIMIT).out
            if not case_passes(lab, f"{release}: {name}", command, answers[here]):
                failed.append(f"{release}: {name}")
        host.ip("link set eth0 down")
        print(system.finish(limit=LIMIT).out)
    assert not failed

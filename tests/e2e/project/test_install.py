"""make install, and pip install of a wheel and of the source."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, sanitized

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") * (os.geteuid() == 0)
SQUARES = """
import jmcluster
with jmcluster.Executor() as pool:
    print(sum(pool.map(lambda x: x * x, range(10))))
"""


def make(lab, *arguments):
    lab.run("make", "-o", "all", "-o", "man", f"BUILD={BUILD}", *arguments, cwd=ROOT)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def runs_jobs_without_root(lab, prefix, python, **env):
    home = lab.folder("user")
    home.chmod(0o777)
    env |= {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": home, "JM_HOME": home / "jm"}
    user = {"prefix": NOBODY, "env": env, "cwd": home}
    try:
        assert lab.run("jm", "run", "--", "echo", "{}", ":::", "a", "b", **user).out == "a\nb\n"
        lab.run("jm", "local", "stop", **user)
        assert lab.run(python, "-c", SQUARES, **user).out == "285\n"
        daemons = [process.exe() for process in lab.descendants("workerd")]
        assert daemons == [f"{prefix}/bin/workerd"]
    finally:
        lab.run("jm", "local", "stop", status=None, **user)


def test_an_install_works_from_any_prefix_and_is_removed_whole(lab):
    if sanitized():
        pytest.skip("a sanitized library needs a sanitized program")
    prefix = lab.root / "prefix"
    make(lab, "install", f"PREFIX={prefix}")
    module = next(prefix.rglob("jmcluster"))
    runs_jobs_without_root(lab, prefix, sys.executable, PYTHONPATH=module.parent)

    source = "#include <jm.h>\nint main(void) { return !jm_version(); }"
    build = "cc -xc - $(pkg-config --cflags --libs jm) -o program && ./program"
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    lab.run("sh", "-c", build, input=source, env=env)

    make(lab, "uninstall", f"PREFIX={prefix}")
    assert files(prefix) == set()


def test_a_staged_install_keeps_the_settings_that_are_there(lab):
    stage = lab.folder("stage")
    settings = lab.folder("stage/etc/jobmanager") / "workerd.conf"
    settings.write_text("slots = 3;\n")
    make(lab, "install", f"DESTDIR={stage}")
    unit = (stage / "usr/local/lib/systemd/system/workerd.service").read_text()
    assert "ExecStart=/usr/local/bin/workerd" in unit
    assert "usr/local/share/man/man1/jm-setup.1" in files(stage)
    make(lab, "uninstall", f"DESTDIR={stage}")
    assert files(stage) == {"etc/jobmanager/jobmanagerd.conf", "etc/jobmanager/workerd.conf"}
    assert settings.read_text() == "slots = 3;\n"


def pip_install(lab, what, status=0, **env):
    """With this process's environment, which says where the package index is."""
    venv = lab.root / "venv"
    lab.run(sys.executable, "-m", "venv", venv)
    argv = (venv / "bin/pip", "install", "--no-cache-dir", what)
    return venv, lab.run(*argv, env=dict(os.environ) | env, status=status, limit=800)


@pytest.mark.wheel
def test_a_built_wheel_runs_jobs_with_its_own_libraries(lab):
    venv, _ = pip_install(lab, max(BUILD.glob("jmcluster-*.whl"), key=os.path.getmtime))
    runs_jobs_without_root(lab, venv, venv / "bin/python")
    loaded = lab.run(
        "ldd", *venv.glob("bin/j*"), venv / "bin/workerd", next(venv.rglob("_jm.abi3.so"))
    ).out
    found = re.findall(r"lib(\S+?)\.so\S* => (\S+)", loaded)
    from_system = {name for name, path in found if not path.startswith(str(venv))}
    baseline = {"c", "m", "dl", "rt", "pthread", "resolv", "z", "gcc_s", "stdc++"}
    assert "c" in from_system and from_system <= baseline


@pytest.mark.wheel
@pytest.mark.timeout(900)
def test_a_git_url_is_built_and_runs_jobs(lab):
    venv, _ = pip_install(lab, f"git+file://{ROOT}")
    runs_jobs_without_root(lab, venv, venv / "bin/python")


@pytest.mark.wheel
def test_a_source_build_names_the_libraries_that_are_missing(lab):
    headers = lab.folder("include")
    for path in Path("/usr/include").iterdir():
        if path.name not in ("zmq.h", "sqlite3.h"):
            (headers / path.name).symlink_to(path)
    own, machine = map(subprocess.getoutput, ("cc -print-file-name=include", "cc -dumpmachine"))
    flags = f"-nostdinc -isystem {own} -isystem {headers} -isystem {headers / machine}"
    _, pip = pip_install(lab, f"git+file://{ROOT}", status=1, CPPFLAGS=flags)
    assert "this machine lacks: sqlite3.h, zmq.h\n" in pip.err
    assert "libzmq3-dev" in pip.err and "libsqlite3-dev" in pip.err

"""Small environments in a folder of the user's, and workers that cannot see that folder."""

import os
import subprocess
import sys
from pathlib import Path

from harness import require

PYTHON = Path(sys._base_executable).resolve()
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)


def apart(*hidden, then=":"):
    """A prefix for a program that finds these folders empty, as on another machine."""
    require("unshare", "--mount", "true")
    mounts = "".join(f"mount -t tmpfs -o mode=755 none {folder} && " for folder in hidden)
    return ["unshare", "--mount", "sh", "-c", f'{mounts}{then} && exec "$@"', "sh"]


def venv_make(path, system_packages=False, python=PYTHON):
    (path / SITE).mkdir(parents=True)
    (path / "bin").mkdir()
    (path / "bin/python3").symlink_to(python)
    (path / "bin/python").symlink_to("python3")
    (path / "pyvenv.cfg").write_text(
        f"home = {python.parent}\ninclude-system-site-packages = {str(system_packages).lower()}\n"
    )
    return path


def package_install(site, name, version="1.0", data=0):
    """Its VERSION says which one was imported. `data` is a number of random bytes."""
    (site / name).mkdir(parents=True, exist_ok=True)
    (site / name / "__init__.py").write_text(f"VERSION = {version!r}\n")
    (site / name / "data").write_bytes(os.urandom(data))
    (site / f"{name}-{version}.dist-info").mkdir(exist_ok=True)


def program_write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def conda_make(path):
    """It has one program, `greet`, which reads a file by the environment's own path."""
    (path / "conda-meta").mkdir(parents=True)
    (path / "greeting").write_text("hello\n")
    program_write(path / "bin/greet", f"#!/bin/sh\ncat {path}/greeting\n")
    return path


def compile_c(output, source, *flags):
    output.parent.mkdir(parents=True, exist_ok=True)
    argv = ["gcc", "-o", output, "-x", "c", "-", "-x", "none", *flags]
    subprocess.run(argv, input=source, text=True, check=True)


def copies(worker):
    return sorted((worker.state / "cache").glob("*.tree/files"))


def stored_bytes(manager):
    files = [path.stat() for path in (manager.state / "files").rglob("*") if path.is_file()]
    return sum({status.st_ino: status.st_size for status in files}.values())

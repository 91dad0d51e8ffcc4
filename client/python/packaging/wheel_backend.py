"""Builds the jmcluster wheel: the module, with libjm and the programs laid out as in a prefix.

pip calls build_wheel, for the machine that it runs on. Run as a script with a build folder, this
makes a wheel for other machines, which also carries the libraries that they may lack.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

from wheel.wheelfile import WheelFile  # type: ignore[import]

ROOT = Path(__file__).resolve().parents[3]
VERSION = re.findall(r'SOFTWARE_VERSION "(.*)"', (ROOT / "common/base/limits.h").read_text())[0]
NAME = f"jmcluster-{VERSION}"
TAG = "cp310-abi3-" + sysconfig.get_platform().replace("-", "_")
PROGRAMS = ("jm", "jm-watch", "nodestatus", "jobmanagerd", "workerd")
SOURCE_FOLDERS = ("common", "jobmanager", "worker", "client")

# From PREFIX/lib/pythonX.Y/site-packages/jmcluster, and from where pip's --target puts it.
MODULE_RPATH = "$ORIGIN/../../../../lib:$ORIGIN/../lib"

# Every Linux has these, and a second copy in one process would do harm.
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so")

METADATA = f"""\
Metadata-Version: 2.1
Name: jmcluster
Version: {VERSION}
Summary: Run many tasks, on this machine or on a lab's cluster
Classifier: Operating System :: POSIX :: Linux
Requires-Python: >=3.10
Requires-Dist: cloudpickle
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: jmcluster\nRoot-Is-Purelib: false\nTag: {TAG}\n"


def output_of(*argv: str | Path, text: str = "") -> str:
    return subprocess.run(argv, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def missing_headers(compiler: list[str]) -> list[str]:
    headers = {
        header
        for folder in SOURCE_FOLDERS
        for source in (ROOT / folder).rglob("*.[ch]")
        if "octave" not in source.relative_to(ROOT).parts
        for header in re.findall(r"^#include <(.+)>", source.read_text("utf-8"), re.MULTILINE)
    }
    probe = "".join(f'#if !__has_include(<{name}>)\n"{name}"\n#endif\n' for name in sorted(headers))
    flags = [*shlex.split(os.environ.get("CPPFLAGS", "")), "-I", sysconfig.get_path("include")]
    return re.findall(r'"(.+)"', output_of(*compiler, *flags, "-E", "-P", "-xc", "-", text=probe))


def check_system() -> None:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    missing = [tool for tool in (compiler[0], "make", "protoc-c") if not shutil.which(tool)]
    if compiler[0] not in missing:
        missing += missing_headers(compiler)
    if missing:
        packages = (ROOT / "scripts/packages.txt").read_text()
        listed = re.findall(r"^(?:build|python) +(.+)", packages, re.M)
        sys.exit(
            f"jmcluster cannot be built, since this machine lacks: {', '.join(missing)}\n"
            f"On Debian or Ubuntu: sudo apt install {' '.join(listed)}\n"
            "Without root, install a wheel that 'make wheel' has built on another machine."
        )


def tree_make(build: Path, tree: Path) -> None:
    """The module is linked straight into the tree, since its search path is the wheel's own."""
    module, programs = tree / "jmcluster", [build / "bin" / name for name in PROGRAMS]
    make = ["make", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={build}"]
    settings = [
        f"JM_PYTHON={sys.executable}",
        f"PYTHON_PACKAGE={module}",
        f"PYTHON_RPATH={MODULE_RPATH.replace('$', '$$')}",
    ]
    sources = ROOT / "client/python/jmcluster"
    shutil.copytree(sources, module, ignore=shutil.ignore_patterns("__pycache__"))
    targets = [*map(str, programs), str(module / "_jm.abi3.so")]
    subprocess.run([*make, *settings, *targets], cwd=ROOT, check=True)

    for folder, files in (("scripts", programs), ("data/lib", [build / "lib/libjm.so.0"])):
        (tree / f"{NAME}.data" / folder).mkdir(parents=True)
        for file in files:
            shutil.copy(ROOT / file, tree / f"{NAME}.data" / folder)
    (tree / f"{NAME}.dist-info").mkdir()
    (tree / f"{NAME}.dist-info/METADATA").write_text(METADATA)
    (tree / f"{NAME}.dist-info/WHEEL").write_text(WHEEL)


def licence_copy(library: Path, folder: Path) -> None:
    """Debian keeps each library's terms under its package's name."""
    package = output_of("dpkg-query", "--search", f"*/{library.resolve().name}").split(":")[0]
    folder.mkdir(exist_ok=True)
    shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)


def libraries_bundle(tree: Path) -> None:
    data = tree / f"{NAME}.data"
    programs, libjm = list((data / "scripts").iterdir()), data / "data/lib/libjm.so.0"
    folder = data / "data/lib/jmcluster"
    folder.mkdir()
    for name, path in set(re.findall(r"(\S+) => (/\S+)", output_of("ldd", libjm, *programs))):
        if name != libjm.name and not SYSTEM_LIBRARIES.match(name):
            shutil.copy(path, folder / name)
            if shutil.which("dpkg-query"):
                licence_copy(Path(path), tree / f"{NAME}.dist-info/licenses")
    output_of("strip", "--strip-unneeded", libjm, *programs)
    # Unlike RUNPATH, this lets the interpreter's own path count. conda's leads to its libstdc++,
    # which its SciPy and PyTorch need, and a process has only the first one that it loads.
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", *folder.iterdir())
    output_of("patchelf", "--set-rpath", "$ORIGIN/jmcluster", libjm)
    output_of("patchelf", "--set-rpath", "$ORIGIN/../lib:$ORIGIN/../lib/jmcluster", *programs)


def wheel_make(build: Path | None, into: Path, *, bundled: bool) -> str:
    check_system()
    name = f"{NAME}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        tree_make(build or Path(scratch, "build"), tree)
        if bundled:
            libraries_bundle(tree)
        with WheelFile(str(into / name), "w") as wheel:
            wheel.write_files(str(tree))
    return name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    return wheel_make(None, Path(wheel_directory), bundled=False)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with (
        tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive,
        tempfile.NamedTemporaryFile("w", buffering=1) as metadata,
    ):
        for part in (*SOURCE_FOLDERS, "proto", "mk", "scripts", "Makefile", "pyproject.toml"):
            archive.add(ROOT / part, f"{NAME}/{part}")
        metadata.write(METADATA)
        archive.add(metadata.name, f"{NAME}/PKG-INFO")
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    built = Path(sys.argv[1])
    print(built / wheel_make(built, built, bundled=True))

"""A job's software goes to workers that lack it, or they do not take the job."""

import os
import random
import re
import shutil
import subprocess

import pytest
from harness import BUILD, needs_root, sanitized, until
from hosts import rootless_worker
from octave import needs_octave
from octave import script as octave_script
from python import needs_python
from python import script as python_script
from software import (
    PYTHON,
    SITE,
    apart,
    compile_c,
    conda_make,
    copies,
    package_install,
    program_write,
    stored_bytes,
    venv_make,
)

pytestmark = needs_root


@pytest.fixture
def own(lab):
    return lab.folder("own")


@pytest.fixture
def manager(lab):
    return lab.manager()


@pytest.fixture
def worker(lab, manager, own):
    return lab.worker(prefix=apart(own))


def active(lab, environment, variable="VIRTUAL_ENV"):
    return {variable: environment, "PATH": f"{environment}/bin:{lab.env['PATH']}"}


def why(lab, job, words):
    return until(lambda: words in (text := lab.jm("why", job, status=None).out) and text, words)


def version_of(name):
    return "-c", f"import {name}; print({name}.VERSION)"


def tree_of(top):
    def described(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.is_dir() or (path.read_bytes(), path.stat().st_mtime_ns)

    return {path.relative_to(top): described(path) for path in top.rglob("*")}


@pytest.mark.parametrize("shared", [False, True])
def test_a_venv_runs_at_its_own_path_where_the_worker_has_no_such_python(lab, manager, own, shared):
    venv = venv_make(own / "venv")
    package_install(venv / SITE, "thing", "2.1")
    program_write(
        venv / "bin/tool",
        f"#!{venv}/bin/python\nimport json, os, sqlite3, sys, thing\n"
        "print(thing.VERSION, sys.prefix, os.access(sys.prefix, os.W_OK))\n",
    )
    no_python = apart(own, f"/usr/lib/{PYTHON.name}", then=f"mount --bind /dev/null {PYTHON}")
    token = lab.invite("lab", "--worker") if shared else None
    worker = lab.worker(prefix=no_python, token=token)

    ran = lab.jm("run", "--array", "1-4", "--", "tool", env=active(lab, venv))
    assert ran.out == f"2.1 {venv} False\n" * 4
    assert f"'{venv}'" in ran.err and "nothing sent" not in ran.err
    assert len(copies(worker)) == 2, "the venv and the standard library, once for both slots"

    again = lab.jm("run", "--", "venv/bin/python", *version_of("thing"), cwd=own)
    assert again.out == "2.1\n" and "nothing sent" in again.err


def test_a_venv_takes_a_python_of_the_users_own_by_each_of_its_names(lab, own, worker):
    base = own / "python-3.x.7"
    (base / "bin").mkdir(parents=True)
    (base / "lib").mkdir()
    shutil.copy(PYTHON, base / "bin")
    (base / "lib" / PYTHON.name).symlink_to(f"/usr/lib/{PYTHON.name}")
    (own / "python-3.x").symlink_to(base)
    venv = venv_make(own / "venv", python=own / "python-3.x/bin" / PYTHON.name)
    look = venv / "bin/python", "-c", "import json, sys; print(sys.prefix, json.__file__)"
    here = lab.run(*look).out
    assert here.count(str(own)) == 2 and lab.jm("run", "--", *look).out == here


@needs_python
@pytest.mark.skipif(sanitized(), reason="the venv's interpreter does not load the sanitizer")
def test_an_executor_takes_its_venv_and_jmcluster(lab, manager, own):
    venv = venv_make(own / "venv", system_packages=True)
    package_install(venv / SITE, "thing", "2.1")
    shutil.copytree(BUILD / "python/jmcluster", venv / SITE / "jmcluster")
    shutil.copytree(BUILD / "lib", own / "lib", symlinks=True)
    lab.worker(prefix=apart(own))
    (lab.work / "main.py").write_text(
        "import jmcluster as jm, sys\n"
        "def look(_):\n"
        "    import thing\n"
        "    return thing.VERSION, sys.prefix\n"
        "with jm.Executor() as pool:\n"
        "    assert set(pool.map(look, range(5))) == {look(0)}\n"
    )
    lab.run(venv / "bin/python", "main.py", env={"LD_LIBRARY_PATH": own / "lib"})


def test_a_shell_script_gets_the_active_environment_unless_told_otherwise(lab, own, worker):
    conda = conda_make(own / "conda")
    env = active(lab, conda, "CONDA_PREFIX")
    assert lab.jm("run", "--scratch", "--shell", "greet", env=env).out == "hello\n"
    assert lab.jm("run", "--environment", conda, "--", "greet").out == "hello\n"
    assert "conda" not in lab.jm("run", "--", "true", env=env).err
    bare = lab.jm("run", "--environment", "none", "--", "greet", env=env, status=None)
    assert bare.status != 0 and "command not found" in bare.err
    assert "no folder" in lab.jm("run", "--environment", own / "x", "--", "true", status=2).err


def test_a_dry_run_names_it_and_sends_nothing(lab, manager, own):
    conda = conda_make(own / "conda")
    assert f"would send '{conda}'" in lab.jm("run", "--dry-run", "--", conda / "bin/greet").err
    assert stored_bytes(manager) == 0


def test_a_new_package_sends_under_twice_its_size(lab, manager, own, worker):
    conda = conda_make(own / "conda")
    for number in range(300):
        package_install(conda / SITE, f"old{number}", data=10_000)
    lab.jm("run", "--", conda / "bin/greet")
    before = stored_bytes(manager)
    assert before > 3_000_000
    for pack in (worker.state / "cache").iterdir():
        if pack.is_file():
            pack.unlink()
    package_install(conda / SITE, "new", data=20_000)
    lab.jm("run", "--", conda / "bin/greet")
    assert 20_000 < stored_bytes(manager) - before < 40_000
    assert sum(p.stat().st_size for p in (worker.state / "cache").iterdir() if p.is_file()) < 40_000
    one, other = (copy / SITE / "old7/data" for copy in copies(worker))
    assert one.samefile(other)
    assert "may have changed" not in worker.log


def test_each_version_arrives_exactly(lab, own, worker):
    conda, chance = conda_make(own / "conda"), random.Random(1)
    pieces, versions = chance.randbytes(1 << 20) * 16, {}
    for end in b"one", b"one", b"two", b"", b"three", b"three":
        (conda / "large").write_bytes(pieces + end)
        os.utime(conda / "large", (1e9, 1e9))
        for _ in range(12):
            path = conda / f"folder{chance.randrange(3)}" / f"name{chance.randrange(6)}"
            path.parent.mkdir(exist_ok=True)
            subprocess.run(["rm", "-rf", path], check=True)
            make = chance.choice(["file", "file", "link", "folder", "none"])
            if make == "file":  # only its bytes tell it from the one before
                path.write_bytes(chance.randbytes(100))
                os.utime(path, (1e9, 1e9))
            elif make == "link":
                path.symlink_to("../greeting")
            elif make == "folder":
                path.mkdir()
        lab.jm("run", "--", conda / "bin/greet")
        [copy] = set(copies(worker)) - set(versions)
        versions[copy] = tree_of(conda)
    assert {copy: tree_of(copy) for copy in versions} == versions


def test_links_out_of_it_bring_their_files_and_the_driver_stays(lab, own, worker):
    conda = conda_make(own / "conda")
    (conda / "greeting").rename(own / "elsewhere")
    (conda / "greeting").symlink_to(own / "elsewhere")
    (conda / "loop").symlink_to(own)
    (conda / "libcuda.so.1").write_text("")
    (conda / "pkgs").mkdir()
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    assert sorted(os.listdir(*copies(worker))) == ["bin", "conda-meta", "greeting", "loop"]


def test_nothing_is_sent_for_workers_on_this_machine(lab, manager, own):
    conda = conda_make(own / "conda")
    near = lab.worker("near")
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    job = lab.jm("submit", "--on", "far", "--", conda / "bin/greet").out.strip()
    assert stored_bytes(manager) == 0 and not copies(near)
    lab.worker("far", prefix=apart(own))
    why(lab, job, f"it lacks '{conda}'")


@pytest.mark.parametrize("shared", [False, True])
def test_a_worker_that_has_the_very_folder_fetches_nothing(lab, manager, own, shared):
    conda = conda_make(own / "conda")
    worker = lab.worker(prefix=apart(), token=lab.invite("lab", "--worker") if shared else None)
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    assert not list((worker.state / "cache").iterdir())


def test_a_shared_worker_that_hides_the_very_folder_shows_a_copy(lab, manager, own):
    conda = conda_make(own / "conda")
    worker = lab.worker(token=lab.invite("lab", "--worker"), hides_lab=True)
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    assert copies(worker)


def test_another_folder_at_the_same_path_is_not_used(lab, manager, own):
    conda = conda_make(own / "conda")
    other = conda_make(lab.root / "other")
    (other / "greeting").write_text("stale\n")
    lab.worker(prefix=apart(then=f"mount --bind {other} {conda}"))
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"


@needs_python
def test_the_next_run_of_a_program_does_not_send_its_environment_again(lab, manager, own, worker):
    conda = conda_make(own / "conda")
    (conda / "data").write_bytes(os.urandom(1 << 20))
    text = f"""
        import logging
        logging.basicConfig(level=logging.INFO)
        with jm.Executor(software={str(conda)!r}) as pool:
            assert pool.submit(os.path.getsize, {str(conda / "data")!r}).result() == 1 << 20
        """
    assert "sent now" in python_script(lab, text).err
    until(lambda: not any((manager.state / "files").iterdir()))
    assert "sent now" not in python_script(lab, text).err


@needs_python
@pytest.mark.skipif(sanitized(), reason="the sanitizer's Python is a script")
def test_the_systems_python_brings_a_jmcluster_that_the_worker_lacks(lab, own, worker):
    for part in "lib", "python":
        shutil.copytree(BUILD / part, own / part)
    text = "print(jm.Executor().submit(lambda: jm.__file__).result())"
    assert python_script(lab, text, env={"PYTHONPATH": own / "python"}).out.startswith(str(own))


def test_a_damaged_copy_is_made_again(lab, own, worker):
    conda = conda_make(own / "conda")
    lab.jm("run", "--", conda / "bin/greet")
    [copy] = copies(worker)
    (copy / "greeting").write_text("jello\n")
    for pack in (worker.state / "cache").iterdir():
        if pack.is_file():
            pack.write_bytes(pack.read_bytes()[::-1])
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    (copy / "greeting").write_text("jello\n")
    (conda / "another-version").touch()
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"


def test_copies_count_towards_the_cache(lab, manager, own):
    worker = lab.worker("w1", "--cache-size", "3M", prefix=apart(own), slots=1)
    for name in "abc":
        conda = conda_make(own / name)
        (conda / "zeroes").write_bytes(bytes(2 << 20))
        assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n"
    until(lambda: len(copies(worker)) == 1)


def test_editable_installs_go_without_their_projects_data(lab, own, worker):
    project, hooked = own / "project", own / "hooked"
    venv = venv_make(project / ".venv")
    package_install(project, "flat", "3")
    package_install(hooked, "found", "4")
    (project / "dataset.csv").write_text("1,2\n")
    (venv / SITE / "flat.pth").write_text(f"{project}\n")
    (venv / SITE / "__editable___found_finder.py").write_text(
        f"MAPPING = {{'found': '{hooked}/found'}}\n"
    )
    look = (
        f"import flat, os; print(flat.VERSION, *sorted(os.listdir('{project}')))\n"
        f"print(*sorted(os.listdir('{hooked}/found')))"
    )
    out = lab.jm("run", "--", venv / "bin/python", "-c", look).out
    assert out == "3 .venv flat flat-3.dist-info\n__init__.py data\n"


def test_the_users_own_packages_go_with_the_systems_python(lab, manager, own):
    package_install(own / ".local" / SITE, "thing", "2.1")
    package_install(lab.home / ".local" / SITE, "thing", "the worker's")
    lab.worker(prefix=apart(own))
    assert lab.jm("run", "--", PYTHON, *version_of("thing"), env={"HOME": own}).out == "2.1\n"
    shutil.rmtree(own / ".local")
    ran = lab.jm("run", "--", PYTHON, *version_of("thing"), env={"HOME": own}, status=1)
    assert "No module named 'thing'" in ran.err


def test_a_home_behind_a_link_is_never_sent(lab, manager, own):
    package_install(own / "home", "private")
    (own / "link").symlink_to("home")
    env = {"HOME": own / "link", "PYTHONPATH": own / "link"}
    dry = ["run", "--dry-run", "--scratch"]
    assert str(own) not in lab.jm(*dry, "--", PYTHON, "-V", env=env).err
    refused = lab.jm(*dry, "--software", own / "link", "--", "true", env=env, status=2)
    assert "would hide the worker's own" in refused.err


def test_software_that_cannot_be_listed_whole_is_refused(lab, manager, own):
    own.joinpath(*["d"] * 100).mkdir(parents=True)
    script = f"ulimit -n 64; jm run --dry-run --scratch --software {own} -- true"
    assert "Too many open files" in lab.run("sh", "-c", script, status=1).err


def test_a_shim_stands_for_the_python_that_it_chooses(lab, manager, own):
    venv = venv_make(own / "venv")
    (own / "shims").mkdir()
    program_write(own / "shims/python", f'#!/bin/sh\nexec {venv}/bin/python "$@"\n')
    shown = lab.jm("run", "--dry-run", "--scratch", "--", own / "shims/python", "-V")
    assert shown.out.startswith(f"{venv}/bin/python")


def test_a_package_on_pythonpath_still_comes_before_the_systems(lab, own, worker):
    package_install(own / "target", "psutil", "99")
    env = {"PYTHONPATH": own / "target"}
    assert lab.jm("run", "--", PYTHON, *version_of("psutil"), env=env).out == "99\n"


def test_every_stage_of_a_dcr_job_gets_it(lab, own, worker):
    stages = "--decompose", "greet", "--compute", "cat; greet", "--reduce", "greet"
    ran = lab.jm("dcr", "--scratch", "--environment", conda_make(own / "conda"), *stages)
    assert ran.out == "hello\n"


def test_a_worker_with_another_version_of_a_system_package_takes_no_task(lab, manager):
    site = "/usr/lib/python3/dist-packages"
    other = lab.folder("other")
    package_install(other, "psutil", "0.1")
    lab.worker("old", prefix=apart(then=f"mount --bind {other} {site}"))
    job = lab.jm("submit", "--", PYTHON, "-c", "import psutil").out.strip()
    assert "--environment none" in why(lab, job, "old: its Python has psutil 0.1, and the job's")
    own = lab.jm("run", "--environment", "none", "--", PYTHON, *version_of("psutil"))
    assert own.out == "0.1\n"
    lab.worker("same", prefix=apart())
    assert lab.wait(job)["tasks"]["succeeded"] == 1


def test_a_worker_without_root_shows_it_too(lab, manager, own):
    conda = conda_make(own / "conda")
    rootless_worker(lab, prefix=apart(own))
    script = f"greet; touch {conda}/new || echo read-only"
    ran = lab.jm("run", "--scratch", "--environment", conda, "--shell", script)
    assert ran.out == "hello\nread-only\n"


def test_a_worker_without_namespaces_says_so(lab, manager, own):
    conda = conda_make(own / "conda")
    lab.worker(prefix=[*apart(own), "setpriv", "--bounding-set", "-sys_admin"])
    job = lab.jm("submit", "--", conda / "bin/greet").out.strip()
    why(lab, job, "needs namespaces")


ANSWER = "int inner(void); int answer(void) { return inner() + 1; }"
MAIN = '#include <stdio.h>\nint answer(void); int main(void) { printf("%d\\n", answer()); }'


@pytest.mark.parametrize("shared", [False, True])
def test_a_compiled_program_takes_its_libraries(lab, manager, own, shared):
    lib = own / "lib"
    links = f"-L{lib}", f"-Wl,-rpath,{lib}"
    compile_c(lib / "libinner.so", "int inner(void) { return 41; }", "-shared", "-fPIC")
    compile_c(lib / "libanswer.so", ANSWER, "-shared", "-fPIC", *links, "-linner")
    compile_c(lab.work / "sim", MAIN, *links, "-lanswer")
    lab.worker(prefix=apart(own), token=lab.invite("lab", "--worker") if shared else None)
    ran = lab.jm("run", "--", "./sim")
    assert ran.out == "42\n" and "2 shared libraries" in ran.err


def test_another_build_of_a_library_on_the_programs_rpath_is_not_used(lab, manager, own):
    other = lab.folder("other")
    compile_c(own / "libanswer.so", "int answer(void) { return 42; }", "-shared", "-fPIC")
    compile_c(other / "libanswer.so", "int answer(void) { return 41; }", "-shared", "-fPIC")
    os.utime(other / "libanswer.so", (1e9, 1e9))
    rpath = f"-Wl,--disable-new-dtags,-rpath,{own}"
    compile_c(lab.work / "sim", MAIN, f"-L{own}", rpath, "-lanswer")
    lab.worker(prefix=apart(then=f"mount --bind {other} {own}"))
    assert lab.jm("run", "--", "./sim").out == "42\n"


def test_a_system_library_goes_only_to_a_worker_that_lacks_it(lab, manager):
    main = "unsigned ZSTD_versionNumber(void); int main(void) { return !ZSTD_versionNumber(); }"
    compile_c(lab.work / "sim", main, "-lzstd", "-Wl,--no-as-needed", "-lmicrohttpd")
    found = subprocess.check_output(["gcc", "-print-file-name=libmicrohttpd.so"], text=True)
    hide = f"mount --bind /dev/null {os.path.realpath(found.strip())}"
    has, lacks = lab.worker("has", prefix=apart()), lab.worker("lacks", prefix=apart(then=hide))
    for name in ("has", "lacks"):
        lab.jm("run", "--on", name, "--", "./sim")
    assert not copies(has) and copies(lacks)


def test_a_private_copy_in_an_environment_does_not_stand_for_a_system_library(lab, manager, own):
    conda = conda_make(own / "conda")
    main = "const char *MHD_get_version(void); int main(void) { return !MHD_get_version(); }"
    compile_c(conda / "bin/serve", main, "-lmicrohttpd")
    found = subprocess.check_output(["gcc", "-print-file-name=libmicrohttpd.so"], text=True)
    real = os.path.realpath(found.strip())
    (conda / "lib/package").mkdir(parents=True)
    shutil.copy(real, conda / "lib/package" / re.match(r".*/(.*\.so\.\d+)", real)[1])
    lab.worker(prefix=apart(own, then=f"mount --bind /dev/null {real}"))
    lab.jm("run", "--", conda / "bin/serve")


def test_a_worker_with_an_older_glibc_takes_no_task(lab, own, worker):
    (own / "map").write_text("GLIBC_9.1 { global: answer; };")
    flags = "-shared", "-fPIC", f"-Wl,--version-script={own}/map"
    compile_c(own / "libanswer.so", "int answer(void) { return 1; }", *flags)
    compile_c(lab.work / "sim", MAIN, f"-L{own}", "-lanswer")
    job = lab.jm("submit", "--", "./sim").out.strip()
    assert "it has glibc 2." in why(lab, job, "sim' needs 9.1")
    conda = conda_make(own / "conda")
    (conda / "lib/jmcluster").mkdir(parents=True)
    shutil.copy(lab.work / "sim", conda / "lib/jmcluster/libmanagers.so")
    assert lab.jm("run", "--", conda / "bin/greet").out == "hello\n", "the wheel's own bar nobody"


@needs_octave
def test_loaded_octave_packages_go_along(lab, own, worker):
    source = lab.folder("source/twice")
    (source / "inst").mkdir()
    (source / "inst/twice.m").write_text("function y = twice(x)\n  y = 2 * x;\nend\n")
    (source / "COPYING").write_text("none\n")
    fields = "Date", "Author", "Maintainer", "Title", "Description", "Categories"
    (source / "DESCRIPTION").write_text(
        "Name: twice\nVersion: 1.0.0\n" + "".join(f"{name}: some\n" for name in fields)
    )
    lab.run("tar", "czf", "twice.tar.gz", "-C", source.parent, "twice")
    octave_script(
        lab,
        f"pkg prefix {own} {own}; pkg local_list {own}/list; pkg install -local twice.tar.gz\n"
        "pkg load twice; assert(jmmap(@(x) twice(x), 1, 1:2), {2; 4})",
    )
    assert copies(worker)

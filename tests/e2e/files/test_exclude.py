"""What --exclude and .jmignore leave out of attached folders."""

import os
import random
import re
import shutil

import pytest
from python import needs_python, script
from trees import shell, write

FIND = "find . ! -type d ! -name .jmignore | cut -c3- | sort"


def touch(folder, *names):
    write(folder, dict.fromkeys(names, "x"))


def would_send(lab, *flags, command=("true",), **options):
    err = lab.jm("submit", "--dry-run", "--scratch", *flags, "--", *command, **options).err
    names = map(os.path.normpath, re.findall(r"would send '(.*)' \(", err))
    return sorted(name for name in names if not name.endswith(".jmignore"))


def test_what_is_left_out_never_reaches_the_manager_and_stays_here(lab, manager, worker):
    touch(lab.work, "a.c", "a.o", "keep.o", "src/b.o", "src/build", "build/c", "logs/d")
    write(lab.work, {".jmignore": "# made\n*.o\n!keep.o\nbuild/\n", "key": "hush-hush"})
    run = shell(lab, FIND, "--attach", ".", "--exclude", "key", "--exclude", "logs")
    assert run.out.split() == ["a.c", "keep.o", "src/build"]
    assert (lab.work / "a.o").exists() and (lab.work / "build/c").exists()
    stored = (path for path in manager.state.rglob("*") if path.is_file())
    assert not any(b"hush-hush" in path.read_bytes() for path in stored)


def test_an_excluded_folder_is_not_walked(lab):
    touch(lab.work, "a")
    write(lab.work, {"big/.jmignore": b"\0"})
    assert "is not text" in lab.jm("run", "--dry-run", "--attach", ".", "true", status=2).err
    err = lab.jm("run", "--dry-run", "--attach", ".", "--exclude", "big", "true").err
    assert "would leave out './big/', by 'big' in --exclude" in err


def test_what_is_named_travels_all_the_same(lab, worker):
    write(lab.work, {".jmignore": "data/\n*.dat\n", "a.dat": "a", "b.dat": "b", "c.dat": "c"})
    write(lab.work, {"data/1": "1", "data/2": "2", "data/3": "3", "data/4": "4"})
    (lab.work / "latest").symlink_to("data/3")
    (lab.work / "unnamed").symlink_to("data/4")
    flags = ("--attach", ".", "--attach", "a.dat")
    command = ("sh", "-c", 'cat a.dat "$@"; echo "" *.dat data/*', "-", "b.dat", "latest", "{}")
    run = lab.jm("run", *flags, "--", *command, ":::", "data/1", "data/2")
    assert run.out == "ab31 a.dat b.dat data/1 data/3\nab32 a.dat b.dat data/2 data/3\n"
    assert would_send(lab, "--attach", "data") == ["data/1", "data/2", "data/3", "data/4"]
    err = lab.jm("run", "--dry-run", *flags, "true").err
    assert "leave out './b.dat', by '*.dat' in ./.jmignore" in err and "out './a.dat" not in err


def test_where_patterns_count_from(lab):
    touch(lab.work, "p/raw/a", "p/in/raw/b", "p/c.key", "p/d", "../lib/raw/e", "../lib/f")
    every = ["p/c.key", "p/d", "p/in/raw/b", "p/raw/a"]
    for pattern in "p/raw", "./p/raw/", "/raw", "raw/*", lab.work / "p/raw":
        assert would_send(lab, "--attach", "p", "--exclude", pattern) == every[:3]
    assert would_send(lab, "--exclude", "raw", command=("ls", "p")) == every[:2]
    assert would_send(lab, "--attach", "../lib", "--exclude", "../lib/raw") == ["../lib/f"]
    lib = lab.root / "lib"
    assert would_send(lab, "--attach", lib, "--exclude", lib / "raw") == [f"{lib}/f"]

    write(lab.work, {".jmignore": "*.key\n/p/in/raw\n"})
    assert would_send(lab, "--attach", "p") == ["p/d", "p/raw/a"]
    assert would_send(lab, "--attach", "p", "--exclude", "!c.key") == [*every[:2], "p/raw/a"]
    assert would_send(lab, "--attach", ".", cwd=lab.work / "p") == ["d", "raw/a"]
    lab.work.chmod(0o1777)
    assert len(would_send(lab, "--attach", ".", cwd=lab.work / "p")) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \t\r\n  "])
def test_jmignore_as_editors_save_it(lab, encoding, end):
    touch(lab.work, "é.key", "#a", "b ", "b", "d/e", "kept")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    text = mark + end.join(["é.*", "", "# kept", "\\#a", "b\\ ", "d/"])
    write(lab.work, {".jmignore": text.encode(encoding)})
    assert would_send(lab, "--attach", ".") == ["b", "kept"]


def test_a_jmignore_that_cannot_be_understood_stops_the_job(lab):
    def refusal():
        return lab.jm("submit", "--dry-run", "--attach", ".", "true", status=2).err

    path = lab.work / ".jmignore"
    path.write_text("a\r\n\r\nbuild\\\r\n")
    assert "'./.jmignore' line 3" in refusal()
    path.unlink()
    path.symlink_to("gone")
    assert "cannot read './.jmignore'" in refusal()
    path.unlink()
    os.mkfifo(path)
    assert "it is not a file" in refusal()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(20))
def test_jmignore_agrees_with_git(lab, seed):
    draw = random.Random(seed)
    folders, files = ["a", "b", "ab"], ["a.c", "b.c", "ba", ".h"]
    wild = [*folders, *files, "*", "**", "a*", "*.c", "?", "[!a]*"]

    def path(names, most):
        return draw.choices(names, k=draw.randint(0, most))

    def line():
        body = "/".join([*path(wild, 2), draw.choice(wild[:7] + wild[9:])])
        return draw.choice(["", "", "/", "!"]) + body + draw.choice(["", "", "", "/", "/**"])

    touch(lab.work, *("/".join([*path(folders, 3), draw.choice(files)]) for _ in range(80)))
    for folder in ".", "a", "b/a":
        write(lab.work, {f"{folder}/.jmignore": "".join(f"{line()}\n" for _ in range(5))})
    git = ("git", "--git-dir", lab.root / "git", "--work-tree", ".")
    lab.run(*git, "init")
    kept = lab.run(*git, "ls-files", "--others", "--exclude-per-directory=.jmignore").out.split()
    assert would_send(lab, "--attach", ".") == sorted(n for n in kept if "jmignore" not in n)


def test_profiles_and_flows_exclude(lab, worker):
    touch(lab.work, "d/a", "d/b", "d/c")
    lab.jm("profiles", "set", "exclude", "a")
    flow = 'attach = "d"; exclude = ["b"]; steps = { look = { command = ["ls", "d"]; }; };'
    write(lab.work, {"f.flow": flow})
    assert lab.jm("flow", "run", "f.flow", "--quiet").out == "c\n"


def test_a_template_keeps_what_it_was_saved_with(lab, worker):
    touch(lab.work, "d/a.o", "d/b.o", "d/c", "d/key")
    write(lab.work, {"d/.jmignore": "*.o"})
    files = ("--attach", "d", "--attach", "d/a.o", "--exclude", "key")
    stages = ("--decompose", "ls d", "--compute", "echo {}", "--reduce", "cat")
    lab.jm("template", "save", "t", *files, *stages)
    assert lab.jm("template", "run", "t", "--quiet").out == "a.o\nc\n"


@needs_python
def test_an_executor_does_not_heed_changes_to_what_is_left_out(lab, worker):
    touch(lab.work, "d/a", "d/log")
    text = """
        look = lambda: (jm.current_task().job, os.listdir("d"), open("d/a").read())
        with jm.Executor(attach="d", exclude=["log"]) as pool:
            first = pool.submit(look).result()
            assert first[1:] == (["a"], "x")
            open("d/log", "w").write("more")
            assert pool.submit(look).result() == first
            open("d/a", "w").write("new")
            assert pool.submit(look).result()[2] == "new"
    """
    script(lab, text)

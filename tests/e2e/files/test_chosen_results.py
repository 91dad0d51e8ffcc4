"""--results, --temporary, and fetching some of a job's files."""

import os
import stat

import octave
import pytest
from harness import needs_root
from python import needs_python, script
from trees import MIB, read, shell, write

MAKE = "mkdir -p out/sub tmp/deep; for f in a.csv a.log out/b out/sub/c.tmp tmp/d.csv tmp/deep/e"
MAKE += "; do echo $f >$f; done"
ALL = ["a.csv", "a.log", "out/b", "out/sub/c.tmp", "tmp/d.csv", "tmp/deep/e"]
CHOICES = [
    (["*.csv"], ["a.csv", "tmp/d.csv"]),
    (["/*.csv", "out"], ["a.csv", "out/b", "out/sub/c.tmp"]),
    (["out/", "!*.tmp"], ["out/b"]),
    (["!tmp/"], ALL[:4]),
]


def made(names):
    return {name: f"{name}\n" for name in names}


def results(*patterns):
    return [word for pattern in patterns for word in ("--results", pattern)]


def ended(lab, text, *flags, **options):
    job = lab.submit(text, "--scratch", *flags, **options)
    lab.wait(job)
    return job


@pytest.mark.parametrize(("patterns", "chosen"), CHOICES)
def test_results_and_fetch_choose_alike(lab, worker, patterns, chosen):
    assert shell(lab, MAKE, "--scratch", *results(*patterns)).err == ""
    assert read(lab.work) == made(chosen)
    assert not (lab.work / "tmp/deep").exists()
    assert lab.status(1)["options"]["results"] == patterns

    job, into = ended(lab, MAKE), lab.root / "into"
    lab.jm("fetch", job, "--into", into, *patterns)
    assert read(into) == made(chosen)
    assert not (into / "tmp/deep").exists()
    lab.jm("fetch", job, "--into", into)
    assert read(into) == made(ALL)


def test_a_folder_on_the_way_keeps_its_mode(lab, worker):
    text = "mkdir -m 700 own; echo >own/a.csv; echo >own/b"
    shell(lab, text, "--scratch", *results("*.csv"))
    lab.jm("fetch", ended(lab, text), "--into", "../into", "*.csv")
    for folder in lab.work, lab.root / "into":
        assert stat.S_IMODE((folder / "own").stat().st_mode) == 0o700
        assert os.listdir(folder / "own") == ["a.csv"]


def test_other_files_are_neither_read_nor_left_for_the_next_task(lab, manager):
    lab.worker(slots=1)
    text = "ls; truncate -s 300G sparse; echo >$JM_TASK.csv"
    assert shell(lab, text, "--scratch", "--array", "1-2", *results("*.csv")).out == ""
    assert sorted(read(lab.work)) == ["1.csv", "2.csv"]
    shell(lab, "echo >other", "--scratch")
    assert (lab.work / "other").exists()


def test_inputs_change_here_only_if_they_are_results(lab, worker):
    write(lab.work, {"in": "in", "conf": "conf", "old.csv": "old"})
    shell(lab, "mv in in.csv; echo >conf; rm old.csv", "--attach", ".", *results("*.csv"))
    expected = {"in": "in", "conf": "conf", "in.csv": "in", "jm-1/before/old.csv": "old"}
    assert read(lab.work) == expected


def test_results_above_the_directory(lab, worker):
    out = lab.folder("out")
    shell(lab, "echo >../out/a; echo >../out/b", "--attach", "../out", *results("../out/a"))
    assert os.listdir(out) == ["a"] and not os.listdir(lab.work)


def test_a_batch_scripts_output_is_always_a_result(lab, worker):
    write(lab.work, {"job": "#!/bin/sh\n#SBATCH -o log-%j\necho said; touch a.csv b\n"})
    (lab.work / "job").chmod(0o755)
    lab.jm("run", *results("*.csv"), "--", "./job")
    assert sorted(read(lab.work)) == ["a.csv", "job", "log-1"]


def test_a_pattern_that_matches_nothing_is_named(lab, worker):
    said = "left a file that matches --results '*.cvs'\n"
    assert said in shell(lab, MAKE, "--scratch", *results("*.cvs")).err
    assert said in lab.jm("fetch", 1).err
    assert said in shell(lab, MAKE, "--scratch", *results("a.log", "*.cvs")).err
    assert "no result file matches 'b'" in lab.jm("fetch", 2, "b", status=2).err
    assert "no result file matches 'b'" in lab.jm("fetch", 2, "b", "a.log").err
    assert "--results needs --scratch" in shell(lab, "true", "--in-place", *results("a")).err


@pytest.mark.parametrize(
    ("pattern", "why"),
    [("", "names nothing"), ("{}.csv", "no placeholders"), ("out\\", "backslash")],
)
def test_a_pattern_that_could_never_match_is_refused(lab, pattern, why):
    assert why in shell(lab, "true", "--dry-run", *results(pattern), status=2).err


@pytest.mark.parametrize("size", [10, 300_000])
def test_temporary_files_go_to_dependants_alone(lab, worker, size):
    text = f"head -c {size} /dev/zero >middle; echo >junk"
    assert shell(lab, text, "--scratch", "--temporary", *results("middle")).err == ""
    assert "is --temporary" in lab.jm("fetch", 1).err
    assert not os.listdir(lab.work)
    assert shell(lab, "wc -c * >sum", "--scratch", "--after", 1).err == ""
    assert read(lab.work) == {"sum": f"{size} middle\n"}


def test_a_flow_brings_home_only_what_is_chosen(lab, worker):
    flow = """scratch = true; steps = {
        one = { command = ["touch", "a"]; temporary = true; };
        two = { command = ["sh", "-c", "cp a b; cp a c"]; after = "one"; results = ["c"]; }; };"""
    write(lab.work, {"f.flow": flow})
    lab.jm("flow", "run", "f.flow")
    assert sorted(read(lab.work)) == ["c", "f.flow"]


def test_fetch_by_task(lab, worker):
    job = ended(lab, "echo $JM_TASK | tee $JM_TASK.a $JM_TASK.b >last", tasks=4)
    lab.jm("fetch", job, "--task", "2-3", "*.a")
    assert sorted(read(lab.work)) == ["2.a", "3.a"]
    lab.jm("fetch", job, "--task", 4)
    assert sorted(read(lab.work)) == ["2.a", "3.a", "4.a", "4.b", "last"]
    assert "has no task 5: it has 4" in lab.jm("fetch", job, "--task", 5, status=2).err
    assert "a range like 5-9" in lab.jm("fetch", job, "--task", "3-2", status=2).err
    lab.jm("fetch", job)
    lab.jm("fetch", job, "--into", "../whole")
    assert read(lab.work) == read(lab.root / "whole")


@needs_root
def test_files_that_are_not_fetched_do_not_travel(lab, network):
    network.manager()
    lab.worker(prefix=lab.client_prefix)
    sizes = [3 * MIB, 0, 700_000, 5, MIB, 40_000, 900, 2 * MIB, 300_000, 100_000]
    kinds = ["no", "yes", "yes", "no", "no", "yes", "yes", "no", "no", "no"]
    files = {f"{n}.{kinds[n]}": os.urandom(size) for n, size in enumerate(sizes)}
    files |= {f"small/{n}.{kinds[n % 10]}": os.urandom(n) for n in range(200)}
    write(lab.folder("source"), files)
    job, far = ended(lab, f"cp -r {lab.root}/source/. ."), network.host()
    lab.jm("fetch", job, "*.yes", prefix=far.prefix)
    wanted = {name: data for name, data in files.items() if name.endswith("yes")}
    found = (path for path in lab.work.rglob("*") if path.is_file())
    assert {str(path.relative_to(lab.work)): path.read_bytes() for path in found} == wanted
    assert far.carried()["down"] < 1.5 * sum(map(len, wanted.values()))


@needs_python
def test_python_chooses(lab, worker):
    text = """
        def make(n):
            for name in f"{n}.csv", f"{n}.log", f"{n}.tmp":
                open(name, "w").close()
        files = lambda folder: sorted(n for n in os.listdir(folder) if n[0].isdigit())
        with jm.Executor(scratch=True, results="*.csv") as pool:
            list(pool.map(make, [1, 2]))
        with jm.Executor(scratch=True, temporary=True) as pool:
            assert pool.submit(lambda _: files("."), pool.submit(make, 3)).result()[0] == "3.csv"
        assert files(".") == ["1.csv", "2.csv"]

        job = jm.connect().create_job(scratch=True, results=["*.csv", "*.log"])
        job.map(make, [1, 2, 3])
        job.submit().wait()
        assert job.fetch("*.log", tasks=range(2, 4), into="some") == 2
        assert job.fetch(tasks=1, into="some") == 2
        assert files("some") == ["1.csv", "1.log", "2.log", "3.log"]
        assert job.fetch(into="some") == 6
    """
    script(lab, text)


@octave.needs_octave
def test_octave_chooses(lab, worker):
    write(lab.work, {"d/a": "", "d/b": ""})
    text = """
        job = createJob(parcluster(), 'AttachedFiles', {'d'}, 'Exclude', 'b', ...
                        'Results', {'*.csv', 'list'});
        createTask(job, @system, 1, {'touch x.csv y; ls d >list'});
        submit(job); wait(job); fetchOutputs(job);
    """
    octave.script(lab, text)
    assert (lab.work / "list").read_text() == "a\n"
    assert (lab.work / "x.csv").exists() and not (lab.work / "y").exists()

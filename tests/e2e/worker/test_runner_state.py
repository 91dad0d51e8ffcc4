"""What a function task starts with, whatever ran in its runner before."""

import os
from pathlib import Path

import pytest
from harness import alive, needs_root, require, until
from python import needs_python, script
from runners import call, submit, values
from trees import read, write

LOOK = 'shell echo "$(ls | xargs) [$MARK] $(umask)"'


@pytest.fixture(autouse=True)
def one_slot(lab, manager):
    lab.cleanups.callback(os.umask, os.umask(0o022))
    return lab.worker(slots=1)


def outputs(lab, items, *options):
    job = submit(lab, items, *options)
    lab.wait(job)
    return lab.output(job).splitlines()


@pytest.mark.parametrize("mode", [(), ("attach=sub",)])
def test_a_task_leaves_no_directory_variable_or_umask(lab, mode):
    write(lab.work, {"sub/inner": "x"})
    pid = call(lab, "pid", *mode)
    assert outputs(lab, ["wander sub", LOOK, "wander sub"], *mode) == ["sub [] 0022"]
    assert outputs(lab, [LOOK], *mode) == ["sub [] 0022"]
    assert call(lab, "pid", *mode) == pid


def test_a_task_leaves_no_process(lab):
    pid = call(lab, "pid")
    hidden = (
        "shell (setsid sh -c 'echo $$ >child; exec sleep 600' &); until test -s child; do :; done"
    )
    assert outputs(lab, [hidden, "shell test -d /proc/$(cat child) || echo gone"]) == ["gone"]
    assert call(lab, "pid") == pid


def test_each_task_starts_with_the_attached_files_alone(lab):
    write(lab.work, {"data": "original\n", "sub/inner": "x"})
    attach = "attach=data", "attach=sub"
    look = "shell echo $(find . -type f | sort) $(cat data)"
    spoilers = ["echo more >>data", "rm -r data sub", "mkdir -p a/b; touch a/b/c sub/new"]
    spoilers += ["mv sub moved", 'rm -r "$PWD"', "chmod 0 data sub"]
    pid = call(lab, "pid", *attach)
    items = [item for text in spoilers for item in (f"shell {text}", look, "nothing", look)]
    assert outputs(lab, items, *attach) == ["./data ./sub/inner original"] * 2 * len(spoilers)
    assert call(lab, "pid", *attach) == pid


def test_what_a_jobs_start_makes_lasts_for_that_job_alone(lab):
    pid = call(lab, "pid", "scratch")
    look = "shell echo $(ls) $(cat setup) $MARK; test -d /proc/$(cat helper) && cat helper"
    items = [look, "shell echo changed >>setup", look, "shell rm setup", look]
    job = submit(lab, items, "scratch", "data=prepare")
    lab.wait(job)
    seen = lab.output(job).splitlines()
    assert seen == ["helper setup made prepared", seen[1]] * 3
    until(lambda: not alive(seen[1]))
    assert outputs(lab, [LOOK], "scratch") == [" [] 0022"]
    assert call(lab, "pid", "scratch") == pid
    lab.jm("fetch", job)
    assert read(lab.work) == {"setup": "made\nchanged\n"}


@pytest.mark.parametrize("end", ["kill -KILL $PPID", "sleep 600"])
def test_a_task_that_crashes_or_times_out_gives_its_files(lab, end):
    items = [f"shell echo partial >log; {end}", LOOK]
    job = submit(lab, items, "scratch", *(["timeout=3s"] if "sleep" in end else []))
    assert values(lab, job)[1] == "0"
    assert lab.output(job, 2) == " [] 0022\n"
    lab.jm("fetch", job)
    assert list(read(lab.work).values()) == ["partial\n"]


@needs_root
def test_the_rule_holds_without_inotify(lab, one_slot):
    one_slot.stop()
    prefix = ["unshare", "--user", "--map-root-user", "sh", "-c"]
    prefix += ['echo 0 >/proc/sys/user/max_inotify_instances && exec "$@"', "-"]
    require(*prefix, "true")
    lab.worker("w2", slots=1, prefix=prefix)
    assert outputs(lab, ["shell touch new", LOOK] * 3, "scratch") == [" [] 0022"] * 3


def test_a_later_step_gets_the_files_of_the_tasks_that_succeeded(lab):
    first = lab.submit(
        f"echo $JM_TASK >score$JM_TASK; test $JM_TASK != 2 -o -e {lab.root}/mended",
        "--scratch",
        tasks=3,
    )
    second = lab.submit(f"cat score*; test -e {lab.root}/mended", "--scratch", "--after-end", first)
    lab.wait(second, status=1)
    assert lab.output(second) == "1\n3\n"
    (lab.root / "mended").touch()
    for job in first, second:
        lab.jm("retry", job)
        lab.wait(job)
    assert lab.output(second) == "1\n2\n3\n"


def test_a_runners_own_folder_goes_with_it(lab):
    (folder,) = outputs(lab, ["shell touch $JM_RUNNER_FOLDER/x && echo $JM_RUNNER_FOLDER"])
    assert (Path(folder) / "x").exists()
    lab.jm("worker", "restart", "w1")
    until(lambda: not Path(folder).exists())


@needs_python
def test_a_task_in_a_graph_gets_its_parents_files_and_no_others(lab):
    script(
        lab,
        """
        def step(name, *_):
            seen = sorted(os.listdir())
            if name:
                open(name, "w").write(name * 100_000)
            return seen
        with jm.Executor(scratch=True) as pool:
            a, b, quiet = (pool.submit(step, name) for name in ("a", "b", ""))
            both = pool.submit(step, "c", a, b, quiet)
            seen = [both, *(pool.submit(step, "", parent) for parent in (both, a, None))]
            assert [each.result() for each in seen] == [["a", "b"], ["c"], ["a"], []]
        """,
    )


@needs_python
def test_nothing_written_through_an_open_file_is_lost(lab):
    script(
        lab,
        """
        import glob, logging
        def start():
            logging.basicConfig(filename="log", format="%(message)s")
        def note(n):
            logging.warning("line %d", n)
        with jm.Executor(scratch=True, initializer=start) as pool:
            list(pool.map(note, range(3)))
        lines = sorted(open(path).read() for path in glob.glob("**/log", recursive=True))
        assert lines == [f"line {n}\\n" for n in range(3)], lines
        """,
    )


@needs_python
def test_python_tasks_get_the_initializers_process_and_what_imports_set(lab):
    write(lab.work, {"sub/sets.py": "import os\nos.environ['BY_IMPORT'] = 'kept'\n"})
    script(
        lab,
        """
        import subprocess
        def start():
            os.chdir("sub")
            os.environ["MODE"] = "initial"
        def task(_):
            sys.path.append(os.getcwd())
            import sets
            shell = subprocess.getoutput("echo $MODE $NEW $BY_IMPORT")
            seen = os.path.basename(os.getcwd()), os.getenv("MODE"), os.getenv("NEW"), shell
            os.chdir("/")
            os.environ.update(MODE="changed", NEW="new")
            return seen, os.getpid()
        with jm.Executor(in_place=True, initializer=start) as pool:
            seen = {*pool.map(task, range(3)), *pool.map(task, range(3))}
        assert [each for each, _ in seen] == [("sub", "initial", None, "initial kept")], seen
        """,
    )


@needs_python
def test_a_python_task_can_count_on_a_child_that_its_globals_hold(lab):
    script(
        lab,
        """
        import subprocess
        def ask(n):
            if not hasattr(sys, "server"):
                sys.server = subprocess.Popen("cat", stdin=-1, stdout=-1, bufsize=0)
            sys.server.stdin.write(b"%d\\n" % n)
            return int(sys.server.stdout.readline()), sys.server.pid
        with jm.Executor(in_place=True) as pool:
            answers, children = zip(*pool.map(ask, range(2)))
            assert answers == (0, 1)
            assert not any(os.path.exists(f"/proc/{child}") for child in children)
        """,
    )

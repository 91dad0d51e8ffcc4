"""The user's own code on a worker that does not have its folder."""

import textwrap

from python import needs_python, script, spawn_python

pytestmark = needs_python

HIDDEN_RUN = """
    import jmcluster as jm, os, work
    job = jm.connect().create_job(scratch=True, hold=True)
    job.map(lambda name: getattr(work, name)(), work.CALLS)
    job.submit()
    os.rename("src", "gone")
    job.release()
    print(*map(repr, job.results(return_exceptions=True)), sep="\\n")
    """


def run_without_folder(lab, files):
    for name, content in {"main.py": HIDDEN_RUN, **files}.items():
        path = lab.work / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content))
    return spawn_python(lab, "src/main.py").finish().out.splitlines()


def test_it_is_a_real_package(lab, worker):
    work = """
        import importlib, importlib.resources, inspect, pathlib, pkgutil, subprocess, sys
        CALLS = "late", "computed", "listed", "beside", "resource", "source", "child"
        def late():
            from space.inner import VALUE
            return VALUE
        def computed(): return importlib.import_module("sp" + "are.part").VALUE
        def listed():
            return [each.name for each in pkgutil.iter_modules(__import__("kit").__path__)]
        def beside(): return pathlib.Path(__file__).with_name("table.csv").read_text()
        def resource(): return (importlib.resources.files("kit") / "data/words").read_text()
        def source(): return inspect.getsource(source)[:12]
        def child(): return subprocess.check_output([sys.executable, "-m", "kit.tool"])
        """
    files = {
        "work.py": work,
        "space/inner.py": "VALUE = 1",
        "spare/part.py": "VALUE = 2",
        "table.csv": "a,b",
        "kit/__init__.py": "",
        "kit/tool.py": "import work; print(work.late())",
        "kit/data/words": "word",
    }
    expected = [1, 2, ["tool"], "a,b", "word", "def source()", b"1\n"]
    assert run_without_folder(lab, files) == list(map(repr, expected))
    assert not {"kit", "work.py"} & {each.name for each in lab.work.iterdir()}


def test_what_is_past_the_limits_stays_at_home_and_is_an_error_to_use(lab, worker):
    work = """
        import glob, os
        HERE, CALLS = os.path.dirname(__file__), ("small", "large", "crowded", "hidden", "write")
        def small(): return open(f"{HERE}/small.txt").read()
        def large(): return os.path.exists(f"{HERE}/large.bin") and open(f"{HERE}/large.bin").read()
        def crowded(): return glob.glob(f"{HERE}/{'many'[::-1]}/*")
        def hidden(): return open(f"{HERE}/." + "secret").read()
        def write(): open(f"{HERE}/result", "w")
        """
    (lab.work / "src").mkdir()
    with open(lab.work / "src/large.bin", "wb") as large:
        large.truncate(1 << 30)
    files = {"work.py": work, "small.txt": "here", ".secret": "key"}
    small, *lacking, write = run_without_folder(lab, files | {f"ynam/{n}": "" for n in range(600)})
    assert small == "'here'" and "write to the task's directory" in write
    for name, error in zip(("large.bin", "ynam", ".secret"), lacking, strict=True):
        assert f"src/{name}' did not travel with your code" in error


def test_a_patch_between_calls_arrives_in_the_same_runner_and_so_does_its_end(lab, manager):
    lab.worker(slots=1)
    (lab.work / "own.py").write_text(
        "import os\nSETTINGS = {'rate': [1]}\nMADE_IN = os.getpid()\n"
        "def step(): return 1\ndef work(): return step() * SETTINGS['rate'][0], MADE_IN\n"
    )
    script(
        lab,
        """
        import own, unittest.mock
        with jm.Executor() as pool:
            value, runner = pool.submit(own.work).result()
            assert value == 1 and runner != own.MADE_IN
            with unittest.mock.patch("own.step", lambda: 5):
                assert pool.submit(own.work).result() == (5, runner)
            assert pool.submit(own.work).result() == (1, runner)
            own.SETTINGS["rate"][0] = 3
            assert pool.submit(own.work).result() == (3, runner)
        """,
    )

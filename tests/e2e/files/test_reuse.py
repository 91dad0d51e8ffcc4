"""--reuse: a task with the inputs of an earlier success takes its result."""

import os
import random
import shutil

from damage import overwrite
from harness import lines, until
from trees import read, write

SEED = int(os.environ.get("JM_REUSE_SEED", 1))
ROUNDS = int(os.environ.get("JM_REUSE_ROUNDS", 1))


def noted(lab, text):
    """A script's line that notes a run outside the task's folder."""
    return f"echo {text} >>{lab.root / 'runs'}"


def runs(lab):
    """Those since the last call."""
    found = sorted(lines(lab.root / "runs"))
    (lab.root / "runs").unlink(missing_ok=True)
    return found


def run(lab, script, *flags, items=(), **options):
    __tracebackhide__ = True
    values = (":::", *items) if items else ()
    return lab.jm(
        "run", "--reuse", "--scratch", "--shell", *flags, "--", script, *values, **options
    )


def last(lab):
    return lab.status("last")["id"]


class Project:
    """A job that prints every input that it has, and the ways to change one."""

    def __init__(self, lab, chance):
        self.lab, self.chance, self.tools = lab, chance, lab.folder("tools")
        self.word, self.mode, self.parent, self.column = "w", "m", "p", "x"
        self.umask, self.cpus, self.seed, self.results, self.zone = "022", 1, 1, "*", "UTC"
        self.samples = ["s1", "s2", "s3"]
        self.library = lab.folder("library")
        write(lab.work, {"common/a": "a", "common/b": "b", **{name: name for name in self.samples}})
        write(self.library, {"module": "0"})
        (lab.work / "common/link").symlink_to("a")
        self.change_program()

    def fresh(self):
        return f"{self.chance.getrandbits(32):08x}"

    def same_size_and_time(self, path):
        before = path.stat()
        path.write_text(self.fresh().ljust(before.st_size, "."))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def run(self, *flags):
        """Gives the output and the result files."""
        lab, common = self.lab, "find common -printf '%p %y %m %l\\n' | sort; cat common/[ab]*"
        table = lab.root / "table.csv"
        table.write_text("".join(f"{a},{b}\n" for a, b in [("file", "n"), *self.rows()]))
        parent = lab.submit(f"echo {self.parent} >parent", "--scratch")
        script = f"""{noted(lab, "{file}")}; echo {self.word} {{n}} $MODE $TZ $OMP_NUM_THREADS
            echo $JM_SEED; umask; tool; {common}; cat {{file}} parent {self.library}/module
            echo >{{file}}.one; echo >{{file}}.two"""
        job = lab.jm(
            *("submit", *flags, "--shell", "--table", table, "--attach", "common"),
            *("--after", parent, "--env", f"MODE={self.mode}", "--cpus", self.cpus),
            *("--seed", self.seed, "--results", self.results, "--software", self.library),
            *("--", script),
            env={"TZ": self.zone, "PATH": f"{self.tools}:{lab.env['PATH']}"},
            prefix=("sh", "-c", f'umask {self.umask}; exec "$@"', "-"),
        ).out.strip()
        output = lab.jm("output", job, "--follow").out
        lab.jm("fetch", job, "--into", into := lab.folder(f"results-{job}"))
        return output, read(into)

    def rows(self):
        return [(name, self.column if name == "s2" else "y") for name in self.samples]

    def change_command(self):
        self.word = self.fresh()

    def change_variable(self):
        self.mode = self.fresh()

    def change_inherited_variable(self):
        self.zone = f"X{self.fresh()}"

    def change_value(self):
        self.column = self.fresh()
        return ["s2"]

    def change_own_file(self):
        self.same_size_and_time(self.lab.work / (name := self.chance.choice(self.samples)))
        return [name]

    def change_common_file(self):
        self.same_size_and_time(self.lab.work / "common/a")

    def change_name(self):
        next((self.lab.work / "common").glob("b*")).rename(
            self.lab.work / f"common/b{self.fresh()}"
        )

    def change_mode(self):
        path = self.lab.work / "common/a"
        path.chmod(path.stat().st_mode ^ 0o001)

    def change_link(self):
        (link := self.lab.work / "common/link").unlink()
        link.symlink_to(self.fresh())

    def change_folders(self):
        (self.lab.work / f"common/d{self.fresh()}").mkdir()

    def change_parent(self):
        self.parent = self.fresh()

    def change_seed(self):
        self.seed += 1

    def change_order_of_seeded_tasks(self):
        self.samples.append(self.samples.pop(0))

    def change_umask(self):
        self.umask = {"022": "027", "027": "022"}[self.umask]

    def change_cpus(self):
        self.cpus = 3 - self.cpus

    def change_results(self):
        self.results = {"*": "*.one", "*.one": "*"}[self.results]

    def change_software(self):
        self.same_size_and_time(self.library / "module")

    def change_program(self):
        write(self.tools, {"tool": f"#!/bin/sh\necho {self.fresh()}\n"})
        (self.tools / "tool").chmod(0o755)


def test_no_change_of_one_input_gives_a_stale_result(lab, worker):
    chance = random.Random(SEED)
    project = Project(lab, chance)
    changes = [name for name in vars(Project) if name.startswith("change_")] * ROUNDS
    chance.shuffle(changes)
    before = project.run("--reuse")
    assert runs(lab) == project.samples
    for change in changes:
        touched = getattr(project, change)() or sorted(project.samples)
        now = project.run("--reuse")
        assert now != before, change
        assert runs(lab) == touched, change
        assert now == project.run(), change
        runs(lab)
        before = now
    for path in lab.work.rglob("*"):
        os.utime(path, (1, 1), follow_symlinks=False)
    others = ("--name", "other", "--retries", 2, "--timeout", "1h", "--memory", "100M")
    assert project.run("--reuse", *others) == before and runs(lab) == []


def test_a_task_is_known_by_its_values_and_by_its_place_only_where_it_sees_that(lab, worker):
    script = f"{noted(lab, '{}')}; echo {{}} $JM_SEED"
    first = run(lab, script, items="abb").out.splitlines()
    second = run(lab, script, items="cbbba")
    assert runs(lab) == sorted("abb" + "cb")
    assert "reused the results of 3 of its 5 tasks" in second.err
    got = second.out.splitlines()
    assert [got[4], got[1], got[2]] == first and len(set(got)) == 5
    assert "took the result of task 1 of job 1" in lab.jm("why", 2, 5).out
    assert "no task of job 1 had its values" in lab.jm("why", 2, 1).out

    write(lab.work, {"number.sh": "echo $1 $JM_TASK"})
    for script in "echo {} {#}", "echo {} $JM_TASK", "sh number.sh {}":
        flags = ("--attach", "number.sh") if "number" in script else ()
        assert run(lab, script, *flags, items="ab").out == "a 1\nb 2\n"
        assert run(lab, script, *flags, items="ba").out == "b 1\na 2\n"


def flow_write(lab, count="wc -w"):
    (lab.work / "words.flow").write_text(f"""reuse = true; scratch = true;
        steps = {{
          pad = {{ command = "{noted(lab, "pad-{/}")}; (cat {{}}; seq 30000) >{{/}}.long";
                   items = ["in/a", "in/b", "in/c"]; temporary = true; }};
          count = {{ command = "{noted(lab, "count-{}")}; mkdir -p n; {count} <{{}}.long >n/{{}}";
                     items = ["a", "b", "c"]; after_each = "pad"; }};
          total = {{ command = "{noted(lab, "total")}; cat n/* | tee total"; after = "count";
                     attach = "."; exclude = ["in", "*.flow"]; }};
        }};""")


def test_a_flow_runs_what_a_change_reaches_and_says_so_beforehand(lab, manager, worker):
    write(lab.work, {"in/a": "x", "in/b": "x y", "in/c": "x y z"})
    flow_write(lab)
    assert lab.jm("flow", "run", "words.flow").out == "30000\n30001\n30002\n"
    assert len(runs(lab)) == 7
    assert lab.jm("flow", "run", "words.flow", "--dry-run").out == ""
    manager.kill()
    manager.start()
    assert lab.jm("flow", "run", "words.flow").out == "30000\n30001\n30002\n"
    assert runs(lab) == []

    write(lab.work, {"in/b": "u v"})
    jobs = lab.json("jobs")
    preview = lab.jm("flow", "run", "words.flow", "--dry-run")
    assert f"task 2 would run: since job {jobs[3]['id']}, the file 'in/b' changed" in preview.err
    assert preview.err.count("1 task may run") == 2 and len(preview.out.splitlines()) == 3
    assert lab.json("jobs") == jobs
    lab.jm("flow", "run", "words.flow")
    assert runs(lab) == ["count-b", "pad-b"]  # and the same count leaves the total alone
    counted = last(lab) - 1
    assert "task 2: since job" in (why := lab.jm("why", counted).out) and "(2 reused)" in why
    assert "the results that it waits for changed" in why

    flow_write(lab, "wc -l")
    lab.jm("flow", "run", "words.flow")
    assert runs(lab) == ["count-a", "count-b", "count-c", "total"]
    assert read(lab.work)["total"] == "30000\n" * 3 and not list(lab.work.glob("*.long"))


def test_a_result_that_came_home_is_no_input_of_its_own_task_but_is_of_another(lab, worker):
    write(lab.work, {"a": "1\n", "next": f'{noted(lab, "$1")}; (cat "$1"; echo +) >"$2"'})
    command = ("run", "--reuse", "--", "sh", "next", "{}", "{}+", ":::")
    for item, ran in ("a", ["a"]), ("a", []), ("a+", ["a+"]), ("a+", []):
        lab.jm(*command, item)
        assert runs(lab) == ran
    assert read(lab.work)["a++"] == "1\n+\n+\n"

    write(lab.work, {"count": ""})
    for _ in range(3):
        run(lab, "echo >>{}", items=["count"])
    assert read(lab.work)["count"] == "\n" * 3


def test_stored_results_outlast_their_job_and_a_restore_but_not_damage(lab, manager, worker):
    script = f"{noted(lab, 'ran')}; seq {{}}; seq {{}} >numbers"
    sizes = [30_000, 1_000_000]  # the second is too long to be read before it is taken
    small, large = (run(lab, script, items=[size]).out for size in sizes)
    for size in sizes:
        run(lab, script, items=[size])
    lab.jm("destroy", 1, 2)
    lab.jm("backup", backup := lab.root / "backup")
    manager.kill()
    manager = lab.manager("--restore", backup, address=manager.address)
    assert "damaged" not in manager.log
    assert [run(lab, script, items=[size]).out for size in sizes] == [small, large]
    assert len(runs(lab)) == 2

    for path in {path.stat().st_ino: path for path in manager.state.glob("files/*/1.1.0")}.values():
        overwrite(path)
    assert run(lab, script, items=sizes[:1]).out == small
    assert "the earlier result is damaged" in lab.jm("why", "last").out
    assert "damaged" in run(lab, script, items=sizes[1:], status=None).err
    assert run(lab, script, items=sizes[1:]).out == large
    assert len(runs(lab)) == 2


def test_only_a_success_of_the_same_user_whose_inputs_are_all_known_is_taken(lab, worker):
    script = f"{noted(lab, 'ran')}; test -e {lab.root / 'mended'}"
    run(lab, script, status=1)
    write(lab.root, {"mended": ""})
    run(lab, script)
    run(lab, script)
    assert len(runs(lab)) == 2

    ann = lab.user("ann")
    job = lab.jm("submit", "--reuse", "--scratch", "--shell", "--", script, **ann).out.strip()
    until(lambda: lab.status(job, **ann)["not_reused"])
    assert lab.status(job, **ann)["reused"] == 0

    in_place = lab.submit("true")
    for _ in range(2):
        assert (
            "does nothing" in lab.jm("run", "--reuse", "--in-place", "--", "sh", "-c", script).err
        )
        run(lab, script, "--after", in_place)
        run(lab, f"{script}; {shutil.which('jm', path=lab.env['PATH'])} send hello")
    assert len(runs(lab)) == 6
    assert "--attach" in lab.jm("run", "--reuse", "--shell", "--", "cat x", status=2).err


def test_a_task_that_runs_with_refreshed_files_is_not_taken_for_the_old_ones(lab, worker):
    latch = lab.latch()
    write(lab.work, {"data": "old\n"})
    script = f"test {{}} != bad || grep -q new data || exit 1; {noted(lab, '{}')}; "
    script += f"{latch.wait}; cat data"
    flags = ("--reuse", "--shell", "--attach", "data", "--max-workers", 1, "--", script)
    job = lab.jm("submit", *flags, ":::", "bad", "running", "waiting").out.strip()
    until(lambda: lines(lab.root / "runs"))
    lab.until_count(job, "failed", 1)
    write(lab.work, {"data": "new\n"})
    lab.jm("retry", job, "--refresh")
    latch.open()
    lab.wait(job)
    assert lab.output(job) == "new\nold\nnew\n"
    assert lab.jm("run", *flags, ":::", "running").out == "new\n"
    write(lab.work, {"data": "old\n"})
    assert lab.jm("run", *flags, ":::", "waiting").out == "old\n"


def test_a_reused_file_that_is_here_stays_and_any_other_is_brought(lab, worker):
    script = "seq 100000 >long; echo {} >short; echo {} >own-{}"
    run(lab, script, items="ab")
    first = read(lab.work)
    inode = (lab.work / "long").stat().st_ino
    write(lab.work, {"short": "a\n", "own-b": "x\n"})
    run(lab, script, items="ab")
    assert (lab.work / "long").stat().st_ino == inode
    now = read(lab.work)
    assert now["own-b"] == "b\n" and now["long"] == first["long"]
    aside = sorted(
        text for name, text in now.items() if name.startswith("jm-2") and "short" in name
    )
    assert aside == ["a\n", "b\n"]

    overwrite(lab.work / "long")
    run(lab, script, items="a")
    assert read(lab.work)["long"] == first["long"]

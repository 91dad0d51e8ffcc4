"""Damage to the manager's database harms only the job that it hits, and is named for what it is."""

import contextlib
import random
import shutil
import sqlite3

import pytest
from harness import BUILD, numbered, until
from python import needs_python, spawn_script

PAGE = 4096
RESTORE = "jobmanagerd --restore"


def sql(manager, query, *values):
    with contextlib.closing(sqlite3.connect(manager.state / "jobmanager.db")) as database, database:
        return database.execute(query, values).fetchall()


def damage(manager, change):
    """Runs a statement that must hit some row, while the manager is stopped."""
    manager.stop()
    with contextlib.closing(sqlite3.connect(manager.state / "jobmanager.db")) as database, database:
        assert database.execute(change).rowcount != 0
    manager.start()


def others_go_on(lab):
    assert lab.jm("run", "--in-place", "--array", "1-3", "--", "echo", "{}").out == numbered(3)


def ended_job(lab, tasks=5):
    job = lab.submit("echo {} | tee -a ran", tasks=tasks)
    lab.wait(job)
    return job


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE tasks SET stdout = x'390a' WHERE id = 1 << 32 | 3",
        "UPDATE tasks SET reason = 7 WHERE id = 1 << 32 | 3",
        "UPDATE tasks SET id = 1 << 32 | 9 WHERE id = 1 << 32 | 3",
        "DELETE FROM tasks WHERE id = 1 << 32 | 3",
    ],
)
def test_a_damaged_result_is_an_error_until_it_is_retried(lab, change):
    manager = lab.manager()
    lab.worker()
    job = ended_job(lab)
    damage(manager, change)
    for _ in range(2):
        refused = lab.jm("output", job, status=3)
        assert f"task 3 of job {job} is damaged" in refused.err and refused.out == ""
    assert lab.output(job, 4) == "4\n"
    assert lab.status(job)["tasks"]["failed"] == 1
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job) == numbered(5)
    assert sorted(lab.until_lines("ran", 6)) == list("123345")


def test_retry_finds_a_damaged_result_that_nobody_has_read(lab):
    manager = lab.manager()
    lab.worker()
    job = ended_job(lab)
    damage(manager, "UPDATE tasks SET stdout = x'390a' WHERE id = 1 << 32 | 2")
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job) == numbered(5)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE submissions SET spec = CAST(replace(spec, 'right', 'wrong') AS BLOB)",
        "UPDATE items SET items = CAST(replace(items, 'b', 'x') AS BLOB)",
        "DELETE FROM items",
    ],
)
def test_a_damaged_command_or_input_stops_its_job_alone(lab, change):
    manager = lab.manager()
    (lab.work / "words").write_text("a\nb\n")
    job = lab.submit("echo right {} >> ran", "--each-line", "words")
    damage(manager, change)
    lab.worker()
    others_go_on(lab)
    said = lab.jm("wait", job, status=None)
    assert said.status and "damaged" in said.err and f"of job {job}" in said.err
    assert f"input of task 1 of job {job}" in manager.log
    assert not (lab.work / "ran").exists()
    lab.jm("destroy", job)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE jobs SET total = 9 WHERE id = 1",
        "UPDATE jobs SET id = 77 WHERE id = 1",
        "UPDATE submissions SET options = x'ff' WHERE id = 1",
        "UPDATE submissions SET owner = 1 WHERE id = 1",
        "DELETE FROM submissions WHERE id = 1",
        "UPDATE spans SET worker = 99 WHERE job = 1",
        "DELETE FROM setbacks",
        "UPDATE notes SET note = CAST(replace(note, 'hello', 'jello') AS BLOB)",
        "DELETE FROM marks",
    ],
)
def test_a_job_whose_rows_do_not_add_up_can_only_be_destroyed(lab, change):
    manager, ann = lab.manager(), lab.user("ann")
    job = lab.submit("true", tasks=5, **ann)
    lab.jm("cancel", job, "--task", 3, **ann)
    lab.jm("send", job, "hello", **ann)
    other = lab.submit("echo {}", tasks=3)
    damage(manager, change)
    for _ in range(2):
        assert f"job {job} is damaged" in manager.log and RESTORE in manager.log
        assert f"job {job} is damaged" in lab.jm("output", job, status=3, **ann).err
        assert [each["state"] for each in lab.json("jobs") if each["id"] == job] == ["failed"]
        manager.stop()
        manager.start()
    lab.jm("destroy", job, **ann)
    lab.worker()
    lab.wait(other)
    assert lab.output(other) == numbered(3)


@needs_python
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE tasks SET value = CAST(replace(value, 'right', 'wrong') AS BLOB)",
        "UPDATE parents SET tasks = CAST(replace(tasks, x'01', x'02') AS BLOB)",
        "DELETE FROM parents",
    ],
)
def test_a_task_never_gets_a_damaged_input(lab, change):
    manager, latch = lab.manager(), lab.latch()
    lab.worker()
    client = spawn_script(
        lab,
        f"""
        with jm.Executor(in_place=True) as pool:
            word, later = pool.submit(str, "right"), pool.submit(os.system, "{latch.wait}")
            large = bytes(100_000)  # so that the manager has no copy of the call in memory
            child = pool.submit(lambda text, *_: open("got", "w").write(text), word, later, large)
            print(word.result(), flush=True)
            print(child.exception(), flush=True)
        """,
    )
    until(lambda: client.out and lab.status(1)["tasks"]["total"] == 3)
    sql(manager, change)
    latch.open()
    client.finish(None)
    assert "damaged" in client.out + client.err and not (lab.work / "got").exists()
    others_go_on(lab)


@pytest.mark.parametrize("call", ["FAIL_SYNC", "FAIL_WRITE"])
def test_what_a_failing_disk_did_not_take_is_not_acknowledged(lab, call):
    failing = lab.root / "failing"
    manager = lab.manager(env={"LD_PRELOAD": BUILD / "tests/failing_database.so", call: failing})
    failing.touch()
    submit = lab.jm_spawn("submit", "--in-place", "--", "echo", "kept")
    until(lambda: "is failing" in manager.log)
    assert "is failing" in lab.jm("jobs", status=3).err and "full" not in manager.log
    assert submit.out == ""
    failing.unlink()
    job = int(submit.finish().out)
    manager.kill()
    manager.start()
    lab.worker()
    lab.wait(job)
    assert lab.output(job) == "kept\n"


@pytest.mark.parametrize(
    "table", ["users SET name = 'x'", "keys SET role = 1", "cluster SET paused = 1"]
)
def test_damage_to_what_all_share_names_the_way_back(lab, table):
    manager = lab.manager()
    lab.user("ann")
    manager.stop()
    sql(manager, f"UPDATE {table}")
    said = manager.start(wait=False).command.finish(1).err
    assert "database is damaged" in said and RESTORE in said


def test_no_backup_is_made_that_could_not_be_restored(lab, manager):
    lab.user("ann")
    sql(manager, "UPDATE users SET name = 'x' WHERE name = 'ann'")
    assert "database is damaged" in lab.jm("backup", "lab.backup", status=3).err
    assert not (lab.work / "lab.backup").exists()


def test_a_damaged_worker_row_costs_only_its_running_tasks(lab):
    manager, latch = lab.manager("--worker-lease", "3s"), lab.latch()
    lab.worker()
    job = lab.submit(f"{latch.wait}; echo {{}}", tasks=2)
    lab.until_count(job, "running", 2)
    damage(manager, "UPDATE workers SET scope = 0")
    latch.open()
    lab.wait(job)
    assert lab.output(job) == numbered(2)


def test_a_locked_database_is_called_locked_and_a_waiting_client_rides_through(lab):
    manager, latch = lab.manager(), lab.latch()
    lab.worker()
    run = lab.jm_spawn("run", "--in-place", "--", "sh", "-c", f"{latch.wait}; echo done")
    until(lambda: lab.json("jobs") and lab.status(1)["tasks"]["running"] == 1)
    with contextlib.closing(sqlite3.connect(manager.state / "jobmanager.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        latch.open()
        until(lambda: "is locked" in manager.log)
        for command in ("jobs", "doctor"):
            said = lab.jm(command, status=3)
            assert "is locked" in said.out + said.err and "full" not in said.out + said.err
        assert run.out == ""
    assert run.finish().out == "done\n" and "full" not in manager.log


@pytest.mark.parametrize("where", ["header", "first frame", "last frame"])
def test_a_damaged_log_is_not_taken_for_a_short_one(lab, where):
    manager = lab.manager()
    lab.submit("true")
    lab.submit("true")
    manager.kill()
    log = manager.state / "jobmanager.db-wal"
    whole = log.read_bytes()
    changed = bytearray(whole)
    changed[{"header": 17, "first frame": 200, "last frame": -200}[where]] ^= 1
    log.write_bytes(changed)
    said = manager.start(wait=False).command.finish(1).err
    assert "log" in said and "is damaged" in said and RESTORE in said
    log.write_bytes(whole)
    manager.start()
    assert len(lab.json("jobs")) == 2


def test_the_commits_before_the_damage_in_a_log_can_be_kept(lab, manager):
    lab.submit("true")
    log = manager.state / "jobmanager.db-wal"
    size = log.stat().st_size
    lab.submit("true")
    manager.kill()
    with open(log, "r+b") as file:
        file.seek(size + 100)
        file.write(b"damage")
    sql(manager, "PRAGMA wal_checkpoint(TRUNCATE)")
    manager.start()
    assert [job["id"] for job in lab.json("jobs")] == [1]


def test_a_malformed_page_that_new_jobs_need_is_rebuilt_around(lab):
    manager = lab.manager()
    lab.worker()
    first, last = (lab.submit("printf '%0200d\\n' {}", tasks=100) for _ in range(2))
    lab.wait(first)
    lab.wait(last)
    right = lab.output(first)
    manager.stop()
    page = sql(manager, "SELECT pageno FROM dbstat WHERE name = 'tasks' ORDER BY path")[-1][0]
    with open(manager.state / "jobmanager.db", "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    manager.start()
    others_go_on(lab)
    assert "was rebuilt" in manager.log and lab.output(first) == right
    assert f"of job {last} is damaged" in lab.jm("output", last, status=3).err
    lab.jm("retry", last)
    lab.wait(last)
    assert lab.output(last) == right
    assert sql(manager, "PRAGMA integrity_check") == [("ok",)]


def sweep(lab, seed, stride):
    """Changes bytes in each page in turn, always from the same state."""
    manager, chance = lab.manager(), random.Random(seed)
    worker = lab.worker()
    (lab.work / "words").write_text("".join(f"{number:0100}\n" for number in range(60)))
    scripts = ["echo {}", "echo {}; seq 1500", "echo {}; exit 1", "seq 9000"]
    jobs = [lab.submit(script, "--each-line", "words") for script in scripts[:1] + scripts[2:3]]
    jobs += [lab.submit(script, tasks=2) for script in scripts[1::2]]
    for job in jobs:
        lab.wait(job, status=None)
    right = {job: lab.output(job) for job in jobs}
    lab.jm("destroy", jobs.pop())
    held = lab.submit("echo {}", "--each-line", "words", "--hold")
    right[held] = right[jobs[0]]
    until(lambda: not sql(manager, "SELECT * FROM destroyed"))
    worker.stop()
    manager.stop()
    saved = shutil.copytree(manager.state, lab.root / "saved", ignore=lambda *_: ["ballast"])
    whole = (saved / "jobmanager.db").read_bytes()
    tables = dict(sql(manager, "SELECT pageno, name FROM dbstat"))
    for page in range(seed % stride, len(whole) // PAGE, stride):
        changed, table = bytearray(whole), tables.get(page + 1, "free")
        used = [at for at in range(page * PAGE, (page + 1) * PAGE) if whole[at]] or [page * PAGE]
        at = chance.choice(chance.choice([used, used[:12]]))
        changed[at : at + 4] = chance.randbytes(4)
        print(f"page {page + 1} of {table}, byte {at % PAGE}")
        for path in manager.state.glob("jobmanager.db*"):
            path.unlink()
        (manager.state / "jobmanager.db").write_bytes(changed[: len(whole)])
        manager.start(wait=False)
        until(lambda: not manager.running or "listening" in manager.log)
        if not manager.running:
            assert table in ("sqlite_schema", "cluster", "users", "keys"), manager.log
            assert RESTORE in manager.log
            continue
        worker.start()
        others_go_on(lab)
        lab.jm("release", held, status=None)
        lab.jm("wait", held, status=None)
        for job in [*jobs, held]:
            got = lab.jm("output", job, status=None)
            assert got.out == right[job] if got.status == 0 else right[job].startswith(got.out)
            assert got.status == 0 or (f"job {job}" in got.err and "damaged" in got.err)
        lab.jm("destroy", *jobs, held)
        worker.stop()
        manager.stop()


def test_changed_bytes_in_some_pages_give_no_wrong_output(lab):
    sweep(lab, 1, stride=6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 6))
def test_changed_bytes_in_any_page_give_no_wrong_output(lab, seed):
    sweep(lab, seed, stride=1)

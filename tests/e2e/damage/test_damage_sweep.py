"""Damages each stored thing, and fails each call that stores, in turn: docs/testing.md.

No case may deliver a wrong byte, change a user's file wrongly, or stop another user's job, unless
the damage is to what all share and the manager names the way back.
"""

import errno
import itertools
import os
import random
import sqlite3
import stat
import tarfile
from functools import partial

import pytest
from harness import until
from python import needs_python
from sweep_cluster import DATABASE, WAY_BACK, Cluster, query
from sweep_work import error_of, files_job, files_run, functions_run, job_data_run, list_job

pytestmark = [needs_python, pytest.mark.timeout(900)]
SEED = int(os.environ.get("JM_DAMAGE_SEED", "1"))
PAGE = 4096
SHARED_TABLES = {"sqlite_schema", "cluster", "users", "keys"}

# ---------------------------------------------------------------- ways to damage a file


def change_bytes(path, chance, start=0, size=None):
    """Among those in use: most of a database's page is zeroes."""
    with open(path, "r+b") as file:
        file.seek(start)
        data = file.read(size)
        places = [at for at in range(len(data)) if data[at]] if size else range(len(data))
        at = chance.choice(places or [0])
        file.seek(start + at)
        file.write(bytes(byte ^ chance.randint(1, 255) for byte in data[at : at + 4]))


def zero_page(path, chance, start=None, size=PAGE):
    length = path.stat().st_size
    start = chance.randrange(0, length or 1, PAGE) if start is None else start
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(bytes(min(size, length - start)))


def truncate(path, chance):
    os.truncate(path, chance.randrange(path.stat().st_size or 1))


def empty(path, chance):
    os.truncate(path, 0)


def remove(path, chance):
    path.unlink()


WAYS = (change_bytes, zero_page, truncate, empty, remove)


def files_in(folder):
    """In an order that the random parts of their names do not change."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(files, key=lambda path: (path.relative_to(folder).parts[0], path.stat().st_size))


def in_each_way(name, case, ways=WAYS):
    return [(f"{way.__name__} of {name}", partial(case, way)) for way in ways]


# ---------------------------------------------------------------- the manager


def manager_check(cluster, harmed=(), shared=False, jobs=None):
    """Starts it if need be. If it says that all is damaged, the way that it names has to work."""
    manager = cluster.manager
    if manager.running or cluster.start_manager():
        cluster.start_workers()
        cluster.check(harmed, jobs)
        return
    assert shared and "damaged" in manager.log and WAY_BACK in manager.log, manager.log
    assert cluster.restore(cluster.backup).running
    cluster.start_workers()
    cluster.check()


def stored_file_cases(cluster):
    def case(name, harmed, way, chance):
        if chance.random() < 0.5:
            assert cluster.start_manager()
        way(cluster.manager.state / name, chance)
        manager_check(cluster, harmed)

    def remove_every_link(path, chance):
        for link in [each for each in files_in(cluster.manager.state) if each.samefile(path)]:
            link.unlink()

    saved, cases = cluster.saved(cluster.manager), []
    for number, path in enumerate(files_in(saved)):
        name = path.relative_to(saved)
        harmed = cluster.jobs_stored_in([name])
        if path.name == DATABASE or any(job.user is cluster.bob for job in harmed):
            continue
        ways = WAYS if path.stat().st_size else (remove,)
        if name.parts[0] == "blobs":
            ways += (remove_every_link,)
        elif path.stat().st_nlink > 1:  # its bytes are those of one under blobs/
            ways, harmed = (remove,), ()
        cases += in_each_way(
            f"file {number}, in {name.parts[0]}", partial(case, name, harmed), ways
        )
    return cases


def rows_of(database, table, job):
    """What SQLite can still read of the job's rows; None if they belong to no job."""
    columns = {row[1] for row in query(database, f"PRAGMA table_info({table})")}
    if b"job" in columns:
        where = f"job = {job.id}"
    elif table in ("jobs", "submissions"):
        where = f"id = {job.id}"
    elif table in ("items", "tasks", "parents", "notes", "attempts"):
        where = f"id BETWEEN {job.id << 32} AND {(job.id + 1 << 32) - 1}"
    else:
        return None
    try:
        return query(database, f"SELECT * FROM {table} WHERE {where}")
    except sqlite3.DatabaseError as error:
        return error


def page_cases(cluster):
    def case(page, table, way, chance):
        way(database, chance, (page - 1) * PAGE, PAGE)
        hit = [
            job
            for job in cluster.jobs
            if table not in SHARED_TABLES
            and rows_of(database, table, job) != rows_of(saved, table, job)
        ]
        heirs = [job for job in cluster.jobs if job.parent in hit]
        manager_check(cluster, hit + heirs, shared=table in SHARED_TABLES)

    saved = cluster.saved(cluster.manager) / DATABASE
    database, cases = cluster.manager.state / DATABASE, []
    pages = query(
        saved,
        "SELECT pageno, coalesce(tbl_name, name), pagetype, name"
        " FROM dbstat LEFT JOIN sqlite_schema USING (name)",
    )
    known = {page: [text.decode() for text in texts] for page, *texts in pages}
    assert {kind for _, kind, _ in known.values()} == {"leaf", "internal", "overflow"}
    for page in range(1, saved.stat().st_size // PAGE + 1):
        table, kind, name = known.get(page, ("none", "map or free", "no table"))
        cases += in_each_way(f"{kind} page {page} of {name}", partial(case, page, table), WAYS[:2])
    return cases


def database_file_cases(cluster):
    """The log holds two acknowledged jobs, which must not vanish in silence."""

    def case(name, killed, way, chance):
        jobs = cluster.jobs
        if killed:
            assert cluster.start_manager()
            jobs = jobs + [list_job(user) for user in cluster.users]
            cluster.manager.kill()
        way(cluster.manager.state / name, chance)
        manager_check(cluster, jobs if name == DATABASE else (), shared=True, jobs=jobs)

    cases = in_each_way("the database", partial(case, DATABASE, False), WAYS[2:])
    for name in (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm"):
        cases += in_each_way(f"{name} after a kill", partial(case, name, True))
    return cases


def members_changed(sound, damaged):
    before, after = sound.read_bytes(), damaged.read_bytes()
    with tarfile.open(sound) as archive:
        places = {
            each.name: slice(each.offset_data, each.offset_data + each.size) for each in archive
        }
    return [name for name, place in places.items() if before[place] != after[place]]


def backup_cases(cluster):
    def case(way, chance):
        archive = cluster.lab.root / "damaged.backup"
        archive.write_bytes(cluster.backup.read_bytes())
        way(archive, chance)
        manager = cluster.restore(archive)
        if not manager.running:
            assert manager.command.status > 0 and archive.name in manager.log, manager.log
            assert not (manager.state / DATABASE).exists()
            return
        hit = members_changed(cluster.backup, archive)
        assert not hit or "damaged" in manager.log, f"{hit} came back damaged, in silence"
        cluster.start_workers()
        cluster.check(cluster.jobs_stored_in(hit))

    return in_each_way("the backup", case) + [
        each for turn in range(6) for each in in_each_way(f"the backup, {turn}", case, WAYS[:3])
    ]


# ---------------------------------------------------------------- the worker


def worker_file_cases(cluster):
    """The manager has sound copies, so damage to the cache or its links may fail nothing."""

    def spoil(folder, number, way, chance):
        files = files_in(cluster.worker.state / folder)
        spoil_file(files[number % len(files)], way, chance)

    def spoil_file(path, way, chance):
        with open(path, "rb") as file:  # a cached one is read-only
            mode = path.stat().st_mode
            os.fchmod(file.fileno(), mode | stat.S_IWUSR)
            way(path, chance)
            os.fchmod(file.fileno(), mode)

    def cache_case(number, running, way, chance):
        if running:
            cluster.start()
            cluster.check()
        spoil("cache", number, way, chance)
        if not running:
            cluster.start()
        cluster.check()

    def blob_case(way, chance):
        cluster.start()
        error = job_data_run(cluster.ann, partial(spoil, "mapped", -1, way, chance))
        assert error is None, error
        assert functions_run(cluster.bob) is None

    def unsent_case(folder, way, chance):
        """Output waits in the spool, and result files are held in the cache."""
        cluster.start()
        for waiting in cluster.jobs[len(cluster.jobs) // 2 :]:
            cluster.lab.jm("wait", waiting.id)
        latch, size = cluster.lab.latch(), len(cluster.ann.inputs["ref"])
        begun = cluster.lab.logs / os.path.basename(latch.path)
        job = files_job(cluster.ann, f"touch {begun}; {latch.wait}")
        until(begun.exists)
        cluster.manager.kill()
        earlier = set(files_in(cluster.worker.state / "cache"))
        latch.open()

        def made(where):
            files = set(files_in(cluster.worker.state / where)) - earlier
            return [path for path in files if size <= path.stat().st_size < 2 * size]

        until(lambda: made("spool") and made("cache"))
        spoil_file(made(folder)[0], way, chance)
        assert cluster.start_manager()
        cluster.check(harmed=[job], jobs=[job])

    cases = in_each_way("a job's data", blob_case)
    for folder in "spool", "cache":
        cases += in_each_way(f"a new result in the {folder}", partial(unsent_case, folder))
    for number in range(len(files_in(cluster.saved(cluster.worker) / "cache"))):
        cases += in_each_way(f"cached file {number}", partial(cache_case, number, False))
        cases += in_each_way(f"cached file {number} in use", partial(cache_case, number, True))
    return cases


# ---------------------------------------------------------------- failing calls


def backup_run(cluster, env=None):
    """An older backup is replaced only by one that is whole."""
    path = cluster.ann.folder / "lab.backup"
    path.write_text("older")
    error = error_of(cluster.lab.jm("backup", path, status=None, env=env))
    cluster.backup.unlink(missing_ok=True)
    if error and path.read_bytes() == b"older":
        path.unlink()
    else:
        path.rename(cluster.backup)
    cluster.ann.files_check({}, whole=False)
    return error


def call_cases(cluster, where, chosen):
    """Ann works while one call fails. Bob's job waits meanwhile, and then has to end well."""
    ann, faults = cluster.ann, cluster.faults
    folder = {
        "manager": cluster.manager.state,
        "worker": cluster.worker.state,
        "client": ann.folder,
    }
    options = {"env": faults.env} if where == "client" else {}
    works = {
        "files": partial(files_run, ann, **options),
        "functions": partial(functions_run, ann, **options),
        "backup": partial(backup_run, cluster, **options),
    }

    def run(work, nth, cause):
        cluster.start()
        latch = cluster.lab.latch()
        begun = cluster.lab.logs / os.path.basename(latch.path)
        bobs = files_job(cluster.bob, f"touch {begun}; {latch.wait}")
        until(begun.exists)
        ann.tidy()
        faults.set("any", f"{folder[where]}", nth, cause)
        error = works[work]()
        made = nth - max(faults.calls_left(), 0)
        faults.clear()
        assert not error or made == nth, error
        latch.open()
        until(lambda: cluster.bob.jm("wait", bobs.id).status != 3)
        if where == "manager":  # so that it has to read what it wrote
            cluster.manager.kill()
            assert cluster.start_manager(), cluster.manager.log
        if work == "backup" and cluster.backup.exists():
            cluster.manager.stop()
            restored = cluster.restore(cluster.backup)
            assert restored.running, restored.log
        assert bobs.check() is None
        if work != "backup":
            assert works[work]() is None
        return made

    def case(work, nth, chance):
        run(work, nth, chance.choice([errno.EIO, errno.ENOSPC, errno.EDQUOT]))

    cases = []
    for work in chosen:
        cluster.reset()
        count = run(work, 99999, errno.EIO)
        cluster.stop()
        cases += [
            (f"call {nth} of the {where} for {work}", partial(case, work, nth))
            for nth in range(1, count + 1)
        ]
    return cases


# ---------------------------------------------------------------- the tests

DAMAGES = [stored_file_cases, page_cases, database_file_cases, backup_cases, worker_file_cases]
PLACES = ["manager", "worker", "client"]


def test_a_sample_of_the_damage(lab):
    cluster, chance = Cluster(lab), random.Random(SEED)
    cluster.make_history()
    cluster.sweep([case for area in DAMAGES for case in chance.sample(area(cluster), 2)], SEED)


def test_a_sample_of_the_failing_calls(lab):
    cluster, chance = Cluster(lab), random.Random(SEED)
    cluster.save()
    areas = [
        call_cases(cluster, where, [chance.choice(["files", "functions"])]) for where in PLACES
    ]
    cluster.sweep([case for cases in areas for case in chance.sample(cases, 3)], SEED)


@pytest.mark.damage
@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("area", DAMAGES)
def test_all_the_damage(lab, area, half):
    cluster = Cluster(lab)
    cluster.make_history()
    cluster.sweep(area(cluster)[half::2], SEED)


@pytest.mark.damage
@pytest.mark.parametrize(
    ("where", "work"),
    [
        *itertools.product(PLACES, ["files", "functions"]),
        ("manager", "backup"),
        ("client", "backup"),
    ],
)
def test_all_the_failing_calls(lab, where, work):
    cluster = Cluster(lab)
    cluster.save()
    cluster.sweep(call_cases(cluster, where, [work]), SEED)

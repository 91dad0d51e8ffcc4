"""What users store on the manager: its measure, quotas, retention, and destroying by filter."""

import os
import signal

import pytest
from harness import BIN, WallClock, lines, until

MIB = 1 << 20


def configured(lab, settings, **options):
    """A manager, with a function that gives it other settings."""
    path = lab.root / "jobmanagerd.conf"
    path.write_text(settings)
    manager = lab.manager("--config", path, **options)

    def change(settings):
        before = manager.log.count("read the settings again")
        path.write_text(settings)
        manager.command.signal(signal.SIGHUP)
        until(lambda: manager.log.count("read the settings again") > before)

    return manager, change


def usage(lab, user="admin"):
    return next(row for row in lab.json("usage")["users"] if row["user"] == user)


def until_used(lab, mib, user="admin"):
    until(lambda: mib * MIB <= usage(lab, user)["disk"] < (mib + 0.1) * MIB, f"{mib} MiB in use")


def attach(lab, name, mib):
    (lab.work / name).write_bytes(os.urandom(int(mib * MIB)))
    return "--attach", name


def ids(lab):
    return [job["id"] for job in lab.json("jobs")]


def test_use_counts_rows_and_files_and_a_shared_file_once(lab, manager, worker):
    data = attach(lab, "data", 2)
    first, second = (lab.submit("true", "--hold", *data) for _ in range(2))
    large = lab.submit(f"head -c {MIB} /dev/zero")
    small = lab.submit(f"head -c {MIB // 64} /dev/zero", tasks=64)
    lab.wait(large), lab.wait(small)
    for _ in ("running", "restarted"):
        until_used(lab, 4)
        until(lambda: [job["disk"] // MIB for job in lab.json("jobs")] == [2, 2, 1, 1])
        manager.kill()
        manager.start()
    assert "4 MiB" in lab.jm("usage").out and lab.jm("jobs").out.count("2 MiB") == 2
    lab.jm("destroy", first, small)
    until_used(lab, 3)
    lab.jm("destroy", second, large)
    until(lambda: usage(lab)["disk"] == 0)


def test_a_reused_result_counts_once(lab, worker):
    for _ in range(2):
        lab.wait(job := lab.submit(f"head -c {MIB} /dev/urandom", "--scratch", "--reuse"))
    assert lab.status(job)["reused"] == 1
    until(lambda: lab.status(job)["disk"] >= MIB)
    until_used(lab, 1)


def test_a_file_past_the_quota_is_refused_and_leaves_nothing(lab):
    manager = lab.manager("--user-disk", "*=3M", "--user-disk", "admin=none")
    ann = lab.user("ann")
    two, half, more = attach(lab, "two", 2), attach(lab, "half", 0.5), attach(lab, "more", 1.5)
    kept = lab.submit("true", "--hold", *two, **ann)
    for _ in ("running", "restarted"):
        refused = lab.jm("submit", *half, *more, "--", "true", status=3, **ann)
        assert "disk quota of ann" in refused.err and "jm destroy" in refused.err
        until_used(lab, 2, "ann")
        manager.stop()
        manager.start()
    again = lab.submit("true", "--hold", *two, **ann)
    lab.submit("true", "--hold", *two, *more)
    assert (usage(lab, "ann")["disk_limit"], usage(lab)["disk_limit"]) == (3 * MIB, None)
    until(lambda: lab.status(again)["disk"] >= 2 * MIB)
    lab.jm("destroy", kept, again, **ann)
    lab.submit("true", "--hold", *half, *more, **ann)


@pytest.mark.parametrize("size", [30_000, 200_000], ids=["rows", "files"])
def test_at_the_quota_tasks_wait_and_nothing_is_lost(lab, size):
    _, change = configured(lab, 'user_disk = ["admin=1M"];')
    ann = lab.user("ann")
    lab.worker(slots=1)
    job = lab.submit(f"echo >>started; sleep 0.01; head -c {size} /dev/zero", tasks=80)
    until(lambda: "disk quota" in (lab.status(job)["warning"] or ""))
    assert "disk quota" in lab.jm("why", job, status=None).out
    assert "disk quota" in lab.jm("submit", "--", "true", status=3).err
    lab.submit("true", **ann)
    if size < 64 << 10:
        until(lambda: len(lines(lab.work / "started")) == lab.status(job)["tasks"]["succeeded"])
    else:
        assert usage(lab)["disk"] < 1.5 * MIB
    assert lab.status(job)["tasks"]["succeeded"] < 80
    change('user_disk = ["admin=1G"];')
    lab.wait(job)
    assert len(lab.output(job)) == 80 * size and len(lines(lab.work / "started")) == 80


def test_a_result_that_does_not_fit_waits_for_room_or_a_cancel(lab):
    lab.manager("--user-disk", "*=4M")
    lab.worker()
    old = lab.submit("true", "--hold", *attach(lab, "old", 3))
    fits_later = lab.submit(f"echo >>started; head -c {3 * MIB} /dev/zero")
    until(lambda: "do not fit" in (lab.status(fits_later)["warning"] or ""))
    until_used(lab, 3)
    lab.jm("destroy", old)
    lab.wait(fits_later)
    assert len(lab.output(fits_later)) == 3 * MIB and len(lines(lab.work / "started")) == 1
    never_fits = lab.submit(f"head -c {8 * MIB} /dev/zero")
    until(lambda: "do not fit" in (lab.status(never_fits)["warning"] or ""))
    lab.jm("cancel", never_fits)
    assert lab.wait(never_fits, status=None)["ended"]


@pytest.mark.parametrize("value", ["50G", "ann=50", "ann=0", "ann=lots", "=1G", "ann="])
def test_a_wrong_quota_is_refused(lab, value):
    refused = lab.run(BIN / "jobmanagerd", "--user-disk", value, "--check-config", status=2)
    assert "user-disk" in refused.err or "user_disk" in refused.err


def test_ended_jobs_stay_until_keep_is_set_and_then_for_that_long(lab):
    clock = WallClock(lab, "-100d")
    manager, change = configured(lab, "", env=clock.env)
    lab.worker()
    old = lab.submit(f"head -c {MIB} /dev/zero")
    needed = lab.submit("true")
    waiting = lab.submit("true", "--hold", "--after", needed)
    lab.wait(old), lab.wait(needed)
    manager.stop()
    clock.set("+1h")
    manager.start()
    lab.wait(recent := lab.submit("true"))
    assert ids(lab) == [old, needed, waiting, recent]
    change('keep = "90d";')
    until(lambda: ids(lab) == [needed, waiting, recent])
    until(lambda: not list(manager.state.glob("files/*/*")))
    change('keep = "1s";')
    until(lambda: ids(lab) == [needed, waiting])


def test_destroying_by_age_state_and_user(lab):
    clock = WallClock(lab, "-40d")
    lab.manager(env=clock.env)
    lab.worker()
    ann = lab.user("ann")

    def destroyed(*flags, **options):
        run = lab.jm("destroy", *flags, **options)
        return sorted(int(row.split()[0]) for row in run.out.splitlines()[1:]), run.err

    old, needed, failed = lab.submit("true"), lab.submit("true"), lab.submit("false")
    waiting = lab.submit("true", "--hold", "--after", needed)
    anns_old, anns_held = (lab.submit("true", "--hold", **ann) for _ in range(2))
    lab.jm("cancel", anns_old)
    lab.wait(old), lab.wait(needed), lab.wait(failed, status=1)
    clock.set("+1h")
    lab.wait(recent := lab.submit("true"))
    everything = ids(lab)

    assert destroyed("--older-than", "30d", "--dry-run")[0] == [old, failed]
    assert destroyed("--older-than", "30d", "--all-users", "--dry-run")[0][-1] == anns_old
    assert destroyed("--older-than", "50d")[0] == []
    for flags in (["--user", "admin"], ["--all-users", "--state", "finished"]):
        assert "only an admin" in lab.jm("destroy", *flags, status=3, **ann).err
    for flags, words in {
        (): "name a JOB",
        ("--all-users",): "name a JOB",
        ("--older-than", "30"): "needs a unit",
        ("--older-than", ""): "older-than",
        ("--state", "done"): "not a job's state",
        ("--state", ""): "not a job's state",
        ("--user", ""): "name one user",
        ("--user", "nobody"): "no user 'nobody'",
        (str(old), "--dry-run"): "not both",
        (str(old), "--state", "failed"): "not both",
    }.items():
        assert words in lab.jm("destroy", *flags, status=2).err
    assert ids(lab) == everything

    assert destroyed("--state", "failed,cancelled")[0] == [failed]
    gone, said = destroyed("--older-than", "30d")
    assert gone == [old] and "1 on which" in said and "1 of other users" in said
    assert destroyed("--user", "ann")[0] == [anns_old]
    assert destroyed("--state", "pending", **ann)[0] == [anns_held]
    assert destroyed("--state", "pending,finished")[0] == [needed, waiting, recent]
    assert ids(lab) == []

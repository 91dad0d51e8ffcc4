"""The backups that the manager makes by itself."""

import signal

from damage import DiskFaults, overwrite
from harness import WallClock, lines, needs_root, numbered, until


def backing_up(lab, every, *flags, folder=None, **options):
    folder = folder or lab.root / "backups"
    tell = f"[ $JM_EVENT != backup-failed ] || cat >>{lab.work}/failures"
    flags = ("--backup-folder", folder, "--backup-every", every, "--on-event", tell, *flags)
    return lab.manager(*flags, "--event-interval", "0", **options), folder


def until_written(manager, more):
    before = manager.log.count("wrote and checked")
    until(lambda: manager.log.count("wrote and checked") >= before + more)


def test_they_rotate_and_the_latest_restores(lab):
    folder = lab.folder("backups")
    strangers = {folder / "jobmanager-00000000-20200101T000000Z.backup", folder / "lab.backup"}
    for path in strangers:
        path.touch()
    manager, _ = backing_up(lab, "1s", "--backup-keep", "2")
    lab.worker()
    lab.wait(job := lab.submit("seq 50000"))
    lab.jm("backup", "by-hand.backup")
    until_written(manager, 3)
    assert "jm_backup_timestamp_seconds 1" in lab.jm("metrics").out
    manager.stop()
    assert strangers < set(folder.iterdir())
    _, latest = sorted(set(folder.glob("*.backup")) - strangers)
    assert latest.stat().st_mode & 0o077 == 0
    lab.manager("--restore", latest, address=manager.address)
    assert lab.output(job) == numbered(50000)


def test_a_restart_adds_one_only_if_it_is_due_or_the_clock_went_back(lab):
    clock = WallClock(lab, "-30h")
    manager, folder = backing_up(lab, "1d", "--backup-keep", "2", env=clock.env)
    (first,) = until(lambda: list(folder.glob("*.backup")))

    def restart(step):
        manager.stop()
        clock.set(step)
        manager.start()

    restart("-10h")
    until(lambda: "jm_backup_timestamp_seconds 1" in lab.jm("metrics").out)
    restart("+1h")
    until(lambda: "wrote and checked" in manager.log)
    (second,) = set(folder.iterdir()) - {first}
    restart("-100h")
    until(lambda: "wrote and checked" in manager.log)
    third, kept = sorted(folder.iterdir())
    assert kept == second and third < first


def test_damage_is_told_and_never_displaces_the_last_sound_backup(lab):
    manager, folder = backing_up(lab, "1s", "--backup-keep", "1")
    lab.worker()
    lab.wait(job := lab.submit("seq 50000"))
    until_written(manager, 1)
    overwrite(next(manager.state.glob("files/*/1.1.*")))
    assert f"task 1 of job {job}" in lab.until_lines("failures", 2)[1]
    manager.stop()
    assert len(list(folder.glob("*Z.backup"))) == len(list(folder.glob("*.damaged.backup"))) == 1


def test_a_folder_that_is_missing_is_told_and_tried_again(lab):
    manager, folder = backing_up(lab, "1d", folder=lab.root / "unmounted/backups")
    assert f"'{folder}': No such file" in lab.until_lines("failures", 1)[0]
    folder.parent.mkdir()
    manager.command.signal(signal.SIGHUP)
    until(lambda: list(folder.glob("*.backup")))


def test_one_that_the_disk_did_not_keep_gets_no_name(lab):
    faults = DiskFaults(lab)
    faults.set("sync", "unfinished", 1, 5)
    _, folder = backing_up(lab, "1d", env=faults.env)
    assert "Input/output error" in lab.until_lines("failures", 1)[0]
    assert not list(folder.iterdir())


@needs_root
def test_a_full_backup_disk_loses_no_earlier_backup(lab):
    manager, folder = backing_up(lab, "1s", "--backup-keep", "1", folder=lab.small_disk("b", "20m"))
    lab.worker()
    until_written(manager, 1)
    lab.wait(lab.submit("head -c 6000000 /dev/zero"))
    until(lambda: any("No space" in line for line in lines(lab.work / "failures")))
    manager.stop()
    assert [path.suffix for path in folder.iterdir()] == [".backup"]

"""Files that go missing from the manager's folder are made again, or else are named as lost."""

import errno
import os

import pytest
from damage import HARMS, DiskFaults
from harness import Manager


@pytest.mark.parametrize("harm", ["removed", "emptied"])
@pytest.mark.parametrize("name", ["jobmanager.db", "jobmanager.db-wal"])
def test_a_lost_database_or_log_is_not_taken_for_a_new_one(lab, manager, name, harm):
    job = lab.submit("true")
    lab.jm("backup", "lab.backup")
    manager.kill()
    HARMS[harm](manager.state / name)
    for _ in range(2):
        said = manager.start(wait=False).command.finish(1).err
        assert "is damaged" in said and "jobmanagerd --restore" in said
    (manager.state / "jobmanager.db").unlink(missing_ok=True)
    Manager(lab, manager.state, manager.address, ["--restore", "lab.backup"]).start()
    assert lab.status(job)["state"] == "queued"


def test_an_index_from_before_a_power_cut_may_not_know_that_the_log_was_emptied(lab, manager):
    index = manager.state / "jobmanager.db-shm"
    job = lab.submit("true")
    stale = index.read_bytes()
    manager.stop()
    index.write_bytes(stale)
    os.utime(index, (0, 0))
    (manager.state / "jobmanager.db-wal").touch()
    manager.start()
    assert lab.status(job)["state"] == "queued"


def test_a_damaged_admin_profile_is_made_again(lab, manager):
    manager.stop()
    HARMS["cut"](manager.profile)
    assert "made again" in manager.start().log


def test_a_backup_is_whole_though_the_close_of_its_database_fails(lab):
    faults = DiskFaults(lab)
    manager = lab.manager(env=faults.env)
    job = lab.submit("true")
    faults.set("close", "copy.db", 1, errno.EDQUOT)
    lab.jm("backup", "lab.backup")
    assert faults.clear()
    manager.stop()
    lab.manager("--restore", "lab.backup", address=manager.address)
    assert lab.status(job)["state"] == "queued"

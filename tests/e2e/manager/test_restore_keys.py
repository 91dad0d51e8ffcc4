"""A restore readmits no revoked key, and leaves users their uids and homes."""

import json
import shutil

import pytest
from harness import needs_root, until

pytestmark = needs_root


def restore(lab, old, keep_old_folder=False):
    old.kill()
    if not keep_old_folder:
        shutil.rmtree(old.state)
    return lab.manager("--restore", "lab.backup", address=old.address)


def shared_worker(lab, name, *flags):
    return lab.worker(name, *flags, token=lab.invite(f"for-{name}", "--worker"))


def is_revoked(lab, user):
    return "revoked" in lab.jm("jobs", status=3, **user).err


def test_the_old_state_folder_tells_which_keys_were_revoked(lab, manager):
    ann, bob = lab.user("ann"), lab.user("bob")
    job = lab.submit("true", **bob)
    lab.jm("backup", "lab.backup")
    lab.jm("revoke", "bob")
    restore(lab, manager, keep_old_folder=True)
    assert is_revoked(lab, bob)
    assert [(each["id"], each["state"]) for each in lab.json("jobs", **ann)] == [(job, "cancelled")]


def test_workers_tell_and_nobody_gets_in_before_they_have(lab, manager):
    ann, bob = lab.user("ann"), lab.user("bob")
    good, stolen = shared_worker(lab, "good"), shared_worker(lab, "stolen")
    job = lab.submit("echo $JM_WORKER", "--scratch", "--hold", tasks=4, **ann)
    lab.jm("backup", "lab.backup")
    stolen.stop()
    lab.jm("revoke", "stolen")
    until((good.state / "revocations").exists)
    size = (good.state / "revocations").stat().st_size
    lab.jm("revoke", "bob")
    until(lambda: (good.state / "revocations").stat().st_size > size)
    good.stop()
    restored = restore(lab, manager)
    restored.kill()
    restored.argv = restored.argv[:-2]
    restored.start()
    early = {name: lab.jm_spawn("jobs", **user) for name, user in (("ann", ann), ("bob", bob))}
    lab.jm("release", job)
    stolen.start(wait=False)
    until(lambda: lab.workers()["stolen"]["state"] == "paused")
    good.start()
    early["ann"].finish()
    assert early["bob"].finish(3).out == "" and is_revoked(lab, bob)
    stolen.command.finish(3)
    lab.wait(job)
    assert lab.output(job) == "good\n" * 4


def test_an_admin_can_admit_the_keys_and_a_late_worker_is_still_heard(lab, manager):
    ann, bob = lab.user("ann"), lab.user("bob")
    worker = shared_worker(lab, "late")
    lab.jm("backup", "lab.backup")
    lab.jm("revoke", "bob")
    until((worker.state / "revocations").exists)
    worker.stop()
    restore(lab, manager)
    lab.jm("users", "--confirm")
    lab.jm("jobs", **ann)
    worker.start()
    assert is_revoked(lab, bob)


def test_a_changed_list_revokes_nothing(lab, manager):
    ann = lab.user("ann")
    worker = shared_worker(lab, "w1")
    worker.stop()
    key = next((ann["env"]["JM_HOME"] / "profiles").glob("*.profile")).read_text()
    (worker.state / "revocations").write_bytes(
        bytes.fromhex(json.loads(key)["public_key"]) + bytes(16)
    )
    worker.start()
    lab.jm("jobs", **ann)


@pytest.mark.parametrize("flags", [[], ["--first-private-uid", "40000"]])
def test_users_keep_their_uids_and_homes_and_get_no_others(lab, manager, flags):
    def account(user):
        script = "echo $(id -u) $HOME $(ls $HOME); touch $HOME/$USER"
        return lab.jm("run", "--scratch", "--", "sh", "-c", script, **user).out.split()

    ann = lab.user("ann")
    shared_worker(lab, "w1", *flags)
    lab.jm("backup", "lab.backup")
    before, lost = account(ann), account(lab.user("lost"))
    restore(lab, manager)
    assert account(ann) == [*before, "jm-ann"]
    newcomer = lab.user("new")
    uid, home = account(newcomer)
    assert uid not in (before[0], lost[0]) and home != lost[1]
    assert account(newcomer) == [uid, home, "jm-new"]

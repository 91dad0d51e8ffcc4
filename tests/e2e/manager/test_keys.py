"""jm keys, revoking one key, and workers that were cloned with theirs."""

import shutil

import pytest
from harness import Worker, needs_root, until


def another_machine(lab, user, name):
    options = {"env": {"JM_HOME": lab.folder(name), "JM_PROFILE": ""}}
    lab.jm("join", lab.invite(user), **options)
    return options


def own_key(lab, machine):
    return next(key for key in lab.json("keys", **machine) if key["current"])


def is_revoked(lab, machine):
    return "revoked" in lab.jm("jobs", status=None, **machine).err


def test_a_stolen_laptop_is_shut_out_and_its_users_jobs_go_on(lab, manager):
    laptop, desk, bob = lab.user("ann"), another_machine(lab, "ann", "desk"), lab.user("bob")
    [profile] = laptop["env"]["JM_HOME"].glob("profiles/*.profile")
    own_worker = lab.worker("w1", "--profile", profile)
    job = lab.submit("true", "--hold", **laptop)
    waiting = [lab.jm_spawn("wait", job, **machine) for machine in (laptop, desk)]
    stolen = own_key(lab, laptop)
    assert stolen["host"] and stolen["used_at"] and stolen["used_from"] == "127.0.0.1"
    assert {key["user"] for key in lab.json("keys", **bob)} == {"bob"}
    assert "no key of yours" in lab.jm("revoke", "--key", stolen["id"], status=2, **bob).err
    assert "that you are using" in lab.jm("revoke", "--key", stolen["id"], status=2, **laptop).err
    assert "not the id of a key" in lab.jm("revoke", "--key", "12", status=2).err

    lab.jm("backup", "lab.backup")
    assert "(ann on w1), which it made" in lab.jm("revoke", "--key", stolen["id"], **desk).err
    assert "revoked" in waiting[0].finish(3).err
    own_worker.command.finish(3)
    assert lab.workers()["w1"]["state"] == "revoked"
    assert stolen["id"] not in lab.jm("keys").out and stolen["id"] in lab.jm("keys", "--all").out
    assert waiting[1].status is None
    waiting[1].process.terminate()
    waiting[1].finish(None)

    manager.kill()
    lab.manager("--restore", "lab.backup", address=manager.address)
    assert is_revoked(lab, laptop) and not is_revoked(lab, desk)
    assert lab.status(job, **desk)["state"] == "pending"


def clone(lab, original, name, machine_id=None):
    """With no token, as a service starts it."""
    state = lab.root / f"clone-{len(lab.daemons)}"
    shutil.copytree(original.state, state, symlinks=True)
    prefix = ()
    if machine_id:
        (state / "id").write_text(machine_id)
        script = (
            f'mount --bind {state}/id /etc/machine-id && mount -t tmpfs none /sys/class && "$@"'
        )
        prefix = "unshare", "--mount", "sh", "-c", script.replace('"$@"', 'exec "$@"'), "-"
    return Worker(lab, state, name, ["--slots", 1], prefix=prefix).start(wait=False)


def states(lab):
    return {name: worker["state"] for name, worker in lab.workers().items()}


@needs_root
@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_a_clone_with_another_name_gets_a_key_of_its_own(lab, manager, release):
    original = lab.worker("pc1", token=lab.invite("pcs", "--worker"))
    if release == "0.1.0":
        (original.state / "machine").unlink()
    copy = clone(lab, original, "pc2")
    until(lambda: states(lab) == {"pc1": "ready", "pc2": "ready"})
    assert "cloned from pc1" in lab.jm("keys", "pc2").out
    copy.stop()
    copy.start()
    assert len(lab.json("keys", "pcs")) == 2
    lab.jm("revoke", "pc2")
    copy.command.finish(3)
    assert states(lab) == {"pc1": "ready", "pc2": "revoked"}
    assert lab.jm("run", "--scratch", "--", "printenv", "JM_WORKER").out == "pc1\n"


@needs_root
def test_a_clone_that_kept_its_name_gets_another(lab, manager):
    first = lab.worker("pc", token=lab.invite("pcs", "--worker"))
    first.stop()
    (first.state / "machine").write_text("pc\npc\n\n1111\n\n")
    clone(lab, first, "pc", machine_id="1111")
    copy = clone(lab, first, "pc", machine_id="2222")
    until(lambda: list(states(lab).values()) == ["ready", "ready"])
    before = states(lab)
    assert "pc" in before and any(name.startswith("pc-") for name in before)
    copy.stop()
    copy.start(wait=False)
    until(lambda: states(lab) == before)


@needs_root
def test_joining_under_a_name_in_use_is_refused_and_costs_no_use(lab, manager):
    token = lab.invite("pcs", "--worker", "--uses", 2)
    argv = lab.worker("pc", token=token).argv[0], "--state", lab.root / "second", "--join", token
    assert "already running" in lab.run(*argv, "--name", "pc", "--join-only", status=3).err
    lab.run(*argv, "--name", "other", "--join-only")

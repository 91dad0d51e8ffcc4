"""Whom a shared worker's tasks run as, and what they can reach."""

import os
import shutil
import signal

import psutil
import pytest
from harness import BIN, alive, needs_root, require, until

pytestmark = needs_root
ACCOUNTS = {
    "passwd": "root:x:0:0::/root:/bin/sh\ndaemon:x:1:1::/:/bin/sh\n"
    "student:x:4321:4321::/home/student:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
    "group": "root:x:0:\nstudent:x:4321:\nproject:x:5000:student\n",
}


@pytest.fixture
def shared(lab, manager):
    """It sees ACCOUNTS in place of the machine's."""
    for name, text in ACCOUNTS.items():
        (lab.root / name).write_text(text)
    mounts = " && ".join(f"mount --bind {lab.root}/{name} /etc/{name}" for name in ACCOUNTS)
    prefix = ("unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "-")
    require(*prefix, "true")
    return lab.worker(token=lab.invite("pcs", "--worker"), prefix=prefix, env={"SECRET": "x"})


def shell(lab, script, *flags, status=0, **user):
    return lab.jm("run", "--scratch", *flags, "--", "sh", "-c", script, status=status, **user)


def test_each_user_has_a_private_uid_that_lasts(lab, shared):
    users = [{}, lab.user("ann"), lab.user("bob")]
    ids = [shell(lab, "id -u; id -G", **user).out.split() for user in users]
    assert all(len(set(each)) == 1 and int(each[0]) > 65535 for each in ids)
    assert len({each[0] for each in ids}) == 3
    shell(lab, "echo kept >$HOME/note", **users[1])
    shared.stop()
    shared.start()
    assert shell(lab, "id -u; cat $HOME/note", **users[1]).out.split() == [ids[1][0], "kept"]


def test_a_mapped_user_gets_the_account_and_its_groups(lab, shared):
    ann = lab.user("ann", "--run-as", "student")
    script = "id -u; id -G; echo $USER $HOME ${SECRET-unset}; grep NoNewPrivs /proc/self/status"
    expected = "4321 4321 5000 student /home/student unset NoNewPrivs: 1"
    assert shell(lab, script, **ann).out.split() == expected.split()


@pytest.mark.parametrize(
    ("account", "words"),
    [("daemon", "system account"), ("nobody", "system account"), ("absent", "no such account")],
)
def test_no_task_runs_under_a_system_account(lab, shared, account, words):
    invitation = lab.jm("invite", "ann", "--run-as", account, status=None)
    if invitation.status != 0:
        assert words in invitation.err
        return
    ann = {"env": {"JM_HOME": lab.folder("ann"), "JM_PROFILE": ""}}
    lab.jm("join", invitation.out.strip(), **ann)
    run = shell(lab, "echo ran", status=1, **ann)
    assert run.out == ""
    assert words in run.err


def test_a_task_reaches_its_own_files_and_no_others(lab, shared):
    ann, bob, latch = lab.user("ann"), lab.user("bob"), lab.latch()
    script = f"echo private | tee file >$HOME/file; seq 99999 >&2; echo $PWD $HOME $$; {latch.wait}"
    job = lab.submit(script, "--scratch", **ann)
    scratch, home, pid = until(lambda: lab.output(job, **ann).split())
    kept = [path for path in shared.state.rglob("*") if path.is_file()]
    assert {"shared.profile", "secret", "file"} <= {path.name for path in kept}
    paths = [*kept, scratch, home, f"/proc/{pid}/environ", f"/proc/{shared.pid}/environ"]
    reads = f'for p in {" ".join(map(str, paths))}; do test -r $p && echo $p; done'
    own = "echo mine >$PWD/file && cat file >/dev/stdout && rm file"
    assert shell(lab, f"{reads}; ls /proc/self/fd; {own}", **bob).out.split() == [*"0123", "mine"]
    latch.open()
    lab.wait(job, **ann)
    until(lambda: not os.path.exists(scratch))


def test_in_place_it_has_only_the_accounts_rights(lab, shared):
    ann = lab.user("ann", "--run-as", "student")
    os.chown(lab.work, 4321, 4321)
    lab.jm("run", "--in-place", "--", "touch", "made", **ann)
    assert (lab.work / "made").stat().st_uid == 4321
    lab.work.chmod(0o700)
    run = lab.jm("run", "--in-place", "--", "ls", status=1, **lab.user("bob"))
    assert "Permission denied" in run.err
    assert run.out == ""


def test_a_shared_worker_refuses_to_start_without_privilege(lab, manager):
    token, state = lab.invite("pcs", "--worker"), lab.folder("state")
    os.chown(state, 4321, 4321)
    program = shutil.copy(BIN / "workerd", lab.root)
    run = lab.run(program, "--state", state, "--join", token, user=4321, group=4321, status=2)
    assert "root" in run.err
    lab.worker(token=token)


def test_it_joins_once_and_needs_no_token_after(lab, manager):
    token, state = lab.invite("pcs", "--worker"), lab.root / "state"
    assert "--join" in lab.run(BIN / "workerd", "--state", state, status=2).err
    lab.run(BIN / "workerd", "--state", state, "--join", "-", "--join-only", input=token + "\n")
    worker = lab.spawn(BIN / "workerd", "--state", state, "--name", "pc07")
    assert shell(lab, "echo $JM_WORKER").out == "pc07\n"
    worker.signal(signal.SIGTERM)
    worker.finish()


def test_a_killed_guardian_takes_its_task_with_it(lab, shared):
    script = "[ $JM_ATTEMPT != 1 ] || { setsid sleep 600 & echo $! $$; wait; }"
    job = lab.submit(script, "--scratch")
    pids = until(lambda: lab.output(job).split())
    lab.worker("w2")
    (guardian,) = psutil.Process(shared.pid).children()
    guardian.kill()
    lab.wait(job)
    until(lambda: not any(map(alive, pids)))

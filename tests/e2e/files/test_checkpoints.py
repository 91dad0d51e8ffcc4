"""--checkpoint: what is saved, when, and what becomes of it."""

import os
import tempfile
from pathlib import Path

import octave
import pytest
from damage import overwrite
from harness import lines, needs_root, until
from python import needs_python, script
from wire import Relay

OFTEN = ("--checkpoint-every", "0.1s")
COUNT = "n=$(cat n 2>/dev/null || echo 0); echo $((n + 1)) >n"


def submit(lab, text, *flags, path="n", **options):
    return lab.submit(text, "--scratch", "--checkpoint", path, *flags, **options)


def fetched(lab, job, *words):
    """The files that jm fetch gives now, by name."""
    folder = Path(tempfile.mkdtemp(dir=lab.root))
    lab.jm("fetch", job, "--into", folder, *words)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def saves(state):
    """The manager's files, oldest first."""
    return sorted(state.glob("files/*/*.*.??*"), key=lambda path: path.stat().st_mtime_ns)


def evict(lab, name="w1"):
    lab.jm("worker", "restart", name, "--now")


def test_a_task_goes_on_after_its_own_failures_and_a_retry(lab, manager, worker):
    text = "n=$(cat n{} || echo 0); echo $((n + 1)) >n{}; test $n = 3"
    job = submit(lab, text, "--retries", 1, path="n{}", tasks=2)
    lab.wait(job, status=1)
    assert fetched(lab, job) == {"n1": "2\n", "n2": "2\n"}
    lab.jm("retry", job)
    lab.wait(job)
    assert fetched(lab, job) == {"n1": "4\n", "n2": "4\n"}
    until(lambda: not saves(manager.state))


def test_folders_patterns_removals_and_changed_inputs_are_all_put_back(lab, worker):
    for name in ("old", "kept", "changed"):
        (lab.folder("work/run") / name).write_text("attached\n")
    text = """if test $JM_ATTEMPT = 1; then
        rm run/old; echo new >run/changed; mkdir -p run/empty deep/er; ln -s kept run/link
        echo 7 >deep/er/step-7.pt; chmod 700 deep/er/step-7.pt; echo x >deep/other; exit 1; fi
        test -x deep/er/step-7.pt && find run deep | sort | xargs && cat run/changed"""
    job = submit(lab, text, "--attach", "run", "--checkpoint", "deep/*/step-*.pt", path="./run/")
    lab.wait(job, status=1)
    lab.jm("retry", job, "--refresh")
    lab.wait(job)
    listed = "deep deep/er deep/er/step-7.pt run run/changed run/empty run/kept run/link"
    assert lab.output(job) == f"{listed}\nnew\n"
    lab.jm("fetch", job)
    assert (lab.work / "run/changed").read_text() == "new\n"
    assert (lab.work / "deep/er/step-7.pt").exists() and not (lab.work / "run/old").exists()


@pytest.mark.parametrize(
    ("rewrite", "ending"),
    [
        ("exec 3>n; echo half >&3", "cancel"),
        ("trap '' TERM; exec 3>n; echo half >&3", "cancel"),
        ("trap 'exec 3>n; echo half >&3; sleep 600' TERM", "cancel"),
        ("exec 3>>n; : >n; echo half, and longer >&3", "cancel"),
        ("exec 3>n; echo half >&3", "kill -9 $$"),
        ("echo half >n", "exit 1"),
    ],
    ids=["open", "deaf", "slow handler", "appended", "crash", "error"],
)
def test_a_half_written_file_never_replaces_the_last_good_one(
    lab, manager, worker, rewrite, ending
):
    latch, cancels = lab.latch(), ending == "cancel"
    rest = f"echo >>{lab.work}/ready; sleep 600 & wait" if cancels else ending
    text = f"cat n && exit; echo all of it >n; {latch.wait}; {rewrite}; {rest}"
    job = submit(lab, text, *OFTEN, "--grace", "0.5s")
    until(lambda: saves(manager.state))
    latch.open()
    if cancels:
        lab.until_lines("ready", 1)
        lab.jm("cancel", job)
    lab.wait(job, status=None)
    if ending != "exit 1":
        assert fetched(lab, job) == {"n": "all of it\n"}
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job) == "all of it\n"


def test_a_stop_waits_for_a_write_and_saves_what_a_handler_writes(lab, worker):
    latch, log = lab.latch(), lab.work / "log"
    text = f"""cat n last && exit
        trap 'echo handled >last; exit' TERM; exec 3>n 4>>log; echo first >&3; echo >>{log}
        {latch.wait}; echo second >&3; exec 3>&-; sleep 600 & wait"""
    job = submit(lab, text, "--checkpoint", "last", "--checkpoint", "log", "--grace", "1m")
    lab.until_lines("log", 1)
    evict(lab)
    latch.open()
    lab.wait(job)
    assert lab.output(job) == "first\nsecond\nhandled\n"


def test_a_log_that_stays_open_holds_no_save_back(lab, worker):
    text = "mkdir out; exec >out/log; while sleep 0.1; do echo step; echo $((i += 1)) >out/n; done"
    job = submit(lab, text, *OFTEN, path="out")
    assert "step" in until(lambda: fetched(lab, job))["out/log"]
    lab.jm("cancel", job)


def test_fetch_gives_the_checkpoint_of_a_running_and_of_a_timed_out_task(lab, manager, worker):
    running = submit(lab, "echo 1 >n; echo 2 >other; sleep 600", *OFTEN)
    timed = submit(lab, "echo 3 >n; echo 4 >x.csv; sleep 600", "--timeout", 3, "--results", "*.csv")
    assert until(lambda: fetched(lab, running)) == {"n": "1\n"}
    assert "task 1 gives its checkpoint, saved" in lab.jm("fetch", running).err
    lab.wait(timed, status=1)
    assert fetched(lab, timed) == {"n": "3\n", "x.csv": "4\n"}
    assert fetched(lab, timed, "*.csv") == {"x.csv": "4\n"}
    lab.jm("destroy", running, timed)
    until(lambda: not saves(manager.state))


def test_only_changes_are_sent_and_a_task_that_returns_fetches_nothing(lab, manager):
    relay = Relay(lab, manager)
    worker, first, second = lab.worker("w1", "--profile", relay.profile), lab.latch(), lab.latch()
    change = "echo change | dd of=n bs=1 seek=2000000 conv=notrunc status=none"
    text = f"""test -e n && grep -ac change n && exec rm n
        head -c 4000000 /dev/urandom >n; {first.wait}; {change}; {second.wait}"""
    job = submit(lab, text, *OFTEN)
    until(lambda: saves(manager.state))
    assert relay.carried > 4_000_000
    relay.carried = 0
    first.open()
    until(lambda: len(saves(manager.state)) == 2)
    worker.stop()
    worker.start()
    lab.wait(job)
    assert lab.output(job) == "1\n" and relay.carried < 400_000


def test_a_damaged_checkpoint_makes_way_for_the_one_before_also_in_a_backup(lab, manager, worker):
    job = submit(lab, f"{COUNT}; echo $n; test $JM_WORKER = w2", "--retries", 1)
    lab.wait(job, status=1)
    worker.stop()
    lab.jm("backup", lab.root / "backup.tar")
    manager.stop()
    state = lab.root / "restored"
    lab.manager("--restore", lab.root / "backup.tar", state=state, address=manager.address)
    lab.jm("revoke", "--confirm", status=None)
    overwrite(max(saves(state)), 0)
    lab.worker("w2")
    lab.jm("retry", job)
    lab.wait(job)
    assert lab.output(job).split() == ["0", "1", "1"]


@pytest.mark.parametrize("mode", ["--scratch", "--in-place"])
def test_attempts_that_save_never_use_up_the_limit_on_lost_workers(lab, manager, worker, mode):
    text = "echo $JM_ATTEMPT >n; test $JM_ATTEMPT = 8 || sleep 600"
    flags = (mode, "--checkpoint", "n", *OFTEN)
    job = lab.submit(text, *flags)
    for attempt in range(1, 8):
        until(lambda number=attempt: list(manager.state.glob(f"files/*/1.{number}.??")))
        worker.kill()
        worker.start()
    lab.wait(job)


def test_a_worker_that_is_about_to_close_takes_the_task_and_saves_it_in_time(lab, manager):
    flags = ("--expect", "3d", "--grace", "1h")
    job = submit(lab, "cat n && exit; trap 'echo saved >n; exit' TERM; sleep 600 & wait", *flags)
    closing = lab.worker("pc", "--wall-time", "20s")
    until(lambda: fetched(lab, job))
    assert "its time is up" not in closing.log
    lab.worker("server")
    lab.wait(job)
    assert lab.output(job) == "saved\n" and lab.tasks(job)[0]["attempts"] == 2


@needs_root
def test_a_shared_worker_saves_as_the_user_and_never_through_a_link(lab, manager):
    lab.worker("shared", token=lab.invite("pool", "--worker"))
    (lab.work / "large").write_bytes(os.urandom(17 << 20))
    (secret := lab.root / "secret").write_text("secret\n")
    secret.chmod(0o600)
    latch = lab.latch()
    text = f"""test -e out/n && exec cat out/n out/link
        mkdir out; ln -s {secret} out/link; echo good >out/n; {latch.wait}
        exec 3>out/n; echo half >&3; kill -9 $$"""
    job = submit(lab, text, *OFTEN, "--attach", "large", "--retries", 1, path="out")
    until(lambda: saves(manager.state))
    latch.open()
    lab.wait(job, status=1)
    assert lab.output(job) == "good\n"


@needs_python
def test_python_functions_go_on_after_an_error_and_after_an_eviction(lab, worker):
    script(
        lab,
        """
        import subprocess
        from pathlib import Path

        def count(name, goal, ready=None):
            path = Path("n")
            text = (path.read_text() if path.exists() else "") + name
            path.write_text(text)
            if len(text) < goal and ready:
                Path(ready).touch()
                time.sleep(600)
            assert len(text) == goal
            return text

        os.chdir(os.environ["HOME"])
        with jm.Executor(checkpoint="n", retries=2, scratch=True, results="none") as pool:
            assert list(pool.map(count, "abcd", [3, 1, 2, 3])) == ["aaa", "b", "cc", "ddd"]
            future = pool.submit(count, "e", 2, os.path.abspath("ready"))
            while not os.path.exists("ready"):
                time.sleep(0.05)
            subprocess.run(["jm", "worker", "restart", "w1", "--now"], check=True)
            assert future.result() == "ee"
        """,
    )


@octave.needs_octave
def test_an_octave_function_goes_on_after_an_error(lab, worker):
    (lab.work / "count.m").write_text("""function n = count()
        n = 0; if exist('state.mat', 'file'), load('state.mat'); end
        n += 1; save('state.mat', 'n'); assert(n, 3);
    end""")
    octave.script(
        lab,
        """
        options = {'Checkpoint', 'state.mat', 'CheckpointEvery', 60, 'Retries', 2};
        job = createJob(findResource(), options{:});
        createTask(job, @count, 1, {});
        submit(job); waitForState(job);
        assert(getAllOutputArguments(job), {3});
        """,
    )


def test_a_flow_has_the_keys_and_bad_paths_are_refused(lab, worker):
    step = f'command = "{COUNT}; test $n = 1"; checkpoint = ["n"]; checkpoint_every = "1m";'
    (lab.work / "a.flow").write_text(
        f"scratch = true; steps = {{ a = {{ {step} retries = 1; }}; }};"
    )
    lab.jm("flow", "run", "a.flow")
    assert lines(lab.work / "n") == ["2"]
    for path in ("/tmp/n", "../n", ""):
        refused = lab.jm("submit", "--checkpoint", path, "--", "true", status=2)
        assert "--checkpoint" in refused.err

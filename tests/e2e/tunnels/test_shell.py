"""jm shell, in tmux."""

import pytest
from harness import until
from terminal import Terminal


def prompt(terminal):
    terminal.sees(r"[$#] *$")
    terminal.enter("PS1='ready> '; clear")
    terminal.sees(r"\Aready>")


def test_a_shell_in_a_running_task_is_a_real_terminal(lab, worker):
    latch = lab.latch()
    job = lab.submit(latch.wait)
    with Terminal(lab, f"jm shell {job} 1", columns=100, rows=30) as terminal:
        prompt(terminal)
        terminal.enter("stty size; echo task $JM_TASK")
        terminal.sees(r"^30 100\s+task 1")

        terminal.enter("top -d 0.2")
        terminal.sees(r"PID +USER")
        terminal.press("q")
        terminal.sees(r"^ready>")

        terminal.enter(
            "clear; sh -c 'trap \"stty size\" WINCH; echo up; while :; do sleep 0.1; done'"
        )
        terminal.sees("^up")
        terminal.tmux("resize-window", "-x", 90, "-y", 20)
        terminal.sees("^20 90")
        terminal.press("C-z")
        terminal.sees("Stopped")
        terminal.enter("kill -9 %1; clear; yes")
        terminal.sees(r"^y\s+y")
        terminal.press("C-c")
        terminal.enter("clear; exit 3")
        terminal.sees("status 3")
    assert lab.status(job)["state"] == "running"
    latch.open()
    lab.wait(job)


def test_a_shell_in_a_new_task_has_its_resources_and_its_files_come_home(lab, manager):
    lab.worker("w1", "--resource", "board=[a7]")
    (lab.work / "given").write_text("secret words\n")
    with Terminal(lab, "jm shell --resource board=1 --attach given") as terminal:
        prompt(terminal)
        terminal.enter("cat given; env | grep a7; cp given made")
        terminal.sees(r"^secret words\s+\w+=a7")
        terminal.enter("exit 4")
        terminal.sees("status 4")
    assert (lab.work / "made").read_text() == "secret words\n"
    assert lab.output("last") == ""


def test_a_shell_goes_with_its_terminal(lab, worker):
    with Terminal(lab, "jm shell") as terminal:
        prompt(terminal)
    until(lambda: lab.status("last")["state"] in ("cancelled", "failed"))


def test_an_idle_shell_is_ended_and_a_busy_one_is_not(lab, manager):
    lab.worker("w1", "--shell-idle", "3s")
    with Terminal(lab, "jm shell --name busy") as busy:
        busy.sees(r"[$#] *$")
        busy.enter("while :; do :; done")
        with Terminal(lab, "jm shell --name idle") as idle:
            idle.sees("idle for too long(?s:.*)status 1")
        assert lab.status("busy")["state"] == "running"


def test_a_new_shell_needs_a_terminal(lab, manager):
    assert "needs a terminal" in lab.jm("shell", status=2).err
    assert "is for a new task" in lab.jm("shell", "--cpus", 2, 1, 1, status=2).err


@pytest.mark.parametrize("values", [["--grid", "word=a,b,c"], ["--table", "words.csv"]])
def test_a_failed_task_runs_again_on_a_worker_in_a_terminal(lab, worker, values):
    (lab.work / "words.csv").write_text("word\na\nb\nc\n")
    (lab.work / "given").write_text("given\n")
    first = lab.submit("echo from{} >made", "--scratch", tasks=3)
    script = 'echo {word} {#} $JM_SEED $(cat given made); read answer && echo "$JM_WORKER $answer"'
    job = lab.submit(script, *values, "--attach", "given", "--after-each", first)
    lab.wait(job, status=1)
    said = lab.output(job, "2").strip()
    assert said.startswith("b 2 ")
    assert said.endswith(" given from2")

    (lab.work / "given").write_text("changed\n")
    lab.worker("w2")
    with Terminal(lab, f"jm replay --on w2 {job} 2") as terminal:
        terminal.sees(f"^{said}$")
        terminal.enter("typed")
        terminal.sees(r"^w2 typed\s+status 0")
    assert lab.status(job)["tasks"]["failed"] == 3

"""jm top, in tmux."""

import pytest
from harness import profile_of, until
from terminal import Terminal


@pytest.fixture
def top(lab, worker):
    with Terminal(lab, "jm top --interval 200ms") as terminal:
        yield terminal


def test_keys_move_and_act(lab, top):
    top.sees("There are no jobs")
    latch = lab.latch()
    lab.submit(latch.wait, "--name", "first", tasks=3)
    second = lab.submit(latch.wait, "--name", "second", tasks=3)
    top.sees(r"2 of 2 slots busy, 4 tasks waiting(?s:.*)running .* 0/3 .*first\n.*queued .*second")

    top.press("Down", "p")
    top.sees(r"second\n.*first")
    top.press("h")
    top.sees("pending .*second")
    top.press("h")
    top.sees("queued .*second")
    top.press("c", "n", "c")
    top.sees(f"Press y to cancel job {second}")
    assert lab.status(second)["state"] == "queued"
    top.press("y")
    top.sees(r"first\n.*cancelled .*second")
    top.press("r")
    top.sees("3 tasks queued again")

    top.press("Tab", "d")
    top.sees("w1 +draining")
    top.press("d")
    top.sees("w1 +ready")
    top.press("q")
    top.sees("status 0")


def test_control_characters_are_shown_and_never_sent(lab, top):
    job = lab.submit(r"printf 'a\033]2;taken\007\302\233b' >&2; false", "--name", "größe")
    lab.wait(job, status=1)
    top.sees("failed .*größe")
    top.press("Enter")
    top.sees(r"(?i)exited with status 1: a\\x1b\]2;taken\\x07\\xc2\\x9bb")
    assert "taken" not in top.tmux("display-message", "-p", "#{pane_title}")


def test_it_outlasts_a_tiny_window_and_the_manager(lab, manager, top):
    top.sees("w1 +ready")
    top.tmux("resize-window", "-x", 8, "-y", 3)
    top.press("Tab", "End", "Enter", "Enter")
    top.tmux("resize-window", "-x", 80, "-y", 24)
    top.sees("w1 +ready")
    manager.stop()
    top.sees("Out of date")
    manager.start()
    lab.submit("true", "--name", "afterwards")
    top.sees("afterwards")


def test_it_needs_a_terminal(lab, manager):
    assert "needs a terminal" in lab.jm("top", status=2).err


def test_the_chosen_worker_is_drained_and_not_its_namesake(lab, top):
    def states():
        return [each["state"] for each in lab.json("workers")]

    lab.worker("w1", "--profile", profile_of(lab.user("ann")), wait=False)
    top.sees("w1 +ready.*\nw1 +ready")
    top.press("Tab", "End", "d")
    until(lambda: states() == ["ready", "drained"])
    top.press("Home", "d")
    until(lambda: states() == ["drained", "drained"])

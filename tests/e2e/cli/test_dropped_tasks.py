"""A sweep that drops some of its trials, and the names of what it sets aside."""

import os

from trees import read


def test_a_job_finishes_without_the_tasks_that_were_cancelled(lab, worker):
    latch = lab.latch()
    text = f"[ {{}} != 2 ] || {{ {latch.wait}; }}; echo {{}} >out-{{}}"
    sweep = lab.submit(text, "--scratch", "--hold", tasks=4)
    summary = lab.submit(f"cat out-*; {latch.wait}", "--scratch", "--after", sweep)
    lab.jm("cancel", sweep, "--task", 4)
    lab.jm("release", sweep)
    lab.until_count(sweep, "succeeded", 2)
    lab.jm("cancel", sweep, "--task", 2)
    assert "finished without its 2 cancelled tasks" in lab.jm("wait", sweep).err
    status = lab.status(sweep)
    assert (status["state"], status["tasks"]["cancelled"]) == ("finished", 2)

    latch.open()
    lab.wait(summary)
    assert lab.output(summary) == "1\n3\n"
    lab.jm("retry", sweep)
    lab.wait(sweep)
    again = lab.submit("cat out-*", "--scratch", "--after", sweep)
    lab.wait(again)
    assert lab.output(again) == "1\n2\n3\n4\n"

    emptied = lab.submit("true", "--hold", tasks=2)
    follower = lab.submit("true", "--after", emptied)
    lab.jm("cancel", emptied, "--task", "1-2")
    lab.wait(follower, 1)
    assert lab.status(emptied)["state"] == "cancelled"


def test_what_is_set_aside_is_named_by_its_values(lab, worker):
    def folders(*words):
        lab.jm("run", "--scratch", *words)
        return sorted(os.listdir(lab.work / f"jm-{lab.status('last')['id']}"))

    write = ("--shell", "--", "echo {#} >out; : {}")
    grid = ("--grid", "rate=0.1,0.5", "--grid", "depth=4", "--shell", "--", "echo {rate} >out")
    assert folders(*grid) == ["1-rate=0.1,depth=4", "2-rate=0.5,depth=4"]
    lab.jm("fetch", 1)
    assert read(lab.work) == {
        "jm-1/1-rate=0.1,depth=4/out": "0.1\n",
        "jm-1/2-rate=0.5,depth=4/out": "0.5\n",
    }
    odd = ("../../up", "a b;\x1b[2J\n$(x)", "é" * 200 + "x" * 300 + ".fq", "")
    expected = ["1-.._.._up", "2-a_b_2J_x_", "3-" + "x" * 37 + ".fq", "4"]
    assert folders(*write, ":::", *odd) == expected
    assert folders(*write, ":::", "a", "b", ":::", "x") == ["1-a,x", "2-b,x"]
    assert folders("--array", "0-1", *write) == ["1-0", "2-1"]

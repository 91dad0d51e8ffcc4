"""In Chromium: buttons act on their own job, and the page says only what is so."""

import json
import os
import signal

import pytest
from harness import until

pytestmark = pytest.mark.browser
ENTER = "\ue007"


def test_a_double_click_retries_one_job(lab, page):
    other, meant = (lab.submit("true") for _ in range(2))
    for job in other, meant:
        lab.jm("cancel", job)
    page.sees("0 of 1 · 1 cancelled", f"[data-job='{other}']")
    page.press(f"[data-job='{meant}'] [data-action=retry]")
    page.sees("queued", f"[data-job='{meant}']")
    page.press(f"[data-job='{other}'] [data-action=retry]", clicks=2)
    page.script(
        "const button = document.querySelector(arguments[0]); button.click(); button.click()",
        f"[data-job='{meant}'] [data-action=hold]",
    )
    page.sees("held", f"[data-job='{meant}']")
    assert page.orders() == [f"retry?to={meant}", f"hold?to={meant}"]


def test_focus_and_aim_stay_with_their_job_as_rows_move(lab, page):
    first, second, third = (lab.submit("true") for _ in range(3))
    page.script("arguments[0].focus()", page.find(f"[data-job='{second}'] [data-action=hold]"))
    lab.jm("promote", second)
    page.find(f"[data-job='{second}']:first-child")
    page.driver.switch_to.active_element.send_keys(ENTER)
    page.sees("held", f"[data-job='{second}']")

    page.script("performance.now = () => Infinity")  # so that no time passes once a button arrives
    page.press(f"[data-job='{third}'] [data-action=hold]", clicks=0)
    lab.jm("promote", third)
    page.find(f"[data-job='{first}']:last-child")
    page.press(f"[data-job='{first}'] [data-action=hold]")
    page.sees("nothing was done", "#toast")
    assert page.orders() == [f"hold?to={second}"]


def test_a_job_that_finishes_first_is_not_said_to_be_cancelled(lab, worker, page):
    latch = lab.latch()
    job = lab.submit(latch.wait)
    page.sees("1 running")
    page.click("[data-action=cancel]")
    latch.open()
    lab.wait(job)
    page.click("dialog [value=yes]")
    page.sees(f"job {job} has already finished", "#toast")


def test_reasons_times_and_cores(lab, page):
    worker, latch = lab.worker(slots=os.cpu_count() + 1), lab.latch()
    lab.submit("true", "--gpus", 1)
    job = lab.submit(f"sleep 0.1; [ $JM_TASK -le 10 ] || {latch.wait}", tasks=2000)
    page.sees(" left", f"[data-job='{job}'] .timing")
    page.go(f"job?id={job}")
    page.sees("Waiting: every slot that it could use is busy")
    page.keep("job")
    page.go("machines")
    page.sees(f"on {os.cpu_count()} core", ".gauge")
    page.keep("machines")
    page.go("queue")
    lab.jm("worker", "drain", "w1")
    page.find(f"[data-job='{job}']")
    until(lambda: " left" not in page.texts(f"[data-job='{job}'] .timing")[0])
    worker.stop()
    assert lab.status(job)["time_left"] is None


def test_skipped_steps_name_the_step_that_failed(lab, worker, page):
    flow = "a-very-long-name-of-a-flow-" * 4
    steps = """index = { command = ["true"]; }; align = { command = ["false"]; after = ["index"]; };
        sort = { command = ["true"]; after = ["align"]; array = "1-40"; };
        merge = { command = ["true"]; after = ["sort"]; };"""
    (lab.work / "f.flow").write_text(f'name = "{flow}"; retries = 0; steps = {{ {steps} }};')
    lab.jm("flow", "run", "f.flow", status=1)
    page.go("flows")
    page.click(".row a")
    page.find(".node")
    assert page.texts(".node .state") == ["finished", "failed", "skipped", "skipped"]
    page.sees("0/40", ".node")
    page.sees(f"1 task skipped, because {flow}.align failed", "[data-job='4'] .note")
    whole = """return [...document.querySelectorAll('.job-name :last-child')].filter(step =>
        step.getBoundingClientRect().right <= step.parentNode.getBoundingClientRect().right + 1 &&
        step.scrollWidth <= step.clientWidth).map(step => step.textContent)"""
    assert page.script(whole) == [".index", ".align", ".sort", ".merge"] * 2
    page.keep("flow")
    page.go("job?id=4")
    page.sees(f"because {flow}.align failed", ".summary .note")
    page.sees("skipped", "p .state")
    page.go("queue")
    page.sees("0 of 40 · 40 skipped", "[data-job='3']")
    page.keep("queue")


def test_output_keeps_its_reader_and_shows_no_debris(lab, worker, page):
    more, much = lab.latch(), lab.latch()
    debris = r"\033[1mbold\033(B\033[m \033]0;title\007ab\b\bcd\n10%% done\r\033[Kend\n"
    text = f"printf '{debris}'; seq 200; {more.wait}; echo more; {much.wait}; seq 30000"
    job = lab.submit(text)
    page.go(f"job?id={job}")
    page.sees("200", ".output")
    assert page.texts(".output")[0].startswith("bold cd\nend\n1\n")
    page.script("""const output = document.querySelector('.output'); output.scrollTop = 30;
        getSelection().setBaseAndExtent(output.firstChild, 0, output.firstChild, 4)""")
    place = "return [`${getSelection()}`, document.querySelector('.output').scrollTop]"
    more.open()
    page.sees("more", ".output")
    assert page.script(place) == ["bold", 30]
    much.open()
    page.sees("are left out")
    assert page.script(place) == ["bold", 30]
    page.script("getSelection().empty(); document.querySelector('.output').scrollTop = 1e9")
    page.sees("30000", ".output")


def test_the_number_above_the_output_is_its_own(lab, manager, page):
    lab.worker(slots=1)
    first, second = lab.latch(), lab.latch()
    wait = f"if [ $JM_TASK = 1 ]; then {first.wait}; else {second.wait}; fi"
    job = lab.submit(f"echo from $JM_TASK; {wait}", tasks=2)
    page.go(f"job?id={job}")
    page.sees("from 1", ".output")
    page.click("input")
    first.open()
    page.sees("1 succeeded", ".legend")
    page.find(".task.running")
    assert page.find("input").get_property("value") == "1" and "Task 1" in page.texts("h2")
    assert page.texts(".output") == ["from 1\n"]


def test_a_silent_manager_is_waited_for_only_once(lab, manager, page):
    page.sees("Nothing is queued")
    os.kill(manager.pid, signal.SIGSTOP)
    try:
        page.sees("Out of date", "#banner")
        # Were the server to wait again for each, these would outlast the test.
        for _ in range(100):
            answer = page.server.ask("view/queue")
            assert "does not answer" in json.loads(answer.text)["message"]
        page.driver.refresh()
        page.sees("Out of date", "#banner")
    finally:
        os.kill(manager.pid, signal.SIGCONT)
    page.sees("Nothing is queued")

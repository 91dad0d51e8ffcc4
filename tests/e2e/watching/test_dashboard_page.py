"""The dashboard in headless Chromium."""

import pytest
from harness import until
from watch import Server

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)>"


def test_each_view_says_when_it_is_empty(page):
    page.sees("Nothing is queued")
    for view, words in (("machines", "No worker"), ("flows", "no flows"), ("usage", "No task")):
        page.click(f"nav a[href='#{view}']")
        page.sees(words)
    asked = page.script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert asked and all(url.startswith(page.server.url) for url in asked)
    page.go("job?id=99")
    page.sees("no job 99")


def test_the_buttons_of_a_job(lab, worker, page):
    latch = lab.latch()
    first, second = (lab.submit(latch.wait, tasks=4) for _ in range(2))
    row = f"[data-job='{second}']"
    page.sees("2 running", f"[data-job='{first}']")

    page.click(f"{row} [data-action=promote]")
    until(lambda: [job["id"] for job in lab.json("jobs")] == [second, first])
    page.find(f"{row}:first-child")
    page.click(f"{row} [data-action=hold]")
    page.sees("held", row)
    page.click(f"{row} [data-action=release]")
    page.sees("queued", row)

    page.click(f"{row} [data-action=cancel]")
    page.click("dialog [value=no]")
    assert lab.status(second)["state"] == "queued"
    page.click(f"{row} [data-action=cancel]")
    page.click("dialog [value=yes]")
    page.sees("cancelled", row)

    page.click(f"{row} [data-action=retry]")
    page.sees("4 tasks queued again", "#toast")
    latch.open()
    page.sees("finished", row)
    page.click("nav a[href='#usage']")
    page.sees("8", "td")


def test_a_machine_is_drained_and_resumed(lab, worker, page):
    job = lab.submit(lab.latch().wait)
    page.go("machines")
    page.sees("1 of 2", "[data-worker=w1]")
    page.sees(f"job {job} ", ".chip")
    page.click("[data-action=drain]")
    page.sees("draining", ".state")
    page.click("[data-action=resume]")
    page.sees("ready", ".state")


def test_a_job_live_and_failing_and_its_text_stays_text(lab, worker, page):
    latch = lab.latch()
    script = f"echo '{MARKUP}' $JM_TASK; {latch.wait}; echo '{MARKUP}' >&2; [ $JM_TASK = 1 ]"
    job = lab.submit(script, "--name", MARKUP, "--retries", 0, tasks=3)
    page.click(f"[data-job='{job}'] a")
    page.sees(MARKUP, "h1")
    page.sees(MARKUP, ".output")
    until(lambda: len(page.texts(".task.running")) == 2)

    latch.open()
    page.sees("2 tasks like one that exited with status 1", ".causes")
    page.sees(MARKUP, ".causes pre")
    until(lambda: [len(page.texts(f".task.{s}")) for s in ("succeeded", "failed")] == [1, 2])
    page.find(".histogram i")
    page.find("input").send_keys("\ue009a\ue000", "3\n")
    page.sees(f"{MARKUP} 3", ".output")
    page.click(".causes a")
    page.sees("stderr", ".chip[aria-current]")
    assert page.texts(".output") == [f"{MARKUP}\n"] and page.texts("main img") == []


def test_anothers_job_has_no_buttons_and_no_output(lab, worker, page):
    job = lab.submit("echo secret", "--name", "theirs", "--hold")
    server = Server(lab, "dashboard", **lab.user("student1"))
    page.driver.get(f"{server.url}#job?id={job}")
    page.sees("Only its owner")
    assert page.texts("h1") == ["theirs"] and page.texts("main button, .command") == []


def test_the_queue_says_why_no_worker_can_take_a_job(lab, worker, page):
    lab.submit("true", "--gpus", 4)
    page.sees("GPU", ".row .note")


def test_many_tasks_are_drawn_as_an_area(lab, worker, page):
    job = lab.submit("true", tasks=1100)
    lab.wait(job)
    page.go(f"job?id={job}")
    page.sees("1,100 tasks", ".timeline")
    assert page.find(".area.succeeded").size["width"] > 500 and page.texts(".task") == []


def test_a_flow_is_a_graph(lab, worker, page):
    group = ("--group", "align")
    top = lab.submit("true", *group, "--name", "index", tasks=2)
    left = lab.submit("true", *group, "--name", "map", "--after-each", top, tasks=2)
    lab.submit("true", *group, "--name", "merge", "--after", left, "--after", top)
    page.go("flows")
    page.sees("3 jobs")
    page.click(".row a")
    page.sees("merge", ".node")
    assert (len(page.texts(".graph .after")), len(page.texts(".graph .after_each"))) == (2, 1)
    places = [page.find(f".node[title={name}]").location["x"] for name in ("index", "map", "merge")]
    assert places[0] < places[1] < places[2]
    page.click(".node[title=map]")
    page.sees("map", "h1")


def test_the_stages_of_a_dcr_are_joined(lab, worker, page):
    stages = ("--decompose", "seq 2", "--compute", "echo {}", "--reduce", "cat")
    lab.jm("dcr", "--in-place", "--name", "n", *stages)
    page.go("flows")
    page.click(".row a")
    page.sees("n.compute", ".node")
    assert len(page.texts(".graph .feeds")) == 2
    names = ("n.decompose", "n.compute", "n")
    places = [page.find(f".node[title='{name}']").location["x"] for name in names]
    assert places[0] < places[1] < places[2]


def test_every_view_fits_a_phone_in_the_dark(lab, worker, page):
    job = lab.submit("printf %0300d 1; false", "--name", "n" * 100, "--group", "g" * 60, tasks=2)
    user = lab.wait(job, status=1)["user"]
    page.look(360, 740, "dark")
    views = {
        "queue": ".row",
        "machines": ".machine",
        "flows": ".row",
        "usage": "table",
        f"flow?user={user}&group={'g' * 60}": ".node",
        f"job?id={job}": ".output",
    }
    for view, part in views.items():
        page.go(view)
        page.find(part)
        assert page.script("return document.documentElement.scrollWidth") <= 360, view
    assert page.script("return getComputedStyle(document.body).background").startswith("rgb(20, ")


def test_it_says_when_it_is_out_of_date(lab, manager, page):
    page.sees("Nothing is queued")
    manager.stop()
    page.sees("Out of date", "#banner")
    manager.start()
    lab.submit("true", "--name", "afterwards")
    page.sees("afterwards")
    assert not page.find("#banner").is_displayed()
    page.server.stop()
    page.sees("jm dashboard has stopped", "#banner")

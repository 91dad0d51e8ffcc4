"""The dashboard's table of tasks, and a task's values, attempts and files."""

import pytest
from harness import lines, until
from watch import Server

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_table_filters_and_sorts_as_jm_tasks_would(lab, worker):
    latch, dashboard = lab.latch(), Server(lab, "dashboard")
    text = f"[ {{#}} != 9 ] || {latch.wait}; [ {{n}} != 7 ] || [ -e mended ]"
    grid = ("--grid", "kind=b10,b9,0.5", "--grid", "n=1-60", "--retries", 0)
    job = lab.jm("submit", "--in-place", *grid, "--shell", "--", text).out.strip()

    def table(query="", matches=None):
        def read():
            found = dashboard.view(f"tasks?id={job}&{query}")["table"]
            return not found["behind"] and matches in (None, found["matches"]) and found

        return until(read, query)

    def numbers(*words):
        return [row["task"] for row in table(*words)["rows"]]

    table("state=succeeded", 176)
    assert numbers("state=running", 1) == [9] and numbers("state=failed", 3) == [7, 67, 127]
    latch.open()
    lab.wait(job, 1)
    assert table("state=succeeded", 177)["columns"] == ["kind", "n"]
    assert numbers("find=n=6+b") == [6, 66] and numbers("find=status+1&order=down") == [127, 67, 7]
    assert numbers("sort=outcome")[:4] == [7, 67, 127, 1]
    assert numbers("sort=0&from=50") == [*range(171, 181), *range(61, 101)]
    assert numbers("sort=1&order=down")[:4] == [180, 120, 60, 179]
    assert numbers("from=9999&sort=77") == list(range(151, 181))
    times = {task["task"]: task["ended"] - task["started"] for task in lab.tasks(job)}
    longest = [times[task] for task in numbers("sort=time&order=down")]
    assert longest == pytest.approx(sorted(times.values(), reverse=True)[:50], rel=1e-3, abs=1e-5)

    (lab.work / "mended").touch()
    lab.jm("retry", job)
    lab.wait(job)
    table("state=succeeded", 180)
    assert numbers("sort=attempts&order=down")[:3] == [127, 67, 7]
    other = Server(lab, "dashboard", **lab.user("student1"))
    assert "table" not in other.view(f"tasks?id={job}")
    other.stop()
    dashboard.stop()


def test_result_files_are_listed_and_given_whole(lab, worker):
    dashboard = Server(lab, "dashboard")
    job = lab.submit("seq 300000 >big; mkdir d; echo '<b>' >d/x.html; : >empty", "--scratch")
    lab.wait(job)
    expected = {
        "big": "".join(f"{n + 1}\n" for n in range(300000)),
        "d/x.html": "<b>\n",
        "empty": "",
    }
    shown = dashboard.view(f"job?id={job}")["files"]["shown"]
    assert {each["path"]: each["size"] for each in shown} == {
        k: len(v) for k, v in expected.items()
    }
    for path, text in expected.items():
        answer = dashboard.ask(f"file?id={job}&task=1&path={path}")
        assert (answer.text, answer.headers["Content-Disposition"]) == (text, "attachment")
    for wrong in (f"id={job}&task=1&path=../x", f"id={job}&task=2&path=big", "id=x"):
        assert dashboard.ask(f"file?{wrong}").status == 400
    other = Server(lab, "dashboard", **lab.user("student1"))
    assert other.ask(f"file?id={job}&task=1&path=big").status == 409
    other.stop()
    dashboard.stop()


@pytest.mark.browser
def test_every_failure_can_be_found(lab, worker, page):
    text = "[ $(({n} % 250)) != 3 ] || { echo {n} >trace.txt; echo no room for {n} >&2; exit 3; }"
    grid = ("--grid", f"kind=plain,{MARKUP}", "--grid", "n=1-1250", "--retries", 1)
    job = lab.jm("submit", "--name", "sweep", "--scratch", *grid, "--shell", "--", text).out.strip()
    lab.wait(job, 1)
    page.go(f"job?id={job}")
    page.click(".all-tasks")
    page.sees("1 to 50 of 2,500 tasks", ".pages")
    page.click(".pages a")
    page.sees("51 to 100", ".pages")
    page.click(".filters a[href$=failed]")
    page.sees("of 10 tasks", ".pages")
    page.click("th a[href*='sort=1']")
    page.find("th:nth-child(3)[aria-sort]")
    assert page.texts("tr td:nth-child(3)")[:4] == ["3", "3", "253", "253"]
    page.keep("tasks")

    page.find("input").send_keys("img n=503")
    page.sees("of 1 task", ".pages")
    assert page.texts(".value") == [MARKUP, "503"] and page.texts("main img") == []
    page.click("tr[data-key] a")
    page.sees("Task 1753", "h2")
    page.sees("no room for 503", ".output")
    assert page.texts(".values code") == [MARKUP, "503"]
    page.sees("Attempt 1 exited with status 3", ".attempts li")
    page.keep("task")
    saved = lab.folder("downloads")
    behaviour = {"behavior": "allow", "downloadPath": str(saved)}
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    page.click(".files a")
    until(lambda: lines(saved / "trace.txt") == ["503"])

    page.look(360, 740, "dark")
    page.go(f"tasks?id={job}")
    page.find("table")
    assert page.script("return document.documentElement.scrollWidth") <= 360
    page.keep("tasks-phone")

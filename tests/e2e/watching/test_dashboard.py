"""The dashboard's server. test_dashboard_page.py has the page."""

import json

import psutil
import pytest
from harness import BIN, until
from watch import Server


@pytest.fixture
def dashboard(lab, worker):
    server = Server(lab, "dashboard")
    yield server
    server.stop()


def whole_tally(dashboard, job, tasks):
    return until(lambda: (t := dashboard.view(f"job?id={job}")["tally"])["read"] == tasks and t)


def test_plain_jm_loads_none_of_its_libraries(lab):
    for library in ("microhttpd", "ncurses"):
        assert library in lab.run("ldd", BIN / "jm-watch").out
        assert library not in lab.run("ldd", BIN / "jm").out


def test_it_serves_only_loopback_and_only_with_the_token(lab, dashboard):
    sockets = psutil.Process(dashboard.command.pid).connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    page = dashboard.ask()
    assert page.status == 200 and "<main>" in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]

    other = Server(lab, "dashboard")
    for path in ("/", "/view/queue", "/app.js", other.path, dashboard.path[:-2] + "/"):
        assert dashboard.ask(path).status == 403, path
    assert dashboard.ask("no-such.js").status == 404


def test_another_site_can_neither_read_nor_act(lab, dashboard):
    for host in ("example.invalid", "localhost.example.invalid", "127.0.0.1:80@example.invalid"):
        assert dashboard.ask("view/queue", Host=host).status == 403
    for origin in ("http://example.invalid", "null", "http://127.0.0.1:1"):
        assert dashboard.ask("do/drain?to=w1", "POST", Origin=origin).status == 403
    assert dashboard.ask("do/drain?to=w1").status == 404
    assert lab.workers()["w1"]["state"] == "ready"

    forwarded = {"Host": "localhost:8080", "Origin": "http://localhost:8080"}
    assert dashboard.ask("do/drain?to=w1", "POST", **forwarded).status == 200
    assert lab.workers()["w1"]["state"] == "drained"


def test_bad_requests_name_their_cause(lab, dashboard):
    job = lab.submit("true")
    for path, method, words in (
        ("view/job?id=99", "GET", "99"),
        ("view/job?id=%ff", "GET", "number"),
        (f"view/job?id={job}&task=2", "GET", "no task 2"),
        ("view/nothing", "GET", "no such view"),
        (f"do/destroy?to={job}", "POST", "no action"),
        ("do/drain?to=w9", "POST", "no worker named 'w9'"),
    ):
        answer = dashboard.ask(path, method)
        assert answer.status == 400 and words in json.loads(answer.text)["message"], answer.text


def test_a_port_that_cannot_be_had(lab, dashboard):
    port = dashboard.address.split(":")[1]
    assert "already in use" in lab.jm("dashboard", "--port", port, status=1).err
    assert "not a port" in lab.jm("dashboard", "--port", "70000", status=2).err


def test_a_user_sees_and_does_only_what_they_may(lab, worker):
    job = lab.submit("echo secret", "--hold")
    dashboard = Server(lab, "dashboard", **lab.user("student1"))
    view = dashboard.view(f"job?id={job}")
    assert view["job"]["state"] == "pending" and "secret" not in json.dumps(view)
    for action in (f"cancel?to={job}", "drain?to=w1"):
        assert dashboard.ask(f"do/{action}", "POST").status == 409
    assert lab.status(job)["state"] == "pending"


def test_the_tally_agrees_with_the_tasks(lab, dashboard):
    latch = lab.latch()
    job = lab.submit(f"[ $JM_TASK != 600 ] || {latch.wait}; [ $JM_TASK != 7 ]", tasks=1100)
    whole_tally(dashboard, job, 1099)
    latch.open()
    lab.wait(job, status=1)
    tally = whole_tally(dashboard, job, 1100)

    seconds = [task["ended"] - task["started"] for task in lab.tasks(job)]
    (row,), times = tally["rows"], tally["times"]
    assert tally["bars"] is None and (row["tasks"], sum(row["failed"])) == (1100, 1)
    rounding = 0.005 * len(row["busy"]) * tally["step"]
    assert sum(row["busy"]) * tally["step"] == pytest.approx(sum(seconds), abs=rounding)
    assert times["longest"] == pytest.approx(max(seconds), abs=1e-5)
    assert sum(count for _, _, count in times["bins"]) == 1100
    assert times["bins"][-1][0] <= times["longest"] <= times["bins"][-1][1]


def test_the_timeline_keeps_the_tasks_from_before_a_retry(lab, dashboard):
    job = lab.submit("[ $JM_TASK != 1 ] || [ -e mended ]", "--retries", 0, tasks=1100)
    lab.wait(job, status=1)
    (lab.work / "mended").touch()
    lab.jm("retry", job)
    lab.wait(job)
    tally, tasks = whole_tally(dashboard, job, 1100), lab.tasks(job)

    step, (row,) = tally["step"], tally["rows"]
    assert -1e-4 < min(task["started"] for task in tasks) - tally["origin"] < step
    for column, busy in enumerate(row["busy"]):
        start = tally["origin"] + column * step
        parts = (min(t["ended"], start + step) - max(t["started"], start) for t in tasks)
        assert busy == pytest.approx(sum(max(part, 0) for part in parts) / step, abs=0.05)


def test_a_retry_replaces_what_was_shown(lab, dashboard):
    job = lab.submit("cat mended || { echo broken; false; }", "--retries", 0)
    lab.wait(job, status=1)
    assert whole_tally(dashboard, job, 1)["bars"][0][4] == "failed"
    view = f"job?id={job}&stream=stdout"
    until(lambda: dashboard.view(view)["output"]["text"] == "broken\n")
    (lab.work / "mended").write_text("whole\n")
    assert dashboard.ask(f"do/retry?to={job}", "POST").status == 200
    lab.wait(job)
    assert [bar[4] for bar in whole_tally(dashboard, job, 1)["bars"]] == ["succeeded"]
    until(lambda: dashboard.view(view)["output"]["text"] == "whole\n")


def test_live_output_is_that_of_the_latest_attempt(lab, dashboard):
    job = lab.submit("echo same; [ $JM_ATTEMPT = 1 ] && seq 100; sleep 600")
    view = f"job?id={job}&task=1&stream=stdout"
    until(lambda: dashboard.view(view)["output"]["text"].endswith("100\n"))
    lab.jm("worker", "restart", "w1", "--now")
    until(lambda: dashboard.view(view)["output"]["text"] == "same\n")


def test_long_output_gives_its_end(lab, dashboard):
    job = lab.submit(r"seq 500000; printf '\377\0'")
    lab.wait(job)
    size = len(lab.jm("output", job).stdout)
    output = until(lambda: (o := dashboard.view(f"job?id={job}")["output"])["size"] == size and o)
    *numbers, last = output["text"].split("\n")
    assert numbers == [str(n) for n in range(500001 - len(numbers), 500001)]
    assert last == "\ufffd\ufffd" and output["left_out"] + len(output["text"]) == size
    assert 60000 < len(output["text"]) <= 65536


def test_it_does_not_restart_a_stopped_personal_cluster(lab):
    dashboard = Server(lab, "dashboard")
    assert dashboard.view("queue")["cluster"]["personal"]
    lab.jm("local", "stop")
    assert dashboard.ask("view/queue").status == 503
    lab.jm("local", "start")
    until(lambda: dashboard.ask("view/queue").status == 200)
    dashboard.stop()


def test_a_queue_of_several_pages(lab, dashboard):
    ended = [lab.submit("true") for _ in range(2)]
    lab.jm("wait", *ended)
    text = "".join(f's{n} = {{ command = ["true"]; }};' for n in range(4200))
    (lab.work / "f.flow").write_text(f'group = "g"; hold = true; steps = {{ {text} }};')
    lab.jm("flow", "submit", "f.flow")
    assert [job["id"] for job in lab.json("jobs")] == list(range(1, 4203))
    queue = dashboard.view("queue")
    assert [job["id"] for job in queue["unended"]] == list(range(3, 203))
    assert sorted(job["id"] for job in queue["ended"]) == ended
    assert queue["tasks"]["waiting"] == 4200
    [flow] = dashboard.view("flows")["flows"]
    assert flow["jobs"]["pending"] == 4200
    graph = dashboard.view(f"flow?user={flow['user']}&group=g")
    assert (graph["count"], len(graph["jobs"])) == (4200, 500)
    assert dashboard.ask("do/cancel?to=4202", "POST").status == 200
    assert dashboard.view("queue")["ended"][0]["id"] == 4202

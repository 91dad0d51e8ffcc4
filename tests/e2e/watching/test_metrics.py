import pytest
from harness import BUILD, profile_of, until
from watch import Server


def samples(text):
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


@pytest.fixture
def user(lab, worker):
    """Has one job that failed, and one that fills the worker."""
    lab.wait(lab.submit("[ $JM_TASK != 2 ]", "--retries", 0, tasks=3), status=1)
    job = lab.submit(lab.latch().wait, tasks=7)
    lab.until_count(job, "running", 2)
    return lab.status(job)["user"]


def test_the_figures_are_the_clusters(lab, user):
    expected = {
        "jm_up": 1,
        "jm_queue_paused": 0,
        'jm_jobs{state="failed"}': 1,
        'jm_jobs{state="running"}': 1,
        'jm_tasks{state="succeeded"}': 2,
        'jm_tasks{state="failed"}': 1,
        'jm_tasks{state="waiting"}': 5,
        'jm_workers{state="ready"}': 1,
        'jm_worker_busy_slots{worker="w1"}': 2,
        f'jm_user_tasks_total{{user="{user}"}}': 3,
        f'jm_user_waiting_tasks{{user="{user}"}}': 5,
    }
    found = samples(lab.jm("metrics").out)
    assert {name: found.get(name) for name in expected} == expected


def test_served_figures_outlast_the_manager(lab, manager):
    server = Server(lab, "metrics", "--listen", 0)
    assert server.address.startswith("127.0.0.1:") and server.ask("/").status == 404
    lab.jm("queue", "pause")
    assert samples(server.ask().text)["jm_queue_paused"] == 1
    manager.stop()
    assert samples(server.ask().text) == {"jm_up": 0}
    assert lab.jm("metrics", status=3).out == ""
    manager.start()
    until(lambda: samples(server.ask().text)["jm_up"] == 1)
    server.stop()


@pytest.mark.browser
def test_promtool_finds_no_fault(lab, user):
    served = Server(lab, "metrics", "--listen", "127.0.0.1:0").ask().text
    for text in (lab.jm("metrics").out, served):
        assert len(samples(text)) > 30
        assert lab.run(BUILD / "tools/promtool", "check", "metrics", input=text).err == ""


def test_workers_of_one_name_have_a_series_each(lab, worker):
    lab.worker("w1", "--profile", profile_of(lab.user("ann")), slots=1, wait=False)
    until(lambda: samples(lab.jm("metrics").out).get('jm_worker_slots{worker="ann/w1"}') == 1)
    text = lab.jm("metrics").out
    assert len(samples(text)) == sum(not line.startswith("#") for line in text.splitlines())

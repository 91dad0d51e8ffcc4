"""Large results that stay on their workers, and what happens when they are lost there.

The files of a --temporary job are never copied unasked, so a test can lose them at its leisure.
"""

import hashlib

import pytest
from harness import lines, needs_root, until
from python import needs_python, script

SIZE = 300_000
SAME = f"yes | head -c {SIZE}"
DIFFERENT = f"head -c {SIZE} /dev/urandom"
SAME_SUM = hashlib.md5(b"y\n" * (SIZE // 2)).hexdigest()


def large_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size >= SIZE]


def held(worker):
    return large_files(worker.state / "cache")


def copies(manager):
    return large_files(manager.state / "files")


def make(lab, maker, *flags):
    """Each run of it adds the sum of what it made to the file `made`."""
    text = f"{maker} > data; md5sum < data | cut -c-32 >> {lab.work}/made"
    return lab.submit(text, "--scratch", *flags)


def use(lab, parent, *flags, link="--after", first="true"):
    text = f"{first}; md5sum < data | cut -c-32"
    return lab.submit(text, "--scratch", link, parent, *flags)


def made(lab):
    return lines(lab.work / "made")


def test_a_result_that_nothing_depends_on_is_on_the_manager_when_it_has_succeeded(lab, manager):
    worker = lab.worker()
    job = make(lab, DIFFERENT)
    lab.until_count(job, "succeeded", 1)
    assert len(copies(manager)) == 1
    worker.kill()
    lab.jm("fetch", job)
    assert [hashlib.md5((lab.work / "data").read_bytes()).hexdigest()] == made(lab)


@pytest.mark.parametrize("link", ["--after", "--after-each"])
def test_temporary_files_go_to_dependants_and_then_nowhere(lab, manager, link):
    first, second = lab.worker("w1"), lab.worker("w2")
    parent = make(lab, DIFFERENT, "--temporary", "--on", "w1")
    lab.wait(parent)
    assert len(held(first)) == 1
    child = use(lab, parent, "--on", "w2", link=link)
    lab.wait(child)
    assert lab.output(child).split() == made(lab)
    until(lambda: not held(first), "the holder to discard it")
    assert not copies(manager) and second.running


def test_a_job_with_dependants_ends_once_its_results_are_copied(lab, manager):
    lab.jm("queue", "pause")
    worker = lab.worker()
    parent = make(lab, DIFFERENT)
    child = use(lab, parent)
    lab.jm("queue", "resume")
    lab.wait(parent)
    assert len(copies(manager)) == 1
    lab.wait(child)
    worker.kill()
    lab.jm("fetch", parent)
    fetched = hashlib.md5((lab.work / "data").read_bytes()).hexdigest()
    assert [fetched] == lab.output(child).split() == made(lab)


def test_files_can_be_fetched_as_soon_as_their_task_has_succeeded(lab, manager):
    lab.jm("queue", "pause")
    lab.worker()
    parent = make(lab, DIFFERENT)
    child = use(lab, parent)
    lab.jm("queue", "resume")
    lab.wait(child)
    lab.jm("fetch", parent)
    assert [hashlib.md5((lab.work / "data").read_bytes()).hexdigest()] == made(lab)


@needs_root
def test_a_result_that_cannot_be_copied_is_not_shown_and_can_be_cancelled(lab):
    lab.manager(state=lab.small_disk("disk", "48m") / "state")
    worker = lab.worker()
    job = make(lab, "head -c 60M /dev/zero")
    until(lambda: "does not fit" in lab.jm("why", job, status=None).out)
    counts = lab.status(job)["tasks"]
    assert (counts["running"], counts["succeeded"]) == (1, 0)
    lab.jm("cancel", job)
    assert lab.wait(job, status=None)["tasks"]["cancelled"] == 1
    until(lambda: not held(worker), "the holder to discard it")


@pytest.mark.parametrize("link", ["--after", "--after-each"])
@pytest.mark.parametrize("maker", [SAME, DIFFERENT])
def test_a_lost_result_is_made_again_even_on_the_only_slot(lab, manager, maker, link):
    worker = lab.worker(slots=1)
    parent = make(lab, maker, "--temporary")
    lab.wait(parent)
    worker.kill()
    lab.worker(slots=1)
    child = use(lab, parent, link=link)
    lab.wait(child)
    assert len(made(lab)) == 2 and lab.output(child).split() == made(lab)[1:]
    assert lab.wait(parent)["tasks"]["succeeded"] == 1


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("maker", [SAME, DIFFERENT])
def test_a_result_that_was_used_and_shown_comes_back_only_if_it_is_the_same(
    lab, manager, maker, restart
):
    worker = lab.worker()
    parent = make(lab, maker, "--temporary")
    late = use(lab, parent, "--hold")
    early = use(lab, parent)
    lab.wait(early)
    shown = lab.output(early).split()
    if restart:
        manager.kill()
        manager.start()
    worker.kill()
    lab.worker()
    lab.jm("release", late)
    lab.wait(late, status=None)
    assert lab.output(early).split() == shown == made(lab)[:1]
    if maker == SAME:
        assert lab.output(late).split() == [SAME_SUM] and len(made(lab)) == 2
    else:
        assert lab.status(late)["state"] == lab.status(parent)["state"] == "failed"
        assert lab.output(late) == ""
        assert f"task 1 of job {parent} was lost" in lab.jm("status", parent, status=None).out


def test_what_used_the_old_bytes_and_was_not_shown_runs_again(lab, manager):
    first = lab.worker("w1", "--label", "maker")
    lab.worker("w2")
    latch = lab.latch()
    parent = make(lab, DIFFERENT, "--temporary", "--on", "maker")
    ended = use(lab, parent, "--on", "w2")
    running = use(lab, parent, "--on", "w2", first=f"echo >> {lab.work}/started; {latch.wait}")
    lab.until_lines("started", 1)
    lab.until_count(ended, "succeeded", 1)
    first.kill()
    lab.worker("w1", "--label", "maker")
    late = use(lab, parent, "--at-most-once")  # for which w2's copy will not do
    lab.until_lines("started", 2)
    latch.open()
    for job in (late, ended, running):
        lab.wait(job)
        assert lab.output(job).split() == made(lab)[1:]


def test_a_dependant_that_has_its_input_goes_on_when_the_holder_is_lost(lab, manager):
    first = lab.worker("w1")
    lab.worker("w2")
    latch = lab.latch()
    parent = make(lab, DIFFERENT, "--temporary", "--on", "w1")
    child = use(lab, parent, "--on", "w2", first=f"echo >> {lab.work}/started; {latch.wait}")
    lab.until_lines("started", 1)
    first.kill()
    lab.worker("w1")
    latch.open()
    lab.wait(child)
    assert lab.output(child).split() == made(lab) and len(lines(lab.work / "started")) == 1


def test_a_held_result_outlasts_the_manager(lab, manager):
    lab.worker()
    parent = make(lab, DIFFERENT, "--temporary")
    lab.wait(parent)
    manager.kill()
    manager.start()
    child = use(lab, parent)
    lab.wait(child)
    assert lab.output(child).split() == made(lab) and not copies(manager)


@pytest.mark.parametrize("harm", ["removed", "damaged"])
def test_a_file_that_is_harmed_on_its_worker_is_made_again(lab, manager, harm):
    first = lab.worker("w1")
    lab.worker("w2")
    parent = make(lab, SAME, "--temporary", "--on", "w1")
    lab.wait(parent)
    [file] = held(first)
    if harm == "removed":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes().replace(b"y", b"n"))
    child = use(lab, parent, "--on", "w2")
    lab.wait(child)
    assert lab.output(child).split() == [SAME_SUM] and len(made(lab)) == 2


@pytest.mark.parametrize("how", ["stopped", "drained"])
def test_a_worker_that_goes_hands_its_results_over_first(lab, manager, how):
    worker = lab.worker("w1")
    parent = make(lab, DIFFERENT, "--temporary")
    lab.wait(parent)
    if how == "drained":
        lab.jm("worker", "drain", "w1")
        until(lambda: lab.workers()["w1"]["state"] == "drained")
        worker.kill()
    else:
        worker.stop()
    assert len(copies(manager)) == 1
    lab.worker("w2")
    child = use(lab, parent)
    lab.wait(child)
    assert lab.output(child).split() == made(lab)


def test_a_worker_whose_cache_is_small_has_its_results_copied(lab, manager):
    lab.worker("w1", "--cache-size", "400K")
    lab.wait(make(lab, DIFFERENT, "--temporary"))
    until(lambda: copies(manager))


def test_an_at_most_once_task_starts_only_when_its_input_is_on_the_manager(lab, manager):
    lab.worker()
    parent = make(lab, DIFFERENT, "--temporary")
    count = f"ls {manager.state}/files/*/1.1.* | wc -l"
    child = use(lab, parent, "--at-most-once", first=count)
    lab.wait(child)
    assert lab.output(child).split() == ["1", *made(lab)]


def test_a_backup_does_not_miss_held_results_and_a_restore_makes_them_again(lab, manager):
    worker = lab.worker()
    parent = make(lab, SAME, "--temporary")
    lab.wait(parent)
    lab.jm("backup", "backup.tar")
    worker.kill()
    manager.kill()
    lab.manager("--restore", lab.work / "backup.tar", address=manager.address)
    lab.worker()
    child = use(lab, parent)
    lab.wait(child)
    assert lab.output(child).split() == [SAME_SUM] and len(made(lab)) == 2


@needs_python
def test_a_graphs_values_reach_its_tasks_and_can_all_be_read_afterwards(lab, manager):
    lab.worker("w1")
    lab.worker("w2")
    script(
        lab,
        f"""
        import zlib
        job = jm.connect().create_job()
        parts = [job.add(os.urandom, {SIZE}) for _ in range(4)]
        whole = job.add(lambda *parts: b"".join(parts), *parts)
        end = job.add(zlib.crc32, whole)
        job.submit()
        checksum = job.result(end)
        *parts, whole, _ = job.results()
        assert whole == b"".join(parts) and zlib.crc32(whole) == checksum
        assert job.wait() and job.state == "finished"
        """,
    )
    assert len(copies(manager)) == 5

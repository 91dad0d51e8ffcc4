"""on_event: the admin's command, and the mail that it sends."""

import signal
import sys

import mail_server
from harness import fill_disk, lines, manual_blocks, needs_root, until


def telling(lab, *flags, before="", interval="0", **options):
    """The command writes each line as EVENT|USER|SUBJECT|LINE."""
    tell = 'while read -r line; do printf "%s\\n" "$JM_EVENT|$JM_USER|$JM_SUBJECT|$line"; done'
    command = f"{before}{tell} >>{lab.work}/events"
    flags = ("--on-event", command, "--event-interval", interval, "--disk-low", "0", *flags)
    return lab.manager(*flags, **options)


def told(lab, event):
    rows = (line.split("|", 3) for line in lines(lab.work / "events"))
    return [row[1:] for row in rows if row[0] == event]


def test_the_manuals_script_mails_the_admin_and_a_jobs_owner(lab):
    port = lab.port()
    server = lab.spawn(sys.executable, mail_server.__file__, port, "mailbox")
    until(lambda: server.out)
    script = lab.root / "on-event"
    text = manual_blocks("alerts.md", "Setting it up", "sh")[0]
    script.write_text(text.replace("mail.example.edu", f"127.0.0.1:{port}"))
    script.chmod(0o755)
    manager = lab.manager("--name", "lab", "--on-event", script, "--disk-low", "0")
    ann = lab.user("ann")
    manager.command.signal(signal.SIGHUP)
    assert lab.until_lines("mailbox", 1)[0] == "RCPT TO:<lab-admin@example.edu>"
    job = lab.submit("true", "--mail", "--name", "$(touch x) é", **ann)
    lab.jm("cancel", job, **ann)
    until(lambda: "RCPT TO:<ann@example.edu>" in lines(lab.work / "mailbox"))
    mailbox = lines(lab.work / "mailbox")
    assert f"Subject: [lab] job {job} was cancelled" in mailbox
    assert mailbox[-1].endswith("($(touch x) é)")


def test_only_jobs_that_ask_are_told_of_and_a_stop_loses_none(lab):
    manager = telling(lab, interval="1h")
    lab.worker()
    lab.wait(lab.submit("true"))
    lab.wait(good := lab.submit("true", "--mail", tasks=3))
    ((user, subject, line),) = until(lambda: told(lab, "job-ended"))
    assert (user, subject) == ("admin", f"job {good} has finished") and "3 of 3 tasks" in line
    bad = [lab.submit("false", "--mail") for _ in range(2)]
    for job in bad:
        lab.wait(job, status=1)
    assert len(told(lab, "job-ended")) == 1
    manager.stop()
    _, *rest = told(lab, "job-ended")
    assert sorted(line.split(":")[0] for _, _, line in rest) == [f"job {j} has failed" for j in bad]
    assert all(subject.endswith(", and 1 more") for _, subject, _ in rest)


def test_mail_is_refused_where_nothing_would_send_it(lab, manager):
    assert "on_event" in lab.jm("submit", "--mail", "--", "true", status=2).err


def test_forty_lost_workers_share_a_run_or_two_and_a_stopped_one_is_not_lost(lab):
    manager = telling(lab, before=f"echo >>{lab.work}/runs; ", interval="1h")
    stopped, *workers = (lab.worker(f"pc{n:02}", slots=1, wait=False) for n in range(41))
    until(lambda: [info["state"] for info in lab.workers().values()] == ["ready"] * 41)
    stopped.stop()
    for worker in workers:
        worker.kill()
    until(lambda: manager.log.count("was lost") == 40 and told(lab, "worker-lost"))
    manager.stop()
    assert sorted(line.split()[1] for _, _, line in told(lab, "worker-lost")) == [
        worker.name for worker in workers
    ]
    assert len(lines(lab.work / "runs")) <= 2


def test_a_worker_that_fails_what_others_can_run_is_faulty(lab):
    telling(lab)
    lab.worker("bad"), lab.worker("good")
    latch = lab.latch()
    lab.submit(f"[ $JM_WORKER = good ] && {latch.wait} || ! echo >>failed", tasks=40)
    lab.until_lines("failed", 2)
    latch.open()
    assert "worker bad fails tasks" in until(lambda: told(lab, "worker-faulty"))[0][2]


@needs_root
def test_disks_that_run_low_and_then_full(lab):
    disks = [lab.small_disk(name, "32m") for name in ("head", "pc")]
    telling(lab, "--disk-low", "16M", state=disks[0] / "state")
    lab.worker(state=disks[1] / "state")
    for disk in disks:
        (disk / "some").write_bytes(bytes(20 << 20))
    until(lambda: len(told(lab, "disk-low")) == 2)
    fillers = [fill_disk(disk) for disk in reversed(disks[1:])]
    assert "worker w1 cannot run tasks" in until(lambda: told(lab, "worker-faulty"))[0][2]
    fillers.append(fill_disk(disks[0]))
    assert "is full" in until(lambda: told(lab, "storage-fault"))[0][2]
    assert sorted(line.split(":")[0] for _, _, line in told(lab, "disk-low")) == [
        "the disk of worker w1 is low",
        "the manager's disk is low",
    ]
    for filler in fillers:
        filler.unlink()


def test_a_user_hears_of_their_quota(lab):
    telling(lab, "--user-disk", "*=8K")
    lab.submit("true " + "x" * 9000, **lab.user("ann"))
    assert until(lambda: told(lab, "quota-reached"))[0][0] == "ann"


def test_a_command_that_hangs_holds_up_no_job_and_one_that_fails_is_tried_again(lab):
    latch, tried = lab.latch(), lab.work / "tried"
    fail = f"[ -e {tried} ] || {{ echo >{tried}; {latch.wait}; echo no route >&2; exit 7; }}; "
    manager = telling(lab, before=fail)
    lab.worker()
    first = lab.submit("true", "--mail")
    lab.until_lines("tried", 1)
    lab.wait(second := lab.submit("true", "--mail"))
    latch.open()
    until(lambda: len(told(lab, "job-ended")) == 2)
    assert [int(line.split()[1]) for _, _, line in told(lab, "job-ended")] == [first, second]
    assert "tried again later: it exited with 7: no route" in manager.log

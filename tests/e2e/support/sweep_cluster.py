"""The cluster of the damage sweep, which each case starts from the same stored state."""

import contextlib
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from damage import DiskFaults
from harness import BUILD, Manager, until
from sweep_work import (
    Functions,
    User,
    failing_job,
    files_job,
    files_run,
    heir_job,
    list_job,
)

DATABASE = "jobmanager.db"
CAUSE = re.compile("damaged|could not deliver|skipped")
WAY_BACK = "jobmanagerd --restore"


def copy(source, target):
    """Keeps hard links, which blobs are."""
    shutil.rmtree(target, ignore_errors=True)
    subprocess.run(["cp", "-a", source, target], check=True)


def can_share_a_worker():
    """Its tasks have other uids, which have to reach Python and the build."""
    folders = [*(BUILD / "python").resolve().parents, *Path(sys.executable).resolve().parents]
    return os.geteuid() == 0 and all(folder.stat().st_mode & 1 for folder in folders)


def query(database, text):
    with contextlib.closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as opened:
        opened.text_factory = bytes
        return opened.execute(text).fetchall()


class Cluster:
    """Ann is the one whose things are damaged. Bob's have to stay as they are."""

    def __init__(self, lab):
        self.lab, self.faults, self.jobs = lab, DiskFaults(lab), []
        self.manager = lab.manager(env=self.faults.env)
        self.ann, self.bob = self.users = User(lab, "ann"), User(lab, "bob")
        if can_share_a_worker():
            token = lab.invite("pool", "--worker")
            self.workers = [lab.worker(token=token, slots=3, env=self.faults.env)]
        else:
            self.workers = [self.own_worker(user) for user in self.users]
        self.worker = self.workers[0]
        self.backup = lab.root / "lab.backup"

    def own_worker(self, user):
        profile = next(user.options["env"]["JM_HOME"].rglob("*.profile"))
        return self.lab.worker(user.name, "--profile", profile, slots=3, env=self.faults.env)

    def make_history(self):
        """Each user has jobs that have ended, and jobs that wait for the worker to come back."""
        for user in self.users:
            parent = files_job(user)
            self.jobs += [parent, Functions(user), list_job(user), failing_job(user)]
        assert self.errors() == {}
        self.stop(self.workers)
        for user, parent in zip(self.users, self.jobs[::4], strict=True):
            self.jobs += [files_job(user), heir_job(user, parent), Functions(user), list_job(user)]
        self.lab.jm("backup", self.backup)
        self.save()

    def save(self):
        self.stop()
        for passing in ("ballast", "backup.tar"):
            (self.manager.state / passing).unlink(missing_ok=True)
        for daemon in [self.manager, *self.workers]:
            copy(daemon.state, self.saved(daemon))

    def saved(self, daemon):
        return daemon.state.with_suffix(".saved")

    def stop(self, daemons=None):
        for daemon in daemons or self.lab.daemons[::-1]:
            if daemon.running:
                daemon.stop()

    def reset(self):
        for daemon in [self.manager, *self.workers]:
            copy(self.saved(daemon), daemon.state)

    def start_manager(self, manager=None):
        """False if it refuses to."""
        manager = (manager or self.manager).start(wait=False)
        until(lambda: not manager.running or "listening" in manager.log)
        return manager.running

    def start_workers(self):
        for worker in self.workers:
            worker.start(wait=False)

    def start(self):
        assert self.start_manager(), self.manager.log
        self.start_workers()

    def restore(self, archive):
        """The manager that took the old one's place, or that refused to."""
        state = self.lab.root / "restored"
        shutil.rmtree(state, ignore_errors=True)
        manager = Manager(self.lab, state, self.manager.address, ["--restore", archive])
        self.start_manager(manager)
        return manager

    def jobs_stored_in(self, paths):
        """Those of the users whose folders, under files/ or blobs/, hold these paths."""
        ids = dict(query(self.saved(self.manager) / DATABASE, "SELECT name, id FROM users"))
        owners = {found[1] for path in paths if (found := re.match(r"\w+/(\d+)\b", str(path)))}
        return [job for job in self.jobs if str(ids[job.user.name.encode()]) in owners]

    def errors(self, jobs=None):
        return {job: error for job in jobs or self.jobs if (error := job.check())}

    def check(self, harmed=(), jobs=None):
        """Only the harmed jobs may fail, and each says so. They can go, and new work is sound."""
        errors = self.errors(jobs)
        for job, error in errors.items():
            assert job in harmed, f"job {job.id} of {job.user.name} was stopped too: {error}"
            told = error + job.user.jm("status", job.id).out
            assert CAUSE.search(told), f"job {job.id} hides the cause: {told}"
        for job in sorted(errors, key=lambda job: -job.id):
            job.user.jm("cancel", job.id)
            job.user.jm("destroy", job.id, status=0)
        for user in {self.bob, *(job.user for job in errors)}:
            assert files_run(user) is None

    def sweep(self, cases, seed):
        """Runs each (name, function), and reports all that fail."""
        assert cases
        failures = []
        for name, case in cases:
            self.reset()
            try:
                case(random.Random(f"{seed} {name}"))
                self.stop()
            except (AssertionError, pytest.fail.Exception) as failure:
                failures.append(f"{name}: {failure}\n{self.last_words()}")
                self.end_all()
        print(f"{len(cases)} cases with seed {seed}")
        assert not failures, f"{len(failures)} of {len(cases)} cases:\n" + "\n".join(failures)

    def last_words(self):
        daemons = (self.manager, self.worker)
        return "\n".join(f"    {line}" for each in daemons for line in each.log.splitlines()[-3:])

    def end_all(self):
        for command in self.lab.commands:
            command.process.kill()
            command.process.wait()

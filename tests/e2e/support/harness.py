"""Real daemons on loopback, for one test. The `lab` fixture in conftest.py makes and ends a Lab."""

import contextlib
import fcntl
import glob
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("JM_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
PATIENCE = int(os.environ.get("JM_PATIENCE", "60"))  # seconds that any one wait may last
SANITIZER_REPORT = re.compile(rb"(==\d+==ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")
# Below the kernel's ephemeral range, so a stopped manager's port is still free at its restart.
PORTS = range(20000, 27000)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def sanitizer():
    """Gives "asan" or "tsan" if the build has that sanitizer."""
    program = (BIN / "jobmanagerd").read_bytes()
    return next((name for name in ("asan", "tsan") if f"__{name}_init".encode() in program), None)


def sanitized():
    """Memory figures then mean nothing."""
    return sanitizer() is not None


def until(condition, what=None, limit=PATIENCE):
    """Returns the first true value of condition()."""
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + limit, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = condition.__code__
            pytest.fail(f"waited {limit} s for {what or f'line {code.co_firstlineno}'}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def named(process, names):
    try:
        return process.name() in names
    except psutil.NoSuchProcess:
        return False


def memory_mib(pid, field="VmRSS"):
    """VmRSS is the size now, and VmHWM the largest so far."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def lines(path):
    """The lines of a file that tasks append to; none if it is not there yet."""
    return path.read_text().splitlines() if path.exists() else []


def numbered(count):
    """What tasks 1 to count print if each echoes its number."""
    return "".join(f"{number}\n" for number in range(1, count + 1))


def manual_blocks(page, heading, language):
    """The examples in one section of a page under docs/."""
    text = (
        (ROOT / "docs" / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    )
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def profile_of(user):
    """The file of one that Lab.user gave."""
    (profile,) = user["env"]["JM_HOME"].rglob("*.profile")
    return profile


def fill_disk(folder):
    """Takes every free byte, and gives the file to delete."""
    filler = folder / "filler"
    with open(filler, "ab", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(1 << 20))
    return filler


def words(argv):
    return [word if isinstance(word, bytes) else str(word) for word in argv]


def require(*argv):
    """Runs a privileged set-up command, and skips the test where the system refuses it."""
    done = subprocess.run(words(argv), capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"{argv[0]} is refused here: {done.stderr.strip()}")


class Command:
    """A program that is running or has run. `out` and `err` are its output so far, as text."""

    def __init__(self, lab, argv, *, input=None, cwd=None, env=None, prefix=(), **popen):
        self.argv = words(argv)
        stem = lab.logs / f"{len(lab.commands)}-{Path(argv[0]).name}"
        self.out_path, self.err_path = stem.with_suffix(".out"), stem.with_suffix(".err")
        with (
            tempfile.TemporaryFile() as source,
            open(self.out_path, "wb") as out,
            open(self.err_path, "wb") as err,
        ):
            source.write(input.encode() if isinstance(input, str) else input or b"")
            source.seek(0)
            self.process = subprocess.Popen(
                [*words(prefix), *self.argv],
                cwd=cwd or lab.work,
                env=lab.env | {name: str(value) for name, value in (env or {}).items()},
                start_new_session=True,
                **{"stdin": source, "stdout": out, "stderr": err} | popen,
            )
        self.pid = self.process.pid
        lab.commands.append(self)

    @property
    def stdout(self):
        return self.out_path.read_bytes()

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.err_path.read_bytes().decode(errors="replace")

    @property
    def status(self):
        """None while it runs."""
        return self.process.poll()

    def signal(self, number):
        self.process.send_signal(number)

    def finish(self, status=0, limit=PATIENCE):
        """Waits for it to exit with that status, or with any for None."""
        __tracebackhide__ = True
        shown = repr(self.argv)[:300]
        try:
            self.process.wait(limit)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise AssertionError(f"{shown} ran for over {limit} s\n{self.err[-2000:]}") from None
        assert status in (None, self.status), f"{shown} exited {self.status}\n{self.err[-2000:]}"
        return self


class Daemon:
    """Can be started again with the same arguments. `command` is its latest run."""

    def __init__(self, lab, program, state, flags, **options):
        self.lab, self.state, self.options = lab, state, options
        self.argv = [BIN / program, "--state", state, *flags]
        self.command = None
        lab.daemons.append(self)

    @property
    def pid(self):
        return self.command.pid

    @property
    def log(self):
        return self.command.err

    @property
    def running(self):
        return self.command is not None and self.command.status is None

    def start(self, wait=True):
        self.command = Command(self.lab, self.argv, **self.options)
        if wait:
            until(lambda: not self.running or self.is_ready(), f"{self.argv[0]} to be ready")
            assert self.running, self.log
        return self

    def kill(self):
        assert self.running, f"it had ended by itself:\n{self.log}"
        self.command.signal(signal.SIGKILL)
        self.command.finish(-signal.SIGKILL)

    def stop(self):
        self.command.signal(signal.SIGTERM)
        self.command.signal(signal.SIGCONT)
        self.command.finish(0)


class Manager(Daemon):
    def __init__(self, lab, state, address, flags, **options):
        super().__init__(lab, "jobmanagerd", state, ["--listen", address, *flags], **options)
        self.address, self.profile = address, state / "admin.profile"

    def is_ready(self):
        prefix = self.options.get("prefix", ())
        return (
            self.profile.exists()
            and self.lab.jm("jobs", profile=self.profile, prefix=prefix, status=None).status == 0
        )


class Worker(Daemon):
    def __init__(self, lab, state, name, flags, **options):
        super().__init__(lab, "workerd", state, ["--name", name, *flags], **options)
        self.name = name

    def is_ready(self):
        info = self.lab.workers().get(self.name, {})
        return info.get("state") == "ready" and info.get("pid", self.pid) == self.pid


class Latch:
    """A task that runs the shell text `wait` stays there, using no CPU, until open()."""

    def __init__(self, path):
        self.path, self.fd = path, os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
        self.wait = f"flock -s {path} true"
        self.shut()

    def shut(self):
        fcntl.flock(self.fd, fcntl.LOCK_EX)

    def open(self):
        fcntl.flock(self.fd, fcntl.LOCK_UN)


class WallClock:
    """The time of day for programs started with `env`. Steps are like "+10m"."""

    def __init__(self, lab, step):
        self.file = lab.root / "clock"
        self.env = {
            "LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
            "FAKETIME_TIMESTAMP_FILE": self.file,
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        self.set(step)
        assert abs(int(lab.run("date", "+%s", env=self.env).out) - time.time()) > 100

    def set(self, step):
        draft = self.file.with_suffix(".draft")
        draft.write_text(f"{step}\n")
        draft.rename(self.file)


class Lab:
    """Until manager() is called, jm uses the personal cluster of a scratch JM_HOME."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="jm-test-"))
        self.root.chmod(0o755)
        self.work, self.home, self.logs = (self.folder(name) for name in ("work", "home", "logs"))
        self.logs.chmod(0o1777)
        self.commands, self.daemons, self.client_prefix = [], [], ()
        self.cleanups = contextlib.ExitStack()
        self.strangers = set(psutil.Process().children(recursive=True))
        self.env = {
            "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.home),
            "JM_HOME": str(self.home / "jm"),
            "LANG": "C.UTF-8",
            "ASAN_OPTIONS": f"log_path={self.logs}/asan:verify_asan_link_order=0",
            "UBSAN_OPTIONS": f"log_path={self.logs}/ubsan:print_stacktrace=1",
            "TSAN_OPTIONS": f"log_path={self.logs}/tsan:atexit_sleep_ms=0",
        }

    # ------------------------------------------------------------ things for a test to use

    def folder(self, name):
        path = self.root / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    def latch(self):
        latch = Latch(tempfile.mktemp(prefix="latch-", dir=self.root))
        self.cleanups.callback(os.close, latch.fd)
        return latch

    def port(self):
        """A free loopback port that no other test takes while this one lasts."""
        for port in random.SystemRandom().sample(PORTS, 100):
            claim = self.cleanups.enter_context(socket.socket(socket.AF_UNIX))
            with contextlib.suppress(OSError), socket.socket() as trial:
                claim.bind(f"\0jm-test-port-{port}")
                trial.bind(("127.0.0.1", port))
                return port
        raise AssertionError("no free port")

    def small_disk(self, name, size):
        """A folder that is a file system of its own. Needs root."""
        path = self.folder(name)
        require("mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", path)
        self.cleanups.callback(subprocess.run, ["umount", "--lazy", path], check=True)
        return path

    # ------------------------------------------------------------ daemons

    def manager(self, *flags, state=None, address=None, wait=True, **options):
        """Starts one, and makes its admin the one that jm and later workers use."""
        state = state or self.root / f"manager-{len(self.daemons)}"
        manager = Manager(self, state, address or f"127.0.0.1:{self.port()}", flags, **options)
        self.env["JM_PROFILE"] = str(manager.profile)
        return manager.start(wait)

    def worker(self, name="w1", *flags, slots=2, state=None, token=None, wait=True, **options):
        """Starts one for the admin's tasks, or with a --worker token for everyone's."""
        enrol = () if "--profile" in flags else ("--profile", self.env["JM_PROFILE"])
        flags = ["--slots", slots, *(("--join", token) if token else enrol), *flags]
        if token and not options.pop("hides_lab", False):
            flags += ["--show", ROOT, "--show", BUILD.resolve(), "--show", self.root]
        state = state or self.root / f"worker-{len(self.daemons)}"
        return Worker(self, state, name, flags, **options).start(wait)

    def user(self, name, *invite_flags):
        """Invites and joins a user. Gives options for jm: lab.jm("jobs", **ann)."""
        options = {"env": {"JM_HOME": self.folder(f"home-{name}"), "JM_PROFILE": ""}}
        self.jm("join", self.invite(name, *invite_flags), **options)
        return options

    def invite(self, name, *flags):
        return self.jm("invite", name, *flags).out.strip()

    # ------------------------------------------------------------ programs

    def spawn(self, *argv, **options):
        """Starts a program in the work folder. Options: input, cwd, env, prefix, and Popen's."""
        return Command(self, argv, **options)

    def run(self, *argv, status=0, limit=PATIENCE, **options):
        __tracebackhide__ = True
        return self.spawn(*argv, **options).finish(status, limit)

    def jm_spawn(self, *argv, profile=None, env=None, **options):
        env = (env or {}) | ({"JM_PROFILE": profile} if profile else {})
        return self.spawn(BIN / "jm", *argv, env=env, **{"prefix": self.client_prefix} | options)

    def jm(self, *argv, status=0, limit=PATIENCE, **options):
        """Runs jm, and checks its exit status unless `status` is None."""
        __tracebackhide__ = True
        return self.jm_spawn(*argv, **options).finish(status, limit)

    def json(self, *argv, **options):
        return json.loads(self.jm(*argv, "--json", **options).stdout.decode())

    # ------------------------------------------------------------ jobs

    def submit(self, script, *flags, tasks=None, **options):
        """Submits a shell script to run in the work folder, and gives the job's id."""
        array = ("--array", f"1-{tasks}") if tasks else ()
        mode = () if {"--scratch", "--attach"} & set(flags) else ("--in-place",)
        command = ("submit", *mode, *array, *flags, "--", "sh", "-c", script)
        return int(self.jm(*command, **options).out)

    def wait(self, job, status=0, **options):
        """Waits for the job to end, and gives its status report."""
        __tracebackhide__ = True
        self.jm("wait", job, status=status, **options)
        options.pop("limit", None)
        return self.status(job, **options)

    def status(self, job, **options):
        return self.json("status", job, status=None, **options)

    def tasks(self, job, **options):
        return self.json("tasks", job, status=None, **options)

    def output(self, job, *argv, **options):
        return self.jm("output", job, *argv, status=None, **options).out

    def workers(self):
        return {worker["name"]: worker for worker in self.json("workers")}

    def until_count(self, job, state, count):
        __tracebackhide__ = True
        until(lambda: self.status(job)["tasks"][state] == count, f"{count} {state} in job {job}")

    def until_lines(self, name, count):
        """Waits for tasks to have written that many lines to a file in the work folder."""
        __tracebackhide__ = True
        until(lambda: len(lines(self.work / name)) >= count, f"{count} lines in {name}")
        return lines(self.work / name)

    # ------------------------------------------------------------ the end

    def descendants(self, *names):
        """All, or those with one of these names. This process is a subreaper, so they include
        those that left their parents."""
        found = set(psutil.Process().children(recursive=True)) - self.strangers
        return [each for each in found if alive(each.pid) and (not names or named(each, names))]

    def daemon_logs(self):
        ours = [command.err_path for command in self.commands if command.argv[1:2] == ["--state"]]
        return ours + sorted(self.home.rglob("*.log"))

    def sanitizer_reports(self):
        files = [*self.logs.glob("*san.*"), *self.logs.glob("*.err"), *self.home.rglob("*.log")]
        texts = (path.read_bytes() for path in files if path.stat().st_size < 1 << 24)
        return [
            text[found.start() :][:4000].decode(errors="replace")
            for text in texts
            if (found := SANITIZER_REPORT.search(text))
        ]

    def stop_everything(self):
        """Stops things as a user would, so that leak checks run and a stray process shows."""
        for daemon in sorted(self.daemons, key=lambda daemon: isinstance(daemon, Manager)):
            if daemon.running:
                daemon.stop()
        for command in self.commands:
            if command.status is None:
                os.killpg(command.pid, signal.SIGKILL)
                command.finish(None)
        if any(Path(self.env["JM_HOME"]).rglob("lock")):
            self.jm("local", "stop", prefix=())

    def close(self, limit=15):
        try:
            with self.cleanups:
                self.stop_everything()
            with contextlib.suppress(pytest.fail.Exception):
                until(lambda: not self.descendants(), limit=limit)
            left = [process.as_dict(["pid", "cmdline"]) for process in self.descendants()]
            assert not left, f"processes were left behind: {left}"
        finally:
            self.kill_descendants()
            reports = self.sanitizer_reports()
            if not os.environ.get("JM_KEEP"):
                shutil.rmtree(self.root, ignore_errors=True)
            assert not reports, "\n".join(reports)

    def kill_descendants(self):
        while found := set(psutil.Process().children(recursive=True)) - self.strangers:
            for process in found:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            for process in found:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(process.pid, 0)

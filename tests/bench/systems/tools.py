"""Plain tools, with no manager and nothing stored."""

import os
import shutil
import tempfile
from pathlib import Path

from systems.base import (
    BUILD,
    LOOPBACK,
    MIB,
    System,
    listening,
    make_large_file,
    make_small_files,
    octave_map,
    output,
    tail_seconds,
    timed,
    until,
)


class Spawn(System):
    """The limit: a loop of posix_spawn and waitpid for each slot."""

    isolated = False
    targets = ("bench/spawn",)

    def commands(self, n):
        return float(output(BUILD / "bench/spawn", n, self.slots))


class Xargs(System):
    def each(self, program, items):
        output("xargs", f"-P{self.slots}", "-n1", program, input=items)

    def commands(self, n):
        self.each("/bin/true", "x\n" * n)

    latency = commands

    def tail(self, n):
        self.each("sleep", tail_seconds(n))


class Parallel(Xargs):
    """GNU parallel, with the job log that lets it resume."""

    slowness = 10

    def each(self, program, items):
        os.environ["PARALLEL_SHELL"] = "/bin/sh"
        output("parallel", f"-j{self.slots}", "--ungroup", "--joblog", "log", program, input=items)


class Tar(System):
    def files(self, n):
        pipeline = f"tar -c {make_small_files(n)} | tar -x -C {tempfile.mkdtemp()}"
        return timed(output, "bash", "-o", "pipefail", "-c", pipeline)


class Parcellfun(System):
    """Of Octave's package parallel, which keeps its processes between calls."""

    slowness = 4

    def jmmap(self, n):
        options = "'UniformOutput', false, 'VerboseLevel', 0"
        call = f"parcellfun({self.slots}, @(x) x, inputs, {options})"
        return octave_map(call, n, "pkg load parallel;")

    parfor = jmmap


class Scp(System):
    """With its default cipher, to an sshd of its own that has new keys. It does not fsync."""

    PORT = 2222
    service = "sshd"

    def start(self, slots):
        here = Path.cwd()
        for key in "host", "user":
            output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        Path("known").write_text(f"[{LOOPBACK}]:{self.PORT} {Path('host.pub').read_text()}")
        Path("sshd.conf").write_text(
            f"ListenAddress {LOOPBACK}:{self.PORT}\nHostKey {here}/host\nPidFile none\n"
            f"AuthorizedKeysFile {here}/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            "PasswordAuthentication no\nSubsystem sftp internal-sftp\n"
        )
        Path("/run/sshd").mkdir(0o755)
        self.spawn("/usr/sbin/sshd", "-D", "-e", "-f", here / "sshd.conf")
        until(lambda: listening(self.PORT))

    def copy(self, source, size):
        """In MiB a second."""
        copy = Path(tempfile.mkdtemp())
        flags = ("-Br", "-F", "none", "-P", self.PORT, "-i", "user", "-oUserKnownHostsFile=known")
        seconds = timed(output, "scp", *flags, source, f"{LOOPBACK}:{copy}")
        assert sum(each.stat().st_size for each in copy.rglob("*") if each.is_file()) == size * MIB
        shutil.rmtree(copy)
        return size / seconds

    def attach(self, n):
        return self.copy(make_large_file(n), n)

    def files_1m(self, n):
        return self.copy(make_small_files(n, MIB), n)

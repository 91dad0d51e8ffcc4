"""Installs and builds what a system needs, and measures it in a process of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from systems import SYSTEMS
from systems.base import BUILD, ROOT

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jobmanager-peers"

# The first process of the new namespaces, so that all that a peer starts ends with it. Names are
# resolved from files alone, and an empty /run hides this machine's services. 127.0.0.2 is there
# because getaddrinfo takes 127.0.0.1 alone to mean that there is no IPv4.
ISOLATE = """set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname localhost
mount -t tmpfs tmpfs /run
printf '%s: files\\n' passwd group shadow hosts >nsswitch.conf
mount --bind nsswitch.conf /etc/nsswitch.conf
"$@" & wait $!
"""


def isolated(command):
    spaces = ["--net", "--uts", "--ipc", "--pid", "--mount-proc", "--fork", "--kill-child"]
    spaces += [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *spaces, "bash", "-c", ISOLATE, "-", *command]


def takes_part(name, workload):
    system = SYSTEMS[name]
    return callable(getattr(system, workload, None)) and workload in (system.only or [workload])


def folder_of(system):
    return CACHE / system.requirement.partition("==")[0]


def prepare(name, *needs):
    """False if it lacks a daemon whose package would open a port on this machine when installed."""
    system = SYSTEMS[name]
    purposes = ["build", "measure", *needs, *(["bench"] if system.isolated else [])]
    if system.service and not shutil.which(system.service, path="/usr/sbin:/usr/bin"):
        if Path("/run/systemd/system").exists():
            print(
                f"Leaving out {name}, since installing {system.service} also starts it as a "
                f"service. To allow that: scripts/install-packages {system.service}",
                file=sys.stderr,
            )
            return False
        purposes.append(system.service)
    folder = os.path.relpath(BUILD, ROOT)
    make = ["make", "-s", "-C", ROOT, f"BUILD={folder}", "all"]
    subprocess.run([ROOT / "scripts/install-packages", *purposes], check=True)
    subprocess.run([*make, *(f"{folder}/{each}" for each in system.targets)], stdout=2, check=True)
    if system.requirement:
        subprocess.run([HERE / "install-peer", folder_of(system), system.requirement], check=True)
    return True


def tools_of(name):
    system = SYSTEMS[name]
    return folder_of(system) / "bin" if system.requirement else Path(sys.executable).parent


def launch(name, workload, n, runs, **popen):
    tools = tools_of(name)
    command = [tools / "python3", HERE / "measure.py", name, workload, str(n), str(runs)]
    return run_in_scratch(isolated(command) if SYSTEMS[name].isolated else command, tools, **popen)


def run_in_scratch(command, tools, **popen):
    # /tmp is often in memory, where fsync costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/var/tmp") as scratch:
        env = dict.fromkeys(["HOME", "TMPDIR"], scratch) | {
            "PATH": f"{tools}:/usr/sbin:/usr/bin:/sbin:/bin",
            "LANG": "C.UTF-8",
            "JM_BUILD": str(BUILD),
            "JM_HOME": f"{scratch}/jm",
            "PYTHONUNBUFFERED": "1",
        }
        done = subprocess.run(command, cwd=scratch, env=env, stdin=subprocess.DEVNULL, **popen)
        if done.returncode != 0:
            for log in [*Path(scratch).glob("*.log"), *Path(scratch).glob("*/logs/*.err")]:
                if text := log.read_text(errors="replace"):
                    print(f"{log.name}: {text[-2000:]}", file=sys.stderr)
        return done

"""One package on a lab of several distributions under real systemd, through two upgrades.
`make test-distributions` runs it. The systems are kept in ~/.cache/jobmanager."""

import json
import os
import shutil
from pathlib import Path

import psutil
import pytest
from harness import BUILD, ROOT, needs_root, until

pytestmark = [needs_root, pytest.mark.timeout(0)]

RELEASES = os.environ.get("JM_RELEASES", "bookworm").split()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "jobmanager"
RELEASED, RELEASED_ON = "68763d1", "bookworm"
BOOT, LIMIT = ROOT / "tests/systemd/boot", 1800
TASK = "date +%s >>/srv/starts; sleep 180; echo $JM_WORKER"


def released_package(lab):
    """Built by its own `make deb`, which installs what that needs."""
    kept = CACHE / f"{RELEASED}.deb"
    if not kept.exists():
        source = lab.folder("released")
        script = f"git -C {ROOT} archive {RELEASED} | tar -x && make deb"
        lab.run(
            "env",
            "-u",
            "MAKEFLAGS",
            "sh",
            "-c",
            script,
            cwd=source,
            env=dict(os.environ),
            limit=LIMIT,
        )
        shutil.copy(next(source.glob("build/*.deb")), kept)
    return kept


def later_package(lab, package):
    tree = lab.root / "later"
    lab.run("dpkg-deb", "--raw-extract", package, tree)
    lab.run("sed", "-i", "/^Version/s/$/+1/", tree / "DEBIAN/control")
    lab.run("dpkg-deb", "-Znone", "--build", tree, lab.root / "later.deb")
    return lab.root / "later.deb"


class System:
    """It has what the packages in `files` depend on, and no route out."""

    def __init__(self, lab, host, release, files):
        self.lab, self.name, self.address = lab, release, host.address
        folder = lab.folder(release)
        for name, path in files.items():
            (folder / name).symlink_to(path)
        env = dict(os.environ, BOOT_RELEASE=release)
        (folder / "run").symlink_to("/bin/true")
        lab.run(BOOT, folder, env=env, limit=LIMIT)  # here, where the mirrors answer
        (folder / "run").unlink()
        (folder / "run").write_text("#!/bin/sh\necho up; until [ -e stop ]; do sleep 1; done\n")
        (folder / "run").chmod(0o755)
        env |= {"BOOT_KEEPS_NETWORK": 1, "BOOT_TIME_LIMIT": LIMIT}
        self.boot = lab.spawn(BOOT, folder, env=env, prefix=host.prefix)
        until(lambda: "up" in self.boot.out.split(), release, LIMIT)
        children = psutil.Process(self.boot.pid).children(recursive=True)
        self.pid = next(child.pid for child in children if child.name() == "systemd")
        self(f"hostname {release}; touch /srv/starts; chmod a+w /srv/starts")

    def __call__(self, script):
        enter = "nsenter", "--all", "--target", self.pid, "env", "-i", "HOME=/root"
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        return self.lab.run(*enter, path, "sh", "-ec", f"cd /test; {script}", limit=400).out

    def install(self, name):
        self(f"dpkg --install {name}.deb")

    def starts(self):
        return len(self("cat /srv/starts").split())

    def worker_pid(self):
        return self("systemctl show --value --property MainPID workerd")


def archive_works(system):
    system("""mkdir /opt/jm; tar -C /opt/jm --strip-components=1 -xf archive
        [ "$(/opt/jm/bin/jm run -- echo moved)" = moved ]; /opt/jm/bin/jm local stop
        tar -C /usr/local --strip-components=1 -xvf archive >files
        jm setup manager; jm setup worker "$(jm invite pcs --worker)"
        [ "$(jm run --scratch -- echo installed)" = installed ]
        systemctl disable --now workerd jobmanagerd
        rm -rf /var/lib/jobmanager /root/.config /usr/local/bin/* /usr/local/lib/*""")


def test_a_lab_of_all_distributions_goes_through_its_upgrades(lab, network):
    [package], [archive] = BUILD.glob("dist/*.deb"), BUILD.glob("dist/*.tar.gz")
    files = {"this.deb": package, "later.deb": later_package(lab, package), "archive": archive}
    old = {"released.deb": released_package(lab)}
    head = System(lab, network.host(), RELEASED_ON, files | old)
    others = [System(lab, network.host(), name, files) for name in RELEASES if name != RELEASED_ON]
    systems = head, *others
    for system in systems:
        archive_works(system)

    head.install("released")
    head("jm setup manager")
    token = head(f"jm invite pcs --worker --uses 4 --address {head.address}").strip()
    head(f"jm setup worker {token}")
    first = head(f"jm submit --scratch --retries 0 -- sh -c '{TASK}'").strip()
    until(head.starts)
    for system in systems:
        system.install("this")
    until(lambda: head.starts() == 2, "the task to start again")
    for system in others:
        system(f"! command -v python3; jm setup worker {token}")
    jobs = {head.name: first} | {
        system.name: head(f"jm submit --scratch --on {system.name} -- sh -c '{TASK}'").strip()
        for system in others
    }
    until(lambda: all(system.starts() for system in systems))

    before = [(system.starts(), system.worker_pid()) for system in systems]
    for system in systems:
        system.install("later")
    assert {job["state"] for job in json.loads(head("jm jobs --json"))} == {"running"}
    for system, (starts, pid) in zip(systems, before, strict=True):
        job = jobs[system.name]
        assert head(f"jm wait {job}; jm output {job}") == f"{system.name}\n"
        assert system.starts() == starts
        until(lambda system=system, pid=pid: system.worker_pid() not in (pid, "0\n"))
    head("jm run --scratch --together $(jm workers | tail -n +2 | wc -l) --per-machine 1 -- true")
    print(head("jm workers"))
    for system in systems:
        system("touch stop")
        system.boot.finish(limit=LIMIT)

"""Workers under the limits of the systemd unit, without root, or with other folders in place."""

import os
import re
import shutil

import pytest
from harness import BIN, ROOT, Worker, require, sanitizer

UID = 4321


def unit_limits(*without):
    """A prefix that leaves root what the worker's unit leaves it."""
    unit = (ROOT / "systemd/workerd.service.in").read_text()
    names = " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.MULTILINE)).split()
    kept = [f"+{name.removeprefix('CAP_').lower()}" for name in names if name not in without]
    return "setpriv", "--no-new-privs", f"--bounding-set=-all,{','.join(kept)}"


def in_place_of(**folders):
    """A prefix under which, for home=PATH, /home is that folder. Mounts made there would spread."""
    mounts = "".join(f"mount --bind {path} /{name} && " for name, path in folders.items())
    script = f'{mounts}mount --make-rshared / && exec "$@"'
    prefix = "unshare", "--mount", "sh", "-c", script, "-"
    require(*prefix, "true")
    return prefix


def shared_worker(lab, *flags, prefix=(), without=(), name="w1", **options):
    token = lab.invite(f"pcs-{name}", "--worker")
    prefix = *prefix, *unit_limits(*without)
    return lab.worker(name, *flags, token=token, prefix=prefix, **options)


def rootless_worker(lab, *flags, slots=2, prefix=()):
    if sanitizer() == "tsan":
        pytest.skip(
            "TSan starts a thread in each process, which then cannot enter a user namespace"
        )
    home = lab.folder("rootless")
    profile = shutil.copy(lab.env["JM_PROFILE"], home)
    for path in home, profile:
        os.chown(path, UID, UID)
    flags = "--slots", slots, "--profile", profile, *flags
    become = "setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"
    require(*become, "unshare", "--user", "true")
    worker = Worker(lab, home / "state", "w1", flags, prefix=(*prefix, *become))
    worker.argv[0] = shutil.copy(BIN / "workerd", home)
    return worker.start()

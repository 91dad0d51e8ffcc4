import ctypes
import signal
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).with_name("support")))  # pytest 6 has no setting for it

from harness import Lab
from network import Network

PR_SET_CHILD_SUBREAPER = 36
LOG_TAIL = 3000

# A shell starts background jobs with SIGINT ignored, and nohup with SIGHUP. Children inherit that.
# Python's own call needs the main thread, which pytest-xdist does not always use.
for number in signal.SIGINT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        ctypes.CDLL(None).signal(number, None)


@pytest.fixture
def lab():
    """Nothing is running yet. JM_KEEP=1 keeps its folder, with every log."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    lab = Lab()
    yield lab
    lab.close()


@pytest.fixture
def manager(lab):
    return lab.manager()


@pytest.fixture
def worker(lab, manager):
    """A manager too. The worker is called w1 and has two slots."""
    return lab.worker()


@pytest.fixture
def network(lab):
    return Network(lab)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    lab = getattr(item, "funcargs", {}).get("lab")
    if report.failed and report.when != "teardown" and lab:
        for path in lab.daemon_logs()[-6:]:
            tail = path.read_bytes()[-LOG_TAIL:].decode(errors="replace")
            report.sections.append((str(path), tail))

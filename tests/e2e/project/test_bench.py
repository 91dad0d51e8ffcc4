"""The benchmark's drivers for this project still run. No figure is judged here."""

import re
import runpy

import pytest
from harness import BUILD, ROOT, needs_root, sanitized

pytestmark = pytest.mark.slow
WORKLOADS = runpy.run_path(str(ROOT / "tests/bench/workloads.py"))["WORKLOADS"]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_run_ends_with_its_figure(lab, workload):
    if sanitized():
        pytest.skip("the benchmark builds with its own flags")
    done = lab.run(ROOT / "tests/bench/run", workload, 2, "--runs", 1, env={"JM_BUILD": BUILD})
    assert re.fullmatch(rf"jm {workload} -?[\d.]+ \S+", done.out.splitlines()[-1])


@needs_root
@pytest.mark.parametrize("workload", ["broadcast", "pipeline", "shuffle", "exchange", "slow_port"])
def test_the_model_lab_gives_link_times(lab, network, workload):
    if sanitized():
        pytest.skip("the benchmark builds with its own flags")
    systems = ("--systems", "jm", "jm-executor" if workload == "exchange" else "jm-commands")
    flags = ("--workloads", workload, *systems, "--workers", 2, "--mib", 0.5, "--mbit", 20)
    done = lab.run(ROOT / "tests/bench/lab", *flags, env={"JM_BUILD": BUILD}, limit=170)
    assert re.findall(r"^  (\S+) +[\d.]+ +[\d.]+ +[\d.]+$", done.out, re.M) == list(systems[1:])

"""The benchmark's drivers for this project still run. No figure is judged here."""

import re
import runpy

import pytest
from harness import BUILD, ROOT, sanitized

pytestmark = pytest.mark.slow
WORKLOADS = runpy.run_path(str(ROOT / "tests/bench/workloads.py"))["WORKLOADS"]


@pytest.mark.parametrize("workload", WORKLOADS)
def test_run_ends_with_its_figure(lab, workload):
    if sanitized():
        pytest.skip("the benchmark builds with its own flags")
    done = lab.run(ROOT / "tests/bench/run", workload, 2, "--runs", 1, env={"JM_BUILD": BUILD})
    assert re.fullmatch(rf"jm {workload} -?[\d.]+ \S+", done.out.splitlines()[-1])

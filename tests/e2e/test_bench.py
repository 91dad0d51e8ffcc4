"""The benchmark's drivers for this project still run. No figure is judged here."""

import re

import pytest
from harness import BUILD, ROOT, sanitized

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "workload",
    "commands latency tail queue array functions map submit tree layers roundtrip attach files "
    "busy".split(),
)
def test_run_ends_with_its_figure(lab, workload):
    if sanitized():
        pytest.skip("the benchmark builds with its own flags")
    done = lab.run(ROOT / "tests/bench/run", workload, 5, "--runs", 1, env={"JM_BUILD": BUILD})
    assert re.fullmatch(rf"jm {workload} [\d.]+ \S+", done.out.splitlines()[-1])

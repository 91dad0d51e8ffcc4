"""parfor in real Octave. Most checks are Octave code, in parfor_checks.m."""

import os

from octave import needs_octave, script

pytestmark = needs_octave


def test_generated_loops_give_what_for_gives(lab, manager):
    lab.worker(slots=2)
    seed = int(os.environ.get("JM_PARFOR_SEED", "1"))
    script(lab, f"parpool(2); parfor_generated({seed}, 60);")

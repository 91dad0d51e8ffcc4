"""parfor in real Octave. Most checks are Octave code, in parfor_checks.m."""

import os
import signal

from harness import until
from octave import checks, needs_octave, script, spawn_script

pytestmark = needs_octave


def test_generated_loops_give_what_for_gives(lab, manager):
    lab.worker(slots=2)
    seed = int(os.environ.get("JM_PARFOR_SEED", "1"))
    script(lab, f"parpool(2); parfor_generated({seed}, 50);")


def test_on_a_worker_with_scratch_folders(lab, manager):
    lab.worker(slots=2)
    checks(lab, "parfor_checks")


def test_jm_octave_opens_a_pool_for_an_unchanged_script(lab):
    lab.jm("local", "start", "--slots", 2)
    (lab.work / "pids.m").write_text(
        "function p = pids()\n parfor i = 1:2\n  p(i) = getpid();\n end\nend\n"
    )
    (lab.work / "main.m").write_text(
        """1;
function y = quoted(x)
  y = {};
  y{1} = ['it''s' x];
  if x == 'b', error('no b'); end
end
assert(all(feval(['pi' 'ds']) ~= getpid()));
clear -f pids
assert(all(pids() ~= getpid()));
parfor (i = 1:1) texts(i) = quoted('a'); end
disp([texts{1} argv(){1}]);
parfor i = 1:2
  quoted('b');
end
"""
    )
    done = lab.jm("octave", "main.m", "--", "-x", status=1)
    assert done.out == "it'sa-x\n"
    assert "no b" in done.err
    assert "quoted at line 5" in done.err
    assert "main at line 13" in done.err
    assert "cannot read 'none.m'" in lab.jm("octave", "none.m", status=2).err


def test_without_a_pool_a_loop_is_serial(lab):
    script(lab, "parfor (i = 1:2) p(i) = getpid(); end; assert(all(p == getpid()));")


BLOCKED = """
    parpool(2);
    parfor i = 1:6
      fclose(fopen(sprintf('{work}/started%d', i), 'w'));
      while ~isfile('{work}/go'), pause(0.01); end
      squares(i) = i^2;
    end
    assert(squares, (1:6).^2);
    """


def test_a_lost_workers_chunks_run_again(lab, manager):
    lost = lab.worker("lost", slots=2)
    client = spawn_script(lab, BLOCKED.format(work=lab.work))
    until((lab.work / "started1").exists)
    lost.stop()
    lab.worker("other", slots=1)
    (lab.work / "go").touch()
    client.finish(0)


def test_ctrl_c_stops_the_chunks(lab, worker):
    cleanup = "unwind_protect_cleanup\nparfor i = 1:2, disp(i); end\nend"
    client = spawn_script(lab, f"unwind_protect{BLOCKED.format(work=lab.work)}{cleanup}")
    until((lab.work / "started1").exists)
    client.signal(signal.SIGINT)
    assert client.finish(None).out.split() == ["1", "2"]

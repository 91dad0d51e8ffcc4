"""spmd blocks and distributed arrays. Most checks are Octave code, in this folder."""

import signal

import pytest
from harness import BUILD, until
from octave import checks, needs_octave, spawn_script

pytestmark = needs_octave


@pytest.mark.parametrize("name", ["spmd", "distributed"])
def test_on_three_slots(lab, manager, name):
    lab.worker(slots=3)
    checks(lab, f"{name}_checks")


def test_output_comes_at_once_and_ctrl_c_keeps_the_labs(lab):
    lab.jm("local", "start", "--slots", 1)
    client = spawn_script(
        lab,
        """
        parpool(2);
        spmd
          kept = labindex;
        end
        unwind_protect
          spmd
            kept = 0;
            printf('lab %d is busy\\n', labindex);
            while labindex == 1, end
            labReceive();
          end
        unwind_protect_cleanup
          spmd
            total = gplus(kept);
          end
          printf('total %d\\n', total{2});
        end_unwind_protect
        """,
    )
    until(lambda: client.out.count("is busy") == 2)
    client.signal(signal.SIGINT)
    assert client.finish(None).out.endswith("total 3\n")
    assert lab.json("jobs") == []


def test_files_come_home_and_a_lost_worker_is_an_error(lab, manager):
    lab.worker("stays", slots=2)
    leaves = lab.worker("leaves", slots=1)
    client = spawn_script(
        lab,
        """
        parpool(3);
        try
          spmd
            labBarrier();
            disp('running');
            pause(600);
          end
        catch failure
          disp(failure.identifier);
        end
        delete(gcp());
        parpool(2);
        spmd
          dlmwrite(sprintf('out%d', labindex), labindex);
        end
        """,
    )
    until(lambda: "running" in client.out)
    leaves.stop()
    assert "jobmanager:labLost" in client.finish().out
    assert [(lab.work / f"out{n}").read_text() for n in (1, 2)] == ["1\n", "2\n"]


def test_labs_talk_while_the_manager_cannot_sync_and_its_crash_does_not_show(lab):
    disk, begin = lab.latch(), lab.latch()
    disk.open()
    manager = lab.manager(env={"LD_PRELOAD": BUILD / "tests/stall.so", "STALL": disk.path})
    lab.worker(slots=2)
    client = spawn_script(
        lab,
        f"""
        parpool(2);
        spmd
          labBarrier();
          system('echo >> {lab.work}/ready; {begin.wait}');
          totals = [];
          for k = 1:600
            totals(k) = gplus(k * labindex);
            if k == 20, system('echo >> {lab.work}/talked'); end
          end
          assert(~labProbe());
        end
        assert(totals{{1}}, 3 * (1:600));
        assert(totals{{2}}, 3 * (1:600));
        """,
    )
    lab.until_lines("ready", 2)
    lab.json("jobs")  # answered once all before it is on disk
    disk.shut()
    begin.open()
    lab.until_lines("talked", 2)
    manager.kill()
    disk.open()
    manager.start()
    client.finish()

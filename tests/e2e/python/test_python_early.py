"""An Executor's calls do not wait for the manager's disk, and a crash does not show it."""

import pytest
from harness import BUILD, lines, until
from python import needs_python, spawn_script

pytestmark = needs_python

STEPS = 6


class Stalled:
    """A program that has had the values of a chain of calls while the manager could not sync."""

    def __init__(self, lab):
        self.disk, self.resume = lab.latch(), lab.latch()
        begin = lab.latch()
        self.disk.open()
        self.manager = lab.manager(
            env={"LD_PRELOAD": BUILD / "tests/stall.so", "STALL": self.disk.path}
        )
        self.worker = lab.worker()
        self.run = spawn_script(
            lab,
            f"""
            def step(number, before):
                print(number, file=open("ran", "a"), flush=True)
                return before + os.urandom(4).hex()
            with jm.Executor(in_place=True) as pool:
                chain = [pool.submit(step, 0, "")]
                chain[0].result()
                open("warm", "w").close()
                os.system("{begin.wait}")
                for number in range(1, {STEPS}):
                    chain.append(pool.submit(step, number, chain[-1]))
                shown = [future.result() for future in chain]
                open("shown", "w").close()
                os.system("{self.resume.wait}")
                assert pool.submit(lambda *values: list(values), *chain).result() == shown
            """,
        )
        until((lab.work / "warm").exists)
        until(lambda: lab.json("status", "last")["tasks"]["succeeded"] == 1)
        self.disk.shut()
        begin.open()
        until((lab.work / "shown").exists)

    def go_on(self):
        self.disk.open()
        self.manager.start()
        self.resume.open()


@pytest.fixture
def stalled(lab):
    return Stalled(lab)


def test_no_call_starts_twice_and_dependants_get_the_values_that_were_shown(lab, stalled):
    stalled.manager.kill()
    stalled.go_on()
    stalled.run.finish()
    assert lines(lab.work / "ran") == [str(number) for number in range(STEPS)]


def test_a_shown_value_that_is_lost_with_its_worker_too_is_an_error_and_no_wrong_answer(stalled):
    stalled.manager.kill()
    stalled.worker.kill()
    stalled.go_on()
    stalled.worker.start()
    assert "has now come out differently" in stalled.run.finish(1).err

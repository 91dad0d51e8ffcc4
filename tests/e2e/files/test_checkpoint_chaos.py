"""An unchanged training script is evicted, and its workers and manager are killed."""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import ROOT, lines, until

PACE = 0.1
INTERVAL = 1


class Training:
    def __init__(self, lab, *words):
        self.lab, self.manager = lab, lab.manager()
        self.workers = {name: lab.worker(name, slots=1) for name in ("w1", "w2", "w3")}
        self.journal, self.goal = lab.root / "journal", lab.root / "goal"
        self.set_goal(10**9)
        shutil.copy(ROOT / "tests/e2e/programs/train.py", lab.work)
        flags = ("--checkpoint", "ckpt", "--checkpoint-every", f"{INTERVAL}s", "--grace", "1m")
        command = (sys.executable, "train.py", self.journal, self.goal, PACE, *words)
        self.job = int(lab.jm("submit", *flags, "--environment", "none", "--", *command).out)
        self.seconds_lost = []

    def set_goal(self, epochs):
        draft = self.goal.with_suffix(".draft")
        draft.write_text(str(epochs))
        draft.rename(self.goal)

    def events(self, kind):
        """Each is (epoch, worker, time)."""
        rows = (line.split() for line in lines(self.journal))
        return [(int(row[1]), row[2], float(row[3])) for row in rows if row[0] == kind]

    def saved_epoch(self):
        folder = Path(tempfile.mkdtemp(dir=self.lab.root))
        self.lab.jm("fetch", self.job, "--into", folder)
        return int((lines(folder / "ckpt/state") or [0])[0])

    def await_progress(self):
        """Until the latest attempt has saved an epoch of its own. Gives that epoch."""
        began = until(lambda: self.events("start"))[-1][0]
        return until(lambda: (saved := self.saved_epoch()) > began and saved)

    def interrupt(self, action):
        """Gives the old attempt's last finished epoch, and the one that the new starts at."""
        starts = self.events("start")
        action(self.workers[starts[-1][1]])
        epoch, _, when = until(lambda: self.events("start")[len(starts) :])[0]
        rows = [line.split() for line in lines(self.journal)]
        assert len({row[4] for row in rows if row[1] == str(epoch)}) == 1, "a torn set"
        finished = [done for done in self.events("done") if starts[-1][2] < done[2] < when]
        return (finished or starts)[-1][0], epoch

    def evict(self):
        def stop(worker):
            worker.stop()
            worker.start()

        finished, resumed = self.interrupt(stop)
        assert resumed >= finished

    def kill_worker(self):
        def kill(worker):
            worker.kill()
            worker.start()

        saved = self.saved_epoch()
        finished, resumed = self.interrupt(kill)
        assert resumed >= saved
        times = {epoch: when for epoch, _, when in self.events("done") if when < self.started()}
        self.seconds_lost.append(times[finished] - times.get(resumed, times[finished]))

    def started(self):
        return self.events("start")[-1][2]

    def kill_manager(self):
        self.manager.kill()
        self.manager.start()

    def finish(self):
        lab = self.lab
        self.set_goal(0)
        lab.wait(self.job)
        epochs, weights = lab.output(self.job).split()[-2:]
        self.set_goal(epochs)
        alone = lab.folder("alone")
        script = (sys.executable, lab.work / "train.py", alone / "journal", self.goal, 0)
        assert lab.run(*script, cwd=alone).out.split() == [epochs, weights]
        lab.jm("fetch", self.job)
        assert (lab.work / "ckpt/weights").read_bytes() == (alone / "ckpt/weights").read_bytes()
        until(lambda: not list(self.manager.state.glob("files/*/1.*.??*")), "the saves to go")
        return epochs


def test_a_script_ends_with_the_same_weights_after_each_kind_of_interruption(lab):
    training = Training(lab)
    for action in (training.evict, training.kill_worker, training.kill_manager, training.evict):
        training.await_progress()
        action()
    training.finish()


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_script_ends_with_the_same_weights_after_twenty_of_each(lab):
    training, chance = Training(lab, "apart"), random.Random(1)
    actions = [training.evict, training.kill_worker, training.kill_manager] * 20
    chance.shuffle(actions)
    for action in actions:
        training.await_progress()
        time.sleep(chance.uniform(0, 2 * INTERVAL))  # so that it comes at any point of a round
        action()
    epochs = training.finish()
    print(f"{epochs} epochs; the worst kill lost {max(training.seconds_lost):.2f} s")

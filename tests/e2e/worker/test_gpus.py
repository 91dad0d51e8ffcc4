"""GPUs, against the stand-in for NVIDIA's library in programs/nvml.c."""

import os
import shutil

import octave
import pytest
import python
from harness import BIN, BUILD, alive, lines, needs_root, until
from hosts import shared_worker
from runners import call, submit, values
from trees import write
from wire import Peer

CARDS = [f"GPU-{letter * 8}" for letter in "abcd"]
SHOW = "echo $CUDA_VISIBLE_DEVICES >>given"


class Driver:
    def __init__(self, lab, count):
        self.folder = lab.folder("driver")
        self.write("cards", [f"{card} 16384 Stand-in 16" for card in CARDS[:count]])
        self.env = {"LD_LIBRARY_PATH": BUILD / "tests" / "nvml", "NVML_STAND_IN": self.folder}

    def write(self, name, rows):
        (self.folder / "draft").write_text("".join(f"{row}\n" for row in rows))
        (self.folder / "draft").rename(self.folder / name)


def gpu_worker(lab, cards, *flags, slots=4, env=None):
    driver = Driver(lab, cards)
    driver.worker = lab.worker("w1", *flags, slots=slots, env=driver.env | (env or {}))
    return driver


def visible(lab, *flags):
    return lab.jm("run", *flags, "--", "sh", "-c", "echo ${CUDA_VISIBLE_DEVICES-unset}").out.strip()


def test_a_task_sees_the_cards_that_it_was_given_and_no_others(lab, manager):
    gpu_worker(lab, 2)
    assert visible(lab, "--gpus", "2") == ",".join(CARDS[:2])
    assert visible(lab, "--gpus", "1", "--env", "CUDA_VISIBLE_DEVICES=0,1") in CARDS
    assert visible(lab) == ""


def test_a_cards_first_speed_comes_from_its_cores_and_clock(lab, manager):
    gpu_worker(lab, 2)
    assert lab.workers()["w1"]["gpu_speed"] == pytest.approx(16384 * 1500 / 1e7, abs=0.01)


NEEDS = {"cpus": 2, "memory": 1 << 30, "gpus": 0.5, "gpu_memory": 2 << 30, "resources": {"seat": 1}}


def needs_of_last(lab):
    options = lab.status("last")["options"]
    return {name: options[name] for name in NEEDS}


@python.needs_python
def test_python_asks_for_the_same(lab, manager):
    gpu_worker(lab, 1, "--resource", "seat=1")
    text = """
        pool = jm.Executor(cpus=2, memory="1G", gpus=0.5, gpu_memory="2G", resource={"seat": 1},
                           on="w1")
        print(pool.submit(lambda: os.environ["CUDA_VISIBLE_DEVICES"]).result())
        os._exit(sys.stdout.flush() or 0)
    """
    assert python.script(lab, text).out.split() == CARDS[:1]
    assert needs_of_last(lab) == NEEDS


@octave.needs_octave
def test_octave_asks_for_the_same(lab, manager):
    gpu_worker(lab, 1, "--resource", "seat=1")
    text = """
        job = createJob('CPUs', 2, 'Memory', '1G', 'GPUs', 0.5, 'GPUMemory', '2G', ...
                        'Resource', 'seat=1', 'On', 'w1');
        createTask(job, @getenv, 1, {'CUDA_VISIBLE_DEVICES'});
        submit(job); wait(job);
        disp(fetchOutputs(job){1})
    """
    assert octave.script(lab, text).out.split() == CARDS[:1]
    assert needs_of_last(lab) == NEEDS


def test_a_worker_without_a_driver_leaves_the_variable_alone(lab, manager):
    lab.worker()
    assert visible(lab) == "unset"
    told = lab.worker("w2", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "'0' in CUDA_VISIBLE_DEVICES is no GPU" in told.log


def test_cards_are_offered_once_a_late_driver_answers(lab, manager):
    driver = Driver(lab, 0)
    (driver.folder / "cards").unlink()
    worker, latch = lab.worker(env=driver.env), lab.latch()
    assert "Driver Not Loaded" in worker.log
    running = lab.submit(f"echo ${{CUDA_VISIBLE_DEVICES-unset}}. >>started; {latch.wait}")
    lab.until_lines("started", 1)
    driver.write("cards", [f"{CARDS[0]} 16384 Stand-in"])
    assert visible(lab, "--gpus", 1) == CARDS[0]
    latch.open()
    lab.wait(running)
    assert lines(lab.work / "started") == ["."]


MIG = [f"{CARDS[0]} 40960 Split", "MIG-11 10240 A", "MIG-22 20480 B", f"{CARDS[1]} 8192 Whole"]


@pytest.mark.parametrize(
    ("env", "offered"),
    [(None, ["MIG-11", "MIG-22", CARDS[1]]), ("MIG-22", ["MIG-22"]), ("0", ["MIG-11", "MIG-22"])],
)
def test_mig_instances_are_offered_one_to_a_task(lab, manager, env, offered):
    driver = Driver(lab, 0)
    driver.write("cards", MIG)
    lab.worker(env=driver.env | ({"CUDA_VISIBLE_DEVICES": env} if env else {}))
    assert [gpu["id"] for gpu in lab.workers()["w1"]["gpus"]] == offered
    assert visible(lab, "--gpu-memory", "15G") == "MIG-22"
    assert "no connected worker" in lab.jm("submit", "--gpus", 2, "--", "true").err


def test_windows_and_an_idle_mps_server_do_not_take_a_card(lab, manager):
    server = lab.spawn(shutil.copy("/bin/sleep", lab.root / "nvidia-cuda-mps-server"), 600)
    driver, me = Driver(lab, 4), os.getpid()
    for card, mib in (0, 80), (1, 4000):
        driver.write(f"users-{card}", [f"{me} {mib}"])
        driver.write(f"drawing-{card}", [f"{me} {mib}"])
    driver.write("users-2", [f"{server.pid} 30"])
    driver.write("users-3", [f"{server.pid} 30"])
    driver.write("mps-3", [f"{me} 500"])
    lab.worker(env=driver.env)
    until(lambda: cards_taken(lab) == 0b1010)
    server.process.kill()
    server.finish(None)


@needs_root
def test_amd_cards_on_a_shared_worker(lab, manager):
    """A processor, its built-in graphics, and two cards, of which this process uses the first."""
    driver, devices = lab.folder("class/kfd/kfd"), lab.folder("dev")
    for node, (simds, unique, gib) in enumerate(
        [(0, 0, 64), (4, 0, 2), (96, 26, 16), (96, 27, 16)]
    ):
        files = {
            "gpu_id": f"{simds and 100 + node}\n",
            "properties": f"cpu_cores_count 0\nsimd_count {simds}\nunique_id {unique}\n",
            "mem_banks/0/properties": f"heap_type 1\nsize_in_bytes {gib << 30}\n",
        }
        write(driver / f"topology/nodes/{node}", files)
    write(driver / f"proc/{os.getpid()}", {"vram_102": "4096\n", "vram_103": "0\n"})
    script = f"""mount --bind {lab.root}/class /sys/class
        mount -t tmpfs none /opt; mkdir /opt/rocm; mount -t tmpfs none {devices}
        cp -a /dev/null /dev/zero /dev/urandom {devices}; mkdir {devices}/shm
        install -m 660 -g 4242 /dev/null {devices}/kfd; mount --bind {devices} /dev; exec "$@" """
    shared_worker(lab, prefix=("unshare", "--mount", "sh", "-ec", script, "-"))
    assert len(lab.workers()["w1"]["gpus"]) == 2
    show = "echo $ROCR_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES; ! test -w /dev/kfd || echo open"

    def shown(*flags):
        return lab.jm("run", "--scratch", *flags, "--", "sh", "-c", show).out.split()

    assert shown("--gpus", 1) == ["GPU-000000000000001b/0", "open"]
    assert shown() == ["/"]


@pytest.mark.parametrize(
    ("flags", "env", "offered"),
    [
        (["--resource", "gpus=[3, GPU-bb]"], {}, [CARDS[3], CARDS[1]]),
        (["--resource", "gpus=1"], {}, CARDS[:1]),
        ([], {"CUDA_VISIBLE_DEVICES": "2,0,-1,1"}, [CARDS[2], CARDS[0]]),
    ],
)
def test_a_worker_offers_only_the_cards_that_it_is_told_to(lab, manager, flags, env, offered):
    gpu_worker(lab, 4, *flags, env=env)
    assert visible(lab, "--gpus", len(offered)) == ",".join(offered)
    assert lab.jm("submit", "--gpus", len(offered) + 1, "--", "true").err != ""


def test_cards_can_be_declared_where_there_is_no_driver(lab, manager):
    lab.worker("w1", "--resource", "gpus=[4,7]")
    assert visible(lab, "--gpus", "2") == "4,7"


def test_naming_a_card_that_is_not_there_is_an_error(lab, manager):
    flags = ("--state", lab.root / "state", "--profile", manager.profile, "--resource", "gpus=[2]")
    assert "no GPU '2'" in lab.run(BIN / "workerd", *flags, env=Driver(lab, 2).env, status=2).err


@pytest.mark.parametrize(
    ("flags", "per_card"),
    [(["--gpus", "1"], 1), (["--gpus", "0.5"], 2), (["--gpu-memory", "5G"], 3)],
)
def test_tasks_that_are_slow_to_allocate_do_not_overbook(lab, manager, flags, per_card):
    """The stand-in shows the cards as empty throughout."""
    gpu_worker(lab, 2, slots=8)
    latch = lab.latch()
    job = lab.submit(f"{SHOW}; {latch.wait}", *flags, tasks=8)
    lab.until_lines("given", 2 * per_card)
    assert visible(lab) == ""  # CPU work runs while the cards are full
    assert sorted(lines(lab.work / "given")) == sorted(CARDS[:2] * per_card)
    latch.open()
    lab.wait(job)


def test_a_card_that_a_colleague_uses_is_avoided_until_it_is_free(lab, manager):
    driver = Driver(lab, 2)
    driver.write("users-0", [os.getpid()] * 40)
    lab.worker(env=driver.env)
    lab.wait(lab.submit(SHOW, "--gpus", "1", tasks=6))
    assert set(lines(lab.work / "given")) == {CARDS[1]}
    both = lab.submit(SHOW, "--gpus", "2")
    lab.jm("wait", both, "--timeout", "300ms", status=4)
    driver.write("users-0", [])
    lab.wait(both)


def test_its_own_tasks_are_not_taken_for_a_colleague(lab, manager):
    """Card 1 is lost after the task has shown on card 0, so the worker has looked at both."""
    driver = gpu_worker(lab, 2)
    latch = lab.latch()
    lab.submit(f"echo $$ $CUDA_VISIBLE_DEVICES >first; {latch.wait}", "--gpus", "0.5")
    pid, card = lab.until_lines("first", 1)[0].split()
    driver.write(f"users-{CARDS.index(card)}", [pid])
    driver.write(f"lost-{1 - CARDS.index(card)}", [])
    until(lambda: cards_taken(lab) == 1 << 1 - CARDS.index(card))
    assert visible(lab, "--gpus", "0.5") == card


def cards_taken(lab):
    (worker,) = (
        Peer(lab, lab.daemons[0].profile).ask(list_workers={"details": True}).cluster.workers
    )
    return worker.gpus_taken_outside


def test_a_task_of_four_cards_is_not_starved_by_small_ones(lab, manager):
    gpu_worker(lab, 4)
    latch = lab.latch()
    lab.submit(f"echo first >>order; {latch.wait}", "--gpus", "1")
    lab.until_lines("order", 1)
    lab.submit("echo large >>order", "--gpus", "4")
    small = lab.submit("echo small >>order; sleep 0.05", "--gpus", "1", tasks=12)
    assert visible(lab) == ""
    latch.open()
    lab.wait(small)
    assert lines(lab.work / "order")[:2] == ["first", "large"]


def test_a_destroyed_jobs_processes_leave_the_card_before_it_is_reused(lab, manager):
    gpu_worker(lab, 1)
    first = lab.submit("trap 'sleep 0.5; exit' TERM; echo $$ >pid; sleep 600 & wait", "--gpus", "1")
    (pid,) = lab.until_lines("pid", 1)
    second = lab.submit(f"test ! -e /proc/{pid}", "--gpus", "1")
    lab.jm("destroy", first)
    lab.wait(second)


def test_a_runner_keeps_its_card_only_while_its_job_has_it(lab, manager):
    gpu_worker(lab, 2)
    job = submit(lab, [f"shell {SHOW}", "pid"] * 20, "gpus=1")
    runners = set(values(lab, job)[1::2])
    assert set(lines(lab.work / "given")) <= set(CARDS[:2])
    assert len(runners) <= 4
    gone = " && ".join(f"test ! -e /proc/{pid}" for pid in runners)
    lab.wait(lab.submit(gone, "--gpus", "2"))
    pid = call(lab, "pid", "gpus=1")
    until(lambda: not alive(pid))

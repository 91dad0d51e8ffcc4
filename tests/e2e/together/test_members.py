"""What the members of a --together job know of each other, where they run, and what ends them."""

import signal

import pytest
from harness import needs_root, until
from members import machine, two_machines

NAMES = "RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK MASTER_ADDR GLOO_SOCKET_IFNAME"
SHOW = "echo " + " ".join(f"${name}" for name in NAMES.split()) + " $JM_ADDRESSES"


@needs_root
def test_members_learn_each_others_addresses_and_pytorchs_variables(lab, network):
    two_machines(lab, network, slots=2)
    shown = lab.jm("run", "--together", 3, "--scratch", "--shell", SHOW).out.splitlines()
    first, second = shown[0].split()[-2:]
    assert {first, second} == {host.address for host in network.hosts[1:]}
    rest = f"{first} eth0 {first} {first} {second}"
    assert shown == [f"0 3 0 2 0 {rest}", f"1 3 1 2 0 {rest}", f"2 3 0 1 1 {rest}"]


@needs_root
def test_a_member_beside_the_manager_is_reached_at_the_managers_address(lab, network):
    home = network.host()
    lab.client_prefix = home.prefix
    lab.manager(address="0.0.0.0:27350", prefix=home.prefix)
    lab.worker("home", slots=1, prefix=home.prefix)
    away = network.host()
    token = lab.invite("away", "--worker", "--address", f"{home.address}:27350")
    lab.worker("away", slots=1, prefix=away.prefix, token=token)
    shown = lab.jm("run", "--together", 2, "--scratch", "--shell", "echo $JM_ADDRESSES")
    one, other = shown.out.splitlines()
    assert one == other and set(one.split()) == {home.address, away.address}


def test_jobs_on_one_machine_get_ports_of_their_own_and_may_set_variables(lab, manager):
    lab.worker(slots=4)
    latch = lab.latch()
    script = f"echo $JM_JOB $JM_PORT $MASTER_PORT $MASTER_ADDR >>seen; {latch.wait}"
    lab.submit(script, "--together", 2)
    lab.submit(script, "--together", 2, "--env", "MASTER_PORT=1234")
    plain, own = sorted(line.split() for line in set(lab.until_lines("seen", 4)))
    assert plain[1] == plain[2] != own[1]
    assert own[2:] == ["1234", "127.0.0.1"]


@needs_root
def test_one_to_a_machine(lab, network):
    two_machines(lab, network, slots=3)
    spread = "--per-machine", 1, "--", "hostname"
    assert sorted(lab.jm("run", "--together", "1-", *spread).out.split()) == ["ash", "elm"]

    lab.worker("elm-2", prefix=("nsenter", "--net", "--uts", "--target", lab.daemons[-1].pid))
    job = int(lab.jm("submit", "--together", 3, *spread).out)
    assert "3 slots together, at most 1 to a machine" in lab.status(job)["warning"]
    machine(lab, network, "oak", slots=1)
    lab.wait(job)
    assert sorted(lab.output(job).split()) == ["ash", "elm", "oak"]


@pytest.mark.parametrize("fate", ["killed", "stopped", "well"])
def test_a_failure_stands_only_if_no_other_member_was_lost(lab, manager, fate):
    """The member on w1 fails as one does whose peer has gone, before the manager hears of that."""
    lab.worker("w1", slots=1)
    victim, failing, ending = lab.worker("w2", slots=1), lab.latch(), lab.latch()
    script = f"""trap 'echo >>signalled; {ending.wait}; exit 1' TERM
        [ $JM_ATTEMPT = 1 ] || exit 0; echo words of $JM_WORKER; echo >>started
        [ $JM_WORKER = w1 ] && {failing.wait} && exit 3
        {lab.latch().wait} & wait"""
    job = lab.submit(script, "--together", 2, "--grace", "1h")
    lab.until_lines("started", 2)
    if fate == "killed":
        victim.command.signal(signal.SIGSTOP)
    elif fate == "stopped":
        victim.command.signal(signal.SIGTERM)
        lab.until_lines("signalled", 1)
    failing.open()
    until(lambda: any("has ended" in lab.jm("why", job, n).out for n in (1, 2)), "the failure")
    ending.open()
    if fate == "well":
        assert lab.wait(job, status=1)["state"] == "failed"
        ends = {(task["worker"], task["state"], task["attempts"]) for task in lab.tasks(job)}
        assert ends == {("w1", "failed", 1), ("w2", "cancelled", 1)}
        assert sorted(lab.output(job).splitlines()) == ["words of w1", "words of w2"]
        return
    victim.kill() if fate == "killed" else victim.command.finish(0)
    victim.start()
    lab.wait(job)
    assert [task["attempts"] for task in lab.tasks(job)] == [2, 2]

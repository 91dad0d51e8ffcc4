"""The daemons' files and flags. tests/unit/test_settings.c has the finer points of the syntax."""

import re

import pytest
from harness import BIN, ROOT, Manager

both_daemons = pytest.mark.parametrize("program", ["jobmanagerd", "workerd"])


def check(lab, program, text, status=0):
    (lab.work / "test.conf").write_bytes(text)
    return lab.run(BIN / program, "--config", "test.conf", "--check-config", status=status)


@both_daemons
def test_the_example_is_valid_with_and_without_its_comment_marks(lab, program):
    example = (ROOT / "conf" / f"{program}.conf").read_bytes()
    check(lab, program, example)
    uncommented, count = re.subn(rb"(?m)^# ?(?=[a-z_]+ = .*;)", b"", example)
    assert count > 0
    check(lab, program, uncommented)


@both_daemons
def test_a_file_saved_on_windows_is_read(lab, program):
    assert "name = lab" in check(lab, program, b'\xef\xbb\xbfname = "lab";\r\n# end').out


@both_daemons
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'\n\nnmae = "lab";', "test.conf:3: unknown key 'nmae': did you mean 'name'?"),
        (b"\nname = [1, 2];", "test.conf:2: name:"),
        (b'name = "lab;\n', "test.conf:1: a quote"),
    ],
)
def test_a_fault_names_file_and_line(lab, program, text, message):
    assert message in check(lab, program, text, status=2).err


@pytest.mark.parametrize(
    ("program", "flag", "value"),
    [
        ("workerd", "--slots", "0"),
        ("workerd", "--slots", "4294967297"),
        ("workerd", "--config", "missing.conf"),
        ("jobmanagerd", "--listen", "127.0.0.1:99999"),
        ("jobmanagerd", "--worker-lease", "soon"),
    ],
)
def test_a_wrong_flag_is_named(lab, program, flag, value):
    run = lab.run(BIN / program, "--state", "state", flag, value, "--check-config", status=2)
    assert value in run.err
    assert not (lab.work / "state").exists()


@both_daemons
def test_help_lists_the_flags(lab, program):
    text = lab.run(BIN / program, "--help").out
    assert all(
        flag in text for flag in ("--config FILE", "--state DIR", "--name", "--check-config")
    )


def test_a_flag_beats_the_file(lab, manager):
    (lab.work / "worker.conf").write_text('slots = 7;\nname = "from-file";\n')
    lab.worker("from-flag", "--config", "worker.conf", slots=3)
    assert {name: worker["slots"] for name, worker in lab.workers().items()} == {"from-flag": 3}


def test_a_taken_port_is_named(lab, manager):
    second = Manager(lab, lab.root / "second", manager.address, []).start(wait=False)
    assert second.command.finish(None).status > 0
    assert manager.address in second.log


def test_the_state_is_private(lab, manager, worker):
    lab.jm("run", "--", "echo", "secret")
    assert manager.profile.stat().st_mode & 0o777 == 0o600
    assert manager.state.stat().st_mode & 0o007 == 0

"""Help, suggestions and wrong usage. None of it needs a manager, or may start one."""

import re
import shlex

import pytest
from harness import BIN, BUILD, ROOT


def commands(lab):
    return lab.jm("help", "--words").out.split()


def test_every_command_has_help_with_examples_that_use_its_real_flags(lab):
    overview = lab.jm("--help").out
    assert {"run", "submit", "status", "why", "invite"} <= set(commands(lab))
    for command in commands(lab):
        assert re.search(rf"^  {command} ", overview, re.M)
        options, examples = lab.jm(command, "--help").out.split("Examples:")
        own = re.findall(rf"jm {command}\b(.*?)(?: -- |&&|$)", examples, re.M)
        assert own, command
        for flag in re.findall(r"--[a-z-]+", " ".join(own)):
            assert f"\n  {flag}" in options, (command, flag)
        assert max(map(len, options.splitlines()[1:])) <= 80, command


def test_every_command_and_daemon_has_a_man_page(lab):
    for command in commands(lab):
        page = (BUILD / f"man/man1/jm-{command}.1").read_text()
        assert "EXAMPLES" in page
        assert "\n'" not in page, "troff would drop that line"
    assert "infolevel" in (BUILD / "man/man1/nodestatus.1").read_text()
    assert "retries" in (BUILD / "man/man1/jm-submit.1").read_text()
    for daemon, setting in (("jobmanagerd", "listen"), ("workerd", "slots")):
        assert setting in (BUILD / f"man/man8/{daemon}.8").read_text()
        assert setting in (BUILD / f"man/man5/{daemon}.conf.5").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stauts 1", "did you mean 'status'"),
        ("kill 1", "did you mean 'cancel'"),
        ("run --retrys 2 -- true", "did you mean '--retries'"),
        ("jobs --jso", "did you mean '--json'"),
        ("worker drian w1", "did you mean 'drain'"),
        ("tasks 1 --state faild", "did you mean 'failed'"),
        ("status", "jm status JOB"),
        ("status 1 2", "unexpected argument '2'"),
        ("jobs --json=no", "takes no value"),
        ("run --name -- true", "--name needs a value"),
        ("run --array 1-3 --array 4-6 -- true", "given twice"),
        ("wait 1 --timeout soon", "'soon' is not a time"),
        ("output 1 0", "count from 1"),
        ("tasks 1 --json --csv", "not both"),
        ("local start --slots 0", "--slots"),
        ("run --array 1-x -- echo {}", "1-x"),
        ("run --array 1-2 -- echo {} ::: a", "both make tasks"),
        ("run -- ::: a", "no command"),
        ("run -- echo {} :::", "no items"),
        ("run -- echo {} ::: a ::::", "no files"),
        ("run -- echo ::: a ::: b", "never appended"),
        ("run -- gzip :::: /etc/passwd", "never appended"),
        ("run -- echo {%} ::: a", "{%} has no meaning"),
        ("run --array 1-2 -- echo '{= s/a/b/ =}'", "has no meaning"),
        ("template save t --dry-run --decompose a --compute b --reduce c", "no --dry-run"),
        ("run -j4 -- echo {} ::: a", "--max-workers"),
        ("run --colsep , -- echo {1} ::: a", "--table"),
        ("dcr --dry-run --decompose true --compute 'echo {}' --reduce cat", "nothing is submitted"),
        ("run --each-line absent -- echo {}", "cannot read 'absent'"),
        ("run --each-line . -- echo {}", "Is a directory"),
        ("run --each-line - -- echo {}", "standard input is empty"),
        ("run -- 'echo hi'", "--shell"),
        ("run -- echo hi '>' file", "--shell"),
        ("run -- ls '|' wc", "--shell"),
        ("run -- A=1 env", "--env"),
    ],
)
def test_wrong_usage_is_explained_and_starts_nothing(lab, line, message):
    done = lab.jm(*shlex.split(line), status=2)
    assert message in done.err
    assert done.out == ""
    assert not list(lab.home.rglob("lock"))


def test_a_message_sends_no_controls_to_the_terminal(lab):
    assert "\\x1b[2J" in lab.jm("\x1b[2J", status=2).err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("jm wor", ["workers", "worker"]),
        ("jm run --retr", ["--retries"]),
        ("jm worker d", ["drain"]),
        ("jm status l", ["last"]),
        ("jm tasks 1 --state f", ["failed"]),
        ("jm jobs --profile l", ["local"]),
        ("jm run -- echo --retr", []),
        ("nodestatus -info", ["-infolevel"]),
    ],
)
def test_bash_completes(lab, typed, offered):
    words = typed.split()
    script = f"""source {ROOT}/client/cli/completion.bash
        COMP_WORDS=({typed}) COMP_CWORD={len(words) - 1}
        _{words[0]} {BIN / words[0]} {words[-1]} {words[-2]}
        echo "${{COMPREPLY[@]}}" """
    assert lab.run("bash", "-c", script).out.split() == offered

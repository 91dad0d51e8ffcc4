"""Decompose-compute-reduce from scripts, templates, C, Python and Octave."""

import re
import shutil
import signal
from collections import Counter

import octave
import pytest
import python
from harness import BUILD, ROOT, lines, manual_blocks, numbered, until

SUM = "awk '{ sum += $1 } END { print sum + 0 }'"
SQUARES = sum(number * number for number in range(1, 1001))


def dcr(decompose, compute, reduce, *flags):
    stages = ("--decompose", decompose, "--compute", compute, "--reduce", reduce)
    return ("dcr", "--in-place", *stages, *flags)


def books(lab):
    """Copies this project's manual, and counts its words."""
    shutil.copytree(ROOT / "docs", lab.work / "books", ignore=shutil.ignore_patterns("*[!d]"))
    return "".join(path.read_text() for path in (lab.work / "books").iterdir())


def counts_in(text):
    return {word: int(count) for word, count in map(str.split, text.splitlines())}


def test_the_manuals_word_count_on_one_slot(lab, manager):
    lab.worker(slots=1)
    serial = Counter(re.findall("[A-Za-z]+", books(lab)))
    counted = lab.run("sh", "-ec", manual_blocks("dcr.md", "Scripts", "sh")[0])
    assert counts_in(counted.out) == serial


def test_a_word_count_is_exact_while_the_manager_and_workers_are_killed(lab):
    manager = lab.manager("--worker-lease", "2s")
    workers = [lab.worker("w1"), lab.worker("w2")]
    text = books(lab)
    (lab.work / "all").write_text(text)
    pieces = [f"{first},{first + 19}" for first in range(1, text.count("\n") + 1, 20)]
    (lab.work / "pieces").write_text("\n".join(pieces))
    latchs = [lab.latch() for _ in range(3)]
    quarter = len(pieces) // 4
    # Decompose stops at a latch after each quarter, so every kill finds all three stages at work.
    decompose = "echo >> decomposing; " + "".join(
        f"sed -n {n * quarter + 1},{(n + 1) * quarter}p pieces; {latch.wait}; "
        for n, latch in enumerate(latchs)
    )
    running = lab.jm_spawn(
        *dcr(
            decompose + f"tail -n +{3 * quarter + 1} pieces",
            "echo >> computing; sleep 0.02; sed -n {}p all | tr -cs A-Za-z '\\n'",
            "echo >> reducing; awk 'NF { n[$1]++ } END { for (word in n) print word, n[word] }'",
        )
    )
    for turn, (latch, victims) in enumerate(
        zip(latchs, (workers, [manager], [manager, *workers]), strict=True)
    ):
        lab.until_lines("computing", turn * quarter + quarter // 2)
        lab.until_lines("reducing", min(turn + 1, 2))
        lab.until_lines("decomposing", min(turn + 1, 2))
        for daemon in victims:
            daemon.kill()
        latch.open()
        for daemon in victims:
            daemon.start()
    assert counts_in(running.finish().out) == Counter(re.findall("[A-Za-z]+", text))
    assert lab.status("dcr.compute")["tasks"]["total"] == len(pieces)
    assert len(lines(lab.work / "decomposing")) == len(lines(lab.work / "reducing")) == 3


def test_results_come_in_order_unless_commutative(lab, worker):
    for flags, wanted in (((), numbered(3)), (("--commutative",), "2\n3\n1\n")):
        latch = lab.latch()
        compute = f"test {{}} != 1 || {latch.wait}; echo {{}}"
        job = lab.jm(*dcr("seq 3", compute, "cat", "--submit", *flags)).out.strip()
        lab.until_count(int(job) - 2, "succeeded", 2)
        if flags:
            until(lambda job=job: lab.output(job) == "2\n3\n")
        latch.open()
        lab.wait(job)
        assert lab.output(job) == wanted


def test_decompose_pauses_while_the_backlog_is_full(lab, worker):
    latch = lab.latch()
    running = lab.jm_spawn(*dcr("seq 60", f"{latch.wait}; echo {{}}", SUM, "--backlog", 5))
    until(lambda: len(lab.json("jobs")) == 3)
    lab.until_count("dcr.compute", "total", 7)
    assert lab.jm("wait", "dcr.decompose", "--timeout", "0.3s", status=4)
    assert lab.status("dcr.compute")["tasks"]["total"] == 7
    latch.open()
    assert running.finish().out == "1830\n"


def test_no_pieces_and_long_results_and_an_early_answer(lab):
    assert lab.jm(*dcr("true", "echo {}", SUM)).out == "0\n"
    assert lab.jm(*dcr("seq 3", "head -c {}00000 /dev/zero", "wc -c")).out == "600000\n"
    assert lab.jm(*dcr("seq 100000000", "echo {}", "head -2")).out == "1\n2\n"


@pytest.mark.parametrize("stage", ["decompose", "compute", "reduce"])
def test_a_failure_gives_no_answer_and_retry_goes_on(lab, worker, stage):
    broken = "test -e mended || { echo it broke >&2; exit 7; }"
    scripts = {"decompose": "seq 10", "compute": "echo {}", "reduce": SUM}
    scripts[stage] = {
        "decompose": f"seq 5; {broken}; seq 6 10",
        "compute": f"test {{}} != 6 || {broken}; echo {{}}",
        "reduce": f"{broken}; {SUM}",
    }[stage]
    failed = lab.jm(*dcr(*scripts.values()), status=1)
    assert failed.out == lab.output("dcr") == ""
    assert f"{stage}: " in failed.err and "it broke" in failed.err
    (lab.work / "mended").touch()
    assert lab.run("sh", "-c", re.search("'(jm retry.*)'", failed.err)[1]).out == "55\n"


def test_a_retry_without_decompose_gives_no_answer_for_part_of_the_work(lab, worker):
    latch = lab.latch()
    running = lab.jm_spawn(*dcr("seq 3; sleep 600", f"echo >> began; {latch.wait}; echo {{}}", SUM))
    lab.until_lines("began", 1)
    running.signal(signal.SIGINT)
    running.finish(1)
    latch.open()
    lab.jm("retry", "dcr.compute", "dcr")
    lab.wait("dcr.compute", status=1)
    lab.wait("dcr", status=1)
    assert lab.output("dcr") == ""


def test_ctrl_c_cancels_and_a_decompose_that_changes_is_refused(lab, worker):
    (lab.work / "list").write_text("a\nb\n")
    latch = lab.latch()
    running = lab.jm_spawn(*dcr(f"cat list; {latch.wait}", "echo {} >> seen", "cat"))
    lab.until_lines("seen", 2)
    running.signal(signal.SIGINT)
    running.finish(1)
    assert {job["state"] for job in lab.json("jobs")} == {"cancelled"}
    (lab.work / "list").write_text("a\nc\nb\n")
    latch.open()
    lab.jm("retry", "dcr.decompose", "dcr")
    lab.wait("dcr", status=1)
    assert "piece 2 is not what it was" in lab.output("dcr.decompose", "--stderr")


def test_the_manuals_template_and_group(lab, worker):
    found = Counter(re.findall(r"\w+", books(lab)))
    saved = lab.run("sh", "-ec", manual_blocks("dcr.md", "Templates", "sh")[0])
    assert saved.out == f"{found['job']}\n"
    shutil.rmtree(lab.work / "books")
    group = lab.run("sh", "-ec", manual_blocks("dcr.md", "Groups", "sh")[0])
    assert group.out == f"{found['worker']}\n"
    assert list(lab.work.iterdir()) == []


def test_a_template_takes_parameters_and_outlasts_a_restart(lab, manager, worker):
    (lab.work / "tool").write_text("kept")
    stages = ("--decompose", 'cat "$list"', "--compute", "echo {} $(cat tool)", "--reduce", "cat")
    for _ in range(2):
        lab.jm("template", "save", "t", "--attach", "tool", "--param", "list", *stages)
    manager.kill()
    manager.start()
    assert [each["name"] for each in lab.json("template", "list")] == ["t"]
    assert "--param=list" in lab.jm("template", "show", "t").out
    other = lab.folder("other")
    (other / "my $list").write_text("x\r\n\r\ny")
    assert lab.jm("template", "run", "t", "list=my $list", cwd=other).out == "x kept\ny kept\n"
    assert "needs list=VALUE" in lab.jm("template", "run", "t", status=2).err
    assert "'lst=1'" in lab.jm("template", "run", "t", "list=1", "lst=1", status=2).err
    lab.jm("template", "remove", "t")
    assert "no template 't'" in lab.jm("template", "run", "t", status=2).err


def test_c_functions(lab, worker):
    assert lab.run(BUILD / "tests/dcr", 1000).out == f"{SQUARES}\n"


@python.needs_python
def test_python_functions(lab, manager):
    lab.worker(slots=1)
    example = manual_blocks("dcr.md", "Python", "python")[0]
    assert python.script(lab, example).out == f"{SQUARES}\n"
    python.script(
        lab,
        """
        import operator, pytest
        dcr, mended = jm.connect().dcr, os.path.abspath("mended")
        assert dcr(lambda: "abcdef", str.upper, operator.add).result() == "ABCDEF"
        assert dcr(list, abs, operator.add, initial=None).result() is None
        large = dcr(lambda: [b"a" * 3_000_000, b"b"], bytes.upper, operator.add)
        assert large.result() == b"A" * 3_000_000 + b"B"
        large.destroy()

        def pieces():
            yield b"x" * 2_000_000
            os.stat(mended)
            yield b""

        with pytest.raises(ZeroDivisionError):
            dcr(range, lambda x: 1 / (x - 5), operator.add, 10).result()
        with pytest.raises(TypeError, match="no pieces"):
            dcr(list, abs, operator.add).result()
        lengths = dcr(pieces, len, operator.add)
        with pytest.raises(FileNotFoundError):
            lengths.result()
        open(mended, "w").close()
        lengths.retry()
        assert lengths.result() == 2_000_000
        """,
    )


@octave.needs_octave
def test_octave_functions(lab, manager):
    lab.worker(slots=1)
    octave.script(
        lab,
        manual_blocks("dcr.md", "Octave", "matlab")[0]
        + f"""
        assert(total, {SQUARES});
        assert(jmdcr(@(emit) arrayfun(emit, 'abc'), @upper, @horzcat, 'Initial', '>'), '>ABC');
        assert(isempty(findJob(parcluster())));
        fail("jmdcr(@(emit) emit(1), @(x) error('it broke'), @plus)", 'compute.*it broke');
        """,
    )


def test_only_compute_takes_the_profiles_resources(lab):
    lab.manager("--resource", "licence=1")
    lab.worker()
    lab.jm("profiles", "set", "resource", "licence=1")
    assert lab.jm(*dcr("seq 4", "echo {}", SUM)).out == "10\n"


def test_a_template_that_would_not_come_back_the_same_is_refused(lab, manager):
    stages = ("--decompose", b"echo \xe9", "--compute", "echo {}", "--reduce", "cat")
    assert "--decompose is not UTF-8" in lab.jm("template", "save", "t", *stages, status=2).err

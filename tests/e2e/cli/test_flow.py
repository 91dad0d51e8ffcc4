"""jm flow, and jm plan of a flow file."""

import signal

import pytest
from harness import lines, manual_blocks, until

PIPELINE = """
scratch = true;
steps = {
  total = { command = "cat square-* | paste -s | tee total"; after = "square"; };
  make = { command = "echo {} > number-{}"; array = "1-3"; };
  square = { command = "n=$(cat number-*); echo $((n * n)) > square-{#}";
             array = "1-3"; after_each = "make"; };
};
"""


def flow(lab, text, name="f.flow"):
    (lab.work / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def steps(lab):
    return {job["name"].removeprefix("f."): job for job in lab.json("jobs")}


def test_files_pass_from_step_to_step_and_come_home(lab, worker):
    lab.worker("w2")
    assert lab.jm("flow", "run", flow(lab, PIPELINE)).out == "1\t4\t9\n"
    assert (lab.work / "total").read_text() == "1\t4\t9\n"
    assert (lab.work / "number-2").read_text() == "2\n"
    assert len({job["group"] for job in steps(lab).values()}) == 1


def test_the_output_of_many_steps_comes_whole_and_in_order(lab, worker):
    counts = [40 if step % 50 == 0 else 1 for step in range(150)]
    steps = "".join(
        f's{step} = {{ command = "echo {step}.{{}} | tee f{step}.{{}}; test {step} != 70"; '
        f'array = "1-{count}"; }};'
        for step, count in enumerate(counts)
    )
    name = lab.jm("flow", "submit", flow(lab, f"scratch = true; steps = {{ {steps} }};")).out
    until(lambda: all(job["state"] in ("finished", "failed") for job in lab.json("jobs")))
    order = [int(job["name"].removeprefix("f.s")) for job in lab.json("jobs")]
    done = lab.jm("flow", "wait", name.strip(), status=1)
    expected = [f"{step}.{task + 1}" for step in order for task in range(counts[step])]
    assert done.out.split() == expected and "1 of 150 steps did not finish" in done.err
    assert all((lab.work / f"f{each}").exists() for each in expected if each != "70.1")


def test_a_step_gets_fresh_results_and_not_those_of_an_earlier_run(lab, worker):
    text = """steps = { a = { command = ["sh", "-c", "echo new > data"]; scratch = true; };
                        b = { command = ["cat", "data"]; after = "a"; }; };"""
    (lab.work / "data").write_text("old\n")
    assert lab.jm("flow", "run", flow(lab, text)).out == "new\n"


def test_a_failure_skips_only_its_descendants_and_retry_resumes(lab, worker):
    text = """in_place = true; steps = {
      a = { command = "echo a{} >> ran; test {} != 2 -o -e mended"; array = "1-2"; };
      b = { command = "echo b{} >> ran"; array = "1-2"; after_each = "a"; };
      c = { command = "echo c >> ran; echo the end"; after = "b"; };
      other = { command = "echo other >> ran"; };
      tidy = { command = "echo tidy >> ran"; after_end = "c"; };
    };"""
    failed = lab.jm("flow", "run", flow(lab, text), status=1)
    jobs = steps(lab)
    assert "f.c: skipped" in failed.err and f"jm flow retry {jobs['a']['group']}" in failed.err
    assert sorted(lines(lab.work / "ran")) == ["a1", "a2", "b1", "other", "tidy"]
    (lab.work / "mended").touch()
    lab.jm("retry", "f.a")
    assert lab.jm("flow", "wait", jobs["a"]["group"]).out == "the end\n"
    assert lines(lab.work / "ran")[5:] == ["a2", "b2", "c"]


def test_a_step_waits_for_single_tasks_and_gets_their_files(lab, manager):
    lab.worker(slots=4)
    latch, mended = lab.latch(), lab.work / "mended"
    script = f"touch part-{{}}; case {{}} in 1) {latch.wait};; 4) test -e {mended};; esac"
    text = f"""scratch = true; steps = {{
      a = {{ command = "{script}"; array = "1-4"; }};
      early = {{ command = "ls"; after = ["a[3]", "a[2]", "a[3]"]; }};
      first = {{ command = "ls"; after = "a[1]"; }};
      last = {{ command = "ls"; after = "a[4]"; }}; }};"""
    name = lab.jm("flow", "submit", flow(lab, text)).out.strip()
    lab.wait("f.early")
    assert lab.output("f.early") == "part-2\npart-3\n"
    assert lab.wait("f.last", status=1)["tasks"]["skipped"] == 1
    manager.kill()
    manager.start()
    assert "after task 1 of job" in lab.jm("why", "f.first").out
    mended.touch()
    lab.jm("retry", "f.a")
    lab.wait("f.last")
    assert lab.status("f.first")["tasks"]["waiting"] == 1
    latch.open()
    lab.jm("flow", "wait", name)
    assert lab.output("f.first") + lab.output("f.last") == "part-1\npart-4\n"
    assert "has no task 5" in lab.jm("submit", "--after", "f.a[5]", "true", status=2).err


def test_ctrl_c_cancels_every_step_and_retry_goes_on(lab, worker):
    latch = lab.latch()
    text = f"""in_place = true; steps = {{
      a = {{ command = "echo a >> ran"; }};
      b = {{ command = "echo b >> ran; {latch.wait}"; after = "a"; }};
      c = {{ command = "echo done"; after = "b"; }}; }};"""
    running = lab.jm_spawn("flow", "run", flow(lab, text))
    lab.until_lines("ran", 2)
    running.signal(signal.SIGINT)
    running.finish(1)
    jobs = steps(lab)
    assert [jobs[name]["state"] for name in "abc"] == ["finished", "cancelled", "cancelled"]
    latch.open()
    assert lab.jm("flow", "retry", jobs["a"]["group"]).out == "done\n"
    assert lines(lab.work / "ran") == ["a", "b", "b"]


def test_nothing_is_left_of_a_flow_that_cannot_be_submitted(lab, worker):
    text = """steps = { a = { command = "touch ran"; in_place = true; };
                        b = { command = ["true"]; attach = "missing"; after = "a"; }; };"""
    assert "step 'b'" in lab.jm("flow", "run", flow(lab, text), status=2).err
    assert lab.json("jobs") == [] and not (lab.work / "ran").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            'steps={a={command="x";after="c"};b={command="x";after="a"};\n'
            'c={command="x";after=["d","b"]};d={command="x"}}',
            "in a cycle: a -> c -> b -> a",
        ),
        ('steps={a={command="x";after="a"}}', "cycle: a -> a"),
        ('steps={align={command="x"};\nb={command="x";after="aling"}}', ":2: there is no step 'al"),
        ('steps={a={command="x";retrys=2}}', "did you mean 'retries'"),
        ('steps={a={command="x";retries=4294967297}}', "step 'a': --retries"),
        ('steps={a={command="x";array="1-2"};b={command="x";after_each="a"}}', "'a' has 2"),
        ('steps={a={command=["echo" "x"]}}', "a comma is missing"),
        ("steps={a={retries=1}}", "has no command"),
        ('steps={a={command="x"};a={command="y"}}', "duplicate"),
        ("steps={a={command=\u201cx\u201d}}", "curly quote"),
        ('steps={a={command="x"};b={command="x";after="a[2]"}}', "'a' has no task 2"),
        ('steps={a={command="x"};b={command="x";after_end="a[1]"}}', "wait for one task as"),
        ('command="x"', "no steps"),
        ('steps=({command="x"})', "no steps"),
        ('steps={a={command="x"};b="x"}', "write a step as b = {"),
        ('steps={a={command="x"}}}', "syntax error"),
        ('steps={a={decompose="x"}}', "cannot be a 'jm dcr'"),
    ],
)
def test_check_names_what_is_wrong(lab, text, said):
    assert said in lab.jm("flow", "check", flow(lab, text), status=2).err


def test_a_file_saved_on_windows_is_the_same(lab):
    name = flow(lab, ("# A comment\n" + PIPELINE).replace("\n", "\r\n").encode("utf-8-sig"))
    assert lab.jm("flow", "check", name).out == "3 steps, 7 tasks\n"
    assert lab.json("plan", name, "--processors", 3)["makespan"] == 3


def test_the_step_that_the_most_waits_for_goes_first(lab, manager):
    lab.worker(slots=2)
    lab.jm("queue", "pause")
    text = """steps = { short = { command = ["true"]; expect = "1m"; };
                        brief = { command = ["true"]; expect = "1m"; };
                        head = { command = ["true"]; expect = "1m"; };
                        tail = { command = ["true"]; expect = "9m"; after = "head"; }; };"""
    assert lab.json("plan", flow(lab, text))["makespan"] == pytest.approx(600)
    lab.jm("flow", "submit", "f.flow")
    assert "head" in list(steps(lab))[:2]


def test_a_plan_counts_cores_limits_and_huge_arrays(lab):
    def length(options):
        text = f'steps = {{ a = {{ command = ["x", "{{}}"]; expect = "10s"; {options} }}; }};'
        return lab.json("plan", flow(lab, text), "--processors", 4)["makespan"]

    assert length('array = "1-8";') == 20
    assert length('array = "1-8"; cpus = 2;') == 40
    assert length('array = "1-8"; max_workers = 1;') == 80
    assert length('array = "1-100000000";') == pytest.approx(250e6)


def test_a_learned_time_replaces_the_declared_one(lab, worker):
    name = flow(lab, 'steps = { a = { command = ["sleep", "0.1"]; expect = "1h"; }; };')
    assert lab.json("plan", name)["makespan"] == pytest.approx(3600)
    lab.jm("flow", "run", name)
    until(lambda: 0.05 < lab.json("plan", name)["makespan"] < 600)


def test_the_manuals_example(lab, worker):
    flow(lab, manual_blocks("workflows.md", "A flow", "libconfig")[0], "squares.flow")
    said = lab.run("sh", "-ec", manual_blocks("workflows.md", "A flow", "sh")[0]).out
    assert said.startswith("3 steps, 9 tasks\n") and said.endswith("\n30\n")
    assert (lab.work / "total").read_text() == "30\n"


def test_ctrl_c_in_wait_leaves_the_flow_running(lab, worker):
    latch = lab.latch()
    text = f"""in_place = true; hold = "no"; steps = {{ a = {{ command = "echo begun"; }};
               b = {{ command = "{latch.wait}"; after = "a"; }}; }};"""
    name = lab.jm("flow", "submit", flow(lab, text)).out.strip()
    waiting = lab.jm_spawn("flow", "wait", name)
    until(lambda: waiting.out)
    waiting.signal(signal.SIGINT)
    assert "the jobs go on" in waiting.finish(1).err
    latch.open()
    lab.jm("flow", "wait", name)


def test_the_limit_of_steps(lab):
    def check(count, status):
        steps = "".join(f's{n} = {{ command = "x"; }}{";, "[n % 3]}' for n in range(count))
        return lab.jm(
            "flow", "check", flow(lab, f"steps = {{{steps}}}; retries = 1"), status=status
        )

    assert check(20_000, 0).out == "20000 steps, 20000 tasks\n"
    assert "over 20000 steps" in check(20_001, 2).err

"""jmcluster.run_flow."""

import signal

from harness import lines, manual_blocks
from python import needs_python, script, spawn_script

pytestmark = needs_python


def test_the_manuals_example(lab, worker):
    (lab.work / "squares.flow").write_text(manual_blocks("workflows.md", "A flow", "libconfig")[0])
    ran = script(lab, manual_blocks("workflows.md", "A flow", "python")[0] + "print(*jobs)")
    assert ran.out == "30\n(b'30\\n', b'')\nmake square total\n"
    assert lines(lab.work / "square-3") == ["9"] and lines(lab.work / "total") == ["30"]


def test_a_table_makes_tasks_and_its_warning_names_the_step(lab, worker):
    (lab.work / "t.csv").write_text("name,size\na,1\nb,2\ntotal,3\n")
    (lab.work / "f.flow").write_text(
        'steps = { each = { command = "echo {name}={size}"; table = "t.csv"; scratch = true; }; };'
    )
    ran = script(
        lab,
        """
        import pathlib
        jobs = jm.connect().run_flow(pathlib.Path("f.flow"), output=False)
        assert jobs["each"].output(2) == (b"b=2\\n", b"")
        """,
    )
    assert ran.out == "" and "f.flow:1: step 'each': the last row of 't.csv'" in ran.err


def test_a_wrong_file_raises_and_submits_nothing(lab, worker):
    first = 'scratch = true; steps = { a = { command = "true"; };\n'
    for name, step in {
        "unknown": 'after = "c";',
        "unsent": 'after = "a"; attach = "missing";',
        "dry": "dry_run = true;",
    }.items():
        (lab.work / name).write_text(f'{first} b = {{ command = "true"; {step} }}; }};')
    ran = script(
        lab,
        """
        for name in "absent", "unknown", "unsent", "dry":
            try:
                jm.run_flow(name)
            except jm.InputError as error:
                print(error)
        """,
    )
    absent, unknown, unsent, dry = ran.out.splitlines()
    assert "'absent'" in absent and unknown.startswith("unknown:2: there is no step 'c'")
    assert unsent.startswith("unsent: step 'b': ") and "'missing'" in unsent
    assert "nothing is submitted" in dry and lab.json("jobs") == []


def test_a_failed_step_raises_after_the_others_have_run(lab, worker):
    (lab.work / "f.flow").write_text("""in_place = true; steps = {
      a = { command = "test -e mended || { echo broken >&2; exit 3; }"; };
      b = { command = "echo b"; after = "a"; };
      other = { command = "echo other"; }; };""")
    ran = script(
        lab,
        """
        try:
            jm.run_flow("f.flow")
        except jm.FlowError as error:
            assert str(error).startswith("step 'a': task 1 exited with status 3: broken. 2 of 3")
            assert error.unfinished == ["a", "b"] and error.jobs["other"].state == "finished"
            print(error.flow)
        """,
    )
    other, name = ran.out.split()
    assert other == "other" and "broken" in ran.err
    (lab.work / "mended").touch()
    assert sorted(lab.jm("flow", "retry", name).out.split()) == ["b", "other"]


def test_ctrl_c_cancels_every_step(lab, worker):
    (lab.work / "f.flow").write_text(f"""in_place = true; steps = {{
      a = {{ command = "echo a >> ran; {lab.latch().wait}"; }};
      b = {{ command = "echo b >> ran"; after = "a"; }}; }};""")
    running = spawn_script(
        lab, 'try:\n    jm.run_flow("f.flow")\nexcept KeyboardInterrupt:\n    sys.exit(7)'
    )
    lab.until_lines("ran", 1)
    running.signal(signal.SIGINT)
    running.finish(7)
    assert [job["state"] for job in lab.json("jobs")] == ["cancelled", "cancelled"]

"""Octave tasks that take the results of earlier ones, or newer code."""

from harness import lines
from octave import needs_octave, script
from trees import write

pytestmark = needs_octave


def test_a_map_runs_only_the_tasks_whose_inputs_changed(lab, worker):
    script(
        lab,
        f"""
        function scale_by(factor)
          write_file('scaled.m', sprintf(['function y = scaled(x)\\n' ...
            'system(sprintf(''echo %%d >>{lab.root}/runs'', x)); y = %d * x;\\nend\\n'], factor));
        end
        scale_by(10);
        assert(jmmap('scaled', 1, [1, 2], 'Reuse', true), {{10; 20}});
        pause(1); % an item has its time, to the second
        assert(jmmap('scaled', 1, [3, 2, 1], 'Reuse', true), {{30; 20; 10}});
        scale_by(11);
        assert(jmmap('scaled', 1, 1, 'Reuse', true), {{11}});
        """,
    )
    assert sorted(lines(lab.root / "runs")) == ["1", "1", "2", "3"]


def test_a_refresh_takes_the_function_files_as_they_are_now(lab, worker):
    write(lab.work, {"outer.m": "function y = outer(x)\n  y = inner(x);\nend\n"})
    write(lab.work, {"inner.m": "function y = inner(x)\n  error('not yet');\nend\n"})
    script(lab, "job = createJob(parcluster()); createTask(job, @outer, 1, {2}); submit(job);")
    lab.wait(1, status=1)
    write(lab.work, {"inner.m": "function y = inner(x)\n  y = 3 * x;\nend\n"})
    assert "gets what has changed: 'inner.m'" in lab.jm("retry", 1, "--refresh").err
    lab.wait(1)
    script(lab, "assert(fetchOutputs(findJob(parcluster(), 'ID', 1)), {6});")

"""The check that keeps calls going downward."""

import pytest
from harness import ROOT


def check(lab, calls, status):
    """Builds a core in which each file has one function, which calls those of the files given."""
    objects = []
    for name, called in calls.items():
        own, *others = (path.replace("/", "_") for path in [name, *called])
        body = "".join(f"void {other}(void); {other}();" for other in others)
        objects.append(lab.work / "jobmanager" / "core" / f"{name}.o")
        objects[-1].parent.mkdir(parents=True, exist_ok=True)
        lab.run("cc", "-xc", "-c", "-o", objects[-1], "-", input=f"void {own}(void) {{ {body} }}")
    return lab.run(ROOT / "scripts" / "check-layers", lab.work, *objects, status=status)


def test_calls_may_go_down_and_stay_in_a_layer(lab):
    calls = {"core": ["tasks/a"], "tasks/a": ["tasks/b", "state/c"], "tasks/b": [], "state/c": []}
    assert "only downward" in check(lab, calls, 0).out


@pytest.mark.parametrize(
    ("calls", "problem"),
    [
        ({"tasks/a": ["schedule/b"], "schedule/b": []}, "tasks/a.c calls upward, to schedule_b"),
        ({"requests/a": ["core"], "core": []}, "requests/a.c calls upward, to core in core.c"),
        ({f"tasks/f{i}": [f"tasks/f{(i + 1) % 4}"] for i in range(4)}, "4 files call each other"),
        ({"other/a": []}, "other/a.c must lie in one of"),
    ],
)
def test_a_call_against_the_layers_fails(lab, calls, problem):
    assert problem in check(lab, calls, 1).err

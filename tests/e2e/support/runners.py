"""Submits function jobs to programs/runner.c, which says what each item does."""

from harness import BUILD

RUNNER = BUILD / "tests" / "runner"


def submit(lab, items, *options, program=RUNNER, **how):
    mode = (
        () if any(option.startswith(("scratch", "attach")) for option in options) else ("in-place",)
    )
    text = "".join(f"{item}\n" for item in items)
    return int(lab.run(program, "submit", *mode, *options, input=text, **how).out)


def values(lab, job, **how):
    """For each task, its value if it succeeded, and else its reason and value."""
    rows = lab.run(RUNNER, "values", job, **how).out.splitlines()
    return [row.removeprefix("succeeded ") for row in rows]


def call(lab, item, *options, **how):
    (value,) = values(lab, submit(lab, [item], *options, **how), env=how.get("env"))
    return value

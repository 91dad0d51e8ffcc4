"""An Executor's large result whose worker dies. Temporary files are never copied, so a test can
lose them at its leisure."""

import pytest
from harness import until
from python import needs_python, spawn_script

pytestmark = needs_python


@pytest.mark.parametrize("is_seeded", [True, False])
def test_a_lost_result_that_was_used_is_made_again_or_named_as_the_cause(lab, manager, is_seeded):
    worker = lab.worker(slots=3)
    program = spawn_script(
        lab,
        f"""
        import pathlib, random, zlib
        def wait(name):
            while not os.path.exists("{lab.root}/" + name):
                time.sleep(0.01)
        def make():
            numbers = random.Random(jm.current_task().seed if {is_seeded} else None)
            pathlib.Path("data").write_bytes(numbers.randbytes(300_000))
        def use(*_):
            return zlib.crc32(pathlib.Path("data").read_bytes())
        with jm.Executor(scratch=True, temporary=True) as pool:
            made = pool.submit(make)
            needs_it_next = pool.submit(use, made, pool.submit(wait, "replaced"))
            needs_it_last = pool.submit(use, made, pool.submit(wait, "settled"))
            shown = pool.submit(use, made).result()
            print("shown", flush=True)
            needs_it_next.exception()
            open("{lab.root}/settled", "w").close()
        if {is_seeded}:
            assert needs_it_next.result() == needs_it_last.result() == shown
        else:
            error = needs_it_last.exception()
            assert (error.reason, error.__cause__.reason) == ("skipped", "worker_lost"), error
            assert "the result of task 1 " in str(error.__cause__), error.__cause__
        """,
    )
    until(lambda: program.out or program.status is not None)
    worker.kill()
    (lab.root / "replaced").touch()
    worker.start()
    program.finish()

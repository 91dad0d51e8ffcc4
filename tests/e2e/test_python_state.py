"""What a call can see of other calls and programs: no more than under ProcessPoolExecutor."""

from python import needs_python, script

pytestmark = needs_python


def test_a_runner_stays_warm_within_a_program_and_serves_no_other(lab, manager):
    lab.worker(slots=1)
    program = """
        def count():
            sys.calls = getattr(sys, "calls", 0) + 1
            return sys.calls
        def in_pool():
            with jm.Executor() as pool:
                return [pool.submit(count).result(), *pool.map(lambda _: count(), [0])]
        job = jm.connect().create_job()
        job.add(count)
        print(in_pool(), in_pool(), job.submit().results(), flush=True)
        if os.fork() == 0:
            print(in_pool(), flush=True)
            os._exit(0)
        os.wait()
        """
    for _ in range(2):
        assert script(lab, program).out == "[1, 2] [3, 4] [5]\n[1, 2]\n"

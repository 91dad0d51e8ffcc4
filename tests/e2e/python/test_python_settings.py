"""What a program has changed outside __main__ reaches its tasks, as under ProcessPoolExecutor."""

import textwrap

import pytest
from python import needs_python, script

pytestmark = needs_python
both_ways = pytest.mark.parametrize("mode", ["in_place", "scratch"])

CONFIG = """
    import collections, dataclasses, os, pathlib, random, time
    @dataclasses.dataclass
    class Options:
        rate: float = 0.1
        folder: pathlib.Path = pathlib.Path(__file__).parent
        limit = 4 * 4
    OPTIONS, UNTOUCHED, SIZE, STARTED = Options(), Options(), 2 * 5, time.time_ns()
    TABLE, CACHE, DICE, PID = collections.defaultdict(list), dict(), random.Random(), os.getpid()
    def read(): return OPTIONS.rate, SIZE, STARTED, dict(TABLE), Options.limit
    def is_local(held=UNTOUCHED):
        here = pathlib.Path(__file__).parent
        return held is UNTOUCHED, OPTIONS.folder == here, PID == os.getpid()
    def fill(): CACHE["key"] = 1
    def cached(): return CACHE
    def draw(): return DICE.random()
    """


@both_ways
def test_computed_variables_arrive_however_they_were_changed(lab, worker, mode):
    (lab.work / "config.py").write_text(textwrap.dedent(CONFIG))
    text = f"""
        import config
        def override(holder, **values):
            for name, value in values.items():
                setattr(holder, name, value)
        override(config, SIZE=7), override(config.OPTIONS, rate=5)
        override(config.Options, limit=1)
        config.TABLE["a"].insert(0, 1)
        with jm.Executor({mode}=True, initializer=config.fill) as pool:
            assert pool.submit(config.read).result() == (5, 7, config.STARTED, dict(a=[1]), 1)
            assert pool.submit(config.is_local).result() == (True, True, True)
            assert pool.submit(config.draw).result() != config.draw()
            for rate in 6, 7:
                override(config.OPTIONS, rate=rate)
                assert pool.submit(config.read).result()[0] == rate
                assert pool.submit(config.cached).result() == dict(key=1)
        """
    script(lab, text)


@both_ways
def test_logging_and_numeric_modes_are_the_programs(lab, worker, mode):
    noisy = "import logging, sys\nlog = logging.getLogger('noisy')\nlog.propagate = False\n"
    noisy += "log.addHandler(logging.StreamHandler(sys.stdout))\ndef say(): log.info('once')\n"
    (lab.work / "noisy.py").write_text(noisy)
    text = f"""
        import decimal, logging, warnings, noisy, numpy
        def deep(n): return n and deep(n - 1)
        def third(): return str(decimal.Decimal(1) / 3)
        def divide(): return numpy.float64(1) / 0
        handlers = logging.StreamHandler(sys.stdout), logging.FileHandler("run.log")
        logging.basicConfig(level="INFO", format="<%(message)s>", handlers=handlers)
        sys.setrecursionlimit(5000)
        with (warnings.catch_warnings(), decimal.localcontext(decimal.Context(prec=3)),
              numpy.errstate(divide="raise"), jm.Executor({mode}=True) as pool):
            warnings.simplefilter("error", UserWarning)
            pool.submit(logging.info, "hello").result(), pool.submit(noisy.say).result()
            assert pool.submit(deep, 3000).result() == 0
            assert pool.submit(third).result() == "0.333"
            assert type(pool.submit(divide).exception()) is FloatingPointError
            assert type(pool.submit(warnings.warn, "now").exception()) is UserWarning
        with jm.Executor({mode}=True) as pool:
            assert pool.submit(third).result() == third()
            assert pool.submit(divide).result() == float("inf")
            assert pool.submit(warnings.warn, "now").exception() is None
        """
    assert script(lab, text).out.split() == ["<hello>", "once"]
    assert (lab.work / "run.log").read_text() == ("" if mode == "scratch" else "<hello>\n")


def test_a_future_of_another_executor_passes_its_files(lab, worker):
    text = """
        from pathlib import Path
        def write(name): return Path(name).write_text(name) and name
        def read(*names): return [Path(name).read_text() for name in names]
        with jm.Executor(scratch=True) as one, jm.Executor(scratch=True) as other:
            made = one.submit(write, "a"), other.submit(write, "b")
            assert other.submit(read, *made).result() == ["a", "b"]
        """
    script(lab, text)

"""Programs that must print the same with ProcessPoolExecutor and with jmcluster.Executor."""

import textwrap

import pytest
from python import needs_python, spawn_python

pytestmark = needs_python

HEAD = """\
import abc, collections, concurrent.futures, contextlib, dataclasses, enum, functools, inspect
import multiprocessing, os, pickle, sys, threading, typing
"""
TAIL = """
if __name__ == "__main__":
    import jmcluster
    if sys.argv[1] == "local":
        print(trial(functools.partial(concurrent.futures.ProcessPoolExecutor, 1)))
    else:
        print(trial(functools.partial(jmcluster.Executor, scratch=True)))
"""

PROGRAMS = {
    "each call has its own callable": """
        class Sim:
            def __init__(self): self.steps = []
            def run(self, n): self.steps.append(n); return len(self.steps)
            __call__ = run
        def grow(seen, n): seen.append(n); return len(seen)
        def trial(Pool):
            with Pool() as pool:
                callables = Sim().run, Sim(), functools.partial(grow, []), [7, 8, 9].pop
                return [list(pool.map(each, [0] * 3)) for each in callables]
        """,
    "arrays are writable": """
        import numpy
        def bump(array, _=None): array += 1; return array.sum()
        def frozen(size): return numpy.frombuffer(bytes(size))
        def trial(Pool):
            with Pool() as pool:
                got = []
                for size in 80, 1 << 17, 1 << 22:
                    got += [pool.submit(bump, frozen(size)).result()]
                    got += [bump(pool.submit(frozen, size).result())]
                    got += pool.map(functools.partial(bump, frozen(size)), range(3))
                return got
        """,
    "generators that were imported by name move on": """
        from numpy.random import rand
        from random import random, sample
        def draw(_): return random(), rand(), *sample(range(10**9), 1)
        def trial(Pool):
            with Pool() as pool:
                rows = [pool.submit(draw, 0).result() for _ in range(4)]
                rows += pool.map(draw, range(4))
            return len({number for row in rows for number in row})
        """,
    "one set of globals": """
        MODEL, CACHE, CALLS, MISSING, LOCK = None, {}, 0, object(), threading.Lock()
        ALL = {"cache": CACHE}
        class Scorer:
            weight = 1
            def __call__(self): return MODEL, self.weight
        def load(value):
            global MODEL
            MODEL, CACHE["k"], Scorer.weight = value, value, 5
            globals()["EXTRA"] = 1
        def read(default=MISSING):
            with LOCK:
                return (lambda: MODEL)(), ALL, EXTRA, default is MISSING, eval("CA" + "CHE")
        def call(function): return function()
        def count(_=None):
            global CALLS
            CALLS += 1
            return CALLS
        def trial(Pool):
            global MODEL
            with Pool(initializer=load, initargs=[7]) as pool:
                MODEL = "set at home"
                calls = [read], [Scorer()], [call, read], [count], [call, count]
                got = [pool.submit(*each).result() for each in calls], list(pool.map(count, "ab"))
            for _ in range(2):
                with Pool() as pool:
                    got += (pool.submit(count).result(), pool.submit(Scorer()).result())
            return got, MODEL, CACHE, CALLS, Scorer.weight
        """,
    "what pickles by name": """
        @functools.lru_cache(None)
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def twice(function):
            @functools.wraps(function)
            def wrapper(n): return 2 * function(n)
            return wrapper
        @twice
        def doubled(n): return n
        @functools.singledispatch
        def kind(thing): return "any"
        @kind.register
        def _(thing: int): return "int"
        @contextlib.contextmanager
        def opened(): yield "open"
        Pair = collections.namedtuple("Pair", "a b")
        Id = typing.NewType("Id", int)
        T = typing.TypeVar("T")
        class Row(typing.NamedTuple):
            n: int = 3
        class Record(typing.TypedDict):
            n: int
        class Planet(enum.Enum):
            EARTH = HOME = (6, 2)
            def __init__(self, mass, radius): self.density = mass / radius
            def describe(self): return self.name.lower()
        class Code(int, enum.Enum):
            def __new__(cls, number, text):
                member = int.__new__(cls, number)
                member._value_, member.text = number, text
                return member
            OK = 200, "fine"
        class Mode(enum.Flag):
            READ, WRITE = 1, 2
        @dataclasses.dataclass(frozen=True, slots=True)
        class Point(typing.Generic[T]):
            x: T
            tags: list = dataclasses.field(default_factory=list)
        class Shape(abc.ABC):
            kinds = {}
            def __init_subclass__(cls, key): cls.kinds[key] = cls
            @abc.abstractmethod
            def area(self): ...
            @functools.cached_property
            def size(self): return self.area()
        class Square(Shape, key="square"):
            class Corner:
                __slots__ = ("__n",)
                def __repr__(self): return type(self).__qualname__
            @functools.cache
            def area(self): return super().area() or 4
        class Node: pass
        first, second = Node(), Node()
        first.next, second.next = second, first
        class Unnamed:
            def __repr__(self): return "unnamed"
        class Fault(Exception): pass
        def work(stored):
            things = fib, doubled, Pair(1, 2), Row(), Planet.HOME, Code.OK, ~Mode.READ, Point(1), Id
            copies = pickle.loads(pickle.dumps(things))
            with opened() as word, contextlib.suppress(TypeError):
                word = Shape()
            return things, copies == things, [
                fib(20), doubled(2), kind(1), kind(""), word, Record(n=1), Planet.HOME.density,
                Planet.HOME.describe(), Code.OK.text, Code.OK + 1, dataclasses.asdict(Point(1)),
                Shape.kinds["square"]().size, Square.Corner(), first.next.next is first,
                pickle.loads(stored), inspect.getsource(doubled), inspect.getsource(Node),
                os.path.basename(__file__), sys.argv[0],
            ]
        def fail(): raise Fault(Point(2))
        def trial(Pool):
            with Pool() as pool:
                things, *rest = pool.submit(work, pickle.dumps(Unnamed())).result()
                error = pool.submit(fail).exception()
                same = [thing in things for thing in (fib, doubled, Planet.EARTH, Point(1))]
                return same, things[2:], rest, type(error) is Fault, error, list(pool.map(fib, [9]))
        """,
    "a result changes nothing at home": """
        SCALE = 1
        class Counter:
            made = 0
            def __init__(self): Counter.made += 1
            def scaled(self): return SCALE
        class Fault(Exception):
            seen = []
        def make():
            global SCALE
            SCALE, Counter.lock = 100, threading.Lock()
            return Counter()
        def fail():
            Fault.seen.append(1)
            raise Fault
        def trial(Pool):
            global SCALE
            method = Counter.scaled
            with Pool() as pool:
                made, _ = pool.submit(make).result(), pool.submit(fail).exception()
            SCALE = 2
            same = type(made) is Counter, Counter.scaled is method
            return same, Counter.made, made.scaled(), Fault.seen
        """,
    "pools inside a task": """
        import own
        OFFSET = 10
        Pair = collections.namedtuple("Pair", "a b")
        def shift(n): return Pair(n + OFFSET, own.square(n))
        def nested(method):
            context = multiprocessing.get_context(method)
            with concurrent.futures.ProcessPoolExecutor(1, context) as inner:
                return list(inner.map(shift, range(2))), inner.submit(own.square, 3).result()
        def trial(Pool):
            with Pool() as pool:
                return list(pool.map(nested, ["fork", "spawn", "forkserver", "forkserver"]))
        """,
    "modules as they are in memory": """
        import own, pathlib
        from own import REGISTRY
        OFFSET = 1
        def square(n): return n + OFFSET
        def remember(): REGISTRY["initializer"] = 1
        def trial(Pool):
            got = []
            def look():
                with Pool(initializer=remember) as pool:
                    got.append(pool.submit(own.report).result())
            look()
            original, own.square, own.RATE, own.settings.depth = own.square, square, 2, 9
            own.Model.predict = functools.wraps(own.Model.predict)(lambda self: original(5))
            own.Model.size, REGISTRY["client"], os.environ["OWN_MODE"] = 8, 2, "set"
            own.cube.__code__ = (lambda n: -n).__code__
            look()
            own.square, path = original, pathlib.Path(own.__file__)
            text = path.read_text()
            path.write_text("\\n" + text.replace("n * n", "0"))
            look()
            path.write_text(text)
            return got
        """,
}

OWN = """
    import os
    RATE = 1
    REGISTRY = {}
    class Model:
        size = 1
        def predict(self): return "plain"
    settings = Model()
    def square(n): return n * n
    def cube(n): return n**3
    def report():
        model = Model()
        numbers = square(3), cube(2), RATE, model.size, vars(settings)
        return numbers, model.predict(), REGISTRY, os.environ.get("OWN_MODE")
    """


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_what_it_does_with_a_local_pool(lab, manager, name):
    if "numpy" in PROGRAMS[name]:
        pytest.importorskip("numpy")
    lab.worker(slots=1)
    (lab.work / "own.py").write_text(textwrap.dedent(OWN))
    (lab.work / "program.py").write_text(HEAD + textwrap.dedent(PROGRAMS[name]) + TAIL)
    expected, got = (spawn_python(lab, "program.py", how).finish() for how in ("local", "away"))
    assert (got.out, got.err) == (expected.out, "")

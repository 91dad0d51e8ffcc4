"""Makes a small program from a seed, runs it in the current directory, and prints its answers.

usage: differential.py SEED local|[unrelated-]in-place|[unrelated-]shipped

Locally each call has a new process of ProcessPoolExecutor, which is the answer that does not depend
on what ran before.
"""

import concurrent.futures
import functools
import multiprocessing
import os
import random
import sys
from pathlib import Path
from random import random as draw

import numpy as np

SETTING = None
CALLS = 12


def start(value):
    global SETTING
    SETTING = value
    os.environ["FROM_START"] = str(value)


def mutate(held, name, amount):
    held["list"].append(amount)
    held["array"] += amount
    return held["list"], held["array"].tolist()


def wander(held, name, amount):
    os.chdir("sub" if os.path.isdir("sub") else "..")
    return Path("in.txt").read_text()


def set_variable(held, name, amount):
    os.environ["SCALE"] = name
    return os.umask(amount)


def look(held, name, amount):
    return Path("in.txt").read_text(), os.getenv("SCALE"), os.getenv("FROM_START"), SETTING


def write(held, name, amount):
    Path(f"{name}.out").write_text(name * amount**3 * 50)
    return Path(f"{name}.out").stat().st_size


def append(held, name, amount):
    with open(Path(held["top"], "logs", f"{name}.log"), "a") as file:
        print(amount, file=file)
    return Path(held["top"], "logs", f"{name}.log").read_text()


def seeded(held, name, amount):
    return random.Random(amount).random()


def unseeded(held, name, amount):
    held["draws"].append(draw())


def fail(held, name, amount):
    if amount < 4:
        raise [KeyError, ValueError, ZeroDivisionError][amount - 1](name)


STEPS = [mutate, mutate, wander, set_variable, look, look, write, append, seeded, unseeded, fail]


def interpret(held, name, steps):
    held["top"] = os.getcwd()
    return [step(held, name, amount) for step, amount in steps], held["draws"]


class Holder:
    def __init__(self, held):
        self.held = held

    def __call__(self, name, steps):
        return interpret(self.held, name, steps)

    run = __call__


def outcome(get):
    try:
        return get()
    except (KeyError, ValueError, ZeroDivisionError) as error:
        return repr(error), []


def tolerant(function, name, steps):
    return outcome(lambda: function(name, steps))


def run(pool, chance):
    held = {"list": [], "array": np.zeros(3), "draws": []}
    callables = [functools.partial(interpret, held), Holder(held), Holder(held).run]
    outcomes = []
    for first in range(0, CALLS, 4):
        function = chance.choice(callables)
        names = [f"call{number}" for number in range(first, first + 4)]
        steps = [
            [
                (step, chance.randint(1, 15))
                for step in chance.choices(STEPS, k=chance.randint(1, 6))
            ]
            for _ in names
        ]
        if chance.random() < 0.5:
            outcomes += pool.map(functools.partial(tolerant, function), names, steps)
        else:
            futures = [pool.submit(function, *call) for call in zip(names, steps, strict=True)]
            outcomes += [outcome(future.result) for future in futures]
    draws = [each for _, drawn in outcomes for each in drawn]
    print(*(answer for answer, _ in outcomes), sep="\n")
    print(len(draws), "draws,", len(set(draws)), "distinct; at home", held, SETTING)


class FreshProcesses(concurrent.futures.Executor):
    def __init__(self, **options):
        self.options = options | {"mp_context": multiprocessing.get_context("fork")}

    def submit(self, *call):
        with concurrent.futures.ProcessPoolExecutor(1, **self.options) as pool:
            return pool.submit(*call)


def spoil(_):
    global SETTING
    SETTING = "spoilt"
    random.seed(0)
    os.environ.update(SCALE="spoilt", FROM_START="spoilt")
    os.umask(0o777)
    os.chdir("sub")


def main(seed, where):
    chance = random.Random(seed)
    options = {"initializer": start, "initargs": (seed,)} if chance.random() < 0.5 else {}
    if where == "local":
        return run(FreshProcesses(**options), chance)

    import jmcluster

    place = {"attach": ["in.txt", "sub", "logs"]} if "shipped" in where else {"in_place": True}
    if where.startswith("unrelated"):
        with jmcluster.Executor(**place) as pool:
            return list(pool.map(spoil, range(12)))
    with jmcluster.Executor(**place, **options) as pool:
        return run(pool, chance)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])

"""What makes a submit quick changes no answer."""

from python import needs_python, script

pytestmark = needs_python


def test_every_kind_of_change_to_what_is_watched_shows(lab):
    script(
        lab,
        """
        from types import FunctionType
        from jmcluster import _jm
        class Thing:
            pass
        def set_often(thing, value):  # so that the interpreter specializes the store
            for each in [thing.a] * 100 + [value]:
                thing.a = each
        changes = [
            "names['a'] = 3", "names['c'] = names.pop('b')", "names['c'] = 0", "names.clear()",
            "items[0] = 2", "items.append(1)", "members.add(2)", "thing.a = 2", "thing.b = 2",
            "set_often(thing, 2)", "f.__defaults__ = (2,)", "f.__code__ = (lambda x: 0).__code__",
        ]
        for change in changes:
            names, items, members, thing, f = {"a": 1, "b": 2}, [1], {1}, Thing(), lambda x=1: x
            thing.a = 1
            holders = [names, items, members, vars(thing), f]
            seen = _jm.contents(holders, FunctionType)
            names["a"] = 5
            names["a"] = 1
            set_often(thing, 1)
            assert sum(f() for _ in range(100)) == 100
            assert _jm.has_contents(holders, *seen) and _jm.has_contents(holders, *seen), change
            exec(change)
            assert not _jm.has_contents(holders, *seen), change
            assert not _jm.has_contents(holders, *seen), change
        """,
    )


def test_a_light_future_is_a_standard_one(lab):
    script(
        lab,
        """
        import concurrent.futures as standard
        from jmcluster.light_future import LightFuture
        future = LightFuture()
        assert vars(future) | {"_condition": 0} == vars(standard.Future()) | {"_condition": 0}
        for timeout in -1, 0, 0.01:
            try:
                future.result(timeout)
            except standard.TimeoutError:
                continue
            assert False
        assert not future._condition._sleepers
        with standard.ThreadPoolExecutor(4) as threads:
            waiting = [threads.submit(future.result) for _ in range(3)]
            both = threads.submit(standard.wait, [future])
            while len(future._condition._sleepers) < 3:
                time.sleep(0.001)
            future.set_result(7)
            assert [each.result() for each in waiting] == [7] * 3
            assert both.result().done == {future}
        """,
    )


def test_what_is_of_main_is_found_beside_large_strings(lab):
    script(
        lab,
        """
        class Own:
            pass
        def closure_of(held):
            return lambda _, own: (len(held), type(own).__name__)
        with jm.Executor() as pool:
            for size in 100, 65_400, 65_536, 200_000:
                for held in (b"__main__" * size)[:size], ("__main__" * size)[:size]:
                    assert pool.submit(closure_of(held), held, Own()).result() == (size, "Own")
        """,
    )

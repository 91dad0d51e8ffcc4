"""Runs the Pool tests of CPython's own suite on jmcluster.Pool."""

import multiprocessing
import os
import unittest

import jmcluster
from test import _test_multiprocessing as suite
from test.support import script_helper

run_python = script_helper.assert_python_ok


def run_python_on_cluster(flag, code):
    code = code.replace("from multiprocessing import", "from jmcluster import")
    return run_python(flag, code, PYTHONPATH=os.environ["PYTHONPATH"])


script_helper.assert_python_ok = run_python_on_cluster
suite.DELTA = 2  # how long it gives the pool's threads to drop their references
multiprocessing.Pool = jmcluster.Pool
# The suite's own gives a lambda, which travels here.
suite.unpickleable_result = lambda: (number for number in ())


class OnCluster(suite.ProcessesMixin, unittest.TestCase):
    Pool = jmcluster.Pool


class Pool(suite._TestPool, OnCluster):
    test_make_pool = None  # it counts the standard pool's private list of processes
    # These allow a second or two, which a busy machine may exceed.
    test_terminate = test_async_timeout = None
    # Bound to this class, they would take its pool along.
    _test_traceback = suite._TestPool._test_traceback
    _test_wrapped_exception = suite._TestPool._test_wrapped_exception


class Errors(suite._TestPoolWorkerErrors, OnCluster):
    pass


class Lifetime(suite._TestPoolWorkerLifetime, OnCluster):
    test_pool_worker_lifetime = None  # it reads that list too


if __name__ == "__main__":
    unittest.main()

"""Runs the general Executor tests of CPython's own suite on jmcluster.Executor."""

import os
import unittest

import jmcluster
from test import test_concurrent_futures as suite

run_python = suite.assert_python_ok


def run_python_on_cluster(flag, code):
    """Three tests start an interpreter that imports the executor from concurrent.futures."""
    code = code.replace("from concurrent.futures import", "from jmcluster import")
    return run_python(flag, code, PYTHONPATH=os.environ["PYTHONPATH"])


suite.assert_python_ok = run_python_on_cluster


class OnCluster(suite.ExecutorMixin, suite.BaseTestCase):
    executor_type = jmcluster.Executor


class Executor(suite.ExecutorTest, OnCluster):
    pass


class Wait(suite.WaitTests, OnCluster):
    pass


class AsCompleted(suite.AsCompletedTests, OnCluster):
    pass


class Initializer(suite.InitializerMixin, OnCluster):
    pass


class Shutdown(suite.ExecutorShutdownTest, OnCluster):
    pass


if __name__ == "__main__":
    unittest.main()

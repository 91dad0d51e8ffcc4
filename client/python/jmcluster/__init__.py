"""Run Python functions on a jobmanager cluster.

with jmcluster.Executor() as pool:
    squares = list(pool.map(lambda x: x * x, range(1_000_000)))
"""

from jmcluster._jm import VERSION
from jmcluster.cluster import Cluster, connect
from jmcluster.errors import (
    ClusterError,
    Error,
    InputError,
    NotFoundError,
    RemoteTraceback,
    StartupError,
    TaskError,
    UnreachableError,
)
from jmcluster.executor import Executor
from jmcluster.job import Job
from jmcluster.runner import Task, current_task, job_data

__version__ = VERSION
__all__ = [
    "Cluster",
    "ClusterError",
    "Error",
    "Executor",
    "InputError",
    "Job",
    "NotFoundError",
    "RemoteTraceback",
    "StartupError",
    "Task",
    "TaskError",
    "UnreachableError",
    "connect",
    "current_task",
    "job_data",
]

"""Run Python functions on a jobmanager cluster.

with jmcluster.Executor() as pool:
    squares = list(pool.map(lambda x: x * x, range(1_000_000)))
"""

from typing import TYPE_CHECKING

from jmcluster._jm import VERSION
from jmcluster.cluster import Cluster, connect, cpu_count, run_flow
from jmcluster.dcr import Reduction
from jmcluster.errors import (
    ClusterError,
    Error,
    FetchError,
    InputError,
    NotFoundError,
    RemoteTraceback,
    StartupError,
    TaskError,
    UnreachableError,
)
from jmcluster.executor import Executor
from jmcluster.flow import FlowError
from jmcluster.graph import TaskId
from jmcluster.inside import Task, add_task, current_task, probe, receive, send
from jmcluster.job import Job
from jmcluster.messages import Message
from jmcluster.runner import job_data
from jmcluster.sharing import Handle

if TYPE_CHECKING:
    from multiprocessing import TimeoutError as TimeoutError

    from jmcluster.pool import Pool
else:

    def __getattr__(name):
        """These need multiprocessing, which every runner would otherwise take time to import."""
        if name == "Pool":
            from jmcluster.pool import Pool

            return Pool
        if name == "TimeoutError":
            import multiprocessing

            return multiprocessing.TimeoutError
        raise AttributeError(f"module 'jmcluster' has no attribute {name!r}")


__version__ = VERSION
__all__ = [
    "Cluster",
    "ClusterError",
    "Error",
    "Executor",
    "FetchError",
    "FlowError",
    "Handle",
    "InputError",
    "Job",
    "Message",
    "NotFoundError",
    "Pool",
    "Reduction",
    "RemoteTraceback",
    "StartupError",
    "Task",
    "TaskError",
    "TaskId",
    "UnreachableError",
    "add_task",
    "connect",
    "cpu_count",
    "current_task",
    "job_data",
    "probe",
    "receive",
    "run_flow",
    "send",
]

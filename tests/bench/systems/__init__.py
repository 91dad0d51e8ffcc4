"""Each system that can be measured, by name. The first is the one that ratios are about."""

from systems import frameworks, jobmanager, placement, pools, queues, tools

SYSTEMS = {
    "jm": placement.Learned,
    "jm-first-free": placement.FirstFree,
    "jm-local": jobmanager.Personal,
    "jm-fast-disk": placement.FastDisk,
    "jm-shared": jobmanager.Shared,
    "posix_spawn": tools.Spawn,
    "xargs": tools.Xargs,
    "parallel": tools.Parallel,
    "gearman": queues.Gearman,
    "gearman-sqlite": queues.DurableGearman,
    "beanstalkd": queues.Beanstalkd,
    "hyperqueue": frameworks.HyperQueue,
    "dask": frameworks.Dask,
    "dask-batches": frameworks.BatchedDask,
    "ray": frameworks.Ray,
    "multiprocessing": pools.Multiprocessing,
    "parcellfun": tools.Parcellfun,
    "scp": tools.Scp,
    "tar": tools.Tar,
}

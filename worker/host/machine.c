#include "worker/host/machine.h"

#include "common/limits.h"
#include "worker/host/cgroup.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t machine_cpus(void)
{
    cpu_set_t allowed[SLOTS_LIMIT / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                    ? CPU_COUNT_S(sizeof allowed, allowed)
                    : (int)SLOTS_LIMIT;
    uint32_t quota = cgroup_cpu_quota();

    return MIN((uint32_t)count, quota);
}

uint64_t machine_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

float machine_load(void)
{
    double load = 0;

    getloadavg(&load, 1);
    return (float)load;
}

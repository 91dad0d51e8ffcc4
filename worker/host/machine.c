#include "worker/host/machine.h"

#include "common/base/clock.h"
#include "common/base/kernel_file.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "worker/host/cgroup.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CORES_LIMIT 8192 /* Linux's own */
#define CORES_SIZE CPU_ALLOC_SIZE(CORES_LIMIT)
#define SPEED_ROUNDS 5
#define SPEED_STEPS 200000
#define ORDINARY_ROUND_TIME 500.0F /* microseconds */

/* Its affinity, which the kernel keeps within its cpuset. */
static const cpu_set_t *cores_allowed(void)
{
    static cpu_set_t cores[CORES_LIMIT / CPU_SETSIZE];

    if (CPU_COUNT_S(CORES_SIZE, cores) == 0 && sched_getaffinity(0, CORES_SIZE, cores) != 0) {
        log_fault("cannot list this machine's cores: %m");
        exit(EXIT_FAILURE);
    }
    return cores;
}

uint32_t machine_cpus(void)
{
    uint32_t count = (uint32_t)CPU_COUNT_S(CORES_SIZE, cores_allowed()), quota = cgroup_cpu_quota();

    return MIN(MIN(count, quota), SLOTS_LIMIT);
}

uint64_t machine_memory(void)
{
    uint64_t fitted = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = cgroup_memory_limit();

    return MIN(fitted, limit);
}

uint64_t machine_free_space(const char *folder)
{
    struct statvfs disk;

    return statvfs(folder, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : 0;
}

/* Integer, floating-point and cache work, each step waiting for the last. */
static int64_t speed_round_time(void)
{
    static volatile double result;
    uint32_t table[4096] = {0};
    uint64_t state = 1;
    double sum = result;
    int64_t started = clock_steady();

    for (int step = 0; step < SPEED_STEPS; step++) {
        state = state * 0x9E3779B97F4A7C15ULL + ++table[state >> 52];
        sum = sum * 0.5 + (double)(uint32_t)state;
    }
    result = sum;
    return clock_steady() - started;
}

/* The best round is the one that nothing interrupted. */
float machine_speed(void)
{
    int64_t best = INT64_MAX;

    for (int round = 0; round < SPEED_ROUNDS; round++) {
        int64_t time = speed_round_time();
        best = MIN(best, MAX(time, 1));
    }
    return ORDINARY_ROUND_TIME / (float)best;
}

/* A line is "cpuN user nice system idle iowait irq softirq ...". */
int64_t machine_busy_time(void)
{
    static const bool BUSY[] = {true, true, true, false, false, true, true};
    arena_t arena = {0};
    char *text = kernel_file_read(&arena, "/proc", "stat");
    int64_t ticks = 0;

    for (char *line; (line = strsep(&text, "\n")) && strncmp(line, "cpu", 3) == 0;) {
        if (!isdigit((unsigned char)line[3]))
            continue;
        unsigned core = (unsigned)strtoul(line + 3, &line, 10);
        for (size_t i = 0; CPU_ISSET_S(core, CORES_SIZE, cores_allowed()) && i < COUNT_OF(BUSY);
             i++)
            ticks += strtoll(line, &line, 10) * BUSY[i];
    }
    arena_clear(&arena);
    return kernel_ticks_time(ticks);
}

float machine_load(void)
{
    double load = 0;

    getloadavg(&load, 1);
    return (float)load;
}

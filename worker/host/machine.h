/* What this machine has, and how busy it is. */
#pragma once

#include <stdint.h>

/* The cores that this process may use: its affinity, within any cpuset and CPU quota of its
 * cgroups. The first call must come before any thread is started. */
uint32_t machine_cpus(void);

/* Within any limit of its cgroups. */
uint64_t machine_memory(void);

/* For ordinary users; 0 if unknown. */
uint64_t machine_free_space(const char *folder);

/* Of one core, from a few milliseconds of work. About 1 for a core of the early 2020s. */
float machine_speed(void);

/* How long the cores that this process may use have been busy, in all. */
int64_t machine_busy_time(void);

float machine_load(void);

/* What this machine has, and how busy it is. */
#pragma once

#include <stdint.h>

/* The cores that this process may use: its affinity, within any CPU quota of its cgroups. */
uint32_t machine_cpus(void);

uint64_t machine_memory(void);
float machine_load(void);

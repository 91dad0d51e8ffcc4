/* A cgroup (version 2) for each slot, where the worker has been given a subtree of its own. */
#pragma once

#include "common/base/fault.h"

#include <stdint.h>

/* Takes over the cgroup that this process is in, if systemd has delegated it or `trusted` says
 * that it is the worker's alone. Returns its folder, to free(), or NULL. */
char *cgroup_claim(bool trusted);

/* Makes the slot's cgroup, empty and thawed, and returns its folder, to free(). */
char *cgroup_make_slot(const char *root, uint32_t slot);

bool cgroup_enter(const char *folder);

/* For the only process in a slot's cgroup. If memory that cannot be reclaimed is charged to that,
 * it moves to a new one of the same name, and says so. */
bool cgroup_shed_charges(const char *folder);

/* SIGKILL to all in it at once, however fast they fork. */
void cgroup_kill(const char *folder);

/* Whole cores' worth; UINT32_MAX if there is no limit. */
uint32_t cgroup_cpu_quota(void);

/* UINT64_MAX if there is none. */
uint64_t cgroup_memory_limit(void);

/* Of the processes in a slot's cgroup, which then cannot swap either; 0 lifts it. It is false
 * without the memory controller. */
bool cgroup_limit_memory(const char *folder, uint64_t bytes);

/* The same for all slots together. */
bool cgroup_limit_tasks(const char *root, uint64_t bytes);

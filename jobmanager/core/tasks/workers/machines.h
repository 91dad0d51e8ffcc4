/* Which workers share a machine, and how many members of one job each machine has. */
#pragma once

#include "jobmanager/core/state/state.h"

typedef struct {
    const worker_t *first;
    uint64_t hash;
    uint32_t members;
} machine_t;

/* All zeroes is none; free(machines.at) releases them. */
typedef VECTOR(machine_t) machines_t;

/* Its machine's place among them, which it adds if need be. */
uint32_t machines_place(machines_t *self, const worker_t *worker);

/* How many of `wanted` members the job's --per-machine leaves room for there. They then count. */
uint32_t machines_admit(machines_t *self, const job_t *job, const worker_t *worker,
                        uint32_t wanted);

/* A number, as the manager sees it, or "" for the manager's own machine. */
const char *machine_address(const worker_t *worker);

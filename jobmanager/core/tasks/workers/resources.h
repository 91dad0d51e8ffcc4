/* How many of a job's tasks fit a worker. */
#pragma once

#include "jobmanager/core/state/state.h"

/* Of one worker's free resources: what earlier jobs wait for, and later ones must leave. */
typedef struct {
    uint32_t cpus;
    uint64_t memory;
    bool gpus;
    const char *names[8];
    size_t name_count;
} reserved_t;

uint32_t worker_free_slots(const worker_t *worker);
void cards_choose(const worker_t *worker, const job_t *job, const reserved_t *reserved,
                  span_row_t *lease);
const char *resources_lacking(const core_t *core, const worker_t *worker, const Pb__Needs *needs);
uint32_t resources_spare(const core_t *core, const worker_t *worker, const Pb__Needs *needs,
                         const reserved_t *reserved);
uint32_t resources_shared_room(const core_t *core, const Pb__Needs *needs, bool now);
uint32_t resources_capacity(const core_t *core, const worker_t *worker, const job_t *job);
uint32_t resources_room(const core_t *core, const worker_t *worker, const job_t *job,
                        const reserved_t *reserved);
bool resources_reserve(const core_t *core, worker_t *worker, job_t *job, reserved_t *reserved);
const char *resources_scarce(const core_t *core, const worker_t *worker, const job_t *job);

/* Other people's batch systems, through their own commands. */
#pragma once

#include "common/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct batch_system batch_system_t;

/* What each allocation asks for, on one node. */
typedef struct {
    uint32_t cpus, gpus, minutes;
    uint64_t memory; /* 0 leaves it to the scheduler */
} batch_shape_t;

typedef struct {
    const batch_shape_t *shape;
    const char *name, *log, *script_path, *script; /* the first three have no spaces */
    char *const *options;                          /* the user's */
    size_t option_count;
} batch_request_t;

typedef enum {
    BATCH_UNLISTED,
    BATCH_ALIVE,
    BATCH_ENDED,
    BATCH_STUCK, /* in an error state, which it does not leave by itself */
} batch_state_t;

#define BATCH_SYSTEM_NAMES "slurm", "pbs", "torque", "sge", "lsf"

/* `index` counts within BATCH_SYSTEM_NAMES. */
const batch_system_t *batch_system(size_t index);

/* When these fail, their last argument is given the scheduler's own message. */
bool batch_submit(const batch_system_t *system, arena_t *arena, const batch_request_t *request,
                  const char **id);
bool batch_list(const batch_system_t *system, arena_t *arena, const char **listing);
bool batch_cancel(const batch_system_t *system, arena_t *arena, const char *id, const char **why);

/* What the scheduler has to say of one that is stuck. */
const char *batch_explain(const batch_system_t *system, arena_t *arena, const char *id);

batch_state_t batch_state(const batch_system_t *system, const char *listing, const char *id);

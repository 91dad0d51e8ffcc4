/* Which of the machine's GPUs this worker offers. */
#pragma once

#include "common/base/limits.h"
#include "worker/host/nvml.h"

typedef struct {
    /* The `gpus` resource, if there is one. */
    bool is_declared;
    uint64_t declared_count;
    char **declared_ids; /* NULL if it is only counted */

    bool restricts_tasks; /* each sees only the cards that it is given */
    bool awaits_driver;
    bool is_amd;
    nvml_t *nvml;
    gpu_t at[GPUS_LIMIT];
    _Atomic size_t count; /* the load monitor's thread reads those below it */
} gpu_offer_t;

/* Within the declared ones, or else the worker's own CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES.
 * It may be called again while `awaits_driver`. */
bool gpu_offer_make(gpu_offer_t *self, arena_t *arena, fault_t *fault);

/* Adds the processes that compute on one. False if it does not answer. */
bool gpu_offer_list_users(const gpu_offer_t *self, size_t place, pids_t *pids);

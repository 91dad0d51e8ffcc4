/* What a script's #SBATCH lines ask for, in sbatch's own terms. */
#pragma once

#include "client/lib/submit/directives.h"

/* What no line gives is 0 or NULL. */
typedef struct {
    Pb__Axis *array; /* ascending */
    uint64_t array_limit;
    uint64_t cpus_per_task, cpus_per_gpu, ntasks, ntasks_per_node;
    uint64_t gpus, gpus_per_task;
    uint64_t memory, memory_per_cpu, memory_per_gpu; /* in MiB */
    uint64_t seconds;
    char *name, *output, *error;
    bool append, hold;
} sbatch_t;

/* What has no meaning here goes to the draft's notices. */
bool sbatch_parse(draft_t *draft, const directives_t *directives, sbatch_t *asked);

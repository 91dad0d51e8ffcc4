/* Decompose-compute-reduce from three scripts, for `jm dcr` and `jm template`. */
#pragma once

#include "client/cli/invocation.h"

#define DCR_FLAGS                                                                                  \
    {.name = "decompose", .value_name = "SCRIPT", .help = "prints one piece on each line"},        \
        {.name = "compute", .value_name = "SCRIPT", .help = "prints the result of the piece {}"},  \
        {.name = "reduce",                                                                         \
         .value_name = "SCRIPT",                                                                   \
         .help = "reads the results, and prints the answer"},                                      \
        {.name = "commutative", .help = "reduce may get the results in any order"},                \
        {.name = "backlog",                                                                        \
         .value_name = "N",                                                                        \
         .help = "decompose pauses while N pieces wait for a slot (default 10000)"},               \
    {                                                                                              \
        .name = "quiet", .help = "show no progress"                                                \
    }

/* Its flags, and this very program to run the stages, in the invocation's arena. */
jm_scripts_t dcr_scripts(invocation_t *invocation);

/* Writes the answer and brings result files home. Gives the exit status. */
int dcr_follow(invocation_t *invocation, const jm_dcr_jobs_t *jobs);

/* On a worker: is the decompose or the reduce task. */
int dcr_stage_run(const invocation_t *invocation);

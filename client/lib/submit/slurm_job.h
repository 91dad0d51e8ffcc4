/* A script's #SBATCH lines, as job options and SLURM_ variables. */
#pragma once

#include "client/lib/submit/spec.h"

/* For a draft that has its command and options. The lines beat the profile's defaults, and the
 * spec's own choices beat the lines. */
bool slurm_job_apply(const jm_spec_t *spec, draft_t *draft);

/* Brings the variables of a job that has such lines into line with its changed needs. */
void slurm_job_revise(const jm_spec_t *changes, draft_t *draft);

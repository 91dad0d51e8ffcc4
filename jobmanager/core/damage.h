/* What the core does about rows that the store lost or found bad. */
#pragma once

#include "jobmanager/core/requests.h"

/* recovery.c */
void recovery_check(core_t *core, job_t *job);
char *broken_job_text(core_t *core, const job_t *job);

/* damage.c */
void damage_contain(core_t *core, const outgoing_t *outgoing);
void results_discard(core_t *core, job_t *job, const outgoing_t *outgoing);

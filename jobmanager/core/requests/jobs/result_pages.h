/* Pages of results. */
#pragma once

#include "jobmanager/core/state/outbox.h"

outgoing_t *results_outgoing(core_t *core, reply_to_t to, job_t *job);
bool results_answer(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read,
                    bool even_if_empty);

/* At once, and with held results as if they were stored. */
void results_answer_worker(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read);

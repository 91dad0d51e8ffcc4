/* What a client is told of a job. */
#pragma once

#include "jobmanager/core/requests/request.h"

Pb__JobInfo__State job_state(const job_t *job);

/* To its owner, through the admin's command. */
void job_tell_end(core_t *core, const job_t *job);

void job_info_fill_for_others(core_t *core, const job_t *job, Pb__JobInfo *info);
void job_info_fill(core_t *core, job_t *job, Pb__JobInfo *info);
outgoing_t *job_info_reply(core_t *core, reply_to_t to, job_t *job);
void job_describe(core_t *core, reply_to_t to, job_t *job, const Pb__Describe *describe,
                  access_t access);

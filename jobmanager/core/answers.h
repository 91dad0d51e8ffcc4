/* What clients are told of a job, at once or when it has moved. */
#pragma once

#include "jobmanager/core/requests.h"

/* job_info.c and explain.c */
void job_info_fill(core_t *core, job_t *job, Pb__JobInfo *info);
outgoing_t *job_info_reply(core_t *core, reply_to_t to, job_t *job);
void job_describe(core_t *core, reply_to_t to, job_t *job, const Pb__Describe *describe,
                  access_t access);
void explain_job(core_t *core, job_t *job, Pb__JobInfo *info);
char *explain_stall(core_t *core, job_t *job); /* "" unless nothing can take the job's tasks */
char *explain_span(core_t *core, const span_row_t *span);

/* results.c and waiters.c */
bool results_answer(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read,
                    bool even_if_empty);
bool waiter_add(core_t *core, const request_t *request, job_t *job, uint64_t wait);
void waiters_wake(core_t *core, job_t *job);
void waiters_refuse(core_t *core, job_t *job, const user_t *only, Pb__Refusal__Cause cause,
                    const char *why);

/* mail.c */
bool mark_has_reached(job_t *job, uint64_t sender, uint64_t sequence);
bool mark_is_new(core_t *core, job_t *job, uint64_t sender, uint64_t sequence);
bool mail_answer(core_t *core, reply_to_t to, job_t *job, const Pb__Message *message,
                 bool even_if_empty);
void mail_restart(core_t *core, job_t *job);

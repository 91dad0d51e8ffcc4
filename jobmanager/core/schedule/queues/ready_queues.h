/* The jobs that have a task to hand out. */
#pragma once

#include "jobmanager/core/schedule/private.h"

RB_PROTOTYPE(ready_queue_turns, ready_queue, in_turn, )
RB_PROTOTYPE(own_ready_queues, ready_queue, in_own_turn, )
RB_PROTOTYPE(open_ready_queues, ready_queue, in_queue_scan, )
RB_PROTOTYPE(queued_jobs, queued_job, in_queue, )
RB_PROTOTYPE(unslotted_jobs, queued_job, rare->in_unslotted, )
RB_PROTOTYPE(job_shares, queued_job, rare->in_shares, )

int turn_order(const queued_job_t *a, const queued_job_t *b);
job_t *job_first_ready(core_t *core);
void ready_queue_set_offered(core_t *core, ready_queue_t *queue, bool offered);
void job_share_renew(job_t *job);

/* If it is ready, idle workers are to be shown its ready queue. */
void job_offer(core_t *core, job_t *job);

void job_dequeue(core_t *core, job_t *job);
void job_decline(core_t *core, job_t *job);
bool job_is_declined(const job_t *job);

/* Whether it is handed out otherwise than slot by slot. */
bool job_is_unslotted(const job_t *job);

/* Whose turn it is. */
#pragma once

#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/tasks/workers/resources.h"

/* The ready jobs, in the order in which they may take a slot. Only one is walked at a time,
 * and no job may change meanwhile. */
typedef struct {
    uint64_t serial;
    user_queues_t *user;
    ready_queue_t *unopened, *current; /* the second: of the job given last */
    struct open_ready_queues open;
    queued_job_t *member; /* given last, of a group that shares its slots by weight */
    uint64_t waiting;     /* tasks that it has passed and that count on other idle workers */
} queue_scan_t;

queue_scan_t queue_scan_start(core_t *core);
job_t *queue_scan_next(core_t *core, queue_scan_t *scan);
bool queue_scan_is_contested(const core_t *core, const job_t *job);
bool queue_scan_passes(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker);
job_t *queue_scan_next_for(core_t *core, queue_scan_t *scan, worker_t *worker);
void queue_scan_reserve(core_t *core, queue_scan_t *scan, job_t *job, worker_t *worker,
                        reserved_t *reserved);
bool ready_queue_may_start(const core_t *core, ready_queue_t *queue);

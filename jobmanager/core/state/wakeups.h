/* The one way to tell the scheduler that something has changed. It reads these notes in order,
 * before it next decides anything, so any layer may leave one at any time. */
#pragma once

#include "jobmanager/core/state/worker.h"

typedef enum {
    WAKE_ROOM,  /* any ready job may now fit: a setting, a pause or a shared limit has changed */
    WAKE_ORDER, /* jobs were moved, held or paused, so prefetched tasks may be out of turn */

    WAKE_JOB_HAS_TASKS, /* it may have a task for an idle worker */
    WAKE_JOB_NOT_READY,
    WAKE_JOB_SHARE, /* the slots that it holds, of a group that shares them by weight */
    WAKE_JOB_DUE,   /* time has passed */

    WAKE_WORKER_JOINED,
    WAKE_WORKER_LEFT,
    WAKE_WORKER_CHANGED,    /* in its free slots, or in whether it takes tasks */
    WAKE_WORKER_HAS_INPUTS, /* of a task that has begun to wait */
    WAKE_WORKER_BARRED,     /* it should not start the tasks that wait there */
    WAKE_WORKER_REPORTED,   /* and handed back `count` runs of tasks */

    WAKE_TASKS_ENDED,    /* `count` of that job's, on that worker */
    WAKE_TASKS_RETURNED, /* some of the `count` that it held, unstarted */
} wake_reason_t;

typedef struct {
    wake_reason_t reason;
    uint32_t count;
    uint64_t job; /* an id, since the job may be gone when this is read */
    worker_t *worker;
} wakeup_t;

void wake_scheduler(core_t *core, wakeup_t wakeup);

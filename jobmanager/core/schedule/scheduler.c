/* The scheduler's life, and what the layers above may ask of it. */
#include "jobmanager/core/schedule/scheduler.h"
#include "jobmanager/core/schedule/dispatch.h"
#include "jobmanager/core/schedule/preemption.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/changes.h"
#include "jobmanager/core/schedule/queues/ready_queues.h"

#include <stdlib.h>

struct scheduler *scheduler_new(void)
{
    scheduler_t *self = mem_zeroed(sizeof *self);

    TAILQ_INIT(&self->active_users);
    for (int list = 0; list < WORKER_LISTS; list++)
        TAILQ_INIT(&self->lists[list]);
    return self;
}

void scheduler_free(core_t *core)
{
    scheduler_t *self = core->scheduler;

    for (job_t *job; (job = job_first_ready(core));)
        job_dequeue(core, job);
    alarm_clear(core, &self->preemption);
    alarm_clear(core, &self->wait_over);
    for (size_t i = 0; i < self->users.count; i++)
        free(self->users.at[i]);
    for (size_t i = 0; i < self->workers.count; i++)
        free(self->workers.at[i]);
    free(self->users.at);
    free(self->workers.at);
    free(self->ranked.at);
    free(self);
}

void scheduler_catch_up(core_t *core)
{
    changes_apply(core);
}

void scheduler_run(core_t *core)
{
    changes_apply(core);
    dispatch(core);
    preemption_watch(core);
}

void scheduler_forget_job(core_t *core, job_t *job)
{
    changes_apply(core);
    job_dequeue(core, job);
}

bool scheduler_holds_back(core_t *core, const job_t *job)
{
    changes_apply(core);
    return job_is_declined(job);
}

#include "jobmanager/core/tasks/early/endings.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"

void ending_add(core_t *core, job_t *job, const worker_t *worker)
{
    VECTOR_PUSH(core->endings, (ending_t){job->row.id, core->batch_serial, worker->row.id});
    job->has_ended_before = true;
}

static void ending_tell(core_t *core, const ending_t *ending)
{
    worker_t *worker = worker_find(core, ending->worker);

    if (!worker || !worker->peer)
        return;

    outgoing_t *outgoing = outbox_tell(core, worker, PB__MESSAGE__BODY_DROP);

    outgoing->message->drop->job = ending->job;
    if (ending->batch <= core->committed_serial && outbox_may_tell_early(core, outgoing))
        outbox_tell_early(core, worker, outgoing);
}

/* Those that are on disk, and all of that job. */
static void endings_tell(core_t *core, uint64_t job)
{
    size_t kept = 0;

    for (size_t i = 0; i < core->endings.count; i++) {
        const ending_t *ending = &core->endings.at[i];

        if (ending->batch <= core->committed_serial || ending->job == job)
            ending_tell(core, ending);
        else
            core->endings.at[kept++] = *ending;
    }
    core->endings.count = kept;
}

void endings_on_committed(core_t *core)
{
    endings_tell(core, 0);
}

void endings_tell_now(core_t *core, job_t *job)
{
    if (job->has_ended_before)
        endings_tell(core, job->row.id);
    job->has_ended_before = false;
}

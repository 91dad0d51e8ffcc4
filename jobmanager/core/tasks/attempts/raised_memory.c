#include "jobmanager/core/tasks/attempts/raised_memory.h"
#include "jobmanager/core/tasks/workers/eligibility.h"

#define GROWTH 2

static bool worker_could_take(core_t *core, job_t *job, const span_row_t *part, worker_t *worker)
{
    return worker->row.presence == WORKER_PRESENT && !worker->row.drained &&
           worker_may_run(core, worker, job) && (!part->trial || trial_admits(job, part, worker));
}

/* No more than some worker has. One that has not reconnected yet may have any amount. */
static uint32_t within_reach(core_t *core, job_t *job, const span_row_t *part, uint64_t wanted)
{
    uint64_t most = 0;

    for (size_t i = 0; i < core->workers.count && most < wanted; i++) {
        worker_t *worker = core->workers.at[i];

        if (worker_could_take(core, job, part, worker))
            most = MAX(most, worker->node ? worker->node->memory / MIB : wanted);
    }
    most = MIN(MIN(most, wanted), UINT32_MAX);
    return most * MIB > job->needs->memory ? (uint32_t)most : 0;
}

/* Tasks that run together were placed as a whole, which more for one of them could prevent. */
uint32_t memory_raise(core_t *core, job_t *job, const span_row_t *part, uint64_t peak)
{
    uint64_t had = MAX(span_memory(job, part), peak);

    return job_runs_together(job) ? 0 : within_reach(core, job, part, GROWTH * howmany(had, MIB));
}

uint32_t raised_memory_now(core_t *core, job_t *job, const span_row_t *part)
{
    return part->raised_memory ? within_reach(core, job, part, part->raised_memory) : 0;
}

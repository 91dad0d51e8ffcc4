#include "jobmanager/core/schedule/explain/explain_fetches.h"
#include "common/base/units.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/sources.h"

#define FETCHES_EXAMINED 1024

/* A result is asked for in its own job's name, so any task on that worker may be waiting for it. */
static bool fetch_is_for(job_t *job, const copy_t *copy)
{
    const job_worker_t *job_worker = job_worker_find(job, copy->node->worker);

    return job_worker && job_worker->held && copy->file->name.owner == job->owner &&
           (copy->file->name.job || copy->job == job->row.id);
}

char *explain_fetches(core_t *core, job_t *job, int64_t lasted)
{
    const copy_t *copy = TAILQ_FIRST(&core->sources->fetching), *last = NULL;
    uint64_t received = 0, size = 0;
    bool several = false;

    for (int i = 0; copy && i < FETCHES_EXAMINED; i++, copy = TAILQ_NEXT(copy, by_age)) {
        if (!copy->file->size || sources_now(core) - copy->began_at < lasted ||
            !fetch_is_for(job, copy))
            continue;
        several |= last && last->node != copy->node;
        last = copy;
        size += copy->file->size;
        for (size_t stripe = 0; stripe < STRIPES; stripe++)
            received += copy_progress(copy, stripe);
    }
    if (!last)
        return NULL;
    return arena_format(outbox_arena(core), "files are on their way to %s: %s of %s",
                        several ? "its workers" : last->node->worker->row.name,
                        units_size(received).text, units_size(size).text);
}

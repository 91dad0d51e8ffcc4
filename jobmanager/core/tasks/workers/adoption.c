/* Reconciles what a worker says it holds with what it was leased. What both have goes on; what
 * only the worker has is stale, unless it is a claim; what only the manager has never started. */
#include "jobmanager/core/tasks/workers/adoption.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/early/claims.h"
#include "jobmanager/core/tasks/held/held_reports.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

#define REPORTS_PER_LEASE 6
#define NO_EPOCH UINT32_MAX

typedef VECTOR(Pb__Holding *) holdings_t;

typedef struct {
    core_t *core;
    worker_t *worker;
    uint32_t epoch;
    holdings_t stale;
} adoption_t;

static void unleased_settle(adoption_t *self, const Pb__Holding *held, range_t tasks)
{
    for (range_t run = tasks; run.first <= tasks.last; run = (range_t){run.last + 1, tasks.last}) {
        if (claims_keep(self->core, self->worker, held, self->epoch, &run))
            continue;

        Pb__Holding *part = arena_copy(outbox_arena(self->core), held, sizeof *held);

        part->first = run.first;
        part->count = run.last - run.first + 1;
        VECTOR_PUSH(self->stale, part);
    }
}

static void holding_check(adoption_t *self, const Pb__Holding *held, job_t *job)
{
    range_t rest = {held->first, held->first + held->count - 1};
    uint32_t unmatched = rest.first;
    span_row_t part;

    claims_adopt(self->core, self->worker, held, self->epoch);
    while (job && lease_find(job, self->worker, held->attempt, &rest, &part)) {
        unleased_settle(self, held, (range_t){unmatched, part.first - 1});
        ranges_add(&job_worker_find(job, self->worker)->confirmed, part.first, part.last);
        unmatched = rest.first;
    }
    unleased_settle(self, held, (range_t){unmatched, rest.last});
}

static void job_worker_adopt(core_t *core, job_worker_t *job_worker)
{
    ranges_t missing = {0};
    span_t *span;

    LIST_FOREACH (span, &job_worker->leased, in_list)
        ranges_add(&missing, span->row.first, span->row.last);
    for (size_t i = 0; i < job_worker->confirmed.count; i++)
        ranges_remove(&missing, job_worker->confirmed.at[i].first,
                      job_worker->confirmed.at[i].last);
    for (size_t i = 0; i < missing.count; i++)
        for (span_row_t part; span_next_part(job_worker->job, &missing.at[i], &part);)
            tasks_return(core, job_worker->job, part);
    LIST_FOREACH (span, &job_worker->leased, in_list)
        if (span->row.state != SPAN_LEASED)
            lease_tell_cancel(core, &span->row);
    free(missing.at);
    free(job_worker->confirmed.at);
    job_worker->confirmed = (ranges_t){0};
    job_worker->has_spec = false;
    job_worker->known = job_worker->held > 0;
}

void adoption_run(core_t *core, worker_t *worker, const Pb__Message *message)
{
    Pb__Welcome *welcome = outbox_tell(core, worker, PB__MESSAGE__BODY_WELCOME)->message->welcome;
    bool same_database = message->database == core->cluster.database;
    adoption_t self = {core, worker, .epoch = same_database ? message->hello->epoch : NO_EPOCH};
    job_worker_t *job_worker;

    worker->claims.count = 0;
    for (size_t i = 0; i < message->hello->n_held; i++) {
        const Pb__Holding *held = message->hello->held[i];

        holding_check(&self, held, same_database ? job_find(core, held->job) : NULL);
    }
    LIST_FOREACH (job_worker, &worker->job_workers, in_worker)
        job_worker_adopt(core, job_worker);
    if (same_database)
        held_on_hello(core, worker, message->hello);
    welcome->manager = arena_string(outbox_arena(core), core->settings.name);
    welcome->heartbeat = (uint64_t)core->settings.worker_lease / REPORTS_PER_LEASE;
    welcome->n_stale = self.stale.count;
    welcome->stale =
        arena_copy(outbox_arena(core), self.stale.at, self.stale.count * sizeof(Pb__Holding *));
    free(self.stale.at);
}

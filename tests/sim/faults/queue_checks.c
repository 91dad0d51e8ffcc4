/* What must hold of the manager's state each time that it has handed out all it can. The rules are
 * stated here afresh, from the rows, and use none of the core's own placement. */
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/speculative.h"
#include "tests/sim/faults/scenario.h"

#include <string.h>

static const Pb__Assign *step_assign(const batch_t *batch, size_t step)
{
    const outgoing_t *outgoing = batch->at[step].outgoing;

    return outgoing && outgoing->message->body_case == PB__MESSAGE__BODY_ASSIGN
               ? outgoing->message->assign
               : NULL;
}

static bool worker_is_open(const core_t *core, const worker_t *worker)
{
    return worker->peer && !worker->row.drained && !worker->stopping && !*worker->paused &&
           !worker->claims.count && core_starts_tasks(core);
}

static uint32_t job_cpus(const job_t *job)
{
    const Pb__Needs *needs = job->options->needs;

    return MAX(needs ? needs->cpus : 0, 1);
}

/* One that needs only cores, and whose turn only its place decides. */
static bool job_is_simple(const job_t *job)
{
    const Pb__Needs *needs = job->options->needs;

    return !job->needs->slotless && !*job->options->group && !job->options->together_min &&
           (!needs ||
            needs->memory + needs->gpu_shares + needs->gpu_memory + needs->n_resources == 0);
}

/* Not judged here: a worker that has failed a task of the job, and a task left to a faster one. */
static bool job_waits_for(const core_t *core, job_t *job, worker_t *worker)
{
    const job_row_t *row = &job->row;
    const Pb__JobOptions *options = job->options;
    const job_worker_t *job_worker = job_worker_find(job, worker);

    return row->cursor <= row->total && !row->held && !row->staged && !row->stop &&
           !job_awaits_prerequisites(job) && !job->awaits_claims && job_is_simple(job) &&
           job_cpus(job) <= worker->row.slots &&
           (!options->max_workers ||
            job->leased + job->extras->speculative_attempts.count < options->max_workers) &&
           (!worker->row.scope || worker->row.scope == job->owner) &&
           (!*options->on || strcmp(options->on, worker->row.name) == 0) &&
           (!job_worker || (job_worker->standing == STANDING_GOOD && !job_worker->aside_until)) &&
           !job_is_declined(job) && core->settings.user_slots.count == 0;
}

static bool job_precedes(const core_t *core, const job_t *one, const job_t *other)
{
    int32_t lead = one->options->priority - other->options->priority;

    return (!core->settings.fair || one->owner == other->owner) &&
           (lead ? lead > 0 : one->row.rank < other->row.rank);
}

static void members_check(const batch_t *batch, const Pb__Assign *assign, const job_t *job)
{
    uint32_t members = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const Pb__Assign *other = step_assign(batch, i);

        if (other && other->tasks->job == job->row.id &&
            other->tasks->attempt == assign->tasks->attempt)
            members += other->tasks->count;
    }
    expect(members == assign->together && members == job->row.total &&
               (members >= job->options->together_min ||
                plan_named(job->options->name)->retries_asked),
           "together: job %lu starts %u of its tasks", job->row.id, members);
}

static void assign_check(core_t *core, const batch_t *batch, const outgoing_t *outgoing)
{
    const Pb__Assign *assign = outgoing->message->assign;
    worker_t *worker = worker_at(core, outgoing->peer);
    job_t *job = job_find(core, assign->tasks->job), *other;

    expect(worker && worker_is_open(core, worker), "placement: a task goes where none may");
    expect(!job->row.held && !job->row.staged, "order: job %lu is handed out while held",
           job->row.id);
    expect(worker->held - worker->allocated.extra <= worker->row.slots ||
               (job->samples > 0 && !job->options->at_most_once) ||
               worker_listed(core, worker)->prefetched_job != job->row.id,
           "capacity: %s holds %u tasks for %u slots", worker->row.name, worker->held,
           worker->row.slots);
    if (job->options->together_min)
        members_check(batch, assign, job);
    if (*job->options->group || job->needs->slotless ||
        speculative_attempt_find(job, worker, assign->tasks->first, assign->tasks->attempt))
        return;
    RB_FOREACH (other, job_ranks, &core->queue)
        expect(!job_precedes(core, other, job) || !job_waits_for(core, other, worker),
               "order: job %lu passes job %lu on %s", job->row.id, other->row.id, worker->row.name);
}

/* Slots may be kept free for a job that needs more than one, or whose tasks wait to run where their
 * inputs are. */
static void idle_check(core_t *core, worker_t *worker)
{
    job_t *job;

    if (!worker_is_open(core, worker) || scenario.features.demands || scenario.features.together ||
        worker->held - worker->allocated.behind + worker->dying + worker->speculative_attempts >=
            worker->row.slots)
        return;
    RB_FOREACH (job, job_ranks, &core->queue) {
        if (scenario.graph && job_is_declined(job))
            return;
        expect(!job_waits_for(core, job, worker), "order: %s idles while job %lu waits",
               worker->row.name, job->row.id);
    }
}

void queue_check(core_t *core, const batch_t *batch)
{
    uint64_t last_id = 0;
    job_t *job;

    RB_FOREACH (job, job_ranks, &core->queue) {
        expect(scenario.moves_asked || job->row.id > last_id,
               "order: job %lu is behind a younger one", job->row.id);
        last_id = job->row.id;
    }
    for (size_t i = head.first_new_step; batch && i < batch->count; i++)
        if (step_assign(batch, i))
            assign_check(core, batch, batch->at[i].outgoing);
    for (size_t i = 0; !batch && i < core->workers.count; i++)
        idle_check(core, core->workers.at[i]);
}

void queue_check_empty(core_t *core)
{
    uint32_t kept = 0;

    for (int i = 0; i < scenario.plan_count; i++)
        kept += !scenario.plans[i].gone;
    expect(core->job_count == kept && core->unended_jobs == 0,
           "books: %u jobs remain, %u of them not ended, where %u should", core->job_count,
           core->unended_jobs, kept);
    for (size_t i = 0; i < core->workers.count; i++)
        expect(core->workers.at[i]->held == 0, "books: %s still holds a task",
               core->workers.at[i]->row.name);
}

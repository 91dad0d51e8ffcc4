/* What must hold of the manager's state each time that it has handed out all it can. The rules are
 * stated here afresh, from the rows, and use none of the core's own placement. */
#include "jobmanager/core/state.h"
#include "tests/sim/faults/scenario.h"

#include <string.h>

static bool worker_is_open(const core_t *core, const worker_t *worker)
{
    return worker->peer && !worker->row.drained && !worker->stopping && !*worker->paused &&
           !core->cluster.paused && core->disk == DISK_FINE;
}

/* A worker that has failed a task of the job may be set aside, which is not judged here. */
static bool job_waits_for(job_t *job, worker_t *worker)
{
    const job_row_t *row = &job->row;
    const Pb__JobOptions *options = &job->terms.options;
    const stint_t *stint = stint_find(job, worker);

    return row->cursor <= row->total && !row->held && !row->staged && !row->stop &&
           (!options->max_workers || job->leased < options->max_workers) &&
           (!worker->row.scope || worker->row.scope == job->terms.owner) &&
           (!*options->on || strcmp(options->on, worker->row.name) == 0) &&
           (!stint || (stint->standing == STANDING_GOOD && !stint->aside_until));
}

static void assign_check(core_t *core, const letter_t *letter)
{
    worker_t *worker = worker_at(core, letter->peer);
    job_t *job = job_find(core, letter->message->assign->tasks->job);

    expect(worker && worker_is_open(core, worker), "placement: a task goes where none may");
    expect(!job->row.held && !job->row.staged, "order: job %lu is handed out while held",
           job->row.id);
    expect(worker->held <= worker->row.slots ||
               (job->samples > 0 && !job->terms.options.at_most_once) ||
               worker->prefetched_job != job->row.id,
           "capacity: %s holds %u tasks for %u slots", worker->row.name, worker->held,
           worker->row.slots);
    for (job_t *ahead = job; (ahead = RB_PREV(job_ranks, &core->queue, ahead));)
        expect(!job_waits_for(ahead, worker), "order: job %lu passes job %lu on %s", job->row.id,
               ahead->row.id, worker->row.name);
}

static void idle_check(core_t *core, worker_t *worker)
{
    job_t *job;

    if (!worker_is_open(core, worker) || worker->held + worker->dying >= worker->row.slots)
        return;
    RB_FOREACH (job, job_ranks, &core->queue)
        expect(!job_waits_for(job, worker), "order: %s idles while job %lu waits", worker->row.name,
               job->row.id);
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
    for (size_t i = 0; batch && i < batch->count; i++)
        if (batch->at[i].letter &&
            batch->at[i].letter->message->body_case == PB__MESSAGE__BODY_ASSIGN)
            assign_check(core, batch->at[i].letter);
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

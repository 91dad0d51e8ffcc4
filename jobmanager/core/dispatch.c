/* Hands tasks to workers. Each free slot takes a task from the oldest job that has one eligible
 * there. Only then do busy workers get more, enough to last until their next report is answered. */
#include "jobmanager/core/operations.h"

#define HORIZON (50 * MILLISECOND)
#define PREFETCH_PER_SLOT 8192
#define PREFETCH_PER_WORKER 131072
#define PREFETCH_BYTES (32 * MIB)
#define PREFETCH_PER_SAMPLE 16 /* a few quick tasks say little about the rest */
#define WORTH_RETRACTING (10 * MILLISECOND)
#define WORKERS_EXAMINED 8

static int64_t horizon(const core_t *core)
{
    return HORIZON + 4 * MIN(core->commit_time, 250 * MILLISECOND);
}

static uint32_t free_slots(const worker_t *worker)
{
    uint32_t taken = worker->held + worker->dying;

    return worker_takes_tasks(worker) && taken < worker->row.slots ? worker->row.slots - taken : 0;
}

static void worker_relist(core_t *core, worker_t *worker)
{
    worker_list_set(core, WORKERS_IDLE, worker, free_slots(worker) > 0);
    worker_list_set(core, WORKERS_OVERFULL, worker,
                    worker->peer && worker->held > worker->row.slots && !worker->retracting);
}

void worker_reconsider(core_t *core, worker_t *worker)
{
    worker_relist(core, worker);
    worker_list_set(core, WORKERS_HUNGRY, worker, worker_takes_tasks(worker));
}

void dispatch_retract(core_t *core, worker_t *worker)
{
    if (!worker->peer || worker->held <= worker->row.slots)
        return;
    outbox_tell(core, worker, PB__MESSAGE__BODY_RETRACT);
    worker->retracting = true;
    worker_relist(core, worker);
}

void dispatch_retract_all(core_t *core)
{
    worker_t *worker;

    while ((worker = TAILQ_FIRST(&core->lists[WORKERS_OVERFULL]))) {
        dispatch_retract(core, worker);
        worker_relist(core, worker);
    }
}

static Pb__Owner *owner_describe(core_t *core, const job_t *job)
{
    const user_t *user = user_find(core, job->terms.owner);
    Pb__Owner *owner = WIRE_NEW(outbox_arena(core), owner);

    owner->id = user->row.id;
    owner->name = arena_string(outbox_arena(core), user->row.name);
    owner->run_as = arena_string(outbox_arena(core), user->row.run_as);
    return owner;
}

static void assign_send(core_t *core, job_t *job, worker_t *worker, const span_row_t *part)
{
    stint_t *stint = stint_get(job, worker);
    letter_t *letter = outbox_tell(core, worker, PB__MESSAGE__BODY_ASSIGN);
    Pb__Assign *assign = letter->message->assign;

    assign->tasks = WIRE_NEW(outbox_arena(core), holding);
    assign->tasks->job = part->job;
    assign->tasks->first = letter->first = part->first;
    assign->tasks->count = letter->count = span_size(part);
    assign->tasks->attempt = part->attempt;
    assign->patience = (uint64_t)(2 * horizon(core));
    assign->task_time = (uint64_t)job->task_time;
    if (!stint->has_spec)
        assign->owner = owner_describe(core, job);
    outbox_fill(core, letter, job,
                (stint->has_spec ? 0 : FILL_SPEC) | (job->terms.has_items ? FILL_ITEMS : 0));
    stint->has_spec = stint->known = true;
}

/* Leases one run of at most `most` tasks, and returns how many. */
static uint32_t assign_run(core_t *core, job_t *job, worker_t *worker, uint32_t most, bool prefetch)
{
    const span_t *span = span_for_worker(core, job, worker, prefetch);
    job_row_t row = job->row;
    span_row_t part = {.job = row.id, .first = row.cursor, .last = row.total, .attempt = 1};

    if (span)
        part = span->row;
    if (part.first > part.last)
        return 0;
    most = MIN(most, MIN(PAGE_TASKS, PAGE_BYTES / MAX(row.widest_item, 1)));
    most = part.losses >= SUSPECT_LOSSES ? 1 : most;
    part.last = MIN(part.last, part.first + most - 1);
    part.state = SPAN_LEASED;
    part.worker = worker->row.id;
    part.ready_at = 0;
    if (span) {
        span_put(core, job, part);
    } else {
        core_record(core, (record_t){.kind = RECORD_SPAN, .span = part});
        row.cursor = part.last + 1;
    }
    if (!span || !row.started_at) {
        row.started_at = row.started_at ? row.started_at : core->now.wall;
        job_record(core, job, row);
    }
    assign_send(core, job, worker, &part);
    return span_size(&part);
}

static uint32_t job_room(const job_t *job)
{
    uint32_t cap = job->terms.options.max_workers;

    return cap ? cap - MIN(cap, job->leased) : UINT32_MAX;
}

static uint32_t assign_tasks(core_t *core, job_t *job, worker_t *worker, uint32_t most,
                             bool prefetch)
{
    uint32_t given = 0;

    most = MIN(most, job_room(job));
    for (uint32_t run = 1; given < most && run > 0; given += run)
        run = assign_run(core, job, worker, most - given, prefetch);
    return given;
}

/* With `sharers`, takes only its share of one job, so that a small job spreads over machines. */
static void slots_fill(core_t *core, worker_t *worker, uint32_t sharers)
{
    job_t *job, *next;

    RB_FOREACH_SAFE (job, ready_jobs, &core->ready, next) {
        uint32_t most = free_slots(worker);

        if (most == 0)
            break;
        if (sharers)
            most = MIN(most, howmany(job_backlog(job), sharers));
        if (!worker_may_run(worker, job) || assign_tasks(core, job, worker, most, false) == 0)
            continue;
        worker->flowing = true;
        worker_list_set(core, WORKERS_HUNGRY, worker, true);
        if (sharers)
            break;
    }
    worker_relist(core, worker);
}

static void idle_offer(core_t *core, bool sharing)
{
    uint32_t left = core->list_sizes[WORKERS_IDLE];
    worker_t *worker, *next;

    TAILQ_FOREACH_SAFE (worker, &core->lists[WORKERS_IDLE], links[WORKERS_IDLE].entry, next) {
        if (RB_EMPTY(&core->ready))
            break;
        slots_fill(core, worker, sharing ? left-- : 0);
    }
}

static uint32_t prefetch_size(core_t *core, job_t *job, worker_t *worker)
{
    const stint_t *stint = stint_find(job, worker);
    uint32_t slots = worker->row.slots;
    uint32_t stuck = MIN(worker->dying + worker->long_running, slots);

    if (job->samples == 0 || job->terms.options.at_most_once || !stint ||
        !LIST_EMPTY(&stint->parked))
        return 0;

    uint64_t each = (uint64_t)MIN(horizon(core) / job->task_time, PREFETCH_PER_SLOT);
    uint64_t queue = MIN(each * (slots - stuck), (uint64_t)job->samples * PREFETCH_PER_SAMPLE);

    queue = MIN(queue, MIN(PREFETCH_PER_WORKER, PREFETCH_BYTES / MAX(job->row.widest_item, 1)));
    queue = stint->ceiling ? MIN(queue, stint->ceiling) : queue;
    if (worker->held >= slots + queue)
        return 0;

    /* Near the end, leave the other workers their part. */
    uint64_t share = howmany((uint64_t)job_backlog(job) * slots, core->connected_slots);

    return (uint32_t)MIN(slots + queue - worker->held, share);
}

static void worker_prefetch(core_t *core, worker_t *worker)
{
    job_t *job;

    RB_FOREACH (job, ready_jobs, &core->ready) {
        if (!worker_may_run(worker, job) || job_room(job) == 0 ||
            (job->row.cursor > job->row.total && !span_for_worker(core, job, worker, false)))
            continue;
        if (assign_tasks(core, job, worker, prefetch_size(core, job, worker), true))
            worker->prefetched_job = job->row.id;
        break;
    }
    worker_relist(core, worker);
}

static bool idle_worker_could_run(core_t *core, job_t *job)
{
    worker_t *idle = TAILQ_FIRST(&core->lists[WORKERS_IDLE]);

    for (int i = 0; idle && i < WORKERS_EXAMINED; i++) {
        if (worker_may_run(idle, job))
            return true;
        idle = TAILQ_NEXT(idle, links[WORKERS_IDLE].entry);
    }
    return false;
}

/* Takes queued tasks back for idle slots. Any that this misses come back by themselves, when the
 * worker's patience runs out. */
static void prefetch_rebalance(core_t *core)
{
    worker_t *worker, *next;
    uint32_t left = MIN(core->list_sizes[WORKERS_IDLE], WORKERS_EXAMINED);

    TAILQ_FOREACH_SAFE (worker, &core->lists[WORKERS_OVERFULL], links[WORKERS_OVERFULL].entry,
                        next) {
        job_t *job = job_find(core, worker->prefetched_job);

        if (left-- == 0)
            break;
        if (job && !job->ready && idle_worker_could_run(core, job) &&
            job->task_time * (worker->held / worker->row.slots) > WORTH_RETRACTING)
            dispatch_retract(core, worker);
    }
}

void dispatch(core_t *core)
{
    struct worker_queue *hungry = &core->lists[WORKERS_HUNGRY];
    worker_t *worker;

    if (core->cluster.paused || core->disk != DISK_FINE)
        return;
    if (core->offer) {
        core->offer = false;
        idle_offer(core, true);
        idle_offer(core, false);
    }
    if (TAILQ_EMPTY(hungry))
        return;
    TAILQ_FOREACH (worker, hungry, links[WORKERS_HUNGRY].entry)
        slots_fill(core, worker, 0);
    prefetch_rebalance(core);
    while ((worker = TAILQ_FIRST(hungry))) {
        worker_list_set(core, WORKERS_HUNGRY, worker, false);
        if (worker->flowing && !worker->retracting)
            worker_prefetch(core, worker);
        worker->flowing = false;
    }
}

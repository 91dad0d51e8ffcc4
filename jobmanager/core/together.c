/* Jobs that are not handed out slot by slot: those whose tasks start together, and slotless ones.
 * Together, a success stands only once all have succeeded, and if one is lost all start again. */
#include "jobmanager/core/answers.h"
#include "jobmanager/core/dispatch.h"
#include "jobmanager/core/queue_scan.h"
#include "jobmanager/core/tasks.h"

#define FEASIBLE_LASTS SECOND
#define FEW_WORKERS 64
#define SLOTLESS_PER_WORKER 128

static uint32_t members_most(const job_t *job)
{
    bool elastic = job->row.cloned && job->row.cursor == 1;

    return elastic ? MAX(job->options->together_max, job->row.total) : job->row.total;
}

/* Counts that the whole cluster shares bound the sum, however many workers have room. */
static uint32_t cluster_room(const core_t *core, const job_t *job, bool now)
{
    uint64_t room = now ? job_room(job) : job->user->slot_limit / job->needs->cpus;

    room = now || job->user->slot_limit ? room : UINT32_MAX;
    return (uint32_t)MIN(room, resources_shared_room(core, job->needs, now));
}

static uint32_t members_capacity(core_t *core, job_t *job)
{
    uint64_t capacity = 0;
    worker_t *worker;

    RB_FOREACH (worker, worker_peers, &core->worker_peers)
        if (worker_takes_tasks(worker) && worker_may_run(core, worker, job))
            capacity += resources_capacity(core, worker, job);
    return (uint32_t)MIN(capacity, cluster_room(core, job, false));
}

static bool may_oversubscribe(const core_t *core, const job_t *job)
{
    return core->settings.personal && !job_wants_gpus(job) && !job->needs->memory &&
           !job->needs->n_resources;
}

bool together_is_feasible(core_t *core, job_t *job)
{
    if (core->now.steady >= job->extras->feasible_until || core->connected <= FEW_WORKERS) {
        uint32_t capacity = members_capacity(core, job);
        uint32_t least =
            job->row.total > 1 && !job->row.cloned ? job->row.total : job->options->together_min;

        job_extras(job)->feasible =
            capacity >= least || (capacity > 0 && may_oversubscribe(core, job));
        job_extras(job)->feasible_until = core->now.steady + FEASIBLE_LASTS;
    }
    return job->extras->feasible;
}

bool together_is_due(const core_t *core, job_t *job)
{
    const span_t *latest = RB_MAX(waiting_tree, &job->waiting);

    return !job->row.open && job_backlog(job) == job->row.total &&
           (!latest || latest->row.ready_at <= core->now.steady);
}

static uint32_t members_room(core_t *core, job_t *job)
{
    uint64_t room = 0;
    worker_t *worker;

    TAILQ_FOREACH (worker, &core->lists[WORKERS_IDLE], links[WORKERS_IDLE].entry)
        room += dispatch_room_left(core, job, worker);
    return (uint32_t)MIN(room, cluster_room(core, job, true));
}

static void member_start(core_t *core, job_t *job, worker_t *worker, span_row_t member, bool extra)
{
    span_row_t part = span_part(span_holding(job, member.first), member.first, member.first);

    part.attempt = member.attempt;
    part.extra = extra;
    cards_choose(worker, job, NULL, &part);
    lease_make(core, job, worker, part);
}

static void members_start(core_t *core, job_t *job, uint32_t size)
{
    span_row_t member = {.first = 1, .attempt = 1};
    worker_t *worker, *next, *last = NULL;
    span_t *span;

    RB_FOREACH (span, span_tree, &job->spans)
        member.attempt = MAX(member.attempt, span->row.attempt);
    tasks_resize(core, job, size);
    cursor_advance(core, job, size, SPAN_WAITING);
    mail_restart(core, job);
    TAILQ_FOREACH_SAFE (worker, &core->lists[WORKERS_IDLE], links[WORKERS_IDLE].entry, next) {
        uint32_t room = member.first <= size ? dispatch_room_left(core, job, worker) : 0;

        for (; room > 0 && member.first <= size; room--, member.first++) {
            member_start(core, job, worker, member, false);
            last = worker;
        }
        worker_relist(core, worker);
    }
    for (; last && member.first <= size; member.first++)
        member_start(core, job, last, member, true);
}

static bool together_start(core_t *core, job_t *job)
{
    if (!together_is_due(core, job) || !together_is_feasible(core, job) || job_room(job) == 0)
        return false;

    uint32_t room = members_room(core, job);
    bool all_there_is =
        may_oversubscribe(core, job) && room > 0 && room >= members_capacity(core, job);
    uint32_t least = job->row.total;

    /* Copies start again with fewer when the slots that they had are no longer in the cluster. */
    if (room < least && !all_there_is && job->row.cloned && room >= job->options->together_min)
        least = MIN(least, members_capacity(core, job));
    if (room < least && !all_there_is)
        return false;
    members_start(core, job, MAX(MIN(room, members_most(job)), least));
    return true;
}

/* A user gets at most half of the places that the others leave, and always one. */
static bool place_is_free(const worker_t *worker, const user_t *user)
{
    uint64_t own = count_in_use(&worker->booked.extra_by_user, user->row.name);

    return own == 0 || own + worker->booked.extra < SLOTLESS_PER_WORKER;
}

static void slotless_dispatch(core_t *core, job_t *job)
{
    static const reserved_t nothing;

    while (job->ready) {
        worker_t *worker, *best = NULL;

        RB_FOREACH (worker, worker_peers, &core->worker_peers)
            if (worker_takes_tasks(worker) && place_is_free(worker, job->user) &&
                (!best || worker->booked.extra < best->booked.extra) &&
                job_has_task_for(core, job, worker) && resources_room(core, worker, job, NULL) > 0)
                best = worker;
        if (!best || assign_tasks(core, job, best, 1, &nothing) == 0)
            return;
    }
}

/* The slots that a start leaves over go to the jobs next in line, so it starts one job a call. */
bool apart_dispatch(core_t *core)
{
    job_t *job, *next;

    RB_FOREACH_SAFE (job, apart_jobs, &core->apart, next) {
        if (job->needs->slotless)
            slotless_dispatch(core, job);
        else if (core->list_sizes[WORKERS_IDLE] > 0 && together_start(core, job))
            return core->offer = true;
    }
    return false;
}

void together_on_pass(core_t *core, job_t *job, span_row_t part)
{
    /* While the job goes on, one success cannot stand apart from the others. */
    if (part.state == SPAN_CANCELLING) {
        (job->row.stop ? tasks_succeed : tasks_cancel)(core, job, part);
        return;
    }
    part.state = SPAN_GATHERED;
    span_put(core, job, part);
}

static void members_release(core_t *core, job_t *job, bool all_succeeded)
{
    const span_t *span;

    for (uint32_t task = 1; (span = span_from(job, task));) {
        span_row_t part = span->row;

        task = part.last + 1;
        if (part.state == SPAN_LEASED) {
            lease_recall(core, job, part);
        } else if (part.state == SPAN_GATHERED && all_succeeded) {
            tasks_succeed(core, job, part);
        } else if (part.state == SPAN_GATHERED) {
            span_next_attempt(&part);
            tasks_requeue(core, job, part);
        }
    }
}

void together_review(core_t *core, job_t *job)
{
    job_row_t row = job->row;
    bool broken =
        job->requeued > 0 && job->leased - job->extras->recalled + job->extras->gathered > 0;

    if (row.stop || row.open || row.staged)
        return;
    if (row.total == 1 && row.cursor == 1 && !row.cloned) {
        row.cloned = true;
        row.total = job->options->together_min;
        job_record(core, job, row);
    } else if (row.failed + row.cancelled > 0 && job_ended_tasks(job) < row.total) {
        job_stop(core, job, row.failed ? STOP_MEMBER : STOP_CANCELLED);
    } else if (broken && job->options->at_most_once) {
        job_stop(core, job, STOP_MEMBER);
    } else if (broken || (job->extras->gathered > 0 && job->extras->gathered == row.total)) {
        members_release(core, job, !broken);
    }
}

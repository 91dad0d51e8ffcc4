/* Whose turn it is. By priority and then age; under fair scheduling, user by user from the one with
 * the least use. Where a group's turn comes, its members go by who has least for their weight. */
#include "jobmanager/core/operations.h"

lineup_t lineup_start(core_t *core)
{
    return (lineup_t){
        .serial = ++core->lineup_serial,
        .next = core->settings.fair ? NULL : RB_MIN(ready_jobs, &core->ready),
    };
}

static user_t *user_next(core_t *core, uint64_t serial)
{
    user_t *user, *best = NULL;
    double least = 0;

    TAILQ_FOREACH (user, &core->active_users, in_active) {
        if (user->passed_over == serial)
            continue;

        double score = usage_score(core, user);

        if (!best || score < least) {
            best = user;
            least = score;
        }
    }
    if (best)
        best->passed_over = serial;
    return best;
}

/* With half a task added, a few slots divide as evenly as whole numbers can. */
static double member_score(const job_t *job)
{
    return (job->leased + 0.5) * job->needs.cpus / MAX(job->terms.options.weight, 1);
}

static job_t *member_next(group_t *group, uint64_t serial)
{
    job_t *job, *best = NULL;

    TAILQ_FOREACH (job, &group->dividing, in_dividing)
        if (job->passed_over != serial && (!best || member_score(job) < member_score(best)))
            best = job;
    if (best)
        best->passed_over = serial;
    return best;
}

/* From here, the first that needs no GPU. It passes a long queue for GPUs in one step. */
static job_t *cardless_from(core_t *core, const user_t *user, job_t *job)
{
    while (job && job_needs_gpus(job)) {
        job = RB_NFIND(cardless_jobs, &core->cardless, job);
        if (job && user && job->user != user)
            job = RB_NFIND(own_ready, (struct own_ready *)&user->ready, job);
    }
    return job;
}

static job_t *queue_next(core_t *core, lineup_t *lineup)
{
    job_t *job = lineup->next;

    for (;;) {
        job = lineup->without_gpus ? cardless_from(core, lineup->user, job) : job;
        if (job || !core->settings.fair || !(lineup->user = user_next(core, lineup->serial)))
            break;
        job = RB_MIN(own_ready, &lineup->user->ready);
    }
    if (job)
        lineup->next =
            lineup->user ? RB_NEXT(own_ready, NULL, job) : RB_NEXT(ready_jobs, NULL, job);
    return job;
}

/* Only the job that it gave last may leave the ready ones between calls; a group's member means
 * starting again. */
job_t *lineup_next(core_t *core, lineup_t *lineup)
{
    for (;;) {
        job_t *job = lineup->group ? member_next(lineup->group, lineup->serial) : NULL;

        if (job)
            return job;
        lineup->group = NULL;
        job = queue_next(core, lineup);
        if (!job || !job_divides(job))
            return job;
        lineup->group = job->passed_over == lineup->serial ? NULL : job->group;
    }
}

/* Whether giving it a task may change whose turn is next. */
bool lineup_is_contested(const core_t *core, const job_t *job)
{
    return (core->settings.fair && core->active_count > 1) ||
           (job_divides(job) && TAILQ_NEXT(TAILQ_FIRST(&job->group->dividing), in_dividing));
}

static uint32_t room_under(uint64_t limit, uint64_t taken, uint32_t each)
{
    return limit ? (uint32_t)((limit - MIN(limit, taken)) / each) : UINT32_MAX;
}

/* How many more tasks the limits on the job, its group and its user allow. */
uint32_t job_room(const job_t *job)
{
    uint32_t room = room_under(job->terms.options.max_workers,
                               job->slots / job->needs.cpus + job->extra + job->twins.count, 1);

    if (job->needs.slotless)
        return room;
    if (job->group)
        room = MIN(room,
                   room_under(job->terms.options.group_slots, job->group->leased, job->needs.cpus));
    return MIN(room, room_under(job->user->slot_limit, job->user->cpus, job->needs.cpus));
}

/* Whether those limits allow it all of that worker's slots, and so any number queued there. */
bool job_may_fill(job_t *job, worker_t *worker)
{
    const stint_t *stint = stint_find(job, worker);

    return job->plain && stint && job_room(job) >= worker->row.slots - stint->slots;
}

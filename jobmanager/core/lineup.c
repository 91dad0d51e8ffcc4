/* Whose turn it is. By priority and then age; under fair scheduling, user by user from the one with
 * the least use. Where a group's turn comes, its members go by who has least for their weight. */
#include "jobmanager/core/lineup.h"
#include "jobmanager/core/dispatch.h"

#define JOBS_EXAMINED 8

lineup_t lineup_start(core_t *core)
{
    return (lineup_t){
        .serial = ++core->lineup_serial,
        .unopened = core->settings.fair ? NULL : RB_MIN(lane_turns, &core->lanes),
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

static lane_t *lane_next(core_t *core, lineup_t *lineup)
{
    lane_t *open = RB_MIN(open_lanes, &lineup->open);

    if (!open && !lineup->unopened && core->settings.fair &&
        (lineup->user = user_next(core, lineup->serial)))
        lineup->unopened = RB_MIN(own_lanes, &lineup->user->lanes);

    lane_t *lane = lineup->unopened;

    if (open && (!lane || job_turn_order(open->next, lane->first) < 0))
        return RB_REMOVE(open_lanes, &lineup->open, open);
    if (lane) {
        lane->next = lane->first;
        lineup->unopened =
            lineup->user ? RB_NEXT(own_lanes, NULL, lane) : RB_NEXT(lane_turns, NULL, lane);
    }
    return lane;
}

job_t *lineup_next(core_t *core, lineup_t *lineup)
{
    lane_t *lane = lineup->current;

    if (lineup->member && (lineup->member = RB_NEXT(dividing_jobs, NULL, lineup->member)))
        return lineup->member;
    if (lane && (lane->next = RB_NEXT(lane_jobs, NULL, lane->next)))
        RB_INSERT(open_lanes, &lineup->open, lane);
    lineup->current = lane = lane_next(core, lineup);
    if (!lane || !job_divides(lane->first))
        return lane ? lane->next : NULL;
    lineup->current = NULL;
    return lineup->member = RB_MIN(dividing_jobs, &lane->first->group->dividing);
}

/* Whether giving it a task may change whose turn is next. */
bool lineup_is_contested(const core_t *core, const job_t *job)
{
    return (core->settings.fair && core->active_count > 1) ||
           (job_divides(job) && RB_MIN(dividing_jobs, &job->group->dividing) !=
                                    RB_MAX(dividing_jobs, &job->group->dividing));
}

static uint32_t room_under(uint64_t limit, uint64_t taken, uint32_t each)
{
    return limit ? (uint32_t)((limit - MIN(limit, taken)) / each) : UINT32_MAX;
}

/* How many more tasks the limits on its group and its user allow. */
static uint32_t owner_room(const job_t *job)
{
    uint32_t cpus = job->needs->cpus;

    if (job->needs->slotless)
        return UINT32_MAX;
    return MIN(room_under(job->user->slot_limit, job->user->cpus, cpus),
               job->group ? room_under(job->options->group_slots, job->group->leased, cpus)
                          : UINT32_MAX);
}

/* The same, within its own limit. */
uint32_t job_room(const job_t *job)
{
    uint64_t taken = job->slots / job->needs->cpus + job->extra + job->extras->twins.count;

    return MIN(room_under(job->options->max_workers, taken, 1), owner_room(job));
}

/* Whether those limits allow it all of that worker's slots, and so any number queued there. */
bool job_may_fill(job_t *job, worker_t *worker)
{
    const stint_t *stint = stint_find(job, worker);

    return job_takes_one_slot(job) && stint && job_room(job) >= worker->row.slots - stint->slots;
}

/* Whether the job that the lineup gave last has no task for that worker's slots. If the rest of
 * its lane has none for the same reason, the lineup leaves them out. */
bool lineup_passes(core_t *core, lineup_t *lineup, job_t *job, worker_t *worker)
{
    const lane_t *lane = lineup->current;

    if (!job->needs->slotless && job_has_task_for(core, job, worker))
        return false;
    if (lane && (job->needs->slotless || owner_room(job) == 0 || !worker_serves(worker, job) ||
                 resources_lacking(core, worker, &lane->least)))
        lineup->current = NULL;
    return true;
}

job_t *lineup_next_for(core_t *core, lineup_t *lineup, worker_t *worker)
{
    job_t *job;

    while ((job = lineup_next(core, lineup)) && lineup_passes(core, lineup, job, worker))
        continue;
    return job;
}

/* For the job that the lineup gave last. One reservation does for those in its lane that wait for
 * the same, as it does for the rest of its own tasks. */
void lineup_reserve(core_t *core, lineup_t *lineup, job_t *job, worker_t *worker,
                    reserved_t *reserved)
{
    const lane_t *lane = lineup->current;

    if (resources_reserve(core, worker, job, reserved) && lane &&
        resources_spare(core, worker, &lane->least, reserved) == 0)
        lineup->current = NULL;
}

static bool job_may_start(const core_t *core, job_t *job)
{
    const span_t *waiting = RB_MIN(waiting_tree, &job->waiting);

    return !job->needs->slotless && !job_runs_together(job) && job_room(job) > 0 &&
           (job->row.cursor <= job->row.total || waiting->row.ready_at <= core->now.steady) &&
           resources_shared_room(core, job->needs, true) > 0;
}

/* False only if no worker's free slot could get a task from it. */
bool lane_may_start(const core_t *core, lane_t *lane)
{
    job_t *job = lane->first;

    if (!job_divides(job) &&
        (job->needs->slotless || job_runs_together(job) || owner_room(job) == 0 ||
         resources_shared_room(core, job->needs, true) == 0))
        return false;
    for (int i = 0; job && i < JOBS_EXAMINED && !job_may_start(core, job); i++)
        job = RB_NEXT(lane_jobs, NULL, job);
    return job != NULL;
}

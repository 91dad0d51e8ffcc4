/* Keeps the jobs that have a task to hand out in their lanes, and the lanes in order. */
#include "jobmanager/core/state.h"

#include <stdlib.h>
#include <string.h>

#define AMOUNT_BITS 3 /* that tell the amounts of memory in different lanes apart */

int job_turn_order(const job_t *a, const job_t *b)
{
    return ORDER(b->options->priority, a->options->priority)
               ?: ORDER(a->row.rank, b->row.rank) ?: ORDER(a->row.id, b->row.id);
}

static uint64_t amount_rounded(uint64_t amount)
{
    int dropped = MAX(64 - __builtin_clzll(amount | 1) - AMOUNT_BITS, 0);

    return amount >> dropped << dropped;
}

static int resources_order(const Pb__Needs *a, const Pb__Needs *b)
{
    int order = ORDER(a->n_resources, b->n_resources);

    for (size_t i = 0; !order && i < a->n_resources; i++)
        order = strcmp(a->resources[i]->name, b->resources[i]->name)
                    ?: ORDER(a->resources[i]->count, b->resources[i]->count);
    return order;
}

static int numbers_order(const job_t *a, const job_t *b)
{
    const uint64_t pairs[][2] = {
        {a->needs->cpus, b->needs->cpus},
        {amount_rounded(a->needs->memory), amount_rounded(b->needs->memory)},
        {amount_rounded(a->needs->gpu_memory), amount_rounded(b->needs->gpu_memory)},
        {a->needs->gpu_shares, b->needs->gpu_shares},
        {a->needs->gpu_optional, b->needs->gpu_optional},
        {a->needs->slotless, b->needs->slotless},
        {job_runs_together(a), job_runs_together(b)},
        {a->options->group_slots, b->options->group_slots},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return ORDER(pairs[i][0], pairs[i][1]);
    return 0;
}

static int shape_order(const lane_t *one, const lane_t *other)
{
    const job_t *a = one->first, *b = other->first;

    if (a->owner != b->owner || a->options == b->options)
        return ORDER(a->owner, b->owner);

    int order =
        strcmp(a->options->group, b->options->group) ?: ORDER(job_divides(a), job_divides(b));

    if (order || job_divides(a))
        return order;
    order = numbers_order(a, b) ?: resources_order(a->needs, b->needs);
    order = order ?: strcmp(a->options->on, b->options->on);
    return order ?: strcmp(a->needs->architecture, b->needs->architecture);
}

static int first_order(const lane_t *a, const lane_t *b)
{
    return job_turn_order(a->first, b->first);
}

static int next_order(const lane_t *a, const lane_t *b)
{
    return job_turn_order(a->next, b->next);
}

static int score_order(const job_t *a, const job_t *b)
{
    return ORDER(a->extras->score, b->extras->score) ?: job_turn_order(a, b);
}

/* NOLINTBEGIN: the library's own code */
RB_GENERATE_INTERNAL(lane_shapes, lane, by_shape, shape_order, __attribute__((unused)) static)
RB_GENERATE(lane_turns, lane, in_turn, first_order)
RB_GENERATE(own_lanes, lane, in_own_turn, first_order)
RB_GENERATE(open_lanes, lane, in_lineup, next_order)
RB_GENERATE(lane_jobs, job, in_lane, job_turn_order)
RB_GENERATE(apart_jobs, job, own_extras->in_apart, job_turn_order)
RB_GENERATE(dividing_jobs, job, own_extras->in_dividing, score_order)
/* NOLINTEND */

lane_t *lane_of(core_t *core, job_t *job)
{
    lane_t probe;

    probe.first = job;
    return RB_FIND(lane_shapes, &core->lane_shapes, &probe);
}

job_t *job_first_ready(core_t *core)
{
    const lane_t *lane = RB_MIN(lane_turns, &core->lanes);

    return lane ? lane->first : NULL;
}

void lane_set_offered(core_t *core, lane_t *lane, bool offered)
{
    if (offered && !lane->offered)
        LIST_INSERT_HEAD(&core->offered, lane, in_offered);
    else if (!offered && lane->offered)
        LIST_REMOVE(lane, in_offered);
    lane->offered = offered;
}

void job_offer(core_t *core, job_t *job)
{
    if (job->ready)
        lane_set_offered(core, lane_of(core, job), true);
}

/* `least` points into its first job's needs, so it is renewed with the first. */
static void lane_enter_turns(core_t *core, lane_t *lane)
{
    Pb__Needs before = lane->least;

    lane->first = RB_MIN(lane_jobs, &lane->jobs);
    lane->least = *lane->first->needs;
    lane->least.memory = before.memory;
    lane->least.gpu_memory = before.gpu_memory;
    RB_INSERT(lane_turns, &core->lanes, lane);
    RB_INSERT(own_lanes, &lane->first->user->lanes, lane);
}

static void lane_leave_turns(core_t *core, lane_t *lane)
{
    RB_REMOVE(lane_turns, &core->lanes, lane);
    RB_REMOVE(own_lanes, &lane->first->user->lanes, lane);
}

static lane_t *lane_new(core_t *core, job_t *job)
{
    lane_t *lane = mem_copy(&(lane_t){.first = job, .least = *job->needs}, sizeof *lane);

    if (RB_EMPTY(&job->user->lanes)) {
        TAILQ_INSERT_TAIL(&core->active_users, job->user, in_active);
        core->active_count++;
    }
    RB_INSERT(lane_shapes, &core->lane_shapes, lane);
    RB_INSERT(lane_jobs, &lane->jobs, job);
    lane_enter_turns(core, lane);
    return lane;
}

static void lane_free(core_t *core, lane_t *lane)
{
    user_t *user = lane->first->user;

    RB_REMOVE(lane_shapes, &core->lane_shapes, lane);
    lane_set_offered(core, lane, false);
    free(lane);
    if (RB_EMPTY(&user->lanes)) {
        TAILQ_REMOVE(&core->active_users, user, in_active);
        core->active_count--;
    }
}

static void lane_add(core_t *core, lane_t *lane, job_t *job)
{
    RB_INSERT(lane_jobs, &lane->jobs, job);
    lane->least.memory = MIN(lane->least.memory, job->needs->memory);
    lane->least.gpu_memory = MIN(lane->least.gpu_memory, job->needs->gpu_memory);
    if (job_turn_order(job, lane->first) < 0) {
        lane_leave_turns(core, lane);
        lane_enter_turns(core, lane);
    }
}

static void lane_remove(core_t *core, lane_t *lane, job_t *job)
{
    RB_REMOVE(lane_jobs, &lane->jobs, job);
    if (lane->first != job)
        return;
    lane_leave_turns(core, lane);
    if (RB_EMPTY(&lane->jobs))
        lane_free(core, lane);
    else
        lane_enter_turns(core, lane);
}

/* With half a task added, a few slots divide as evenly as whole numbers can. */
static void member_enter(job_t *job)
{
    job_extras(job)->score = (job->leased + 0.5) * job->needs->cpus / MAX(job->options->weight, 1);
    RB_INSERT(dividing_jobs, &job->group->dividing, job);
}

static bool job_goes_apart(const job_t *job)
{
    return job->needs->slotless || job_runs_together(job);
}

static void job_enter_ready(core_t *core, job_t *job)
{
    lane_t *lane = lane_of(core, job);

    if (lane)
        lane_add(core, lane, job);
    lane_set_offered(core, lane ?: lane_new(core, job), true);
    if (job_goes_apart(job)) {
        job_extras(job);
        RB_INSERT(apart_jobs, &core->apart, job);
    }
}

static void job_leave_ready(core_t *core, job_t *job)
{
    lane_remove(core, lane_of(core, job), job);
    if (job_goes_apart(job))
        RB_REMOVE(apart_jobs, &core->apart, job);
    core->offer |= job->reserving;
    job->reserving = false;
}

void job_set_ready(core_t *core, job_t *job, bool ready)
{
    if (job->ready && job_divides(job))
        RB_REMOVE(dividing_jobs, &job->group->dividing, job);
    if (ready && job_divides(job))
        member_enter(job);
    if (ready && !job->ready)
        job_enter_ready(core, job);
    else if (!ready && job->ready)
        job_leave_ready(core, job);
    job->ready = ready;
}

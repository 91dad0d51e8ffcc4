/* Keeps the jobs that have a task to hand out in their ready queues, and the ready queues in order.
 */
#include "jobmanager/core/state.h"

#include <stdlib.h>
#include <string.h>

#define AMOUNT_BITS 3 /* that tell the amounts of memory in different ready queues apart */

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

static int shape_order(const ready_queue_t *one, const ready_queue_t *other)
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

static int first_order(const ready_queue_t *a, const ready_queue_t *b)
{
    return job_turn_order(a->first, b->first);
}

static int next_order(const ready_queue_t *a, const ready_queue_t *b)
{
    return job_turn_order(a->next, b->next);
}

static int score_order(const job_t *a, const job_t *b)
{
    return ORDER(a->extras->score, b->extras->score) ?: job_turn_order(a, b);
}

/* NOLINTBEGIN: the library's own code */
RB_GENERATE_INTERNAL(ready_queue_shapes, ready_queue, by_shape, shape_order,
                     __attribute__((unused)) static)
RB_GENERATE(ready_queue_turns, ready_queue, in_turn, first_order)
RB_GENERATE(own_ready_queues, ready_queue, in_own_turn, first_order)
RB_GENERATE(open_ready_queues, ready_queue, in_queue_scan, next_order)
RB_GENERATE(ready_queue_jobs, job, in_ready_queue, job_turn_order)
RB_GENERATE(apart_jobs, job, own_extras->in_apart, job_turn_order)
RB_GENERATE(dividing_jobs, job, own_extras->in_dividing, score_order)
/* NOLINTEND */

ready_queue_t *ready_queue_of(core_t *core, job_t *job)
{
    ready_queue_t probe;

    probe.first = job;
    return RB_FIND(ready_queue_shapes, &core->ready_queue_shapes, &probe);
}

job_t *job_first_ready(core_t *core)
{
    const ready_queue_t *ready_queue = RB_MIN(ready_queue_turns, &core->ready_queues);

    return ready_queue ? ready_queue->first : NULL;
}

void ready_queue_set_offered(core_t *core, ready_queue_t *ready_queue, bool offered)
{
    if (offered && !ready_queue->offered)
        LIST_INSERT_HEAD(&core->offered, ready_queue, in_offered);
    else if (!offered && ready_queue->offered)
        LIST_REMOVE(ready_queue, in_offered);
    ready_queue->offered = offered;
}

void job_offer(core_t *core, job_t *job)
{
    if (job->ready)
        ready_queue_set_offered(core, ready_queue_of(core, job), true);
}

/* `least` points into its first job's needs, so it is renewed with the first. */
static void ready_queue_enter_turns(core_t *core, ready_queue_t *ready_queue)
{
    Pb__Needs before = ready_queue->least;

    ready_queue->first = RB_MIN(ready_queue_jobs, &ready_queue->jobs);
    ready_queue->least = *ready_queue->first->needs;
    ready_queue->least.memory = before.memory;
    ready_queue->least.gpu_memory = before.gpu_memory;
    RB_INSERT(ready_queue_turns, &core->ready_queues, ready_queue);
    RB_INSERT(own_ready_queues, &ready_queue->first->user->ready_queues, ready_queue);
}

static void ready_queue_leave_turns(core_t *core, ready_queue_t *ready_queue)
{
    RB_REMOVE(ready_queue_turns, &core->ready_queues, ready_queue);
    RB_REMOVE(own_ready_queues, &ready_queue->first->user->ready_queues, ready_queue);
}

static ready_queue_t *ready_queue_new(core_t *core, job_t *job)
{
    ready_queue_t *ready_queue =
        mem_copy(&(ready_queue_t){.first = job, .least = *job->needs}, sizeof *ready_queue);

    if (RB_EMPTY(&job->user->ready_queues)) {
        TAILQ_INSERT_TAIL(&core->active_users, job->user, in_active);
        core->active_count++;
    }
    RB_INSERT(ready_queue_shapes, &core->ready_queue_shapes, ready_queue);
    RB_INSERT(ready_queue_jobs, &ready_queue->jobs, job);
    ready_queue_enter_turns(core, ready_queue);
    return ready_queue;
}

static void ready_queue_free(core_t *core, ready_queue_t *ready_queue)
{
    user_t *user = ready_queue->first->user;

    RB_REMOVE(ready_queue_shapes, &core->ready_queue_shapes, ready_queue);
    ready_queue_set_offered(core, ready_queue, false);
    free(ready_queue);
    if (RB_EMPTY(&user->ready_queues)) {
        TAILQ_REMOVE(&core->active_users, user, in_active);
        core->active_count--;
    }
}

static void ready_queue_add(core_t *core, ready_queue_t *ready_queue, job_t *job)
{
    RB_INSERT(ready_queue_jobs, &ready_queue->jobs, job);
    ready_queue->least.memory = MIN(ready_queue->least.memory, job->needs->memory);
    ready_queue->least.gpu_memory = MIN(ready_queue->least.gpu_memory, job->needs->gpu_memory);
    if (job_turn_order(job, ready_queue->first) < 0) {
        ready_queue_leave_turns(core, ready_queue);
        ready_queue_enter_turns(core, ready_queue);
    }
}

static void ready_queue_remove(core_t *core, ready_queue_t *ready_queue, job_t *job)
{
    RB_REMOVE(ready_queue_jobs, &ready_queue->jobs, job);
    if (ready_queue->first != job)
        return;
    ready_queue_leave_turns(core, ready_queue);
    if (RB_EMPTY(&ready_queue->jobs))
        ready_queue_free(core, ready_queue);
    else
        ready_queue_enter_turns(core, ready_queue);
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
    ready_queue_t *ready_queue = ready_queue_of(core, job);

    if (ready_queue)
        ready_queue_add(core, ready_queue, job);
    ready_queue_set_offered(core, ready_queue ?: ready_queue_new(core, job), true);
    if (job_goes_apart(job)) {
        job_extras(job);
        RB_INSERT(apart_jobs, &core->apart, job);
    }
}

static void job_leave_ready(core_t *core, job_t *job)
{
    ready_queue_remove(core, ready_queue_of(core, job), job);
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

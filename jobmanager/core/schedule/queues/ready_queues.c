/* Keeps the ready jobs in their ready queues, and the queues in order. */
#include "jobmanager/core/schedule/queues/ready_queues.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/schedule/queues/worker_lists.h"
#include "jobmanager/core/state/apply.h"
#include "jobmanager/core/state/homes.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/wakeups.h"

#include <stdlib.h>
#include <string.h>

#define AMOUNT_BITS 3 /* that tell the amounts of memory in different ready queues apart */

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
        {a->options->checkpoints, b->options->checkpoints},
        {a->options->group_slots, b->options->group_slots},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return ORDER(pairs[i][0], pairs[i][1]);
    return 0;
}

static int shape_order(const ready_queue_t *one, const ready_queue_t *other)
{
    const job_t *a = one->first->job, *b = other->first->job;

    if (a->owner != b->owner || a->options == b->options)
        return ORDER(a->owner, b->owner);

    int order = strcmp(a->options->group, b->options->group)
                    ?: ORDER(job_shares_by_weight(a), job_shares_by_weight(b));

    if (order || job_shares_by_weight(a))
        return order;
    order = numbers_order(a, b) ?: resources_order(a->needs, b->needs);
    order = order ?: strcmp(a->options->on, b->options->on);
    return order ?: strcmp(a->needs->architecture, b->needs->architecture);
}

int turn_order(const queued_job_t *a, const queued_job_t *b)
{
    return ORDER(b->job->options->priority, a->job->options->priority) ?: ORDER(a->rank, b->rank) ?: ORDER(a->job->row.id, b->job->row.id);
}

static int first_order(const ready_queue_t *a, const ready_queue_t *b)
{
    return turn_order(a->first, b->first);
}

static int next_order(const ready_queue_t *a, const ready_queue_t *b)
{
    return turn_order(a->next, b->next);
}

static int share_order(const queued_job_t *a, const queued_job_t *b)
{
    return ORDER(a->rare->share, b->rare->share) ?: turn_order(a, b);
}

RB_PROTOTYPE(ready_queue_shapes, ready_queue, by_shape, )

/* The library's own code, on which the linter would spend minutes. */
#ifndef __clang_analyzer__
RB_GENERATE(ready_queue_shapes, ready_queue, by_shape, shape_order)
RB_GENERATE(ready_queue_turns, ready_queue, in_turn, first_order)
RB_GENERATE(own_ready_queues, ready_queue, in_own_turn, first_order)
RB_GENERATE(open_ready_queues, ready_queue, in_queue_scan, next_order)
RB_GENERATE(queued_jobs, queued_job, in_queue, turn_order)
RB_GENERATE(unslotted_jobs, queued_job, rare->in_unslotted, turn_order)
RB_GENERATE(job_shares, queued_job, rare->in_shares, share_order)
#endif

job_t *job_first_ready(core_t *core)
{
    const ready_queue_t *queue = RB_MIN(ready_queue_turns, &core->scheduler->turns);

    return queue ? queue->first->job : NULL;
}

void ready_queue_set_offered(core_t *core, ready_queue_t *queue, bool offered)
{
    if (offered && !queue->offered)
        LIST_INSERT_HEAD(&core->scheduler->offered, queue, in_offered);
    else if (!offered && queue->offered)
        LIST_REMOVE(queue, in_offered);
    queue->offered = offered;
}

static user_queues_t *user_queues(core_t *core, const job_t *job)
{
    scheduler_t *self = core->scheduler;

    while (self->users.count < job->owner) {
        user_queues_t fresh = {.user = core->users.at[self->users.count]};

        VECTOR_PUSH(self->users, mem_copy(&fresh, sizeof fresh));
    }
    return self->users.at[job->owner - 1];
}

/* `least` points into its first job's needs, so it is renewed with the first. */
static void queue_enter_turns(core_t *core, ready_queue_t *queue)
{
    Pb__Needs before = queue->least;

    queue->first = RB_MIN(queued_jobs, &queue->jobs);
    queue->least = *queue->first->job->needs;
    queue->least.memory = before.memory;
    queue->least.gpu_memory = before.gpu_memory;
    RB_INSERT(ready_queue_turns, &core->scheduler->turns, queue);
    RB_INSERT(own_ready_queues, &user_queues(core, queue->first->job)->queues, queue);
}

static void queue_leave_turns(core_t *core, ready_queue_t *queue)
{
    RB_REMOVE(ready_queue_turns, &core->scheduler->turns, queue);
    RB_REMOVE(own_ready_queues, &user_queues(core, queue->first->job)->queues, queue);
}

static ready_queue_t *queue_new(core_t *core, queued_job_t *first)
{
    scheduler_t *self = core->scheduler;
    user_queues_t *own = user_queues(core, first->job);
    ready_queue_t *queue =
        mem_copy(&(ready_queue_t){.first = first, .least = *first->job->needs}, sizeof *queue);

    if (RB_EMPTY(&own->queues)) {
        TAILQ_INSERT_TAIL(&self->active_users, own, in_active);
        self->active_count++;
    }
    RB_INSERT(ready_queue_shapes, &self->shapes, queue);
    RB_INSERT(queued_jobs, &queue->jobs, first);
    queue_enter_turns(core, queue);
    return queue;
}

static void queue_free(core_t *core, ready_queue_t *queue)
{
    scheduler_t *self = core->scheduler;
    user_queues_t *own = user_queues(core, queue->first->job);

    RB_REMOVE(ready_queue_shapes, &self->shapes, queue);
    ready_queue_set_offered(core, queue, false);
    free(queue);
    if (RB_EMPTY(&own->queues)) {
        TAILQ_REMOVE(&self->active_users, own, in_active);
        self->active_count--;
    }
}

static ready_queue_t *queue_add(core_t *core, queued_job_t *queued)
{
    ready_queue_t probe;

    probe.first = queued;

    ready_queue_t *queue = RB_FIND(ready_queue_shapes, &core->scheduler->shapes, &probe);

    if (!queue)
        return queue_new(core, queued);
    RB_INSERT(queued_jobs, &queue->jobs, queued);
    queue->least.memory = MIN(queue->least.memory, queued->job->needs->memory);
    queue->least.gpu_memory = MIN(queue->least.gpu_memory, queued->job->needs->gpu_memory);
    if (turn_order(queued, queue->first) < 0) {
        queue_leave_turns(core, queue);
        queue_enter_turns(core, queue);
    }
    return queue;
}

static void queue_remove(core_t *core, ready_queue_t *queue, queued_job_t *queued)
{
    RB_REMOVE(queued_jobs, &queue->jobs, queued);
    if (queue->first != queued)
        return;
    queue_leave_turns(core, queue);
    if (RB_EMPTY(&queue->jobs))
        queue_free(core, queue);
    else
        queue_enter_turns(core, queue);
}

/* With half a task added, a few slots divide as evenly as whole numbers can. */
static void share_enter(queued_job_t *queued)
{
    const job_t *job = queued->job;

    queued->rare->share = (job->leased + 0.5) * job->needs->cpus / MAX(job->options->weight, 1);
    RB_INSERT(job_shares, &queued->queue->shares, queued);
}

void job_share_renew(job_t *job)
{
    if (!job->queued)
        return;
    RB_REMOVE(job_shares, &job->queued->queue->shares, job->queued);
    share_enter(job->queued);
}

bool job_is_unslotted(const job_t *job)
{
    return job->needs->slotless || job_runs_together(job);
}

static void homes_list(core_t *core, const homes_t *homes)
{
    const home_t *home;

    TAILQ_FOREACH (home, &homes->turns, in_turn)
        if (home->worker)
            worker_list_set(core, WORKERS_WITH_INPUTS, worker_find(core, home->worker), true);
}

static void job_enqueue(core_t *core, job_t *job)
{
    bool rare = job_is_unslotted(job) || job_shares_by_weight(job);
    queued_job_t *queued = mem_zeroed(sizeof *queued + rare * sizeof *queued->rare);

    job->queued = queued;
    queued->job = job;
    queued->rank = job->row.rank;
    queued->queue = queue_add(core, queued);
    if (job_shares_by_weight(job))
        share_enter(queued);
    if (job_is_unslotted(job))
        RB_INSERT(unslotted_jobs, &core->scheduler->unslotted, queued);
    if (job->extras->homes)
        homes_list(core, job->extras->homes);
}

void job_offer(core_t *core, job_t *job)
{
    if (!job->ready)
        return;
    if (!job->queued)
        job_enqueue(core, job);
    ready_queue_set_offered(core, job->queued->queue, true);
}

void job_dequeue(core_t *core, job_t *job)
{
    queued_job_t *queued = job->queued;

    if (!queued)
        return;
    if (job_shares_by_weight(job))
        RB_REMOVE(job_shares, &queued->queue->shares, queued);
    if (job_is_unslotted(job))
        RB_REMOVE(unslotted_jobs, &core->scheduler->unslotted, queued);
    queue_remove(core, queued->queue, queued);
    if (queued->reserving)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
    free(queued);
    job->queued = NULL;
}

/* The job's alarm has to come soon. */
void job_decline(core_t *core, job_t *job)
{
    if (!job->queued->declined)
        job_touch(core, job);
    job->queued->declined = true;
}

bool job_is_declined(const job_t *job)
{
    return job->queued && job->queued->declined;
}

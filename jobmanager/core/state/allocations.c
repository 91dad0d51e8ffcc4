/* Keeps the sums of what leases take: of a worker, the cluster, a user, a group and a job. */
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/wakeups.h"

#include <stdlib.h>
#include <string.h>

/* What a task of unknown length is taken to add to its user's use. */
#define UNKNOWN_TASK_TIME (10 * SECOND)

double job_task_charge(const job_t *job)
{
    double each = job->task_time ? (double)job->task_time : job->work ?: UNKNOWN_TASK_TIME;

    return job->needs->slotless ? 0 : each * job->needs->cpus;
}

static struct count_in_use *count_find(const counts_t *counts, const char *name)
{
    for (size_t i = 0; i < counts->count; i++)
        if (strcmp(counts->at[i].name, name) == 0)
            return &counts->at[i];
    return NULL;
}

uint64_t count_in_use(const counts_t *counts, const char *name)
{
    const struct count_in_use *found = count_find(counts, name);

    return found ? found->count : 0;
}

static void count_change(counts_t *counts, const char *name, uint64_t change)
{
    struct count_in_use *found = count_find(counts, name);

    if (!found) {
        VECTOR_PUSH(*counts, (struct count_in_use){mem_string(name), change});
    } else if ((found->count += change) == 0) {
        free(found->name);
        *found = counts->at[--counts->count];
    }
}

void counts_free(counts_t *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        free(counts->at[i].name);
    free(counts->at);
}

uint64_t named_count(named_counts_t counts, const char *name, uint64_t otherwise)
{
    for (size_t i = 0; i < counts.count; i++)
        if (strcmp(counts.at[i].name, name) == 0)
            return counts.at[i].count;
    return otherwise;
}

void user_configure(const core_t *core, user_t *user)
{
    named_counts_t shares = core->settings.shares, slots = core->settings.user_slots;

    user->weight = (uint32_t)named_count(shares, user->row.name, named_count(shares, "*", 1));
    user->slot_limit = (uint32_t)named_count(slots, user->row.name, named_count(slots, "*", 0));
    user->disk.limit = named_count(core->settings.user_disk, user->row.name,
                                   named_count(core->settings.user_disk, "*", 0));
    user->disk.refused_until = 0;
}

static void resources_allocate(core_t *core, allocated_t *allocated, const Pb__Needs *needs,
                               const span_row_t *lease, int64_t tasks)
{
    for (uint64_t left = lease->gpus; left; left &= left - 1)
        allocated->card_parts[__builtin_ctzll(left)] += lease->card_parts * (uint32_t)tasks;
    for (size_t i = 0; i < needs->n_resources; i++) {
        const Pb__Resource *resource = needs->resources[i];

        count_change(&allocated->counts, resource->name, resource->count * (uint64_t)tasks);
        count_change(&core->counts, resource->name, resource->count * (uint64_t)tasks);
    }
}

/* Limits are on what runs at once, to which tasks queued behind a worker's slots add nothing. */
static void slots_allocate(job_worker_t *job_worker)
{
    job_t *job = job_worker->job;
    worker_t *worker = job_worker->worker;
    uint32_t most = MIN(job_cap(job) ?: UINT32_MAX, worker->row.slots);
    int64_t change = (int64_t)MIN(job_worker->cpus, most) - job_worker->slots;
    uint32_t behind = most < worker->row.slots ? job_worker->cpus - MIN(job_worker->cpus, most) : 0;

    worker->allocated.cpus -= behind - job_worker->behind;
    worker->allocated.behind += behind - job_worker->behind;
    job_worker->behind = behind;
    job_worker->slots += (uint32_t)change;
    job->slots += (uint32_t)change;
    job->user->cpus += (uint64_t)change;
    if (job->group)
        job->group->leased += (uint32_t)change;
}

void allocations_change(core_t *core, job_worker_t *job_worker, const span_row_t *lease, int sign)
{
    job_t *job = job_worker->job;
    worker_t *worker = job_worker->worker;
    int64_t tasks = sign * (int64_t)span_size(lease);
    int64_t cpus = lease->extra ? 0 : tasks * job->needs->cpus;

    job_worker->held += (uint32_t)tasks;
    job->leased += (uint32_t)tasks;
    core->leased += (uint64_t)tasks;
    worker->held += (uint32_t)tasks;
    worker->suspects += lease->losses >= SUSPECT_LOSSES ? (uint32_t)tasks : 0;
    worker->allocated.cpus += (uint32_t)cpus;
    worker->allocated.extra += lease->extra ? (uint32_t)tasks : 0;
    if (lease->extra)
        count_change(&worker->allocated.extra_by_user, job->user->row.name, (uint64_t)tasks);
    job->extra += lease->extra ? (uint32_t)tasks : 0;
    job_worker->cpus += (uint32_t)cpus;
    slots_allocate(job_worker);
    worker->allocated.memory += span_memory(job, lease) * (uint64_t)tasks;
    if (!job->plain)
        resources_allocate(core, &worker->allocated, job->needs, lease, tasks);

    job->user->charge -= job_worker->charge;
    job_worker->charge = job_task_charge(job) * job_worker->held;
    job->user->charge += job_worker->charge;

    /* What one worker gives back may be what another lacked. */
    if (sign < 0 && job->options->max_workers)
        wake_scheduler(core, (wakeup_t){.reason = WAKE_JOB_HAS_TASKS, .job = job->row.id});
    if (sign < 0 && (job->options->group_slots || job->user->slot_limit || job->needs->n_resources))
        wake_scheduler(core, (wakeup_t){.reason = WAKE_ROOM});
}

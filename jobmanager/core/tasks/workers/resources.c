/* How many of a job's tasks fit a worker: ever, and now. */
#include "jobmanager/core/tasks/workers/resources.h"
#include "jobmanager/core/state/allocations.h"
#include "jobmanager/core/state/indexes.h"

#include <string.h>

static const allocated_t nothing_allocated;
static const reserved_t nothing_reserved;

uint32_t worker_free_slots(const worker_t *worker)
{
    uint32_t taken = worker->allocated.cpus + worker->dying + worker->speculative_attempts;

    return worker_takes_tasks(worker) && taken < worker->row.slots ? worker->row.slots - taken : 0;
}

static uint32_t times_within(uint64_t whole, uint64_t taken, uint64_t each)
{
    return (uint32_t)MIN((whole - MIN(whole, taken)) / each, UINT32_MAX);
}

/* How much of that card a task takes; over CARD_PARTS if the card does not suit it. */
static uint64_t card_parts(const Pb__Needs *needs, const Pb__Gpu *card)
{
    uint64_t by_share = (uint64_t)MIN(needs->gpu_shares, GPU_SHARES) * (CARD_PARTS / GPU_SHARES);

    if (card->alone && needs->gpu_shares > GPU_SHARES)
        return CARD_PARTS + 1;
    if (!card->memory)
        return by_share ?: CARD_PARTS;
    if (needs->gpu_memory > card->memory)
        return UINT64_MAX;
    return MAX(MAX(by_share, 1),
               (uint64_t)((double)needs->gpu_memory / (double)card->memory * CARD_PARTS));
}

static uint32_t cards_wanted(const Pb__Needs *needs)
{
    return MAX(needs->gpu_shares / GPU_SHARES, 1);
}

static uint32_t cards_room(const worker_t *worker, const Pb__Needs *needs,
                           const allocated_t *allocated)
{
    uint64_t outside = allocated == &nothing_allocated ? 0 : worker->gpus_taken_outside;
    uint64_t places = 0;

    for (size_t g = 0; g < worker->node->n_gpus; g++)
        if (!(outside >> g & 1))
            places += times_within(CARD_PARTS, allocated->card_parts[g],
                                   card_parts(needs, worker->node->gpus[g]));
    return (uint32_t)MIN(places / cards_wanted(needs), UINT32_MAX);
}

/* The fullest cards that have room, so that whole ones stay free. */
void cards_choose(const worker_t *worker, const job_t *job, const reserved_t *reserved,
                  span_row_t *lease)
{
    const allocated_t *allocated = &worker->allocated;

    if (!job_wants_gpus(job) || (reserved && reserved->gpus) ||
        cards_room(worker, job->needs, allocated) == 0)
        return;
    for (uint32_t n = 0; n < cards_wanted(job->needs); n++) {
        size_t best = GPUS_LIMIT;

        for (size_t g = 0; g < worker->node->n_gpus; g++) {
            uint64_t parts = card_parts(job->needs, worker->node->gpus[g]);

            if (!((worker->gpus_taken_outside | lease->gpus) >> g & 1) &&
                times_within(CARD_PARTS, allocated->card_parts[g], parts) > 0 &&
                (best == GPUS_LIMIT || allocated->card_parts[g] > allocated->card_parts[best])) {
                best = g;
                lease->card_parts = (uint32_t)parts;
            }
        }
        lease->gpus |= 1ULL << (best % GPUS_LIMIT);
    }
}

static bool name_is_reserved(const reserved_t *reserved, const char *name)
{
    for (size_t i = 0; i < reserved->name_count; i++)
        if (strcmp(reserved->names[i], name) == 0)
            return true;
    return false;
}

/* A name that the manager declares is the cluster's, whatever a worker says. */
static uint32_t count_room(const core_t *core, const worker_t *worker, const Pb__Resource *wanted,
                           const allocated_t *allocated)
{
    uint64_t shared = named_count(core->settings.resources, wanted->name, 0);

    if (shared)
        return times_within(
            shared, allocated == &nothing_allocated ? 0 : count_in_use(&core->counts, wanted->name),
            wanted->count);
    for (size_t i = 0; i < worker->node->n_resources; i++)
        if (strcmp(worker->node->resources[i]->name, wanted->name) == 0)
            return times_within(worker->node->resources[i]->count,
                                count_in_use(&allocated->counts, wanted->name), wanted->count);
    return 0;
}

/* Cores aside. Names in *scarce what allows none. */
static uint32_t room_beside(const core_t *core, const worker_t *worker, const Pb__Needs *needs,
                            const allocated_t *allocated, const reserved_t *reserved,
                            const char **scarce)
{
    uint32_t room = UINT32_MAX;

    if (needs->memory) {
        room =
            times_within(worker->node->memory, allocated->memory + reserved->memory, needs->memory);
        *scarce = "memory";
    }
    if (room && needs_require_gpus(needs)) {
        room = reserved->gpus ? 0 : MIN(room, cards_room(worker, needs, allocated));
        *scarce = "GPUs or GPU memory";
    }
    for (size_t i = 0; room && i < needs->n_resources; i++) {
        *scarce = needs->resources[i]->name;
        room = name_is_reserved(reserved, *scarce)
                   ? 0
                   : MIN(room, count_room(core, worker, needs->resources[i], allocated));
    }
    return room;
}

/* One that has not reconnected since the manager started is taken to lack nothing. */
const char *resources_lacking(const core_t *core, const worker_t *worker, const Pb__Needs *needs)
{
    const char *scarce = NULL;

    if (!worker->node)
        return NULL;
    if (*needs->architecture && strcmp(needs->architecture, worker->node->architecture) != 0)
        return "architecture";
    if (needs->cpus > worker->row.slots)
        return "cores";
    return room_beside(core, worker, needs, &nothing_allocated, &nothing_reserved, &scarce)
               ? NULL
               : scarce;
}

/* Now, cores aside. */
uint32_t resources_spare(const core_t *core, const worker_t *worker, const Pb__Needs *needs,
                         const reserved_t *reserved)
{
    const char *scarce;

    return room_beside(core, worker, needs, &worker->allocated, reserved ?: &nothing_reserved,
                       &scarce);
}

/* Under the counts that the whole cluster shares: now, or ever. */
uint32_t resources_shared_room(const core_t *core, const Pb__Needs *needs, bool now)
{
    uint32_t room = UINT32_MAX;

    for (size_t i = 0; i < needs->n_resources; i++) {
        const Pb__Resource *wanted = needs->resources[i];
        uint64_t shared = named_count(core->settings.resources, wanted->name, 0);
        uint64_t taken = now ? count_in_use(&core->counts, wanted->name) : 0;

        if (shared)
            room = MIN(room, times_within(shared, taken, wanted->count));
    }
    return room;
}

uint32_t resources_capacity(const core_t *core, const worker_t *worker, const job_t *job)
{
    const char *scarce;

    return MIN(
        worker->row.slots / job->needs->cpus,
        room_beside(core, worker, job->needs, &nothing_allocated, &nothing_reserved, &scarce));
}

uint32_t resources_room(const core_t *core, const worker_t *worker, const job_t *job,
                        const reserved_t *reserved)
{
    const char *scarce;

    reserved = reserved ?: &nothing_reserved;

    uint32_t room = job->needs->slotless
                        ? UINT32_MAX
                        : times_within(worker_free_slots(worker), reserved->cpus, job->needs->cpus);

    if (job->plain || room == 0)
        return room;

    uint32_t beside = room_beside(core, worker, job->needs, &worker->allocated, reserved, &scarce);

    /* Tasks that are being ended still hold what they had, and which that is is not known. */
    return worker->dying && (beside != UINT32_MAX || job_wants_gpus(job)) ? 0 : MIN(room, beside);
}

/* Keeps for a waiting job all that it will need from what is free now. If it waits for something
 * other than cores, the task that gives that back gives a core back too. True if another
 * such job would keep no more cores. */
bool resources_reserve(const core_t *core, worker_t *worker, job_t *job, reserved_t *reserved)
{
    const Pb__Needs *needs = job->needs;
    const job_worker_t *job_worker = job_worker_find(job, worker);
    const char *scarce = NULL;
    bool only_cores =
        room_beside(core, worker, job->needs, &worker->allocated, reserved, &scarce) > 0;
    bool own_will_do = !only_cores && job_worker && job_worker->held;

    if (!own_will_do)
        reserved->cpus += needs->cpus - !only_cores;
    if (!own_will_do || strcmp(scarce, "memory") == 0)
        reserved->memory += needs->memory;
    reserved->gpus |= needs_require_gpus(needs);
    for (size_t i = 0; i < needs->n_resources && reserved->name_count < COUNT_OF(reserved->names);
         i++)
        if (!name_is_reserved(reserved, needs->resources[i]->name))
            reserved->names[reserved->name_count++] = needs->resources[i]->name;
    return !own_will_do && !only_cores && needs->cpus == 1;
}

/* What a task lacks there now, cores aside; NULL if nothing. */
const char *resources_scarce(const core_t *core, const worker_t *worker, const job_t *job)
{
    const char *scarce = NULL;

    return room_beside(core, worker, job->needs, &worker->allocated, &nothing_reserved, &scarce)
               ? NULL
               : scarce;
}

/* The cards, memory and resource ids that a slot's process has. The manager books them for a
 * task, but a warm runner keeps its hold after the task, so it must go before they are used again.
 */
#include "common/base/clock.h"
#include "worker/executor/runner.h"

#include <ctype.h>
#include <string.h>

#define RETRY_PAUSE (10 * MILLISECOND)

static uint64_t count_needed(const Pb__Needs *needs, const resource_t *resource)
{
    for (size_t i = 0; i < needs->n_resources; i++)
        if (strcmp(needs->resources[i]->name, resource->name) == 0)
            return needs->resources[i]->count;
    return 0;
}

static bool id_is_held(const executor_t *executor, const char *id)
{
    for (size_t i = 0; i < executor->slots.count; i++) {
        const claim_t *claim = &executor->slots.at[i]->claim;
        for (size_t j = 0; j < claim->ids.count; j++)
            if (claim->ids.at[j].id == id)
                return true;
    }
    return false;
}

/* False if there are too few free. */
static bool ids_pick(exec_slot_t *slot, const Pb__Needs *needs)
{
    const inventory_t *inventory = slot->executor->settings->inventory;

    for (size_t r = 0; r < inventory->resources.count; r++) {
        const resource_t *resource = &inventory->resources.at[r];
        uint64_t left = resource->ids ? MIN(count_needed(needs, resource), resource->count) : 0;

        for (size_t i = 0; left > 0 && i < resource->count; i++) {
            if (id_is_held(slot->executor, resource->ids[i]))
                continue;
            VECTOR_PUSH(slot->claim.ids, (claimed_id_t){resource, resource->ids[i]});
            left--;
        }
        if (left > 0)
            return false;
    }
    return true;
}

/* The runners of one job may share a card, since each has the part that the job asked for. */
static bool is_in_the_way(const claim_t *claim, const worker_batch_t *batch, bool short_of_ids)
{
    const Pb__Needs *needs = batch->job->needs;
    bool same_job = claim->job == batch->job->serial;
    bool shares_card = same_job && needs->gpu_shares < GPU_SHARES;

    return (claim->gpus & batch->terms.gpus && !shares_card) ||
           (claim->memory && needs->memory && !same_job) || (short_of_ids && claim->ids.count > 0);
}

static void gpus_held_tell(const executor_t *executor)
{
    uint64_t held = 0;

    for (size_t i = 0; i < executor->slots.count; i++)
        held |= executor->slots.at[i]->claim.gpus;
    load_monitor_set_gpus_held(executor->settings->monitor, held);
}

bool claim_take(exec_slot_t *slot, const worker_batch_t *batch)
{
    executor_t *executor = slot->executor;
    const Pb__Needs *needs = batch->job->needs;
    claim_t *claim = &slot->claim;

    if (!batch->terms.gpus && !needs->memory && needs->n_resources == 0)
        return true;
    bool short_of_ids = !ids_pick(slot, needs), waits = short_of_ids;
    for (size_t i = 0; i < executor->slots.count; i++) {
        exec_slot_t *other = executor->slots.at[i];
        if (other->use == EXEC_SLOT_RUNNER && runner_is_idle(other->runner) &&
            is_in_the_way(&other->claim, batch, short_of_ids)) {
            runner_retire(other->runner);
            waits = true;
        }
    }
    if (waits) {
        claim->ids.count = 0;
        loop_alarm(executor->loop, &executor->retry, clock_steady() + RETRY_PAUSE);
        return false;
    }
    claim->job = batch->job->serial;
    claim->gpus = batch->terms.gpus;
    claim->memory = needs->memory > 0;
    gpus_held_tell(executor);
    return true;
}

void claim_release(exec_slot_t *slot)
{
    claim_t *claim = &slot->claim;
    bool had_gpus = claim->gpus != 0;

    claim->job = claim->gpus = claim->ids.count = 0;
    claim->memory = false;
    if (had_gpus)
        gpus_held_tell(slot->executor);
}

static void gpus_list(const claim_t *claim, const gpu_offer_t *gpus, const char *variable,
                      bool by_place, bytes_t *env)
{
    size_t listed = 0;

    bytes_format(env, "%s=", variable);
    for (size_t card = 0; card < gpus->count; card++) {
        if (!(claim->gpus >> card & 1))
            continue;
        bytes_add_text(env, listed ? "," : "");
        if (by_place)
            bytes_format(env, "%zu", listed);
        else
            bytes_add_text(env, gpus->at[card].info->id);
        listed++;
    }
    VECTOR_PUSH(*env, '\0');
}

/* HIP reads CUDA's variable too, and counts among the cards that AMD's own has left. */
static void gpus_export(const claim_t *claim, const gpu_offer_t *gpus, bytes_t *env)
{
    if (gpus->is_amd)
        gpus_list(claim, gpus, "ROCR_VISIBLE_DEVICES", false, env);
    gpus_list(claim, gpus, "CUDA_VISIBLE_DEVICES", gpus->is_amd, env);
}

void claim_export(const exec_slot_t *slot, bytes_t *env)
{
    const inventory_t *inventory = slot->executor->settings->inventory;
    const claim_t *claim = &slot->claim;

    if (inventory->gpus.restricts_tasks)
        gpus_export(claim, &inventory->gpus, env);
    for (size_t i = 0; i < claim->ids.count; i++) {
        const claimed_id_t *held = &claim->ids.at[i];

        if (i > 0 && held[-1].resource == held->resource) {
            env->at[env->count - 1] = ',';
        } else {
            bytes_add_text(env, "JM_RESOURCE_");
            for (const unsigned char *at = (unsigned char *)held->resource->name; *at; at++)
                VECTOR_PUSH(*env, isalnum(*at) ? toupper(*at) : '_');
            bytes_add_text(env, "=");
        }
        bytes_append(env, held->id, strlen(held->id) + 1);
    }
}

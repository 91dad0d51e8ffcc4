/* What each user has used, and ListUsage. These sums and the workers' speeds are stored a few
 * seconds late, so that they add nothing to a busy manager's commits. */
#include "jobmanager/core/queue_scan.h"
#include "jobmanager/core/requests.h"

#include <math.h>

#define FLUSH_DELAY (5 * SECOND)

static void usage_decay(const core_t *core, usage_row_t *tally)
{
    if (core->now.wall > tally->at)
        tally->recent *=
            exp2((double)(tally->at - core->now.wall) / (double)core->settings.usage_half_life);
    tally->at = core->now.wall;
}

double usage_score(core_t *core, user_t *user)
{
    if (core->now.wall - user->tally.at > SECOND)
        usage_decay(core, &user->tally);
    return (user->tally.recent + user->charge) / user->weight;
}

void usage_add(core_t *core, const job_t *job, const span_row_t *lease, const outcome_t *outcome)
{
    usage_row_t *tally = &job->user->tally;
    uint64_t slot_time = lease->extra ? 0 : MAX(outcome->duration, 1) * job->needs->cpus;

    if (tally->at != core->now.wall)
        usage_decay(core, tally);
    tally->tasks++;
    tally->slot_time += slot_time;
    tally->recent += (double)slot_time;
    tally->cpu_time += MIN(outcome->cpu_time, DURATION_LIMIT);
    if (lease->gpus)
        tally->gpu_time +=
            (uint64_t)((double)outcome->duration * __builtin_popcountll(lease->gpus) *
                       lease->card_parts / CARD_PARTS);
}

static void on_flush(core_t *core, alarm_t *alarm)
{
    worker_t *worker;

    (void)alarm;
    for (size_t i = 0; i < core->users.count; i++)
        if (core->users.at[i]->tally.tasks != core->users.at[i]->usage.tasks)
            core_record(core, (record_t){.kind = RECORD_USAGE, .usage = core->users.at[i]->tally});
    while ((worker = TAILQ_FIRST(&core->lists[WORKERS_LEARNT]))) {
        worker_row_t row = worker->row;

        row.speed = worker->speeds[0];
        row.gpu_speed = worker->speeds[1];
        worker_record(core, row);
        worker_list_set(core, WORKERS_LEARNT, worker, false);
    }
}

void flush_later(core_t *core)
{
    if (!core->flush.serial)
        alarm_set(core, &core->flush, core->now.steady + FLUSH_DELAY, on_flush);
}

void core_flush(core_t *core)
{
    on_flush(core, NULL);
}

/* Prefetched tasks are leased, but hold no slot. */
static void slots_count(core_t *core, Pb__Usage **by_user)
{
    for (size_t w = 0; w < core->workers.count; w++) {
        const worker_t *worker = core->workers.at[w];

        for (size_t i = 0; i < worker->running.count; i++) {
            const job_t *job = job_find(core, worker->running.at[i].job);

            if (job && !job->needs->slotless)
                by_user[job->owner - 1]->slots += job->needs->cpus;
        }
    }
}

void on_list_usage(core_t *core, const request_t *request)
{
    Pb__Usages *list = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_USAGES);
    arena_t *arena = outbox_arena(core);

    list->fair = core->settings.fair;
    list->users = arena_alloc(arena, core->users.count * sizeof(Pb__Usage *));
    for (size_t i = 0; i < core->users.count; i++) {
        user_t *user = core->users.at[i];
        Pb__Usage *usage = list->users[i] = WIRE_NEW(arena, usage);

        usage_decay(core, &user->tally);
        usage->user = arena_string(arena, user->row.name);
        usage->tasks = user->tally.tasks;
        usage->slot_time = user->tally.slot_time;
        usage->cpu_time = user->tally.cpu_time;
        usage->gpu_time = user->tally.gpu_time;
        usage->recent = (uint64_t)user->tally.recent;
        usage->weight = user->weight;
        usage->slot_limit = user->slot_limit;
    }
    slots_count(core, list->users);
    for (size_t i = 0; i < core->users.count; i++)
        if (!core->users.at[i]->row.pool)
            list->users[list->n_users++] = list->users[i];
}

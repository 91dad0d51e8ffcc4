/* What each user has used. These sums and the workers' speeds are stored a few
 * seconds late, so that they add nothing to a busy manager's commits. */
#include "jobmanager/core/tasks/usage.h"
#include "jobmanager/core/state/outbox.h"

#include <math.h>

#define FLUSH_DELAY (5 * SECOND)

void usage_decay(const core_t *core, usage_row_t *usage)
{
    if (core->now.wall > usage->at)
        usage->recent *=
            exp2((double)(usage->at - core->now.wall) / (double)core->settings.usage_half_life);
    usage->at = core->now.wall;
}

double usage_score(core_t *core, user_t *user)
{
    if (core->now.wall - user->usage_now.at > SECOND)
        usage_decay(core, &user->usage_now);
    return (user->usage_now.recent + user->charge) / user->weight;
}

void usage_add(core_t *core, const job_t *job, const span_row_t *lease, const outcome_t *outcome)
{
    usage_row_t *usage = &job->user->usage_now;
    uint64_t slot_time = lease->extra ? 0 : MAX(outcome->duration, 1) * job->needs->cpus;

    if (usage->at != core->now.wall)
        usage_decay(core, usage);
    usage->tasks++;
    usage->slot_time += slot_time;
    usage->recent += (double)slot_time;
    usage->cpu_time += MIN(outcome->cpu_time, DURATION_LIMIT);
    if (lease->gpus)
        usage->gpu_time +=
            (uint64_t)((double)outcome->duration * __builtin_popcountll(lease->gpus) *
                       lease->card_parts / CARD_PARTS);
}

static void on_flush(core_t *core, alarm_t *alarm)
{
    (void)alarm;
    for (size_t i = 0; i < core->users.count; i++)
        if (core->users.at[i]->usage_now.tasks != core->users.at[i]->usage.tasks)
            core_record(core,
                        (record_t){.kind = RECORD_USAGE, .usage = core->users.at[i]->usage_now});
    for (size_t i = 0; i < core->unsaved_speeds.count; i++) {
        worker_t *worker = core->unsaved_speeds.at[i];
        worker_row_t row = worker->row;

        row.speed = worker->speeds[0];
        row.gpu_speed = worker->speeds[1];
        worker_record(core, row);
        worker->speed_unsaved = false;
    }
    core->unsaved_speeds.count = 0;
}

void flush_later(core_t *core)
{
    if (!core->flush.serial)
        alarm_set(core, &core->flush, core->now.steady + FLUSH_DELAY, on_flush);
}

void usage_flush(core_t *core)
{
    on_flush(core, NULL);
}

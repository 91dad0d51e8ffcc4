/* Ranks the connected workers by speed, about once a second. */
#include "jobmanager/core/schedule/queues/ranking.h"
#include "jobmanager/core/schedule/private.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/tasks/attempts/run_times.h"

#include <math.h>
#include <stdlib.h>

#define RANKING_LASTS SECOND

static int faster_first(const void *a, const void *b)
{
    const ranked_t *left = a, *right = b;

    return ORDER(right->speed, left->speed) ?: ORDER(left->worker->row.id, right->worker->row.id);
}

void workers_rank(core_t *core)
{
    scheduler_t *self = core->scheduler;
    worker_t *worker;

    /* In a large cluster, joins and leaves may wait for the next ranking. */
    if (core->now.steady < self->ranked_until ||
        (core->connected > RANKED_KEPT && core->now.steady < self->ranked_at + RANKING_LASTS))
        return;
    self->ranked_at = core->now.steady;
    self->ranked_until = core->now.steady + RANKING_LASTS;
    self->ranked.count = 0;
    self->capacity = self->load_per_slot = 0;
    RB_FOREACH (worker, worker_peers, &core->worker_peers) {
        ranked_t ranked = {worker, speed_when_full(worker)};

        VECTOR_PUSH(self->ranked, ranked);
        self->capacity += worker_takes_tasks(worker) ? worker->row.slots * ranked.speed : 0;
        self->load_per_slot +=
            fmin(worker->outside_load, worker->row.slots) / core->connected_slots;
    }
    if (self->ranked.count)
        qsort(self->ranked.at, self->ranked.count, sizeof(ranked_t), faster_first);
    self->ranked_weight = fmax((double)self->ranked.count / RANKED_KEPT, 1);
    self->ranked.count = MIN(self->ranked.count, RANKED_KEPT);
    for (size_t i = 0; i < self->ranked.count; i++)
        self->ranked.at[i] = self->ranked.at[(size_t)((double)i * self->ranked_weight)];
}

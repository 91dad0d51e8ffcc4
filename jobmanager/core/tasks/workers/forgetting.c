#include "jobmanager/core/tasks/workers/forgetting.h"
#include "jobmanager/core/state/outbox.h"

#include <stdlib.h>

/* Users start and stop workers of their own as they go, and `jm burst` does so by the hundred. */
#define KEEP_USERS_WORKERS DAY

/* The wall clock may be set meanwhile. */
#define LONGEST_PAUSE HOUR

void worker_forget(core_t *core, worker_t *worker)
{
    worker_row_t row = worker->row;

    free(worker->log.at);
    worker->log = (bytes_t){0};
    arena_clear(&worker->node_arena);
    worker->node = NULL;
    row.node.len = 0;
    row.forgotten = true;
    row.failing = false;
    row.failure = "";
    row.failed_at = 0;
    worker_record(core, row);
}

/* NEVER if it is not to be forgotten. */
static int64_t time_left(const core_t *core, const worker_row_t *row)
{
    int64_t keep = core->settings.keep_workers;

    if (!keep || row->forgotten ||
        (row->presence != WORKER_LOST && row->presence != WORKER_STOPPED))
        return NEVER;
    return MAX(row->left_at, row->failed_at) + (row->scope ? MIN(keep, KEEP_USERS_WORKERS) : keep) -
           core->now.wall;
}

static void on_review(core_t *core, alarm_t *alarm)
{
    (void)alarm;
    for (size_t i = 0; i < core->workers.count; i++) {
        worker_t *worker = core->workers.at[i];

        if (time_left(core, &worker->row) <= 0)
            worker_forget(core, worker);
        forgetting_expect(core, worker);
    }
}

void forgetting_expect(core_t *core, const worker_t *worker)
{
    int64_t left = time_left(core, &worker->row);
    int64_t at = core->now.steady + MIN(MAX(left, SECOND), LONGEST_PAUSE);

    if (left != NEVER && (!core->forgetting.serial || at < core->forgetting.at))
        alarm_set(core, &core->forgetting, at, on_review);
}

void forgetting_review_soon(core_t *core)
{
    for (size_t i = 0; i < core->workers.count; i++)
        forgetting_expect(core, core->workers.at[i]);
}
